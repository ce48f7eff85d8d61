"""Python's arithmetic on the numbers that a traced function is given.

`10**-n` is a float and `10**n` may need any number of bits. So Python itself computes what follows
from arguments alone, on each call, and the program takes the results. Only on numbers that a loop
or a branch gives does the program compute, with checks.
"""

import dataclasses
import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tenfold.array._array import Array
from tenfold.array._dtypes import converted
from tenfold.array._gathering import check
from tenfold.array._operators import namespace
from tenfold.array._tracing import current_trace, is_weak, known_number, traced, with_weakness
from tenfold.array._values import DTYPES, NUMBER_DTYPES, Traced
from tenfold.dispatch._op import nesting

_Operators = dict[str, Callable[..., Any]]

_COMPARISONS: _Operators = {
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": operator.eq,
    "not_equal": operator.ne,
}
# On floats, a program computes these as Python does.
_RING: _Operators = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negative": operator.neg,
    "positive": operator.pos,
    "abs": operator.abs,
}
_LOGIC: _Operators = {
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
}
_OPERATORS: _Operators = {
    **_COMPARISONS,
    **_RING,
    **_LOGIC,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "pow": operator.pow,
    "bitwise_left_shift": operator.lshift,
    "bitwise_right_shift": operator.rshift,
    "bitwise_invert": lambda x: -1 - operator.index(x),
}
_GROWING = ("add", "subtract", "multiply", "pow", "bitwise_left_shift")
_INT, _FLOAT = DTYPES["s64"], DTYPES["f64"]


def op_named(name: str) -> Callable[..., Any]:
    """What an operator calls, if one operand stands for a Python number."""
    plain = getattr(namespace(), name)
    if nesting.is_within_built_in or name not in _OPERATORS:
        return plain  # type: ignore[no-any-return]
    return functools.partial(_apply, name, plain)


def _apply(name: str, plain: Callable[..., Any], *given: Any) -> Any:
    if not all(type(x) in NUMBER_DTYPES or isinstance(x, Array) and is_weak(x) for x in given):
        return plain(*given)
    operands, tape = [traced(x) for x in given], current_trace().tape
    slots = [_slot_of(x) for x in operands]
    if None in slots:
        return _in_program(name, plain, operands)
    try:
        slot = tape.apply(_OPERATORS[name], slots)
    except (ArithmeticError, ValueError):
        if current_trace().is_in_region:  # which may not be reached
            return _in_program(name, plain, operands)
        raise
    if all(known_number(x) is not None for x in operands):
        return traced(tape.values[slot])
    if name in _COMPARISONS or name in _RING and type(tape.values[slot]) is float:
        result = plain(*operands)
        return current_trace().array_for(dataclasses.replace(_traced_value(result), slot=slot))
    return current_trace().computed_number(slot)


def _traced_value(x: Array) -> Traced:
    return current_trace().value_of(x)


def _slot_of(x: Array) -> int | None:
    number = known_number(x)
    return _traced_value(x).slot if number is None else current_trace().tape.constant(number)


def _in_program(name: str, plain: Callable[..., Any], operands: list[Array]) -> Any:
    if name in _COMPARISONS or name in _LOGIC:
        return plain(*operands)
    operands = [_as_int(x) if x.dtype.kind == "b" else x for x in operands]
    if all(x.dtype.kind == "i" for x in operands):
        _check_ints(name, operands)
    return plain(*operands)


def _as_int(x: Array) -> Array:
    number = known_number(x)
    return with_weakness(converted(x, _INT), True) if number is None else traced(int(number.real))


def _check_ints(name: str, operands: list[Array]) -> None:
    xp, last = namespace(), operands[-1]
    known = known_number(last)
    if name in ("divide", "floor_divide", "remainder") and not known:
        check(xp.not_equal(last, 0), "a Python int is divided by zero")
    if (name == "pow" or name.endswith("shift")) and (known is None or known.real < 0):
        advice = "a Python int is the negative power or shift of another. Make the base a float"
        check(xp.greater_equal(last, 0), advice)
    # A counter would need centuries to overflow.
    is_step = name in ("add", "subtract") and any(
        abs(number) < 2**16 for number in map(known_number, operands) if number is not None
    )
    if name in _GROWING and not is_step:
        a, b = (converted(with_weakness(x, False), _FLOAT) for x in operands)
        size = a * np.float64(2) ** b if name.endswith("shift") else getattr(xp, name)(a, b)
        check(~(abs(size) >= 2.0**63), "a Python int needs more than 64 bits. Make it a float")
