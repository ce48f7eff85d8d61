"""Adds ops to the program that this thread is tracing."""

import contextlib
import dataclasses
import os
import sys
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tenfold import _core
from tenfold._scopes import current_scope, outermost_scope
from tenfold.array._array import Array
from tenfold.array._values import (
    NUMBER_DTYPES,
    DType,
    Traced,
    canonical_dtype,
    leak_error,
    readable,
)

# The types of a scalar function's parameters, and the function, which returns a list.
Region = tuple[Sequence[DType], Callable[..., Sequence[Array]]]

# A larger constant is copied only once, however often it is used.
_SMALL_CONSTANT = 64


class Trace:
    def __init__(self, name: str, caller: FrameType) -> None:
        self.builder = _core.new_builder(name)
        self._caller_id = id(caller)
        # By id and checksum, with the array to keep that id in use.
        self._constants: dict[tuple[int, int], tuple[object, Traced]] = {}

    def wrap(self, described: _core.Described, is_weak: bool = False) -> Array:
        return Array._of(Traced(*described, self.builder, is_weak))

    def parameter(self, like: Any) -> Array:
        dtype = NUMBER_DTYPES.get(type(like))
        shape = (dtype, ()) if dtype else (canonical_dtype(like.dtype), like.shape)
        self.locate()
        return self.wrap(_core.add_parameter(self.builder, shape), is_weak=dtype is not None)

    def value_of(self, leaf: Any) -> Traced:
        """Of an Array, a NumPy array or one of Python's numbers."""
        value: Any = leaf._value if isinstance(leaf, Array) else leaf
        if isinstance(value, Traced):
            if value.builder is not self.builder:
                raise leak_error()
            return value
        if type(value) in NUMBER_DTYPES:
            described = _core.add_constant(self.builder, _number_as_array(value))
            return Traced(*described, self.builder, is_weak=True, number=value)
        array = readable(np.asarray(value))
        if array.size <= _SMALL_CONSTANT:
            return self._constant(array)
        # The traced code may have written to a NumPy array since it last used it.
        key = id(value), 0 if isinstance(leaf, Array) else zlib.crc32(array.data)
        if key not in self._constants:
            self._constants[key] = value, self._constant(array)
        return self._constants[key][1]

    def _constant(self, array: NDArray[Any]) -> Traced:
        return Traced(*_core.add_constant(self.builder, array), self.builder)

    def exprs(self, leaves: Sequence[Any]) -> list[_core.Expr]:
        return [self.value_of(leaf).expr for leaf in leaves]

    def locate(self) -> None:
        """Gives the next ops the line of the user's code, and the present names."""
        _core.locate(self.builder, *self._users_line(), current_scope())

    def _users_line(self) -> tuple[bytes, int]:
        """Never a line outside the traced function, whose code will serve other callers too."""
        frame: FrameType | None = sys._getframe(1)
        while frame is not None and id(frame) != self._caller_id:
            if not frame.f_globals.get("__name__", "").startswith("tenfold."):
                return os.fsencode(frame.f_code.co_filename), frame.f_lineno
            frame = frame.f_back
        return b"", 0


def _number_as_array(number: complex) -> NDArray[Any]:
    array = np.asarray(number)
    return readable(np.asarray(number, np.float64) if array.dtype == object else array)


class _Current(threading.local):
    trace: Trace | None = None


_current = _Current()


def is_tracing() -> bool:
    return _current.trace is not None


def current_trace() -> Trace:
    if _current.trace is None:
        raise leak_error()
    return _current.trace


@contextlib.contextmanager
def new_trace(name: str, caller: FrameType) -> Iterator[Trace]:
    """`caller` is the frame that will call the traced function."""
    outer, trace = _current.trace, Trace(name, caller)
    _current.trace = trace
    _core.set_tracing(True)
    try:
        with outermost_scope():
            yield trace
    finally:
        _current.trace = outer
        _core.set_tracing(outer is not None)


def traced(leaf: Any) -> Array:
    """A new Array in the current trace, for an Array, a NumPy array or one of Python's numbers."""
    return Array._of(current_trace().value_of(leaf))


def is_traced(value: Any) -> bool:
    return isinstance(value, Array) and isinstance(value._value, Traced)


def is_weak(x: Array) -> bool:
    return isinstance(x._value, Traced) and x._value.is_weak


def with_weakness(x: Array, weak: bool) -> Array:
    value = current_trace().value_of(x)
    return Array._of(dataclasses.replace(value, is_weak=weak, number=None))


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


def _attribute_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple | list | range):
        return "{" + ",".join(map(str, value)) + "}"
    return str(value)
