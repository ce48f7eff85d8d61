"""Keeps intermediate values away from overflow and underflow."""

import numpy as np

from tenfold.array import _statistics
from tenfold.array._arithmetic import clip, imag, maximum, real
from tenfold.array._array import Array
from tenfold.array._tracing import emit

Axes = int | tuple[int, ...] | None


def largest(magnitudes: Array, axis: Axes = None, keepdims: bool = False) -> Array:
    """The maximum, which is zero where there is nothing."""
    reduction = _statistics.max if magnitudes.size else _statistics.sum
    return reduction(magnitudes, axis=axis, keepdims=keepdims)


def rough_abs(x: Array) -> Array:
    """The larger of the parts' magnitudes, which is cheap and cannot overflow."""
    if x.dtype.kind != "c":
        return abs(x)
    return maximum(abs(real(x)), abs(imag(x)))


def binade(magnitude: Array) -> Array:
    """Rounds down to a power of two, among those that are normal and have a normal reciprocal."""
    dtype, shape = magnitude.dtype, magnitude.shape
    exponent_mask = np.array(np.inf, dtype).view(f"i{dtype.itemsize}")
    bits = emit("bitcast-convert", magnitude, result=(exponent_mask.dtype, shape))
    power = emit("bitcast-convert", bits & exponent_mask, result=(dtype, shape))
    smallest = float(np.finfo(dtype).smallest_normal)
    return clip(power, smallest, 1 / smallest)


def unit_scale(x: Array, axis: Axes = None) -> Array:
    """The power of two that brings the largest element to about 1. It broadcasts against `x`."""
    return 1 / binade(largest(rough_abs(x), axis, keepdims=True))
