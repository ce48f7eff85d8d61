"""Checks that operands are stacks of matrices, and takes their parts."""

import operator

import numpy as np

from tenfold.array import _statistics, _views
from tenfold.array._arithmetic import conj
from tenfold.array._array import Array, Operand
from tenfold.array._creation import eye
from tenfold.array._dtypes import inexact
from tenfold.array._manipulation import broadcast_to, permute_dims, reshape
from tenfold.array._operands import operand
from tenfold.array._ops import op
from tenfold.array._values import DType


def matrices(x: Operand, caller: str) -> Array:
    x = operand(x)
    if x.ndim < 2:
        raise ValueError(f"{caller} was given the shape {x.shape}, but needs at least two axes")
    return x


def square_matrices(x: Operand, caller: str) -> Array:
    x = matrices(x, caller)
    if x.shape[-2] != x.shape[-1]:
        raise ValueError(f"{caller} was given the shape {x.shape}, but needs square matrices")
    return x


def factorable(x: Array, caller: str) -> Array:
    """In a type that the factorisations take."""
    if x.dtype == np.float16:
        raise TypeError(f"{caller} was given float16, but needs float32 or wider")
    return inexact(x)


def common_stack(first: tuple[int, ...], second: tuple[int, ...], caller: str) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(first, second)
    except ValueError:
        problem = f"{caller} was given stacks of shapes {first} and {second}"
        raise ValueError(f"{problem}, which do not broadcast") from None


def identity_like(x: Array) -> Array:
    return broadcast_to(eye(x.shape[-1], dtype=x.dtype), x.shape)


def adjoint(x: Array) -> Array:
    return conj(matrix_transpose(x))


@op(compiled=False, view=True)
def matrix_transpose(x: Operand, *, name: str | None = None) -> Array:
    """Swaps the last two axes."""
    x = matrices(x, "matrix_transpose")
    return permute_dims(x, (*range(x.ndim - 2), x.ndim - 1, x.ndim - 2))


@op(within="linalg", compiled=False, view=True)
def diagonal(x: Operand, *, offset: int = 0, name: str | None = None) -> Array:
    """The diagonal of each matrix that is `offset` above the main one."""
    x, offset = matrices(x, "diagonal"), operator.index(offset)
    *stack, rows, columns = x.shape
    first_row, first_column = max(-offset, 0), max(offset, 0)
    length = max(min(rows - first_row, columns - first_column), 0)
    start, step = first_row * columns + first_column, columns + 1
    run = slice(start, start + length * step, step)
    return _views.read_only(
        x,
        lambda y: reshape(y, (*stack, rows * columns))[..., run],
        lambda y: y.diagonal(offset, -2, -1),
    )


@op(within="linalg")
def trace(
    x: Operand, *, offset: int = 0, dtype: DType | None = None, name: str | None = None
) -> Array:
    """The sum of the diagonal of each matrix that is `offset` above the main one."""
    return _statistics.sum(diagonal(matrices(x, "trace"), offset=offset), axis=-1, dtype=dtype)
