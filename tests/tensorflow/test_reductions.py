import numpy as np
import pytest
import tensorflow as tf

from harness import (
    COMPLEX,
    FLOATS,
    INTEGERS,
    NUMBERS,
    assert_rejected,
    compare,
    compare_types,
    random,
)

ops = tf.raw_ops
NAN, INF = np.nan, np.inf
REALS = FLOATS + INTEGERS


def cube(dtype):
    return [random([2, 3, 4], dtype)]


@pytest.mark.parametrize(
    ("name", "ulps"),
    [("Sum", 4), ("Mean", 4), ("Prod", 8), ("EuclideanNorm", 4), ("Max", 0), ("Min", 0)],
)
def test_reductions(name, ulps):
    op = getattr(ops, name)
    compare_types(lambda x: op(input=x, axis=[-1, 0]), cube, NUMBERS, ulps)

    def function(x):
        axes = [1, [0, 1, 2], tf.constant([-2], tf.int64), tf.zeros([0], tf.int32)]
        full = [op(input=x, axis=axis, keep_dims=keep) for axis in axes for keep in (False, True)]
        return full, [op(input=x[:, :0], axis=axis) for axis in (0, 1)]

    compare_types(function, cube, [tf.float32, tf.int32], ulps)


def test_all_and_any():
    def function(x):
        reducers = [tf.reduce_all, tf.reduce_any]
        return [f(y, axis) for f in reducers for y in (x, x[:0]) for axis in (0, -1, None)]

    compare(function, *cube(tf.bool))


def test_integer_mean_does_not_overflow():
    compare_types(tf.reduce_mean, lambda t: [tf.constant([min(t.max, 2**40)] * 3, t)], INTEGERS)


def test_bad_axes():
    def function(x, axes):
        return tf.reduce_sum(x, axes)

    x = random([2, 3])
    assert_rejected(function, x, tf.constant([2]), match=r"Invalid reduction dimension \(2 for")
    assert_rejected(function, x, tf.constant([-33]), match="Invalid reduction dimension")
    assert_rejected(function, x, tf.constant([0, -2]), match="duplicate dimension: 0")
    assert_rejected(tf.argmax, x[:0], tf.constant(0), match="is empty")


def test_l2_loss():
    compare_types(tf.nn.l2_loss, cube, FLOATS, ulps=4)


def test_best_positions():
    def function(x):
        return tf.argmax(x, 1), tf.argmin(x, -1, tf.int32), tf.argmax(x, 0, tf.int16)

    compare_types(function, cube, [*REALS, tf.bool])
    edges = [[NAN, 1, 2], [1, NAN, 0], [NAN] * 3, [-INF] * 3, [0, INF, INF], [-0.0, 0, -0.0]]
    compare(lambda x: [function(x), tf.reduce_max(x, 1)], tf.constant(edges))


@pytest.mark.parametrize("name", ["Cumsum", "Cumprod", "CumulativeLogsumexp"])
def test_running_totals(name):
    op = getattr(ops, name)
    compare_types(lambda x: op(x=x, axis=-1), cube, NUMBERS, ulps=4)

    def function(x):
        flags = [False, True]
        return [
            op(x=y, axis=1, exclusive=exclusive, reverse=reverse)
            for y in (x, x[:, :1], x[:, :0])
            for exclusive in flags
            for reverse in flags
        ]

    compare(function, *cube(tf.float32), ulps=4)


def test_running_log_sum_of_infinities():
    compare(tf.math.cumulative_logsumexp, tf.constant([-INF, -INF, 1, 500, INF]), ulps=2)


def test_top_k():
    compare_types(lambda x: tuple(tf.math.top_k(x, 3)), cube, REALS)

    def function(x):
        return [
            [tuple(tf.math.top_k(x, k, index_type=tf.int64)) for k in (0, 1, 5)],
            tf.sort(x),
            tf.argsort(x, direction="DESCENDING", stable=True),
        ]

    zeros = tf.constant([-0.0, 0, INF, -0.0, -1])
    compare(function, zeros)
    # The reciprocal shows a zero's sign.
    compare(lambda x: [1 / tf.sort(x), 1 / tf.math.top_k(x, 4).values], zeros)
    assert_rejected(tf.math.top_k, random([3]), tf.constant(4), match="at least 4 columns")


def test_nth_element():
    def function(x):
        return ops.NthElement(input=x, n=1), ops.NthElement(input=x, n=3, reverse=True)

    compare_types(function, cube, REALS)


def test_in_top_k():
    def function(scores, targets, k):
        return [
            ops.InTopK(predictions=scores, targets=targets, k=1),
            ops.InTopKV2(predictions=scores, targets=targets, k=k),
        ]

    scores = tf.constant([[1, 2, 2], [3, 2, 1], [3, 2, 1], [1, NAN, 0], [1, 2, 3], [1, 2, 3]])
    targets = [2, 1, 2, 0, 3, -1]
    compare_types(
        function,
        lambda t: [scores, tf.constant(targets, t), tf.constant(2, t)],
        [tf.int32, tf.int64],
    )


def test_search_sorted():
    def function(rows, values):
        return [
            ops.LowerBound(sorted_inputs=rows, values=values),
            ops.UpperBound(sorted_inputs=rows, values=values, out_type=tf.int64),
        ]

    def arguments(dtype, size=11):
        return tf.constant(np.sort(random([2, size], dtype))), random([2, 9], dtype, -5, 6)

    compare_types(function, arguments, REALS)
    cases = [arguments(tf.int32, size) for size in (0, 1, 2, 3, 4, 8, 100)]
    cases.append((tf.constant([[1.0, 2, 3]]), tf.constant([[NAN, INF, -INF, 2]])))
    compare(lambda cases: [function(*case) for case in cases], cases)


def test_bucketize():
    def function(x):
        return [ops.Bucketize(input=x, boundaries=b) for b in ([], [0.5], [-2, 0, 1, 1, 2.5])]

    compare_types(function, cube, REALS)
    compare(function, tf.constant([NAN, INF, -INF, 1]))


def test_bincount():
    def function(bins, weights):
        none = weights[0, :0]
        return [
            ops.Bincount(arr=bins, size=5, weights=weights),
            ops.Bincount(arr=bins, size=0, weights=none),
            ops.DenseBincount(input=bins, size=5, weights=weights),
            ops.DenseBincount(
                input=tf.cast(bins[0], tf.int64), size=tf.constant(9, tf.int64), weights=none
            ),
            ops.DenseBincount(input=bins, size=5, weights=none, binary_output=True),
        ]

    bins = random([3, 8], tf.int32, 0, 7)
    types = [tf.int32, tf.int64, tf.float32, tf.float64, *COMPLEX]
    compare_types(function, lambda t: [bins, random([3, 8], t)], types, ulps=2)
    assert_rejected(function, bins - 1, random([3, 8]), match="non-negative")


def test_bincount_of_fixed_length_takes_any_amount_of_data():
    compare(
        lambda x: tf.math.bincount(x, minlength=6, maxlength=6), random([100_000], tf.int32, 0, 9)
    )


def test_histogram():
    def function(x, limits):
        return tf.histogram_fixed_width(x, limits, 7)

    compare_types(function, lambda t: [random([5, 20], t, -2, 12), tf.constant([1, 9], t)], REALS)
    limits = tf.constant([0.0, 2])
    compare(function, tf.constant([INF, -INF, 2, 0]), limits)
    assert_rejected(function, tf.constant([NAN]), limits, match="must not contain NaN")
    assert_rejected(function, limits, limits[::-1], match="value_range should satisfy")
