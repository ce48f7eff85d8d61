"""Makes elementwise ops of functions on traced arrays that have one type and one shape."""

from collections.abc import Callable
from typing import Any, Protocol

from tenfold.array._array import Array, Operand
from tenfold.array._dtypes import inexact, promoted
from tenfold.array._operands import operand
from tenfold.array._ops import op
from tenfold.array._shapes import broadcast_all
from tenfold.array._tracing import is_weak, with_weakness
from tenfold.dispatch._elementwise import (
    register_binary_elementwise_api,
    register_unary_elementwise_api,
)

# The kinds of type that an op takes, in NumPy's letters. Those in capitals first become f64.
ANY = "biufc"
NUMERIC = "iufc"
ORDERED = "biuf"
REAL = "iuf"
BITS = "biu"
INTEGER = "iu"
INEXACT = "BIUfc"
FLOAT = "BIUf"

_KIND_NAMES = {"b": "bool", "i": "integer", "f": "real floating", "c": "complex"}


class UnaryOp(Protocol):
    def __call__(self, x: Operand, *, name: str | None = None) -> Array: ...


class BinaryOp(Protocol):
    def __call__(self, x1: Operand, x2: Operand, *, name: str | None = None) -> Array: ...


def _accepted(x: Array, kinds: str, name: str) -> Array:
    if x.dtype.kind in kinds:
        return x
    if x.dtype.kind.upper() in kinds:
        return inexact(x)
    names = ", ".join(text for kind, text in _KIND_NAMES.items() if kind in kinds.lower())
    raise TypeError(f"{name} got {x.dtype}, but takes only these kinds of type: {names}")


def like_operands(result: Array, *operands: Array) -> Array:
    """What is computed from Python's numbers alone still yields to an array's type."""
    return with_weakness(result, all(map(is_weak, operands)))


def _as_op(api: Any, function: Callable[..., Array], view: Any = False) -> Any:
    api.__name__ = api.__qualname__ = function.__name__
    api.__doc__ = function.__doc__
    return op(view=view)(api)


def unary(kinds: str, view: Any = False) -> Callable[[Callable[[Array], Array]], UnaryOp]:
    def decorate(function: Callable[[Array], Array]) -> UnaryOp:
        def api(x: Operand, *, name: str | None = None) -> Array:
            x = operand(x)
            return like_operands(function(_accepted(x, kinds, function.__name__)), x)

        result: UnaryOp = register_unary_elementwise_api(_as_op(api, function, view))
        return result

    return decorate


def binary(
    kinds: str, unify: Callable[[Array, Array], list[Array]] = promoted
) -> Callable[[Callable[[Array, Array], Array]], BinaryOp]:
    def decorate(function: Callable[[Array, Array], Array]) -> BinaryOp:
        def api(x1: Operand, x2: Operand, *, name: str | None = None) -> Array:
            x1, x2 = operand(x1), operand(x2)
            alike = [_accepted(x, kinds, function.__name__) for x in unify(x1, x2)]
            return like_operands(function(*broadcast_all(*alike)), x1, x2)

        result: BinaryOp = register_binary_elementwise_api(_as_op(api, function))
        return result

    return decorate
