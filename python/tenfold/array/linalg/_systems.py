"""Linear systems, and what follows from them: inverses, determinants and ranks."""

import operator
from typing import NamedTuple

import numpy as np

from tenfold.array import _utilities
from tenfold.array._array import Array, Operand
from tenfold.array._dtypes import converted, promoted
from tenfold.array._logic import isfinite, where
from tenfold.array._operands import operand
from tenfold.array._ops import op
from tenfold.array._searching import count_nonzero
from tenfold.array._shapes import broadcast
from tenfold.array._tracing import emit_algorithm, emit_all
from tenfold.array.linalg._factorizations import svd, svdvals
from tenfold.array.linalg._matrices import (
    adjoint,
    common_stack,
    factorable,
    identity_like,
    matrices,
    square_matrices,
)
from tenfold.array.linalg._norms import unit_scale


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


@op(within="linalg")
def solve(x1: Operand, x2: Operand, *, name: str | None = None) -> Array:
    """The `x` for which `x1 @ x == x2`, or NaN if `x1` is singular. A 1-d `x2` is a vector."""
    x1, x2 = (factorable(x, "solve") for x in promoted(square_matrices(x1, "solve"), x2))
    if x2.ndim == 0 or x2.shape[-2:][0] != x1.shape[-1]:
        raise ValueError(
            f"solve was given the shapes {x1.shape} and {x2.shape}, but needs as many rows in both"
        )
    return _solve(x1, x2[:, None])[..., 0] if x2.ndim == 1 else _solve(x1, x2)


@op(within="linalg")
def inv(x: Operand, *, name: str | None = None) -> Array:
    """The inverse, or NaN if the matrix is singular."""
    return emit_algorithm("inverse", factorable(square_matrices(x, "inv"), "inv"))[0]


@op(within="linalg")
def matrix_power(x: Operand, n: int, *, name: str | None = None) -> Array:
    """The product of `n` copies of the matrix, or of `-n` copies of its inverse."""
    x, n = square_matrices(x, "matrix_power"), operator.index(n)
    if n == 0:
        return identity_like(x)
    power = base = inv(x) if n < 0 else x
    for bit in f"{abs(n):b}"[1:]:
        power = power @ power
        if bit == "1":
            power = power @ base
    return power


@op(within="linalg")
def det(x: Operand, *, name: str | None = None) -> Array:
    """The determinant."""
    return emit_algorithm("determinant", factorable(square_matrices(x, "det"), "det"))[0]


@op(within="linalg")
def slogdet(x: Operand, *, name: str | None = None) -> SlogdetResult:
    """The determinant's sign and the logarithm of its magnitude: 0 and -inf if it is zero."""
    x = factorable(square_matrices(x, "slogdet"), "slogdet")
    return SlogdetResult(*emit_algorithm("log_determinant", x))


@op(within="linalg")
def pinv(x: Operand, *, rtol: Operand | None = None, name: str | None = None) -> Array:
    """The pseudo-inverse. Singular values up to `rtol` times the largest count as zero."""
    x = factorable(matrices(x, "pinv"), "pinv")
    scale = unit_scale(x, (-2, -1))
    left, values, right = svd(x * scale, full_matrices=False)
    reciprocals = where(_are_significant(values, x, rtol), 1 / values, 0)
    return (adjoint(right) * reciprocals[..., None, :]) @ adjoint(left) * scale


@op(within="linalg")
def matrix_rank(x: Operand, *, rtol: Operand | None = None, name: str | None = None) -> Array:
    """How many singular values exceed `rtol` times the largest."""
    x = factorable(matrices(x, "matrix_rank"), "matrix_rank")
    # An integer cannot be NaN, so this must be an error.
    message = '"matrix_rank was given NaN or an infinity, but needs finite elements"'
    emit_all("check", _utilities.all(isfinite(x)), message=message)
    values = svdvals(x * unit_scale(x, (-2, -1)))
    return count_nonzero(_are_significant(values, x, rtol), axis=-1)


def _solve(a: Array, b: Array) -> Array:
    stack = common_stack(a.shape[:-2], b.shape[:-2], "solve")
    return emit_algorithm("solve", a, broadcast(b, stack + b.shape[-2:]))[0]


def _are_significant(singular_values: Array, x: Array, rtol: Operand | None) -> Array:
    if rtol is None:
        rtol = max(x.shape[-2:]) * float(np.finfo(x.dtype).eps)
    tolerance = converted(operand(rtol), singular_values.dtype)
    return singular_values > tolerance[..., None] * singular_values[..., :1]
