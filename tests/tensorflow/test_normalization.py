"""Biases, batch and local response normalisation, and softmax with its losses."""

import numpy as np
import pytest
import tensorflow as tf

import tenfold.tensorflow
from harness import FLOATS, NUMBERS, assert_close, assert_rejected, compare, compare_types, random

raw = tf.raw_ops
BATCH_NORMS = {
    1: (raw.FusedBatchNorm, raw.FusedBatchNormGrad),
    2: (raw.FusedBatchNormV2, raw.FusedBatchNormGradV2),
    3: (raw.FusedBatchNormV3, raw.FusedBatchNormGradV3),
}


def biases(x, bias):
    return [
        raw.BiasAddV1(value=x, bias=bias),
        raw.BiasAdd(value=x, bias=bias),
        raw.BiasAdd(value=x, bias=bias, data_format="NCHW"),
        raw.BiasAddGrad(out_backprop=x),
        raw.BiasAddGrad(out_backprop=x, data_format="NCHW"),
    ]


def test_biases():
    def arguments(dtype, shape=(2, 3, 3)):
        return [tf.cast(random(dims, tf.int32, 0, 9), dtype) for dims in (shape, [3])]

    compare_types(biases, arguments, NUMBERS)
    shapes = [[2, 3, 4, 3], [2, 3, 2, 4, 3], [0, 3, 3]]
    cases = [arguments(tf.float32, shape) for shape in shapes]
    compare(lambda cases: [biases(*case) for case in cases], cases)
    compare(lambda x, bias: tf.nn.bias_add(x, bias), *arguments(tf.float32, [4, 3]))


def batch_norm(x, vectors, version, factor=1.0, **attributes):
    """The outputs that TensorFlow defines, and the gradients."""
    forward, backward = BATCH_NORMS[version]
    scale, offset, mean, variance = vectors
    estimates = {"mean": mean, "variance": variance, "exponential_avg_factor": factor}
    outputs = forward(x=x, scale=scale, offset=offset, **estimates, **attributes)
    is_training = attributes.get("is_training", True)
    if not is_training and attributes.get("data_format", "NHWC").startswith("NC"):
        return list(outputs[:3])  # TensorFlow has no CPU kernel for this gradient.
    saved = [*(outputs[3:5] if is_training else (mean, variance)), *outputs[5:]]
    reserves = {f"reserve_space_{i + 1}": value for i, value in enumerate(saved)}
    gradient = random(list(x.shape), x.dtype, seed=9)
    gradients = backward(y_backprop=gradient, x=x, scale=scale, **reserves, **attributes)
    return [*outputs[: 5 if is_training else 3], *gradients]


def channel_vectors():
    return [random([3], low=0.5, high=2, seed=seed) for seed in range(4)]


@pytest.mark.parametrize("is_training", [True, False], ids=["training", "inference"])
def test_batch_norm(is_training):
    def normalize(image, volume, vectors):
        def run(x, version, **attributes):
            return batch_norm(x, vectors, version, is_training=is_training, **attributes)

        return [
            run(image, 1),
            run(image, 2, data_format="NCHW", epsilon=0.1),
            run(image, 3, factor=0.25),
            run(image[:1, :1, :1], 3),
            run(volume, 3, data_format="NDHWC"),
            run(volume, 3, data_format="NCDHW", factor=0.5),
            run(tf.cast(image, tf.float16), 2),
            run(tf.cast(image, tf.bfloat16), 3, data_format="NCHW"),
        ]

    image, volume = random([2, 3, 5, 3], low=-1), random([2, 3, 2, 4, 3], low=-1)
    compare(normalize, image, volume, channel_vectors(), ulps=8)


def test_inference_gradient_with_channels_first():
    def gradients(x, scale, mean, variance, data_format):
        statistics = {"reserve_space_1": mean, "reserve_space_2": variance, "is_training": False}
        outputs = raw.FusedBatchNormGrad(
            y_backprop=x * x, x=x, scale=scale, data_format=data_format, **statistics
        )
        return list(outputs[:3])

    x, vectors, order = random([2, 4, 5, 3]), channel_vectors()[:3], [0, 3, 1, 2]
    to_x, *to_vectors = gradients(x, *vectors, "NHWC")
    actual = tenfold.tensorflow.function(gradients)(tf.transpose(x, order), *vectors, "NCHW")
    assert_close(actual, [tf.transpose(to_x, order), *to_vectors], ulps=8)


def test_training_needs_no_estimates_and_an_empty_batch_has_no_mean():
    def normalize(x, scale, offset):
        outputs = raw.FusedBatchNormV3(x=x, scale=scale, offset=offset, mean=[], variance=[])
        return list(outputs[:3])

    compare(
        lambda x, *vectors: [normalize(x, *vectors), normalize(x[:0], *vectors)],
        random([2, 2, 2, 3], low=0),
        *channel_vectors()[:2],
        ulps=4,
    )


def test_local_response_norm():
    def normalize(x, gradient, **attributes):
        y = raw.LRN(input=x, **attributes)
        return [y, raw.LRNGrad(input_grads=gradient, input_image=x, output_image=y, **attributes)]

    def cases(*arrays):
        return [
            normalize(*arrays),
            normalize(*arrays, depth_radius=2, bias=2, alpha=0.125, beta=0.75),
            normalize(*arrays, depth_radius=0, beta=1),
            normalize(*arrays, depth_radius=20, alpha=0.25),
        ]

    def arguments(dtype):
        return [random([2, 2, 3, 9], dtype, -2, 2, seed) for seed in range(2)]

    compare_types(cases, arguments, [tf.float16, tf.float32], ulps=8)


def softmaxes(x):
    return [raw.Softmax(logits=x), raw.LogSoftmax(logits=x)]


def test_softmax():
    compare_types(softmaxes, lambda dtype: [random([2, 3, 21], dtype)], FLOATS, ulps=3)
    special = [[1e4, 0, -1e4], [-np.inf, 0, 1], [np.inf, 0, 1], [np.nan, 0, 1], [-np.inf] * 3]
    arrays = [random([5]), random([2, 0]), random([0, 3]), *map(tf.constant, special)]
    compare(lambda arrays: [softmaxes(x) for x in arrays], arrays, ulps=2)


def test_cross_entropy():
    def losses(logits, weights, labels):
        dense, sparse = raw.SoftmaxCrossEntropyWithLogits, raw.SparseSoftmaxCrossEntropyWithLogits
        results = [
            dense(features=logits, labels=weights),
            dense(features=logits, labels=weights[:1]),
            dense(features=logits[:0], labels=weights[:0]),
            sparse(features=logits, labels=labels),
            sparse(features=logits, labels=tf.cast(labels, tf.int64)),
            sparse(features=logits[:0], labels=labels[:0]),
        ]
        return [list(pair) for pair in results]

    def arguments(dtype):
        return random([4, 7], dtype), random([4, 7], dtype, 0, 1, 1), random([4], tf.int32, 0, 7)

    compare_types(losses, arguments, FLOATS, ulps=3)
    masked = tf.constant([[-np.inf, 1, 2], [-np.inf, 1, 2]])
    compare(losses, masked, tf.eye(2, 3), tf.constant([0, 1]), ulps=3)


@pytest.mark.parametrize("label", [-1, 3, 2**32])
def test_a_label_out_of_range_is_an_error(label):
    def loss(logits, labels):
        return raw.SparseSoftmaxCrossEntropyWithLogits(features=logits, labels=labels).loss

    labels = tf.constant([0, label], tf.int64)
    assert_rejected(loss, random([2, 3]), labels, match=r"valid range of \[0, 3\)")
