"""Products of vectors, matrices and tensors."""

import operator
from collections.abc import Sequence

from tenfold.array._arithmetic import conj
from tenfold.array._array import Array, Operand
from tenfold.array._dtypes import promoted
from tenfold.array._manipulation import moveaxis, stack
from tenfold.array._operands import operand
from tenfold.array._ops import op
from tenfold.array._shapes import axes_of, broadcast
from tenfold.array._tracing import emit
from tenfold.array.linalg._matrices import common_stack


@op
def matmul(x1: Operand, x2: Operand, *, name: str | None = None) -> Array:
    """The matrix product. Stacks broadcast, and a vector is a row on the left, else a column."""
    x1, x2 = promoted(x1, x2)
    if x1.ndim == 0 or x2.ndim == 0 or x1.shape[-1] != x2.shape[-2:][0]:
        raise ValueError(
            f"matmul was given the shapes {x1.shape} and {x2.shape}, but needs as many columns in"
            " the first as rows in the second"
        )
    if x1.ndim == 1 or x2.ndim <= 2:
        return _contract(x1, x2, [x1.ndim - 1], [max(x2.ndim - 2, 0)])
    stack = common_stack(x1.shape[:-2], x2.shape[:-2], "matmul")
    x1, x2 = (broadcast(x, stack + x.shape[-2:]) for x in (x1, x2))
    return _contract(x1, x2, [len(stack) + 1], [len(stack)], stack)


@op
def tensordot(
    x1: Operand,
    x2: Operand,
    *,
    axes: int | tuple[Sequence[int], Sequence[int]] = 2,
    name: str | None = None,
) -> Array:
    """Sums products over pairs of axes: those listed, or the last of `x1` and the first of `x2`."""
    x1, x2 = promoted(x1, x2)
    first, second = _paired_axes(axes, x1.ndim, x2.ndim)
    if [x1.shape[axis] for axis in first] != [x2.shape[axis] for axis in second]:
        raise ValueError(
            f"tensordot pairs the axes {first} of the shape {x1.shape} with {second} of {x2.shape},"
            " but their sizes must be equal"
        )
    return _contract(x1, x2, first, second)


@op
def vecdot(x1: Operand, x2: Operand, *, axis: int = -1, name: str | None = None) -> Array:
    """The sum of `conj(x1) * x2` along `axis`. The other axes broadcast."""
    x1, x2 = _paired_vectors(x1, x2, axis, "vecdot")
    if x1.dtype.kind == "c":
        x1 = conj(x1)
    return _contract(x1, x2, [x1.ndim - 1], [x2.ndim - 1], x1.shape[:-1])


@op(within="linalg")
def cross(x1: Operand, x2: Operand, *, axis: int = -1, name: str | None = None) -> Array:
    """The cross product of the vectors of three elements along `axis`."""
    x1, x2 = _paired_vectors(x1, x2, axis, "cross")
    if x1.shape[-1] != 3:
        raise ValueError(f"cross was given vectors of {x1.shape[-1]} elements, but needs 3")
    planes = [(1, 2), (2, 0), (0, 1)]
    areas = [x1[..., i] * x2[..., j] - x1[..., j] * x2[..., i] for i, j in planes]
    return stack(areas, axis=axis)


@op(within="linalg")
def outer(x1: Operand, x2: Operand, *, name: str | None = None) -> Array:
    """The matrix of `x1[i] * x2[j]`."""
    x1, x2 = operand(x1), operand(x2)
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(f"outer was given the shapes {x1.shape} and {x2.shape}, but needs vectors")
    return x1[:, None] * x2


def _contract(
    x1: Array, x2: Array, first: list[int], second: list[int], stack: tuple[int, ...] = ()
) -> Array:
    """Both shapes begin with `stack`."""

    def kept(x: Array, summed: list[int]) -> list[int]:
        return [x.shape[axis] for axis in range(len(stack), x.ndim) if axis not in summed]

    return emit(
        "dot",
        x1,
        x2,
        result=(x1.dtype, (*stack, *kept(x1, first), *kept(x2, second))),
        lhs_batch_dims=range(len(stack)),
        rhs_batch_dims=range(len(stack)),
        lhs_contracting_dims=first,
        rhs_contracting_dims=second,
    )


def _paired_axes(
    axes: int | tuple[Sequence[int], Sequence[int]], ndim1: int, ndim2: int
) -> tuple[list[int], list[int]]:
    if isinstance(axes, Sequence):
        if len(axes) != 2:
            raise ValueError(f"tensordot's axes is {axes}, but must be a count or two lists")
        return list(axes_of(axes[0], ndim1)), list(axes_of(axes[1], ndim2))
    count = operator.index(axes)
    if not 0 <= count <= min(ndim1, ndim2):
        raise ValueError(f"tensordot's axes is {count}, but must be from 0 to {min(ndim1, ndim2)}")
    return list(range(ndim1 - count, ndim1)), list(range(count))


def _paired_vectors(x1: Operand, x2: Operand, axis: int, caller: str) -> tuple[Array, Array]:
    """Of one type and shape, with `axis` moved to the end."""
    x1, x2 = (moveaxis(x, axis, -1) for x in promoted(x1, x2))
    if x1.shape[-1] != x2.shape[-1]:
        raise ValueError(
            f"{caller} was given vectors of {x1.shape[-1]} and {x2.shape[-1]} elements, but their"
            " lengths must be equal"
        )
    shape = (*common_stack(x1.shape[:-1], x2.shape[:-1], caller), x1.shape[-1])
    return broadcast(x1, shape), broadcast(x2, shape)
