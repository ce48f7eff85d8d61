"""Reads and writes a selection under a trace, with the cheapest op that can."""

import dataclasses
from collections.abc import Callable

import numpy as np

from tenfold.array._array import Array
from tenfold.array._dtypes import converted
from tenfold.array._keys import Positions, Selection
from tenfold.array._shapes import broadcast, filled, iota, reshaped
from tenfold.array._tracing import emit, emit_all, traced

_INDEX = np.dtype(np.int64)


def read(x: Array, selection: Selection) -> Array:
    shape = selection.result_shape
    if 0 in shape:
        _check_traced_positions(selection)
        return filled(0, x.dtype, shape)
    x = reshaped(x, selection.shape)
    if all(isinstance(index, int | range) for index in selection.indices):
        return reshaped(_sliced(x, selection), shape)
    if _is_block(selection):
        block = emit("dynamic-slice", x, *_corner(selection), dynamic_slice_sizes=_sizes(selection))
        return reshaped(block, shape)
    windows = _windows(selection)
    return emit(
        "gather",
        x,
        windows.corners,
        offset_dims=windows.result_axes,
        collapsed_slice_dims=windows.collapsed_axes,
        start_index_map=windows.indexed_axes,
        index_vector_dim=windows.corners.ndim - 1,
        slice_sizes=_sizes(selection),
    )


def write(
    x: Array,
    selection: Selection,
    update: Array,
    combine: Callable[[Array, Array], Array] | None = None,
) -> Array:
    """`update` has the selection's shape. It replaces what is there, or is combined with it."""
    if 0 in update.shape:
        _check_traced_positions(selection)
        return x
    target = reshaped(x, selection.shape)
    if combine is None and _is_block(selection):
        block = reshaped(update, _sizes(selection))
        return reshaped(emit("dynamic-update-slice", target, block, *_corner(selection)), x.shape)
    windows = _windows(selection)
    written = emit(
        "scatter",
        target,
        windows.corners,
        update,
        regions=[([x.dtype] * 2, lambda old, new: [combine(old, new) if combine else new])],
        update_window_dims=windows.result_axes,
        inserted_window_dims=windows.collapsed_axes,
        scatter_dims_to_operand_dims=windows.indexed_axes,
        index_vector_dim=windows.corners.ndim - 1,
        unique_indices=not selection.batch_shape,
    )
    return reshaped(written, x.shape)


def _is_block(selection: Selection) -> bool:
    return not selection.batch_shape and all(index.step == 1 for index in selection.ranges)


def _is_run(index: range | Positions) -> bool:
    return isinstance(index, range) and index.step == 1


def _sizes(selection: Selection) -> tuple[int, ...]:
    return tuple(len(i) if isinstance(i, range) and _is_run(i) else 1 for i in selection.indices)


def _corner(selection: Selection) -> list[Array]:
    return [position_in(index, length) for index, length in zip(selection.indices, selection.shape)]


def _sliced(x: Array, selection: Selection) -> Array:
    bounds, backward = [], []
    for axis, (index, length) in enumerate(zip(selection.indices, selection.shape)):
        assert isinstance(index, int | range)
        first, last = (index[0], index[-1]) if isinstance(index, range) else (index % length,) * 2
        step = abs(index.step) if isinstance(index, range) and first != last else 1
        bounds.append(f"[{min(first, last)}:{max(first, last) + 1}:{step}]")
        if first > last:
            backward.append(axis)
    if bounds != [f"[0:{length}:1]" for length in x.shape]:
        x = emit("slice", x, slice=bounds)
    return emit("reverse", x, dimensions=backward) if backward else x


@dataclasses.dataclass
class _Windows:
    """A window spans the ranges with a step of one, and is one element thick on the other axes."""

    # The last axis has a coordinate for each of `indexed_axes`.
    corners: Array
    indexed_axes: list[int]
    collapsed_axes: list[int]
    result_axes: list[int]


def _windows(selection: Selection) -> _Windows:
    shape, first = selection.result_shape, selection.batch_axis
    batch_axes = range(first, first + len(selection.batch_shape))
    range_axes = [axis for axis in range(len(shape)) if axis not in batch_axes]
    result_axes = [axis for axis, index in zip(range_axes, selection.ranges) if _is_run(index)]
    grid_axes = [axis for axis in range(len(shape)) if axis not in result_axes]
    grid = (*(shape[axis] for axis in grid_axes), 1)

    coordinates: dict[int, Array] = {}
    next_range_axis = iter(range_axes).__next__
    for axis, (index, length) in enumerate(zip(selection.indices, selection.shape)):
        if not isinstance(index, range):
            start = position_in(index, length)
            trailing = (1,) * (1 + sum(other >= batch_axes.stop for other in grid_axes))
            coordinates[axis] = broadcast(reshaped(start, start.shape + trailing), grid)
            continue
        result_axis = next_range_axis()
        if not _is_run(index):
            steps = iota(_INDEX, grid, grid_axes.index(result_axis))
            coordinates[axis] = index.start + steps * (index.step if len(index) > 1 else 0)
        elif index.start:
            coordinates[axis] = filled(index.start, _INDEX, grid)
    corners = emit("concatenate", *coordinates.values(), dimensions=[len(grid) - 1])
    collapsed_axes = [axis for axis, index in enumerate(selection.indices) if not _is_run(index)]
    return _Windows(corners, list(coordinates), collapsed_axes, result_axes)


def position_in(index: range | Positions, length: int) -> Array:
    """Counted from the front. The compiled code checks one that is traced."""
    if isinstance(index, range):
        return filled(index.start, _INDEX, ())
    if not isinstance(index, Array):
        return traced(np.asarray(np.asarray(index, _INDEX) % length))
    position = converted(index, _INDEX)
    if index.dtype.kind == "i":
        position = emit("select", position < 0, position + length, position)
    check(
        (position >= 0) & (position < length),
        f"an index is out of range for an axis of length {length}",
    )
    return position


def _check_traced_positions(selection: Selection) -> None:
    if 0 not in selection.batch_shape:
        _corner(selection)


def check(holds: Array, message: str) -> None:
    if holds.ndim:
        both = ([holds.dtype] * 2, lambda a, b: [a & b])
        holds = emit("reduce", holds, True, dimensions=range(holds.ndim), regions=[both])
    emit_all("check", holds, message=f'"{message}"')
