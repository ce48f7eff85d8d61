"""The array type."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tenfold import _core
from tenfold.array._values import DTYPES, DType, Traced, TracingError, readable


class Array:
    """An array with its elements, or under `tenfold.jit` one that stands for them."""

    __slots__ = ("_value",)
    _value: NDArray[Any] | Traced

    @classmethod
    def _of(cls, value: NDArray[Any] | Traced) -> "Array":
        array = object.__new__(cls)
        array._value = value
        return array

    @property
    def dtype(self) -> DType:
        return self._value.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self._value.shape

    def _elements(self, problem: str) -> NDArray[Any]:
        if isinstance(self._value, Traced):
            raise TracingError(f"a traced array has no value yet, so {problem}")
        return self._value

    def __bool__(self) -> bool:
        return bool(
            self._elements(
                "Python cannot branch on it. Use tenfold.array.where, cond or while_loop, or name"
                " the argument that it comes from in static_argnames"
            )
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        elements = self._elements("NumPy cannot take it. Use the functions of tenfold.array")
        return np.asarray(elements, dtype, copy=copy)


_numpy_table = vars(np._core._multiarray_umath)["_ARRAY_API"]  # type: ignore[attr-defined]
_core.set_up_arrays(_numpy_table, list(DTYPES.items()), Array, readable)
