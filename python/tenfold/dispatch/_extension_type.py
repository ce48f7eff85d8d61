"""The base class for users' types that hold arrays."""

import dataclasses
import typing
from collections.abc import Hashable
from typing import Any, Self

from tenfold.array._operators import Operators
from tenfold.dispatch._fields import converted, holds_arrays
from tenfold.dispatch._handlers import register_dispatchable_type


@register_dispatchable_type
@typing.dataclass_transform(
    eq_default=False, frozen_default=True, field_specifiers=(dataclasses.field,)
)
class ExtensionType(Operators):
    """An immutable dataclass that passes through jit and loops, and can have handlers.

    A field whose annotation mentions `Array` or another ExtensionType holds arrays. Any other is
    static: it must be hashable, and jit compiles once for each of its values. The operators call
    the ops, so `a + b` reaches the handler for `add`.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        dataclasses.dataclass(eq=False)(cls)

    def __setattr__(self, name: str, value: Any) -> None:
        """The constructor sets each field once, and so nothing can be set after it."""
        layout, owner = _layout(type(self)), type(self).__qualname__
        if name not in layout.annotations or name in vars(self):
            raise dataclasses.FrozenInstanceError(f"cannot set {name!r}: {owner} is immutable")
        try:
            value = converted(value, layout.annotations[name])
            if name in layout.static:
                hash(value)
        except (TypeError, ValueError) as error:
            kind = "static field" if name in layout.static else "field"
            raise TypeError(f"the {kind} {owner}.{name} cannot take its value: {error}") from None
        vars(self)[name] = value

    def __delattr__(self, name: str) -> None:
        owner = type(self).__qualname__
        raise dataclasses.FrozenInstanceError(f"cannot delete {name!r}: {owner} is immutable")

    def __bool__(self) -> bool:
        """Else `if a < b` would always pass."""
        raise TypeError(f"a {type(self).__qualname__} has no truth value. Test one of its fields")

    def __tenfold_flatten__(self) -> tuple[tuple[Any, ...], Hashable]:
        layout = _layout(type(self))
        children = tuple([getattr(self, name) for name in layout.dynamic])
        return children, tuple([getattr(self, name) for name in layout.static])

    @classmethod
    def __tenfold_unflatten__(cls, static: tuple[Any, ...], children: tuple[Any, ...]) -> Self:
        """Without the constructor, whose work is done already."""
        layout, instance = _layout(cls), object.__new__(cls)
        vars(instance).update(zip(layout.dynamic + layout.static, children + static))
        return instance


class _Layout(typing.NamedTuple):
    annotations: dict[str, Any]
    dynamic: tuple[str, ...]
    static: tuple[str, ...]


def _layout(cls: type[Any]) -> _Layout:
    """Found at the first use, since an annotation may name a class that is defined later."""
    if "__tenfold_layout__" not in vars(cls):
        cls.__tenfold_layout__ = _read_layout(cls)
    layout: _Layout = cls.__tenfold_layout__
    return layout


def _read_layout(cls: type[Any]) -> _Layout:
    try:
        hints = typing.get_type_hints(cls, localns={base.__name__: base for base in cls.__mro__})
    except NameError as error:
        raise TypeError(f"cannot read the annotations of {cls.__qualname__}: {error}") from None
    annotations = {field.name: hints[field.name] for field in dataclasses.fields(cls)}
    dynamic = tuple(name for name, annotation in annotations.items() if holds_arrays(annotation))
    return _Layout(annotations, dynamic, tuple(name for name in annotations if name not in dynamic))
