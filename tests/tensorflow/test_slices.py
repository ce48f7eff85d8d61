"""Slices, with constant and run-time bounds."""

import numpy as np
import pytest
import tensorflow as tf

import tenfold.tensorflow
from harness import assert_close, assert_rejected, compare, compare_types, note_ops, random

raw = tf.raw_ops


def from_data(value):
    """A large array of `value`, whose maximum no program is specialised on."""
    return tf.fill([100_000], value)


def random_slices(shape, count):
    """Attributes and bounds that TensorFlow accepts, with any combination of masks."""
    rng = np.random.default_rng(0)
    while count > 0:
        entries = rng.integers(1, 5)
        bounds = {name: rng.integers(-7, 8, entries) for name in ("begin", "end")}
        bounds["strides"] = rng.choice([-3, -1, 1, 1, 2], entries)
        for mask in "begin", "end", "ellipsis", "new_axis", "shrink_axis":
            chance = 0.5 if mask in ("begin", "end") else 0.2
            bounds[f"{mask}_mask"] = sum(1 << i for i in range(entries) if rng.random() < chance)
        try:
            raw.StridedSlice(input=tf.zeros(shape), **bounds)
        except tf.errors.InvalidArgumentError:
            continue
        count -= 1
        yield bounds


def test_every_mask():
    shape = [4, 5, 3]
    slices = list(random_slices(shape, 60))

    def sliced(x):
        results = []
        for bounds in slices:
            part = raw.StridedSlice(input=x, **bounds)
            results += [
                part,
                raw.StridedSliceGrad(shape=np.array(shape), dy=part, **bounds),
                raw.TensorStridedSliceUpdate(input=-x, value=part, **bounds),
            ]
        return results

    compare(sliced, random(shape))


def test_every_type():
    def sliced(x):
        part = raw.StridedSlice(input=x, begin=[2], end=[-9], strides=[-2])
        return part, raw.StridedSliceGrad(shape=[3, 2], begin=[0], end=[3], strides=[2], dy=part)

    compare_types(sliced, lambda t: [random([3, 2], t)])


def test_run_time_indices():
    def sliced(x, data):
        i = tf.reduce_max(data)
        with tf.GradientTape() as tape:
            tape.watch(x)
            part = x[::-2, -i, None, 1:]
        return [
            part,
            tape.gradient(part, x, part),
            x[..., tf.cast(i, tf.int64)],
            tf.slice(x, [i, 1, i], [2, -1, 1]),
            tf.slice(x, [4, 0, 1], [-1, 5, 2]),
        ]

    compare(sliced, random([4, 5, 3]), from_data(2))


def test_windows_in_a_loop():
    def windows(x):
        width = tf.shape(x)[1] // 3
        total = tf.zeros([2, 4])
        for i in tf.range(3):
            total += x[i : i + 2, i * width : (i + 1) * width]
            total += x[-4 + i : i - 3, 2 * i : 2 * i + 7 : 2]
            total += x[i + 2 : i : -1, 11 - i : 4 - i : -2]
        return total

    compare(windows, random([5, 12], tf.float32))


def test_fed_bounds_are_clamped():
    for start in 1, 4:
        compare(lambda x, i: x[i : i + 2], random([5]), tf.constant(start))


def test_window_that_crosses_the_end_is_an_error():
    window = tenfold.tensorflow.function(lambda x, d: (lambda i: x[i : i + 2])(tf.reduce_max(d)))
    x = random([5])
    assert_close(window(x, from_data(-4)), x[1:3])
    for start in 4, -2:
        with pytest.raises(tf.errors.InvalidArgumentError, match="crosses an end"):
            window(x, from_data(start))


def test_length_that_depends_on_data_is_unsupported():
    prefix = tenfold.tensorflow.function(lambda x, d: x[: tf.reduce_max(d)], soft_placement=False)
    with pytest.raises(tf.errors.InvalidArgumentError, match="unsupported operations"):
        prefix(random([5]), from_data(2))


def test_assignment():
    def assign(variable, row, i):
        variable[::-2, 1:].assign(row[1:])
        variable[i].assign(row[None])
        variable[1, ::3].assign(7.0)

    ours, theirs = tf.Variable(random([5, 4])), tf.Variable(random([5, 4]))
    arguments = random([4]), tf.constant(-2)
    tenfold.tensorflow.function(lambda *rest: assign(ours, *rest))(*arguments)
    reference = tf.function(lambda *rest: assign(theirs, *rest)).get_concrete_function(*arguments)
    reference(*arguments)
    assert_close(ours, theirs)
    note_ops(reference.graph.as_graph_def())


@pytest.mark.parametrize(
    ("function", "match"),
    [
        (lambda x, n: x[n], "out of bounds"),
        (lambda x, n: x[:, -n], "out of bounds"),
        (lambda x, n: x[:: n - 4], "must be non-zero"),
        (lambda x, n: tf.slice(x, [0, n - 2], [1, 2]), r"must begin in \[0, 1\]"),
        (lambda x, n: tf.slice(x, [-n, 0], [1, 2]), r"must begin in \[0, 1\]"),
        (lambda x, n: tf.slice(x, [0, 0], [1, n]), "cannot take 4"),
    ],
)
def test_rejections(function, match):
    assert_rejected(function, random([2, 3]), tf.constant(4), match=match)
