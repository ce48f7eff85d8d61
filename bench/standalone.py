"""The benchmark programs as object files in a plain C driver, beside their runs in process."""

import argparse
import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import jax
import numpy as np

import tenfold
import workloads  # noqa: F401 (importing registers them)
from figures import markdown_table
from harness import Workload, agree, choose
from measuring import DOCUMENT, cores, cpu_text, replace_tables
from standalone_runs import Driver, link, workspace_bytes

PAGE = DOCUMENT.with_name("standalone.md")
ROUNDS = 3
ROUND_S = 0.15
TITLES = [
    "Program",
    "Object, kB",
    "Workspace, kB",
    "One thread, ms",
    "In process, ms",
    "All threads, ms",
    "In process, ms",
]


@dataclass(frozen=True)
class Figures:
    object_bytes: int
    workspace_bytes: int
    seconds: float
    in_process_seconds: float


def time_in_process(folder: Path, threads: int) -> float:
    files = [str(folder / "program.mlir"), f"--inputs={folder / 'inputs.npz'}"]
    options = ["--json", f"--seconds={ROUND_S}", f"--threads={threads}"]
    report = subprocess.check_output([os.environ["TENFOLD_CLI"], "bench", *files, *options])
    return float(json.loads(report)["run_seconds"])


def check(item: Workload, threads: int, target: str, folder: Path) -> Driver:
    """Compiles and runs the program. On this machine its bits must be those of a run in process."""
    function, arguments = item.make(np.random.default_rng(0))
    inputs = jax.tree.leaves(arguments)
    expected = jax.tree.leaves(jax.jit(function)(*arguments))
    tenfold.compile(function, *arguments, name="model", out=folder, threads=threads, target=target)
    driver = link(folder, len(inputs), expected, target)
    if not agree(driver.run(inputs)[0], expected, item.tolerance if target else 0):
        raise ValueError(f"{item.name} differs from its run in process")
    return driver


def measure(item: Workload, threads: int, folder: Path) -> Figures:
    driver = check(item, threads, "", folder)
    function, arguments = item.make(np.random.default_rng(0))
    inputs = jax.tree.leaves(arguments)
    lowered = jax.jit(function, keep_unused=True).lower(*arguments)
    (folder / "program.mlir").write_text(lowered.as_text())
    np.savez(folder / "inputs.npz", *inputs)
    rounds = [
        (driver.run(inputs, ROUND_S)[1], time_in_process(folder, threads)) for _ in range(ROUNDS)
    ]
    seconds, in_process = (min(column) for column in zip(*rounds))
    return Figures(
        (folder / "model.o").stat().st_size, workspace_bytes(folder), seconds, in_process
    )


def row(name: str, runs: list[Figures]) -> list[str]:
    sizes = [f"{size / 1e3:.1f}" for size in (runs[0].object_bytes, runs[0].workspace_bytes)]
    times = [f"{s * 1e3:.3f}" for run in runs for s in (run.seconds, run.in_process_seconds)]
    return [f"`{name}`", *sizes, *times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="workloads or groups (default: all)")
    parser.add_argument("--record", action="store_true", help=f"rewrite {PAGE.name}'s table")
    parser.add_argument("--target", choices=["aarch64", "wasm32"], help="only check the results")
    options = parser.parse_args()
    if options.record and (options.only or options.target):
        parser.error("--record is for all programs, on this machine")
    jax.config.update("jax_platforms", "tenfold")

    results = {}
    for item in choose(parser, options.only):
        with jax.enable_x64(item.x64), tempfile.TemporaryDirectory() as folder:
            if options.target:
                check(item, 1, options.target, Path(folder))
                print(item.name, "agrees", flush=True)
                continue
            results[item.name] = [measure(item, count, Path(folder)) for count in (1, cores())]
        print(*row(item.name, results[item.name]), flush=True)
    if options.target:
        return
    one, several = (
        geometric_mean(run.in_process_seconds / run.seconds for run in runs)
        for runs in zip(*results.values())
    )
    table = markdown_table(TITLES, [row(name, runs) for name, runs in results.items()])
    summary = (
        f"By geometric mean the objects run at {one:.2f} times the speed in process on one thread,"
        f" and at {several:.2f} on all."
    )
    print(summary)
    if options.record:
        replace_tables(PAGE, {"standalone": f"Measured on {cpu_text()}.\n\n{table}\n\n{summary}"})


if __name__ == "__main__":
    main()
