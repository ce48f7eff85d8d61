"""Times JAX programs on two backends side by side and checks that they agree."""

import argparse
import ctypes
import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np

from figures import Result, chart, means, results_in, summary, tables
from measuring import (
    DOCUMENT,
    best_in_turn,
    cpu_text,
    fastest,
    place_of,
    replace_tables,
    write_whole,
)

COMPILES = 3
RUN_ROUNDS = 4
ROUND_S = 0.1
SUMMARIZED = ("workloads", "science", "serving")

Program = tuple[Callable[..., Any], tuple[Any, ...]]
Maker = Callable[[np.random.Generator], Program]


@dataclass(frozen=True)
class Workload:
    name: str
    group: str
    make: Maker
    x64: bool
    tolerance: float  # of the largest difference, relative to the largest value


WORKLOADS: list[Workload] = []


def workload(group: str, x64: bool = False, tolerance: float = 1e-4) -> Callable[[Maker], Maker]:
    def register(make: Maker) -> Maker:
        WORKLOADS.append(Workload(make.__name__, group, make, x64, tolerance))
        return make

    return register


def prepare(program: Program, backend: str) -> tuple[Callable[[], Any], float]:
    """Returns a call of the compiled program, and the seconds that compiling took.

    Work put off until the first call counts as compiling. The function is wrapped in a new one
    each time, so that none of JAX's caches knows it.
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


def prepare_best(program: Program, backend: str) -> tuple[Callable[[], Any], float]:
    """Like `prepare`, with the fastest of several compiles."""
    return min((prepare(program, backend) for _ in range(COMPILES)), key=lambda made: made[1])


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


class Buffer(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("bytes", ctypes.c_size_t)]


def prepare_handwritten(name: str, arguments: Any, expected: Any) -> Callable[[], Any] | None:
    """A call of the function of that name in handwritten*.cc, if there is one and it is built."""
    try:
        function = native_library("handwritten")[name]
    except (AttributeError, KeyError, OSError):
        return None
    function.restype = ctypes.c_bool
    inputs = [np.ascontiguousarray(leaf) for leaf in jax.tree.leaves(arguments)]
    arrays = inputs + [np.zeros(leaf.shape, leaf.dtype) for leaf in jax.tree.leaves(expected)]
    buffers = (Buffer * len(arrays))(*(Buffer(a.ctypes.data, a.nbytes) for a in arrays))

    def call() -> Any:
        if not function(buffers):
            raise ValueError(f"{name} in C++ is for other shapes than the workload's")
        return arrays[len(inputs) :]

    return call


@dataclass(frozen=True)
class Rival:
    """A third way to run workloads, outside JAX."""

    title: str
    # From a workload's name, arguments and expected results to a call, if it has that workload.
    prepare: Callable[[str, Any, Any], Callable[[], Any] | None]


HANDWRITTEN = Rival("C++", prepare_handwritten)


def measure(item: Workload, backend: str, peer: str, rival: Rival = HANDWRITTEN) -> Result:
    with jax.enable_x64(item.x64):
        program = item.make(np.random.default_rng(0))
        theirs, peer_compile_s = prepare_best(program, peer)
        ours, compile_s = prepare_best(program, backend)
        expected = theirs()
        calls = [theirs, ours]
        if rivals := rival.prepare(item.name, program[1], expected):
            if not agree(rivals(), expected, item.tolerance):
                raise ValueError(f"{item.name} in {rival.title} disagrees with the peer")
            calls.append(rivals)
        agrees = agree(ours(), expected, item.tolerance)
        best = best_in_turn(calls, RUN_ROUNDS, ROUND_S)
    return Result(
        item.name,
        item.group,
        peer_run_s=best[0],
        run_s=best[1],
        peer_compile_s=peer_compile_s,
        compile_s=compile_s,
        agrees=agrees,
        rival_run_s=best[2] if rivals else None,
    )


def lower_portably(program: Program) -> Any:
    """Lowers for a platform other than "cpu", which keeps LAPACK custom calls out of the text."""
    function, arguments = program
    traced = jax.jit(function, keep_unused=True).trace(*arguments)
    return traced.lower(lowering_platforms=("generic",))


def export(item: Workload, folder: Path) -> None:
    """Writes the program as HLO and StableHLO text, with its inputs and XLA's results."""
    folder.mkdir(parents=True, exist_ok=True)
    with jax.enable_x64(item.x64), jax.default_device(jax.devices("cpu")[0]):
        function, arguments = item.make(np.random.default_rng(0))
        lowered = lower_portably((function, arguments))
        text = lowered.compiler_ir("hlo").as_hlo_text(print_large_constants=True)
        (folder / "program.hlo").write_text(text)
        (folder / "program.mlir").write_text(lowered.as_text())
        np.savez(folder / "inputs.npz", *jax.tree.leaves(arguments))
        np.savez(folder / "expected.npz", *jax.tree.leaves(jax.jit(function)(*arguments)))


def native_library(name: str) -> ctypes.CDLL:
    """Loads a target of bench/CMakeLists.txt from the build that holds the `tenfold` command."""
    build = Path(os.environ["TENFOLD_CLI"]).parent.parent
    return ctypes.CDLL(str(build / "lib" / f"lib{name}.so"))


def machine_text() -> str:
    return f"{cpu_text()}, JAX {jax.__version__}"


def record(
    results: list[Result], table_name: str, chart_name: str | None, rival: Rival = HANDWRITTEN
) -> None:
    text = f"Measured on {machine_text()}.\n\n{tables(results, rival=rival.title)}"
    replace_tables(DOCUMENT, {table_name: text})
    if table_name in SUMMARIZED:
        page = DOCUMENT.read_text()
        suites = {name: results_in(page[place_of(page, name)]) for name in SUMMARIZED}
        replace_tables(DOCUMENT, {"summary": summary(suites)})
    if chart_name:
        write_whole(DOCUMENT.with_name(chart_name), chart(results))


def choose(parser: argparse.ArgumentParser, names: list[str]) -> list[Workload]:
    """The workloads with these names or in these groups; all of them if there are no names."""
    for name in names:
        if not any(name in (w.name, w.group) for w in WORKLOADS):
            parser.error(f"no workload or group is named {name}")
    return [w for w in WORKLOADS if not names or {w.name, w.group} & set(names)]


def warm_up(backend: str) -> None:
    """Start-up is not compile time."""
    prepare((lambda x: x + 1, (np.float32(1),)), backend)


def print_heading() -> None:
    runs = f"{'peer ms':>10}{'ms':>10}{'speed-up':>10}"
    compiles = f"{'peer compile':>14}{'compile':>9}{'speed-up':>10}"
    print(f"{'':26}{runs}{compiles}{'rival ms':>9}{'speed-up':>10}")


def print_row(r: Result) -> None:
    row = f"{r.name:26}{r.peer_run_s * 1e3:10.3f}{r.run_s * 1e3:10.3f}{r.run_speed_up:9.2f}x"
    row += f"{r.peer_compile_s * 1e3:14.0f}{r.compile_s * 1e3:9.0f}{r.compile_speed_up:9.1f}x"
    if r.rival_run_s:
        row += f"{r.rival_run_s * 1e3:9.3f}{r.rival_run_s / r.run_s:9.2f}x"
    print(row if r.agrees else f"{row}  WRONG", flush=True)


def print_means(results: list[Result]) -> None:
    for group, run, worst_run, compiling in means(results):
        print(f"{group}: runs {run:.2f}x (worst {worst_run:.2f}x), compiles {compiling:.2f}x")


def report(
    chosen: list[Workload],
    measure_one: Callable[[Workload], Result | None],
    path: Path | None,
    on_success: Callable[[list[Result]], None] | None = None,
) -> int:
    """Measures and prints each workload, where None is a failure, and returns the exit status."""
    print_heading()
    results = []
    for item in chosen:
        if result := measure_one(item):
            results.append(result)
            print_row(result)
        else:
            print(f"{item.name:26}  FAILED", flush=True)
    print_means(results)
    agreeing = sum(r.agrees for r in results)
    print(f"{agreeing} of {len(chosen)} agree with the peer")
    if path:
        path.write_text(json.dumps([asdict(r) for r in results], indent=1))
    if agreeing < len(chosen):
        return 1
    if on_success:
        on_success(results)
    return 0


def main(chart_name: str | None = None, rival: Rival = HANDWRITTEN) -> int:
    """Runs the registered workloads. Their table in the document has the name of the script."""
    script = Path(sys.argv[0]).stem
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="workloads or groups (default: all)")
    parser.add_argument("--backend", default="tenfold")
    parser.add_argument("--peer", default="cpu")
    parser.add_argument("--export", type=Path, help="write the programs there instead of timing")
    parser.add_argument("--json", type=Path, help="also write the results there")
    parser.add_argument("--record", action="store_true", help=f"also update docs/{DOCUMENT.name}")
    options = parser.parse_args()
    is_standard = (options.backend, options.peer) == ("tenfold", "cpu")
    if options.record and (options.only or options.export or not is_standard):
        parser.error("--record needs a run of all workloads on the default backends")
    if options.record and f"<!-- {script} -->\n" not in DOCUMENT.read_text():
        parser.error(f"--record needs a line <!-- {script} --> in {DOCUMENT}")
    chosen = choose(parser, options.only)
    if options.export:
        for item in chosen:
            export(item, options.export / item.name)
        return 0

    jax.config.update("jax_platforms", ",".join(dict.fromkeys([options.peer, options.backend])))
    jax.config.update("jax_enable_compilation_cache", False)
    for backend in (options.peer, options.backend):
        warm_up(backend)
    return report(
        chosen,
        lambda item: measure(item, options.backend, options.peer, rival),
        options.json,
        (lambda results: record(results, script, chart_name, rival)) if options.record else None,
    )
