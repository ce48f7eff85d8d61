"""Gives traced arrays NumPy's views and writes, though a program has only pure values.

This is functionalisation. A view remembers the links that lead to it from its base. A write makes a
new value of the base by inverting them, and a view whose base has changed is read again.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

from tenfold.array._array import Array
from tenfold.array._values import Traced

Strides = tuple[int, ...]


class Link(Protocol):
    """One step from an array to a view of it."""

    @property
    def positions(self) -> list[Array]:
        """The traced indices that it depends on."""

    def read(self, parent: Array) -> Array: ...

    def write(self, parent: Array, new: Array) -> Array:
        """`parent` with the view's elements replaced."""

    def replay(self, parent: NDArray[Any], positions: Iterator[int]) -> NDArray[Any]:
        """NumPy's own view, given the values of `positions`."""


@dataclass(slots=True)
class View:
    base: Array
    links: tuple[Link, ...]
    # In bytes, as NumPy would have them.
    strides: Strides
    # The value of the base that the view's own was read from.
    seen: Traced
    # What was indexed to make it, and with which key.
    origin: tuple[Array, Any] | None = None

    def values_along(self, fresh: Callable[[Traced], Array], count: int) -> list[Array]:
        """The base's present value, and what the first `count` links make of it."""
        assert isinstance(self.base._value, Traced)
        values = [fresh(self.base._value)]
        for link in self.links[:count]:
            values.append(link.read(values[-1]))
        return values


def view_of(x: Array) -> View | None:
    return getattr(x, "_view", None)


def base_of(x: Array) -> Array:
    view = view_of(x)
    return view.base if view else x


def row_major_strides(shape: tuple[int, ...], item_size: int) -> Strides:
    strides = [item_size]
    for length in reversed(shape):
        strides.append(strides[-1] * length)
    return tuple(reversed(strides[:-1]))


def reshaped_strides(
    shape: tuple[int, ...], strides: Strides, new_shape: tuple[int, ...]
) -> Strides | None:
    """None if the elements would have to be copied."""
    runs: list[tuple[int, int]] = []  # evenly spaced elements, the innermost first
    for length, stride in zip(reversed(shape), reversed(strides)):
        if runs and runs[-1][0] * runs[-1][1] == stride:
            runs[-1] = runs[-1][0] * length, runs[-1][1]
        elif length > 1:
            runs.append((length, stride))
    result, left, stride = [], 1, 0
    for length in reversed(new_shape):
        if left == 1 and length > 1:
            left, stride = runs.pop(0)
        if left % length:
            return None
        result.append(stride)
        left, stride = left // length, stride * length
    return tuple(reversed(result))
