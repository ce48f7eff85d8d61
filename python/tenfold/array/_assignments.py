"""Finds what traced code has assigned to containers, cells and attributes."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from typing import Any

from tenfold.array._array import Array
from tenfold.array._guards import (
    MISSING,
    Access,
    Place,
    Walk,
    contents_of,
    is_same,
    path_to,
    root_of,
)
from tenfold.array._values import TracingError


@dataclass
class Assignment:
    """What tracing changed in a list, a dict, a cell or an object's slots."""

    # Finds that holder again, from a call's positional and keyword arguments.
    find: Callable[[Any, Any], Any]
    # MISSING stands for an entry that is gone.
    changes: dict[Any, Any]


def assign(holder: Any, changes: dict[Any, Any]) -> None:
    for key, value in changes.items():
        if isinstance(holder, list):
            holder[key : len(holder) if value is MISSING else key + 1] = (
                [] if value is MISSING else [value]
            )
        elif isinstance(holder, dict) and value is MISSING:
            holder.pop(key, None)
        elif isinstance(holder, dict):
            holder.update({key: value})
        elif value is MISSING:
            object.__delattr__(holder, key)
        else:
            object.__setattr__(holder, key, value)


def _differences(old: dict[Any, Any], new: dict[Any, Any]) -> dict[Any, Any]:
    changed = {
        key: value for key, value in new.items() if not is_same(old.get(key, MISSING), value)
    }
    return changed | {key: MISSING for key in old if key not in new}


def name_of(place: Place, key: Any) -> Any:
    return place.name if key == "cell_contents" else key


class Holders:
    """The containers that a walk has met, as they were then."""

    def __init__(self, walk: Walk) -> None:
        self._steps, self._names = walk.steps, walk.names
        self._before = [(place, contents_of(place.value)) for place in walk.holders]

    def changes(self) -> Iterable[tuple[Place, dict[Any, Any], dict[Any, Any]]]:
        """Each that has changed, with its old contents and the differences."""
        for place, old in self._before:
            differences = _differences(old, contents_of(place.value)).items()
            changed = {
                key: new
                for key, new in differences
                if type(new) is not int or not self._names.is_counter(name_of(place, key))
            }
            if changed:
                yield place, old, changed

    def __contains__(self, holder: Any) -> bool:
        return any(place.value is holder for place, _ in self._before)

    def finder(self, place: Place) -> Callable[[Any, Any], Any]:
        path, root = path_to(self._steps, place.step), root_of(self._steps, place.step)
        if root.access is Access.ARGUMENTS:
            return lambda args, _: path(args)
        if root.access is Access.KEYWORDS:
            return lambda _, kwargs: path(kwargs)
        return lambda *_: path(root.key)


def _walk_of_arguments(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Walk:
    walk = Walk([], None, follows_code=False)
    walk.start_at(Access.ARGUMENTS, args)
    walk.start_at(Access.KEYWORDS, kwargs)
    walk.finish()
    return walk


class ArgumentContainers:
    def __init__(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], others: Container[Any]
    ) -> None:
        """`others` are objects that the function was given as they are."""
        self._holders, self._others = Holders(_walk_of_arguments(args, kwargs)), others

    def assignments(self) -> list[Assignment]:
        return [
            Assignment(self._holders.finder(place), changed)
            for place, _, changed in self._holders.changes()
            if place.value not in self._others
        ]


def refuse_shared_containers(
    assignments: list[Assignment], args: tuple[Any, ...], kwargs: dict[str, Any], outer: Holders
) -> None:
    """The function changed a copy of each, which its other names for the original did not see."""
    repeated = _walk_of_arguments(args, kwargs).repeated if assignments else set()
    for holder in (assignment.find(args, kwargs) for assignment in assignments):
        if id(holder) in repeated or holder in outer:
            raise TracingError(
                "a compiled function assigns to a container that is an argument and also has"
                " another name. Use one name, or write into the array, as in p[key][...] = value"
            )


def call_in_region(function: Callable[..., Any], *args: Any, outer: Any = ()) -> Any:
    """A branch or a loop's body is traced once, however often it runs, so it may only write.

    `outer` are those of its arguments that outlast it.
    """
    walk = Walk([], getattr(function, "__module__", None))
    walk.start_at(Access.FIXED, (function, outer))
    walk.finish()
    holders = Holders(walk)
    result = function(*args)
    for place, old, changed in holders.changes():
        # A new entry that is no array is taken for a cache's.
        if keys := [key for key, new in changed.items() if key in old or isinstance(new, Array)]:
            assign(place.value, {key: old.get(key, MISSING) for key in keys})
            raise TracingError(
                f"a loop or a branch assigns to {name_of(place, keys[0])!r}, which lies outside it."
                " Return the new value, or write into the array, as in x[...] = value"
            )
    if walk.is_volatile:
        raise TracingError(
            "a loop or a branch takes values from a random generator or an iterator, which it would"
            " do only once. Take them all before, and index that array"
        )
    return result
