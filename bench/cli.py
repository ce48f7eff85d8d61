"""Checks and times the benchmark programs through the `tenfold` command, beside XLA."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import jax
import numpy as np

import workloads  # noqa: F401 (importing registers them)
from figures import Result
from harness import Workload, agree, choose, export, prepare_best, report, warm_up
from measuring import fastest

ROUNDS = 3
ROUND_S = 0.2


def run_tenfold(tenfold: Path, verb: str, folder: Path, *options: str | Path) -> str:
    command = [tenfold, verb, folder / "program.hlo", "--inputs", folder / "inputs.npz", *options]
    return subprocess.check_output(command, text=True)


def load_arrays(path: Path) -> list[np.ndarray]:
    with np.load(path) as arrays:
        return [arrays[f"arr_{i}"] for i in range(len(arrays))]


def measure(item: Workload, tenfold: Path, folder: Path) -> Result:
    export(item, folder)
    run_tenfold(tenfold, "run", folder, "--outputs", folder / "outputs.npz")
    ours, theirs = load_arrays(folder / "outputs.npz"), load_arrays(folder / "expected.npz")

    peer_runs, timings = [], []
    with jax.enable_x64(item.x64):
        call_xla, peer_compile_s = prepare_best(item.make(np.random.default_rng(0)), "cpu")
        for _ in range(ROUNDS):  # taking turns, so that both meet the same machine load
            peer_runs.append(fastest(call_xla, ROUND_S))
            output = run_tenfold(tenfold, "bench", folder, "--json", "--seconds", str(ROUND_S))
            timings.append(json.loads(output))
    return Result(
        item.name,
        item.group,
        peer_run_s=min(peer_runs),
        run_s=min(timing["run_seconds"] for timing in timings),
        peer_compile_s=peer_compile_s,
        compile_s=min(timing["compile_seconds"] for timing in timings),
        agrees=agree(ours, theirs, item.tolerance),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="workloads or groups (default: all)")
    default = Path(__file__).resolve().parent.parent / "build/release/bin/tenfold"
    parser.add_argument("--tenfold", type=Path, default=default, help="the command to measure")
    parser.add_argument("--json", type=Path, help="also write the results there")
    options = parser.parse_args()
    chosen = choose(parser, options.only)
    if not options.tenfold.is_file():
        parser.error(f"{options.tenfold} does not exist; `make cli` builds it")

    def measure_or_fail(item: Workload) -> Result | None:
        with tempfile.TemporaryDirectory() as folder:
            try:
                return measure(item, options.tenfold.resolve(), Path(folder))
            except subprocess.CalledProcessError:
                return None

    jax.config.update("jax_platforms", "cpu")
    warm_up("cpu")
    return report(chosen, measure_or_fail, options.json)


if __name__ == "__main__":
    raise SystemExit(main())
