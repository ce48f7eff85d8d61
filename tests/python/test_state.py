"""A compiled function answers as Python would now, whatever it read when it was traced."""

import collections
import contextvars
import dataclasses
import functools
import gc
import operator
import subprocess
import sys
import threading
import types
import weakref

import numpy as np
import pytest

import tenfold
import tenfold.array as xp

ONE = np.ones(1)
GAIN = 1.0


def gained(x):
    return x * GAIN


def test_a_global_in_a_function_that_is_called(monkeypatch):
    f = tenfold.jit(lambda x: gained(x) + 1)
    assert f(ONE).tolist() == [2]
    monkeypatch.setitem(globals(), "GAIN", 3.0)
    assert f(ONE).tolist() == [4]
    monkeypatch.setitem(globals(), "gained", operator.neg)
    assert f(ONE).tolist() == [0]


class Slotted:
    __slots__ = ("rate",)


class Layer:
    def __call__(self, x):
        return x * self.scaled

    @property
    def scaled(self):
        return self.rate


def decorated(function):
    return functools.wraps(function)(lambda x: function(x))


def ways_to_a_rate():
    """Functions that multiply by a rate, and how to set that."""
    layer, slotted, bag = Layer(), Slotted(), types.SimpleNamespace()
    table, rates, module = {"inner": {}}, [0], types.ModuleType("settings")

    class Shared:
        pass

    set_layer = functools.partial(setattr, layer, "rate")
    yield layer, set_layer
    yield layer.__call__, set_layer
    yield decorated(lambda x: layer(x)), set_layer
    yield functools.partial(Layer.__call__, layer), set_layer
    compiled = tenfold.jit(layer)
    yield (lambda x, inner=compiled: inner(x)), set_layer
    yield (lambda x: x * getattr(layer, "RATE".lower())), set_layer
    yield (lambda x: xp.scan(lambda c, _: (layer(c), None), x, length=1)[0]), set_layer
    yield (lambda x: x * slotted.rate), functools.partial(setattr, slotted, "rate")
    yield (lambda x: x * bag.rate), functools.partial(setattr, bag, "rate")
    yield (lambda x: x * module.rate), functools.partial(setattr, module, "rate")
    yield (lambda x: x * Shared.rate), functools.partial(setattr, Shared, "rate")
    yield (
        (lambda x: x * table["inner"]["rate"]),
        functools.partial(table["inner"].__setitem__, "rate"),
    )
    yield (lambda x: x * sum(rates)), functools.partial(rates.__setitem__, 0)


@pytest.mark.parametrize(("function", "set_rate"), list(ways_to_a_rate()))
def test_a_change_is_seen(function, set_rate):
    f = tenfold.jit(function)
    for rate in 2.0, 3, np.float32(4), np.full(1, 5.0), xp.full(1, 6.0), 2.0:
        set_rate(rate)
        assert f(ONE).tolist() == (ONE * np.asarray(rate)).tolist()


def test_a_static_argument_that_changes():
    layer, f = Layer(), tenfold.jit(lambda layer, x: layer(x), static_argnums=0)
    for layer.rate in 2, 3:
        assert f(layer, ONE).tolist() == [layer.rate]


def dense(x, w):
    return x @ w.T


def test_arrays_are_read_on_each_call_without_tracing():
    traces = []

    class Model:
        @tenfold.jit
        def apply(self, x):
            traces.append(1)
            for w in self.weights:
                x = dense(x, w)
            return x + self.bias["b"][: len(x)] + offset

    model, offset = Model(), np.zeros(2)
    model.weights, model.bias = [np.eye(2), np.eye(2)], {"b": xp.zeros(3)}
    for step in range(1, 4):
        model.weights[0][...] = step * np.eye(2)
        model.weights = [model.weights[0], 2 * np.eye(2)]
        model.bias["b"] += 1
        offset += 10
        assert model.apply(np.ones(2)).tolist() == [13 * step] * 2
    assert traces == [1]
    offset = np.zeros((1, 2))
    assert model.apply(np.ones(2)).tolist() == [[9, 9]]


@pytest.mark.parametrize("kind", [np.array, xp.asarray])
@pytest.mark.parametrize(
    "use",
    [
        lambda x, w: x * float(w[1]) + w,
        lambda x, w: x + w * 2,
        lambda x, w: x + w[::-1],
        lambda x, w: x + w if np.asarray(w).max() > 2 else x - w,
        lambda x, w: x + np.exp(w) + w,
        lambda x, w: xp.roll(x + w, int(np.asarray(w)[0])),
    ],
)
def test_what_python_makes_of_an_array_is_made_again(kind, use):
    w, x = kind([1.0, 2.0]), np.array([3.0, 5.0])
    compiled = tenfold.jit(lambda x: use(x, w))
    for _ in range(3):
        try:
            got = compiled(x)
        except TypeError as error:
            assert kind is xp.asarray and "a traced array has no value" in str(error)
            return
        np.testing.assert_allclose(got, use(x, np.asarray(w)))
        w[...] = np.asarray(w) + 1


def test_indices_from_outside():
    order = np.array([0, 1])
    f = tenfold.jit(lambda x: x[order] + order)
    assert f(np.array([10, 20])).tolist() == [10, 21]
    order[:] = 1, 0
    assert f(np.array([10, 20])).tolist() == [21, 10]


@pytest.mark.parametrize("kind", [np.ones, xp.ones])
def test_an_optimiser_that_keeps_its_state(kind):
    class Momentum:
        def __init__(self):
            self.weights, self.velocity, self.steps = [kind(2), kind(2)], np.zeros(2), 0

        def step(self, gradient):
            self.steps += 1
            self.velocity = 0.5 * gradient + self.velocity / self.steps
            for w, scale in zip(self.weights, (1, 2)):
                w -= scale * self.velocity
            self.last = xp.sum(self.weights[0] * gradient)

    ours, theirs = Momentum(), Momentum()
    first, step = ours.weights[0], tenfold.jit(ours.step)
    for gradient in np.ones(2), np.arange(2.0), np.ones(2):
        step(gradient)
        theirs.step(gradient)
        assert (ours.steps, float(ours.last)) == (theirs.steps, float(theirs.last))
        np.testing.assert_array_equal([first, *ours.weights], [theirs.weights[0], *theirs.weights])


def test_numpy_writes_and_draws_while_tracing():
    scale, rng, twin = np.ones(1), np.random.default_rng(0), np.random.default_rng(0)

    @tenfold.jit
    def f(x):
        before = x * scale
        scale[0] *= 2
        return before + x * scale

    assert [f(ONE).item() for _ in range(3)] == [3, 6, 12]
    noisy = tenfold.jit(lambda x: x * rng.normal())
    assert [noisy(ONE).item() for _ in range(3)] == [twin.normal() for _ in range(3)]


def leapfrog(s, x):
    s.a, s.b = s.b, 2 * s.b - s.a + x


def swap_buffers(s, x):
    s.b[:] = s.a + x
    s.a, s.b = s.b, s.a


def reset_to_array(s, x):
    s.a, s.b = s.a + s.b, np.zeros(1)


def reset_to_number(s, x):
    s.a, s.n = s.a + x * s.n, 0


def count_decades(s, x):
    s.n += 1
    s.a = x * 10**-s.n


def only_assign(s, x):
    s.n = 0


@dataclasses.dataclass
class Fields:
    a: object
    b: object
    n: int = 0


@pytest.mark.parametrize("is_argument", [False, True])
@pytest.mark.parametrize(
    "step", [leapfrog, swap_buffers, reset_to_array, reset_to_number, count_decades, only_assign]
)
def test_every_call_makes_its_assignments(step, is_argument):
    ours, theirs = Fields(xp.ones(1), xp.zeros(1)), Fields(np.ones(1), np.zeros(1))
    outer = tenfold.jit(lambda x: step(ours, x))
    compiled = functools.partial(tenfold.jit(step), ours) if is_argument else outer
    for i in range(6):
        compiled(ONE)
        step(theirs, ONE)
        assert (ours.a.item(), ours.b.item()) == (theirs.a.item(), theirs.b.item())
        assert (type(ours.n), ours.n) == (int, theirs.n)
        for state in ours, theirs:
            state.b, state.n = state.b + 1, i % 2


def standard_containers():
    entries, local, array = {"rate": 1.0}, threading.local(), np.ones(1)
    set_entry = functools.partial(entries.__setitem__, "rate")
    for view in collections.ChainMap({}, entries), types.MappingProxyType(entries):
        yield (lambda x, view=view: x * view["rate"]), set_entry
    user = collections.UserDict()
    yield (lambda x: x * user["rate"]), functools.partial(user.__setitem__, "rate")
    yield (lambda x: x * local.rate), functools.partial(setattr, local, "rate")
    variable, queue = contextvars.ContextVar("rate"), collections.deque([array])
    yield (lambda x: x * variable.get()), variable.set
    yield (lambda x: x * queue[0]), array.fill
    ordered = {rate: rate for rate in (1.0, 2.0, 3.0)}
    yield (lambda x: x * [*ordered.values()][-1]), lambda k: ordered.update({k: ordered.pop(k)})


@pytest.mark.parametrize(("function", "set_rate"), list(standard_containers()))
def test_a_change_in_a_standard_container_is_seen(function, set_rate):
    compiled = tenfold.jit(function)
    for rate in 1.0, 2.0, 3.0:
        set_rate(rate)
        assert compiled(ONE).item() == rate


def test_a_new_attribute_hides_an_inherited_one():
    class Base:
        rate = 1.0

    class Derived(Base):
        pass

    instance = Derived()
    f = tenfold.jit(lambda x: x * instance.rate)
    assert f(ONE).item() == 1
    Derived.rate = 3.0
    assert f(ONE).item() == 3


def test_iterators_and_fresh_generators_go_on():
    rates = iter([1.0, 0.5, 0.25])
    f = tenfold.jit(lambda x: x * next(rates))
    assert [f(ONE).item() for _ in range(3)] == [1, 0.5, 0.25]
    noisy = tenfold.jit(lambda x: x * np.random.default_rng().normal())
    assert noisy(ONE).item() != noisy(ONE).item()


def test_a_branch_or_a_loop_may_not_assign_or_draw():
    state, rng = Fields(xp.ones(1), None), np.random.default_rng(0)
    first = state.a

    @tenfold.jit
    def keep_if_negative(x):
        xp.cond(x[0] < 0, lambda: setattr(state, "a", x), lambda: None)

    with pytest.raises(TypeError, match="assigns to 'a'"):
        keep_if_negative(ONE)
    assert state.a is first
    with pytest.raises(TypeError, match="random generator"):
        xp.scan(lambda total, x: (total + x * rng.normal(), None), 0.0, np.ones(3))


def test_an_assigned_container_may_not_have_two_names():
    @tenfold.jit
    def f(one, other):
        one["w"] = one["w"] + 1
        return other["w"] * 1

    weights = {"w": ONE}
    with pytest.raises(TypeError, match="another name"):
        f(weights, other=weights)


def test_guards_keep_no_instance_alive():
    class Model:
        def __init__(self):
            self.w, self.part = np.ones(1), Layer()
            self.part.rate, self.part.parent = 2, self
            self.own = tenfold.jit(lambda x: self.part.parent.w * x)

        @tenfold.jit
        def apply(self, x):
            return self.part(x) * self.part.parent.w

    model = Model()
    assert (model.apply(ONE).item(), model.own(ONE).item()) == (2, 1)
    reference = weakref.ref(model)
    del model
    gc.collect()
    assert reference() is None


def test_a_dataclass_keeps_what_post_init_sets():
    @dataclasses.dataclass
    class Batch:
        values: object

        def __post_init__(self):
            self.count, self.doubled = len(self.values), 2 * self.values

    mean = tenfold.jit(
        lambda batch: sum(batch.doubled[i] for i in range(batch.count)) / batch.count
    )
    assert [float(mean(Batch(np.arange(n, dtype=float)))) for n in (2, 5)] == [1, 4]


@pytest.mark.parametrize(
    "formula",
    [
        lambda a, b: 10**-a,
        lambda a, b: 10 ** (7 * a) + b,
        lambda a, b: a**b,
        lambda a, b: (a > 0) + (b > 0),
        lambda a, b: -(a > b) + ~(a + 0),
        lambda a, b: a * 2**62 * 4 // 2**63,
        lambda a, b: (1 << 20 * abs(a)) % 1000,
        lambda a, b: b**0.5,
        lambda a, b: (a * 0.5) // b + a % b,
    ],
)
def test_python_numbers_keep_their_arithmetic(formula):
    f = tenfold.jit(lambda x, a, b: x * formula(a, b))
    for numbers in (3, 2), (2, -1), (-1, 3), (True, True), (4, 2):
        np.testing.assert_allclose(f(ONE, *numbers), [formula(*numbers) * 1.0], rtol=1e-15)


def test_new_numbers_need_no_compile_and_raise_as_python_does():
    f = tenfold.jit(lambda x, n: x * 10**-n + 6 // n)
    assert [f(ONE, n).item() for n in (1, 2, 3)] == [6.1, 3.01, 2.001]
    assert f.cache_size() == 1
    with pytest.raises(ZeroDivisionError):
        f(ONE, 0)
    guarded = tenfold.jit(lambda n: xp.cond(n != 0, lambda: 6 // n, lambda: 0))
    assert [int(guarded(n)) for n in (0, 2)] == [0, 3]


def test_the_numbers_of_a_loop_are_right_or_refused():
    def last(step, trips):
        body = lambda state: (state[0] + 1, step(*state))  # noqa: E731
        return tenfold.jit(lambda: xp.while_loop(lambda s: s[0] < trips, body, (0, 1))[1])()

    assert int(last(lambda i, n: n + (i > 0) + ((i > 0) + (i > 1)), 3)) == 6
    assert int(last(lambda i, n: n * 10, 18)) == 10**18
    with pytest.raises(tenfold.Error, match="more than 64 bits"):
        last(lambda i, n: n * 10, 19)
    with pytest.raises(tenfold.Error, match="negative power"):
        last(lambda i, n: 10**-i, 2)


@pytest.mark.parametrize("size", ["300", "next(sizes)"], ids=["calling", "compiling"])
def test_exit_while_a_daemon_thread_works(size):
    script = f"""if True:
        import itertools, threading, numpy as np, tenfold, tenfold.array as xp
        f = tenfold.jit(lambda x: xp.exp(x) @ x)
        sizes, begun = itertools.count(9), threading.Event()
        def serve():
            while True:
                f(np.ones(({size},) * 2))
                begun.set()
        for _ in range(2):
            threading.Thread(target=serve, daemon=True).start()
        begun.wait()
    """
    for _ in range(3):
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
        assert (done.returncode, done.stderr) == (0, b"")
