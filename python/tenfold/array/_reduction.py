"""What the functions that reduce axes share."""

import math

import numpy as np

from tenfold.array._array import Array
from tenfold.array._shapes import axes_of, filled, reshaped
from tenfold.array._tracing import Region, emit
from tenfold.array._values import DType

Axes = int | tuple[int, ...] | None


def combining(combiner: str, dtype: DType) -> Region:
    """The region that applies one binary op."""
    return [dtype, dtype], lambda a, b: [emit(combiner, a, b)]


def reduced(x: Array, combiner: str, identity: float, axis: Axes, keepdims: bool) -> Array:
    axes = axes_of(axis, x.ndim)
    start = filled(identity, x.dtype)
    result = emit("reduce", x, start, dimensions=axes, regions=[combining(combiner, x.dtype)])
    return reshaped(result, kept_shape(x, axis)) if keepdims else result


def kept_shape(x: Array, axis: Axes) -> tuple[int, ...]:
    axes = axes_of(axis, x.ndim)
    return tuple(1 if i in axes else size for i, size in enumerate(x.shape))


def term_count(x: Array, axis: Axes) -> int:
    return math.prod(x.shape[i] for i in axes_of(axis, x.ndim))


def check_has_extreme(function: str, x: Array, axis: Axes) -> None:
    if x.dtype.kind == "c":
        raise TypeError(f"{function} was given {x.dtype}, but needs real numbers")
    if term_count(x, axis) == 0:
        raise ValueError(
            f"{function} needs at least one element, but shape {x.shape} has none along axis={axis}"
        )


def bounds_of(dtype: DType) -> tuple[float, float]:
    """The least and the greatest value."""
    if dtype.kind == "b":
        return False, True
    if dtype.kind == "f":
        return -math.inf, math.inf
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def divided(x: Array, divisor: float) -> Array:
    """Part by part, so that an infinity or NaN in a complex number does not spread."""
    if x.dtype.kind == "c":
        return emit("complex", divided(x.real, divisor), divided(x.imag, divisor))
    return emit("divide", x, filled(divisor, x.dtype, x.shape))
