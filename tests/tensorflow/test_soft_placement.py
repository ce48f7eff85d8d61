import pytest
import tensorflow as tf
from summaries import recorded_steps, write_summaries

from harness import assert_close, random
from tenfold.tensorflow import function

X = tf.constant([3.0, 1.0, 3.0, 2.0])


def soft(fn):
    return function(fn, soft_placement=True)


def test_the_default_is_tensorflows_setting():
    distinct = function(lambda x: tf.unique(x).y)
    before = tf.config.get_soft_device_placement()
    try:
        tf.config.set_soft_device_placement(True)
        assert_close(distinct(X), [3.0, 1.0, 2.0] * tf.ones(3))
        tf.config.set_soft_device_placement(False)
        with pytest.raises(tf.errors.InvalidArgumentError, match="unsupported operations"):
            distinct(X)
    finally:
        tf.config.set_soft_device_placement(before)


def test_the_rest_stays_compiled():
    def f(x, suffix):
        words = tf.strings.join([tf.strings.as_string(x * 2, precision=0), suffix, "0"])
        return words, tf.math.floor(tf.strings.to_number(words) / 7)

    arguments = (X, tf.constant("5"))
    assert_close(soft(f)(*arguments), f(*arguments))
    hlo = soft(f).experimental_get_compiler_ir(*arguments)()
    assert "multiply(" in hlo and "floor(" in hlo


def test_sizes_that_depend_on_data():
    def f(x):
        return tf.reduce_sum(tf.unique(x).y * 2) + 1

    compiled = soft(f)
    assert [float(compiled(x)) for x in (X, tf.ones(4))] == [13, 3]


def test_selection_by_strings_runs_first():
    def f(words):
        return tf.math.floor(tf.cast(tf.where(words == "a"), tf.float32) / 2)

    words = tf.constant(["a", "b", "b", "a"])
    assert_close(soft(f)(words), f(words))
    assert "floor(" in soft(f).experimental_get_compiler_ir(words)()


def test_outputs_that_a_host_op_leaves_out():
    def f(x):
        return tf.linalg.svd(tf.unique(x).y[None], compute_uv=False)

    assert_close(soft(f)(X), f(X))


def distinct_of_each_row(x):
    rows = tf.TensorArray(x.dtype, size=2, infer_shape=False, element_shape=[None])
    for i in tf.range(2):
        rows = rows.write(i, tf.unique(x[i:]).y)
    return rows.concat()


def halves_until_small(x):
    seen = tf.TensorArray(x.dtype, size=0, dynamic_size=True)
    while tf.reduce_max(x) > 1:
        x /= 2
        seen = seen.write(seen.size(), x[0])
    return seen.stack()


def gradient_of_growing_loop(x):
    def grow(y):
        return [tf.concat([y, y * y], 0)]

    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.while_loop(lambda y: tf.size(y) < 200, grow, [x], [tf.TensorShape([None])])
    return tape.gradient(y, x)


@pytest.mark.parametrize("f", [distinct_of_each_row, halves_until_small, gradient_of_growing_loop])
def test_lists_that_cannot_be_compiled(f):
    x = tf.tile(X, [20])  # too large to be compiled for its value
    assert_close(soft(f)(x), tf.function(f)(x))


def test_order_in_loops_and_branches():
    seen = []

    def note(label, i):
        tf.py_function(lambda i: seen.append((label, int(i))), [i], [])

    @soft
    def f(n):
        text = tf.constant("")
        for i in tf.range(n):
            note("trip", i)
            if i % 2 == 0:
                note("even", i)
                text += tf.strings.as_string(i)
        note("end", n)
        return text

    assert f(tf.constant(3)).numpy() == b"02"
    assert seen == [("trip", 0), ("even", 0), ("trip", 1), ("trip", 2), ("even", 2), ("end", 3)]


def test_tables_keep_their_order():
    table = tf.lookup.experimental.MutableHashTable(tf.string, tf.float32, -1.0)

    @soft
    def swap(key, value):
        old = table.lookup(key)
        table.insert(key, value * 2)
        return old, table.lookup(key)

    assert_close(swap(tf.constant("a"), X[0]), (-1.0, 6.0))
    assert_close(swap(tf.constant("a"), X[1]), (6.0, 2.0))


def test_variables_with_indices_that_the_host_keeps():
    v = tf.Variable(X)

    @soft
    def f(ids):
        rows = tf.unique(ids).y
        v.scatter_add(tf.IndexedSlices(tf.gather(v, rows), rows))
        return v + 1

    assert_close(f(tf.constant([2, 1, 2])), tf.constant([4.0, 3.0, 7.0, 3.0]))
    assert_close(v, tf.constant([3.0, 2.0, 6.0, 2.0]))


def test_an_error_on_the_host_ends_the_run():
    parse = soft(lambda x: tf.strings.to_number(tf.strings.as_string(x) + "!"))
    with pytest.raises(tf.errors.InvalidArgumentError, match="could not correctly convert"):
        parse(X)


def test_summaries_of_every_second_step(tmp_path):
    writer = tf.summary.create_file_writer(str(tmp_path))
    weights = tf.Variable(random((4, 2)))
    step = tf.Variable(0, dtype=tf.int64)

    @soft
    def train(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.tanh(x @ weights) ** 2)
        weights.assign_sub(0.1 * tape.gradient(loss, weights))
        with writer.as_default(), tf.summary.record_if(step % 2 == 0):
            write_summaries(weights, step)
        step.assign_add(1)

    for _ in range(10):
        train(X[None])
    writer.close()
    assert recorded_steps(tmp_path) == [[0, 2, 4, 6, 8]] * 3
    assert "dot(" in train.experimental_get_compiler_ir(X[None])()
