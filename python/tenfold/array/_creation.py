"""Ops that make arrays. Under a trace they are computed where they are used, and take no memory."""

import math
import numbers
import operator
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from tenfold.array._array import Array, Operand
from tenfold.array._dtypes import astype, converted, inexact, promoted
from tenfold.array._jit import jit
from tenfold.array._manipulation import broadcast_arrays, broadcast_to, reshape
from tenfold.array._operands import from_buffer, from_python, operand
from tenfold.array._ops import op
from tenfold.array._shapes import broadcast, filled, iota, shape_of
from tenfold.array._tracing import emit, is_tracing, with_weakness
from tenfold.array._values import NUMBER_DTYPES, DType, canonical_dtype, check_device
from tenfold.array._views import is_scalar
from tenfold.dispatch._elementwise import register_unary_elementwise_api

_Shape = int | Sequence[int]
_INT, _FLOAT, _COMPLEX = np.dtype(np.int64), np.dtype(np.float64), np.dtype(np.complex128)


def _dtype_or(dtype: DTypeLike | None, default: DType) -> DType:
    return default if dtype is None else canonical_dtype(dtype)


@op(compiled=False, view=True)
def asarray(
    obj: Any,
    *,
    dtype: DTypeLike | None = None,
    device: Any = None,
    copy: bool | None = None,
    name: str | None = None,
) -> Array:
    """An array of numbers, nested lists, or another array or buffer, whose memory it shares.

    With `copy=True` it never shares, and with `copy=False` it is an error if it cannot.
    """
    check_device(device)
    if isinstance(obj, Array):
        x = obj
    elif isinstance(obj, list | tuple | int | float | complex):
        if copy is False:
            raise ValueError(f"copy is False, but a {type(obj).__name__} has no memory to share")
        x, copy = from_python(obj, dtype, lambda item: asarray(item, dtype=dtype)), None
    else:
        x = from_buffer(obj, copy)
    dtype = _dtype_or(dtype, x.dtype)
    if dtype != x.dtype and copy is False:
        raise ValueError(f"copy is False, but converting {x.dtype} to {dtype} needs a copy")
    if dtype != x.dtype:
        x = astype(x, dtype)
    elif is_tracing() and (copy or is_scalar(x)):
        x = with_weakness(x, False)
    elif is_tracing():
        return operand(x)
    elif copy or is_scalar(x) and copy is None:
        x = x.copy()
    elif is_scalar(x):
        x = Array._of(x._value)
    x._is_scalar = False
    return x


def operand_as(value: Operand, dtype: DTypeLike | None) -> Array:
    """Numbers go straight to that type, so that none is rounded twice or wraps around."""
    is_python = type(value) in (*NUMBER_DTYPES, list, tuple)
    return asarray(value if is_python else operand(value), dtype=dtype)


class NoDLPackError(AttributeError, TypeError):
    """The standard asks for the one, and dispatch tries its fallbacks after the other."""


@op(compiled=False, view=True)
def from_dlpack(
    x: Any, *, device: Any = None, copy: bool | None = None, name: str | None = None
) -> Array:
    """Another library's array in main memory, which it shares unless `copy` is True."""
    if not hasattr(x, "__dlpack__"):
        raise NoDLPackError(f"from_dlpack was given a {type(x).__name__}, which has no __dlpack__")
    shared = x if isinstance(x, Array) else np.from_dlpack(x)
    return asarray(shared, device=device, copy=copy)


@op(compiled=False)
def full(
    shape: _Shape,
    fill_value: Operand,
    *,
    dtype: DTypeLike | None = None,
    device: Any = None,
    name: str | None = None,
) -> Array:
    """An array in which every element is `fill_value`."""
    return asarray(broadcast_to(operand_as(fill_value, dtype), shape), device=device, copy=True)


@register_unary_elementwise_api
@op(compiled=False)
def full_like(
    x: Operand,
    fill_value: Operand,
    *,
    dtype: DTypeLike | None = None,
    device: Any = None,
    name: str | None = None,
) -> Array:
    """`full` with the shape of `x`, and by default its type."""
    x = operand(x)
    return full(x.shape, fill_value, dtype=_dtype_or(dtype, x.dtype), device=device)


@op(compiled=False)
def zeros(
    shape: _Shape, *, dtype: DTypeLike | None = None, device: Any = None, name: str | None = None
) -> Array:
    """An array of zeros."""
    return full(shape, 0, dtype=_dtype_or(dtype, _FLOAT), device=device)


@register_unary_elementwise_api
@op(compiled=False)
def zeros_like(
    x: Operand, *, dtype: DTypeLike | None = None, device: Any = None, name: str | None = None
) -> Array:
    """`zeros` with the shape of `x`, and by default its type."""
    return full_like(x, 0, dtype=dtype, device=device)


@op(compiled=False)
def ones(
    shape: _Shape, *, dtype: DTypeLike | None = None, device: Any = None, name: str | None = None
) -> Array:
    """An array of ones."""
    return full(shape, 1, dtype=_dtype_or(dtype, _FLOAT), device=device)


@register_unary_elementwise_api
@op(compiled=False)
def ones_like(
    x: Operand, *, dtype: DTypeLike | None = None, device: Any = None, name: str | None = None
) -> Array:
    """`ones` with the shape of `x`, and by default its type."""
    return full_like(x, 1, dtype=dtype, device=device)


@op(compiled=False)
def empty(
    shape: _Shape, *, dtype: DTypeLike | None = None, device: Any = None, name: str | None = None
) -> Array:
    """An array whose elements are not to be relied on."""
    return full(shape, 0, dtype=_dtype_or(dtype, _FLOAT), device=device)


@register_unary_elementwise_api
@op(compiled=False)
def empty_like(
    x: Operand, *, dtype: DTypeLike | None = None, device: Any = None, name: str | None = None
) -> Array:
    """`empty` with the shape of `x`, and by default its type."""
    return full_like(x, 0, dtype=dtype, device=device)


@op(compiled=False)
def arange(
    start: float,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DTypeLike | None = None,
    device: Any = None,
    name: str | None = None,
) -> Array:
    """From `start` in steps to just before `stop`, or with one argument from 0 to before that."""
    check_device(device)
    start, stop, step = map(_bound, (0, start, step) if stop is None else (start, stop, step))
    if step == 0:
        raise ValueError("arange's step is zero")
    if isinstance(start, int) and isinstance(stop, int) and isinstance(step, int):
        dtype = _dtype_or(dtype, _INT)
        if dtype.kind in "iu":
            return _integer_range(range(start, stop, step), dtype)
        count = len(range(start, stop, step))
    else:
        count = _step_count(start, stop, step)
    # As in NumPy, the step is the distance between the first two elements after rounding.
    stride = float(start + step) - start if count > 1 else 0
    return _progression(float(start), float(stride), count, _dtype_or(dtype, _FLOAT))


def _bound(value: Any) -> float:
    if isinstance(value, Array):
        value = value._elements(
            "the size of arange's result is unknown. For n elements, use start + step * arange(n)"
        )
    number = value.item() if isinstance(value, np.ndarray | np.generic) else value
    if not isinstance(number, numbers.Real):
        raise TypeError(f"arange takes real numbers, but got {type(number).__name__}")
    return int(number) if isinstance(number, int) else float(number)


def _step_count(start: float, stop: float, step: float) -> int:
    steps = (stop - start) / step
    if not math.isfinite(steps):
        raise ValueError(f"there is no end to arange({start}, {stop}, {step})")
    has_start = start < stop if step > 0 else start > stop
    return max(math.ceil(steps), 1) if has_start else 0


def _integer_range(values: range, dtype: DType) -> Array:
    limits = np.iinfo(dtype)
    if values and not all(limits.min <= end <= limits.max for end in (values[0], values[-1])):
        raise OverflowError(f"{values} does not fit in {dtype}")
    # Sums that wrap around are right for every integer type.
    start, step = ((n + 2**63) % 2**64 - 2**63 for n in (values.start, values.step))
    return _progression(start, step, len(values), dtype)


@jit(static_argnames=("count", "dtype"))
def _progression(start: Any, step: Any, count: int, dtype: DType) -> Array:
    return converted(_stepped(start, step, iota(step.dtype, (count,), 0)), dtype)


def _stepped(start: Array, step: Array, position: Array) -> Array:
    """The choice also keeps the product from fusing with the sum, so the bits are NumPy's."""
    distance = position * step
    return start + emit("select", position == 0, zeros_like(distance), distance)


@op
def linspace(
    start: Operand,
    stop: Operand,
    num: int,
    *,
    dtype: DTypeLike | None = None,
    device: Any = None,
    endpoint: bool = True,
    name: str | None = None,
) -> Array:
    """`num` evenly spaced numbers from `start` to `stop`, or to one step before it."""
    check_device(device)
    (count,) = shape_of(operator.index(num))
    first, last = (inexact(x) for x in promoted(start, stop))
    if first.ndim or last.ndim:
        raise ValueError(f"start and stop must be scalars, but are {first.shape} and {last.shape}")
    dtype = _dtype_or(dtype, first.dtype)
    first, last = (converted(x, _COMPLEX if x.dtype.kind == "c" else _FLOAT) for x in (first, last))
    steps = max(count - 1 if endpoint else count, 1)
    position = iota(_FLOAT, (count,), 0)
    values = _stepped(first, (last - first) / steps, position)
    values = emit("select", position == steps, broadcast(last, (count,)), values)
    is_rounded = dtype.kind in "iu" and values.dtype == _FLOAT
    return converted(emit("floor", values) if is_rounded else values, dtype)


def _diagonal_offsets(shape: tuple[int, ...], k: int) -> Array:
    """How far each element of a stack of matrices is above diagonal `k`."""
    if len(shape) < 2:
        raise ValueError(f"the shape is {shape}, but must have two axes or more")
    rows, columns = (iota(_INT, shape, axis) for axis in (len(shape) - 2, len(shape) - 1))
    return columns - rows - min(max(operator.index(k), -shape[-2]), shape[-1])


@op
def eye(
    n_rows: int,
    n_cols: int | None = None,
    *,
    k: int = 0,
    dtype: DTypeLike | None = None,
    device: Any = None,
    name: str | None = None,
) -> Array:
    """A matrix with ones on diagonal `k`, counted upward from the main one, and else zeros."""
    check_device(device)
    shape = shape_of((n_rows, n_rows if n_cols is None else n_cols))
    return converted(_diagonal_offsets(shape, k) == 0, _dtype_or(dtype, _FLOAT))


@op
def tril(x: Operand, *, k: int = 0, name: str | None = None) -> Array:
    """Matrices with zeros above diagonal `k`."""
    x = operand(x)
    return emit("select", _diagonal_offsets(x.shape, k) <= 0, x, filled(0, x.dtype, x.shape))


@op
def triu(x: Operand, *, k: int = 0, name: str | None = None) -> Array:
    """Matrices with zeros below diagonal `k`."""
    x = operand(x)
    return emit("select", _diagonal_offsets(x.shape, k) >= 0, x, filled(0, x.dtype, x.shape))


@op(compiled=False)
def meshgrid(
    *arrays: Operand, indexing: Literal["xy", "ij"] = "xy", name: str | None = None
) -> tuple[Array, ...]:
    """Each vector along an axis of its own in one grid. "xy" swaps the first two axes."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing is {indexing!r}, but must be 'xy' or 'ij'")
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    vectors = [operand(x) for x in arrays]
    shapes = [
        [x.size if i == axis else 1 for i in range(len(axes))] for x, axis in zip(vectors, axes)
    ]
    return broadcast_arrays(*map(reshape, vectors, shapes))
