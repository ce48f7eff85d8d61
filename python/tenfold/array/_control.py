"""Branches and loops. Under `jit` they become machine code, and otherwise they are Python's own."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from tenfold import _core
from tenfold._scopes import name_scope
from tenfold.array._array import Array
from tenfold.array._assignments import call_in_region
from tenfold.array._dtypes import converted
from tenfold.array._tracing import current_trace, is_tracing, is_weak, traced
from tenfold.array._values import DType
from tenfold.dispatch._op import add_dispatch_support

_State = TypeVar("_State")
_KIND_ORDER = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}


class _Widened(BaseException):
    """Ends a trace that assumed too little of a Python number's type, or of what is written to.

    It is then traced again.
    """


class _Agreement:
    """The one structure, and the types and shapes, that all paths to a point must give."""

    def __init__(self, what: str, other: str) -> None:
        self._what, self._other = what, other
        self._structure: _core.Structure | None = None
        self._types: list[tuple[DType, tuple[int, ...], bool]] = []

    def conform(self, value: Any) -> list[Array]:
        leaves, structure = _core.flatten(value, True)
        arrays = [traced(leaf) for leaf in leaves]
        if self._structure is None:
            self._structure = structure
            self._types = [(x.dtype, x.shape, is_weak(x)) for x in arrays]
        if not _core.is_same_structure(structure, self._structure):
            self._refuse(structure, arrays)
        widened = [_joined(known, x) for known, x in zip(self._types, arrays)]
        if None in widened:
            self._refuse(structure, arrays)
        if widened != self._types:
            self._types = [kind for kind in widened if kind]
            raise _Widened
        return [converted(x, dtype) for x, (dtype, _, _) in zip(arrays, self._types)]

    def rebuild(self, described: Sequence[_core.Described]) -> Any:
        assert self._structure is not None
        wrap = current_trace().wrap
        leaves = [wrap(value, weak) for value, (_, _, weak) in zip(described, self._types)]
        return _core.unflatten(self._structure, leaves)

    def _refuse(self, structure: _core.Structure, arrays: list[Array]) -> None:
        assert self._structure is not None
        given = _core.unflatten(structure, [_Summary(x.dtype, x.shape) for x in arrays])
        known = _core.unflatten(self._structure, [_Summary(*kind[:2]) for kind in self._types])
        raise TypeError(f"{self._what} {given}, but {self._other} {known}, and they must agree")


class _Summary:
    def __init__(self, dtype: DType, shape: tuple[int, ...]) -> None:
        self._text = f"{dtype}{list(shape)}"

    def __repr__(self) -> str:
        return self._text


def _joined(
    known: tuple[DType, tuple[int, ...], bool], x: Array
) -> tuple[DType, tuple[int, ...], bool] | None:
    dtype, shape, weak = known
    gain = _KIND_ORDER[x.dtype.kind] - _KIND_ORDER[dtype.kind]
    if shape != x.shape:
        return None
    if is_weak(x) and gain <= 0 or not weak and x.dtype == dtype:
        return known
    return (x.dtype, shape, is_weak(x)) if weak and gain >= 0 else None


class _Writes:
    """The arrays from outside that a loop or a branch writes to. It carries them beside its own."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []

    def around(self, function: Callable[[], list[Any]], values: Sequence[Any] = ()) -> list[Any]:
        """Traces a region where those arrays start as `values`, and adds them to its results."""
        trace = current_trace()
        with trace.region() as written:
            for array, value in zip(self.arrays, values):
                trace.replace_value(array, trace.wrap(value))
            results = function()
            known = set(map(id, self.arrays))
            if found := [array for key, (array, _) in written.items() if key not in known]:
                self.arrays += found
                raise _Widened
            return trace.exprs([*results, *self.arrays])

    def split(self, values: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any]]:
        own = len(values) - len(self.arrays)
        return values[:own], values[own:]

    def finish(self, values: Sequence[Any]) -> Sequence[Any]:
        own, carried = self.split(values)
        for array, value in zip(self.arrays, carried):
            current_trace().replace_value(array, current_trace().wrap(value))
        return own


def _copied(state: _State) -> _State:
    """Without a trace too, a loop's state and a branch's result share no memory."""
    try:
        leaves, structure = _core.flatten(state, False)
    except TypeError:  # It could not be traced either.
        return state
    if not any(getattr(leaf, "shape", ()) for leaf in leaves):
        return state
    copies = [leaf.copy() if hasattr(leaf, "copy") else leaf for leaf in leaves]
    return _core.unflatten(structure, copies)  # type: ignore[no-any-return]


def _until_settled(attempt: Callable[[], Any]) -> Any:
    while True:
        with contextlib.suppress(_Widened):
            return attempt()


def _flag(value: Any, what: str) -> Any:
    is_array = isinstance(value, Array | np.ndarray | np.generic)
    if not isinstance(value, bool) and not (is_array and (value.dtype, value.shape) == (bool, ())):
        given = _Summary(value.dtype, value.shape) if is_array else type(value).__name__
        raise TypeError(f"{what} is {given}, but must be one bool")
    return value


@add_dispatch_support
def cond(
    pred: Any,
    true_fn: Callable[..., _State],
    false_fn: Callable[..., _State],
    *operands: Any,
    name: str | None = None,
) -> _State:
    """`true_fn(*operands) if pred else false_fn(*operands)`, of which only one runs.

    Under `jit` both are traced, and must give the same containers, shapes and types.
    """
    _flag(pred, "cond's pred")
    if not is_tracing() or not isinstance(pred, Array):
        return _copied(true_fn(*operands) if pred else false_fn(*operands))
    trace = current_trace()
    result = _Agreement("one of cond's functions gives", "the other")
    writes = _Writes()

    def branch(function: Callable[..., _State]) -> Any:
        run = functools.partial(call_in_region, function, *operands, outer=operands)
        return lambda _: writes.around(lambda: result.conform(run()))

    def attempt() -> Any:
        trace.locate()
        branches = [branch(true_fn), branch(false_fn)]
        return _core.add_conditional(trace.builder, trace.value_of(pred).expr, branches)

    with name_scope(name):
        return result.rebuild(writes.finish(_until_settled(attempt)))  # type: ignore[no-any-return]


@add_dispatch_support
def while_loop(
    cond_fn: Callable[[_State], Any],
    body_fn: Callable[[_State], _State],
    init: _State,
    *,
    name: str | None = None,
) -> _State:
    """Replaces `init` by `body_fn(init)` for as long as `cond_fn(init)` holds, and returns it.

    Under `jit` the state must keep its containers, shapes and types.
    """
    if not is_tracing():
        init = _copied(init)
        while _flag(cond_fn(init), "the loop's condition"):
            init = _copied(body_fn(init))
        return init
    trace = current_trace()
    state = _Agreement("the loop's body gives", "its state is")
    writes = _Writes()

    def condition(values: list[_core.Described]) -> list[_core.Expr]:
        own, carried = writes.split(values)

        def test() -> list[Any]:
            leaves = _core.flatten(given := state.rebuild(own), False)[0] + writes.arrays
            before = [leaf._value for leaf in leaves]
            flag = _flag(call_in_region(cond_fn, given), "the loop's condition")
            if any(leaf._value is not value for leaf, value in zip(leaves, before)):
                raise TypeError("a loop's condition writes to an array. Do that in its body")
            return [flag]

        return writes.around(test, carried)[:1]

    def body(values: list[_core.Described]) -> list[_core.Expr]:
        own, carried = writes.split(values)
        return writes.around(
            lambda: state.conform(call_in_region(body_fn, state.rebuild(own))), carried
        )

    def attempt() -> Any:
        initial = trace.exprs([*state.conform(init), *writes.arrays])
        trace.locate()
        return _core.add_while(trace.builder, initial, condition, body)

    with name_scope(name):
        return state.rebuild(writes.finish(_until_settled(attempt)))  # type: ignore[no-any-return]
