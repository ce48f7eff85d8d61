"""Elementwise arithmetic and rounding."""

import functools
from typing import Any

import numpy as np

from tenfold.array import _views
from tenfold.array._array import Array, Operand
from tenfold.array._dtypes import converted
from tenfold.array._elementwise_ops import (
    ANY,
    FLOAT,
    INEXACT,
    NUMERIC,
    ORDERED,
    REAL,
    binary,
    unary,
)
from tenfold.array._logic import bits_of, isfinite, where
from tenfold.array._operands import operand
from tenfold.array._ops import op
from tenfold.array._shapes import filled
from tenfold.array._tracing import emit, is_weak, with_weakness
from tenfold.dispatch._elementwise import register_unary_elementwise_api


@binary(ANY)
def add(x1: Array, x2: Array) -> Array:
    """`x1 + x2`."""
    return emit("add", x1, x2)


@binary(NUMERIC)
def subtract(x1: Array, x2: Array) -> Array:
    """`x1 - x2`."""
    return emit("subtract", x1, x2)


@binary(ANY)
def multiply(x1: Array, x2: Array) -> Array:
    """`x1 * x2`."""
    return emit("multiply", x1, x2)


@binary(INEXACT)
def divide(x1: Array, x2: Array) -> Array:
    """`x1 / x2`."""
    return emit("divide", x1, x2)


@binary(NUMERIC)
def pow(x1: Array, x2: Array) -> Array:
    """`x1 ** x2`. For integers, a negative power is rounded towards zero."""
    return emit("power", x1, x2)


@binary(ORDERED)
def maximum(x1: Array, x2: Array) -> Array:
    """The greater one, or NaN if either is."""
    return emit("maximum", x1, x2)


@binary(ORDERED)
def minimum(x1: Array, x2: Array) -> Array:
    """The lesser one, or NaN if either is."""
    return emit("minimum", x1, x2)


@unary(NUMERIC)
def negative(x: Array) -> Array:
    """`-x`."""
    return emit("negate", x)


@unary(NUMERIC)
def sign(x: Array) -> Array:
    """`x / abs(x)`, or 0, which unlike HLO's has no sign."""
    return emit("select", x == 0, filled(0, x.dtype, x.shape), emit("sign", x))


@binary(FLOAT)
def nextafter(x1: Array, x2: Array) -> Array:
    """The float next to `x1` in the direction of `x2`."""
    return emit("next-after", x1, x2)


@unary(NUMERIC)
def positive(x: Array) -> Array:
    """`+x`."""
    return x


@unary(ANY)
def abs(x: Array) -> Array:
    """The magnitude."""
    return x if x.dtype.kind in "bu" else emit("abs", x)


@unary(NUMERIC)
def square(x: Array) -> Array:
    """`x * x`."""
    return x * x


@unary(INEXACT)
def reciprocal(x: Array) -> Array:
    """`1 / x`."""
    return 1 / x


def _part_of(name: str, x: Any) -> Array | None:
    if not isinstance(x, Array | np.ndarray) or _views.is_scalar(whole := operand(x)):
        return None
    if whole.dtype.kind == "c":
        return _views.part(whole, name)
    return whole if name == "real" else None


@unary(ANY, view=functools.partial(_part_of, "real"))
def real(x: Array) -> Array:
    """The real part."""
    return emit("real", x) if x.dtype.kind == "c" else x


@unary(ANY, view=functools.partial(_part_of, "imag"))
def imag(x: Array) -> Array:
    """The imaginary part."""
    return emit("imag", x) if x.dtype.kind == "c" else filled(0, x.dtype, x.shape)


@unary(ANY)
def conj(x: Array) -> Array:
    """The complex conjugate."""
    return emit("complex", x.real, -x.imag) if x.dtype.kind == "c" else x


@binary(FLOAT)
def copysign(x1: Array, x2: Array) -> Array:
    """The magnitude of `x1` with the sign of `x2`."""
    signs = bits_of(x2)
    bits = bits_of(abs(x1)) | (signs & np.iinfo(signs.dtype).min)
    return emit("bitcast-convert", bits, result=(x1.dtype, x1.shape))


def _truncated_remainder(x1: Array, x2: Array) -> tuple[Array, Array]:
    """C's remainder, and whether the quotient was rounded up to give it."""
    rest = emit("remainder", x1, x2)
    return rest, (rest != 0) & ((rest < 0) != (x2 < 0))


@binary(REAL)
def remainder(x1: Array, x2: Array) -> Array:
    """`x1 % x2`, with the sign of `x2`. For integers, `x % 0` is 0."""
    rest, was_rounded_up = _truncated_remainder(x1, x2)
    rest = where(was_rounded_up, rest + x2, rest)
    return copysign(rest, x2) if x1.dtype.kind == "f" else where(x2 == 0, 0, rest)


@binary(REAL)
def floor_divide(x1: Array, x2: Array) -> Array:
    """`x1 // x2`. For integers, `x // 0` is 0."""
    rest, was_rounded_up = _truncated_remainder(x1, x2)
    quotient, excess = emit("divide", x1, x2), converted(was_rounded_up, x1.dtype)
    if x1.dtype.kind != "f":
        return where(x2 == 0, 0, quotient - excess)
    # floor(1 / 0.1) is 10, yet 0.1 goes into 1 only nine times.
    nearly = (x1 - rest) / x2 - excess
    whole = floor(nearly)
    whole = copysign(where(nearly - whole > 0.5, whole + 1, whole), quotient)
    return where(isfinite(quotient) & isfinite(x2), whole, quotient)


@unary(ORDERED)
def floor(x: Array) -> Array:
    """Rounds down."""
    return emit("floor", x) if x.dtype.kind == "f" else x


@unary(ORDERED)
def ceil(x: Array) -> Array:
    """Rounds up."""
    return emit("ceil", x) if x.dtype.kind == "f" else x


@unary(ORDERED)
def trunc(x: Array) -> Array:
    """Rounds towards zero."""
    return where(x < 0, ceil(x), floor(x)) if x.dtype.kind == "f" else x


@unary(NUMERIC)
def round(x: Array) -> Array:
    """Rounds to the nearest whole number, and a tie to the even one."""
    if x.dtype.kind == "c":
        return emit("complex", round(x.real), round(x.imag))
    return emit("round-nearest-even", x) if x.dtype.kind == "f" else x


@register_unary_elementwise_api
@op
def clip(
    x: Operand, min: Operand | None = None, max: Operand | None = None, *, name: str | None = None
) -> Array:
    """`x` held between the bounds. It keeps its type, unless only a bound is a float."""
    result = x = operand(x)
    for given, limit in ((min, maximum), (max, minimum)):
        if given is not None:
            result = limit(result, _bound_for(x, operand(given)))
    is_same_kind = (result.dtype.kind == "f") == (x.dtype.kind == "f")
    return converted(result, x.dtype) if is_same_kind and not is_weak(x) else result


def _bound_for(x: Array, bound: Array) -> Array:
    """An integer bound may lie outside the type of `x`."""
    if x.dtype.kind not in "iu" or bound.dtype.kind not in "iu":
        return bound
    bound = with_weakness(bound, False)
    theirs, ours = np.iinfo(bound.dtype), np.iinfo(x.dtype)
    if theirs.min < ours.min:
        bound = maximum(bound, ours.min)
    if theirs.max > ours.max:
        bound = minimum(bound, ours.max)
    return converted(bound, x.dtype)
