"""Turns the signatures that users give into an op's rules."""

import inspect
import types
import typing
from collections.abc import Mapping
from inspect import Parameter
from typing import Any

from tenfold.dispatch._catalog import Function
from tenfold.dispatch._checkers import (
    ListOf,
    TypeChecker,
    classes_in,
    is_dispatchable,
    make_type_checker,
)
from tenfold.dispatch._op import Op, Rule
from tenfold.dispatch._signatures import name_of, parameter_list, positional_names


def make_rule(
    op: Op, handler: Function, call: Function, annotations: dict[str, Any], is_general: bool = False
) -> Rule:
    checkers = {name: _checker(op, name, annotation) for name, annotation in annotations.items()}
    return Rule(handler, call, annotations, checkers, is_general)


def _checker(op: Op, name: str, annotation: Any) -> TypeChecker:
    """As in Python, the type for `*arrays` is that of each of them."""
    checker = make_type_checker(annotation)
    is_variadic = op.signature.parameters[name].kind is Parameter.VAR_POSITIONAL
    return ListOf(checker) if is_variadic else checker


def checked_signature(op: Op, signature: Any) -> dict[str, Any]:
    """With names in the place of positions."""
    if not isinstance(signature, Mapping) or not all(isinstance(k, str | int) for k in signature):
        raise TypeError(
            "a signature must be a dict from parameter names or positions to types, but got"
            f" {signature!r}"
        )
    if not signature:
        raise ValueError(f"a signature for {name_of(op)} is empty, so no call would match it")
    annotations = {_parameter_name(op, key): annotation for key, annotation in signature.items()}
    if len(annotations) < len(signature):
        raise ValueError(f"the signature {signature!r} has a parameter by both name and position")
    for annotation in annotations.values():
        make_type_checker(annotation)
    return annotations


def _parameter_name(op: Op, key: Any) -> str:
    name: str = dict(enumerate(positional_names(op.signature))).get(key, key)
    if name not in op.signature.parameters:
        raise ValueError(
            f"a signature has the unknown parameter {key!r}: {name_of(op)} has"
            f" {parameter_list(op.signature)}"
        )
    if _is_keyword_only(op, name):
        raise ValueError(
            f"a signature has {name!r}, which is keyword-only in {name_of(op)}. Only positional"
            " parameters can choose a handler"
        )
    return name


def _is_keyword_only(op: Op, name: str) -> bool:
    return op.signature.parameters[name].kind >= Parameter.KEYWORD_ONLY


def annotated_signature(op: Op, handler: Function) -> dict[str, Any]:
    """Options may be annotated for a type checker's sake, so those are passed over."""

    def chooses(name: str, annotation: Any) -> bool:
        is_positional = name in op.signature.parameters and not _is_keyword_only(op, name)
        return is_positional or any(map(is_dispatchable, classes_in(annotation)))

    signature = {name: hint for name, hint in _annotations(handler).items() if chooses(name, hint)}
    if not signature:
        raise ValueError(
            f"dispatch_for_api needs at least one signature for {name_of(op)}: give a dict of"
            f" types, or annotate the positional parameters of {name_of(handler)}"
        )
    return checked_signature(op, signature)


def _annotations(handler: Function) -> dict[str, Any]:
    parameters = inspect.signature(handler).parameters.values()
    written = {p.name: p.annotation for p in parameters if p.annotation is not Parameter.empty}
    # typing evaluates what is written as a string, and takes any object that has annotations.
    holder = types.SimpleNamespace(__annotations__=written)
    try:
        return typing.get_type_hints(holder, getattr(inspect.unwrap(handler), "__globals__", {}))
    except NameError as error:
        raise ValueError(f"cannot read the annotations of {name_of(handler)}: {error}") from None
