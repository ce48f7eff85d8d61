"""tenfold.jit: signatures, containers, methods, control flow and errors."""

import collections
import dataclasses
import gc
import inspect
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
import weakref

import numpy as np
import pytest

import tenfold
import tenfold.array as xp

X = np.float32([1, 2, 3])
Pair = collections.namedtuple("Pair", "a b")


@dataclasses.dataclass(frozen=True)
class Line:
    slope: object
    offset: object

    @tenfold.jit
    def at(self, x):
        return self.slope * x + self.offset


def same(got, expected):
    assert type(got) is xp.Array
    np.testing.assert_array_equal(np.asarray(got), expected, strict=True)


def test_code_is_kept_for_each_shape_and_type():
    double = tenfold.jit(lambda x: x + x)
    for x in (X, X + 1, xp.asarray(X), X[::-1], X.astype(">f4")):
        same(double(x), np.asarray(x, np.float32) * 2)
    assert double.cache_size() == 1
    for x in (X[:2], X.astype(np.longlong), np.float32(2), np.ones((2000, 2), order="F")):
        same(double(x), np.asarray(x * 2))
    assert double.cache_size() == 5


def test_numbers_take_the_type_of_arrays_and_need_no_new_code():
    scale = tenfold.jit(lambda x, k: x * (k + 1))
    same(scale(X, 0.5), X * 1.5)
    same(scale(X, k=2.5), X * 3.5)
    same(scale(X, k=3.5), X * 4.5)
    assert scale.cache_size() == 2
    same(scale(np.int8([3]), 2), np.int8([9]))
    same(scale(X, 1j), X * (1 + 1j))
    with pytest.raises(OverflowError):
        scale(X, 2**64)


def test_containers_pass_in_and_out():
    nest = {"z": [X, None], "a": Pair(2 * X, Line(X, "text")), 3: collections.OrderedDict(k=X)}
    result = tenfold.jit(lambda nest: nest)(nest)
    assert list(result) == ["z", "a", 3]
    assert (result["z"][1], result["a"].b.offset) == (None, "text")
    same(result["a"].a, 2 * X)
    same(result["a"].b.slope, X)
    same(result[3]["k"], X)


def test_static_values_are_told_apart_by_type_and_sign():
    describe = tenfold.jit(lambda x, value: repr(value), static_argnums=1)
    values = [1, 1.0, True, 0.0, -0.0, (1,), (1.0,), -1, -2]
    assert [describe(X, value) for value in values] == [repr(value) for value in values]
    assert describe(X, value=(2, 3)) == "(2, 3)"
    with pytest.raises(TypeError, match="must be hashable"):
        describe(X, [1])
    with pytest.raises(ValueError, match="no parameter has that name"):
        tenfold.jit(lambda x: x, static_argnames="y")
    with pytest.raises(TypeError, match="static_argnums is 'x', but must be .* int"):
        tenfold.jit(lambda x: x, static_argnums="x")


def test_each_instance_has_its_own_code_and_can_be_collected():
    class Scaler:
        def __init__(self, factor):
            self.factor = factor

        @tenfold.jit(static_argnames="times")
        def __call__(self, x, times=1):
            for _ in range(times):
                x = x * self.factor
            return x

    first = Scaler(2)
    same(first(X, 2), 4 * X)
    same(Scaler(3)(X), 3 * X)
    assert "multiply" in first.__call__.hlo(X)
    reference = weakref.ref(first)
    del first
    gc.collect()
    assert reference() is None


def test_a_method_is_like_any_other():
    class Base:
        factor = 2

        @tenfold.jit
        def scale(self, x):
            """Its docstring."""
            return x * self.factor

    class Child(Base):
        alias = Base.scale

        def scale(self, x):
            return Base.scale(self, x) + super().scale(x) + self.alias(x)

    same(Child().scale(X), 6 * X)
    assert Base.scale.__doc__ == Base().scale.__doc__ == "Its docstring."
    assert [str(inspect.signature(f)) for f in (Base.scale, Base().scale)] == ["(self, x)", "(x)"]


@pytest.mark.parametrize("reduce", [np.sum, np.mean, np.min, np.max, np.all, np.any, np.std])
def test_numpy_reduces_a_result(reduce):
    result = tenfold.jit(lambda x: x - 1)(X)
    for options in ({}, {"axis": 0, "keepdims": True}):
        expected = reduce(X - 1, **options)
        np.testing.assert_array_equal(np.asarray(reduce(result, **options)), expected, strict=True)


def test_a_frozen_instance_is_a_container():
    same(Line(X, 1.0).at(X), X * X + 1)
    same(Line(-X, 2.0).at(X), 2 - X * X)
    assert Line.at.cache_size() == 1


def test_a_compiled_function_is_inlined_in_another():
    inner = tenfold.jit(lambda x, n: x**n, static_argnames="n")
    same(tenfold.jit(lambda x: inner(x, 2) + inner(X, 1))(2 * X), 4 * X * X + X)
    assert inner.cache_size() == 0


def collatz_steps(n):
    def step(state):
        n, steps = state["n"], state["steps"]
        return {"steps": steps + 1, "n": xp.cond(n % 2 == 0, lambda: n // 2, lambda: 3 * n + 1)}

    return xp.while_loop(lambda state: state["n"] != 1, step, {"n": n, "steps": 0})["steps"]


@pytest.mark.parametrize("function", [collatz_steps, tenfold.jit(collatz_steps)])
def test_branches_within_loops(function):
    assert int(function(xp.asarray(27))) == 111


@pytest.mark.parametrize("wrap", [lambda f: f, tenfold.jit])
def test_scan(wrap):
    def running(xs):
        return xp.scan(lambda total, x: (total + x, {"before": total}), 0, xs, reverse=True)

    total, stacked = wrap(running)(X)
    same(total, np.float32(6))
    same(stacked["before"], np.float32([5, 3, 0]))
    same(wrap(running)(X[:0])[1]["before"], X[:0])
    same(wrap(lambda x: xp.scan(lambda c, _: (c * 2, c), x, length=2)[1])(X), np.stack([X, 2 * X]))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x if x[0] > 0 else -x, "cond or while_loop"),
        (lambda x: np.asarray(x), "NumPy cannot take it"),
        (lambda x: xp.cond(x > 0, lambda: x, lambda: x), r"bool\[3\], but must be one bool"),
        (
            lambda x: xp.cond(x[0] > 0, lambda: x, lambda: x[:2]),
            r"float32\[2\], but .*float32\[3\]",
        ),
        (lambda x: xp.while_loop(lambda s: True, lambda s: (s,), x), "must agree"),
        (lambda x: xp.scan(lambda c, _: (c, c), x, length=x[0]), "static_argnames"),
        (lambda x: xp.scan(lambda c, row: c, x, x), r"must give \(carry, y\)"),
    ],
)
def test_errors_come_from_the_users_line(function, message):
    with pytest.raises(TypeError, match=message) as raised:
        tenfold.jit(function)(X)
    lines = [
        frame.lineno for frame in traceback.extract_tb(raised.tb) if frame.filename == __file__
    ]
    assert function.__code__.co_firstlineno in lines


def test_a_failed_check_names_the_line_in_the_function_and_no_earlier_caller():
    def pick(x, i):
        return x[i]

    line = pick.__code__.co_firstlineno + 1
    with pytest.raises(tenfold.Error, match=f"test_jit.py:{line}: error: an index is out of range"):
        tenfold.jit(pick)(X, 3)
    same(xp.add(np.int8([1]), 1), np.int8([2]))
    with pytest.raises(tenfold.Error, match="^error: a Python int is out of range for int8"):
        xp.add(np.int8([1]), 300)


def test_a_constant_is_read_as_it_is_at_each_use():
    def total(x):
        buffer = np.zeros(100)
        for value in (1, 2, 2):
            buffer[:] = value
            x = x + buffer
        return x

    same(tenfold.jit(total)(np.zeros(100)), np.full(100, 5.0))
    assert tenfold.jit(total).hlo(np.zeros(100)).count(" constant(") == 2


def test_what_would_be_lost_is_refused():
    kept = []
    tenfold.jit(lambda x: kept.append(x))(X)
    for use in (lambda x: kept[0], lambda x: x + kept[0]):
        with pytest.raises(TypeError, match="outside the call that traced it"):
            tenfold.jit(use)(X)
    with pytest.raises(TypeError, match="name it in static_argnames"):
        tenfold.jit(lambda x: x)(np.ma.masked_array(X))
    kept[0] = kept
    with pytest.raises(tenfold.Error, match="holds itself"):
        tenfold.jit(lambda x: x)(kept)


def test_names_reach_the_ir_and_the_profile(tmp_path):
    @tenfold.jit
    def layer(x):
        with tenfold.name_scope("layer"):
            return xp.matmul(x, x, name="logits")

    text = layer.hlo(np.ones((200, 200)))
    assert 'op_name="layer/logits"' in text
    (tmp_path / "p.hlo").write_text(text)
    command = [
        os.environ["TENFOLD_CLI"],
        "bench",
        tmp_path / "p.hlo",
        "--profile",
        "--seconds=0.05",
    ]
    assert "layer/logits" in subprocess.check_output(command, text=True)


def test_other_threads_run_during_a_call_and_ctrl_c_ends_it():
    spin = tenfold.jit(lambda x: xp.while_loop(lambda x: x > 0, lambda x: x * x, x))
    same(spin(np.float64(0.5)), np.float64(0))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts without it.
    time.sleep(0.05)  # A call looks for a new handler only every few milliseconds.
    threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        spin(np.float64(1))


def test_threads_may_trace_and_call_at_once():
    total = tenfold.jit(lambda x: xp.sum(x))
    results = collections.Counter()

    def work(size):
        results[size] = sum(int(total(np.ones(size + i % 3, np.int32))) for i in range(300))

    threads = [threading.Thread(target=work, args=(size,)) for size in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {size: 300 * (size + 1) for size in range(4)}


def test_it_compiles_ahead_of_time_with_numpy_alone(tmp_path):
    script = """
import ctypes, sys
import numpy as np
import tenfold

x, y = np.float32([[1, 2], [0, 0]])
function = tenfold.jit(lambda state: {"next": state["x"] * 3})
tenfold.compile(function, {"x": x}, name="triple", out=sys.argv[1], shared=True)
ctypes.CDLL(sys.argv[1] + "/libtriple.so").triple(x.ctypes, y.ctypes, None)
print(y, "jax" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert output == "[3. 6.] False\n"
    assert "float* in_state_x,\n    float* out_next," in (tmp_path / "triple.h").read_text()
