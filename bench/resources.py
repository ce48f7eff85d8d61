"""Measures the use of the machine: share of the FMA peak, gain from threads, temporary memory."""

import argparse
import ctypes
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np

import workloads  # noqa: F401 (importing registers them)
from figures import markdown_table
from harness import WORKLOADS, Program, native_library, prepare
from measuring import DOCUMENT, best_in_turn, cores, replace_tables
from memory_programs import memory_programs

MEGABYTE = 2**20
ALLOWANCE_PER_THREAD = 4 * MEGABYTE
IDLE_THREADS = 12
ROUND_S = 0.05
PEAK_STEPS = 6_000_000  # about as long as the product, so that both meet the same disturbances


def on_threads(program: Program, threads: int) -> Callable[[], Any]:
    os.environ["TENFOLD_THREADS"] = str(threads)  # Each compile reads it.
    return prepare(program, "tenfold")[0]


def share_of_peak() -> str:
    item = next(item for item in WORKLOADS if item.name == "matmul_f32")
    function, (a, b) = item.make(np.random.default_rng(0))
    chains = native_library("fma_peak").fma_chains
    chains.argtypes, chains.restype = [ctypes.c_int64] * 2, ctypes.c_int64
    peak_call = partial(chains, cores(), PEAK_STEPS)
    peak_s, product_s = best_in_turn(
        [peak_call, on_threads((function, (a, b)), cores())], 20, ROUND_S
    )
    peak, product = peak_call() / peak_s / 1e9, 2 * a.size * b.shape[1] / product_s / 1e9
    share = f"{product / peak:.0%} of the measured FMA peak of {peak:.0f}"
    return f"`matmul_f32` reaches {product:.0f} GFLOP/s, {share}."


def temporary_bytes(program: Program, backend: str) -> int:
    function, arguments = program
    placed = jax.device_put(arguments, jax.devices(backend)[0])
    analysis = jax.jit(lambda *a: function(*a)).lower(*placed).compile().memory_analysis()
    assert analysis is not None
    return int(analysis.temp_size_in_bytes)


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def kept_by_idle_threads(backend: str) -> int:
    """The growth of resident memory once each thread has made one call, while all still live."""

    def flips(k: jax.Array) -> Any:
        return jax.lax.fori_loop(0, 2, lambda _, a: a.T + 1, jax.numpy.full((4000, 4000), k)).sum()

    one = jax.device_put(np.float32(1), jax.devices(backend)[0])
    compiled = jax.jit(flips).lower(one).compile()
    before = resident_bytes()
    with ExitStack() as threads:
        for _ in range(IDLE_THREADS):
            thread = threads.enter_context(ThreadPoolExecutor(1))
            thread.submit(lambda: float(compiled(one))).result()
        return resident_bytes() - before


def idle_memory() -> str:
    ours, theirs = (max(kept_by_idle_threads(b), 0) / MEGABYTE for b in ("tenfold", "cpu"))
    return (
        f"After {IDLE_THREADS} threads have taken turns at transposing a 61 MB array in a loop,\n"
        f"the process keeps {ours:.0f} MB more, and on XLA {theirs:.0f} MB."
    )


def row(name: str, program: Program, is_large: bool) -> list[str]:
    gain = ""
    if is_large:
        alone, shared = on_threads(program, 1), on_threads(program, 2)
        results = zip(jax.tree.leaves(alone()), jax.tree.leaves(shared()))
        if any(np.asarray(a).tobytes() != np.asarray(b).tobytes() for a, b in results):
            sys.exit(f"error: the bits of {name} differ between one thread and two")
        alone_s, shared_s = best_in_turn([alone, shared], 5, ROUND_S)
        gain = f"{alone_s / shared_s:.2f}x"
    os.environ["TENFOLD_THREADS"] = "2"
    theirs, ours = temporary_bytes(program, "cpu"), temporary_bytes(program, "tenfold")
    excess = " (too much)" if ours > theirs + 2 * ALLOWANCE_PER_THREAD else ""
    return [f"`{name}`", gain, f"{theirs / MEGABYTE:.1f}", f"{ours / MEGABYTE:.1f}{excess}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true", help=f"rewrite {DOCUMENT.name}'s table")
    record = parser.parse_args().record
    jax.config.update("jax_platforms", "cpu,tenfold")
    idle = idle_memory()  # First, since a later call would find a workspace waiting.
    rows = []
    for item in WORKLOADS:
        with jax.enable_x64(item.x64):
            rows.append(row(item.name, item.make(np.random.default_rng(0)), item.group != "loops"))
    rows += [row(name, program, False) for name, program in memory_programs().items()]
    titles = ["Program", "Two threads over one", "XLA's temporaries, MB", "Tenfold's, MB"]
    text = f"{share_of_peak()}\n\n{markdown_table(titles, rows)}\n\n{idle}"
    print(text)
    if record:
        replace_tables(DOCUMENT, {"resources": text})


if __name__ == "__main__":
    main()
