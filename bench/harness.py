"""Times JAX programs on two backends side by side and checks that they agree."""

import argparse
import ctypes
import json
import math
import os
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np

Program = tuple[Callable[..., Any], tuple[Any, ...]]
Maker = Callable[[np.random.Generator], Program]


@dataclass(frozen=True)
class Workload:
    name: str
    group: str
    make: Maker
    x64: bool
    tolerance: float  # of the largest difference, relative to the largest value


@dataclass(frozen=True)
class Result:
    name: str
    group: str
    peer_run_s: float
    run_s: float
    peer_compile_s: float
    compile_s: float
    agrees: bool


WORKLOADS: list[Workload] = []


def workload(group: str, x64: bool = False, tolerance: float = 1e-4) -> Callable[[Maker], Maker]:
    def register(make: Maker) -> Maker:
        WORKLOADS.append(Workload(make.__name__, group, make, x64, tolerance))
        return make

    return register


def prepare(program: Program, backend: str) -> tuple[Callable[[], Any], float]:
    """Returns a call of the compiled program, and the seconds that compiling took.

    Work put off until the first call counts as compiling.
    """
    function, arguments = program
    arguments = jax.device_put(arguments, jax.devices(backend)[0])
    lowered = jax.jit(lambda *a: function(*a)).lower(*arguments)
    start = time.perf_counter()
    compiled = lowered.compile()
    seconds = time.perf_counter() - start

    def call() -> Any:
        return jax.block_until_ready(compiled(*arguments))

    first, later = fastest(call, 0), fastest(call, 0)
    return call, seconds + max(0, first - later)


def fastest(call: Callable[[], Any], budget_s: float) -> float:
    time.sleep(0.02)  # lets the other backend's threads stop spinning
    best, deadline = math.inf, time.perf_counter() + budget_s
    while True:
        start = time.perf_counter()
        call()
        end = time.perf_counter()
        best = min(best, end - start)
        if end > deadline:
            return best


def agree(ours: Any, theirs: Any, tolerance: float) -> bool:
    ours, theirs = jax.tree.leaves(ours), jax.tree.leaves(theirs)
    if len(ours) != len(theirs):
        return False
    for a, b in zip(ours, theirs):
        if (a.shape, a.dtype) != (b.shape, b.dtype):
            return False
        if not jax.numpy.issubdtype(b.dtype, jax.numpy.inexact):
            if not np.array_equal(a, b):
                return False
            continue
        a, b = np.asarray(a).astype(np.complex128), np.asarray(b).astype(np.complex128)
        if not np.abs(a - b).max() <= tolerance * np.abs(b).max():
            return False
    return True


def measure(item: Workload, backend: str, peer: str) -> Result:
    with jax.enable_x64(item.x64):
        program = item.make(np.random.default_rng(0))
        theirs, peer_compile_s = prepare(program, peer)
        ours, compile_s = prepare(program, backend)
        agrees = agree(ours(), theirs(), item.tolerance)
        rounds = [(fastest(theirs, 0.1), fastest(ours, 0.1)) for _ in range(4)]
    peer_run_s, run_s = map(min, zip(*rounds))
    return Result(item.name, item.group, peer_run_s, run_s, peer_compile_s, compile_s, agrees)


def export(item: Workload, folder: Path) -> None:
    """Writes the program as HLO and StableHLO text, with its inputs and XLA's results."""
    folder.mkdir(parents=True, exist_ok=True)
    with jax.enable_x64(item.x64), jax.default_device(jax.devices("cpu")[0]):
        function, arguments = item.make(np.random.default_rng(0))
        jitted = jax.jit(function, keep_unused=True)
        # A platform other than "cpu" keeps LAPACK custom calls out of the text.
        lowered = jitted.trace(*arguments).lower(lowering_platforms=("generic",))
        text = lowered.compiler_ir("hlo").as_hlo_text(print_large_constants=True)
        (folder / "program.hlo").write_text(text)
        (folder / "program.mlir").write_text(lowered.as_text())
        np.savez(folder / "inputs.npz", *jax.tree.leaves(arguments))
        np.savez(folder / "expected.npz", *jax.tree.leaves(jitted(*arguments)))


def native_library(name: str) -> ctypes.CDLL:
    """Loads a target of bench/CMakeLists.txt from the build that holds the `tenfold` command."""
    build = Path(os.environ["TENFOLD_CLI"]).parent.parent
    return ctypes.CDLL(str(build / "lib" / f"lib{name}.so"))


def replace_tables(document: Path, tables: dict[str, str]) -> None:
    """Replaces what stands between each `<!-- NAME -->` of a Markdown file and `<!-- end -->`."""
    text = document.read_text()
    for name, table in tables.items():
        opening = f"<!-- {name} -->\n"
        start = text.index(opening) + len(opening)
        text = f"{text[:start]}{table}\n{text[text.index('<!-- end -->', start) :]}"
    unfinished = document.with_suffix(".part")
    unfinished.write_text(text)
    unfinished.replace(document)


def geomean(values: list[float]) -> float:
    return math.exp(sum(map(math.log, values)) / len(values))


def choose(parser: argparse.ArgumentParser, names: list[str]) -> list[Workload]:
    """The workloads with these names or in these groups; all of them if there are no names."""
    for name in names:
        if not any(name in (w.name, w.group) for w in WORKLOADS):
            parser.error(f"no workload or group is named {name}")
    return [w for w in WORKLOADS if not names or {w.name, w.group} & set(names)]


def warm_up(backend: str) -> None:
    """Start-up is not compile time."""
    prepare((lambda x: x + 1, (np.float32(1),)), backend)


def print_row(r: Result) -> None:
    runs = f"{r.peer_run_s * 1e3:10.3f}{r.run_s * 1e3:10.3f}{r.peer_run_s / r.run_s:9.2f}x"
    compiles = f"{r.peer_compile_s * 1e3:14.0f}{r.compile_s * 1e3:9.0f}"
    print(f"{r.name:22}{runs}{compiles}{'' if r.agrees else '  WRONG'}", flush=True)


def print_means(title: str, rows: list[Result]) -> None:
    runs = [r.peer_run_s / r.run_s for r in rows]
    compiles = geomean([r.peer_compile_s / r.compile_s for r in rows])
    print(f"{title}: runs {geomean(runs):.2f}x (worst {min(runs):.2f}x), compiles {compiles:.2f}x")


def report(
    chosen: list[Workload], measure_one: Callable[[Workload], Result | None], path: Path | None
) -> int:
    """Measures and prints each workload, where None is a failure, and returns the exit status."""
    print(f"{'':22}{'peer ms':>10}{'ms':>10}{'speed-up':>10}{'peer compile':>14}{'compile':>9}")
    results = []
    for item in chosen:
        if result := measure_one(item):
            results.append(result)
            print_row(result)
        else:
            print(f"{item.name:22}  FAILED", flush=True)
    groups = dict.fromkeys(r.group for r in results)
    for group in groups:
        print_means(group, [r for r in results if r.group == group])
    if len(groups) > 1:
        print_means("all", results)
    agreeing = sum(r.agrees for r in results)
    print(f"{agreeing} of {len(chosen)} agree with the peer")
    if path:
        path.write_text(json.dumps([asdict(r) for r in results], indent=1))
    return 0 if agreeing == len(chosen) else 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="workloads or groups (default: all)")
    parser.add_argument("--backend", default="tenfold")
    parser.add_argument("--peer", default="cpu")
    parser.add_argument("--export", type=Path, help="write the programs there instead of timing")
    parser.add_argument("--json", type=Path, help="also write the results there")
    options = parser.parse_args()
    chosen = choose(parser, options.only)
    if options.export:
        for item in chosen:
            export(item, options.export / item.name)
        return 0

    jax.config.update("jax_platforms", ",".join(dict.fromkeys([options.peer, options.backend])))
    for backend in (options.peer, options.backend):
        warm_up(backend)
    return report(chosen, lambda item: measure(item, options.backend, options.peer), options.json)
