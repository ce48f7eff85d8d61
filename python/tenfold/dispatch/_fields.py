"""Checks and converts the value of an ExtensionType's field, as its annotation says."""

import contextlib
import typing
from collections.abc import Mapping
from typing import Any

from tenfold.array._array import Array
from tenfold.array._operands import TensorLike, operand
from tenfold.array._tracing import is_weak, with_weakness
from tenfold.dispatch._checkers import is_numpy_array, is_union, item_annotation

# The narrower numbers that each annotation admits, as for a type checker.
_NUMBERS: dict[Any, tuple[type, ...]] = {float: (int, float), complex: (int, float, complex)}


def holds_arrays(annotation: Any) -> bool:
    """A field that does not is static."""
    is_container = hasattr(annotation, "__tenfold_flatten__")
    parts = typing.get_args(annotation)
    return _is_array(annotation) or is_container or any(map(holds_arrays, parts))


def _is_array(annotation: Any) -> bool:
    return annotation is Array or annotation is TensorLike or is_numpy_array(annotation)


def converted(value: Any, annotation: Any) -> Any:
    """Arrays become `Array` and lists become tuples. A value that does not fit is a TypeError."""
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if _is_array(annotation):
        return _own_array(value)
    if is_union(annotation):
        return _converted_to_one(value, annotation)
    if isinstance(value, list | tuple):
        if (item := item_annotation(annotation)) is not None:
            return tuple(converted(each, item) for each in value)
        if origin is tuple and len(parts) == len(value):
            return tuple(map(converted, value, parts))
        if annotation in (list, tuple):
            return tuple(value)
    if isinstance(value, Mapping) and origin in (dict, Mapping):
        return {key: converted(each, parts[1]) for key, each in value.items()}
    if isinstance(value, _NUMBERS.get(annotation, ())):
        return annotation(value)
    if origin is tuple or not _admits(origin or annotation, parts, value):
        raise _misfit(value, annotation)
    return value


def _admits(kind: Any, parts: tuple[Any, ...], value: Any) -> bool:
    if kind is typing.Literal:
        return value in parts
    return kind is Any or not isinstance(kind, type) or isinstance(value, kind)


def _own_array(value: Any) -> Array:
    """A new Array, so that assigning to the elements of the given one leaves the field alone."""
    array = value.copy() if isinstance(value, Array) else operand(value)
    return with_weakness(array, False) if is_weak(array) else array


def _converted_to_one(value: Any, union: Any) -> Any:
    options = typing.get_args(union)
    for option in sorted(options, key=lambda option: option is not type(value)):
        with contextlib.suppress(TypeError, ValueError):
            return converted(value, option)
    raise _misfit(value, union)


def _misfit(value: Any, annotation: Any) -> TypeError:
    wanted = annotation.__qualname__ if isinstance(annotation, type) else annotation
    return TypeError(f"expected {wanted}, but got {type(value).__qualname__}")
