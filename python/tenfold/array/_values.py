"""What an Array holds: a NumPy array that compiled code can read, or a value in a trace."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tenfold import _core

DType = np.dtype[Any]

# By their names in HLO, the likeliest first.
DTYPES: dict[str, DType] = {
    name: np.dtype(code)
    for name, code in [
        *[("f64", "f8"), ("f32", "f4"), ("s64", "i8"), ("s32", "i4"), ("pred", "?")],
        *[("c128", "c16"), ("c64", "c8"), ("f16", "f2"), ("s16", "i2"), ("s8", "i1")],
        *[("u64", "u8"), ("u32", "u4"), ("u16", "u2"), ("u8", "u1")],
    ]
}
_CANONICAL = {dtype: dtype for dtype in DTYPES.values()}

NUMBER_DTYPES: dict[type, DType] = {
    bool: DTYPES["pred"],
    int: DTYPES["s64"],
    float: DTYPES["f64"],
    complex: DTYPES["c128"],
}


@dataclass(frozen=True, slots=True)
class Traced:
    expr: _core.Expr
    dtype: DType
    shape: tuple[int, ...]
    builder: _core.Builder
    # Whether it stands for one of Python's numbers, and so takes the type of the arrays it meets.
    is_weak: bool = False
    # That number, if it is known.
    number: complex | None = None
    # Its place on the trace's tape, if it follows from the call's numbers alone.
    slot: int | None = None


class TracingError(TypeError):
    """A traced array, whose elements are not known yet, was used where they are needed."""


def canonical_dtype(dtype: Any) -> DType:
    """NumPy has several objects for some types, and the native side knows one."""
    given = np.dtype(dtype)
    known = _CANONICAL.get(given) or _CANONICAL.get(given.newbyteorder("="))
    if known is None:
        raise TypeError(f"an array's type is {given}, but must be bool, integer, float or complex")
    return known


def readable(value: NDArray[Any] | Traced) -> NDArray[Any]:
    """Row-major, aligned and of a canonical type. It is a copy only if it must be."""
    if isinstance(value, Traced):
        raise leak_error()
    dtype = canonical_dtype(value.dtype)
    array: NDArray[Any] = np.require(value, dtype, ["C", "A", "E"])
    return array if array.dtype is dtype else array.view(dtype)


def concrete(value: NDArray[Any] | Traced) -> NDArray[Any]:
    """What an Array holds outside a trace."""
    if isinstance(value, Traced):
        raise leak_error()
    return value


def leak_error() -> TracingError:
    return TracingError(
        "a traced array was used outside the call that traced it. Return it from the compiled"
        " function instead of storing it elsewhere"
    )


DEVICE = "cpu"


def check_device(device: object) -> None:
    if device is not None and device != DEVICE:
        raise ValueError(f"the device is {device!r}, but the only one is {DEVICE!r}")
