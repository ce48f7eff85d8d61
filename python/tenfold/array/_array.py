"""The array type."""

import math
import operator
import threading
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, Protocol, TypeAlias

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
    concrete,
    readable,
)

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
_DLPACK_CPU = 1
_STATIC = "name the argument that it comes from in static_argnames"
_Axes = int | tuple[int, ...] | None


# The ufuncs behind NumPy's operators, and the ops for them.
_OPS_OF_UFUNCS: dict[Any, str] = {
    np.power: "pow",
    np.left_shift: "bitwise_left_shift",
    np.right_shift: "bitwise_right_shift",
    **{
        getattr(np, name): name
        for group in (
            ("add", "subtract", "multiply", "divide", "floor_divide", "remainder", "matmul"),
            ("bitwise_and", "bitwise_or", "bitwise_xor"),
            ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal"),
        )
        for name in group
    },
}


class _Trace(Protocol):
    """What an Array needs of the trace that its thread is in."""

    def array_for(self, value: Traced) -> "Array": ...
    def value_of(self, leaf: Any) -> Traced: ...
    def note_read(self, elements: NDArray[Any]) -> None: ...


class _Current(threading.local):
    trace: _Trace | None = None


current = _Current()


def _in_place(name: str) -> Callable[["Array", Any], "Array"]:
    def update(self: "Array", other: Any) -> Any:
        if not self.shape and self._is_scalar:
            return NotImplemented  # Python then makes a new one, as for a number.
        result = getattr(self, f"__{name}__")(other)
        return self._take(result) if isinstance(result, Array) else result

    return update


class Array(Operators):
    """An array with its elements, or under `tenfold.jit` one that stands for them.

    Make one with `asarray`. Views and writes are as in NumPy.
    """

    __slots__ = ("_value", "_is_scalar", "_depth", "_view")
    _value: NDArray[Any] | Traced
    # Without axes: whether NumPy would have a scalar, which never changes, and not an array.
    _is_scalar: bool
    # If traced: within how many loops and branches it was made, and the `View` that it is, if any.
    _depth: int
    _view: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise TypeError("make an Array with tenfold.array.asarray")

    @classmethod
    def _of(cls, value: NDArray[Any] | Traced, is_scalar: bool = True) -> "Array":
        array = object.__new__(cls)
        array._value, array._is_scalar = value, is_scalar
        return array

    def _elements(self, problem: str) -> NDArray[Any]:
        if isinstance(self._value, Traced):
            raise TracingError(f"a traced array has no value yet, so {problem}")
        if current.trace is not None:
            current.trace.note_read(self._value)
        return self._value

    def _op_named(self, name: str) -> Callable[..., Any]:
        if type(self._value) is Traced and self._value.is_weak:
            return namespace()._numbers.op_named(name)  # type: ignore[no-any-return]
        return super()._op_named(name)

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
        return self

    def copy(self) -> "Array":
        trace = current.trace
        twin = (
            trace.array_for(trace.value_of(self))
            if trace
            else Array._of(concrete(self._value).copy())
        )
        twin._is_scalar = not self.shape and self._is_scalar
        return twin

    def __copy__(self) -> "Array":
        return self.copy()

    def __deepcopy__(self, memo: Any) -> "Array":
        return self.copy()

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
        return namespace().getitem(self, key)  # type: ignore[no-any-return]

    def __setitem__(self, key: Any, value: Any) -> None:
        namespace()._indexing.assign(self, key, value)

    def _take(self, result: "Array") -> "Array":
        """Stores the result of an operator in place."""
        if not np.can_cast(result.dtype, self.dtype, "same_kind"):
            raise TypeError(
                f"the update gives {result.dtype}, which an array of {self.dtype} cannot hold."
                " For a new array, write x = x + y"
            )
        if result.shape != self.shape:
            raise ValueError(
                f"the update has shape {result.shape}, but the array has {self.shape}. For a new"
                " array, write x = x + y"
            )
        self[...] = result
        return self

    __iadd__ = _in_place("add")
    __isub__ = _in_place("sub")
    __imul__ = _in_place("mul")
    __itruediv__ = _in_place("truediv")
    __ifloordiv__ = _in_place("floordiv")
    __imod__ = _in_place("mod")
    __ipow__ = _in_place("pow")
    __imatmul__ = _in_place("matmul")
    __iand__ = _in_place("and")
    __ior__ = _in_place("or")
    __ixor__ = _in_place("xor")
    __ilshift__ = _in_place("lshift")
    __irshift__ = _in_place("rshift")

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        """NumPy's operators come here, so that `w -= x` can write to a NumPy array `w`."""
        is_operator = isinstance(inputs[0], np.ndarray | np.generic) and options.keys() <= {"out"}
        if is_operator and method == "__call__" and ufunc in _OPS_OF_UFUNCS:
            result = getattr(namespace(), _OPS_OF_UFUNCS[ufunc])(*inputs)
            if not options:
                return result
            target = namespace().asarray(options["out"][0], copy=False)._take(result)
            return options["out"][0] if current.trace is None else target

        def plain(x: Any) -> Any:
            if type(x) is tuple:
                return tuple(map(plain, x))
            return np.asarray(x) if isinstance(x, Array) else x

        return getattr(ufunc, method)(*plain(inputs), **{k: plain(x) for k, x in options.items()})

    @property
    def at(self) -> "At":
        """`x.at[key].set(value)` is a changed copy of `x`. There are also `add`, `min` and more."""
        return At(self)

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

    @real.setter
    def real(self, value: Any) -> None:
        self.real[...] = value

    @property
    def imag(self) -> "Array":
        return self._apply("imag")

    @imag.setter
    def imag(self, value: Any) -> None:
        if self.dtype.kind != "c":
            raise TypeError(f"an array of {self.dtype} has no imaginary part to set")
        self.imag[...] = value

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


_Number: TypeAlias = np.generic | bool | int | float | complex
Operand: TypeAlias = Array | NDArray[Any] | _Number | list[Any] | tuple[Any, ...]


class At:
    """`x.at[key]` gives updated copies of `x`. Where an index repeats, updates accumulate."""

    __slots__ = ("_x",)

    def __init__(self, x: Array) -> None:
        self._x = x

    def __getitem__(self, key: Any) -> "Place":
        return Place(self._x, key)


class Place:
    """Some elements of an array. Each update gives a whole new array, of the same type."""

    __slots__ = ("_key", "_x")

    def __init__(self, x: Array, key: Any) -> None:
        self._x, self._key = x, key

    def _update(self, op: str, value: Operand) -> Array:
        return self._x._apply("update_at", self._key, value, getattr(namespace(), op))

    def get(self) -> Array:
        return self._x._apply("getitem", self._key)

    def set(self, value: Operand) -> Array:
        return self._x._apply("setitem", self._key, value)

    def add(self, value: Operand) -> Array:
        return self._update("add", value)

    def subtract(self, value: Operand) -> Array:
        return self._update("subtract", value)

    def multiply(self, value: Operand) -> Array:
        return self._update("multiply", value)

    def divide(self, value: Operand) -> Array:
        if self._x.dtype.kind not in "fc":
            raise TypeError(f"an array of {self._x.dtype} cannot hold a quotient")
        return self._update("divide", value)

    def min(self, value: Operand) -> Array:
        return self._update("minimum", value)

    def max(self, value: Operand) -> Array:
        return self._update("maximum", value)


_core.set_up_arrays(list(DTYPES.items()), Array, readable)
