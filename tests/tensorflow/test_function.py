import gc
import inspect
import re
import threading
import weakref

import numpy as np
import pytest
import tensorflow as tf

from harness import ALL_TYPES, assert_close, compare, random
from tenfold.tensorflow import _compiled, _imported, function

X = tf.constant([1.0, 2.0, 3.0])


def line_of(fn, text):
    lines, first = inspect.getsourcelines(fn)
    return f"test_function.py:{first + next(i for i, line in enumerate(lines) if text in line)}"


def address(tensor):
    return tensor._numpy().ctypes.data


def test_every_type_and_nested_values_pass_through():
    arrays = {dtype.name: [random(s, dtype) for s in [(), (0, 2), (2, 3)]] for dtype in ALL_TYPES}
    compare(lambda arrays, x: (arrays, {"twice": x * 2}), arrays, X)
    assert function(lambda: None)() is None


def test_composite_values():
    ragged = tf.ragged.constant([[1.0, 2.0], [], [3.0]])
    assert function(lambda r: r * 2)(ragged).to_list() == [[2, 4], [], [6]]


def test_retraces_by_signature():
    traces = []

    @function
    def scale(x, by=2):
        traces.append(None)
        return x * by

    for _ in range(2):
        assert_close(scale(X), X * 2)
        assert_close(scale(X + 1), X * 2 + 2)
        assert_close(scale(X.numpy()), X * 2)
        assert_close(scale(X, by=3), X * 3)
        assert_close(scale(X[:2]), X[:2] * 2)
    assert len(traces) == 3
    assert scale.__name__ == "scale"


def test_keywords_in_any_order():
    subtract = function(lambda b, a: b - a)
    assert_close(subtract(a=X, b=X), X * 0)
    for _ in range(2):
        assert_close(subtract(a=X, b=X * 3), X * 2)


def test_specialises_on_values_that_decide_shapes():
    total = function(lambda x, axis: tf.reduce_sum(x, axis), soft_placement=False)
    x = random((2, 3), tf.int32)
    for axis in [0, 1, 0]:
        assert_close(total(x, tf.constant(axis)), tf.reduce_sum(x, axis))


class Counter:
    count = None

    @function(soft_placement=False)
    def add(self, x):
        if self.count is None:
            self.count = tf.Variable(10.0)
        return self.count.assign_add(x)


def test_methods_make_their_own_variables():
    a, b = Counter(), Counter()
    assert [float(c.add(X[0])) for c in (a, a, b, Counter())] == [11, 12, 11, 11]
    assert "add(" in a.add.experimental_get_compiler_ir(X[0])()
    reference = weakref.ref(a)
    del a
    gc.collect()
    assert reference() is None


def test_variables_as_arguments():
    captured, other = tf.Variable(1.0), tf.Variable(5.0)

    @function
    def bump(v):
        with tf.control_dependencies([v.assign_add(1.0)]):
            return captured + 0

    assert [float(bump(v)) for v in (other, captured, other)] == [1, 2, 2]
    assert (float(captured), float(other)) == (2, 7)


def test_an_update_leaves_earlier_reads_alone():
    v = tf.Variable(X)
    before = v.read_value()
    result = function(lambda: v.assign(v * 2))()
    v.assign_add(X)
    assert_close([before, result, v], [X, X * 2, X * 3])


def test_a_variable_that_is_only_read_keeps_its_buffer():
    v = tf.Variable(X)
    before = address(v.value())
    assert_close(function(lambda: v * 2)(), X * 2)
    assert address(v.value()) == before


def test_updates_from_threads_all_count():
    v = tf.Variable(0)
    bump = function(lambda: v.assign_add(1))
    bump()
    threads = [threading.Thread(target=lambda: [bump() for _ in range(100)]) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert int(v) == 301


@pytest.mark.parametrize("outer", [tf.function, function])
def test_inside_another_function_variables_keep_their_order(outer):
    v = tf.Variable(0.0)
    double = function(lambda: v.assign(v * 2))
    forget = function(lambda x: [v.assign_add(x), None][1])

    @outer
    def steps(x):
        v.assign(x)
        double()
        v.assign_add(1.0)
        forget(x)
        return double() + v

    assert float(steps(X[2])) == 40


def test_unknown_sizes_in_a_plain_function():
    inner = function(lambda x: tf.reshape(x, [tf.shape(x)[0], 1]) * 2)
    plain = tf.function(lambda x: inner(x) + 1, input_signature=[tf.TensorSpec([None])])
    for x in (X, X[:2]):
        assert_close(plain(x), x[:, None] * 2 + 1)
    # That graph calls Python, but is compiled whole from here.
    assert_close(function(lambda x: plain(x), soft_placement=False)(X), X[:, None] * 2 + 1)


def test_a_saved_model_gets_plain_ops(tmp_path):
    module = tf.Module()
    module.scale = tf.Variable(2.0)
    inner = function(lambda x: x * module.scale)
    module.serve = tf.function(inner, input_signature=[tf.TensorSpec([3])], autograph=False)
    assert_close(module.serve(X), X * 2)
    tf.saved_model.save(module, str(tmp_path))
    assert b"PyFunc" not in (tmp_path / "saved_model.pb").read_bytes()
    loaded = tf.saved_model.load(str(tmp_path))
    assert_close(loaded.serve(X), X * 2)


@pytest.mark.parametrize("place", ["eager", "tape in graph", "graph in tape", "tape in tenfold"])
def test_gradients(place):
    def gradients(compiler):
        w = tf.Variable([0.5, -1.0, 2.0])

        @compiler
        def f(x):
            y = x * w
            for _ in tf.range(2):
                y = tf.sin(y) * w
            w.assign_add(tf.ones(3))
            return y, tf.argmax(y)

        forward = tf.function(lambda x: f(x)) if place == "graph in tape" else f

        def differentiate(x):
            with tf.GradientTape() as tape:
                tape.watch(x)
                y = forward(x)[0] ** 2
            return tape.gradient(y, [x, w])

        outer = {"tape in graph": tf.function, "tape in tenfold": compiler}.get(place, lambda f: f)
        return outer(differentiate)(X), w

    assert_close(gradients(function), gradients(tf.function), ulps=16)


def test_second_derivative():
    cube = function(lambda x: x * x * x)
    with tf.GradientTape() as outer:
        outer.watch(X)
        with tf.GradientTape() as inner:
            inner.watch(X)
            y = cube(X)
        slope = inner.gradient(y, X)
    assert_close([slope, outer.gradient(slope, X)], [3 * X * X, 6 * X])


def winding(x):
    for i in tf.range(3):
        x = tf.sin(x) * x if i == 1 else x * x / 2
    return x


@pytest.mark.parametrize("outer", [lambda f: f, tf.function])
def test_second_derivative_of_a_loop_with_a_branch(outer):
    def derivatives(f):
        with tf.GradientTape() as second:
            second.watch(X)
            with tf.GradientTape() as first:
                first.watch(X)
                y = f(X)
            slope = first.gradient(y, X)
        return slope, second.gradient(slope, X)

    compiled = function(winding, soft_placement=False)
    assert_close(outer(derivatives)(compiled), derivatives(winding), ulps=16)


@pytest.mark.parametrize("outer", [lambda f: f, tf.function])
def test_forward_mode(outer):
    w = tf.Variable(2.0)
    cube = function(lambda x: w * x * x * x, soft_placement=False)

    def tangent(x):
        with tf.autodiff.ForwardAccumulator([x, w], [tf.ones(3), tf.ones([])]) as forward:
            y = cube(x) + x
        return forward.jvp(y)

    assert_close(outer(tangent)(X), 6 * X * X + 1 + X * X * X)


@pytest.mark.parametrize("outer", [lambda f: f, tf.function])
def test_a_gradient_uses_what_the_call_saw(outer):
    table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, 2.0)
    key, calls = tf.constant(1, tf.int64), []

    @function
    def noisy(x):
        tf.py_function(lambda: calls.append(None), [], [])
        return x * tf.random.uniform([3]) * table.lookup(key)

    f, ones = outer(noisy), tf.ones(3)
    with tf.GradientTape() as tape:
        tape.watch(ones)
        y = f(ones)
    table.insert(key, 5.0)
    assert_close(tape.gradient(y, ones), y)
    assert len(calls) == 1


def test_gradient_through_python():
    square = function(lambda x: tf.py_function(lambda y: y * y, [x], x.dtype))
    with tf.GradientTape() as tape:
        tape.watch(X)
        y = square(X)
    assert_close(tape.gradient(y, X), 2 * X)


@pytest.fixture
def programs(monkeypatch):
    """A weak reference to each program that is imported."""
    made, original = [], _compiled.import_graph

    def import_graph(*arguments):
        imported = original(*arguments)
        made.append(weakref.ref(imported))
        return imported

    monkeypatch.setattr(_compiled, "import_graph", import_graph)
    return made


def test_a_fed_window_compiles_once_for_each_length(programs):
    data, count = tf.range(20.0), tf.Variable(0)
    batch = function(lambda i: (count.assign_add(1), data[i : i + 8])[1], soft_placement=False)
    for i in [0, 3, 12, 16, 5, 16, -10]:
        assert_close(batch(tf.constant(i)), data[i : i + 8])
    assert (len(programs), int(count)) == (2, 7)


def test_a_short_window_after_an_effect_repeats_nothing():
    data, seen = tf.range(20.0), []

    @function
    def batch(i):
        with tf.control_dependencies([tf.py_function(lambda i: seen.append(int(i)), [i], [])]):
            return data[i : i + 8]

    for i in [0, 16]:
        assert_close(batch(tf.constant(i)), data[i : i + 8])
    assert seen == [0, 16]


def test_a_loops_gradient_compiles_again_only_for_more_room(programs):
    def sensitivity(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = x
            while y > 1:
                y = y * tf.ones_like(y) / 2
        return tape.gradient(y, x)

    compiled = function(sensitivity, soft_placement=False)
    for trips in [3, 5, 9, 40, 4, 50]:
        assert float(compiled(tf.constant(2.0**trips))) == 2.0**-trips
    assert len(programs) == 2


def test_only_recent_programs_are_kept(programs, monkeypatch):
    monkeypatch.setattr(_imported, "MOST_PROGRAMS", 2)
    count = function(tf.range, autograph=False)
    for n in [1, 2, 1, 3, 1, 2]:
        assert_close(count(tf.constant(n)), tf.range(n))
    assert [program() is not None for program in programs] == [True, False, False, True]


def test_takes_the_arguments_of_tf_function():
    spec = [tf.TensorSpec([None], tf.float64)]
    for double in [
        function(lambda x: x * 2, spec, False),
        function(func=lambda x: x * 2, input_signature=spec, jit_compile=True),
        function(input_signature=spec, reduce_retracing=True)(lambda x: x * 2),
    ]:
        for values in ([1], [1, 2]):
            assert_close(double(values), tf.constant(values, tf.float64) * 2)
        assert double.experimental_get_tracing_count() == 1
        with pytest.raises(TypeError):
            double(X)
    with pytest.raises(tf.errors.InvalidArgumentError, match="unsupported operations"):
        function(lambda x: tf.unique(x).y, False)(X)
    with pytest.raises(TypeError, match="signature"):
        function(signature=spec)


@pytest.mark.parametrize("is_nested", [False, True])
def test_unsupported_operations_name_their_lines(is_nested):
    def f(x):
        words = tf.strings.as_string(x)
        return words, tf.unique(x).y

    compiled = function(f, soft_placement=False)
    with pytest.raises(tf.errors.InvalidArgumentError, match="unsupported operations") as caught:
        tf.function(compiled, autograph=False)(X) if is_nested else compiled(X)
    assert line_of(f, "as_string") in caught.value.message
    assert line_of(f, "unique") in caught.value.message


def test_a_failed_run_names_its_line_and_changes_nothing():
    v = tf.Variable(0.0)

    def f(i):
        v.assign_add(1.0)
        if i > 0:
            return tf.gather(X, i)
        return 0.0

    compiled = function(f)
    assert float(compiled(tf.constant(2))) == 3
    with pytest.raises(tf.errors.InvalidArgumentError, match=line_of(f, "gather")):
        compiled(tf.constant(3))
    assert float(v) == 1


def test_precision_follows_the_tf32_setting():
    product = function(lambda x: tf.einsum("ij,jk->ik", x, x))
    ir = product.experimental_get_compiler_ir(random((3, 3)))
    assert "highest" not in ir()
    tf.config.experimental.enable_tensor_float_32_execution(False)
    try:
        assert "{highest,highest}" in ir(stage="hlo")
    finally:
        tf.config.experimental.enable_tensor_float_32_execution(True)


def test_stages():
    ir = function(lambda x: -(-x)).experimental_get_compiler_ir(np.ones(3))  # noqa: B002
    assert re.search(r"f64\[3\].* negate\(", ir())
    assert "negate(" not in ir(stage="optimized_hlo")
    with pytest.raises(ValueError, match="optimized_hlo"):
        ir(stage="dot")


def test_it_stays_compiled_as_the_argument_of_a_plain_function():
    refused = function(lambda x: tf.unique(x).y, soft_placement=False)
    with pytest.raises(tf.errors.InvalidArgumentError, match="unsupported operations"):
        tf.function(lambda fn, x: fn(x))(refused, tf.constant([1, 1]))
