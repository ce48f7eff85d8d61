"""Sums, products, extremes and moments."""

import math

from tenfold.array._array import Array, Operand
from tenfold.array._dtypes import converted, inexact, real_dtype
from tenfold.array._operands import operand
from tenfold.array._ops import op
from tenfold.array._reduction import (
    Axes,
    bounds_of,
    check_has_extreme,
    combining,
    divided,
    kept_shape,
    reduced,
    term_count,
)
from tenfold.array._shapes import axis_of, filled, reshaped
from tenfold.array._tracing import emit
from tenfold.array._values import DTYPES, DType, canonical_dtype

_TOTAL_DTYPES = {"b": DTYPES["s64"], "i": DTYPES["s64"], "u": DTYPES["u64"]}


@op
def sum(
    x: Operand,
    *,
    axis: Axes = None,
    dtype: DType | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Array:
    """The sum of the elements. Bools and integers are added in 64 bits unless `dtype` is given."""
    return reduced(_terms(x, dtype), "add", 0, axis, keepdims)


@op
def prod(
    x: Operand,
    *,
    axis: Axes = None,
    dtype: DType | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Array:
    """The product of the elements, in the type that `sum` would give."""
    return reduced(_terms(x, dtype), "multiply", 1, axis, keepdims)


@op
def cumulative_sum(
    x: Operand,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
    name: str | None = None,
) -> Array:
    """The running sums along an axis, after a 0 if `include_initial`."""
    return _running(_terms(x, dtype), "add", axis, 0 if include_initial else None)


@op
def cumulative_prod(
    x: Operand,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
    name: str | None = None,
) -> Array:
    """The running products along an axis, after a 1 if `include_initial`."""
    return _running(_terms(x, dtype), "multiply", axis, 1 if include_initial else None)


@op
def max(x: Operand, *, axis: Axes = None, keepdims: bool = False, name: str | None = None) -> Array:
    """The greatest element, or NaN if there is one."""
    x = operand(x)
    check_has_extreme("max", x, axis)
    least, _ = bounds_of(x.dtype)
    return reduced(x, "maximum", least, axis, keepdims)


@op
def min(x: Operand, *, axis: Axes = None, keepdims: bool = False, name: str | None = None) -> Array:
    """The least element, or NaN if there is one."""
    x = operand(x)
    check_has_extreme("min", x, axis)
    _, greatest = bounds_of(x.dtype)
    return reduced(x, "minimum", greatest, axis, keepdims)


@op
def mean(
    x: Operand, *, axis: Axes = None, keepdims: bool = False, name: str | None = None
) -> Array:
    """The arithmetic mean, which is NaN for no elements."""
    x = inexact(operand(x))
    return converted(_mean(_widened(x), axis, keepdims), x.dtype)


@op
def var(
    x: Operand,
    *,
    axis: Axes = None,
    correction: float = 0.0,
    keepdims: bool = False,
    name: str | None = None,
) -> Array:
    """The sum of squared deviations from the mean, divided by their number less `correction`."""
    x = inexact(operand(x))
    return converted(_variance(_widened(x), axis, correction, keepdims), real_dtype(x.dtype))


@op
def std(
    x: Operand,
    *,
    axis: Axes = None,
    correction: float = 0.0,
    keepdims: bool = False,
    name: str | None = None,
) -> Array:
    """The square root of `var`."""
    x = inexact(operand(x))
    variance = _variance(_widened(x), axis, correction, keepdims)
    return converted(emit("sqrt", variance), real_dtype(x.dtype))


def _terms(x: Operand, dtype: DType | None) -> Array:
    x = operand(x)
    if dtype is None:
        dtype = _TOTAL_DTYPES.get(x.dtype.kind, x.dtype)
    return converted(x, canonical_dtype(dtype))


def _running(x: Array, combiner: str, axis: int | None, initial: int | None) -> Array:
    if axis is None and x.ndim > 1:
        raise ValueError(f"a cumulative sum or product of shape {x.shape} needs an axis")
    x = reshaped(x, x.shape or (1,))
    axis = axis_of(0 if axis is None else axis, x.ndim)
    totals = emit("prefix-scan", x, dimensions=[axis], regions=[combining(combiner, x.dtype)])
    if initial is None:
        return totals
    first = filled(initial, x.dtype, kept_shape(x, axis))
    return emit("concatenate", first, totals, dimensions=[axis])


def _widened(x: Array) -> Array:
    """Sums, squares and counts would soon overflow float16."""
    return converted(x, DTYPES["f32"]) if x.dtype == DTYPES["f16"] else x


def _mean(x: Array, axis: Axes, keepdims: bool) -> Array:
    return divided(reduced(x, "add", 0, axis, keepdims), term_count(x, axis))


def _variance(x: Array, axis: Axes, correction: float, keepdims: bool) -> Array:
    deviations = x - _mean(x, axis, keepdims=True)
    if x.dtype.kind == "c":
        squares = deviations.real * deviations.real + deviations.imag * deviations.imag
    else:
        squares = deviations * deviations
    freedom = term_count(x, axis) - correction
    return divided(reduced(squares, "add", 0, axis, keepdims), freedom if freedom > 0 else math.nan)
