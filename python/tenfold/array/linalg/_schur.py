"""Makes one complex128 matrix triangular by plane rotations, with the shifted QR algorithm.

The functions work on a `work` array: the n by n matrix, and below it any further rows. Those get
only the rotations of columns, so a basis that is put there becomes the triangle's basis.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from tenfold.array import _statistics
from tenfold.array._arithmetic import conj, maximum, real
from tenfold.array._array import Array
from tenfold.array._control import while_loop
from tenfold.array._creation import arange, eye
from tenfold.array._logic import where
from tenfold.array._manipulation import stack
from tenfold.array._math import sqrt
from tenfold.array._operands import operand
from tenfold.array._tracing import emit
from tenfold.array.linalg._matrices import diagonal
from tenfold.array.linalg._scaling import binade, largest, rough_abs

_State = TypeVar("_State")
_Index = Array | int

EPSILON = 2.0**-52
# The largest element must be scaled to about SIZE. What is below TINY then counts as zero, and the
# product of any two others is a normal number.
SIZE = 2.0**300
TINY = 2.0**-500

# In sweeps since the last eigenvalue was found, of which two or three are usual.
_EXCEPTIONAL_SHIFT_PERIOD = 10
_PATIENCE = 35
_MAX_SWEEPS = 300


def for_range(
    start: _Index, stop: _Index, body: Callable[[Array, _State], _State], init: _State
) -> _State:
    """`for i in range(start, stop): init = body(i, init)`, as one traced loop."""

    def step(state: tuple[Array, _State]) -> tuple[Array, _State]:
        return state[0] + 1, body(*state)

    first = operand(np.int64(start) if isinstance(start, int) else start)
    return while_loop(lambda state: state[0] < stop, step, (first, init))[1]


def block(x: Array, row: _Index, column: _Index, shape: tuple[int, int]) -> Array:
    return emit("dynamic-slice", x, row, column, dynamic_slice_sizes=shape)


def with_block(x: Array, row: _Index, column: _Index, values: Array) -> Array:
    return emit("dynamic-update-slice", x, values, row, column)


def triangularize(work: Array) -> tuple[Array, Array]:
    """Also gives whether it converged. The order must be at least 2."""
    order = work.shape[1]
    noise = EPSILON * largest(rough_abs(work[:order]))

    def is_unfinished(state: tuple[Array, Array, Array]) -> Array:
        _, last, sweeps = state
        return (last > 0) & (sweeps < _MAX_SWEEPS)

    def step(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        work, last, sweeps = state
        # Where small eigenvalues resist, settle for accuracy relative to the whole matrix.
        first = _start_of_block(work, last, where(sweeps > _PATIENCE, noise, TINY))
        work = _with_zero(work, first, first - 1, first > 0)
        work = _sweep(work, first, last, _shift(work, last, sweeps))
        is_found = first == last
        return work, where(is_found, last - 1, last), where(is_found, 0, sweeps + 1)

    start = _hessenberg(work), operand(np.int64(order - 1)), operand(np.int64(0))
    work, last, _ = while_loop(is_unfinished, step, start)
    return work, last == 0


def _hessenberg(work: Array) -> Array:
    """Clears what is below the subdiagonal, each column from the bottom up."""
    order = work.shape[1]

    def clear_column(column: Array, work: Array) -> Array:
        def clear(height: Array, work: Array) -> Array:
            row = order - 2 - height
            rotated = _rotate(work, row, block(work, row, column, (2, 1)))
            return _with_zero(rotated, row + 1, column, True)

        return for_range(0, order - 2 - column, clear, work)

    return for_range(0, order - 2, clear_column, work)


def _start_of_block(work: Array, last: Array, floor: Array) -> Array:
    """The last row up to `last` whose subdiagonal element is negligible, or else 0."""
    order = work.shape[1]
    sizes = rough_abs(diagonal(work))
    couplings = rough_abs(diagonal(work[:order], offset=-1))
    is_negligible = couplings <= maximum(EPSILON * (sizes[:-1] + sizes[1:]), floor)
    rows = arange(1, order)
    return _statistics.max(where(is_negligible & (rows <= last), rows, 0))


def _shift(work: Array, last: Array, sweeps: Array) -> Array:
    """Wilkinson's: the trailing 2 by 2 block's eigenvalue that is nearer to its last element."""
    corner = block(work, last - 1, last - 1, (2, 2))
    half_gap = (corner[0, 0] - corner[1, 1]) * 0.5
    coupling = corner[0, 1] * corner[1, 0]
    root = sqrt(half_gap * half_gap + coupling)
    divisor = where(real(conj(half_gap) * root) < 0, half_gap - root, half_gap + root)
    usual = where(divisor == 0, 0, -coupling / divisor)
    # That shift can cycle, as on a permutation. One off both axes breaks the symmetry.
    exceptional = (0.75 + 0.4375j) * rough_abs(corner[1, 0])
    is_stuck = (sweeps + 1) % _EXCEPTIONAL_SHIFT_PERIOD == 0
    return corner[1, 1] + where(is_stuck, exceptional, usual)


def _sweep(work: Array, first: Array, last: Array, shift: Array) -> Array:
    """An implicit QR step: the shift makes a bulge, which is chased down the subdiagonal."""
    shifted = block(work, first, first, (2, 1)) - shift * eye(2, 1)

    def chase(row: Array, work: Array) -> Array:
        pair = where(row == first, shifted, block(work, row, row - 1, (2, 1)))
        return _with_zero(_rotate(work, row, pair), row + 1, row - 1, row > first)

    return for_range(first, last, chase, work)


def _rotate(work: Array, at: Array, pair: Array) -> Array:
    """The similarity in the plane of `at` and `at + 1` that turns `pair` onto the first axis."""
    cosine, sine = _rotation(pair[0, 0], pair[1, 0])
    rows = _mixed(block(work, at, 0, (2, work.shape[1])), conj(cosine), conj(sine))
    work = with_block(work, at, 0, rows)
    columns = _mixed(block(work, 0, at, (work.shape[0], 2)).T, cosine, sine)
    return with_block(work, 0, at, columns.T)


def _rotation(kept: Array, cleared: Array) -> tuple[Array, Array]:
    is_clear = cleared == 0
    scale = 1 / binade(maximum(rough_abs(kept), rough_abs(cleared)))
    kept, cleared = kept * scale, cleared * scale
    inverse_length = 1 / sqrt(real(kept * conj(kept) + cleared * conj(cleared)))
    cosine, sine = kept * inverse_length, cleared * inverse_length
    return where(is_clear, 1, cosine), where(is_clear, 0, sine)


def _mixed(rows: Array, cosine: Array, sine: Array) -> Array:
    upper, lower = rows[0], rows[1]
    return stack([cosine * upper + sine * lower, conj(cosine) * lower - conj(sine) * upper])


def _with_zero(work: Array, row: Array, column: Array, when: Array | bool) -> Array:
    return with_block(work, row, column, where(when, 0, block(work, row, column, (1, 1))))
