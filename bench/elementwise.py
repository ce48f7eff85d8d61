"""Times every elementwise op in the common types on one core, beside XLA."""

import argparse
from functools import partial
from statistics import geometric_mean

import jax.numpy as jnp
import numpy as np
from jax import lax

from math_speed import (
    FUNCTIONS,
    MathFunction,
    binary,
    nanoseconds_per_element,
    start_backends,
    unary,
)

TYPES = {
    "f32": np.float32,
    "f64": np.float64,
    "s32": np.int32,
    "s64": np.int64,
    "c64": np.complex64,
    "c128": np.complex128,
}
WIDE = (-1e9, 1e9)

ARITHMETIC = {
    "add": binary(lax.add),
    "subtract": binary(lax.sub),
    "multiply": binary(lax.mul),
    "negate": unary(lax.neg),
    "abs": unary(lax.abs),
    "sign": unary(lax.sign),
    "cube": unary(lambda x: x**3),
    "equal": binary(lax.eq),
}
ORDERED = {
    "maximum": binary(lax.max),
    "minimum": binary(lax.min),
    "clamp": unary(lambda x: jnp.clip(x, -1, 1)),
    "select": binary(lambda x, y: jnp.where(x < y, x, -y)),
    **{
        f"to_{name}": unary(partial(lax.convert_element_type, new_dtype=TYPES[name]))
        for name in ("f32", "f64", "s32", "s64")
    },
}
INEXACT = {"divide": binary(lax.div), "sqrt": unary(lax.sqrt, 0.01, 10)}
REAL = {
    "remainder": binary(lax.rem),
    "x % 1": unary(lambda x: x % 1),
    "x % 2.7": unary(lambda x: x % 2.7),
    "x // y": binary(jnp.floor_divide),
    "floor": unary(lax.floor),
    "ceil": unary(lax.ceil),
    "round": unary(lax.round),
    "round_even": unary(jnp.round),
    "is_finite": unary(lax.is_finite),
    "nextafter": binary(lax.nextafter),
}
INTEGER = {
    "divide": MathFunction(lax.div, (WIDE, (1, 1000))),
    "remainder": MathFunction(lax.rem, (WIDE, (1, 1000))),
    "x // 7": unary(lambda x: x // 7, *WIDE),
    "x % 7": unary(lambda x: x % 7, *WIDE),
    "pow": MathFunction(jnp.power, ((-4, 4), (0, 10))),
    "and": binary(lax.bitwise_and),
    "or": binary(lax.bitwise_or),
    "xor": binary(lax.bitwise_xor),
    "not": unary(lax.bitwise_not),
    "shift_left": binary(lax.shift_left),
    "shift_right": binary(lax.shift_right_arithmetic),
    "shift_logical": binary(lax.shift_right_logical),
    "clz": unary(lax.clz, *WIDE),
    "popcount": unary(lax.population_count, *WIDE),
}
ONLY_REAL = {"atan2", "cbrt", "erf", "erfc", "erf_inv", "lgamma", "digamma"}
COMPLEX = {name: function for name, function in FUNCTIONS.items() if name not in ONLY_REAL}

# By NumPy's letter for the kind of type.
OPS = {
    "f": ARITHMETIC | ORDERED | INEXACT | REAL | FUNCTIONS,
    "i": ARITHMETIC | ORDERED | INTEGER,
    "c": ARITHMETIC | INEXACT | COMPLEX | {"conjugate": unary(lax.conj)},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="ops (default: all)")
    parser.add_argument("--types", nargs="+", default=list(TYPES), choices=TYPES)
    options = parser.parse_args()
    if unknown := set(options.only).difference(*OPS.values()):
        parser.error(f"no op is named {min(unknown)}")
    start_backends()
    print(f"{'':20}{'XLA ns':>8}{'ns':>8}{'speed-up':>10}")
    ratios = {}
    for type_name in options.types:
        dtype = TYPES[type_name]
        for name, function in OPS[np.dtype(dtype).kind].items():
            if name == f"to_{type_name}" or (options.only and name not in options.only):
                continue
            theirs, ours = nanoseconds_per_element(function, dtype)
            label = f"{type_name} {name}"
            ratios[label] = theirs / ours
            print(f"{label:20}{theirs:8.2f}{ours:8.2f}{ratios[label]:9.2f}x", flush=True)
    if ratios:
        worst = min(ratios, key=ratios.__getitem__)
        mean = geometric_mean(ratios.values())
        print(f"geometric mean {mean:.2f}x, worst {ratios[worst]:.2f}x ({worst})")


if __name__ == "__main__":
    main()
