"""What ops take as an array, and how it becomes one."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from tenfold.array._array import Array, Operand
from tenfold.array._shapes import check_same_shapes, reshaped
from tenfold.array._tracing import current_trace, emit, is_traced, is_tracing
from tenfold.array._values import NUMBER_DTYPES, TracingError, canonical_dtype


def operand(value: Operand) -> Array:
    """An Array, which under a trace is traced. It shares the memory of an array that it is given.

    Nested lists and tuples are converted too.
    """
    if type(value) is Array and not is_tracing():
        return value
    given = checked(value)
    if is_tracing():
        trace = current_trace()
        if isinstance(given, np.ndarray) and given.ndim and not trace.is_outside(given):
            trace.has_taken_temporary = True
        return trace.array_of(given)
    if isinstance(given, Array):
        return given
    array = np.asarray(given)
    elements = array.astype(canonical_dtype(array.dtype), copy=False)
    return Array._of(elements, is_scalar=not isinstance(value, np.ndarray))


def checked(value: Any) -> Any:
    kind = type(value)
    if kind is Array or kind is np.ndarray or kind in NUMBER_DTYPES:
        return value
    if kind is list or kind is tuple:
        return from_python(value)
    if isinstance(value, np.generic | np.memmap):
        return np.asarray(value)
    for number in NUMBER_DTYPES:
        if isinstance(value, number):
            return number(value)
    raise TypeError(
        f"an operand must be an array or a number, but got a {kind.__qualname__}. Convert it with"
        " asarray, or register a handler with tenfold.dispatch"
    )


def is_operand(value: Any) -> bool:
    """Whether `operand` takes values of such types."""
    if type(value) is list or type(value) is tuple:
        return all(map(is_operand, value))
    try:
        checked(value)
    except TypeError:
        return False
    return True


class _MatchesOperands(type):
    def __instancecheck__(cls, value: Any) -> bool:
        return is_operand(value)


if TYPE_CHECKING:
    TensorLike: TypeAlias = Operand
else:

    class TensorLike(metaclass=_MatchesOperands):
        """Matches what ops take as an array: arrays, numbers, and nested lists of them."""


def from_python(
    obj: Any, dtype: DTypeLike | None = None, read_item: Callable[[Any], Array] | None = None
) -> Array:
    """Numbers or nested lists. The items of one with traced arrays are read one by one."""
    try:
        return from_buffer(np.asarray(obj, dtype), None)
    except (TracingError, ValueError):
        # NumPy reports an element that it could not read as either of these.
        if not _holds_traced(obj):
            raise
    return _stacked([(read_item or _item)(item) for item in obj])


def _item(item: Any) -> Array:
    return item if isinstance(item, Array) else from_python(item)


def _stacked(items: list[Array]) -> Array:
    check_same_shapes(items)
    dtype = canonical_dtype(np.result_type(*{x.dtype for x in items}))
    items = [x if x.dtype == dtype else emit("convert", x, result=(dtype, x.shape)) for x in items]
    return emit("concatenate", *[reshaped(x, (1, *x.shape)) for x in items], dimensions=[0])


def _holds_traced(obj: Any) -> bool:
    if isinstance(obj, list | tuple):
        return any(map(_holds_traced, obj))
    return is_traced(obj)


def from_buffer(obj: Any, copy: bool | None) -> Array:
    elements = np.asarray(obj, copy=False if copy is False else None)
    if elements.dtype == object:
        kinds = sorted({type(element).__qualname__ for element in elements.flat})
        raise TypeError(f"an array cannot be made of these values: {', '.join(kinds)}")
    dtype = canonical_dtype(elements.dtype)
    if dtype != elements.dtype and copy is False:
        raise ValueError("copy is False, but the bytes are in another order than this machine's")
    if is_tracing():
        return operand(elements)
    # A view of its own keeps its shape, whatever becomes of the caller's array.
    return Array._of(elements.astype(dtype, copy=False).view(dtype), is_scalar=False)
