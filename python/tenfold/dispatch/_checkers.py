"""Whether a value matches an annotation.

An answer may depend only on the types of the value and of the items in its lists, since
src/python/dispatch.cc remembers it by those.
"""

import enum
import functools
import types
import typing
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

dispatchable_types: list[type] = []


def is_dispatchable(kind: type) -> bool:
    return issubclass(kind, tuple(dispatchable_types))


class Match(enum.IntEnum):
    NONE = 0
    PLAIN = 1
    DISPATCHABLE = 2


def all_of(matches: Sequence[Match]) -> Match:
    """Every part must match, and one dispatchable part is enough."""
    return max(matches, default=Match.PLAIN) if all(matches) else Match.NONE


class TypeChecker(Protocol):
    def check(self, value: Any) -> Match: ...


@dataclass(frozen=True)
class _Instance:
    kind: type

    def check(self, value: Any) -> Match:
        if not isinstance(value, self.kind):
            return Match.NONE
        return Match.DISPATCHABLE if is_dispatchable(type(value)) else Match.PLAIN


@dataclass(frozen=True)
class _AnyOf:
    options: tuple[TypeChecker, ...]

    def check(self, value: Any) -> Match:
        return max(option.check(value) for option in self.options)


@dataclass(frozen=True)
class ListOf:
    item: TypeChecker

    def check(self, value: Any) -> Match:
        if not isinstance(value, list | tuple):
            return Match.NONE
        return all_of([self.item.check(item) for item in value])


def make_type_checker(annotation: Any) -> TypeChecker:
    """The checker for an annotation, which is the same object each time.

    Its `check(value)` is 0 for no match, 1 for a match, and 2 for one with a dispatchable type.
    """
    if not isinstance(annotation, Hashable):
        raise _unsupported(annotation)
    return _cached_checker(annotation)


@functools.cache
def _cached_checker(annotation: Any) -> TypeChecker:
    if is_union(annotation):
        return _AnyOf(tuple(map(make_type_checker, typing.get_args(annotation))))
    if (item := item_annotation(annotation)) is not None:
        return ListOf(make_type_checker(item))
    if is_numpy_array(annotation):
        return _Instance(np.ndarray)
    if annotation is None:
        return _Instance(types.NoneType)
    if annotation is Any:
        return _Instance(object)
    if isinstance(annotation, type):
        return _Instance(annotation)
    raise _unsupported(annotation)


def _unsupported(annotation: Any) -> ValueError:
    return ValueError(
        f"dispatch does not support the annotation {annotation!r}. Use a class, TensorLike, or a"
        " union, optional or list of those"
    )


def is_union(annotation: Any) -> bool:
    return typing.get_origin(annotation) in (typing.Union, types.UnionType)


def is_numpy_array(annotation: Any) -> bool:
    return (typing.get_origin(annotation) or annotation) in (np.ndarray, NDArray)


def item_annotation(annotation: Any) -> Any:
    """T for `list[T]`, `Sequence[T]` and `tuple[T, ...]`, and None for all else."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    is_list = origin in (list, Sequence) and len(arguments) == 1
    return arguments[0] if is_list or (origin is tuple and arguments[1:] == (...,)) else None


def classes_in(annotation: Any) -> Iterator[type]:
    if isinstance(annotation, type):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from classes_in(argument)
