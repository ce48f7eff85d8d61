"""Element types: what they are, and how they combine. The rules are NumPy's."""

import builtins
from dataclasses import dataclass
from typing import Any

import numpy as np

from tenfold.array._array import Array, Operand
from tenfold.array._operands import operand
from tenfold.array._ops import op
from tenfold.array._shapes import filled
from tenfold.array._tracing import emit, emit_all, is_weak, known_number, traced, with_weakness
from tenfold.array._values import DTYPES, NUMBER_DTYPES, DType, canonical_dtype, check_device
from tenfold.dispatch._elementwise import register_unary_elementwise_api

bool = DTYPES["pred"]
int8, int16, int32, int64 = (DTYPES[f"s{bits}"] for bits in (8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (DTYPES[f"u{bits}"] for bits in (8, 16, 32, 64))
float16, float32, float64 = (DTYPES[f"f{bits}"] for bits in (16, 32, 64))
complex64, complex128 = DTYPES["c64"], DTYPES["c128"]

# The standard's names for groups of types, with NumPy's letters for their kinds.
_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}
_NUMBER_OF_KIND = {"b": False, "i": 0, "u": 0, "f": 0.0, "c": 0j}


def converted(x: Array, dtype: DType) -> Array:
    """Of a traced array. A Python int that does not fit is an error, and never wraps."""
    number = known_number(x)
    if number is not None and np.result_type(dtype, number) == dtype:
        with np.errstate(over="ignore"):
            return traced(np.asarray(number, dtype))
    if x.dtype == dtype:
        return x
    if dtype.kind == "b":
        return emit("compare", x, filled(0, x.dtype, x.shape), direction="NE")
    if is_weak(x) and x.dtype.kind == "i" and dtype.kind in "iu":
        _check_range(x, dtype)
    return emit("convert", x, result=(dtype, x.shape))


def _check_range(x: Array, dtype: DType) -> None:
    limits = np.iinfo(dtype)
    low, high = (filled(n, x.dtype) for n in (limits.min, min(limits.max, 2**63 - 1)))
    fits = emit("compare", emit("clamp", low, x, high), x, direction="EQ")
    emit_all("check", fits, message=f'"a Python int is out of range for {dtype}"')


def promoted(*operands: Operand) -> list[Array]:
    """The operands, traced and of one type."""
    arrays = [operand(x) for x in operands]
    dtype = result_type(*arrays)
    return [converted(x, dtype) for x in arrays]


def inexact(x: Array) -> Array:
    return x if x.dtype.kind in "fc" else converted(x, float64)


def real_dtype(dtype: DType) -> DType:
    return canonical_dtype(np.finfo(dtype).dtype) if dtype.kind == "c" else dtype


def _itself(x: Operand, dtype: DType, *, copy: builtins.bool = True, device: Any = None) -> Any:
    if copy or not isinstance(x, Array | np.ndarray) or x.dtype != dtype:
        return None
    check_device(device)
    return None if is_weak(operand(x)) else operand(x)


@register_unary_elementwise_api
@op(view=_itself)
def astype(
    x: Operand,
    dtype: DType,
    *,
    copy: builtins.bool = True,
    device: str | None = None,
    name: str | None = None,
) -> Array:
    """`x` in another type. Floats saturate at an integer type's limits, and NaN becomes 0."""
    check_device(device)
    x, dtype = operand(x), canonical_dtype(dtype)
    if x.dtype.kind == "c" and dtype.kind in "iuf":
        raise TypeError(f"{x.dtype} cannot become {dtype}. Take real, imag or abs first")
    return with_weakness(converted(x, dtype), False)


def _dtype_of(value: Any) -> DType:
    return canonical_dtype(value if isinstance(value, type) else getattr(value, "dtype", value))


def _stand_in(value: Any) -> Any:
    """What NumPy's promotion is given. There too, a number yields to an array's type."""
    if type(value) in NUMBER_DTYPES:
        return _NUMBER_OF_KIND[NUMBER_DTYPES[type(value)].kind]
    if isinstance(value, Array) and is_weak(value):
        return 0 if type(known_number(value)) is int else _NUMBER_OF_KIND[value.dtype.kind]
    return _dtype_of(value)


def result_type(*arrays_and_dtypes: Operand | DType) -> DType:
    """The type that an op gives for such operands."""
    return canonical_dtype(np.result_type(*map(_stand_in, arrays_and_dtypes)))


def can_cast(from_: DType | Array, to: DType) -> builtins.bool:
    """Whether promotion may turn the one type into the other."""
    return np.can_cast(_dtype_of(from_), canonical_dtype(to))


def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> builtins.bool:
    """Whether `dtype` is that type, or of that kind, or of one of those."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    if not isinstance(kind, str):
        return canonical_dtype(dtype) == canonical_dtype(kind)
    if kind not in _KINDS:
        raise ValueError(f"the kind is {kind!r}, but must be a dtype or one of {list(_KINDS)}")
    return canonical_dtype(dtype).kind in _KINDS[kind]


@dataclass(frozen=True)
class FloatLimits:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerLimits:
    bits: int
    max: int
    min: int
    dtype: DType


def finfo(type: DType | Array) -> FloatLimits:
    """The limits of a floating-point type, or of each part of a complex one."""
    limits = np.finfo(_dtype_of(type))
    values = map(float, (limits.eps, limits.max, limits.min, limits.smallest_normal))
    eps, largest, least, smallest = values
    return FloatLimits(limits.bits, eps, largest, least, smallest, canonical_dtype(limits.dtype))


def iinfo(type: DType | Array) -> IntegerLimits:
    """The limits of an integer type."""
    limits = np.iinfo(_dtype_of(type))
    return IntegerLimits(limits.bits, limits.max, limits.min, _dtype_of(type))
