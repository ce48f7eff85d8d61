"""Finding extremes, elements that are not zero, and places in sorted arrays."""

from typing import Literal

import numpy as np

from tenfold.array._array import Array, Operand
from tenfold.array._dtypes import astype, converted, promoted
from tenfold.array._operands import operand
from tenfold.array._ops import op
from tenfold.array._reduction import (
    Axes,
    bounds_of,
    check_has_extreme,
    kept_shape,
    reduced,
)
from tenfold.array._shapes import axis_of, filled, reshaped
from tenfold.array._sorting import positions
from tenfold.array._statistics import sum
from tenfold.array._tracing import emit, emit_algorithm, emit_all
from tenfold.array._values import DTYPES

_INDEX = DTYPES["s64"]


@op
def argmax(
    x: Operand, *, axis: int | None = None, keepdims: bool = False, name: str | None = None
) -> Array:
    """The position of the first NaN, or else of the first greatest element."""
    x = operand(x)
    check_has_extreme("argmax", x, axis)
    least, _ = bounds_of(x.dtype)
    return _position_of_best(x, "GT", least, axis, keepdims)


@op
def argmin(
    x: Operand, *, axis: int | None = None, keepdims: bool = False, name: str | None = None
) -> Array:
    """The position of the first NaN, or else of the first least element."""
    x = operand(x)
    check_has_extreme("argmin", x, axis)
    _, greatest = bounds_of(x.dtype)
    return _position_of_best(x, "LT", greatest, axis, keepdims)


@op
def count_nonzero(
    x: Operand, *, axis: Axes = None, keepdims: bool = False, name: str | None = None
) -> Array:
    """How many elements are not zero."""
    return sum(converted(operand(x), DTYPES["pred"]), axis=axis, keepdims=keepdims)


@op(compiled=False)
def nonzero(x: Operand, *, name: str | None = None) -> tuple[Array, ...]:
    """For each axis, the positions of the elements that are not zero. It cannot be traced."""
    x = operand(x)
    if x.ndim == 0:
        raise ValueError("nonzero was given a scalar, but needs an array with an axis")
    mask = astype(x, DTYPES["pred"])._elements(
        "the size of nonzero's result is unknown. Use where or count_nonzero, which keep sizes"
        " fixed, or call nonzero outside jit"
    )
    return tuple(Array._of(along) for along in np.nonzero(mask))


@op
def searchsorted(
    x1: Operand,
    x2: Operand,
    *,
    side: Literal["left", "right"] = "left",
    sorter: Operand | None = None,
    name: str | None = None,
) -> Array:
    """For each element of `x2`, where in the ascending `x1` it would go: `side` of its equals.

    If `x1` is not ascending, `sorter` gives the positions that would make it so.
    """
    table, wanted = promoted(x1, x2)
    if table.ndim != 1:
        raise ValueError(f"searchsorted's x1 has shape {table.shape}, but must have one axis")
    if side not in ("left", "right"):
        raise ValueError(f"searchsorted's side is {side!r}, but must be 'left' or 'right'")
    if sorter is not None:
        table = _in_order(table, operand(sorter))
    (places,) = emit_algorithm("search_sorted", table, wanted, options=[side == "right"])
    return converted(places, _INDEX)


def looked_up(table: Array, indices: Array) -> Array:
    """`table[indices]` for a table with one axis. An index past its end gives its last element."""
    return emit(
        "gather",
        table,
        indices,
        offset_dims=[],
        collapsed_slice_dims=[0],
        start_index_map=[0],
        index_vector_dim=indices.ndim,
        slice_sizes=[1],
    )


def _in_order(table: Array, sorter: Array) -> Array:
    if sorter.dtype.kind not in "iu":
        raise TypeError(f"searchsorted's sorter is {sorter.dtype}, but must hold integers")
    if sorter.shape != table.shape:
        raise ValueError(
            f"searchsorted's sorter has shape {sorter.shape}, but must have x1's, {table.shape}"
        )
    if table.size == 0:
        return table
    sorter = converted(sorter, _INDEX)
    is_inside = reduced((sorter >= 0) & (sorter < table.size), "and", True, None, keepdims=False)
    emit_all("check", is_inside, message=f'"sorter must hold positions from 0 to {table.size - 1}"')
    return looked_up(table, sorter)


def _position_of_best(
    x: Array, direction: str, worst: float, axis: int | None, keepdims: bool
) -> Array:
    def better(a: Array, i: Array, b: Array, j: Array) -> list[Array]:
        wins = emit("compare", a, b, direction=direction) | (a != a)
        stays = wins | ((a == b) & (i < j))
        return [emit("select", wins, a, b), emit("select", stays, i, j)]

    values = reshaped(x, (x.size,)) if axis is None else x
    along = 0 if axis is None else axis_of(axis, x.ndim)
    places = positions(values, along)
    starts = filled(worst, x.dtype), filled(0, places.dtype)
    region = [x.dtype, places.dtype] * 2, better
    _, best = emit_all("reduce", values, places, *starts, dimensions=[along], regions=[region])
    best = converted(best, _INDEX)
    return reshaped(best, kept_shape(x, axis)) if keepdims else best
