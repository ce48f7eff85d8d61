"""Works out which elements an index such as `[i, ::2, None]` selects, by NumPy's rules."""

import dataclasses
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tenfold.array._array import Array
from tenfold.array._operands import from_python
from tenfold.array._tracing import current_trace, is_traced, is_tracing
from tenfold.array._values import TracingError

# An Array among these is traced.
Positions = int | NDArray[Any] | Array


@dataclasses.dataclass
class Selection:
    """The result has an axis for each range, and among them the axes that the arrays share."""

    # Of the indexed array, with an axis of length one for each that the key adds.
    shape: tuple[int, ...] = ()
    # One for each axis of `shape`. Those that are known are in range, but may be negative.
    indices: tuple[range | Positions, ...] = ()
    batch_shape: tuple[int, ...] = ()
    batch_axis: int = 0
    # Traced masks, by the first axis of the result that they cover. They leave those axes whole.
    masks: tuple[tuple[int, Array], ...] = ()

    @property
    def ranges(self) -> list[range]:
        return [index for index in self.indices if isinstance(index, range)]

    @property
    def is_basic(self) -> bool:
        """Whether NumPy would give a view or a scalar."""
        is_plain = all(isinstance(i, int | range) or i.shape == () for i in self.indices)
        return is_plain and not self.masks

    @property
    def result_shape(self) -> tuple[int, ...]:
        lengths = [len(index) for index in self.ranges]
        return (*lengths[: self.batch_axis], *self.batch_shape, *lengths[self.batch_axis :])

    def add_axis(self, length: int, index: range | Positions) -> None:
        self.shape += (length,)
        self.indices += (index,)


def entries_of(key: Any) -> tuple[Any, ...]:
    """Each is None, an ellipsis, a slice, or Positions, which may also be a mask."""
    return tuple(map(_entry, key)) if isinstance(key, tuple) else (_entry(key),)


def _entry(given: Any) -> Any:
    if type(given) is int or given is None or given is Ellipsis:
        return given
    if isinstance(given, slice):
        return _static_slice(given)
    if isinstance(given, list | tuple | range):
        given = _listed_positions(given)
    elif isinstance(given, bool | np.generic):
        given = np.asarray(given)
    elif not isinstance(given, Array | np.ndarray):
        if hasattr(given, "__index__"):
            return operator.index(given)
        raise _not_an_index(type(given).__name__)
    if given.dtype.kind not in "biu":
        raise _not_an_index(f"an array of {given.dtype}")
    if is_traced(given):
        return given
    if is_tracing() and isinstance(given, np.ndarray) and current_trace().is_outside(given):
        current_trace().note_read(given)
    is_integer = given.ndim == 0 and given.dtype.kind != "b"
    return int(given) if is_integer else np.asarray(given)


class IndexTypeError(IndexError, TypeError):
    """NumPy's users expect the one, and dispatch tries its fallbacks after the other."""


def _not_an_index(what: str) -> IndexTypeError:
    return IndexTypeError(
        f"an index is {what}, but must be an integer, a slice, an ellipsis, None, or an array of"
        " integers or bools"
    )


def _static_slice(given: slice) -> slice:
    if is_traced(given.start) or is_traced(given.stop) or is_traced(given.step):
        raise TracingError(
            "a traced array has no value yet, so the length of a slice cannot depend on it. For n"
            " elements from a traced start, use x[start + xp.arange(n)]"
        )
    return given


def _listed_positions(given: Any) -> NDArray[Any] | Array:
    try:
        positions = np.asarray(given)
    except TracingError:
        return from_python(given)
    return positions if positions.size else positions.astype(np.int64)


def _is_mask(entry: Any) -> bool:
    return isinstance(entry, Array | np.ndarray) and entry.dtype.kind == "b"


def _axis_count(entry: Any) -> int:
    if entry is None or entry is Ellipsis:
        return 0
    return entry.ndim if _is_mask(entry) else 1


def select(shape: tuple[int, ...], key: Any) -> Selection:
    entries = entries_of(key)
    spare = len(shape) - sum(map(_axis_count, entries))
    if spare < 0:
        raise IndexError(f"{len(shape) - spare} axes are indexed, but the shape is {shape}")
    ellipses = sum(entry is Ellipsis for entry in entries)
    if ellipses > 1:
        raise IndexError("an index may have only one ellipsis")

    selection, lengths = Selection(), iter(shape)
    for entry in entries if ellipses else (*entries, Ellipsis):
        count = spare if entry is Ellipsis else _axis_count(entry)
        _add_entry(selection, entry, tuple(next(lengths) for _ in range(count)))
    _place_batch(selection, entries)
    _check_known_positions(selection)
    return selection


def _add_entry(selection: Selection, entry: Any, lengths: tuple[int, ...]) -> None:
    """`lengths` are those of the axes that it indexes."""
    for length, index in _indices_of(entry, lengths):
        selection.add_axis(length, index)
    if _is_mask(entry) and is_traced(entry):
        selection.masks += ((len(selection.ranges) - entry.ndim, entry),)


def _indices_of(entry: Any, lengths: tuple[int, ...]) -> Iterator[tuple[int, range | Positions]]:
    if _is_mask(entry) and any(given not in (0, n) for given, n in zip(entry.shape, lengths)):
        raise IndexError(f"a mask has shape {entry.shape}, but the axes it indexes have {lengths}")
    if entry is None:
        yield 1, range(1)
    elif isinstance(entry, slice):
        yield lengths[0], range(lengths[0])[entry]
    elif entry is Ellipsis:
        yield from zip(lengths, map(range, lengths))
    elif not _is_mask(entry):
        yield lengths[0], entry
    elif is_traced(entry):
        yield from zip(lengths, map(range, entry.shape))
    else:
        yield from zip(lengths or (1,), np.atleast_1d(entry).nonzero())


def _place_batch(selection: Selection, entries: tuple[Any, ...]) -> None:
    """The arrays' axes take their place if they stand together in the key, and else come first."""
    shapes = [index.shape for index in selection.indices if isinstance(index, Array | np.ndarray)]
    try:
        selection.batch_shape = np.broadcast_shapes(*shapes)
    except ValueError:
        raise IndexError(f"index arrays of shapes {shapes} do not broadcast together") from None
    places = [i for i, entry in enumerate(entries) if isinstance(entry, int | Array | np.ndarray)]
    if selection.batch_shape and places[-1] - places[0] < len(places):
        selection.batch_axis = [isinstance(i, range) for i in selection.indices].index(False)


def _check_known_positions(selection: Selection) -> None:
    for length, index in zip(selection.shape, selection.indices):
        if isinstance(index, int):
            _check_position(index, length)
        elif isinstance(index, range) or 0 in selection.batch_shape:
            continue
        elif isinstance(index, np.ndarray):
            _check_position(int(index.min()), length)
            _check_position(int(index.max()), length)
        elif length == 0:
            raise IndexError("every index is out of range for an axis of length 0")


def _check_position(position: int, length: int) -> None:
    if not -length <= position < length:
        raise IndexError(f"index {position} is out of range for an axis of length {length}")
