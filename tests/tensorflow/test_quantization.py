import pytest
import tensorflow as tf

from harness import assert_rejected, compare, compare_types, random

ops = tf.raw_ops
LEVELS = [{}, {"num_bits": 3, "narrow_range": True}]
LOWS, HIGHS = [-1.3, 0.4, -3.0, 0.0], [2.1, 3.0, -0.7, 0.0]


def test_fake_quantization_by_attributes():
    def function(x, dy):
        options = [*LEVELS, {"min": -1.3, "max": 2.1}, {"min": 0.4, "max": 3.0}]
        return [
            (
                ops.FakeQuantWithMinMaxArgs(inputs=x, **option),
                ops.FakeQuantWithMinMaxArgsGradient(gradients=dy, inputs=x, **option),
            )
            for option in options
        ]

    compare(function, random([5, 4], low=-7, high=7), random([5, 4], seed=1))


@pytest.mark.parametrize("name", ["FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"])
def test_fake_quantization_by_inputs(name):
    forward, backward = getattr(ops, name), getattr(ops, name + "Gradient")

    def function(x, dy, low, high):
        ranges = [(low, high)] if "PerChannel" in name else zip(tf.unstack(low), tf.unstack(high))
        return [
            (
                forward(inputs=x, min=a, max=b, **option),
                tuple(backward(gradients=dy, inputs=x, min=a, max=b, **option)),
            )
            for a, b in ranges
            for option in LEVELS
        ]

    dy = tf.round(random([2, 5, 4], seed=1))
    compare(function, random([2, 5, 4]), dy, tf.constant(LOWS), tf.constant(HIGHS))


def test_quantize_and_dequantize():
    def function(x, low, high):
        whole = {"input": x, "input_min": low[0], "input_max": high[0]}
        channels = {"input": x, "input_min": low, "input_max": high, "axis": 1}
        return [
            ops.QuantizeAndDequantizeV2(**whole),
            ops.QuantizeAndDequantizeV2(**whole, range_given=True, signed_input=False),
            ops.QuantizeAndDequantizeV2(**channels, num_bits=4, narrow_range=True),
            ops.QuantizeAndDequantizeV3(**channels, num_bits=5),
            ops.QuantizeAndDequantizeV4(**whole, range_given=True, round_mode="HALF_UP"),
            tuple(ops.QuantizeAndDequantizeV4Grad(gradients=x + 1, **whole)),
            tuple(ops.QuantizeAndDequantizeV4Grad(gradients=x + 1, **channels)),
        ]

    def arguments(dtype):
        return random([3, 4, 5], dtype), tf.constant(LOWS, dtype), tf.constant(HIGHS, dtype)

    compare_types(function, arguments, [tf.float32, tf.float64])
    x, low, high = arguments(tf.float32)
    assert_rejected(function, x, high, low, match="Invalid range")
