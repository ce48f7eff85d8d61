"""Handlers for one op that are tried after it has rejected its arguments."""

import inspect
from collections.abc import Callable
from typing import Any

from tenfold.dispatch._catalog import F, Function
from tenfold.dispatch._op import Fallback, Op, op_of
from tenfold.dispatch._signatures import (
    call_by_names,
    mismatch,
    name_of,
    require_callable,
    required_names,
)


def dispatch_for_types(op: Function, *types: type) -> Callable[[F], F]:
    """Makes the decorated function handle the calls that `op` rejects, if they involve `types`.

    An op rejects a call by raising TypeError or ValueError. An argument, or an item of a list or
    tuple among them, must then be of one of the classes, which need not be dispatchable. The
    handler has the op's required parameters, and may add or omit optional ones.
    """
    target = op_of(op)
    if not types or not all(isinstance(kind, type) for kind in types):
        raise TypeError(f"dispatch_for_types takes one or more classes, but got {types!r}")

    def register(handler: F) -> F:
        require_callable(handler)
        if required_names(inspect.signature(handler)) != required_names(target.signature):
            raise mismatch(handler, target, "The required ones must be the same")
        target.fallbacks += (_fallback(target, handler, types),)
        return handler

    return register


def _fallback(op: Op, handler: Function, types: tuple[type, ...]) -> Fallback:
    own = inspect.signature(handler)
    added = own.parameters.keys() - op.signature.parameters.keys()
    omitted = op.signature.parameters.keys() - own.parameters.keys()

    def attempt(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if not any(_involves(value, types) for value in (*args, *kwargs.values())):
            return NotImplemented
        shared = {name: value for name, value in kwargs.items() if name not in added}
        arguments = op.signature.bind(*args, **shared).arguments
        for name in omitted & arguments.keys():
            if not _is_default(arguments.pop(name), op.signature.parameters[name].default):
                raise TypeError(
                    f"this call of {name_of(op)} sets {name!r}, which its handler"
                    f" {name_of(handler)} does not take"
                )
        arguments.update({name: kwargs[name] for name in added & kwargs.keys()})
        return call_by_names(handler, own, arguments)

    return Fallback(handler, attempt)


def _involves(value: Any, types: tuple[type, ...]) -> bool:
    items = value if isinstance(value, list | tuple) else ()
    return isinstance(value, types) or any(isinstance(item, types) for item in items)


def _is_default(value: Any, default: Any) -> bool:
    return value is default or (type(value) is type(default) and (value == default) is True)
