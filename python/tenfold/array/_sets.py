"""Membership and distinct elements. The two zeros are one element, and no NaN equals another."""

from typing import NamedTuple

from tenfold.array._array import Array, Operand
from tenfold.array._dtypes import converted, promoted
from tenfold.array._jit import jit
from tenfold.array._manipulation import concat
from tenfold.array._operands import operand
from tenfold.array._ops import op
from tenfold.array._reduction import combining
from tenfold.array._searching import looked_up, searchsorted
from tenfold.array._shapes import filled, reshaped
from tenfold.array._sorting import positions, sort, sorted_together
from tenfold.array._statistics import cumulative_sum
from tenfold.array._tracing import emit
from tenfold.array._values import DTYPES

_INDEX = DTYPES["s64"]
_UNKNOWN_SIZE = (
    "the number of its unique elements is unknown. Use sort and diff, which keep sizes fixed, or"
    " find them outside jit"
)


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


@op
def isin(x1: Operand, x2: Operand, *, invert: bool = False, name: str | None = None) -> Array:
    """Whether each element of `x1` equals some element of `x2`, or with `invert` none."""
    wanted, members = promoted(x1, x2)
    if members.size == 0:
        return filled(invert, DTYPES["pred"], wanted.shape)
    table = sort(reshaped(members, (members.size,)))
    nearest = looked_up(table, searchsorted(table, wanted))
    return emit("compare", nearest, wanted, direction="NE" if invert else "EQ")


@op(compiled=False)
def unique_values(x: Operand, *, name: str | None = None) -> Array:
    """The distinct elements, ascending. Like the other `unique` functions, it cannot be traced."""
    runs = _runs(operand(x))
    return runs.firsts(runs.values)


@op(compiled=False)
def unique_counts(x: Operand, *, name: str | None = None) -> UniqueCountsResult:
    """The distinct elements, and how often each occurs."""
    runs = _runs(operand(x))
    return UniqueCountsResult(runs.firsts(runs.values), runs.firsts(_lengths(runs)))


@op(compiled=False)
def unique_inverse(x: Operand, *, name: str | None = None) -> UniqueInverseResult:
    """The distinct elements, and which of them each element of `x` is."""
    x = operand(x)
    runs = _runs(x)
    return UniqueInverseResult(runs.firsts(runs.values), _inverse(runs, x))


@op(compiled=False)
def unique_all(x: Operand, *, name: str | None = None) -> UniqueAllResult:
    """The distinct elements, their first positions in the flattened `x`, the inverse and counts."""
    x = operand(x)
    runs = _runs(x)
    return UniqueAllResult(
        runs.firsts(runs.values),
        runs.firsts(runs.origins),
        _inverse(runs, x),
        runs.firsts(_lengths(runs)),
    )


class _Runs(NamedTuple):
    """Sorted elements, as runs of equal ones. No size depends on data, so code is compiled once."""

    values: Array
    origins: Array
    is_first: Array

    def firsts(self, of: Array) -> Array:
        return Array._of(of._elements(_UNKNOWN_SIZE)[self.is_first._elements(_UNKNOWN_SIZE)])

    def numbers(self) -> Array:
        """Which run each element is in."""
        return cumulative_sum(self.is_first) - 1


@jit
def _runs(x: Array) -> _Runs:
    flat = reshaped(x, (x.size,))
    values, origins = sorted_together(flat, positions(flat, 0), axis=0, descending=False)
    opening = filled(True, DTYPES["pred"], values[:1].shape)
    is_first = concat([opening, values[1:] != values[:-1]])
    return _Runs(values, converted(origins, _INDEX), is_first)


@jit
def _lengths(runs: _Runs) -> Array:
    """The length of each element's run."""
    numbers = runs.numbers()
    if numbers.size == 0:
        return numbers
    return looked_up(_totals(numbers, filled(1, _INDEX, numbers.shape)), numbers)


@jit
def _inverse(runs: _Runs, x: Array) -> Array:
    return reshaped(_totals(runs.origins, runs.numbers()), x.shape)


def _totals(places: Array, terms: Array) -> Array:
    """At each place, the sum of the terms that are sent there."""
    return emit(
        "scatter",
        filled(0, terms.dtype, terms.shape),
        places,
        terms,
        update_window_dims=[],
        inserted_window_dims=[0],
        scatter_dims_to_operand_dims=[0],
        index_vector_dim=1,
        regions=[combining("add", terms.dtype)],
    )
