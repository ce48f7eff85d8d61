"""Handlers that cover all the elementwise ops with one operand, or all those with two."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from tenfold._scopes import name_scope
from tenfold.dispatch._catalog import Catalog, F, Function
from tenfold.dispatch._checkers import make_type_checker
from tenfold.dispatch._op import op_of
from tenfold.dispatch._rules import make_rule
from tenfold.dispatch._signatures import (
    call_by_names,
    name_of,
    parameter_list,
    positional_names,
    require_callable,
)


class _Family(Catalog):
    """Every handler is attached to every op, whichever came first."""

    def __init__(self, kind: str, operands: tuple[str, ...]) -> None:
        super().__init__()
        self._kind = kind
        self._operands = operands
        self.handlers: dict[tuple[Any, ...], Function] = {}

    def add_api(self, api: Function) -> None:
        op = op_of(api)
        if len(positional_names(op.signature)) < len(self._operands):
            raise ValueError(
                f"a {self._kind} elementwise op starts with ({', '.join(self._operands)}), but"
                f" {name_of(api)} has the parameters {parameter_list(op.signature)}"
            )
        if api in self.apis:
            raise ValueError(f"{name_of(api)} is already a {self._kind} elementwise op")
        self.add(api, op.signature)
        for annotations, handler in self.handlers.items():
            _attach(handler, api, annotations)

    def decorator_for(self, *annotations: Any) -> Callable[[F], F]:
        for annotation in annotations:
            make_type_checker(annotation)

        def register(handler: F) -> F:
            self._check_parameters(handler)
            if annotations in self.handlers:
                raise ValueError(
                    f"{name_of(self.handlers[annotations])} is already the {self._kind}"
                    f" elementwise handler for {' and '.join(map(repr, annotations))}"
                )
            self.handlers[annotations] = handler
            for api in self.apis:
                _attach(handler, api, annotations)
            return handler

        return register

    def _check_parameters(self, handler: Function) -> None:
        require_callable(handler)
        signature, wanted = inspect.signature(handler), ("api_func", *self._operands)
        try:
            signature.bind(*wanted)
        except TypeError:
            raise ValueError(
                f"the handler {name_of(handler)} has the parameters {parameter_list(signature)},"
                f" but a {self._kind} elementwise handler takes ({', '.join(wanted)})"
            ) from None


def _attach(handler: Function, api: Function, annotations: tuple[Any, ...]) -> None:
    op = op_of(api)
    names = positional_names(op.signature)[: len(annotations)]

    def call(*args: Any, **kwargs: Any) -> Any:
        if len(args) == len(names) and not kwargs:
            return handler(api, *args)
        extras = op.signature.bind(*args, **kwargs).arguments
        operands = [extras.pop(name, op.signature.parameters[name].default) for name in names]
        with name_scope(extras.pop("name", None)):
            return handler(_with_extras(api, names, extras) if extras else api, *operands)

    rule = make_rule(op, handler, call, dict(zip(names, annotations)), is_general=True)
    op.set_rules([*op.rules, rule])


def _with_extras(api: Function, names: list[str], extras: dict[str, Any]) -> Function:
    """The op as a function of its operands alone."""

    @functools.wraps(api, updated=())
    def api_func(*operands: Any) -> Any:
        return call_by_names(api, op_of(api).signature, extras | dict(zip(names, operands)))

    return api_func


_unary = _Family("unary", ("x",))
_binary = _Family("binary", ("x", "y"))


@_unary.listed_by
def dispatch_for_unary_elementwise_apis(x_type: Any) -> Callable[[F], F]:
    """Makes the decorated `handler(api_func, x)` handle every unary elementwise op for a type.

    `api_func` is the op, with any further arguments of the call filled in.
    """
    return _unary.decorator_for(x_type)


@_binary.listed_by
def dispatch_for_binary_elementwise_apis(x_type: Any, y_type: Any) -> Callable[[F], F]:
    """Makes the decorated `handler(api_func, x, y)` handle every binary elementwise op for types.

    `api_func` is the op, with any further arguments of the call filled in.
    """
    return _binary.decorator_for(x_type, y_type)


def register_unary_elementwise_api(api: F) -> F:
    """Declares that an op works on each element of its first argument."""
    _unary.add_api(api)
    return api


def register_binary_elementwise_api(api: F) -> F:
    """Declares that an op works on each pair of elements of its first two arguments."""
    _binary.add_api(api)
    return api


def unary_elementwise_apis() -> list[Function]:
    """The ops that `dispatch_for_unary_elementwise_apis` covers."""
    return list(_unary.apis)


def binary_elementwise_apis() -> list[Function]:
    """The ops that `dispatch_for_binary_elementwise_apis` covers."""
    return list(_binary.apis)


def forget_elementwise_handler(handler: Function) -> bool:
    """Keeps it from the ops that are added later, and returns whether it was one."""
    was_one = False
    for family in (_unary, _binary):
        was_one |= handler in family.handlers.values()
        family.handlers = {key: each for key, each in family.handlers.items() if each != handler}
    return was_one
