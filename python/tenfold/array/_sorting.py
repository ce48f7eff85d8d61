"""Sorting, in NumPy's order: the zeros tie, NaN comes last, and real parts count first."""

from tenfold.array._array import Array, Operand
from tenfold.array._dtypes import converted
from tenfold.array._operands import operand
from tenfold.array._ops import op
from tenfold.array._shapes import axis_of, iota
from tenfold.array._tracing import emit_algorithm, emit_all
from tenfold.array._values import DTYPES


@op
def sort(
    x: Operand,
    *,
    axis: int = -1,
    descending: bool = False,
    stable: bool = True,
    name: str | None = None,
) -> Array:
    """The elements in order along an axis. NaN counts as the greatest. It is always stable."""
    x = operand(x)
    return sorted_together(x, axis=axis_of(axis, x.ndim), descending=descending)[0]


@op
def argsort(
    x: Operand,
    *,
    axis: int = -1,
    descending: bool = False,
    stable: bool = True,
    name: str | None = None,
) -> Array:
    """The positions along an axis from which `sort` takes its elements."""
    x = operand(x)
    axis = axis_of(axis, x.ndim)
    _, order = sorted_together(x, positions(x, axis), axis=axis, descending=descending)
    return converted(order, DTYPES["s64"])


def positions(x: Array, axis: int) -> Array:
    """Each element's position along an axis, in the narrower and so quicker type if that fits."""
    return iota(DTYPES["s32" if x.shape[axis] < 2**31 else "s64"], x.shape, axis)


def sorted_together(keys: Array, *others: Array, axis: int, descending: bool) -> list[Array]:
    def comes_first(a: Array, b: Array, *_: Array) -> list[Array]:
        return emit_algorithm("precedes", *((b, a) if descending else (a, b)))

    dtypes = [x.dtype for x in (keys, *others) for _ in range(2)]
    return emit_all(
        "sort", keys, *others, dimensions=[axis], is_stable=True, regions=[(dtypes, comes_first)]
    )
