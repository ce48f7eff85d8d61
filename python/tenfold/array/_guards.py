"""Finds the state that a function reads beside its arguments, and guards its code against changes.

Before a function is traced, a walk follows the names in its bytecode through its globals, its
closure and `self`, and on through the user's functions and objects that it meets. Each value on the
way becomes a step that src/python/guards.cc repeats on every call. Steps lead to most objects by
their paths, and so keep none alive.
"""

import collections
import configparser
import contextlib
import contextvars
import dataclasses
import enum
import functools
import io
import operator
import sys
import sysconfig
import threading
import types
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tenfold.array._array import Array
from tenfold.array._bytecode import Names, names_in

MISSING = NotImplemented


class Access(enum.IntEnum):
    """How a step gets its value, from its key and its parent's value."""

    FIXED = 0  # the key
    BORROWED = 1  # the key, which the compiled function keeps alive
    ARGUMENTS = 2  # the call's positional arguments
    INPUTS = 3  # a list of the program's inputs so far
    SAME = 4  # the parent
    ITEM = 5
    ATTRIBUTE = 6
    CALL = 7  # key(parent)
    KEYWORDS = 8  # the call's keyword arguments, which no guard needs


class Check(enum.IntEnum):
    NONE = 0
    IS = 1
    EQUALS = 2  # also in type
    TYPE = 3
    ADDRESS = 4
    SIZE = 5
    BYTES = 6  # of an array
    INPUT = 7  # like TYPE, and the program takes the value


class Step(NamedTuple):
    parent: int
    access: Access
    key: Any
    check: Check = Check.NONE
    expected: Any = None


@dataclass
class Place:
    """Where a value was found."""

    step: int
    value: Any
    # The last name on the way, and how many items were taken after it.
    name: str = ""
    depth: int = 0


@dataclass
class _Namespace:
    """A dict of attributes, whose entries are followed as their names turn up."""

    step: int
    entries: Any
    is_open_to_getattr: bool = False
    followed: set[str] = field(default_factory=set)


_ATOMS = frozenset([type(None), bool, int, float, complex, str, bytes, range])
# How to take a plain copy of what other standard containers hold.
_COPIERS: dict[Any, Callable[[Any], Any]] = {
    (set, frozenset, bytearray, collections.deque, collections.UserList): list,
    (collections.UserDict, collections.ChainMap, types.MappingProxyType): dict,
    (configparser.RawConfigParser, configparser.SectionProxy): dict,
    threading.local: lambda local: dict(vars(local)),
    contextvars.ContextVar: lambda variable: variable.get(MISSING),
}
_OWN_ATTRIBUTES = {
    types.MethodType: ("__func__", "__self__"),
    functools.partial: ("func", "args", "keywords"),
    property: ("fget",),
    functools.cached_property: ("func",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
}
_STANDARD = sysconfig.get_path("stdlib")


def _package_of(module_name: Any) -> str:
    return module_name.partition(".")[0] if isinstance(module_name, str) else ""


@functools.cache
def _is_installed(package: str) -> bool:
    path = getattr(sys.modules.get(package), "__file__", None) or ""
    if package in sys.stdlib_module_names and (not path or path.startswith(_STANDARD)):
        return True
    return package == "tenfold" or "-packages/" in path


def is_flat(value: Any) -> bool:
    kind = type(value)
    return kind in _ATOMS or kind is tuple and all(map(is_flat, value))


class Walk:
    def __init__(self, steps: list[Step], home: Any, follows_code: bool = True) -> None:
        """Installed packages count as fixed, but for that of the module `home`.

        Without `follows_code` it takes all attributes, and enters no class, function or module.
        """
        self._follows_code = follows_code
        self.steps = steps
        self.arrays: list[Place] = []
        # The lists, dicts, cells and objects with slots, which a function may assign to.
        self.holders: list[Place] = []
        self._generators: list[Any] = []
        self._random_states = ""
        # The ids of objects that it met more than once, and of their dicts.
        self.repeated: set[int] = set()
        self._has_iterator = False
        self._copies: list[tuple[Callable[[], Any], Any]] = []
        self.codes: set[types.CodeType] = set()
        self._home = _package_of(home)
        self.names = Names(follows_all=not follows_code)
        self._namespaces: list[_Namespace] = []
        self._visited: dict[int, Any] = {}
        self._globals: set[tuple[int, str]] = set()
        self._pending: collections.deque[Place] = collections.deque()

    @property
    def is_volatile(self) -> bool:
        """Whether the code that has run since may have had an effect that no assignment repeats."""
        is_changed = not all(_is_same_copy(again(), copy) for again, copy in self._copies)
        has_drawn = _random_states(self._generators) != self._random_states
        return is_changed or has_drawn or self._has_iterator or self.names.draws_entropy

    def is_users(self, module_name: Any) -> bool:
        package = _package_of(module_name)
        return not _is_installed(package) or package == self._home != "tenfold"

    def add(self, parent: int, access: Access, key: Any, *check: Any) -> int:
        self.steps.append(Step(parent, access, key, *check))
        return len(self.steps) - 1

    def start_at(self, access: Access, value: Any) -> None:
        self._pending.append(Place(self.add(-1, access, value), value))

    def start_at_instance(self, instance: Any) -> None:
        arguments = self.add(-1, Access.ARGUMENTS, None)
        self._pending.append(Place(self.add(arguments, Access.ITEM, 0), instance))

    def start_at_function(self, function: Any) -> None:
        """The caller keeps it alive, and so its cells too."""
        if type(function) is types.FunctionType:
            self._visited[id(function)] = function
            self._function(Place(self.add(-1, Access.BORROWED, function), function), True)
        else:
            self.start_at(Access.BORROWED, function)

    def finish(self) -> None:
        while True:
            while self._pending:
                self._visit(self._pending.popleft())
            for namespace in list(self._namespaces):
                self._follow_names(namespace)
            if not self._pending:
                break
        if self._follows_code:
            self._random_states = _random_states(self._generators)

    def _require(self, place: Place, check: Check, expected: Any) -> None:
        step = self.steps[place.step]
        if step.check is not Check.NONE:
            self.add(place.step, Access.SAME, None, check, expected)
        elif step.access > Access.BORROWED or check is Check.SIZE or type(expected) is list:
            self.steps[place.step] = step._replace(check=check, expected=expected)

    def _follow(self, parent: int, access: Access, key: Any, value: Any, *named: Any) -> None:
        self._pending.append(Place(self.add(parent, access, key), value, *named))

    def _follow_attribute(self, place: Place, name: str) -> None:
        self._follow(place.step, Access.ATTRIBUTE, name, getattr(place.value, name, MISSING), name)

    def _visit(self, place: Place) -> None:
        value = place.value
        if isinstance(value, np.ndarray | Array):
            self.arrays.append(place)
        elif is_flat(value) or isinstance(value, np.generic | np.dtype):
            self._require(place, Check.EQUALS, value)
        elif isinstance(value, types.ModuleType | type | enum.Enum) or _is_plain_function(value):
            self._require(place, Check.IS, value)
            if self._follows_code and self._is_new(value):
                self._named(place)
        elif type(value) in (list, tuple, dict) or isinstance(value, types.MethodType):
            self._require(place, Check.TYPE, type(value))
            if self._is_new(value):
                self._contents(place)
            elif type(value) is not types.MethodType:
                self._require(place, Check.ADDRESS, id(value))
        else:
            self._require(place, Check.ADDRESS, id(value))
            self._require(place, Check.TYPE, type(value))
            if self._is_new(value):
                self._contents(place)

    def _is_new(self, value: Any) -> bool:
        if id(value) in self._visited:
            has_dict = dataclasses.is_dataclass(value) and hasattr(value, "__dict__")
            self.repeated.add(id(vars(value) if has_dict else value))
            return False
        self._visited[id(value)] = value
        return True

    def _follow_copy(self, place: Place, copier: Callable[[Any], Any]) -> Any:
        copy = copier(place.value)
        self._follow(place.step, Access.CALL, copier, copy, place.name, place.depth)
        return copy

    def _named(self, place: Place) -> None:
        value = place.value
        if isinstance(value, types.FunctionType):
            self._function(place, False)
        elif isinstance(value, types.ModuleType) and self.is_users(value.__name__):
            self._shared_namespace(vars(value))
        elif isinstance(value, type):
            for owner in value.__mro__:
                if self.is_users(owner.__module__) and (owner is value or self._is_new(owner)):
                    self._shared_namespace(vars(owner))

    def _shared_namespace(self, entries: Any) -> None:
        """A module's or a class's. A new entry there may hide an inherited one or a default."""
        self._namespace(
            self.add(-1, Access.FIXED, entries, Check.SIZE, len(entries)), entries, True
        )

    def _namespace(self, step: int, entries: Any, is_open_to_getattr: bool = False) -> None:
        self._namespaces.append(_Namespace(step, entries, is_open_to_getattr))
        if type(entries) is dict:
            self.holders.append(Place(step, entries))

    def _contents(self, place: Place) -> None:
        value = place.value
        if isinstance(value, list | tuple | dict):
            self._items(place)
        if isinstance(value, types.FunctionType):
            return self._function(place, False) if self._follows_code else None
        if isinstance(value, _random_generator_types()):
            return self._generators.append(value)
        self._has_iterator |= isinstance(value, Iterator) and not isinstance(value, io.IOBase)
        for kinds, copier in _COPIERS.items():
            if isinstance(value, kinds):
                self._copies.append(
                    (functools.partial(copier, value), self._follow_copy(place, copier))
                )
        for kind, names in _OWN_ATTRIBUTES.items():
            for name in names if isinstance(value, kind) else ():
                self._follow_attribute(place, name)
        if isinstance(value, types.BuiltinMethodType) and not isinstance(value.__self__, type):
            self._follow_attribute(place, "__self__")
        if type(value) not in (list, tuple, dict, types.MethodType):
            self._instance(place)

    def _items(self, place: Place) -> None:
        value = place.value
        if not isinstance(value, tuple):
            self.holders.append(place)
        if type(value) is list and all(map(is_flat, value)):
            return self._require(place, Check.EQUALS, list(value))
        items = list(value.items() if isinstance(value, dict) else enumerate(value))
        self._require(place, Check.SIZE, len(items))
        if isinstance(value, dict) and (len(items) > 1 or not all(map(is_flat, value))):
            self._follow_copy(place, list)  # The keys, in their order.
        for key, item in items:
            self._follow(place.step, Access.ITEM, key, item, place.name, place.depth + 1)

    def _instance(self, place: Place) -> None:
        value = place.value
        is_users = self.is_users(type(value).__module__) or dataclasses.is_dataclass(value)
        if is_users and self._follows_code and self._is_new(type(value)):
            self._named(Place(-1, type(value)))
        entries = getattr(value, "__dict__", None) if type(value).__dictoffset__ else None
        if type(entries) is dict and (is_users or "__wrapped__" in entries or _is_bag(value)):
            step = self.add(place.step, Access.ATTRIBUTE, "__dict__", Check.SIZE, len(entries))
            self._namespace(step, entries, is_users or _is_bag(value))
        if is_users and (slots := slot_names(value)):
            self.holders.append(place)
            for name in slots:
                self._follow_attribute(place, name)

    def _follow_names(self, namespace: _Namespace) -> None:
        names, entries = self.names, namespace.entries
        takes_all = names.follows_all and namespace.is_open_to_getattr
        for name in entries.keys() - namespace.followed:
            value = entries.get(name, MISSING)
            # Operators and decorators reach functions by names that no bytecode has.
            is_hook = str(name).startswith("__") and (callable(value) or name == "__wrapped__")
            is_taken = takes_all and not str(name).startswith("__")
            if is_taken or is_hook or names.is_read(name, value):
                namespace.followed.add(name)
                self._follow(namespace.step, Access.ITEM, name, value, name)

    def _function(self, place: Place, is_kept: bool) -> None:
        function = place.value
        is_users = self.is_users(function.__globals__.get("__name__"))
        for name in vars(function).keys() & {"__wrapped__", "registry"}:  # as in singledispatch
            self._follow_attribute(place, name)
        names = self._add_code(function.__code__) if is_users else Names()
        if is_users:
            self.add(place.step, Access.ATTRIBUTE, "__code__", Check.IS, function.__code__)
            self.add_globals(function.__code__, function.__globals__)
            for name in ("__defaults__", "__kwdefaults__"):
                if getattr(function, name):
                    self._follow_attribute(place, name)
            if vars(function):
                self._namespace(self.add(place.step, Access.ATTRIBUTE, "__dict__"), vars(function))
        closure = function.__closure__ or ()
        for i, (name, cell) in enumerate(zip(function.__code__.co_freevars, closure)):
            value = contents_of(cell).get("cell_contents", MISSING)
            is_read = names.is_read(name, value) if is_users else self._is_users_callable(value)
            if not is_read and name not in names.assigned:
                continue
            if is_kept:
                step = self.add(-1, Access.BORROWED, cell)
            else:
                step = self.add(
                    self.add(place.step, Access.ATTRIBUTE, "__closure__"), Access.ITEM, i
                )
            self.holders.append(Place(step, cell, name))
            if is_read:
                self._follow(step, Access.ATTRIBUTE, "cell_contents", value, name)

    def _is_users_callable(self, value: Any) -> bool:
        """A decorator's closure leads on to the function that it wraps."""
        if isinstance(value, type | types.FunctionType):
            return self.is_users(value.__module__)
        return callable(value) and not isinstance(value, weakref.ref)

    def _add_code(self, code: types.CodeType) -> Names:
        names = names_in(code)
        self.codes.update(names.codes)
        self.names.merge(names)
        return names

    def add_globals(self, code: types.CodeType, namespace: dict[str, Any]) -> None:
        names = self._add_code(code)
        named = (
            names.globals | names.read & namespace.keys()
            if "globals" in names.read
            else names.globals
        )
        wanted = [name for name in named if (id(namespace), name) not in self._globals]
        step = self.add(-1, Access.FIXED, namespace) if wanted else -1
        if wanted and self._is_new(namespace):
            self.holders.append(Place(step, namespace))
        for name in wanted:
            value = namespace.get(name, MISSING)
            if names.is_read(name, value):
                self._globals.add((id(namespace), name))
                self._follow(step, Access.ITEM, name, value, name)
        package = (namespace.get("__package__") or "").split(".")
        for name in names.imports:  # It may be relative to any level.
            for level in range(len(package) + 1):
                path = ".".join(filter(None, [*package[:level], name]))
                if path in sys.modules and self.is_users(path):
                    self.start_at(Access.FIXED, sys.modules[path])


def is_same(one: Any, other: Any) -> bool:
    return one is other or is_flat(one) and is_flat(other) and repr(one) == repr(other)


def _is_same_copy(one: Any, other: Any) -> bool:
    if type(one) is dict:
        one, other = [*one, *one.values()], [*other, *other.values()]
    if type(one) is not list:
        return is_same(one, other)
    return len(one) == len(other) and all(map(is_same, one, other))


def _is_plain_function(value: Any) -> bool:
    """One that holds nothing but its module."""
    if isinstance(value, types.BuiltinFunctionType):
        return isinstance(value.__self__, types.ModuleType | None)
    is_function = isinstance(value, types.FunctionType)
    return value is MISSING or is_function and not value.__closure__ and not value.__defaults__


def _is_bag(value: Any) -> bool:
    return type(value).__name__ in ("SimpleNamespace", "Namespace")


def _random_generator_types() -> tuple[type, ...]:
    names = [("random", "Random"), ("numpy.random", "Generator"), ("numpy.random", "RandomState")]
    return tuple(getattr(sys.modules[home], name) for home, name in names if home in sys.modules)


def _random_states(generators: Iterable[Any]) -> str:
    """Of those, and of the ones behind the modules' own functions."""
    states = [repr(getattr(x, "bit_generator", x).__getstate__()) for x in generators]
    if "random" in sys.modules:
        states.append(str(hash(sys.modules["random"].getstate())))
    if "numpy.random" in sys.modules:
        state = np.random.get_state(legacy=False)
        states.append(repr([state["has_gauss"], *map(_brief, state["state"].values())]))
    return "".join(states)


def _brief(value: Any) -> Any:
    return hash(value.tobytes()) if isinstance(value, np.ndarray) else value


def slot_names(value: Any) -> list[str]:
    members = [item for owner in type(value).__mro__ for item in vars(owner).items()]
    return [name for name, member in members if type(member) is types.MemberDescriptorType]


def contents_of(holder: Any) -> dict[Any, Any]:
    if isinstance(holder, list | dict):
        return dict(enumerate(holder)) if isinstance(holder, list) else dict(holder)
    contents = {}
    for name in ["cell_contents"] if isinstance(holder, types.CellType) else slot_names(holder):
        with contextlib.suppress(AttributeError, ValueError):  # It is empty.
            contents[name] = getattr(holder, name)
    return contents


def path_to(steps: list[Step], index: int) -> Callable[[Any], Any]:
    """Finds a step's value again, from what the first step on its way is given."""
    getters = []
    while steps[index].parent >= 0:
        step = steps[index]
        getter = operator.itemgetter if step.access is Access.ITEM else operator.attrgetter
        getters.append(step.key if step.access is Access.CALL else getter(step.key))
        index = step.parent
    getters.reverse()
    return lambda root: functools.reduce(lambda value, getter: getter(value), getters, root)


def root_of(steps: list[Step], index: int) -> Step:
    while steps[index].parent >= 0:
        index = steps[index].parent
    return steps[index]
