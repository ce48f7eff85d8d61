"""Eigenvalues and eigenvectors of general matrices, which are computed in complex128."""

import math

import numpy as np

from tenfold.array import _statistics, _utilities
from tenfold.array._arithmetic import clip, conj, maximum, minimum, sign
from tenfold.array._array import Array, Operand
from tenfold.array._control import while_loop
from tenfold.array._creation import arange, eye, ones, zeros, zeros_like
from tenfold.array._dtypes import converted
from tenfold.array._indexing import take, take_along_axis
from tenfold.array._logic import isfinite, where
from tenfold.array._manipulation import concat, reshape
from tenfold.array._math import sqrt
from tenfold.array._operands import operand
from tenfold.array._ops import op
from tenfold.array._scan import scan
from tenfold.array._searching import argmax
from tenfold.array._sorting import argsort
from tenfold.array.linalg._factorizations import EigResult
from tenfold.array.linalg._matrices import diagonal, factorable, identity_like, square_matrices
from tenfold.array.linalg._norms import vector_norm
from tenfold.array.linalg._scaling import binade, rough_abs, unit_scale
from tenfold.array.linalg._schur import (
    EPSILON,
    SIZE,
    TINY,
    block,
    for_range,
    triangularize,
    with_block,
)

# For each row, and relative to the largest element.
_MAX_RESIDUAL = 1000 * EPSILON
_MAX_BALANCING_SWEEPS = 100
# So that the ratio of two scales is finite.
_MAX_BALANCING_SCALE = 2.0**500


@op(within="linalg")
def eig(x: Operand, *, name: str | None = None) -> EigResult:
    """The complex eigenvalues, in no set order, and eigenvectors of length 1 in the columns.

    A matrix that is not finite, or on which the iteration does not converge, gives NaN.
    """
    results = _solve_each(factorable(square_matrices(x, "eig"), "eig"), with_vectors=True)
    return EigResult(results[..., 0, :], results[..., 1:, :])


@op(within="linalg")
def eigvals(x: Operand, *, name: str | None = None) -> Array:
    """The complex eigenvalues, in no set order. They are NaN where those of `eig` are."""
    x = factorable(square_matrices(x, "eigvals"), "eigvals")
    return _solve_each(x, with_vectors=False)[..., 0, :]


def _solve_each(x: Array, with_vectors: bool) -> Array:
    """For each matrix, a row of eigenvalues above its eigenvectors, if those are wanted."""
    *stack, order, _ = x.shape
    if order <= 1:
        values = diagonal(x)[..., None, :]
        results = _unless_failed(concat([values, identity_like(x)], axis=-2), isfinite(values))
    else:
        flat = reshape(converted(x, np.dtype(np.complex128)), (math.prod(stack), order, order))
        solver = _eigenpairs if with_vectors else _eigenvalues
        _, results = scan(lambda _, matrix: (None, solver(matrix)), None, flat)
        results = reshape(results, (*stack, *results.shape[1:]))
    return converted(results, np.promote_types(x.dtype, np.complex64))


def _eigenvalues(matrix: Array) -> Array:
    return _solve(_balance(matrix, may_scale=True)[0], basis=None)


def _eigenpairs(matrix: Array) -> Array:
    """Undoing the scales can magnify the vectors' errors. Then a second attempt does without."""
    order = matrix.shape[0]

    def attempt(state: tuple[Array, Array]) -> tuple[Array, Array]:
        attempts_left, _ = state
        results = _solve(*_balance(matrix, may_scale=attempts_left > 1))
        return where(_fits(matrix, results[0], results[1:]), 0, attempts_left - 1), results

    start = operand(np.int64(2)), zeros((order + 1, order), dtype=matrix.dtype)
    return while_loop(lambda state: state[0] > 0, attempt, start)[1]


def _fits(matrix: Array, values: Array, vectors: Array) -> Array:
    scale = unit_scale(matrix)
    residual = (matrix * scale) @ vectors - vectors * (values * scale)
    return _utilities.all(rough_abs(residual) <= _MAX_RESIDUAL * matrix.shape[0])


def _solve(matrix: Array, basis: Array | None) -> Array:
    """Without a basis to express them in, it finds no vectors."""
    order = matrix.shape[0]
    is_finite = _utilities.all(isfinite(matrix))
    scale = SIZE * minimum(unit_scale(matrix), 2.0**1000 / SIZE)
    matrix = where(is_finite, matrix * scale, 0)
    work, has_converged = triangularize(matrix if basis is None else concat([matrix, basis]))
    results = diagonal(work)[None, :] * (1 / scale)
    if basis is not None:
        vectors = work[order:] @ _triangle_eigenvectors(work[:order])
        results = concat([results, _normalized(vectors)])
    return _unless_failed(results, is_finite & has_converged)


def _unless_failed(results: Array, has_succeeded: Array) -> Array:
    return where(has_succeeded, results, complex(math.nan, math.nan))


def _balance(matrix: Array, may_scale: Array | bool) -> tuple[Array, Array]:
    """A similar matrix whose eigenvalues are less sensitive to rounding, and its basis.

    It is block upper triangular, and in each block a row is about as large as its column.
    """
    reach = _reach(matrix)
    permutation = argsort(-reach)
    reach = take(reach, permutation)
    matrix = take(take(matrix, permutation, axis=0), permutation, axis=1)
    is_in_block = reach[:, None] == reach
    scales = _balancing_scales(where(is_in_block & may_scale, rough_abs(matrix), 0))
    basis = where(arange(matrix.shape[0])[:, None] == permutation, scales, 0)
    return matrix * (scales / scales[:, None]), converted(basis, matrix.dtype)


def _reach(matrix: Array) -> Array:
    """How many nodes each can reach in the matrix's graph. Along an edge it never grows."""
    order = matrix.shape[0]

    def double_paths(_: Array, reaches: Array) -> Array:
        return minimum(reaches @ reaches, 1)

    edges = converted((matrix != 0) | eye(order, dtype=np.dtype(bool)), np.dtype(np.float32))
    return _statistics.sum(for_range(0, (order - 1).bit_length(), double_paths, edges), axis=1)


def _balancing_scales(sizes: Array) -> Array:
    """Osborne's iteration, in powers of two.

    The sums include the diagonal, since balancing what it dominates only harms the eigenvectors.
    """
    order = sizes.shape[0]

    def adjust(i: Array, scales: Array) -> Array:
        own = block(scales, 0, i, (1, 1))
        row = _statistics.sum(block(sizes, i, 0, (1, order)) * (scales / own))
        column = _statistics.sum(block(sizes, 0, i, (order, 1)).T * (own / scales))
        ideal = own * binade(sqrt(2 * row) / sqrt(column))
        factor = clip(ideal, 1 / _MAX_BALANCING_SCALE, _MAX_BALANCING_SCALE) / own
        gains = column * factor + row / factor < 0.95 * (column + row)
        return with_block(scales, 0, i, where(gains & (row > 0) & (column > 0), own * factor, own))

    def sweep(state: tuple[Array, Array]) -> tuple[Array, Array]:
        scales, sweeps_left = state
        adjusted = for_range(0, order, adjust, scales)
        return adjusted, where(_utilities.all(adjusted == scales), 0, sweeps_left - 1)

    start = ones((1, order)), operand(np.int64(_MAX_BALANCING_SWEEPS))
    return while_loop(lambda state: state[1] > 0, sweep, start)[0][0]


def _triangle_eigenvectors(triangle: Array) -> Array:
    """Back substitution for all the vectors at once. No element grows beyond about 1."""
    order = triangle.shape[0]
    values, columns = diagonal(triangle), arange(order)
    # Equal eigenvalues are moved apart by a rounding error.
    least_gaps = maximum(EPSILON * rough_abs(values), TINY)

    def substitute(height: Array, vectors: Array) -> Array:
        i = order - 1 - height
        gaps = values - block(triangle, i, i, (1, 1))
        gaps = where(rough_abs(gaps) < least_gaps, least_gaps, gaps)
        sums = block(triangle, i, 0, (1, order)) @ vectors
        row = where(columns > i, sums / gaps, columns == i)
        return with_block(vectors, i, 0, row) * (1 / maximum(rough_abs(row), 1))

    return for_range(0, order, substitute, zeros_like(triangle))


def _normalized(vectors: Array) -> Array:
    """Each column gets the length 1, and its largest element becomes real and positive."""
    magnitudes = abs(vectors)
    leading = take_along_axis(vectors, argmax(magnitudes, axis=0, keepdims=True), axis=0)
    return vectors * (conj(sign(leading)) / vector_norm(magnitudes, axis=0))
