"""Measures how compile time and memory grow with a program, beside XLA."""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from figures import markdown_table
from harness import Program, warm_up
from measuring import DOCUMENT, fastest, megabytes_of, replace_tables

EQUATIONS = (25, 100, 250)
TRIES = 3


@dataclass(frozen=True)
class Measurement:
    ops: int
    compile_s: float
    megabytes: float  # by which compiling raises the process's peak
    run_s: float
    gradient: list[float]


def python_scan(step: Callable[..., Any], state: Any, length: int) -> Any:
    for _ in range(length):
        state = step(state, None)[0]
    return state, None


def unrolled_model(equations: int, xp: Any = jnp, scan: Callable[..., Any] = lax.scan) -> Program:
    """The loss of a reaction network that is written one scalar equation at a time."""
    rng = np.random.default_rng(0)
    partners = rng.integers(0, equations, (equations, 3)).tolist()

    def change(y: Array, rates: Array) -> Any:
        terms = []
        for i, (a, b, c) in enumerate(partners):
            made = rates[i] * y[a] * y[b] / (1 + y[c] ** 2)
            terms.append(made - 0.5 * y[i] * xp.exp(-y[a]))
        return xp.stack(terms)

    def loss(rates: Array, start: Array) -> Any:
        def step(y: Array, _: None) -> tuple[Array, None]:
            middle = y + 0.005 * change(y, rates)
            return y + 0.01 * change(middle, rates), None

        return xp.sum(scan(step, start, length=100)[0] ** 2)

    return loss, (rng.uniform(0.1, 1, equations), rng.uniform(0.5, 1, equations))


def measure_here(backend: str, equations: int) -> Measurement:
    jax.config.update("jax_platforms", backend)
    jax.config.update("jax_enable_x64", True)
    warm_up(backend)
    function, arguments = unrolled_model(equations)
    lowered = jax.jit(jax.grad(function)).lower(*arguments)
    ops = lowered.as_text().count(" = stablehlo.")

    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before = megabytes_of("VmRSS")
    made: list[Callable[..., Any]] = []
    compile_s = fastest(lambda: made.append(lowered.compile()), 0)

    def call() -> Any:
        return made[0](*arguments).block_until_ready()

    first_s, run_s = fastest(call, 0), fastest(call, 0.2)
    megabytes = megabytes_of("VmHWM") - before
    return Measurement(ops, compile_s + first_s - run_s, megabytes, run_s, call().tolist())


def measure(backend: str, equations: int, tries: int) -> Measurement:
    """The quickest of several tries, each in a new process."""
    command = [sys.executable, __file__, "--one", backend, str(equations)]
    found = [Measurement(**json.loads(subprocess.check_output(command))) for _ in range(tries)]
    return min(found, key=lambda measurement: measurement.compile_s)


def row(name: str, equations: int, found: Measurement) -> list[str]:
    figures = f"{found.compile_s:.2f}", f"{found.megabytes:.0f}", f"{found.run_s * 1e3:.2f}"
    return [f"{name}, {equations} equations", f"{found.ops:,}", *figures]


def is_right(found: Measurement, equations: int) -> bool:
    """Compares one derivative with a central difference of the model in NumPy."""
    loss, (rates, start) = unrolled_model(equations, np, python_scan)
    direction = np.random.default_rng(1).standard_normal(equations)
    rise = loss(rates + 1e-5 * direction, start) - loss(rates - 1e-5 * direction, start)
    return bool(np.isclose(np.dot(found.gradient, direction), rise / 2e-5, rtol=1e-6))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true", help=f"rewrite {DOCUMENT.name}'s table")
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        print(json.dumps(asdict(measure_here(options.one[0], int(options.one[1])))))
        return 0

    rows = []
    # XLA takes minutes and gigabytes for the larger ones.
    runs = [("XLA", "cpu", EQUATIONS[0], 1), *(("Tenfold", "tenfold", n, TRIES) for n in EQUATIONS)]
    for name, backend, equations, tries in runs:
        found = measure(backend, equations, tries)
        if not is_right(found, equations):
            sys.exit(f"error: {name}'s gradient of {equations} equations is wrong")
        rows.append(row(name, equations, found))
    table = markdown_table(["Program", "Ops", "Compile, s", "Memory, MB", "Run, ms"], rows)
    print(table)
    if options.record:
        replace_tables(DOCUMENT, {"scaling": table})
    return 0


if __name__ == "__main__":
    sys.exit(main())
