"""Makes an op of a function that is written for traced arrays."""

import functools
import inspect
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, overload

import numpy as np

from tenfold._scopes import name_scope
from tenfold.array._array import Array, Operand
from tenfold.array._jit import Compiled
from tenfold.array._operands import checked
from tenfold.array._tracing import elements_of, is_tracing, traced
from tenfold.array._trees import Static
from tenfold.dispatch._op import add_dispatch_support, nesting

_F = TypeVar("_F", bound=Callable[..., Any])
_Prepare = Callable[[Any], Any]


def _unshared(result: Any, operands: Sequence[Any]) -> Any:
    """An op's result as new arrays, though it may have been made of views of the operands."""
    if type(result) is not Array:
        if not isinstance(result, tuple):
            return result
        items = [_unshared(item, operands) for item in result]
        return getattr(result, "_make", tuple)(items)
    if is_tracing():
        fresh = traced(result)
        fresh._is_scalar = result.ndim > 0 or result._is_scalar
        return fresh
    elements = elements_of(result)
    is_own = elements.flags.c_contiguous and elements.flags.writeable
    given = (elements_of(x) for x in operands if isinstance(x, Array | np.ndarray))
    if is_own and not any(np.may_share_memory(elements, other) for other in given):
        return result
    return result.copy()


def _as_argument(value: Any) -> Any:
    if type(value) is Array or value is None:
        return value
    value = checked(value)
    return Static(value) if type(value) is int and not -(2**63) <= value < 2**63 else value


def _as_arguments(values: Any) -> Any:
    return [_as_argument(value) for value in values]


def _as_static(value: Any) -> Any:
    if type(value) is list or type(value) is tuple:
        return tuple(map(_as_static, value))
    if type(value) is Array or type(value) is np.ndarray:
        return value.item() if value.ndim == 0 else tuple(map(operator.index, value))
    return value


def _preparation(parameter: inspect.Parameter) -> _Prepare:
    if parameter.annotation in (Operand, Operand | None):
        return _as_argument
    return _as_arguments if parameter.annotation == Sequence[Operand] else _as_static


def _eager(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` under `jit`, with all but its operands static."""
    parameters = inspect.signature(function).parameters.values()
    by_name = {parameter.name: _preparation(parameter) for parameter in parameters}
    in_order = [by_name[p.name] for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]

    @functools.wraps(function)
    def unshared(*args: Any, **kwargs: Any) -> Any:
        return _unshared(function(*args, **kwargs), ())

    compiled = Compiled(
        unshared,
        frozenset(i for i, prepare in enumerate(in_order) if prepare is _as_static),
        frozenset(name for name, prepare in by_name.items() if prepare is _as_static),
    )

    def call(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        prepared = [prepare(value) for prepare, value in zip(in_order, args)]
        if len(args) > len(in_order):
            prepared += map(_as_argument, args[len(in_order) :])
        if not kwargs:
            return compiled(*prepared)
        named = {name: by_name.get(name, _as_static)(value) for name, value in kwargs.items()}
        return compiled(*prepared, **named)

    return call


@overload
def op(function: _F, /) -> _F: ...
@overload
def op(
    *, compiled: bool = True, within: str = "", view: bool | Callable[..., Any] = False
) -> Callable[[_F], _F]: ...
def op(
    function: Any = None, /, *, compiled: bool = True, within: str = "", view: Any = False
) -> Any:
    """Gives a function dispatch support, and makes its parameter `name` a name scope.

    Outside a trace it is run by `jit`, unless `compiled` is false. Its operands are the parameters
    annotated with `Operand`. `within` is the namespace in its canonical name. It gives new arrays,
    unless `view` is true, or is a function that gives a view for the same arguments, or None.
    """
    if function is None:
        return functools.partial(op, compiled=compiled, within=within, view=view)
    eager = _eager(function) if compiled else None

    @functools.wraps(function)
    def run(*args: Any, name: str | None = None, **kwargs: Any) -> Any:
        if name is not None:
            with name_scope(name):
                return run(*args, **kwargs)
        was_within, nesting.is_within_built_in = nesting.is_within_built_in, True
        try:
            if callable(view) and (shared := view(*args, **kwargs)) is not None:
                return shared
            if eager is not None and not is_tracing():
                return eager(args, kwargs)
            result = function(*args, **kwargs)
            if view is True or was_within:
                return result
            return _unshared(result, (*args, *kwargs.values()))
        finally:
            nesting.is_within_built_in = was_within

    run.__qualname__ = f"{within}.{function.__name__}" if within else function.__name__
    run.__module__ = f"tenfold.array.{within}" if within else "tenfold.array"
    parameters = inspect.signature(function).parameters.values()
    sequences = [p.name for p in parameters if p.annotation == Sequence[Operand]]
    return add_dispatch_support(run, iterable_parameters=sequences)
