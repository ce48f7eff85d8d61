"""Adds, finds and removes the handlers that are chosen by the types of the arguments."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from tenfold.dispatch._catalog import F, Function
from tenfold.dispatch._checkers import classes_in, dispatchable_types, is_dispatchable
from tenfold.dispatch._elementwise import forget_elementwise_handler
from tenfold.dispatch._op import Op, all_ops, op_of
from tenfold.dispatch._rules import annotated_signature, checked_signature, make_rule
from tenfold.dispatch._signatures import adapted, name_of, require_callable

_Class = TypeVar("_Class", bound=type)


def _ops() -> list[Op]:
    return [op_of(api) for api in all_ops.apis]


def register_dispatchable_type(cls: _Class) -> _Class:
    """Lets a class and its subclasses choose handlers, as an ExtensionType does."""
    if not isinstance(cls, type):
        raise TypeError(f"register_dispatchable_type takes a class, but got {cls!r}")
    if is_dispatchable(cls):
        raise ValueError(f"{cls.__qualname__} or one of its bases is already dispatchable")
    dispatchable_types.append(cls)
    for op in _ops():
        op.set_rules(op.rules)  # Its rules may match more calls now.
    return cls


@all_ops.listed_by
def dispatch_for_api(api: Function, *signatures: Mapping[Any, Any]) -> Callable[[F], F]:
    """Makes the decorated function handle the calls of `api` that match one of the signatures.

    A signature maps parameter names or positions to types, and by default is the handler's
    annotations. A call matches only if one of those arguments has a dispatchable type. The handler
    has the op's parameters, or `*args, **kwargs`. If it leaves out `name`, that becomes a name
    scope around it.
    """
    op = op_of(api)
    given = [checked_signature(op, signature) for signature in signatures]

    def register(handler: F) -> F:
        require_callable(handler)
        call = adapted(handler, op)
        annotations = given or [annotated_signature(op, handler)]
        op.set_rules([*op.rules, *(make_rule(op, handler, call, each) for each in annotations)])
        return handler

    return register


def unregister_dispatch_for(handler: Function) -> None:
    """Removes a handler from every op, whichever of the decorators registered it."""
    was_registered = forget_elementwise_handler(handler)
    for op in _ops():
        if handler in op.handlers():
            was_registered = True
            op.set_rules(rule for rule in op.rules if rule.handler != handler)
            op.fallbacks = tuple(each for each in op.fallbacks if each.handler != handler)
    if not was_registered:
        raise ValueError(f"{name_of(handler)} was never registered as a handler")


def apis_with_type_based_dispatch() -> list[Function]:
    """Every op that `dispatch_for_api` can override, in the order of their canonical names."""
    return sorted(all_ops.apis, key=name_of)


def type_based_dispatch_signatures_for(cls: type) -> dict[Function, list[dict[str, Any]]]:
    """The signatures that mention a class, for each op that has some."""
    found: dict[Function, list[dict[str, Any]]] = {}
    for op in _ops():
        for rule in op.rules:
            if any(cls in classes_in(annotation) for annotation in rule.annotations.values()):
                found.setdefault(op, []).append(dict(rule.annotations))
    return found
