"""Tests of all elements, and differences of neighbours."""

from tenfold.array._array import Array, Operand
from tenfold.array._dtypes import converted, promoted
from tenfold.array._manipulation import concat
from tenfold.array._operands import operand
from tenfold.array._ops import op
from tenfold.array._reduction import Axes, kept_shape, reduced
from tenfold.array._shapes import axis_of, broadcast
from tenfold.array._values import DTYPES


@op
def all(x: Operand, *, axis: Axes = None, keepdims: bool = False, name: str | None = None) -> Array:
    """Whether no element is zero."""
    return reduced(converted(operand(x), DTYPES["pred"]), "and", True, axis, keepdims)


@op
def any(x: Operand, *, axis: Axes = None, keepdims: bool = False, name: str | None = None) -> Array:
    """Whether some element is not zero."""
    return reduced(converted(operand(x), DTYPES["pred"]), "or", False, axis, keepdims)


@op
def diff(
    x: Operand,
    *,
    axis: int = -1,
    n: int = 1,
    prepend: Operand | None = None,
    append: Operand | None = None,
    name: str | None = None,
) -> Array:
    """The `n`th forward differences along an axis, once `prepend` and `append` are joined to it."""
    x = operand(x)
    axis = axis_of(axis, x.ndim)
    if n < 0:
        raise ValueError(f"diff's n is {n}, but must not be negative")
    parts = promoted(*(part for part in (prepend, x, append) if part is not None))
    parts = [part if part.ndim else broadcast(part, kept_shape(x, axis)) for part in parts]
    x = concat(parts, axis=axis)
    before = (slice(None),) * axis
    for _ in range(min(n, x.shape[axis])):
        later, earlier = x[(*before, slice(1, None))], x[(*before, slice(-1))]
        x = later != earlier if x.dtype.kind == "b" else later - earlier
    return x
