"""Indexing. NumPy moves the elements of concrete arrays, and traced ones get ops."""

import inspect
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tenfold.array import _views
from tenfold.array._aliasing import view_of
from tenfold.array._array import Array, Operand
from tenfold.array._creation import arange, asarray, operand_as
from tenfold.array._dtypes import result_type
from tenfold.array._gathering import read, write
from tenfold.array._jit import jit
from tenfold.array._keys import Selection, entries_of, select
from tenfold.array._manipulation import broadcast_to, flattened_unless, reshape
from tenfold.array._operands import is_operand, operand
from tenfold.array._ops import op
from tenfold.array._shapes import axis_of
from tenfold.array._tracing import emit, is_tracing, is_weak, with_weakness
from tenfold.array._values import NUMBER_DTYPES, TracingError, concrete

_Combine = Callable[[Array, Array], Array]


@op(compiled=False, view=True)
def getitem(x: Operand, key: Any, *, name: str | None = None) -> Array:
    """`x[key]`."""
    x = operand(x)
    if not is_tracing():
        entries = entries_of(key)
        part = concrete(x._value)[entries]
        if not isinstance(part, np.ndarray):
            return Array._of(np.asarray(part))
        is_basic = not any(isinstance(entry, np.ndarray) for entry in entries)
        return _views.of_elements(x, part if is_basic else np.asarray(part, order="C"))
    selection = select(x.shape, key)
    if selection.masks:
        raise TracingError(
            "a traced array has no value yet, so the size of x[mask] is unknown. Use"
            " where(mask, x, other), or to update, x.at[mask] with a scalar"
        )
    is_view = selection.result_shape or any(entry is ... for entry in entries_of(key))
    if selection.is_basic and is_view:
        return _views.sliced(x, selection, key)
    return with_weakness(read(x, selection), False)


def assign(x: Array, key: Any, value: Any) -> None:
    """`x[key] = value`."""
    if not is_operand(value):
        changed = setitem(x, key, value)
        if not isinstance(changed, Array):
            raise TypeError(
                f"the assignment gives a {type(changed).__qualname__}, which an Array cannot"
                " become. Use x = x.at[index].set(value)"
            )
        key, value = ..., changed
    if not is_tracing():
        concrete(x._value)[entries_of(key)] = concrete(operand_as(value, x.dtype)._value)
        return
    if is_weak(x):
        raise TypeError("a Python number has no elements to assign to. Take asarray of it first")
    # `x[key] += y` has written through the view already.
    origin = getattr(view_of(value), "origin", None) if isinstance(value, Array) else None
    if origin and origin[0] is x and origin[1] is key:
        return
    x = operand(x)
    selection = select(x.shape, key)
    if selection.is_basic and 0 not in selection.result_shape and not _views.is_scalar(x):
        part = _views.sliced(x, selection, key)
        _views.store(part, _fitted(operand_as(value, x.dtype), part.shape))
    else:
        _views.store(x, inspect.unwrap(setitem)(x, key, value))


@op(compiled=False)
def setitem(x: Operand, key: Any, value: Operand, *, name: str | None = None) -> Array:
    """What `x` is after `x[key] = value`. Where an index repeats, the last value stays."""
    x = operand(x)
    value = operand_as(value, x.dtype)
    if is_tracing():
        return _traced_update(x, select(x.shape, key), value, None)
    result = concrete(x._value).copy()
    result[entries_of(key)] = concrete(value._value)
    return Array._of(result)


@op(compiled=False)
def update_at(
    x: Operand, key: Any, value: Operand, combine: _Combine, *, name: str | None = None
) -> Array:
    """`x` with `combine(old, value)` at `key`, once for each time that an element is selected."""
    x = operand(x)
    dtype = result_type(x, value if type(value) in NUMBER_DTYPES else operand(value))
    if not np.can_cast(dtype, x.dtype, "same_kind"):
        raise TypeError(f"the update gives {dtype}, which an array of {x.dtype} cannot hold")
    wide, value = asarray(x, dtype=dtype), asarray(value, dtype=dtype)
    if is_tracing():
        result = _traced_update(wide, select(x.shape, key), value, combine)
    else:
        result = _eager_update(wide, key, value, combine)
    return asarray(result, dtype=x.dtype)


def _traced_update(x: Array, selection: Selection, value: Array, combine: _Combine | None) -> Array:
    if selection.masks and (len(selection.masks) > 1 or selection.batch_shape or value.size != 1):
        raise TracingError(
            "a traced array has no value yet, so an update through a mask takes one scalar, and no"
            " other array as an index. Use where(mask, values, x)"
        )
    shape = selection.result_shape
    update = _fitted(value, shape)
    if combine and not selection.batch_shape:
        update, combine = combine(read(x, selection), update), None
    for axis, mask in selection.masks:
        aligned = reshape(mask, mask.shape + (1,) * (len(shape) - axis - mask.ndim))
        update = emit("select", broadcast_to(aligned, shape), update, read(x, selection))
    return with_weakness(write(x, selection, update, combine), False)


def _eager_update(x: Array, key: Any, value: Array, combine: _Combine) -> Array:
    """The code that it runs depends on the shapes alone, and not on the key."""
    entries = entries_of(key)
    if not any(isinstance(entry, np.ndarray) for entry in entries):
        old = getitem(x, entries)
        return setitem(x, entries, combine(old, _fitted(value, old.shape)))
    positions = np.arange(x.size).reshape(x.shape)[entries]
    update = _fitted(value, positions.shape)
    return reshape(_flat_update(reshape(x, -1), positions, update, combine), x.shape)


@jit(static_argnames="combine")
def _flat_update(x: Array, positions: Any, update: Array, combine: _Combine) -> Array:
    return write(x, select(x.shape, positions), update, combine)


def _fitted(value: Array, shape: tuple[int, ...]) -> Array:
    """Like broadcasting, which may also drop leading axes of length one."""
    while value.ndim > len(shape) and value.shape[0] == 1:
        value = reshape(value, value.shape[1:])
    return broadcast_to(value, shape)


@op(compiled=False)
def take(
    x: Operand, indices: Operand, *, axis: int | None = None, name: str | None = None
) -> Array:
    """The elements at `indices` along an axis, or else of the flattened array."""
    x = flattened_unless(axis, x)
    before = (slice(None),) * axis_of(axis or 0, x.ndim)
    return getitem(x, (*before, _integers(indices)))


@op(compiled=False)
def take_along_axis(
    x: Operand, indices: Operand, *, axis: int = -1, name: str | None = None
) -> Array:
    """From each row along an axis, the elements that the same row of `indices` names."""
    x, positions = operand(x), _integers(indices)
    if np.ndim(positions) != x.ndim:
        raise ValueError(f"indices has {np.ndim(positions)} axes, but x has {x.ndim}")
    return _along_axis(x, positions, axis_of(axis, x.ndim))


def _along_axis(x: Array, positions: Any, axis: int) -> Array:
    if not is_tracing():
        return Array._of(np.take_along_axis(concrete(x._value), np.asarray(positions), axis))
    key = [reshape(arange(n), (n,) + (1,) * (x.ndim - 1 - i)) for i, n in enumerate(x.shape)]
    key[axis] = positions
    return getitem(x, tuple(key))


def _integers(indices: Operand) -> Any:
    (positions,) = entries_of((indices,))
    if not isinstance(positions, Array | np.ndarray):
        return operator.index(positions)
    if positions.dtype.kind == "b":
        raise IndexError("indices are bools, but must be integers")
    return positions
