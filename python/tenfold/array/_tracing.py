"""Adds ops to the program that this thread is tracing."""

import contextlib
import dataclasses
import os
import sys
import threading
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
    def __init__(self, name: str) -> None:
        self.builder = _core.new_builder(name)
        # By id, with the array to keep that in use.
        self._constants: dict[int, tuple[object, Traced]] = {}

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
        if id(value) in self._constants:
            return self._constants[id(value)][1]
        if type(value) in NUMBER_DTYPES:
            described = _core.add_constant(self.builder, _number_as_array(value))
            return Traced(*described, self.builder, is_weak=True, number=value)
        array = readable(np.asarray(value))
        constant = Traced(*_core.add_constant(self.builder, array), self.builder)
        if array.size > _SMALL_CONSTANT:
            self._constants[id(value)] = value, constant
        return constant

    def exprs(self, leaves: Sequence[Any]) -> list[_core.Expr]:
        return [self.value_of(leaf).expr for leaf in leaves]

    def locate(self) -> None:
        """Gives the next ops the line of the user's code, and the present names."""
        frame: FrameType = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__", "").startswith("tenfold."):
            frame = frame.f_back
        file = os.fsencode(frame.f_code.co_filename)
        _core.locate(self.builder, file, frame.f_lineno, current_scope())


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
def new_trace(name: str) -> Iterator[Trace]:
    outer, trace = _current.trace, Trace(name)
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
