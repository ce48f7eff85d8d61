"""The array type."""

import math
import operator
from collections.abc import Iterator
from types import EllipsisType, ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tenfold import _core
from tenfold.array._operators import Operators, namespace
from tenfold.array._values import (
    DEVICE,
    DTYPES,
    DType,
    Traced,
    TracingError,
    check_device,
    readable,
)

if TYPE_CHECKING:
    from tenfold.array._indexing import At

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
_DLPACK_CPU = 1
_STATIC = "name the argument that it comes from in static_argnames"
_Axes = int | tuple[int, ...] | None


class Array(Operators):
    """An array with its elements, or under `tenfold.jit` one that stands for them.

    Make one with `asarray`. Assigning to its elements changes no other array.
    """

    # `_is_part` is set where NumPy would give a view, so that a write through it is not lost.
    __slots__ = ("_value", "_is_part")
    _value: NDArray[Any] | Traced
    _is_part: bool

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise TypeError("make an Array with tenfold.array.asarray")

    @classmethod
    def _of(cls, value: NDArray[Any] | Traced) -> "Array":
        array = object.__new__(cls)
        array._value = value
        return array

    def _elements(self, problem: str) -> NDArray[Any]:
        if isinstance(self._value, Traced):
            raise TracingError(f"a traced array has no value yet, so {problem}")
        return self._value

    def __array_namespace__(self, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(f"api_version is {api_version!r}, but must be one of {API_VERSIONS}")
        module: ModuleType = namespace()
        return module

    @property
    def dtype(self) -> DType:
        return self._value.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self._value.shape

    @property
    def ndim(self) -> int:
        return len(self._value.shape)

    @property
    def size(self) -> int:
        return math.prod(self._value.shape)

    @property
    def device(self) -> str:
        return DEVICE

    def to_device(self, device: str, /, *, stream: Any = None) -> "Array":
        check_device(device)
        return self.copy()

    def copy(self) -> "Array":
        value = self._value
        return Array._of(value if isinstance(value, Traced) else value.copy())

    def __repr__(self) -> str:
        if isinstance(self._value, Traced):
            return f"Array(traced, shape={self.shape}, dtype={self.dtype})"
        text = np.array2string(self._value, separator=", ", prefix="Array(")
        return f"Array({text}, dtype={self.dtype})"

    def __str__(self) -> str:
        return repr(self) if isinstance(self._value, Traced) else str(self._value)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    # Indexing.

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array without axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["Array"]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key: Any) -> "Array":
        part: Array = namespace().getitem(self, key)
        if type(part) is Array and _gives_view(key):
            part = Array._of(part._value)
            part._is_part = True
        return part

    def __setitem__(self, key: Any, value: Any) -> None:
        if hasattr(self, "_is_part"):
            raise TypeError(
                "this array is a slice of another, which would not see the assignment. Index the"
                " whole array once, as in x[i, j] = value, or assign to a copy()"
            )
        changed = namespace().setitem(self, key, value)
        if not isinstance(changed, Array):
            raise TypeError(
                f"the assignment gives a {type(changed).__qualname__}, which an Array cannot"
                " become. Use x = x.at[index].set(value)"
            )
        if isinstance(changed._value, Traced) and not isinstance(self._value, Traced):
            raise TracingError(
                "a compiled function assigns to an array from outside it, which would not change."
                " Use x = x.at[index].set(value), and return that"
            )
        self._value = changed._value

    @property
    def at(self) -> "At":
        """`x.at[key].set(value)` is a changed copy of `x`. There are also `add`, `min` and more."""
        indexer: At = namespace()._indexing.At(self)
        return indexer

    # Leaving Tenfold.

    def __bool__(self) -> bool:
        advice = f"Use tenfold.array.where, cond or while_loop, or {_STATIC}"
        return bool(self._elements(f"Python cannot branch on it. {advice}"))

    def __index__(self) -> int:
        advice = f"For a loop use tenfold.array.scan or while_loop, and for a size {_STATIC}"
        return operator.index(self._elements(f"it cannot be a Python int. {advice}"))

    def item(self) -> Any:
        """The only element, as a Python number."""
        advice = f"Use the functions of tenfold.array, or {_STATIC}"
        return self._elements(f"it cannot be a Python number. {advice}").item()

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def tolist(self) -> Any:
        return np.asarray(self).tolist()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        elements = self._elements("NumPy cannot take it. Use the functions of tenfold.array")
        return np.asarray(elements, dtype, copy=copy)

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        elements = self._elements("no other library can take it")
        options: dict[str, Any] = {"max_version": max_version, "dl_device": dl_device, "copy": copy}
        given = {name: value for name, value in options.items() if value is not None}
        # Many consumers take neither strides nor, before DLPack 1, read-only memory.
        is_plain = elements.flags.c_contiguous and (elements.flags.writeable or max_version)
        if not is_plain and copy is not False:
            elements = elements.copy()
        return elements.__dlpack__(stream=stream, **given)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU, 0

    # Ops that NumPy's users know as attributes.

    def _apply(self, op: str, *args: Any, **kwargs: Any) -> "Array":
        result: Array = getattr(namespace(), op)(self, *args, **kwargs)
        return result

    @property
    def T(self) -> "Array":
        return self._apply("permute_dims", tuple(reversed(range(self.ndim))))

    @property
    def mT(self) -> "Array":
        return self._apply("matrix_transpose")

    @property
    def real(self) -> "Array":
        return self._apply("real")

    @property
    def imag(self) -> "Array":
        return self._apply("imag")

    def astype(self, dtype: Any) -> "Array":
        return self._apply("astype", dtype)

    def reshape(self, *shape: Any) -> "Array":
        is_packed = len(shape) == 1 and isinstance(shape[0], tuple | list)
        return self._apply("reshape", tuple(shape[0]) if is_packed else shape)

    def _reduce(self, op: str, axis: _Axes, options: dict[str, Any]) -> "Array":
        """`np.sum(x)` and the like call these methods, and add `out=None`."""
        given = {name: value for name, value in options.items() if value is not None}
        return self._apply(op, axis=axis, **given)

    def sum(self, axis: _Axes = None, **options: Any) -> "Array":
        return self._reduce("sum", axis, options)

    def mean(self, axis: _Axes = None, **options: Any) -> "Array":
        return self._reduce("mean", axis, options)

    def min(self, axis: _Axes = None, **options: Any) -> "Array":
        return self._reduce("min", axis, options)

    def max(self, axis: _Axes = None, **options: Any) -> "Array":
        return self._reduce("max", axis, options)

    def all(self, axis: _Axes = None, **options: Any) -> "Array":
        return self._reduce("all", axis, options)

    def any(self, axis: _Axes = None, **options: Any) -> "Array":
        return self._reduce("any", axis, options)


def _gives_view(key: Any) -> bool:
    """Whether NumPy would, were a traced index an int."""
    steps = key if isinstance(key, tuple) else (key,)
    return all(
        isinstance(step, int | slice | EllipsisType | None) or getattr(step, "shape", None) == ()
        for step in steps
    )


_core.set_up_arrays(list(DTYPES.items()), Array, readable)
