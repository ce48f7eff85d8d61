from collections.abc import Callable, Container, Sequence
from typing import Any, NewType, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tenfold._native import Program

Builder = NewType("Builder", object)
Expr = NewType("Expr", object)
# A nest of containers without its leaves.
Structure = NewType("Structure", object)

Shape: TypeAlias = tuple[np.dtype[Any], Sequence[int]]
Described: TypeAlias = tuple[Expr, np.dtype[Any], tuple[int, ...]]
_Region: TypeAlias = Callable[[list[Described]], list[Expr]]

class CompiledCalls:
    """Calls the code for its arguments' signature. A subclass provides `_trace` and `_inline`."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...

class DispatchedCalls:
    """Calls a handler or its function. A subclass provides `_listed`, `_choose`, `_fall_back`."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...

def set_function(
    calls: DispatchedCalls, function: Callable[..., Any], iterables: Sequence[tuple[int, str]], /
) -> None: ...
def forget_choices(calls: DispatchedCalls, has_handlers: bool, /) -> None: ...
def set_static(
    calls: CompiledCalls, positions: Sequence[int], names: Container[str], ignores_first: bool, /
) -> None: ...
def flatten_call(
    calls: CompiledCalls, args: tuple[Any, ...], kwargs: dict[str, Any], /
) -> tuple[list[Any], Structure]: ...
def version_count(calls: CompiledCalls, /) -> int: ...
def set_tracing(is_tracing: bool, /) -> None: ...
def set_up_arrays(
    dtypes: Sequence[tuple[str, np.dtype[Any]]],
    array_class: type,
    normalize: Callable[[Any], NDArray[Any]],
    /,
) -> None: ...
def set_up_trees(
    decompose: Callable[[Any], Any], refuse_static: Callable[[Any], Any], /
) -> None: ...
def flatten(value: Any, sort_keys: bool, /) -> tuple[list[Any], Structure]: ...
def unflatten(structure: Structure, leaves: Sequence[Any], /) -> Any: ...
def is_same_structure(a: Structure, b: Structure, /) -> int: ...
def new_builder(name: str, /) -> Builder: ...
def locate(builder: Builder, file: bytes, line: int, scope: str, /) -> None: ...
def add_parameter(builder: Builder, shape: Shape, /) -> Described: ...
def add_constant(builder: Builder, array: NDArray[Any], /) -> Described: ...
def add_op(
    builder: Builder,
    op: str,
    operands: Sequence[Expr],
    attributes: Sequence[tuple[str, str]],
    regions: Sequence[tuple[Sequence[np.dtype[Any]], _Region]],
    declared: Sequence[Shape],
    /,
) -> list[Described]: ...
def add_while(
    builder: Builder, initial: Sequence[Expr], condition: _Region, body: _Region, /
) -> list[Described]: ...
def add_conditional(
    builder: Builder, selector: Expr, branches: Sequence[_Region], /
) -> list[Described]: ...
def build(builder: Builder, results: Sequence[Expr], /) -> Program: ...
