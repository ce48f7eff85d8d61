"""Norms. They overflow or underflow only if the result does."""

import math
import numbers
from typing import Literal

import numpy as np

from tenfold.array import _statistics
from tenfold.array._arithmetic import square
from tenfold.array._array import Array, Operand
from tenfold.array._dtypes import converted, inexact, real_dtype
from tenfold.array._logic import isfinite, where
from tenfold.array._manipulation import squeeze
from tenfold.array._math import sqrt
from tenfold.array._operands import operand
from tenfold.array._ops import op
from tenfold.array._reduction import Axes, kept_shape
from tenfold.array._shapes import axes_of, reshaped
from tenfold.array._tracing import emit_algorithm
from tenfold.array.linalg._factorizations import svdvals
from tenfold.array.linalg._matrices import matrices


@op(within="linalg")
def vector_norm(
    x: Operand,
    *,
    axis: int | tuple[int, ...] | None = None,
    keepdims: bool = False,
    ord: float = 2,
    name: str | None = None,
) -> Array:
    """`sum(abs(x) ** ord) ** (1 / ord)` or its limit. Order 0 counts what is not zero."""
    if not isinstance(ord, numbers.Real) or math.isnan(ord):
        raise ValueError(f"vector_norm's ord is {ord!r}, but must be a real number")
    x = inexact(operand(x))
    axes = axes_of(axis, x.ndim)
    wide = converted(x, np.promote_types(x.dtype, np.float32))
    norms = converted(_norm(abs(wide), float(ord), axes), real_dtype(x.dtype))
    return norms if keepdims else squeeze(norms, axis=axes)


@op(within="linalg")
def matrix_norm(
    x: Operand,
    *,
    keepdims: bool = False,
    ord: float | Literal["fro", "nuc"] | None = "fro",
    name: str | None = None,
) -> Array:
    """The Frobenius, nuclear or induced norm. A negative order takes a minimum for the maximum."""
    x = matrices(x, "matrix_norm")
    if ord is None or ord == "fro":
        norms = vector_norm(x, axis=(-2, -1))
    elif ord == "nuc":
        norms = _statistics.sum(svdvals(x), axis=-1)
    elif ord in (1, -1, 2, -2, math.inf, -math.inf):
        candidates = _induced_candidates(x, abs(ord))
        norms = _largest(candidates, -1) if ord > 0 else _statistics.min(candidates, axis=-1)
    else:
        raise ValueError(
            f"matrix_norm's ord is {ord!r}, but must be 'fro', 'nuc', or 1, 2 or inf of either sign"
        )
    return norms[..., None, None] if keepdims else norms


def unit_scale(x: Array, axis: Axes) -> Array:
    """The power of two that brings the largest element to about 1. It broadcasts against `x`."""
    (scale,) = emit_algorithm("unit_scale", x, options=sorted(axes_of(axis, x.ndim)))
    return reshaped(scale, kept_shape(x, axis))


def _largest(magnitudes: Array, axis: Axes, keepdims: bool = False) -> Array:
    """The maximum, which is zero where there is nothing."""
    reduction = _statistics.max if magnitudes.size else _statistics.sum
    return reduction(magnitudes, axis=axis, keepdims=keepdims)


def _induced_candidates(x: Array, order: float) -> Array:
    if order == 2:
        return svdvals(x)
    return vector_norm(x, axis=-2 if order == 1 else -1, ord=1)


def _norm(magnitudes: Array, order: float, axes: tuple[int, ...]) -> Array:
    """It keeps the axes."""

    def total(terms: Array) -> Array:
        return _statistics.sum(terms, axis=axes, keepdims=True)

    if order == 0:
        return total(converted(magnitudes != 0, magnitudes.dtype))
    if order == 1:
        return total(magnitudes)
    if order == 2:
        scale = unit_scale(magnitudes, axes)
        return sqrt(total(square(magnitudes * scale))) / scale
    if math.isinf(order):
        return _dominant(magnitudes, order, axes)
    if abs(order) < 1 or magnitudes.size == 0:  # No power can leave the range.
        return total(magnitudes**order) ** (1 / order)
    dominant = _dominant(magnitudes, order, axes)
    unit = where(isfinite(dominant) & (dominant > 0), dominant, 1)
    return total((magnitudes / unit) ** order) ** (1 / order) * unit


def _dominant(magnitudes: Array, order: float, axes: tuple[int, ...]) -> Array:
    """The element with the largest power."""
    if order > 0:
        return _largest(magnitudes, axes, keepdims=True)
    return _statistics.min(magnitudes, axis=axes, keepdims=True)
