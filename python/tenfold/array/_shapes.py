"""Axes, shapes and broadcasting, for the ops' own use. The arrays are traced."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex

import numpy as np

from tenfold.array._array import Array
from tenfold.array._tracing import emit, traced
from tenfold.array._values import DType


def axis_of(axis: SupportsIndex, ndim: int) -> int:
    """Counted from the front. The error is both an IndexError and a ValueError."""
    index = operator.index(axis)
    if not -ndim <= index < ndim:
        raise np.exceptions.AxisError(index, ndim)
    return index % ndim


def axes_of(axes: SupportsIndex | Iterable[SupportsIndex] | None, ndim: int) -> tuple[int, ...]:
    """In the order given. None stands for all."""
    if axes is None:
        return tuple(range(ndim))
    found = tuple(axis_of(axis, ndim) for axis in integers_of(axes))
    if len(set(found)) < len(found):
        raise ValueError(f"the axes {axes} name one axis twice")
    return found


def shape_of(shape: SupportsIndex | Iterable[SupportsIndex]) -> tuple[int, ...]:
    sizes = integers_of(shape)
    if any(size < 0 for size in sizes):
        raise ValueError(f"a shape cannot have a negative size, but got {sizes}")
    return sizes


def integers_of(given: Any) -> tuple[int, ...]:
    is_one = not isinstance(given, Iterable) or getattr(given, "ndim", None) == 0
    return (operator.index(given),) if is_one else tuple(map(operator.index, given))


def check_same_shapes(arrays: Sequence[Array]) -> None:
    if len({x.shape for x in arrays}) > 1:
        raise ValueError(f"the shapes {[x.shape for x in arrays]} must be the same")


def reshaped(x: Array, shape: Sequence[int]) -> Array:
    return x if x.shape == tuple(shape) else emit("reshape", x, result=(x.dtype, shape))


def broadcast(x: Array, shape: Sequence[int]) -> Array:
    shape = tuple(shape)
    if x.shape == shape:
        return x
    added = len(shape) - x.ndim
    if added < 0 or any(old not in (1, new) for old, new in zip(x.shape, shape[added:])):
        raise ValueError(f"the shape {x.shape} cannot be broadcast to {shape}")
    kept = [added + axis for axis, size in enumerate(x.shape) if size == shape[added + axis]]
    narrow = reshaped(x, [shape[axis] for axis in kept])
    return emit("broadcast", narrow, result=(x.dtype, shape), dimensions=kept)


def broadcast_all(*arrays: Array) -> list[Array]:
    shapes = [x.shape for x in arrays]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " and ".join(map(str, shapes))
        raise ValueError(f"the shapes {listed} cannot be broadcast together") from None
    return [broadcast(x, shape) for x in arrays]


def filled(value: complex, dtype: DType, shape: Sequence[int] = ()) -> Array:
    return broadcast(traced(np.asarray(value, dtype)), shape)


def iota(dtype: DType, shape: Sequence[int], axis: int) -> Array:
    return emit("iota", result=(dtype, shape), iota_dimension=axis)
