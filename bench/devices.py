"""Times a transformer's training step on two devices beside XLA's two, and measures each rank's
memory when it is split over two processes."""

import argparse
import json
import math
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax

sys.path.append(str(Path(__file__).resolve().parent.parent / "examples" / "jax"))

from figures import markdown_table
from harness import agree
from loopback import run_ranks
from measuring import DOCUMENT, best_in_turn, megabytes_of, replace_tables
from parallel_transformer import Sizes, compile_step, initial_weights, make_batch, make_mesh

SIZES = {
    "full": Sizes(batch=4, length=128, vocabulary=1024, width=768, heads=12, hidden=3072, layers=4),
    "small": Sizes(batch=4, length=32, vocabulary=64, width=256, heads=4, hidden=1024, layers=1),
}
TITLES = {"one": "One device", "data": "Two, data-parallel", "tensor": "Two, tensor-parallel"}
ROUNDS = 5
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Rank:
    megabytes: float  # by which training raises the process's peak
    loss: float


def prepare(sizes: Sizes, mode: str, backend: str) -> Callable[[], Any]:
    """Each call takes one more step, and gives the weights and the loss."""
    mesh = make_mesh(mode, jax.devices(backend))
    weights, batch = initial_weights(sizes, mesh), make_batch(sizes, mesh)
    step = compile_step(weights, batch, sizes.layers)

    def call() -> Any:
        nonlocal weights
        weights, loss = jax.block_until_ready(step(weights, batch))
        return weights, loss

    return call


def time_row(sizes: Sizes, mode: str) -> list[str]:
    theirs, ours = prepare(sizes, mode, "cpu"), prepare(sizes, mode, "tenfold")
    if not agree(ours(), theirs(), TOLERANCE):
        sys.exit(f"error: in mode {mode}, Tenfold's step disagrees with XLA's")
    peer_s, own_s = best_in_turn([theirs, ours], ROUNDS, 0)
    return [TITLES[mode], f"{peer_s * 1e3:.0f}", f"{own_s * 1e3:.0f}", f"{peer_s / own_s:.2f}x"]


def train_as_rank(sizes: Sizes) -> None:
    jax.distributed.initialize()
    jax.numpy.arange(4).sum().block_until_ready()  # An idle process has loaded the compiler.
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    idle = megabytes_of("VmRSS")
    step = prepare(sizes, "tensor", "tenfold")
    losses = [float(step()[1]) for _ in range(3)]
    print(json.dumps([megabytes_of("VmHWM") - idle, losses[-1]]))


def largest_rank(count: int, size_name: str) -> Rank:
    done = run_ranks(count, __file__, size_name, "--rank", timeout_s=600, TENFOLD_DEVICES="1")
    if done.returncode != 0:
        sys.exit(f"error: the job of {count} ranks failed:\n{done.stderr}")
    ranks = [Rank(*json.loads(found)) for found in re.findall(r"\[.*?\]", done.stdout)]
    return max(ranks, key=lambda rank: rank.megabytes)


def memory_text(size_name: str) -> str:
    whole, half = largest_rank(1, size_name), largest_rank(2, size_name)
    if not math.isclose(half.loss, whole.loss, rel_tol=TOLERANCE):
        sys.exit(f"error: the loss is {half.loss} on two ranks, but {whole.loss} in one process")
    return (
        f"Tensor-parallel on two ranks, each needs at most {half.megabytes:.0f} MB, which is "
        f"{half.megabytes / whole.megabytes:.0%} of one process's {whole.megabytes:.0f} MB."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", nargs="?", choices=SIZES, default="full")
    parser.add_argument("--record", action="store_true", help=f"rewrite {DOCUMENT.name}'s table")
    parser.add_argument("--rank", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.record and options.size != "full":
        parser.error("--record needs the full size")
    if options.rank:
        return train_as_rank(SIZES[options.size])

    os.environ["TENFOLD_DEVICES"] = "2"
    jax.config.update("jax_num_cpu_devices", 2)
    jax.config.update("jax_platforms", "cpu,tenfold")
    rows = [time_row(SIZES[options.size], mode) for mode in TITLES]
    table = markdown_table(["Training step", "XLA, ms", "Tenfold, ms", "Speed-up"], rows)
    text = f"{table}\n\n{memory_text(options.size)}"
    print(text)
    if options.record:
        replace_tables(DOCUMENT, {"devices": text})


if __name__ == "__main__":
    main()
