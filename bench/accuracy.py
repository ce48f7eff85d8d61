"""Measures every math function's error and throughput beside XLA's, for docs/accuracy.md."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

import math_speed
from math_speed import binary, unary
from measuring import replace_tables

Json = Any
DOCUMENT = Path(__file__).resolve().parent.parent / "docs" / "accuracy.md"
DTYPES = {
    "f32": jnp.float32,
    "f64": jnp.float64,
    "f16": jnp.float16,
    "bf16": jnp.bfloat16,
    "c64": jnp.complex64,
    "c128": jnp.complex128,
}
FUNCTIONS = {
    **math_speed.FUNCTIONS,
    "abs": unary(lax.abs),
    "sqrt": unary(lax.sqrt, 0.01, 10),
    "multiply": binary(lax.mul),
    "divide": binary(lax.div),
    "remainder": binary(lax.rem),
    "to_f16": unary(lambda x: x.astype(jnp.float16)),
    "to_bf16": unary(lambda x: x.astype(jnp.bfloat16)),
}
NARROW_SAMPLES = 4_000_000
WIDE_SAMPLES = {"f64": 100_000, "c64": 10_000, "c128": 10_000}  # Their references are slow.


def run_tester(*arguments: str | Path) -> Json:
    command = [os.environ["TENFOLD_CLI"], "accuracy", "--json", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0 and not result.stdout:  # A mismatch still gives a report.
        sys.exit(result.stderr)
    return json.loads(result.stdout or "null")


def input_options(promise: Json, whole_types: tuple[str, ...]) -> list[str]:
    options = [promise["function"], "--type", promise["type"]]
    if promise["operands"] == 1 and promise["type"] in whole_types:
        return options
    return [*options, "--samples", str(WIDE_SAMPLES.get(promise["type"], NARROW_SAMPLES))]


def own_error(promise: Json) -> Json:
    return run_tester(*input_options(promise, ("f16", "bf16", "f32")))


def xla_error(promise: Json) -> Json:
    options = input_options(promise, ("f16", "bf16"))
    with tempfile.TemporaryDirectory() as folder:
        inputs, results = Path(folder, "inputs.npz"), Path(folder, "results.npy")
        run_tester(*options, "--save-inputs", inputs)
        with np.load(inputs) as arrays:
            operands = [arrays[name].view(DTYPES[promise["type"]]) for name in arrays.files]
        on_xla = jax.device_put(operands, jax.devices("cpu")[0])
        np.save(results, jax.jit(FUNCTIONS[promise["function"]].apply)(*on_xla))
        return run_tester(*options, "--results", results, "--accept-flushes", "either-sign")


def speeds(promise: Json) -> Json:
    function = FUNCTIONS[promise["function"]]
    return math_speed.nanoseconds_per_element(function, DTYPES[promise["type"]])


def latencies(promise: Json) -> Json:
    return math_speed.latency_nanoseconds(promise["function"])


def measure_all(promises: list[Json], measure: Callable[[Json], Json], folder: Path) -> None:
    """Adds a measurement to each promise. One that the folder already holds is not repeated."""
    for promise in promises:
        path = folder / f"{promise['function']}.{promise['type']}.{measure.__name__}.json"
        if not path.exists():
            print(path.stem, file=sys.stderr, flush=True)
            unfinished = path.with_suffix(".part")
            unfinished.write_text(json.dumps(measure(promise)))
            unfinished.replace(path)
        promise[measure.__name__] = json.loads(path.read_text())


def error_text(report: Json) -> str:
    error = report["worst_error"] or 0
    number = f"{error:.3f}" if error < 10 else f"{error:.3g}"
    return number + (" †" if report["wrong_special_values"] else "")


def place_text(report: Json) -> str:
    place = report["worst_input"] if report["worst_error"] else ""
    if not report["excused"]:
        return place
    return f"{place}. Left out: {report['excused']:,} of {report['inputs']:,}"


def error_table(promises: list[Json]) -> str:
    lines = [
        "| Function | Bound | Worst | At | XLA's worst | ns | XLA's ns |",
        "|---|--:|--:|---|--:|--:|--:|",
    ]
    for promise in promises:
        own, (xla_ns, own_ns) = promise["own_error"], promise["speeds"]
        cells = [
            promise["function"],
            str(promise["bound"]) + (" ‡" if promise["exception"] else ""),
            error_text(own),
            place_text(own),
            error_text(promise["xla_error"]),
            f"{own_ns:.2f}",
            f"{xla_ns:.2f}",
        ]
        lines.append(f"| {' | '.join(cells)} |")
    ratios = {
        promise["function"]: promise["speeds"][0] / promise["speeds"][1]
        for promise in promises
        if promise["function"] in math_speed.FUNCTIONS
    }
    slowest = min(ratios, key=lambda name: ratios[name])
    mean = geometric_mean(ratios.values())
    summary = (
        f"The {len(ratios)} math functions have {mean:.1f} times XLA's "
        f"throughput, as a geometric mean. The least is {slowest}'s, {ratios[slowest]:.2f} times."
    )
    return "\n".join([*lines, "", summary])


def latency_table(promises: list[Json]) -> str:
    lines = ["| Function | ns | glibc's ns | Ratio |", "|---|--:|--:|--:|"]
    for promise in promises:
        theirs, ours = promise["latencies"]
        lines.append(f"| {promise['function']} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} |")
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the measurements, so a run can resume")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    promises = run_tester("--list")
    in_f64 = [promise for promise in promises if promise["type"] == "f64"]
    scalar = [promise for promise in in_f64 if promise["function"] in math_speed.LATENCY_FUNCTIONS]

    measure_all(promises, own_error, folder)
    math_speed.start_backends()
    measure_all(promises, xla_error, folder)
    measure_all(promises, speeds, folder)
    measure_all(scalar, latencies, folder)

    tables = {name: error_table([p for p in promises if p["type"] == name]) for name in DTYPES}
    replace_tables(DOCUMENT, {**tables, "latency": latency_table(scalar)})
    broken = [promise for promise in promises if promise["own_error"]["mismatches"]]
    for promise in broken:
        print(f"{promise['function']} on {promise['type']} exceeds its bound", file=sys.stderr)
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
