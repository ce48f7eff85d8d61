"""Adds ops to the program that this thread is tracing."""

import contextlib
import dataclasses
import os
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from types import CodeType, FrameType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tenfold import _core
from tenfold._scopes import current_scope, outermost_scope
from tenfold.array._aliasing import Strides, view_of
from tenfold.array._array import Array, current
from tenfold.array._bytecode import Site, site_of
from tenfold.array._tape import Tape, as_input
from tenfold.array._values import (
    NUMBER_DTYPES,
    DType,
    Traced,
    TracingError,
    canonical_dtype,
    leak_error,
    readable,
)

# The types of a scalar function's parameters, and the function, which returns a list.
Region = tuple[Sequence[DType], Callable[..., Sequence[Array]]]
# The arrays from outside a loop or a branch that it writes to, by id, with their earlier values.
Written = dict[int, tuple[Array, Any]]


def elements_of(x: Any) -> Any:
    return x._value if isinstance(x, Array) else x


def memory_key(array: NDArray[Any]) -> tuple[Any, ...]:
    """Equal for two arrays if they are the same elements in the same places."""
    return array.__array_interface__["data"][0], array.shape, array.strides, array.dtype


@dataclasses.dataclass(eq=False)
class Input:
    """An argument's leaf, an array from outside the function, or a number that Python computes."""

    source: Any
    # None for a number.
    key: tuple[Any, ...] | None
    array: Array
    # None if an earlier input is the same array.
    initial: Any

    @property
    def is_written(self) -> bool:
        return self.initial is not None and self.array._value is not self.initial


class Trace:
    def __init__(self, name: str, caller: FrameType) -> None:
        self.builder = _core.new_builder(name)
        self._caller_id = id(caller)
        self.inputs: list[Input] = []
        self.argument_count = 0
        self.tape = Tape()
        # Whether a NumPy array is part of one that the function reads from outside.
        self.is_outside: Callable[[NDArray[Any]], bool] = lambda _: False
        # Such arrays are constants in a program that leaves the process.
        self.is_for_export = False
        self.joins_repeats = False
        # The instructions of the user's that led to ops, and the globals of their functions.
        self.sites: dict[Site, CodeType | None] = {}
        self.namespaces: dict[CodeType, dict[str, Any]] = {}
        # Arrays from outside whose elements Python took, with their bytes at that time.
        self.read_by_python: list[tuple[NDArray[Any], bytes]] = []
        self.has_taken_temporary = False
        self._regions: list[Written] = []
        self._offsets: set[tuple[CodeType, int]] = set()
        self._captured: dict[tuple[Any, ...], Array] = {}
        self._given_strides: dict[int, Strides] = {}
        # By memory and checksum, with the array to keep that memory in use.
        self._constants: dict[tuple[Any, ...], tuple[object, Array]] = {}

    # Arrays and their values.

    def array_for(self, value: Traced) -> Array:
        """A new array, which shares nothing."""
        array = Array._of(value)
        array._depth = len(self._regions)
        return array

    def wrap(self, described: _core.Described, is_weak: bool = False) -> Array:
        return self.array_for(Traced(*described, self.builder, is_weak))

    def array_of(self, leaf: Any) -> Array:
        """The array that stands for an Array, a NumPy array or one of Python's numbers."""
        value = elements_of(leaf)
        if isinstance(value, Traced):
            if value.builder is not self.builder:
                raise leak_error()
            return leaf  # type: ignore[no-any-return]
        if type(value) in NUMBER_DTYPES:
            described = _core.add_constant(self.builder, _number_as_array(value))
            return self.array_for(Traced(*described, self.builder, is_weak=True, number=value))
        if isinstance(leaf, Array) or isinstance(value, np.ndarray) and self.is_outside(value):
            if leaf is value and value.flags.fnc:  # as `w.T` is, which is then read through `w`
                return self.array_of(value.T).T
            key = memory_key(value)
            if key not in self._captured:
                self._captured[key] = self._add_input(leaf, is_constant=self.is_for_export)
            return self._captured[key]
        return self.constant(np.asarray(value))

    def value_of(self, leaf: Any) -> Traced:
        x = self.array_of(leaf)
        view = view_of(x)
        if view is None or view.base._value is view.seen:
            return x._value  # type: ignore[return-value]
        value = self.value_of(view.values_along(self.array_for, len(view.links))[-1])
        if x._depth == len(self._regions):  # Else it would outlive its region.
            x._value, view.seen = value, self.value_of(view.base)
        return value

    def exprs(self, leaves: Sequence[Any]) -> list[_core.Expr]:
        return [self.value_of(leaf).expr for leaf in leaves]

    def constant(self, array: NDArray[Any]) -> Array:
        # NumPy may have written to it since it was last used.
        elements = readable(array)
        key = memory_key(array), zlib.crc32(elements.data)
        if key not in self._constants:
            x = self.wrap(_core.add_constant(self.builder, elements))
            x._depth = 0
            self._constants[key] = array, x
        return self._constants[key][1]

    # Inputs.

    def add_arguments(self, leaves: Sequence[Any]) -> list[Array]:
        arrays = []
        for position, leaf in enumerate(leaves):
            has_slot = type(leaf) in NUMBER_DTYPES and not self.is_for_export
            slot = self.tape.input(position, leaf) if has_slot else None
            arrays.append(self._add_input(leaf, slot=slot))
        self.argument_count = len(leaves)
        return arrays

    def computed_number(self, slot: int) -> Array:
        self.tape.outputs.append(slot)
        return self._add_input(as_input(self.tape.values[slot]), slot=slot)

    def _add_input(self, source: Any, slot: int | None = None, is_constant: bool = False) -> Array:
        self.locate()
        elements, dtype = elements_of(source), NUMBER_DTYPES.get(type(source))
        if isinstance(elements, Traced):
            raise leak_error()
        if is_constant:
            described = _core.add_constant(self.builder, np.asarray(elements))
        else:
            shape = (dtype, ()) if dtype else (canonical_dtype(elements.dtype), elements.shape)
            described = _core.add_parameter(self.builder, shape)
        x = self.array_for(Traced(*described, self.builder, dtype is not None, slot=slot))
        x._depth, x._is_scalar = 0, dtype is not None or getattr(source, "_is_scalar", False)
        key = None if dtype else memory_key(elements)
        if self.joins_repeats and key:
            for item in self.inputs:
                if item.key == key:
                    self.inputs.append(Input(source, key, item.array, None))
                    return item.array
        self.inputs.append(Input(source, key, x, x._value))
        if key and not elements.flags.c_contiguous:
            self._given_strides[id(x)] = elements.strides
        return x

    def given_strides(self, x: Array) -> Strides | None:
        return self._given_strides.get(id(x))

    def note_read(self, elements: NDArray[Any]) -> None:
        """Python takes the elements of an array from outside, so the program may depend on them."""
        for item in self.inputs:
            if item.is_written and np.may_share_memory(elements_of(item.source), elements):
                raise TracingError(
                    "traced code has written to this array, so Python cannot take its elements"
                )
        if not any(known is elements for known, _ in self.read_by_python):
            self.read_by_python.append((elements, readable(elements).tobytes()))

    # Writes.

    @property
    def is_in_region(self) -> bool:
        return bool(self._regions)

    def replace_value(self, base: Array, new: Array) -> None:
        value = dataclasses.replace(self.value_of(new), is_weak=False, number=None, slot=None)
        for written in self._regions[base._depth :]:
            written.setdefault(id(base), (base, base._value))
        base._value = value

    @contextlib.contextmanager
    def region(self) -> Iterator[Written]:
        """The body of a loop or a branch. Afterwards, its writes to outer arrays are undone."""
        self._regions.append({})
        try:
            yield self._regions[-1]
        finally:
            for base, value in self._regions.pop().values():
                base._value = value

    # The user's code.

    def locate(self) -> None:
        """Gives the next ops the line of the user's code, and the present names."""
        _core.locate(self.builder, *self._users_line(), current_scope())

    def _users_line(self) -> tuple[bytes, int]:
        """Never a line outside the traced function, whose code will serve other callers too."""
        place = b"", 0
        callee = None
        frame: FrameType | None = sys._getframe(1)
        while frame is not None and id(frame) != self._caller_id:
            if frame.f_globals.get("__name__", "").startswith("tenfold."):
                callee = None
            else:
                place = (
                    place if place[0] else (os.fsencode(frame.f_code.co_filename), frame.f_lineno)
                )
                self._note_site(frame, callee)
                callee = frame.f_code
            frame = frame.f_back
        return place

    def _note_site(self, frame: FrameType, callee: CodeType | None) -> None:
        if (frame.f_code, frame.f_lasti) not in self._offsets:
            self._offsets.add((frame.f_code, frame.f_lasti))
            self.sites[site_of(frame.f_code, frame.f_lasti)] = callee
            self.namespaces[frame.f_code] = frame.f_globals


def _number_as_array(number: complex) -> NDArray[Any]:
    array = np.asarray(number)
    return readable(np.asarray(number, np.float64) if array.dtype == object else array)


def is_tracing() -> bool:
    return current.trace is not None


def current_trace() -> Trace:
    trace = current.trace
    if not isinstance(trace, Trace):
        raise leak_error()
    return trace


@contextlib.contextmanager
def new_trace(name: str, caller: FrameType) -> Iterator[Trace]:
    """`caller` is the frame that will call the traced function."""
    outer, trace = current.trace, Trace(name, caller)
    current.trace = trace
    _core.set_tracing(True)
    try:
        with outermost_scope():
            yield trace
    finally:
        current.trace = outer
        _core.set_tracing(outer is not None)


def traced(leaf: Any) -> Array:
    """A new Array in the current trace, for an Array, a NumPy array or one of Python's numbers."""
    trace = current_trace()
    return trace.array_for(trace.value_of(leaf))


def is_traced(value: Any) -> bool:
    return isinstance(value, Array) and isinstance(value._value, Traced)


def is_weak(x: Array) -> bool:
    return isinstance(x._value, Traced) and x._value.is_weak


def with_weakness(x: Array, weak: bool) -> Array:
    trace = current_trace()
    value = dataclasses.replace(trace.value_of(x), is_weak=weak, number=None, slot=None)
    return trace.array_for(value)


def known_number(x: Array) -> complex | None:
    """The number that `x` stands for, if the traced code wrote it."""
    return x._value.number if isinstance(x._value, Traced) else None


def emit_all(
    op: str,
    /,
    *operands: Any,
    result: tuple[DType, Sequence[int]] | None = None,
    regions: Sequence[Region] = (),
    **attributes: Any,
) -> list[Array]:
    """Adds an op, with its name and attributes as in HLO text, and returns its results.

    `result` is for the ops that declare their type or shape. A str attribute is taken as it is.
    """
    trace = current_trace()

    def region(function: Callable[..., Sequence[Array]]) -> Any:
        return lambda parameters: trace.exprs(function(*map(trace.wrap, parameters)))

    trace.locate()
    results = _core.add_op(
        trace.builder,
        op,
        trace.exprs(operands),
        [(name, _attribute_text(value)) for name, value in attributes.items()],
        [(dtypes, region(function)) for dtypes, function in regions],
        [] if result is None else [(canonical_dtype(result[0]), result[1])],
    )
    return [trace.wrap(described) for described in results]


def emit(op: str, /, *operands: Any, **options: Any) -> Array:
    """For an op with one result."""
    return emit_all(op, *operands, **options)[0]


def emit_algorithm(name: str, /, *operands: Array, options: Sequence[int] = ()) -> list[Array]:
    """Adds the ops of one of the algorithms in src/algorithms, and returns its results."""
    trace = current_trace()
    exprs = trace.exprs(operands)
    trace.locate()
    return list(map(trace.wrap, _core.add_algorithm(trace.builder, name, exprs, options)))


def _attribute_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple | list | range):
        return "{" + ",".join(map(str, value)) + "}"
    return str(value)
