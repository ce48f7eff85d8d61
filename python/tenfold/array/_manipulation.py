"""Ops that rearrange elements. Those of concrete arrays stay where they are, if a view will do."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold.array import _views
from tenfold.array._array import Array, Operand
from tenfold.array._dtypes import astype, converted, result_type
from tenfold.array._operands import operand
from tenfold.array._ops import op
from tenfold.array._shapes import (
    axes_of,
    axis_of,
    broadcast,
    check_same_shapes,
    integers_of,
    reshaped,
    shape_of,
)
from tenfold.array._tracing import emit, is_tracing, traced
from tenfold.array._values import concrete

_Ints = int | Sequence[int]


def _along(x: Array, axis: int, index: Any) -> Array:
    return x[(*[slice(None)] * axis, index)]


@op(compiled=False, view=True)
def reshape(
    x: Operand, shape: _Ints, *, copy: bool | None = None, name: str | None = None
) -> Array:
    """The same elements in row-major order. One length may be -1, for whatever is left."""
    x = operand(x)
    lengths = _completed(integers_of(shape), x.shape)
    if copy:
        x = x.copy()
    if is_tracing():
        view = _views.reshaped_if_possible(x, lengths)
        result, is_view = (
            view if view is not None else traced(reshaped(x, lengths)),
            view is not None,
        )
    else:
        elements = concrete(x._value).reshape(lengths)
        is_view = (
            copy is not False or not x.size or np.may_share_memory(elements, concrete(x._value))
        )
        result = _views.of_elements(x, elements)
    if copy is False and not is_view:
        raise ValueError(f"copy is False, but this strided array needs a copy for shape {lengths}")
    return result


def flattened_unless(axis: int | None, x: Operand) -> Array:
    """The operand of an op that, given no axis, works on all the elements in a row."""
    x = operand(x)
    return reshape(x, -1) if axis is None else x


def _completed(wanted: tuple[int, ...], shape: tuple[int, ...]) -> tuple[int, ...]:
    size, known = math.prod(shape), math.prod(n for n in wanted if n != -1)
    can_infer = wanted.count(-1) == 1 and known > 0
    lengths = tuple(size // known if n == -1 and can_infer else n for n in wanted)
    if min(lengths, default=0) < 0 or math.prod(lengths) != size:
        raise ValueError(f"an array of shape {shape} cannot be reshaped to {wanted}")
    return lengths


@op(compiled=False, view=True)
def permute_dims(x: Operand, axes: Sequence[int], *, name: str | None = None) -> Array:
    """Axis i of the result is axis `axes[i]` of `x`."""
    x = operand(x)
    order = axes_of(axes, x.ndim)
    if len(order) != x.ndim:
        raise ValueError(f"axes is {axes}, but must name each of {x.ndim} axes")
    if is_tracing():
        return _views.transposed(x, tuple(order))
    return _views.of_elements(x, concrete(x._value).transpose(order))


@op(compiled=False, view=True)
def broadcast_to(x: Operand, shape: _Ints, *, name: str | None = None) -> Array:
    """`x`, repeated along new leading axes and along those of length one."""
    x, shape = operand(x), shape_of(shape)
    return _views.read_only(x, lambda y: broadcast(y, shape), lambda y: np.broadcast_to(y, shape))


@op(compiled=False)
def concat(arrays: Sequence[Operand], *, axis: int | None = 0, name: str | None = None) -> Array:
    """The arrays joined along an axis, or flattened and joined if that is None."""
    parts = [flattened_unless(axis, x) for x in arrays]
    if not parts:
        raise ValueError("there are no arrays to join")
    axis = axis_of(axis or 0, parts[0].ndim)
    if len({(x.ndim, x.shape[:axis], x.shape[axis + 1 :]) for x in parts}) > 1:
        raise ValueError(f"the shapes {[x.shape for x in parts]} may differ only on axis {axis}")
    dtype = result_type(*{x.dtype for x in parts})
    parts = [x if x.dtype == dtype else astype(x, dtype) for x in parts]
    if is_tracing():
        return emit("concatenate", *parts, dimensions=[axis])
    return Array._of(np.concatenate([concrete(x._value) for x in parts], axis))


def broadcast_shapes(*shapes: Sequence[int]) -> tuple[int, ...]:
    """The shape that arrays of all these shapes broadcast to."""
    return np.broadcast_shapes(*map(shape_of, shapes))


@op(compiled=False, view=True)
def broadcast_arrays(*arrays: Operand, name: str | None = None) -> tuple[Array, ...]:
    """The arrays, broadcast to one shape."""
    operands = [operand(x) for x in arrays]
    shape = broadcast_shapes(*(x.shape for x in operands))
    return tuple(
        reshape(x, shape) if x.shape == shape else broadcast_to(x, shape) for x in operands
    )


@op(compiled=False, view=True)
def expand_dims(x: Operand, axis: _Ints = 0, *, name: str | None = None) -> Array:
    """`x` with new axes of length one, at these places in the result."""
    x = operand(x)
    ndim = x.ndim + len(integers_of(axis))
    added, lengths = axes_of(axis, ndim), iter(x.shape)
    return reshape(x, [1 if i in added else next(lengths) for i in range(ndim)])


@op(compiled=False, view=True)
def squeeze(x: Operand, axis: _Ints | None = None, *, name: str | None = None) -> Array:
    """`x` without these axes of length one, or without all such."""
    x = operand(x)
    thin = [i for i, length in enumerate(x.shape) if length == 1]
    dropped = thin if axis is None else axes_of(axis, x.ndim)
    if not set(dropped) <= set(thin):
        raise ValueError(f"axis {axis} must have length one, but the shape is {x.shape}")
    return reshape(x, [length for i, length in enumerate(x.shape) if i not in dropped])


@op(compiled=False, view=True)
def moveaxis(x: Operand, source: _Ints, destination: _Ints, *, name: str | None = None) -> Array:
    """`x` with some axes in new places, and the others in their old order."""
    x = operand(x)
    sources, places = axes_of(source, x.ndim), axes_of(destination, x.ndim)
    if len(sources) != len(places):
        raise ValueError(f"source is {source} and destination {destination}, of another length")
    order = [axis for axis in range(x.ndim) if axis not in sources]
    for place, axis in sorted(zip(places, sources)):
        order.insert(place, axis)
    return permute_dims(x, order)


@op(compiled=False, view=True)
def flip(
    x: Operand, *, axis: int | tuple[int, ...] | None = None, name: str | None = None
) -> Array:
    """`x` in reverse order along some axes, or all."""
    x = operand(x)
    axes = axes_of(axis, x.ndim)
    return x[tuple(slice(None, None, -1 if i in axes else 1) for i in range(x.ndim))]


@op(compiled=False)
def roll(x: Operand, shift: _Ints, *, axis: _Ints | None = None, name: str | None = None) -> Array:
    """`x` with its elements moved forward, and those that pass the end put at the front."""
    x = operand(x)
    if axis is None:
        return reshape(roll(reshape(x, -1), shift, axis=0), x.shape)
    shifts, axes = integers_of(shift), [axis_of(i, x.ndim) for i in integers_of(axis)]
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ValueError(f"shift is {shift} and axis {axis}, of another length")
    count = len(axes) if len(shifts) == 1 else len(shifts)
    for i, distance in zip((axes * count)[:count], shifts * count):
        cut = -distance % max(x.shape[i], 1)
        x = concat([_along(x, i, slice(cut, None)), _along(x, i, slice(cut))], axis=i)
    return x


@op(compiled=False)
def stack(arrays: Sequence[Operand], *, axis: int = 0, name: str | None = None) -> Array:
    """Arrays of one shape, joined along a new axis."""
    parts = [operand(x) for x in arrays]
    check_same_shapes(parts)
    return concat([expand_dims(x, axis) for x in parts], axis=axis)


@op(compiled=False, view=True)
def unstack(x: Operand, *, axis: int = 0, name: str | None = None) -> tuple[Array, ...]:
    """The arrays that `stack` would join into `x`."""
    x = operand(x)
    axis = axis_of(axis, x.ndim)
    return tuple(_along(x, axis, i) for i in range(x.shape[axis]))


def _repeated(x: Array, axis: int, outer: int, inner: int) -> Array:
    """`outer` copies of an axis, in which each element stands `inner` times."""
    before, length, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    if min(outer, inner) < 0:
        raise ValueError(f"there are {min(outer, inner)} repetitions, but must be zero or more")
    spread = broadcast_to(expand_dims(x, (axis, axis + 2)), (*before, outer, length, inner, *after))
    return reshape(spread, (*before, outer * length * inner, *after))


@op(compiled=False)
def tile(x: Operand, repetitions: _Ints, *, name: str | None = None) -> Array:
    """Copies of `x` side by side, so many along each of the last axes."""
    x, counts = operand(x), integers_of(repetitions)
    x = reshape(x, (1,) * (len(counts) - x.ndim) + x.shape)
    for axis, count in enumerate(counts, x.ndim - len(counts)):
        x = _repeated(x, axis, count, 1)
    return x


@op(compiled=False)
def repeat(
    x: Operand, repeats: Operand, *, axis: int | None = None, name: str | None = None
) -> Array:
    """Each element several times in a row, along an axis or else in the flattened array."""
    x = flattened_unless(axis, x)
    axis = axis_of(axis or 0, x.ndim)
    if isinstance(repeats, Array):
        repeats = repeats._elements(
            "the size of repeat's result is unknown. Give repeats as an int or a NumPy array that"
            " is no argument of the compiled function"
        )
    counts = np.asarray(repeats)
    if counts.dtype.kind not in "iu":
        raise TypeError(f"repeats is of type {counts.dtype}, but must be integers")
    if counts.shape in [(), (1,)]:
        return _repeated(x, axis, 1, counts.item())
    if counts.shape != (x.shape[axis],):
        raise ValueError(f"repeats has shape {counts.shape}, but the axis has {x.shape[axis]}")
    return _along(x, axis, np.arange(len(counts)).repeat(counts.astype(np.intp)))


@op
def pad(
    x: Operand,
    pad_width: int | Sequence[int] | Sequence[Sequence[int]],
    *,
    constant_values: Operand = 0,
    name: str | None = None,
) -> Array:
    """`x` within a border. Its width is one number, (before, after), or that for each axis."""
    x, value, widths = operand(x), operand(constant_values), np.asarray(pad_width)
    if value.ndim:
        raise ValueError(f"constant_values has shape {value.shape}, but must be a scalar")
    fits = widths.ndim <= 2 and all(n in (1, m) for n, m in zip(widths.shape[::-1], (2, x.ndim)))
    if widths.dtype.kind not in "iu" or not fits or widths.min(initial=0) < 0:
        raise ValueError(
            f"pad_width is {pad_width}, but must be a count, a pair of counts, or {x.ndim} pairs"
        )
    if x.ndim == 0:
        return x
    padding = "x".join(f"{low}_{high}" for low, high in np.broadcast_to(widths, (x.ndim, 2)))
    return emit("pad", x, converted(value, x.dtype), padding=padding)
