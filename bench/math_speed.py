"""Times the math functions on one core.

Throughput is on arrays that fit the second cache, beside XLA. Latency is of a chain of scalar f64
calls, beside the C library.
"""

import argparse
import ctypes
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean
from typing import Any

import jax
import numpy as np
from jax import lax

from harness import native_library, prepare
from measuring import best_in_turn

ARRAY_BYTES = 64 << 10
REPEATS = 32
CHAIN_LENGTH = 50_000
LATENCY_FUNCTIONS = ("exp", "log", "sin", "cos")


@dataclass(frozen=True)
class MathFunction:
    apply: Callable[..., Any]
    ranges: tuple[tuple[float, float], ...]  # of each operand, in which the inputs are uniform


def unary(apply: Callable[..., Any], low: float = -4, high: float = 4) -> MathFunction:
    return MathFunction(apply, ((low, high),))


def binary(apply: Callable[..., Any], low: float = -4, high: float = 4) -> MathFunction:
    return MathFunction(apply, ((low, high), (-4, 4)))


# By the names that `tenfold accuracy` uses.
FUNCTIONS = {
    "exp": unary(lax.exp),
    "exp2": unary(lax.exp2),
    "expm1": unary(lax.expm1),
    "log": unary(lax.log, 0.01, 10),
    "log1p": unary(lax.log1p, -0.9, 10),
    "log2": unary(jax.numpy.log2, 0.01, 10),
    "sin": unary(lax.sin),
    "cos": unary(lax.cos),
    "tan": unary(lax.tan),
    "atan": unary(lax.atan),
    "atan2": binary(lax.atan2),
    "tanh": unary(lax.tanh),
    "logistic": unary(lax.logistic),
    "erf": unary(lax.erf),
    "rsqrt": unary(lax.rsqrt, 0.01, 10),
    "cbrt": unary(lax.cbrt),
    "pow": binary(lax.pow, 0.01, 10),
    "asin": unary(lax.asin, -1, 1),
    "acos": unary(lax.acos, -1, 1),
    "sinh": unary(lax.sinh),
    "cosh": unary(lax.cosh),
    "asinh": unary(lax.asinh),
    "acosh": unary(lax.acosh, 1, 10),
    "atanh": unary(lax.atanh, -1, 1),
    "erfc": unary(lax.erfc),
    "erf_inv": unary(lax.erf_inv, -1, 1),
    "lgamma": unary(lax.lgamma, 0.01, 10),
    "digamma": unary(lax.digamma, 0.01, 10),
}


def repeated(apply: Callable[..., Any]) -> Callable[..., Any]:
    """Evaluates `apply` again and again within one call, so that the call's own cost vanishes."""

    def run(count: jax.Array, *operands: jax.Array) -> Any:
        def step(_: jax.Array, state: Any) -> Any:
            hidden = lax.optimization_barrier(state[0])
            return hidden, apply(*hidden)

        return lax.fori_loop(0, count, step, (operands, apply(*operands)))[1]

    return run


def draw_operands(function: MathFunction, dtype: Any) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    count = ARRAY_BYTES // np.dtype(dtype).itemsize
    operands = [rng.uniform(low, high, count) for low, high in function.ranges]
    if np.dtype(dtype).kind == "c":
        operands = [x + 1j * rng.permutation(x) for x in operands]
    return [x.astype(dtype) for x in operands]


def nanoseconds_per_element(function: MathFunction, dtype: Any) -> tuple[float, float]:
    """XLA's and Tenfold's."""
    operands = draw_operands(function, dtype)
    program = (repeated(function.apply), (np.int32(REPEATS - 1), *operands))
    theirs, ours = (prepare(program, backend)[0] for backend in ("cpu", "tenfold"))
    peer_s, own_s = best_in_turn([theirs, ours], 3, 0.01)
    scale = 1e9 / (REPEATS * operands[0].size)
    return peer_s * scale, own_s * scale


def chain_nanoseconds(name: str, function: MathFunction) -> np.ndarray:
    """The C library's and Tenfold's time for a link. Sorted inputs keep branches predictable."""
    inputs = np.linspace(*function.ranges[0], CHAIN_LENGTH)

    def chain(inputs: jax.Array, zero: jax.Array) -> Any:
        # Carrying the product keeps it apart from the sum, as it is in the C++.
        def link(state: Any, x: jax.Array) -> Any:
            y = function.apply(x + state[1])
            return (y, y * zero), None

        return lax.scan(link, (zero, zero), inputs)[0][0]

    native = getattr(native_library("libm_chains"), f"chain_{name}")
    native.argtypes = [ctypes.c_void_p, ctypes.c_int64, ctypes.c_double]
    native.restype = ctypes.c_double
    theirs = partial(native, inputs.ctypes.data, CHAIN_LENGTH, 0.0)
    ours = prepare((chain, (inputs, np.float64(0))), "tenfold")[0]
    np.testing.assert_allclose(ours(), theirs(), rtol=1e-15)
    return np.array([1e9 * s / CHAIN_LENGTH for s in best_in_turn([theirs, ours], 3, 0.02)])


def latency_nanoseconds(name: str) -> tuple[float, float]:
    """The C library's and Tenfold's, without the arithmetic that links the calls."""
    linking = chain_nanoseconds("identity", unary(lambda x: x))
    theirs, ours = chain_nanoseconds(name, FUNCTIONS[name]) - linking
    return theirs, ours


def start_backends() -> None:
    """Both size their thread pools by the CPU affinity."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    jax.config.update("jax_platforms", "cpu,tenfold")
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="functions (default: all)")
    parser.add_argument("--dtype", default="float32", choices=["float32", "float64"])
    options = parser.parse_args()
    if unknown := set(options.only) - set(FUNCTIONS):
        parser.error(f"no function is named {min(unknown)}")
    start_backends()
    print(f"{'':10}{'XLA ns':>8}{'ns':>8}{'speed-up':>10}")
    ratios = []
    for name in options.only or FUNCTIONS:
        theirs, ours = nanoseconds_per_element(FUNCTIONS[name], options.dtype)
        ratios.append(theirs / ours)
        print(f"{name:10}{theirs:8.2f}{ours:8.2f}{ratios[-1]:9.2f}x", flush=True)
    print(f"geometric mean {geometric_mean(ratios):.2f}x, worst {min(ratios):.2f}x")

    print(f"\n{'latency':10}{'libm ns':>8}{'ns':>8}{'ratio':>10}")
    for name in LATENCY_FUNCTIONS:
        theirs, ours = latency_nanoseconds(name)
        print(f"{name:10}{theirs:8.1f}{ours:8.1f}{ours / theirs:10.2f}")


if __name__ == "__main__":
    main()
