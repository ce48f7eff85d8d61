"""A function that handlers can override. Its calls are native, in src/python/dispatch.cc."""

import functools
import inspect
import sys
import threading
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, overload

from tenfold import _core
from tenfold.dispatch._catalog import Catalog, F, Function
from tenfold.dispatch._checkers import Match, TypeChecker, all_of, is_dispatchable
from tenfold.dispatch._global import global_dispatchers
from tenfold.dispatch._signatures import name_of, parameter_list, positional_names

all_ops = Catalog()


class _Nesting(threading.local):
    # A built-in op is one op to its fallbacks, whichever others it is made of.
    is_within_built_in = False


nesting = _Nesting()


@dataclass(frozen=True)
class Rule:
    """One signature of a handler."""

    handler: Function
    # The handler, with the op's parameters.
    call: Function
    annotations: Mapping[str, Any]
    checkers: Mapping[str, TypeChecker]
    # A handler for all elementwise ops gives way to one for this op alone.
    is_general: bool

    def matches(self, arguments: Mapping[str, Any]) -> bool:
        matches = [checker.check(arguments[name]) for name, checker in self.checkers.items()]
        return all_of(matches) is Match.DISPATCHABLE


@dataclass(frozen=True)
class Fallback:
    handler: Function
    # Takes `args` and `kwargs`, and returns the result or NotImplemented.
    attempt: Callable[[tuple[Any, ...], dict[str, Any]], Any]


class Op(_core.DispatchedCalls):
    __qualname__: str

    def __init__(self, function: Function, iterable_parameters: Sequence[str]) -> None:
        functools.update_wrapper(self, function)
        self.signature = inspect.signature(function)
        self.rules: tuple[Rule, ...] = ()
        self.fallbacks: tuple[Fallback, ...] = ()
        self._iterables = _iterable_positions(function, self.signature, iterable_parameters)
        _core.set_function(self, function, self._iterables)

    def __get__(self, instance: Any, owner: type | None = None) -> Function:
        return self if instance is None else types.MethodType(self, instance)

    def __repr__(self) -> str:
        return f"<op {name_of(inspect.unwrap(self))}>"

    def __reduce__(self) -> str:
        """Pickles and copies refer to it by name, as for a function."""
        return str(getattr(self, "__name__", ""))

    def handlers(self) -> list[Function]:
        return [rule.handler for rule in self.rules] + [each.handler for each in self.fallbacks]

    def set_rules(self, rules: Iterable[Rule]) -> None:
        self.rules = tuple(rules)
        _core.forget_choices(self, bool(self.rules))

    def _listed(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Handlers are chosen by looking at the items, which would use up a generator."""
        ordered, named = list(args), dict(kwargs)
        for position, name in self._iterables:
            if position < len(ordered):
                ordered[position] = _as_list(ordered[position])
            elif name in named:
                named[name] = _as_list(named[name])
        return tuple(ordered), named

    def _choose(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Function | None:
        """The handler for a call. It is asked once for each combination of types."""
        try:
            bound = self.signature.bind(*args, **kwargs)
        except TypeError:
            return None  # The function itself says what is wrong.
        bound.apply_defaults()
        matching = [rule for rule in self.rules if rule.matches(bound.arguments)]
        best = [rule for rule in matching if not rule.is_general] or matching
        for rule in best[1:]:
            if rule.handler != best[0].handler:
                raise ValueError(
                    f"two handlers match this call of {name_of(self)}:"
                    f" {name_of(best[0].handler)} and {name_of(rule.handler)}"
                )
        return best[0].call if best else None

    def _fall_back(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """The result of a call that the function rejected, or NotImplemented."""
        if nesting.is_within_built_in:
            return NotImplemented
        for fallback in self.fallbacks:
            if (result := fallback.attempt(args, kwargs)) is not NotImplemented:
                return result
        for dispatcher in list(global_dispatchers.values()):
            if (result := dispatcher.handle(self, args, kwargs)) is not NotImplemented:
                return result
        return NotImplemented


def _as_list(value: Any) -> Any:
    is_whole = isinstance(value, list | tuple | str) or is_dispatchable(type(value))
    is_array = hasattr(type(value), "__array__")
    return list(value) if isinstance(value, Iterable) and not (is_whole or is_array) else value


def _iterable_positions(
    function: Function, signature: inspect.Signature, names: Sequence[str]
) -> list[tuple[int, str]]:
    positions = {name: position for position, name in enumerate(positional_names(signature))}
    for name in names:
        if name not in signature.parameters:
            raise ValueError(
                f"iterable_parameters has {name!r}, but {name_of(function)} has the parameters"
                f" {parameter_list(signature)}"
            )
    return [(positions.get(name, sys.maxsize), name) for name in names]


def _op_within(function: Any) -> Op | None:
    found = inspect.unwrap(function, stop=lambda wrapper: isinstance(wrapper, Op))
    return found if isinstance(found, Op) else None


def op_of(api: Any) -> Op:
    """Looks through the decorators that are around it."""
    op = _op_within(api)
    if op is None:
        raise ValueError(
            f"{name_of(api)} does not support dispatch. Decorate it with add_dispatch_support"
        )
    return op


@overload
def add_dispatch_support(target: F, iterable_parameters: Sequence[str] | None = None) -> F: ...
@overload
def add_dispatch_support(
    target: None = None, iterable_parameters: Sequence[str] | None = None
) -> Callable[[F], F]: ...
def add_dispatch_support(target: Any = None, iterable_parameters: Any = None) -> Any:
    """Makes a function an op that handlers can override, with the same name and signature.

    An iterable given for one of `iterable_parameters` is read once, and passed on as a list.
    """
    names = () if iterable_parameters is None else iterable_parameters
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"iterable_parameters must be a list or tuple of names, but got {names!r}")
    if target is None:
        return functools.partial(add_dispatch_support, iterable_parameters=names)
    if not callable(target):
        raise TypeError(f"add_dispatch_support takes a function, but got {target!r}")
    if _op_within(target) is not None:
        raise ValueError(f"{name_of(target)} already has dispatch support")
    op = Op(target, names)
    all_ops.add(op, op.signature)
    return op
