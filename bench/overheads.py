"""Measures the fixed costs of Tenfold beside XLA's: first calls, warm calls, steps and memory."""

import argparse
import ctypes
import functools
import gc
import math
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

import tenfold
from harness import agree, native_library
from measuring import DOCUMENT, best_in_turn, fastest, replace_tables

BACKENDS = ("cpu", "tenfold")
STEP_COUNTS = (10, 100, 3_000, 100_000)
# XLA compiles too slowly for the full count.
XLA_SHARE_OF_COMPILES = 10

best_of_each = functools.partial(best_in_turn, rounds=5, round_s=0.03)

# What was measured, then the figures of XLA and of Tenfold.
Row = tuple[str, str, str]

EAGER_OPS: dict[str, Callable[[Any], Any]] = {
    "jnp.sin(x)": jnp.sin,
    "jnp.exp(x)": jnp.exp,
    "x + x": lambda x: x + x,
    "x.sum(0)": lambda x: x.sum(0),
    "x @ x": lambda x: x @ x,
    "x[2]": lambda x: x[2],
}


def on_both(*arrays: Any) -> list[Any]:
    return [jax.device_put(arrays, jax.devices(backend)[0]) for backend in BACKENDS]


def require(is_right: bool, what: str) -> None:
    if not is_right:
        sys.exit(f"error: wrong result for {what}")


def duration(seconds: float) -> str:
    for unit, size in (("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds / 1e-9:.1f} ns"


def timed_row(title: str, theirs: float, ours: float) -> Row:
    return title, duration(theirs), f"{duration(ours)} ({theirs / ours:,.1f}x)"


def call_and_wait(function: Callable[..., Any], arguments: Any, count: int = 1) -> None:
    for _ in range(count):
        function(*arguments).block_until_ready()


def first_calls() -> Iterator[Row]:
    """Each backend has shapes of its own, since the second to meet one would skip tracing."""
    random = np.random.default_rng(0)
    sizes = [[n for n in range(8, 40) if n % 4 in pair] for pair in ((0, 3), (1, 2))]
    for name, op in EAGER_OPS.items():
        times: list[list[float]] = [[], []]
        for pair in zip(*sizes):
            for i, size in enumerate(pair):
                x = jax.device_put(random.random((size, size), "f4"), jax.devices(BACKENDS[i])[0])
                start = time.perf_counter()
                op(x).block_until_ready()
                times[i].append(time.perf_counter() - start)
        require(agree(op(x), op(jax.device_put(x, jax.devices("cpu")[0])), 1e-5), name)
        theirs, ours = map(statistics.median, times)
        yield timed_row(f"First `{name}` on a new shape", theirs, ours)


def native_function(name: str) -> Any:
    function = getattr(native_library("call_overheads"), name)
    function.argtypes, function.restype = [ctypes.c_int64], ctypes.c_float
    return function


def warm_calls() -> Iterator[Row]:
    tiny = jax.jit(lambda x: x * 2 + 1)
    inputs = on_both(np.arange(4, dtype=np.float32))
    require(agree(tiny(*inputs[1]), tiny(*inputs[0]), 0), "a tiny function")
    count = 200
    theirs, ours = best_of_each([functools.partial(call_and_wait, tiny, x, count) for x in inputs])
    yield timed_row("Warm call of `x * 2 + 1` on f32[4]", theirs / count, ours / count)
    count = 10_000
    for name, way in (
        ("call_on_buffers", "the caller's buffers"),
        ("call_on_literals", "literals"),
    ):
        calls = functools.partial(native_function(name), count)
        require(calls() == 9, name)
        yield f"The same from C++, on {way}", "", duration(best_of_each([calls])[0] / count)


def numpy_calls() -> Iterator[Row]:
    x = np.arange(4, dtype=np.float32)
    jitted, ours = (jit(lambda x: x * 2 + 1) for jit in (jax.jit, tenfold.jit))
    count = 500

    def repeat(function: Callable[..., Any]) -> None:
        for _ in range(count):
            function(x)

    with jax.default_device(jax.devices("cpu")[0]):
        require(agree(np.asarray(ours(x)), jitted(x), 0), "tenfold.jit")
        times = best_of_each([functools.partial(repeat, f) for f in (jitted, ours)])
    title = "The same on a NumPy array: `jax.jit` and `tenfold.jit`"
    yield timed_row(title, times[0] / count, times[1] / count)


def update(buffer: Any, indices: Any) -> Any:
    return lax.scan(lambda b, i: (b.at[i].set(b[i] * 0.5 + 1), None), buffer, indices)[0]


def swap_if_unordered(buffer: Any, indices: Any) -> Any:
    def step(b: Any, i: Any) -> Any:
        swapped = lax.cond(
            b[i] > b[i + 1], lambda: b.at[i].set(b[i + 1]).at[i + 1].set(b[i]), lambda: b
        )
        return swapped, None

    return lax.scan(step, buffer, indices)[0]


def gradient_of_update(buffer: Any, indices: Any) -> Any:
    return jax.grad(lambda b: jnp.sum(update(b, indices) ** 2))(buffer)


def step_seconds(loop: Callable[..., Any], size: int, backend: str) -> float:
    """The difference between a long run and a short one leaves out the passes before and after."""
    random = np.random.default_rng(0)
    buffer = random.random(size, np.float32)
    # Every size has the same indices, so that the cache is not what is measured.
    indices = random.integers(0, 1000, STEP_COUNTS[-1], np.int32)
    jitted = jax.jit(loop)

    def with_steps(steps: int) -> Callable[[], None]:
        inputs = jax.device_put((buffer, indices[:steps]), jax.devices(backend)[0])
        call_and_wait(jitted, inputs)
        return functools.partial(call_and_wait, jitted, inputs)

    few = STEP_COUNTS[0]
    theirs, ours = (jitted(*inputs) for inputs in on_both(buffer, indices[:few]))
    require(agree(ours, theirs, 1e-6), loop.__name__)
    for many in STEP_COUNTS[1:]:
        long = with_steps(many)
        if fastest(long, 0) > 0.015:
            break
    short_s, long_s = best_of_each([with_steps(few), long])
    return max(long_s - short_s, 1e-9) / (many - few)


def steps() -> Iterator[Row]:
    loops = {
        "updates one": update,
        "may swap two": swap_if_unordered,
        "differentiates an update of one": gradient_of_update,
    }
    for title, loop in loops.items():
        for size in (4_000, 1_000_000):
            theirs, ours = (step_seconds(loop, size, backend) for backend in BACKENDS)
            yield timed_row(f"Scan step that {title} of {size:,} elements", theirs, ours)


def resident_bytes() -> int:
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def growth(compile_call_and_drop: Callable[[int], float], count: int) -> str:
    """How much memory `count` compiles take, after a quarter as many have filled the caches."""

    def run(factors: range) -> int:
        for factor in factors:
            require(compile_call_and_drop(factor) == 4 * factor + 1, "a small compile")
        return resident_bytes()

    warm_up = math.ceil(count / 4)
    before = run(range(warm_up))
    return f"{(run(range(warm_up, warm_up + count)) - before) / 1e6:+.1f} MB in {count:,}"


def compile_through_jax(x: Any, factor: int) -> float:
    return float(jax.jit(lambda x: x * factor + 1)(x))


def memory(count: int) -> Iterator[Row]:
    theirs, ours = (functools.partial(compile_through_jax, *x) for x in on_both(np.float32(4)))
    native = growth(native_function("compile_call_and_drop"), count)
    through_jax = growth(ours, count)
    xla = growth(theirs, math.ceil(count / XLA_SHARE_OF_COMPILES))
    yield "Memory kept by distinct compiles, each dropped", xla, through_jax
    yield "The same from C++", "", native


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiles", type=int, default=10_000, help="how many to drop")
    parser.add_argument("--record", action="store_true", help=f"rewrite {DOCUMENT.name}'s table")
    options = parser.parse_args()
    if options.compiles < 1:
        parser.error(f"--compiles is {options.compiles}, but must be at least 1")
    jax.config.update("jax_platforms", ",".join(BACKENDS))

    lines = ["| Measure | XLA | Tenfold |", "|---|--:|--:|"]
    print(f"{'':68}{'XLA':>20}{'Tenfold':>22}")
    for rows in (first_calls(), warm_calls(), numpy_calls(), steps(), memory(options.compiles)):
        for title, theirs, ours in rows:
            print(f"{title.replace('`', ''):68}{theirs:>20}{ours:>22}", flush=True)
            lines.append(f"| {title} | {theirs} | {ours} |")
    if options.record:
        replace_tables(DOCUMENT, {"overheads": "\n".join(lines)})


if __name__ == "__main__":
    main()
