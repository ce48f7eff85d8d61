"""Convolutions with their gradients, morphological dilation and patches."""

import numpy as np
import pytest
import tensorflow as tf

import tenfold.tensorflow
from harness import (
    FLOATS,
    assert_close,
    assert_rejected,
    compare,
    compare_types,
    note_ops,
    random,
    whole,
)

raw = tf.raw_ops
DENSE = (raw.Conv2D, raw.Conv2DBackpropInput, raw.Conv2DBackpropFilter)
DEPTHWISE = (
    raw.DepthwiseConv2dNative,
    raw.DepthwiseConv2dNativeBackpropInput,
    raw.DepthwiseConv2dNativeBackpropFilter,
)
VOLUME = (raw.Conv3D, raw.Conv3DBackpropInputV2, raw.Conv3DBackpropFilterV2)


def window(strides, padding, **more):
    if isinstance(padding, list):
        padding, more = "EXPLICIT", {"explicit_paddings": [0, 0, *padding, 0, 0], **more}
    return {"strides": [1, *strides, 1], "padding": padding, **more}


def with_gradients(ops, x, weights, attributes):
    forward, to_input, to_filter = ops
    y = forward(input=x, filter=weights, **attributes)
    backward = {"out_backprop": whole(y.shape, y.dtype), **attributes}
    return [
        y,
        to_input(input_sizes=x.shape, filter=weights, **backward),
        to_filter(input=x, filter_sizes=weights.shape, **backward),
    ]


def compare_cases(ops, cases):
    """Each case is the input's shape, the filter's and the attributes."""
    compare(
        lambda arrays: [with_gradients(ops, *pair, case[2]) for pair, case in zip(arrays, cases)],
        [(whole(x), whole(weights)) for x, weights, _ in cases],
    )


def compare_with(expected, function, *arguments):
    """For what TensorFlow's CPU kernels lack."""
    assert_close(tenfold.tensorflow.function(function, soft_placement=False)(*arguments), expected)
    note_ops(tf.function(function).get_concrete_function(*arguments).graph.as_graph_def())


def test_conv2d_with_gradients():
    cases = [
        ([2, 7, 6, 3], [3, 2, 3, 4], window([1, 1], "SAME")),
        ([2, 8, 7, 3], [3, 4, 3, 2], window([2, 3], "SAME")),
        ([1, 8, 9, 2], [3, 2, 2, 5], window([2, 3], "VALID")),
        ([2, 6, 6, 3], [1, 1, 3, 4], window([2, 2], "SAME")),
        ([1, 5, 6, 2], [2, 3, 2, 3], window([2, 1], [3, 0, 1, 4])),
        ([1, 2, 2, 1], [5, 5, 1, 1], window([1, 1], "SAME")),
        ([0, 4, 4, 2], [2, 2, 2, 3], window([1, 1], "VALID")),
    ]
    compare_cases(DENSE, cases)


def test_depthwise_with_gradients():
    cases = [
        ([2, 7, 6, 5], [3, 3, 5, 1], window([1, 1], "SAME")),
        ([2, 8, 7, 3], [3, 2, 3, 2], window([2, 2], "SAME")),
        ([1, 8, 9, 1], [2, 3, 1, 3], window([3, 3], "VALID")),
        ([2, 5, 6, 4], [3, 3, 4, 1], window([2, 2], [2, 0, 1, 1])),
    ]
    compare_cases(DEPTHWISE, cases)


def test_conv3d_with_gradients():
    cases = [
        ([2, 4, 5, 3, 2], [2, 3, 2, 2, 3], window([1, 2, 1], "SAME")),
        ([1, 5, 4, 6, 3], [2, 1, 3, 3, 2], window([2, 1, 2], "VALID")),
    ]
    compare_cases(VOLUME, cases)


def test_every_type():
    def convolve(x, weights):
        attributes = window([2, 2], "SAME")
        return [
            with_gradients(DENSE, x, weights, attributes),
            with_gradients(DEPTHWISE, x, weights, attributes),
            raw.Conv3D(input=x[None], filter=weights[None], **window([1, 2, 1], "SAME")),
        ]

    def arguments(dtype):
        return whole([1, 4, 3, 2], dtype), whole([2, 2, 2, 3], dtype)

    compare_types(convolve, arguments, FLOATS)
    compare(lambda x, w: tf.nn.conv2d(x, w, 1, "SAME"), *arguments(tf.int32))


def test_fractions():
    x, weights = random([2, 17, 15, 16]), random([3, 3, 16, 24])
    compare(lambda x, w: with_gradients(DENSE, x, w, window([2, 1], "SAME")), x, weights, ulps=8)


def test_other_forms_of_the_gradients():
    def by_spatial_sizes(weights, y):
        attributes = window([2, 1], "SAME")
        return raw.Conv2DBackpropInput(
            input_sizes=[4, 3], filter=weights, out_backprop=y, **attributes
        )

    compare(by_spatial_sizes, whole([2, 2, 2, 3]), whole([2, 2, 3, 3]))

    def by_arrays(x, weights):
        attributes = {"input": x, "filter": weights, **window([2, 1], "SAME")}
        y = whole([1, 2, 3, 3])
        return [
            raw.Conv2DBackpropInputV2(out_backprop=y, **attributes),
            raw.Conv2DBackpropFilterV2(out_backprop=y, **attributes),
        ]

    x, weights = whole([1, 4, 3, 2]), whole([2, 2, 2, 3])
    expected = with_gradients(DENSE, x, weights, window([2, 1], "SAME"))[1:]
    compare_with(expected, by_arrays, x, weights)


def test_groups_dilations_and_batch_axes():
    def convolve(x, weights):
        dense = tf.concat([weights, weights], 2)
        dilated = window([1, 1], "SAME", dilations=[1, 2, 3, 1])
        return [
            raw.Conv2D(input=x, filter=weights, **window([2, 1], "SAME")),
            raw.Conv2D(input=x, filter=dense, **dilated),
            raw.Conv(input=x, filter=dense, **window([1, 2], [1, 0, 2, 1])),
            raw.Conv(input=tf.stack([x, -x, x]), filter=dense, batch_dims=2, **dilated),
            raw.Conv(input=x[0], filter=dense, batch_dims=0, **dilated),
            raw.Conv(input=x[None], filter=dense[None], **window([1, 2, 1], "VALID")),
        ]

    compare(convolve, whole([2, 7, 8, 4]), whole([3, 2, 2, 6]))


def spread_out(weights, rate):
    """The dense filter that does what this one does at a dilation."""
    rows, columns, *channels = weights.shape
    dense = np.zeros([(rows - 1) * rate + 1, (columns - 1) * rate + 1, *channels], np.float32)
    dense[::rate, ::rate] = weights
    return tf.constant(dense)


@pytest.mark.parametrize("ops", [DENSE, DEPTHWISE], ids=["dense", "depthwise"])
def test_dilated_gradients(ops):
    x, weights = whole([2, 9, 8, 3]), whole([3, 2, 3, 2])
    y, to_input, to_filter = with_gradients(ops, x, spread_out(weights, 2), window([3, 3], "SAME"))
    dilated = window([3, 3], "SAME", dilations=[1, 2, 2, 1])
    expected = [y, to_input, to_filter[::2, ::2]]
    compare_with(expected, lambda x, w: with_gradients(ops, x, w, dilated), x, weights)


def test_grouped_gradients():
    x, weights, attributes = whole([2, 6, 5, 6]), whole([3, 2, 2, 12]), window([2, 1], "SAME")
    with tf.GradientTape() as tape:
        tape.watch([x, weights])
        groups = zip(tf.split(x, 3, -1), tf.split(weights, 3, -1))
        y = tf.concat([raw.Conv2D(input=a, filter=b, **attributes) for a, b in groups], -1)
    expected = [y, *tape.gradient(y, [x, weights], whole(y.shape))]
    compare_with(expected, lambda x, w: with_gradients(DENSE, x, w, attributes), x, weights)


@pytest.mark.parametrize(
    ("ops", "shape", "attributes", "data_format"),
    [
        (DENSE, [2, 6, 5, 3], window([2, 1], [1, 0, 2, 1]), "NCHW"),
        (DEPTHWISE, [2, 6, 5, 3], window([2, 2], "SAME"), "NCHW"),
        (VOLUME, [2, 4, 5, 4, 3], window([1, 2, 3], "SAME"), "NCDHW"),
    ],
    ids=["dense", "depthwise", "volume"],
)
def test_channels_first(ops, shape, attributes, data_format):
    rank = len(shape)
    order = [0, rank - 1, *range(1, rank - 1)]
    x, weights = whole(shape), whole([2] * (rank - 2) + [3, 2])
    y, to_input, to_filter = with_gradients(ops, x, weights, attributes)

    moved = {**attributes, "data_format": data_format}
    moved["strides"] = [attributes["strides"][axis] for axis in order]
    if "explicit_paddings" in attributes:
        pairs = np.reshape(attributes["explicit_paddings"], [rank, 2])
        moved["explicit_paddings"] = pairs[order].ravel().tolist()

    def convolve(x, weights, gradient):
        return [
            ops[0](input=x, filter=weights, **moved),
            ops[1](input_sizes=x.shape, filter=weights, out_backprop=gradient, **moved),
            ops[2](input=x, filter_sizes=weights.shape, out_backprop=gradient, **moved),
        ]

    expected = [tf.transpose(y, order), tf.transpose(to_input, order), to_filter]
    gradient = tf.transpose(whole(y.shape), order)
    compare_with(expected, convolve, tf.transpose(x, order), weights, gradient)


def test_dilation():
    def dilate(x, weights):
        return [
            raw.Dilation2D(input=x, filter=weights, rates=[1, 1, 1, 1], **window([2, 1], "SAME")),
            raw.Dilation2D(input=x, filter=weights, rates=[1, 2, 3, 1], **window([1, 2], "VALID")),
        ]

    def arguments(dtype):
        return random([2, 6, 7, 3], dtype, -50, 9), random([3, 2, 3], dtype)

    compare_types(dilate, arguments, [*FLOATS, tf.int8, tf.uint8, tf.int64])
    x, weights = arguments(tf.float32)
    compare(dilate, tf.where(x < -20, np.nan, tf.where(x < 0, -np.inf, x)), weights)


def test_patches():
    def patches(x):
        sizes = {"images": x, "ksizes": [1, 3, 2, 1]}
        return [
            raw.ExtractImagePatches(rates=[1, 1, 1, 1], **sizes, **window([2, 1], "SAME")),
            raw.ExtractImagePatches(rates=[1, 2, 3, 1], **sizes, **window([1, 2], "VALID")),
            raw.ExtractImagePatches(rates=[1, 2, 2, 1], **sizes, **window([2, 3], "SAME")),
            raw.ExtractVolumePatches(
                input=x[None], ksizes=[1, 2, 2, 3, 1], **window([1, 2, 2], "SAME")
            ),
        ]

    types = [*FLOATS, tf.uint8, tf.int32, tf.int64]
    compare_types(patches, lambda dtype: [random([2, 6, 7, 3], dtype)], types)


def test_bad_windows_and_gradients_are_rejected():
    x, weights = whole([2, 5, 5, 2]), whole([2, 2, 2, 3])
    across_batch = {"strides": [2, 1, 1, 1], "padding": "SAME"}
    assert_rejected(
        lambda x, w: raw.Conv2D(input=x, filter=w, **across_batch), x, weights, match="batch axis"
    )

    def to_input(weights, y):
        attributes = window([1, 1], "VALID")
        return raw.Conv2DBackpropInput(
            input_sizes=x.shape, filter=weights, out_backprop=y, **attributes
        )

    assert_rejected(to_input, weights, whole([2, 3, 4, 3]), match=r"shape \[2,4,4,3\]")
