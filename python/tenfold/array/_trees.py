"""The containers that may hold a compiled function's arrays, besides tuples, lists and dicts.

A class joins them with two methods. `__tenfold_flatten__(self)` returns a tuple of its children
and a hashable value for all else, and the class method `__tenfold_unflatten__(static, children)`
makes an instance from those.
"""

import dataclasses
import enum
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from tenfold import _core
from tenfold.array._array import Array

# A container's children, then `rebuild(static, children)` and its `static`.
_Parts = tuple[tuple[Any, ...], Callable[[Any, tuple[Any, ...]], Any], Any]


def is_container(value: Any) -> bool:
    """Frozen dataclasses count, since nothing can change behind the compiled code's back."""
    kind = type(value)
    is_frozen = dataclasses.is_dataclass(kind) and kind.__dataclass_params__.frozen  # type: ignore[attr-defined]
    return is_frozen or hasattr(kind, "__tenfold_flatten__") or _is_named_tuple(value)


def _is_named_tuple(value: Any) -> bool:
    return isinstance(value, tuple) and hasattr(value, "_make")


class Static:
    """Passes through `jit` as a static value, and comes out as that value."""

    def __init__(self, value: Hashable) -> None:
        self._value = value

    def __tenfold_flatten__(self) -> tuple[tuple[()], Hashable]:
        return (), self._value

    @classmethod
    def __tenfold_unflatten__(cls, value: Hashable, children: tuple[()]) -> Hashable:
        return value


def _dataclass_parts(value: Any) -> _Parts:
    fields = [field.name for field in dataclasses.fields(value) if hasattr(value, field.name)]
    children = {name: getattr(value, name) for name in fields}
    # What __post_init__ has added is often a size, or something that is no container.
    for name, extra in getattr(value, "__dict__", {}).items():
        is_data = isinstance(extra, float | complex | tuple | np.generic) or is_container(extra)
        children.setdefault(
            name, extra if is_data or not isinstance(extra, Hashable) else Static(extra)
        )
    return tuple(children.values()), _rebuild_dataclass, (type(value), tuple(children))


def _decompose(value: Any) -> _Parts | NDArray[Any] | Array:
    kind = type(value)
    if hasattr(kind, "__tenfold_flatten__"):
        children, static = value.__tenfold_flatten__()
        return tuple(children), _rebuild_custom, (kind, static)
    if _is_named_tuple(value):
        return tuple(value), _rebuild_named_tuple, kind
    if kind is OrderedDict:
        return tuple(value.values()), _rebuild_ordered_dict, tuple(value)
    if dataclasses.is_dataclass(kind):
        return _dataclass_parts(value)
    if isinstance(value, enum.Enum | np.dtype | type):
        return (), _rebuild_constant, value
    if isinstance(value, np.generic):
        return Array._of(np.asarray(value))
    if isinstance(value, np.memmap):
        return np.asarray(value)
    if hasattr(kind, "__dlpack__") and not isinstance(value, np.ndarray):
        return np.from_dlpack(value)
    raise TypeError(
        f"expected arrays, numbers or containers of them, but got a {kind.__qualname__}. If it is"
        " an argument, name it in static_argnames, or make its class an ExtensionType"
    )


def _rebuild_custom(static: tuple[Any, Hashable], children: tuple[Any, ...]) -> Any:
    return static[0].__tenfold_unflatten__(static[1], children)


def _rebuild_named_tuple(kind: Any, children: tuple[Any, ...]) -> Any:
    return kind._make(children)


def _rebuild_ordered_dict(keys: tuple[Any, ...], children: tuple[Any, ...]) -> Any:
    return OrderedDict(zip(keys, children))


def _rebuild_dataclass(static: tuple[type, tuple[str, ...]], children: tuple[Any, ...]) -> Any:
    """Without its constructor, whose checks may need the elements."""
    instance: Any = object.__new__(static[0])
    for name, child in zip(static[1], children):
        object.__setattr__(instance, name, child)
    return instance


def _rebuild_constant(value: Any, children: tuple[()]) -> Any:
    return value


def _refuse_static(value: Any) -> NoReturn:
    raise TypeError(
        f"a static argument or field must be hashable, but this {type(value).__qualname__} is not."
        " Use a tuple for a list, and pass arrays as ordinary arguments"
    )


_core.set_up_trees(_decompose, _refuse_static)
