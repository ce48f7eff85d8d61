"""Elementwise comparisons, tests, choices and work on bits."""

import math

import numpy as np

from tenfold.array._array import Array, Operand
from tenfold.array._dtypes import bool as bool_
from tenfold.array._dtypes import converted, promoted, result_type, uint64
from tenfold.array._elementwise_ops import (
    ANY,
    BITS,
    FLOAT,
    INTEGER,
    ORDERED,
    binary,
    like_operands,
    unary,
)
from tenfold.array._operands import operand
from tenfold.array._ops import op
from tenfold.array._shapes import broadcast_all, filled
from tenfold.array._tracing import emit, is_weak, known_number, with_weakness


@op
def where(condition: Operand, x1: Operand, x2: Operand, *, name: str | None = None) -> Array:
    """`x1` where the condition holds, and `x2` elsewhere."""
    condition, x1, x2 = operand(condition), operand(x1), operand(x2)
    chosen = emit("select", *broadcast_all(converted(condition, bool_), *promoted(x1, x2)))
    return like_operands(chosen, condition, x1, x2)


def _comparable(x1: Array, x2: Array) -> list[Array]:
    """Integers are compared exactly, so they stay apart where no type holds both."""
    if x1.dtype.kind not in "iu" or x2.dtype.kind not in "iu":
        return promoted(x1, x2)
    limits = result_type(x1, x2)
    if limits.kind in "iu" and all(_fits(x, np.iinfo(limits)) for x in (x1, x2)):
        return promoted(x1, x2)
    x1, x2 = with_weakness(x1, False), with_weakness(x2, False)
    return promoted(x1, x2) if result_type(x1, x2).kind in "iu" else [x1, x2]


def _fits(x: Array, limits: "np.iinfo[np.int64]") -> bool:
    number = known_number(x)
    return not is_weak(x) or isinstance(number, int) and limits.min <= number <= limits.max


def _compare(x1: Array, x2: Array, direction: str) -> Array:
    if x1.dtype == x2.dtype:
        return emit("compare", x1, x2, direction=direction)
    # One is u64, and the other signed. If that is negative, the signs decide.
    by_sign = _compare(x1 >= 0, x2 >= 0, direction)
    by_bits = _compare(converted(x1, uint64), converted(x2, uint64), direction)
    return where((x1 < 0) | (x2 < 0), by_sign, by_bits)


@binary(ANY, _comparable)
def equal(x1: Array, x2: Array) -> Array:
    """`x1 == x2`."""
    return _compare(x1, x2, "EQ")


@binary(ANY, _comparable)
def not_equal(x1: Array, x2: Array) -> Array:
    """`x1 != x2`."""
    return _compare(x1, x2, "NE")


@binary(ORDERED, _comparable)
def less(x1: Array, x2: Array) -> Array:
    """`x1 < x2`."""
    return _compare(x1, x2, "LT")


@binary(ORDERED, _comparable)
def less_equal(x1: Array, x2: Array) -> Array:
    """`x1 <= x2`."""
    return _compare(x1, x2, "LE")


@binary(ORDERED, _comparable)
def greater(x1: Array, x2: Array) -> Array:
    """`x1 > x2`."""
    return _compare(x1, x2, "GT")


@binary(ORDERED, _comparable)
def greater_equal(x1: Array, x2: Array) -> Array:
    """`x1 >= x2`."""
    return _compare(x1, x2, "GE")


@unary(ANY)
def isnan(x: Array) -> Array:
    """Whether `x`, or either part of it, is NaN."""
    return x != x


@unary(ANY)
def isinf(x: Array) -> Array:
    """Whether `x`, or either part of it, is infinite."""
    if x.dtype.kind == "c":
        return isinf(x.real) | isinf(x.imag)
    return abs(x) == math.inf if x.dtype.kind == "f" else filled(False, bool_, x.shape)


@unary(ANY)
def isfinite(x: Array) -> Array:
    """Whether `x` is neither infinite nor NaN."""
    if x.dtype.kind == "c":
        return isfinite(x.real) & isfinite(x.imag)
    return emit("is-finite", x) if x.dtype.kind == "f" else filled(True, bool_, x.shape)


def bits_of(x: Array) -> Array:
    """A float as the signed integer with its bits."""
    return emit("bitcast-convert", x, result=(np.dtype(f"i{x.dtype.itemsize}"), x.shape))


@unary(FLOAT)
def signbit(x: Array) -> Array:
    """Whether the sign is set, also on a zero or NaN."""
    return bits_of(x) < 0


@unary(ANY)
def logical_not(x: Array) -> Array:
    """Whether `x` is false or zero."""
    return emit("not", converted(x, bool_))


def _truths(x1: Array, x2: Array) -> list[Array]:
    return [converted(x1, bool_), converted(x2, bool_)]


@binary(ANY, _truths)
def logical_and(x1: Array, x2: Array) -> Array:
    """Whether both are true."""
    return emit("and", x1, x2)


@binary(ANY, _truths)
def logical_or(x1: Array, x2: Array) -> Array:
    """Whether either is true."""
    return emit("or", x1, x2)


@binary(ANY, _truths)
def logical_xor(x1: Array, x2: Array) -> Array:
    """Whether just one is true."""
    return emit("xor", x1, x2)


@unary(BITS)
def bitwise_invert(x: Array) -> Array:
    """`~x`."""
    return emit("not", x)


@binary(BITS)
def bitwise_and(x1: Array, x2: Array) -> Array:
    """`x1 & x2`."""
    return emit("and", x1, x2)


@binary(BITS)
def bitwise_or(x1: Array, x2: Array) -> Array:
    """`x1 | x2`."""
    return emit("or", x1, x2)


@binary(BITS)
def bitwise_xor(x1: Array, x2: Array) -> Array:
    """`x1 ^ x2`."""
    return emit("xor", x1, x2)


@binary(INTEGER)
def bitwise_left_shift(x1: Array, x2: Array) -> Array:
    """`x1 << x2`."""
    return emit("shift-left", x1, x2)


@binary(INTEGER)
def bitwise_right_shift(x1: Array, x2: Array) -> Array:
    """`x1 >> x2`, which keeps the sign."""
    return emit("shift-right-arithmetic" if x1.dtype.kind == "i" else "shift-right-logical", x1, x2)
