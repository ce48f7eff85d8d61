"""Ops that reshape, reorder, join, split and pad arrays, and those on diagonals."""

import itertools

import numpy as np
import pytest
import tensorflow as tf

import tenfold.tensorflow
from harness import assert_close, assert_rejected, compare, compare_types, note_ops, random

raw = tf.raw_ops


def test_every_type():
    def moved(x):
        return [
            tf.transpose(tf.reshape(x, [3, -1]), conjugate=True),
            tf.concat(tf.split(x, 3, 1)[::-1], 0),
            tf.stack(tf.unstack(x), -1),
            tf.squeeze(tf.broadcast_to(tf.expand_dims(x, 1), [1, 2, 2, 3])),
        ]

    compare_types(moved, lambda t: [random([2, 3], t)])
    compare_types(
        lambda x: tf.pad(tf.tile(tf.reverse(x, [1]), [1, 2]), [[1, 0], [0, 2]]),
        lambda t: [random([2, 3], t)],
    )


def test_reshaping():
    def reshaped(x, empty):
        return [
            tf.reshape(x, tf.constant([-1, 4], tf.int64)),
            tf.reshape(x[:1, :, :1, :1], []),
            tf.reshape(empty, [0, -1]),
            tf.reshape(empty, [-1, 3]),
            tf.squeeze(x[:1], [-3]),
            tf.squeeze(x[:1]),
            tf.expand_dims(x, -1),
            tf.expand_dims(x, -5),
            tf.transpose(x, [3, 0, 1, 2]),
            raw.ConjugateTranspose(x=x, perm=[1, 0, 3, 2]),
            tf.broadcast_to(x, [2, 2, 0, 3, 4]),
            tf.tile(x, [2, 3, 1, 2]),
            tf.tile(x, [0, 1, 1, 2]),
        ]

    compare(reshaped, random([2, 1, 3, 4]), random([2, 0, 3]))


def test_joining_and_splitting():
    def pieces(x, y):
        return [
            tf.stack([x, y, x], -2),
            raw.Pack(values=[x]),
            tf.unstack(x, axis=-1),
            tf.concat([x, y[:, :0], y], -1),
            raw.Concat(concat_dim=0, values=[x, y]),
            tf.split(x, 2, -1),
            tf.split(x, [1, -1, 0, 2], 1),
            tf.split(x, [2, 1], -2),
        ]

    compare(pieces, random([3, 4]), random([3, 4], seed=1))


def test_ops_that_only_graph_rewrites_run():
    def stacked(x):
        return tf.parallel_stack([x, -x])

    x = random([2, 3])
    assert_close(tenfold.tensorflow.function(stacked)(x), tf.stack([x, -x]))
    note_ops(tf.function(stacked).get_concrete_function(x).graph.as_graph_def())


def test_reversing_and_rolling():
    def reordered(x, lengths, shifts):
        return [
            tf.reverse(x, [-1, 0]),
            raw.Reverse(tensor=x, dims=[False, True, True]),
            tf.reverse_sequence(x, lengths, seq_axis=1),
            tf.reverse_sequence(tf.transpose(x), tf.cast(lengths, tf.int64), 0, 2),
            tf.roll(x, [1, -7, 2], [1, -1, 1]),
            tf.roll(x, 3, 0),
            tf.roll(x, shifts, [2, 1]),
        ]

    compare(reordered, random([3, 4, 5]), tf.constant([0, 4, 3]), tf.constant([-6, 8]))


def test_padding():
    def padded(x, fill):
        results = [tf.pad(x, [[0, 2], [1, 0]]), tf.pad(x[:0], [[1, 2], [0, 1]], "CONSTANT", fill)]
        for mode, amounts in ("REFLECT", [[2, 1], [0, 3]]), ("SYMMETRIC", [[3, 2], [4, 0]]):
            mirrored = tf.pad(x, amounts, mode)
            results += [mirrored, raw.MirrorPadGrad(input=mirrored, paddings=amounts, mode=mode)]
        return results

    compare_types(
        padded,
        lambda t: [tf.cast(random([3, 4], tf.int32), t), random([], t)],
        [tf.float32, tf.float16, tf.int64, tf.complex64],
    )


def test_blocks():
    def moved(x):
        return [
            tf.space_to_batch(x, [2, 3], [[1, 1], [0, 3]]),
            tf.space_to_batch(x, [4], [[0, 0]]),
            tf.batch_to_space(x, [2, 1, 2], [[1, 0], [0, 2], [3, 3]]),
            raw.SpaceToBatch(input=x, paddings=[[2, 0], [1, 1]], block_size=2),
            raw.BatchToSpace(input=x, crops=[[0, 1], [2, 0]], block_size=2),
            tf.nn.space_to_depth(x, 2),
            tf.nn.depth_to_space(x, 2),
        ]

    compare(moved, random([4, 4, 6, 8]))


@pytest.mark.parametrize("move", [tf.nn.space_to_depth, tf.nn.depth_to_space])
def test_blocks_with_channels_first(move):
    x = random([2, 8, 4, 6])
    expected = tf.transpose(move(tf.transpose(x, [0, 2, 3, 1]), 2), [0, 3, 1, 2])
    assert_close(tenfold.tensorflow.function(lambda x: move(x, 2, data_format="NCHW"))(x), expected)


def test_main_diagonals():
    def diagonals(x):
        return [
            raw.MatrixDiag(diagonal=x),
            raw.MatrixDiagPart(input=x),
            raw.MatrixSetDiag(input=x, diagonal=x[:, :, 0]),
            tf.linalg.band_part(x, 0, 1),
        ]

    compare_types(diagonals, lambda t: [random([2, 3, 4], t)])
    compare(lambda x: [raw.Diag(diagonal=x[0, 0]), raw.DiagPart(input=x)], random([2, 3, 2, 3]))
    compare(diagonals, random([2, 0, 4]))
    compare(lambda x: tf.linalg.diag(x, k=1, padding_value=3), random([2, 0]))


@pytest.mark.parametrize("shape", [[2, 3, 5], [4, 3]])
def test_bands(shape):
    def bands(x):
        results = []
        for k, align in itertools.product([-2, 1, (-1, 2), (-2, -1)], ["LEFT_RIGHT", "RIGHT_LEFT"]):
            band = tf.linalg.diag_part(x, k=k, padding_value=9, align=align)
            results += [
                band,
                tf.linalg.diag(band, k=k, padding_value=7, align=align),
                tf.linalg.diag(band, k=k, num_rows=shape[-2], num_cols=shape[-1], align=align),
                tf.linalg.set_diag(-x, band, k=k, align=align),
            ]
        band = raw.MatrixDiagPartV2(input=x, k=[-2, 2], padding_value=9.0)
        sizes = {"num_rows": -1, "num_cols": 6}
        return results + [
            band,
            raw.MatrixDiagV2(diagonal=band, k=[-2, 2], padding_value=7.0, **sizes),
            raw.MatrixSetDiagV2(input=-x, diagonal=band, k=[-2, 2]),
        ]

    compare(bands, random(shape))


def test_band_part():
    compare(
        lambda x, n: [tf.linalg.band_part(x, *b) for b in [(-1, 0), (1, -1), (n, 0), (-n, n)]],
        tf.constant([[np.nan, 1, np.inf, 2], [3, 4, 5, np.nan], [np.inf, 6, 7, 8]]),
        tf.constant(1),
    )


@pytest.mark.parametrize(
    ("function", "match"),
    [
        (lambda x, n: tf.reshape(x, [n, -1]), "cannot reshape"),
        (lambda x, n: tf.reshape(x, [n - 5, -1]), "only one"),
        (lambda x, n: tf.expand_dims(x, n), "axis is 4"),
        (lambda x, n: tf.concat([x, x], n), "axis is 4"),
        (lambda x, n: tf.broadcast_to(x, [n - 3, 3]), "cannot broadcast"),
        (lambda x, n: tf.split(x, tf.stack([n, -1])), "must add up"),
        (lambda x, n: tf.pad(x, [[0, 0], [-n, 0]]), "must not be negative"),
        (lambda x, n: tf.pad(x, [[0, 0], [n - 1, 0]], "REFLECT"), "cannot mirror"),
        (lambda x, n: tf.space_to_batch(x, [n], [[0, 0]]), "no multiple"),
        (lambda x, n: tf.reverse_sequence(x, [1, n], 1), r"not in \[0, 3\]"),
        (lambda x, n: tf.linalg.diag_part(x, k=n), "no diagonal 4"),
        (lambda x, n: tf.linalg.band_part(x, n, 0), "at most 2"),
    ],
)
def test_rejections(function, match):
    assert_rejected(function, random([2, 3]), tf.constant(4), match=match)
