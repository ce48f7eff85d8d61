"""Maximum and average pooling, with their gradients."""

import numpy as np
import pytest
import tensorflow as tf

import tenfold.tensorflow
from harness import FLOATS, assert_close, assert_rejected, compare, compare_types, random

raw = tf.raw_ops


def window(size, strides, padding):
    return {"ksize": [1, *size, 1], "strides": [1, *strides, 1], "padding": padding}


WINDOWS = [
    window([2, 2], [2, 2], "VALID"),
    window([3, 3], [2, 2], "SAME"),
    window([3, 4], [3, 4], "SAME"),
    window([2, 3], [3, 1], "VALID"),
    window([7, 1], [1, 2], "SAME"),
]
VOLUME_WINDOWS = [window([2, 2, 2], [2, 2, 2], "VALID"), window([3, 2, 2], [1, 2, 1], "SAME")]


def tied(shape, dtype=tf.float32):
    """Whole numbers with many ties, and negative so that padding with zeros would show."""
    return tf.cast(random(list(shape), tf.int32, -5, 0), dtype)


def maxima(x, attributes, ops=(raw.MaxPool, raw.MaxPoolGrad, raw.MaxPoolGradGrad)):
    y = ops[0](input=x, **attributes)
    forward = {"orig_input": x, "orig_output": y, **attributes}
    gradients = [tf.cast(random(list(like.shape), tf.int32, 1, 20), x.dtype) for like in (y, x)]
    return [y, *(op(grad=gradient, **forward) for op, gradient in zip(ops[1:], gradients))]


def averages(x, attributes):
    if x.shape.rank == 4:
        y, backward = raw.AvgPool(value=x, **attributes), raw.AvgPoolGrad
    else:
        y, backward = raw.AvgPool3D(input=x, **attributes), raw.AvgPool3DGrad
    return [y, backward(orig_input_shape=x.shape, grad=y, **attributes)]


def test_max_pool_with_gradients():
    def pool(x):
        explicit = window([3, 2], [2, 1], "EXPLICIT")
        explicit["explicit_paddings"] = [0, 0, 2, 1, 0, 1, 0, 0]
        return [
            [maxima(x, attributes) for attributes in WINDOWS],
            maxima(x, explicit, (raw.MaxPool, raw.MaxPoolGrad)),
            maxima(x, WINDOWS[1], (raw.MaxPoolV2, raw.MaxPoolGradV2, raw.MaxPoolGradGradV2)),
            raw.MaxPool(input=x, ksize=[1, 1, 1, 2], strides=[1, 1, 1, 2], padding="VALID"),
            maxima(x[:0], WINDOWS[1], (raw.MaxPool, raw.MaxPoolGrad)),
        ]

    compare(pool, tied([2, 7, 6, 4]))


def test_max_pool_on_every_type():
    types = [*FLOATS, tf.int8, tf.uint8, tf.int32, tf.int64]
    compare_types(lambda x: maxima(x, WINDOWS[1]), lambda dtype: [tied([1, 5, 4, 2], dtype)], types)


def test_max_pool_passes_over_nan():
    row = [np.nan, 1, 1, np.nan, -np.inf, -np.inf, 2, np.inf, np.nan, np.nan]
    attributes = window([1, 2], [1, 2], "VALID")
    compare(
        lambda x: [maxima(x, attributes), list(raw.MaxPoolWithArgmax(input=x, **attributes))],
        tf.reshape(row, [1, 1, -1, 1]),
    )


def test_argmax():
    def pool(x, attributes, include_batch):
        attributes = {"input": x, "include_batch_in_index": include_batch, **attributes}
        y, argmax = raw.MaxPoolWithArgmax(**attributes)
        return [y, argmax, raw.MaxPoolGradWithArgmax(grad=y, argmax=argmax, **attributes)]

    compare_types(
        lambda x: [pool(x, WINDOWS[1], False), pool(x, WINDOWS[2], True)],
        lambda dtype: [tied([2, 7, 6, 3], dtype)],
        [tf.float16, tf.float32, tf.int32],
    )


def test_an_argmax_out_of_range_is_an_error():
    @tenfold.tensorflow.function
    def gradient(x, argmax):
        return raw.MaxPoolGradWithArgmax(input=x, grad=x[:, :1, :1], argmax=argmax, **WINDOWS[0])

    with pytest.raises(tf.errors.InvalidArgumentError, match="argmax is out of range"):
        gradient(tied([1, 2, 2, 1]), tf.constant([[[[4]]]], tf.int64))


def test_max_pool_3d_gives_every_tie_the_gradient():
    ops = (raw.MaxPool3D, raw.MaxPool3DGrad, raw.MaxPool3DGradGrad)
    compare_types(
        lambda x: [maxima(x, attributes, ops) for attributes in VOLUME_WINDOWS],
        lambda dtype: [tied([2, 4, 5, 3, 2], dtype)],
        [tf.bfloat16, tf.float32],
    )


def test_averages_leave_out_the_padding():
    def pool(image, volume):
        return [
            [averages(image, attributes) for attributes in WINDOWS],
            [averages(volume, attributes) for attributes in VOLUME_WINDOWS],
            averages(image[:0], WINDOWS[1]),
        ]

    compare(pool, random([2, 7, 6, 3]), random([2, 4, 5, 3, 2]), ulps=3)


def test_the_gradient_of_an_average_wider_than_its_input():
    # TensorFlow's own gradient is wrong here: its first window reaches too far.
    attributes = window([1, 5], [1, 1], "SAME")
    x = tf.reshape([4.0, 8.0, 12.0, 24.0], [1, 1, 4, 1])
    basis = tf.reshape(tf.eye(4), [4, 1, 4, 1])
    matrix = tf.reshape(raw.AvgPool(value=basis, **attributes), [4, 4])
    y, gradient = tenfold.tensorflow.function(lambda x: averages(x, attributes))(x)
    assert_close(y, raw.AvgPool(value=x, **attributes))
    assert_close(gradient, tf.reshape(matrix @ tf.reshape(y, [4, 1]), x.shape), ulps=2)


def test_averages_on_every_type():
    compare_types(
        lambda x: [averages(x, attributes) for attributes in WINDOWS[:2]],
        lambda dtype: [random([1, 5, 4, 2], dtype)],
        FLOATS,
        ulps=3,
    )


def test_channels_first():
    x, order = tied([2, 7, 6, 3]), [0, 3, 1, 2]
    last = window([2, 4], [2, 1], "VALID")
    first = {**last, "ksize": [1, 1, 2, 4], "strides": [1, 1, 2, 1], "data_format": "NCHW"}

    def pool(x, attributes):
        y = raw.MaxPool(input=x, **attributes)
        gradient = raw.MaxPoolGrad(orig_input=x, orig_output=y, grad=y, **attributes)
        return [y, gradient, *averages(x, attributes)]

    actual = tenfold.tensorflow.function(lambda x: pool(x, first))(tf.transpose(x, order))
    assert_close(actual, [tf.transpose(y, order) for y in pool(x, last)])


def test_bad_windows_are_rejected():
    x = tied([2, 4, 4, 2])
    across_batch = {**WINDOWS[0], "ksize": [2, 1, 1, 1]}
    assert_rejected(lambda x: raw.AvgPool(value=x, **across_batch), x, match="batch axis")
    only_padding = window([2, 2], [1, 1], "EXPLICIT")
    only_padding["explicit_paddings"] = [0, 0, 2, 0, 0, 0, 0, 0]
    assert_rejected(lambda x: raw.MaxPool(input=x, **only_padding), x, match="less than the window")
