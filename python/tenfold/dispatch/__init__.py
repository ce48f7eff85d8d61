"""Lets other types work through the ops of tenfold.array."""

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, overload

_F = TypeVar("_F", bound=Callable[..., Any])
_unary: list[Callable[..., Any]] = []
_binary: list[Callable[..., Any]] = []


@overload
def add_dispatch_support(target: _F, iterable_parameters: Sequence[str] | None = None) -> _F: ...
@overload
def add_dispatch_support(
    target: None = None, iterable_parameters: Sequence[str] | None = None
) -> Callable[[_F], _F]: ...
def add_dispatch_support(target: Any = None, iterable_parameters: Any = None) -> Any:
    """Wraps a function as an op. The arguments for `iterable_parameters` arrive as sequences."""
    if target is None:
        return functools.partial(add_dispatch_support, iterable_parameters=iterable_parameters)
    names = list(inspect.signature(target).parameters)

    def listed(name: str, value: Any) -> Any:
        is_lazy = name in (iterable_parameters or ()) and isinstance(value, Iterator)
        return list(value) if is_lazy else value

    @functools.wraps(target)
    def op(*args: Any, **kwargs: Any) -> Any:
        if iterable_parameters:
            args = (*map(listed, names, args), *args[len(names) :])
            kwargs = {name: listed(name, value) for name, value in kwargs.items()}
        return target(*args, **kwargs)

    return op


def register_unary_elementwise_api(api: _F) -> _F:
    """Declares that an op works on each element of its first argument."""
    _unary.append(api)
    return api


def register_binary_elementwise_api(api: _F) -> _F:
    """Declares that an op works on each pair of elements of its first two arguments."""
    _binary.append(api)
    return api
