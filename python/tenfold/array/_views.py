"""The kinds of view that a traced array can have, and writes through them."""

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tenfold.array._aliasing import (
    Link,
    Strides,
    View,
    base_of,
    reshaped_strides,
    row_major_strides,
    view_of,
)
from tenfold.array._array import Array
from tenfold.array._gathering import position_in, read, write
from tenfold.array._keys import Selection
from tenfold.array._shapes import reshaped
from tenfold.array._tracing import current_trace, emit, traced, with_weakness
from tenfold.array._values import Traced

Shape = tuple[int, ...]


@dataclass(frozen=True)
class _Window:
    """A box of the parent, with its axes in any order. Slices, flips and transposes compose into
    one window, so that a write through them all is one update in place."""

    parent_shape: Shape
    # For each axis of the parent, a position or a range of at least two.
    indices: tuple[range | int | Array, ...]
    # The parent's axis for each of the view's that is longer than one.
    order: tuple[int, ...]
    shape: Shape

    @classmethod
    def whole(cls, shape: Shape) -> "_Window":
        indices = tuple(range(n) if n > 1 else 0 for n in shape)
        return cls(shape, indices, tuple(_long_axes(shape)), shape)

    def narrowed(self, selection: Selection) -> "_Window":
        indices = list(self.indices)
        chosen = [selection.indices[axis] for axis in _long_axes(selection.shape)]
        for axis, index in zip(self.order, chosen, strict=True):
            indices[axis] = _within(indices[axis], index)
        order = tuple(axis for axis in self.order if isinstance(indices[axis], range))
        return _Window(self.parent_shape, tuple(indices), order, selection.result_shape)

    def transposed(self, axes: Shape) -> "_Window":
        parent_axis = dict(zip(_long_axes(self.shape), self.order))
        order = tuple(parent_axis[axis] for axis in axes if axis in parent_axis)
        return dataclasses.replace(self, order=order, shape=tuple(self.shape[i] for i in axes))

    @property
    def positions(self) -> list[Array]:
        return [index for index in self.indices if isinstance(index, Array)]

    @property
    def _permutation(self) -> list[int]:
        return [sorted(self.order).index(axis) for axis in self.order]

    def read(self, parent: Array) -> Array:
        box = read(parent, Selection(self.parent_shape, self.indices))
        return reshaped(_transposed(box, self._permutation), self.shape)

    def write(self, parent: Array, new: Array) -> Array:
        box = reshaped(new, [length for length in self.shape if length > 1])
        box = _transposed(box, np.argsort(self._permutation).tolist())
        if box.size < parent.size:
            return write(parent, Selection(self.parent_shape, self.indices), box)
        backward = [i for i, run in enumerate(self.indices) if isinstance(run, range) and run[0]]
        whole = reshaped(box, self.parent_shape)
        return emit("reverse", whole, dimensions=backward) if backward else whole

    def replay(self, parent: NDArray[Any], positions: Iterator[int]) -> NDArray[Any]:
        def entry(index: range | int | Array) -> slice | int:
            if isinstance(index, range):
                return slice(index.start, index.stop if index.stop >= 0 else None, index.step)
            return index if isinstance(index, int) else next(positions)

        box = parent[(*map(entry, self.indices), ...)]
        return box.transpose(self._permutation).reshape(self.shape)


def _long_axes(shape: Shape) -> list[int]:
    return [axis for axis, length in enumerate(shape) if length > 1]


def _transposed(x: Array, axes: list[int]) -> Array:
    return x if axes == sorted(axes) else emit("transpose", x, dimensions=axes)


def _within(run: Any, index: Any) -> range | int | Array:
    """The parent's index for one into a range of it."""
    if isinstance(index, Array):
        return traced(run.start + position_in(index, len(run)) * run.step)
    if isinstance(index, int) or len(index) == 1:
        return int(run[index if isinstance(index, int) else index[0]])
    step = run.step * index.step
    return range(run[index[0]], run[index[-1]] + step, step)


class _Fixed:
    positions: list[Array] = []


@dataclass(frozen=True)
class _Reshape(_Fixed):
    shape: Shape

    def read(self, parent: Array) -> Array:
        return reshaped(parent, self.shape)

    def write(self, parent: Array, new: Array) -> Array:
        return reshaped(new, parent.shape)

    def replay(self, parent: NDArray[Any], positions: Iterator[int]) -> NDArray[Any]:
        return parent.reshape(self.shape)


@dataclass(frozen=True)
class _Part(_Fixed):
    name: str

    def read(self, parent: Array) -> Array:
        return emit(self.name, parent)

    def write(self, parent: Array, new: Array) -> Array:
        parts = (new if name == self.name else emit(name, parent) for name in ("real", "imag"))
        return emit("complex", *parts)

    def replay(self, parent: NDArray[Any], positions: Iterator[int]) -> NDArray[Any]:
        return parent.real if self.name == "real" else parent.imag


@dataclass(frozen=True)
class _ReadOnly(_Fixed):
    on_traced: Callable[[Array], Array]
    on_numpy: Callable[[NDArray[Any]], NDArray[Any]]

    def read(self, parent: Array) -> Array:
        return self.on_traced(parent)

    def write(self, parent: Array, new: Array) -> Array:
        raise ValueError("assignment destination is read-only. Write to a copy() of it")

    def replay(self, parent: NDArray[Any], positions: Iterator[int]) -> NDArray[Any]:
        return self.on_numpy(parent)


def _links_of(x: Array) -> tuple[Link, ...]:
    view = view_of(x)
    return view.links if view else ()


def _strides_of(x: Array) -> Strides:
    view = view_of(x)
    if view:
        return view.strides
    return current_trace().given_strides(x) or row_major_strides(x.shape, x.dtype.itemsize)


def is_scalar(x: Array) -> bool:
    return not x.shape and x._is_scalar


def of_elements(x: Array, elements: NDArray[Any]) -> Array:
    """For a view that NumPy has made of the elements of `x`. A scalar has none."""
    return Array._of(elements.copy()) if is_scalar(x) else Array._of(elements, is_scalar=False)


def _as_view(x: Array, value: Array, links: tuple[Link, ...], strides: Strides) -> Array:
    result, base = with_weakness(value, False), base_of(x)
    result._is_scalar = is_scalar(x)
    if result.size and not is_scalar(x):
        assert isinstance(base._value, Traced)
        result._view = View(base, links, strides, base._value)
    return result


def _with_window(x: Array, change: Callable[[_Window], _Window]) -> tuple[Link, ...]:
    links = _links_of(x)
    if links and isinstance(links[-1], _Window):
        return (*links[:-1], change(links[-1]))
    return (*links, change(_Window.whole(x.shape)))


# Each of these takes an array that is traced.


def sliced(x: Array, selection: Selection, key: Any) -> Array:
    value = read(x, selection)
    if not value.size:
        return traced(value)
    own = iter(_strides_of(x)[axis] for axis in _long_axes(x.shape))
    spread = [next(own) if length > 1 else 0 for length in selection.shape]
    strides = [s * i.step for s, i in zip(spread, selection.indices) if isinstance(i, range)]
    result = _as_view(x, value, _with_window(x, lambda w: w.narrowed(selection)), tuple(strides))
    if view := view_of(result):
        view.origin = x, key
    return result


def transposed(x: Array, axes: Shape) -> Array:
    value = emit("transpose", x, dimensions=axes)
    if not x.size:
        return value
    strides = _strides_of(x)
    links = _with_window(x, lambda window: window.transposed(axes))
    return _as_view(x, value, links, tuple(strides[axis] for axis in axes))


def reshaped_if_possible(x: Array, shape: Shape) -> Array | None:
    value = reshaped(x, shape)
    if not x.size:
        return traced(value)
    strides = reshaped_strides(x.shape, _strides_of(x), shape)
    if strides is None:
        return None
    if [n for n in shape if n > 1] == [n for n in x.shape if n > 1]:
        links = _with_window(x, lambda window: dataclasses.replace(window, shape=shape))
    else:
        links = (*_links_of(x), _Reshape(shape))
    return _as_view(x, value, links, strides)


def part(x: Array, name: str) -> Array:
    """This one also takes an array that is not traced."""
    if not isinstance(x._value, Traced):
        return of_elements(x, getattr(x._value, name))
    return _as_view(x, emit(name, x), (*_links_of(x), _Part(name)), _strides_of(x))


def read_only(
    x: Array,
    on_traced: Callable[[Array], Array],
    on_numpy: Callable[[NDArray[Any]], NDArray[Any]],
) -> Array:
    """This one also takes an array that is not traced."""
    if not isinstance(x._value, Traced):
        return Array._of(on_numpy(x._value.copy() if is_scalar(x) else x._value), is_scalar=False)
    value = on_traced(traced(x))
    # NumPy works out the strides, on an array whose elements are never read.
    shadow = np.lib.stride_tricks.as_strided(np.empty(1, x.dtype), x.shape, _strides_of(x))
    links = (*_links_of(x), _ReadOnly(on_traced, on_numpy))
    return _as_view(x, value, links, on_numpy(shadow).strides)


def store(x: Array, new: Array) -> None:
    """Gives `x` new elements, of its own shape and type, under all its names."""
    trace, view = current_trace(), view_of(x)
    if view:
        parents = view.values_along(trace.array_for, len(view.links) - 1)
        for link, parent in zip(reversed(view.links), reversed(parents)):
            new = link.write(parent, new)
    if x.size:
        trace.replace_value(base_of(x), new)
