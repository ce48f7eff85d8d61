"""tenfold.jit. Its calls are native, in src/python/jit.cc, and come here only to trace."""

import contextlib
import functools
import inspect
import sys
import weakref
from collections.abc import Callable, Container, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, ParamSpec, TypeVar, overload

from tenfold import _core, _native
from tenfold._library import Staged
from tenfold.array._array import Array
from tenfold.array._assignments import (
    ArgumentContainers,
    Assignment,
    assign,
    refuse_shared_containers,
)
from tenfold.array._effects import Effects, WriteCheck, repeats_among
from tenfold.array._guards import Access, Check, Step
from tenfold.array._outside import Outside
from tenfold.array._tracing import Trace, current_trace, is_weak, new_trace, with_weakness
from tenfold.array._trees import is_container
from tenfold.array._values import TracingError

_P = ParamSpec("_P")
_R = TypeVar("_R")
_Parameter = inspect.Parameter


class Compiled(_core.CompiledCalls, Generic[_P, _R]):
    """A function that is traced and compiled once for each signature that it is called with."""

    def __init__(
        self,
        function: Callable[_P, _R],
        positions: frozenset[int],
        names: frozenset[str],
        is_bound: bool = False,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function: Callable[..., _R] = function
        self._static = positions, names
        self._is_bound = is_bound
        self._by_instance: dict[int, Compiled[..., _R]] = {}
        _core.set_static(self, sorted(positions), names, is_bound)

    if TYPE_CHECKING:

        def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

    def hlo(self, *args: Any, **kwargs: Any) -> str:
        """The program for such arguments as HLO text, which the `tenfold` command reads."""
        return _native.to_hlo(self._program_for(args, kwargs)[0].program, False)

    def optimized_hlo(self, *args: Any, **kwargs: Any) -> str:
        """The same after the compiler's passes."""
        return _native.to_hlo(self._program_for(args, kwargs)[0].program, True)

    def cache_size(self) -> int:
        """How many versions it has code for."""
        return _core.version_count(self)

    def __get__(self, instance: Any, owner: type | None = None) -> "Compiled[..., _R]":
        own = self._by_instance.get(id(instance))
        if own is None:
            if instance is None:
                return _Unbound(self, owner)  # type: ignore[return-value]
            is_argument = is_container(instance) or 0 in self._static[0]
            own = self if is_argument else self._compiled_for(instance)
        return _Bound(own, instance)  # type: ignore[return-value]

    def __reduce__(self) -> str:
        return str(getattr(self, "__qualname__", ""))

    def _compiled_for(self, instance: Any) -> "Compiled[..., _R]":
        """Any other instance has code of its own, which goes when it does."""
        key, table, function = id(instance), self._by_instance, self._function
        try:
            reference = weakref.ref(instance, lambda _: table.pop(key, None))
        except TypeError:
            raise TypeError(
                f"{type(instance).__qualname__} needs __weakref__ among its slots to have compiled"
                " methods"
            ) from None

        @functools.wraps(function)
        def method(_: None, /, *args: Any, **kwargs: Any) -> _R:
            return function(reference(), *args, **kwargs)

        table[key] = Compiled(method, *self._static, is_bound=True)
        return table[key]

    def _inline(self, *args: Any, **kwargs: Any) -> Any:
        """Within another trace, arguments and results are converted as they are for a call."""
        leaves, structure = _core.flatten_call(self, args, kwargs)
        arrays = list(map(current_trace().array_of, leaves))
        result, assignments = self._run_on(arrays, structure, ())
        for assignment in assignments:
            assign(assignment.find(args, kwargs), assignment.changes)
        results, structure = _core.flatten(result, False)
        return _core.unflatten(structure, [_strong(result) for result in results])

    def _trace(
        self, flat: tuple[list[Any], _core.Structure], args: tuple[Any, ...], kwargs: Any
    ) -> "_Version":
        leaves, structure = flat
        for joins_repeats in (False, True):
            with self._tracing(structure, args) as (trace, outside):
                trace.joins_repeats = joins_repeats
                result, own = self._run_on(trace.add_arguments(leaves), structure, outside.holders)
                refuse_shared_containers(own, args, kwargs or {}, outside.holders)
                effects = Effects(trace, result, own + outside.take_back_assignments(trace))
                program = _core.build(trace.builder, trace.exprs(effects.outputs))
            repeats = repeats_among([item.source for item in trace.inputs])
            # A write to an array that is given twice must be seen under both names.
            if not effects.written or len(set(repeats)) == len(repeats):
                break
        guards, captured = outside.guards(trace)
        if effects.written:
            check = WriteCheck(effects.written, repeats)
            check([item.source for item in trace.inputs])
            guards.append(Step(-1, Access.INPUTS, None))
            guards.append(Step(len(guards) - 1, Access.CALL, check, Check.IS, True))
        finish = None if effects.are_none else effects.finish
        effects.outputs = []
        return _Version(program, guards, captured, effects.written, effects.structure, finish)

    @contextlib.contextmanager
    def _tracing(
        self, structure: _core.Structure, args: tuple[Any, ...]
    ) -> Iterator[tuple[Trace, Outside]]:
        instance = args[0] if self._is_bound else None
        outside = Outside(self._function, instance, _core.static_values(structure))
        name = getattr(self._function, "__name__", "function")
        with new_trace(name, sys._getframe(2)) as trace:
            trace.is_outside = outside.is_unchanged
            try:
                yield trace, outside
            finally:
                outside.take_back_assignments(trace)

    def _run_on(
        self, arrays: list[Array], structure: _core.Structure, others: Container[Any]
    ) -> tuple[Any, list[Assignment]]:
        """The function gets copies of its arguments' containers, so it notes what changes there."""
        args, kwargs = _core.unflatten(structure, arrays)
        containers = ArgumentContainers(args, kwargs, others)
        return self._function(*args, **kwargs), containers.assignments()

    def _stage(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Staged:
        staged, has_effects = self._program_for(args, kwargs)
        if has_effects:
            raise TracingError(
                "the function writes to an argument or to state outside it, but an object file only"
                " gives results. Write x = x + y or x.at[index].set(y), and return that"
            )
        return staged

    def _program_for(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Staged, bool]:
        """The inputs that it writes to follow its results. Also says whether it has effects."""
        leaves, structure = _core.flatten_call(self, args, kwargs)
        with self._tracing(structure, args) as (trace, outside):
            trace.is_for_export = True
            result, own = self._run_on(trace.add_arguments(leaves), structure, outside.holders)
            assignments = own + outside.take_back_assignments(trace)
            outputs, results = _core.flatten(result, False)
            written = [item.array for item in trace.inputs if item.is_written]
            program = _core.build(trace.builder, trace.exprs([*outputs, *written]))
        args, kwargs = _core.unflatten(structure, [_Leaf(i) for i in range(len(leaves))])
        try:
            named = inspect.signature(self._function).bind_partial(*args, **kwargs).arguments
        except (TypeError, ValueError):
            named = {}
        names = _leaf_names(named, len(leaves)), _result_names(len(outputs), results)
        return Staged(program, *names), bool(written or assignments)


class _Version(NamedTuple):
    """What src/python/jit.cc makes a version of."""

    program: _native.Program
    guards: list[Step]
    # The inputs that follow the arguments, in this call.
    captured: list[Any]
    written: list[int]
    results: _core.Structure
    finish: Callable[..., Any] | None


class _Bound(functools.partial[Any]):
    # A compiled method with its instance. Its docstring is the method's.
    __doc__ = property(lambda self: self.func.__doc__)
    func: Compiled[..., Any]

    def hlo(self, *args: Any, **kwargs: Any) -> str:
        return self.func.hlo(*self.args, *args, **kwargs)

    def optimized_hlo(self, *args: Any, **kwargs: Any) -> str:
        return self.func.optimized_hlo(*self.args, *args, **kwargs)

    def _stage(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Staged:
        return self.func._stage((*self.args, *args), kwargs)

    def __getattr__(self, name: str) -> Any:
        if name == "__wrapped__":  # With that, its signature would still have `self`.
            raise AttributeError(name)
        return getattr(self.func, name)


class _Unbound:
    """A compiled method that is taken from its class, as in `Base.method(self, x)`."""

    def __init__(self, method: Compiled[..., Any], owner: Any) -> None:
        functools.update_wrapper(self, method, updated=())
        self._method, self._owner = method, owner

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if args and isinstance(args[0], self._owner):
            return self._method.__get__(args[0])(*args[1:], **kwargs)
        return self._method(*args, **kwargs)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self._method.__get__(instance, owner)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._method, name)


class _Leaf(int):
    """A leaf's position, in its place among the containers."""


def _leaf_names(nest: Any, count: int) -> list[str]:
    names = [""] * count

    def visit(value: Any, path: tuple[str, ...]) -> None:
        if isinstance(value, _Leaf):
            if not all(step.isdigit() for step in path):
                names[value] = "_".join(path)
        elif isinstance(value, dict) or is_container(value) and hasattr(value, "__dict__"):
            for key, child in (value if isinstance(value, dict) else vars(value)).items():
                visit(child, (*path, str(key)))
        elif isinstance(value, tuple | list):
            for key, child in zip(getattr(value, "_fields", range(len(value))), value):
                visit(child, (*path, str(key)))

    visit(nest, ())
    return names


def _result_names(count: int, results: _core.Structure) -> list[str]:
    return _leaf_names(_core.unflatten(results, [_Leaf(i) for i in range(count)]), count)


def _strong(leaf: Any) -> Array:
    x = current_trace().array_of(leaf)
    return with_weakness(x, False) if is_weak(x) else x


def _set_of(kind: type[_R], given: Any, option: str) -> set[_R]:
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    items: list[Any] = [given] if is_one else list(given)
    if not all(isinstance(item, kind) for item in items):
        raise TypeError(f"{option} is {given!r}, but must be one or more of {kind.__name__}")
    return set(items)


def _static_parameters(
    function: Callable[..., Any], numbers: int | Iterable[int], names: str | Iterable[str]
) -> tuple[frozenset[int], frozenset[str]]:
    """A parameter is static whether it is passed by position or by name."""
    positions = _set_of(int, numbers, "static_argnums")
    keywords = _set_of(str, names, "static_argnames")
    if not positions and not keywords:
        return frozenset(), frozenset()
    parameters = list(inspect.signature(function).parameters.values())
    kinds = {parameter.kind for parameter in parameters}
    ordered = [p.name for p in parameters if p.kind <= _Parameter.POSITIONAL_OR_KEYWORD]
    for position in positions:
        is_known = position < len(ordered) or _Parameter.VAR_POSITIONAL in kinds
        if position < 0 or not is_known:
            raise ValueError(f"static_argnums has {position}, but the parameters are {ordered}")
    for name in keywords - {parameter.name for parameter in parameters}:
        if _Parameter.VAR_KEYWORD not in kinds:
            raise ValueError(f"static_argnames has {name!r}, but no parameter has that name")
    both = [(i, name) for i, name in enumerate(ordered) if i in positions or name in keywords]
    return frozenset(positions | {i for i, _ in both}), frozenset(keywords | {n for _, n in both})


@overload
def jit(
    function: Callable[_P, _R],
    /,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
) -> Compiled[_P, _R]: ...
@overload
def jit(
    *, static_argnums: int | Iterable[int] = (), static_argnames: str | Iterable[str] = ()
) -> Callable[[Callable[_P, _R]], Compiled[_P, _R]]: ...
def jit(
    function: Callable[..., Any] | None = None,
    /,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
) -> Any:
    """Compiles a function or a method of `tenfold.array` ops into one native function.

    Arguments are arrays and numbers, in any nest of containers. It is traced and compiled again for
    each new nest, shape or type, and for each new value of a static argument.
    """
    if function is None:
        return functools.partial(
            jit, static_argnums=static_argnums, static_argnames=static_argnames
        )
    if not callable(function):
        raise TypeError(f"jit takes a function, but got {type(function).__name__}")
    return Compiled(function, *_static_parameters(function, static_argnums, static_argnames))
