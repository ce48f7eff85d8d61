"""Ops on shapes, and ops that make arrays from a few numbers."""

import numpy as np
import pytest
import tensorflow as tf

from harness import FLOATS, assert_rejected, compare, compare_types, random

raw = tf.raw_ops


def test_shape_queries():
    def queries(arrays):
        items = raw.TensorListFromTensor(tensor=arrays[0], element_shape=[3])
        return [
            [raw.Shape(input=x), raw.Shape(input=x, out_type=tf.int64), raw.Rank(input=x)]
            + [raw.Size(input=x), raw.Size(input=x, out_type=tf.int64)]
            for x in [*arrays, items]
        ] + [raw.ShapeN(input=arrays)]

    compare(queries, [random([2, 3]), random([]), random([4, 0, 1])])


def test_arithmetic_on_shapes():
    pairs = [([2, 1, 3], [4, 1]), ([1, 3], [1, 3]), ([], [2, 1]), ([1, 1, 5], [1, 0, 1]), ([], [])]

    def arithmetic():
        results = [raw.ConcatOffset(concat_dim=-1, shape=[[2, 3], [2, 0], [2, 5], [2, 1]])]
        for dtype in tf.int32, tf.int64:
            for a, b in pairs:
                shapes = {"s0": tf.constant(a, dtype), "s1": tf.constant(b, dtype)}
                results += [raw.BroadcastArgs(**shapes), list(raw.BroadcastGradientArgs(**shapes))]
        return results

    compare(arithmetic)


def test_invert_permutation():
    compare_types(
        tf.math.invert_permutation, lambda t: [tf.constant([3, 0, 2, 1], t)], [tf.int32, tf.int64]
    )
    compare(lambda x: tf.transpose(x, tf.math.invert_permutation([1, 2, 0])), random([2, 3, 4]))
    for wrong in [0, 0, 1], [0, 1, 3], [-1, 0, 1]:
        assert_rejected(tf.math.invert_permutation, tf.constant(wrong), match="not a permutation")


def test_list_diff():
    compare(
        lambda: [
            list(raw.ListDiff(x=[1, -2, 3, 1, 5], y=[5, -2, 7])),
            list(raw.ListDiff(x=[0.0, np.nan, 2.5], y=[-0.0, np.nan], out_idx=tf.int64)),
            list(raw.ListDiff(x=[1], y=[1])),
        ]
    )


def test_where_on_constants():
    masks = [[False, False], [[0, 3], [-1, 0]], [0.0, -0.0, np.nan, 0.5], np.zeros([2, 0], bool)]
    masks += [np.arange(12, dtype=np.uint8).reshape(2, 3, 2) % 5]
    compare(lambda: [tf.where(mask) for mask in masks])
    compare(lambda x: tf.boolean_mask(x, tf.range(4) % 3 == 0, axis=1), random([2, 4]))
    assert_rejected(lambda: tf.where(True), match="at least one axis")


def test_dynamic_partition_by_constants():
    def parts(x):
        return [tf.dynamic_partition(x, ids, 4) for ids in (1, [3, 0, 3], [[0, 1], [1, 1], [2, 0]])]

    compare_types(parts, lambda dtype: [random([3, 2, 2], dtype)])
    assert_rejected(lambda x: tf.dynamic_partition(x, [0, 2], 2), random([2]), match="not in")


def test_data_formats():
    def permuted(axes, sizes):
        results = [raw.DataFormatDimMap(x=axes), raw.DataFormatVecPermute(x=sizes[:4, 0])]
        for source, target in ("NHWC", "WCNH"), ("NDHWC", "NCWDH"):
            formats = {"src_format": source, "dst_format": target}
            results.append(raw.DataFormatDimMap(x=axes, **formats))
            for count in len(source), len(source) - 2:
                results.append(raw.DataFormatVecPermute(x=sizes[:count], **formats))
        return results

    compare(permuted, tf.reshape(tf.range(-4, 4), [2, 4]), tf.reshape(tf.range(10), [5, 2]))


def test_filled_arrays():
    def filled(value, x):
        return [
            raw.Fill(dims=[2, 3], value=value),
            raw.Fill(dims=tf.constant([0, 2], tf.int64), value=value),
            raw.ZerosLike(x=x),
            raw.OnesLike(x=x),
        ]

    compare_types(filled, lambda t: [random([], t), random([2, 3], t)])
    compare(lambda: raw.Empty(shape=[2, 3], dtype=tf.float32, init=True))


def test_range():
    steps = [(0, 5, 1), (3, 3, 2), (-4, 7, 3), (9, -3, -4), (2**31 - 3, 2**31 - 1, 5)]
    compare(lambda: [tf.range(*s, dtype=t) for s in steps for t in (tf.int32, tf.int64)])
    steps = [(0, 1, 0.1), (0, 0.3, 0.1), (1, 1.3, 0.1), (2, -1, -0.7), (0, 500, 0.3)]
    compare(
        lambda: [tf.range(*(tf.constant(n, t) for n in s)) for s in steps for t in FLOATS[2:]],
        ulps=1,
    )
    compare(tf.range, tf.constant(2), tf.constant(9))


def test_lin_space():
    compare_types(
        lambda start, stop: [raw.LinSpace(start=start, stop=stop, num=n) for n in (1, 2, 7)],
        lambda t: [tf.constant(-1.5, t), tf.constant(2.2, t)],
        FLOATS,
        ulps=1,
    )


def test_one_hot():
    indices = tf.constant([[0, 3, -1], [4, 2, 2]])
    compare_types(
        lambda i, on, off: [tf.one_hot(i, 4, on, off, axis) for axis in (-1, 0, 1)],
        lambda t: [indices, random([], t), random([], t, seed=1)],
    )
    compare(
        lambda cases: [tf.one_hot(i, depth) for i in cases for depth in (0, 300)],
        [tf.constant([255, 1], tf.uint8), tf.constant(2**32 + 1, tf.int64)],
    )


@pytest.mark.parametrize(
    ("function", "match"),
    [
        (lambda n: tf.range(n, 0, n), "does not lead"),
        (lambda n: tf.range(0, n, n - 2), "delta != 0"),
        (lambda n: tf.one_hot([1], -n), "must not be negative"),
        (lambda n: tf.broadcast_dynamic_shape([n, 3], [n + 1, 3]), "Incompatible shapes"),
    ],
)
def test_rejections(function, match):
    assert_rejected(function, tf.constant(2), match=match)
