"""Sorting, in NumPy's order: the zeros tie, NaN comes last, and real parts count first."""

import math

from tenfold.array._array import Array, Operand
from tenfold.array._dtypes import converted
from tenfold.array._operands import operand
from tenfold.array._ops import op
from tenfold.array._shapes import axis_of, filled, iota
from tenfold.array._tracing import emit, emit_all
from tenfold.array._values import DTYPES


@op
def sort(
    x: Operand,
    *,
    axis: int = -1,
    descending: bool = False,
    stable: bool = True,
    name: str | None = None,
) -> Array:
    """The elements in order along an axis. NaN counts as the greatest. It is always stable."""
    x = operand(x)
    return sorted_together(x, axis=axis_of(axis, x.ndim), descending=descending)[0]


@op
def argsort(
    x: Operand,
    *,
    axis: int = -1,
    descending: bool = False,
    stable: bool = True,
    name: str | None = None,
) -> Array:
    """The positions along an axis from which `sort` takes its elements."""
    x = operand(x)
    axis = axis_of(axis, x.ndim)
    _, order = sorted_together(x, positions(x, axis), axis=axis, descending=descending)
    return converted(order, DTYPES["s64"])


def positions(x: Array, axis: int) -> Array:
    """Each element's position along an axis, in the narrower and so quicker type if that fits."""
    return iota(DTYPES["s32" if x.shape[axis] < 2**31 else "s64"], x.shape, axis)


def sorted_together(keys: Array, *others: Array, axis: int, descending: bool) -> list[Array]:
    def comes_first(a: Array, b: Array, *_: Array) -> list[Array]:
        return [precedes(b, a) if descending else precedes(a, b)]

    dtypes = [x.dtype for x in (keys, *others) for _ in range(2)]
    return emit_all(
        "sort", keys, *others, dimensions=[axis], is_stable=True, regions=[(dtypes, comes_first)]
    )


def precedes(a: Array, b: Array) -> Array:
    """Whether `a` sorts before `b`. They have the same type and shape."""
    *weightier, last = zip(_keys(a), _keys(b))
    result = _compare(*last, "LT")
    for pair in reversed(weightier):
        result = emit("select", _compare(*pair, "EQ"), result, _compare(*pair, "LT"))
    return result


def _compare(a: Array, b: Array, direction: str) -> Array:
    order = {"type": "TOTALORDER"} if a.dtype.kind == "f" else {}
    return emit("compare", a, b, direction=direction, **order)


def _keys(x: Array) -> list[Array]:
    """What to compare, the weightiest first."""
    if x.dtype.kind == "c":
        parts = [x.real, x.imag]
        return [*map(_is_nan, parts), *map(_canonical, parts)]
    return [_canonical(x) if x.dtype.kind == "f" else x]


def _canonical(x: Array) -> Array:
    """With only one zero and one NaN, which the total order of floats puts last."""
    zero, nan = filled(0, x.dtype, x.shape), filled(math.nan, x.dtype, x.shape)
    number = emit("select", emit("compare", x, zero, direction="EQ"), zero, x)
    return emit("select", _is_nan(x), nan, number)


def _is_nan(x: Array) -> Array:
    return emit("compare", x, x, direction="NE")
