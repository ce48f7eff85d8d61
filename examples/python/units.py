"""Quantities with units. The units are checked while tracing, and leave nothing in the code."""

from typing import NamedTuple

import tenfold
import tenfold.array as xp
from tenfold import dispatch
from tenfold.dispatch import TensorLike


class Unit(NamedTuple):
    """The power of each base unit."""

    m: float = 0
    kg: float = 0
    s: float = 0

    def times(self, other):
        return Unit(*(a + b for a, b in zip(self, other)))

    def to_the(self, exponent):
        return Unit(*(power * exponent for power in self))

    def __str__(self):
        powers = [(name, power) for name, power in zip(self._fields, self) if power]
        return (
            " ".join(name if power == 1 else f"{name}^{power:g}" for name, power in powers) or "1"
        )


class Quantity(dispatch.ExtensionType):
    magnitude: xp.Array
    unit: Unit

    def __str__(self):
        return f"{self.magnitude} {self.unit}"


class UnitError(Exception):
    pass


Value = Quantity | TensorLike

KEEPS_UNIT = {"abs", "negative", "add", "subtract", "maximum", "minimum", "astype", "zeros_like"}
COMPARISONS = {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"}
POWERS = {"sqrt": 0.5, "square": 2, "reciprocal": -1}


def magnitude_of(x):
    return x.magnitude if isinstance(x, Quantity) else x


def unit_of(x):
    return x.unit if isinstance(x, Quantity) else Unit()


@dispatch.dispatch_for_unary_elementwise_apis(Quantity)
@dispatch.dispatch_for_binary_elementwise_apis(Value, Value)
def elementwise(api_func, *operands):
    name, unit = api_func.__qualname__, unit_of(operands[0])
    if unit_of(operands[-1]) != unit:
        raise UnitError(f"{name} needs equal units, but got {unit} and {unit_of(operands[-1])}")
    result = api_func(*map(magnitude_of, operands))
    if name in KEEPS_UNIT or name in POWERS:
        return Quantity(result, unit.to_the(POWERS.get(name, 1)))
    if name in COMPARISONS or unit == Unit():
        return result
    raise UnitError(f"{name} needs a pure number, but got {unit}")


# A handler for one op goes before the one for all elementwise ops.
@dispatch.dispatch_for_api(xp.multiply)
def multiply(x1: Value, x2: Value):
    return Quantity(magnitude_of(x1) * magnitude_of(x2), unit_of(x1).times(unit_of(x2)))


@dispatch.dispatch_for_api(xp.divide)
def divide(x1: Value, x2: Value):
    return Quantity(magnitude_of(x1) / magnitude_of(x2), unit_of(x1).times(unit_of(x2).to_the(-1)))


@dispatch.dispatch_for_api(xp.pow)
def power(x1: Quantity, x2: int | float):
    return Quantity(x1.magnitude**x2, x1.unit.to_the(x2))


@dispatch.dispatch_for_api(xp.sum)
def total(x: Quantity, **options):
    return Quantity(xp.sum(x.magnitude, **options), x.unit)


@tenfold.jit
def energy(mass, speed, height, gravity):
    """Ordinary array code, which knows nothing of units."""
    return xp.sum(0.5 * mass * speed**2 + mass * gravity * height)


if __name__ == "__main__":
    mass = Quantity([1.0, 2.0], Unit(kg=1))
    speed = Quantity([4.0, 3.0], Unit(m=1, s=-1))
    height = Quantity([2.0, 1.0], Unit(m=1))
    gravity = Quantity(10.0, Unit(m=1, s=-2))
    print(energy(mass, speed, height, gravity))  # 57.0 m^2 kg s^-2
    try:
        energy(mass, height, speed, gravity)
    except UnitError as error:
        print(error)  # add needs equal units, but got m^2 kg and m^2 kg s^-3
