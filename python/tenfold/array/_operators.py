"""Python's operators, as calls of ops."""

import sys
from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np

_T = TypeVar("_T")
_PLAIN = (np.ndarray, np.generic, int, float, complex, list, tuple)


def namespace() -> Any:
    """The ops are written with operators, so operators find their ops only when called."""
    return sys.modules["tenfold.array"]


def _unary(name: str) -> Callable[[_T], _T]:
    def operator(self: Any) -> Any:
        return self._op_named(name)(self)

    return operator


def _binary(name: str, is_reflected: bool = False) -> Callable[[_T, Any], _T]:
    def operator(self: Any, other: Any) -> Any:
        op = self._op_named(name)
        try:
            return op(other, self) if is_reflected else op(self, other)
        except TypeError:
            # Any other class gets its turn.
            if isinstance(other, (Operators, *_PLAIN)):
                raise
            return NotImplemented

    return operator


def _both_ways(name: str) -> tuple[Callable[[_T, Any], _T], Callable[[_T, Any], _T]]:
    return _binary(name), _binary(name, is_reflected=True)


class Operators:
    """A base class whose operators call the ops of `tenfold.array`, and so their handlers."""

    __slots__ = ()
    # NumPy's operators then yield to these.
    __array_priority__ = 100
    # Else Python would iterate by indexing, which for a symbolic value never ends.
    __iter__: Any = None

    def _op_named(self, name: str) -> Callable[..., Any]:
        return getattr(namespace(), name)  # type: ignore[no-any-return]

    __add__, __radd__ = _both_ways("add")
    __sub__, __rsub__ = _both_ways("subtract")
    __mul__, __rmul__ = _both_ways("multiply")
    __truediv__, __rtruediv__ = _both_ways("divide")
    __floordiv__, __rfloordiv__ = _both_ways("floor_divide")
    __mod__, __rmod__ = _both_ways("remainder")
    __pow__, __rpow__ = _both_ways("pow")
    __matmul__, __rmatmul__ = _both_ways("matmul")
    __and__, __rand__ = _both_ways("bitwise_and")
    __or__, __ror__ = _both_ways("bitwise_or")
    __xor__, __rxor__ = _both_ways("bitwise_xor")
    __lshift__, __rlshift__ = _both_ways("bitwise_left_shift")
    __rshift__, __rrshift__ = _both_ways("bitwise_right_shift")

    __lt__ = _binary("less")
    __le__ = _binary("less_equal")
    __gt__ = _binary("greater")
    __ge__ = _binary("greater_equal")
    __eq__ = _binary("equal")  # type: ignore[assignment]
    __ne__ = _binary("not_equal")  # type: ignore[assignment]

    __abs__ = _unary("abs")
    __neg__ = _unary("negative")
    __pos__ = _unary("positive")
    __invert__ = _unary("bitwise_invert")

    def __getitem__(self, key: Any) -> Self:
        return namespace().getitem(self, key)  # type: ignore[no-any-return]
