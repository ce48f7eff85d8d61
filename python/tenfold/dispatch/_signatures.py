"""Compares a handler's parameters with its op's, and bridges the differences that are allowed."""

import inspect
from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any

from tenfold._scopes import name_scope

VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def name_of(function: Any) -> str:
    return getattr(function, "__qualname__", None) or repr(function)


def parameter_list(signature: Signature) -> str:
    """Such as `(x, *, axis=None)`."""
    bare = [p.replace(annotation=Parameter.empty) for p in signature.parameters.values()]
    return str(Signature(bare))


def positional_names(signature: Signature) -> list[str]:
    parameters = signature.parameters.values()
    return [p.name for p in parameters if p.kind <= Parameter.POSITIONAL_OR_KEYWORD]


def required_names(signature: Signature) -> list[str]:
    return [p.name for p in signature.parameters.values() if p.default is Parameter.empty]


def call_by_names(
    function: Callable[..., Any], signature: Signature, arguments: dict[str, Any]
) -> Any:
    """Passes each argument in the way that the signature asks for."""
    bound = signature.bind_partial()
    bound.arguments.update(arguments)
    return function(*bound.args, **bound.kwargs)


def require_callable(handler: Any) -> None:
    if not callable(handler):
        raise TypeError(f"a handler must be callable, but got {handler!r}")


def mismatch(handler: Any, api: Any, what: str) -> ValueError:
    own, wanted = (parameter_list(inspect.signature(f)) for f in (handler, api))
    return ValueError(
        f"the handler {name_of(handler)} has the parameters {own}, but {name_of(api)} has"
        f" {wanted}. {what}"
    )


def adapted(handler: Callable[..., Any], api: Callable[..., Any]) -> Callable[..., Any]:
    """The handler, made to take every call that the op takes."""
    own, wanted = inspect.signature(handler), inspect.signature(api)
    if _fits(own, list(wanted.parameters.values())):
        return _with_defaults(handler, own, wanted)
    if _fits(own, [p for p in wanted.parameters.values() if p.name != "name"]):
        return _with_name_scope(_with_defaults(handler, own, wanted), wanted)
    raise mismatch(handler, api, "They must be the same, except that `name` may be left out")


def _fits(signature: Signature, wanted: list[Parameter]) -> bool:
    """A handler's closing `**kwargs`, or `*args, **kwargs`, stand for the rest."""
    own = list(signature.parameters.values())
    if own and own[-1].kind is Parameter.VAR_KEYWORD:
        own = own[:-1]
        if own and own[-1].kind is Parameter.VAR_POSITIONAL:
            own.pop()
        elif any(p.kind < Parameter.KEYWORD_ONLY for p in wanted[len(own) :]):
            return False
        wanted = wanted[: len(own)]
    return len(own) == len(wanted) and all(map(_stands_for, own, wanted))


def _stands_for(own: Parameter, wanted: Parameter) -> bool:
    takes_either = own.kind is Parameter.POSITIONAL_OR_KEYWORD and wanted.kind not in VARIADIC
    return own.name == wanted.name and (own.kind is wanted.kind or takes_either)


def _with_defaults(
    handler: Callable[..., Any], own: Signature, wanted: Signature
) -> Callable[..., Any]:
    """Supplies the op's default wherever the handler has none."""
    required = required_names(own)
    defaults = {
        name: p.default
        for name, p in wanted.parameters.items()
        if name in required and p.default is not Parameter.empty
    }
    if not defaults:
        return handler
    positional = positional_names(own)

    def call(*args: Any, **kwargs: Any) -> Any:
        given = positional[: len(args)]
        missing = {name: value for name, value in defaults.items() if name not in given}
        return handler(*args, **(missing | kwargs))

    return call


def _with_name_scope(handler: Callable[..., Any], wanted: Signature) -> Callable[..., Any]:
    positional = positional_names(wanted)
    position = positional.index("name") if "name" in positional else None

    def call(*args: Any, **kwargs: Any) -> Any:
        if position is not None and position < len(args):
            name, args = args[position], args[:position] + args[position + 1 :]
        else:
            name = kwargs.pop("name", None)
        with name_scope(name):
            return handler(*args, **kwargs)

    return call
