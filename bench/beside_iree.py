"""Checks and times the benchmark programs beside IREE, and says where IREE fails."""

import argparse
import json
import math
import subprocess
import tempfile
import time
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import jax
import numpy as np

import workloads  # noqa: F401 (importing registers them)
from figures import Result, tables
from harness import (
    ROUND_S,
    Program,
    Workload,
    agree,
    choose,
    lower_portably,
    machine_text,
    prepare,
    print_heading,
    print_means,
    print_row,
    warm_up,
)
from measuring import DOCUMENT, cores, fastest, replace_tables

TIME_LIMIT_S = 30
# The first runs kernels on every core. The second spares loops a hand-over to a worker each step.
DEVICES = ["local-task", "local-sync"]
COMPILER = distribution("iree-base-compiler")
RUNTIME = distribution("iree-base-runtime")
STACK_BYTES = 4 << 20
COMPILE_FLAGS = [
    "--iree-input-type=stablehlo",
    "--iree-input-demote-f64-to-f32=false",
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-llvmcpu-link-embedded=false",  # for the system's f64 math functions
    f"--iree-llvmcpu-stack-allocation-limit={STACK_BYTES // 2}",
]
OPTIMIZATION_FLAGS = ["--iree-opt-level=O3", "--iree-opt-data-tiling"]


class IreeFailure(Exception):
    def __init__(self, summary: str, detail: str = "") -> None:
        super().__init__(summary, detail)
        self.summary, self.detail = summary, detail


def run_tool(stage: str, command: list[Any]) -> tuple[str, float]:
    """What the command prints, and its seconds. A process of its own contains a crash or a hang."""
    start = time.perf_counter()
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIME_LIMIT_S)
    except subprocess.TimeoutExpired:
        raise IreeFailure(f"takes over {TIME_LIMIT_S} s to {stage}") from None
    if done.returncode != 0:
        raise IreeFailure(f"fails to {stage}", done.stderr.strip().partition("\n")[0][:300])
    return done.stdout, time.perf_counter() - start


def compile_module(program: Program, folder: Path) -> tuple[list[str], float]:
    """The flags with which IREE's tools call the program, and the seconds that compiling took."""
    source, module = folder / "program.mlir", folder / "program.vmfb"
    source.write_text(lower_portably(program).as_text())
    # The packages' own commands would add the start of a Python interpreter to each time.
    compiler = COMPILER.locate_file("iree/compiler/_mlir_libs/iree-compile")
    command = [compiler, source, "-o", module, *COMPILE_FLAGS]
    try:
        _, seconds = run_tool("compile", command + OPTIMIZATION_FLAGS)
    except IreeFailure:
        _, seconds = run_tool("compile", command)
    flags = [f"--module={module}", "--function=main", f"--task_topology_group_count={cores()}"]
    flags.append(f"--task_worker_stack_size={STACK_BYTES}")
    for i, argument in enumerate(jax.tree.leaves(program[1])):
        np.save(folder / f"input{i}.npy", argument)
        flags.append(f"--input=@{folder}/input{i}.npy")
    return flags, seconds


def check_module(flags: list[str], expected: list[Any], tolerance: float, folder: Path) -> float:
    """Runs the program once, and gives the seconds that the whole process took."""
    paths = [folder / f"output{i}.bin" for i in range(len(expected))]
    runner = RUNTIME.locate_file("iree/_runtime_libs/iree-run-module")
    _, seconds = run_tool(
        "run", [runner, *flags, "--device=local-sync", *(f"--output=@{path}" for path in paths)]
    )
    outputs = [np.fromfile(path, like.dtype) for path, like in zip(paths, expected)]
    if not agree(outputs, [np.ravel(array) for array in expected], tolerance):
        raise IreeFailure("differs from XLA")
    return seconds


def time_module(flags: list[str], device: str, calls: int) -> float:
    timer = RUNTIME.locate_file("iree/_runtime_libs/iree-benchmark-module")
    settings = ["format=json", "min_time=1x", f"repetitions={calls}"]
    command = [timer, *flags, f"--device={device}", "--time_unit=ms"]
    command += [f"--benchmark_{setting}" for setting in settings]
    runs = json.loads(run_tool("run", command)[0])["benchmarks"]
    return float(min(run["real_time"] for run in runs if run["run_type"] == "iteration")) / 1e3


def time_on_device(flags: list[str], device: str, calls: int) -> float:
    """Like `time_module`, but a device that fails or is too slow merely loses to the other."""
    try:
        return time_module(flags, device, calls)
    except IreeFailure:
        return math.inf


def measure(item: Workload, folder: Path) -> Result:
    with jax.enable_x64(item.x64):
        function, arguments = program = item.make(np.random.default_rng(0))
        flags, peer_compile_s = compile_module(program, folder)
        expected = jax.tree.leaves(jax.jit(function)(*arguments))
        once_s = check_module(flags, expected, item.tolerance, folder)
        calls = min(math.ceil(1 / once_s), 10)
        ours, compile_s = prepare(program, "tenfold")
        rounds = [
            (time_on_device(flags, each, calls), fastest(ours, 2 * ROUND_S)) for each in DEVICES
        ]
        agrees = agree(ours(), expected, item.tolerance)
    peer_run_s, run_s = (min(times) for times in zip(*rounds))
    if math.isinf(peer_run_s):
        raise IreeFailure("fails to run")
    return Result(item.name, item.group, peer_run_s, run_s, peer_compile_s, compile_s, agrees)


def record(results: list[Result], failures: dict[str, list[str]]) -> None:
    rows = ["| IREE | Programs |", "|---|---|"]
    for summary, names in failures.items():
        rows.append(f"| {summary} | {', '.join(f'`{name}`' for name in names)} |")
    machine = f"Measured on {machine_text()}, IREE {COMPILER.version}."
    parts = [machine, tables(results, peer="IREE"), "\n".join(rows)]
    replace_tables(DOCUMENT, {"beside_iree": "\n\n".join(parts)})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="workloads or groups (default: all)")
    parser.add_argument("--record", action="store_true", help=f"also update docs/{DOCUMENT.name}")
    options = parser.parse_args()
    if options.record and options.only:
        parser.error("--record needs a run of all workloads")
    chosen = choose(parser, options.only)

    jax.config.update("jax_platforms", "cpu,tenfold")
    jax.config.update("jax_enable_compilation_cache", False)
    warm_up("tenfold")
    print_heading()
    results: list[Result] = []
    failures: dict[str, list[str]] = {}
    for item in chosen:
        try:
            with tempfile.TemporaryDirectory() as folder:
                results.append(measure(item, Path(folder)))
            print_row(results[-1])
        except IreeFailure as failure:
            failures.setdefault(failure.summary, []).append(item.name)
            print(f"{item.name:22}  IREE {failure.summary}  {failure.detail}", flush=True)
    print_means(results)
    if not all(result.agrees for result in results):
        return 1
    if options.record:
        record(results, failures)
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
