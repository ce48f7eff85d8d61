"""A loop over the rows of arrays."""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from tenfold import _core
from tenfold._scopes import name_scope
from tenfold.array._array import Array
from tenfold.array._assignments import call_in_region
from tenfold.array._control import while_loop
from tenfold.array._dtypes import converted
from tenfold.array._jit import jit
from tenfold.array._tracing import emit, is_tracing, is_weak, traced, with_weakness
from tenfold.array._values import DType
from tenfold.dispatch._op import add_dispatch_support

_State = TypeVar("_State")


@add_dispatch_support
def scan(
    f: Callable[[_State, Any], tuple[_State, Any]],
    init: _State,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
    *,
    name: str | None = None,
) -> tuple[_State, Any]:
    """Runs `carry, y = f(carry, x)` for each `x` along the first axis of `xs`, or `length` times.

    It returns the last carry and the stacked ys. All three may be containers. It always traces `f`.
    """
    count = _length_of(_core.flatten(xs, False)[0], length)

    def run(init: _State, xs: Any) -> tuple[_State, Any]:
        return _Scan(f, xs, count, reverse).run(init)

    with name_scope(name):
        return run(init, xs) if is_tracing() else jit(run)(init, xs)


def _length_of(leaves: list[Any], length: int | None) -> int:
    sizes = {leaf.shape[0] if getattr(leaf, "shape", ()) else None for leaf in leaves}
    if None in sizes:
        raise ValueError("scan's xs holds a scalar, but each array needs an axis to go along")
    if length is not None:
        sizes.add(operator.index(length))
    if len(sizes) != 1 or min(size or 0 for size in sizes) < 0:
        raise ValueError(f"scan needs one length, from xs or given, but has {list(sizes)}")
    return int(sizes.pop() or 0)


class _Scan:
    """The loop carries the stacks of ys, whose shapes are known only once `f` has been traced."""

    def __init__(self, f: Callable[..., Any], xs: Any, count: int, reverse: bool) -> None:
        self._f, self._count, self._reverse = f, count, reverse
        self._xs, self._x_structure = _core.flatten(xs, False)
        self._y_types: list[tuple[DType, tuple[int, ...]]] = []
        self._y_structure = _core.flatten(None, False)[1]

    def run(self, init: Any) -> tuple[Any, Any]:
        # Nothing uses this first loop, which only finds the types.
        carry = self._loop(init, None)[0]
        leaves, structure = _core.flatten(init, True)
        settled = _core.flatten(carry, True)[0]
        init = _core.unflatten(structure, [_typed_like(*pair) for pair in zip(leaves, settled)])
        stacks = [_zeros(dtype, (self._count, *shape)) for dtype, shape in self._y_types]
        carry, stacks = self._loop(init, stacks)
        return carry, _core.unflatten(self._y_structure, stacks)

    def _loop(self, init: Any, stacks: list[Array] | None) -> Any:
        trips = 0 if stacks is None else self._count

        def goes_on(state: Any) -> Array:
            return emit("compare", state[0], trips, direction="LT")

        return while_loop(goes_on, self._step, (np.int64(0), init, stacks))[1:]

    def _step(self, state: Any) -> Any:
        step, carry, stacks = state
        row = emit("subtract", self._count - 1, step) if self._reverse else step
        rows = [self._row_of(leaf, row) for leaf in self._xs]
        before = [x._value for x in rows]
        result = call_in_region(self._f, carry, _core.unflatten(self._x_structure, rows))
        for array, x, value in zip(self._xs, rows, before):
            if x._value is not value and self._count:
                if not isinstance(array, Array):
                    raise TypeError("scan's f writes to a row of xs, so give it xp.asarray(xs)")
                array[row] = x
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise TypeError(f"scan's f gives a {type(result).__name__}, but must give (carry, y)")
        leaves, self._y_structure = _core.flatten(result[1], False)
        ys = [traced(leaf) for leaf in leaves]
        self._y_types = [(y.dtype, y.shape) for y in ys]
        if stacks is not None:
            stacks = [self._with_row(stack, row, y) for stack, y in zip(stacks, ys)]
        return emit("add", step, 1), result[0], stacks

    def _row_of(self, array: Any, row: Array) -> Array:
        dtype, shape = array.dtype, array.shape[1:]
        if self._count == 0:
            return _zeros(dtype, shape)
        starts = [row] + [0] * len(shape)
        piece = emit("dynamic-slice", array, *starts, dynamic_slice_sizes=(1, *shape))
        return emit("reshape", piece, result=(dtype, shape))

    def _with_row(self, stack: Array, row: Array, y: Array) -> Array:
        if math.prod(stack.shape) == 0:
            return stack
        piece = emit("reshape", y, result=(y.dtype, (1, *y.shape)))
        return emit("dynamic-update-slice", stack, piece, row, *[0] * len(y.shape))


def _zeros(dtype: DType, shape: tuple[int, ...]) -> Array:
    return emit("broadcast", np.zeros((), dtype), result=(dtype, shape))


def _typed_like(leaf: Any, like: Array) -> Array:
    return with_weakness(converted(traced(leaf), like.dtype), is_weak(like))
