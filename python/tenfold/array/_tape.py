"""Records arithmetic on Python's numbers, so that a later call can do it again."""

import math
from collections.abc import Callable, Sequence
from typing import Any

# Gives a number, from a call's inputs and the numbers before it.
_Step = Callable[[Sequence[Any], list[Any]], Any]


class Tape:
    """A number is known by its slot."""

    def __init__(self) -> None:
        self.values: list[Any] = []
        self._steps: list[_Step] = []
        # The slots of the numbers that the program takes.
        self.outputs: list[int] = []

    def _add(self, step: _Step, value: Any) -> int:
        self._steps.append(step)
        self.values.append(value)
        return len(self.values) - 1

    def input(self, position: int, value: Any) -> int:
        return self._add(lambda inputs, _: inputs[position], value)

    def constant(self, value: Any) -> int:
        return self._add(lambda *_: value, value)

    def apply(self, function: Callable[..., Any], slots: Sequence[Any]) -> int:
        def step(_: Sequence[Any], values: list[Any]) -> Any:
            return function(*[values[slot] for slot in slots])

        return self._add(step, step((), self.values))

    def __call__(self, inputs: Sequence[Any]) -> list[Any]:
        values: list[Any] = []
        for step in self._steps:
            values.append(step(inputs, values))
        return [as_input(values[slot]) for slot in self.outputs]


def as_input(number: Any) -> Any:
    """An int that is too large for a parameter becomes the float that an array would make of it."""
    if type(number) is not int or -(2**63) <= number < 2**63:
        return number
    return float(number) if number.bit_length() <= 1023 else math.inf if number > 0 else -math.inf
