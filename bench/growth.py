"""Measures how the time and memory of `tenfold run` grow with the size of a program."""

import argparse
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from measuring import DOCUMENT, cpu_text, replace_tables

PAGE = DOCUMENT.with_name("limits.md")
STEP = 5  # between the two sizes that are compared
SUM = "sum {\n a = f32[] parameter(0)\n b = f32[] parameter(1)\n ROOT c = f32[] add(a, b)\n}"

# A link of a chain makes {y} from {x}. It may use the parameter p and the scalar zero.
ELEMENTWISE = ["{y} = {type} multiply({x}, p)", "{y} = {type} add({x}, p)"]
DOT = "{y} = {type} dot({x}, p), lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}"
RESHAPE = (
    "{y}.t = {type} transpose({x}), dimensions={{1,0}}\n"
    "{y}.f = f32[{count}] reshape({y}.t)\n"
    "{y}.n = f32[{count}] negate({y}.f)\n"
    "{y} = {type} reshape({y}.n)"
)
REDUCE = (
    "{y}.s = f32[{side}] reduce({x}, zero), dimensions={{1}}, to_apply=sum\n"
    "{y}.b = {type} broadcast({y}.s), dimensions={{0}}\n"
    "{y} = {type} subtract({x}, {y}.b)"
)
MIXED = [*ELEMENTWISE, RESHAPE, REDUCE, DOT]


@dataclass(frozen=True)
class Case:
    size: int
    side: int  # of its square arrays
    lines: Callable[[int, int], Iterator[str]]


def chain(links: list[str]) -> Callable[[int, int], Iterator[str]]:
    def lines(size: int, side: int) -> Iterator[str]:
        array = f"f32[{side},{side}]"
        yield f"p = {array} parameter(0)\nzero = f32[] constant(0)\nx0 = {array} negate(p)"
        ops, i = 0, 0
        while ops < size:
            link = links[i % len(links)]
            yield link.format(x=f"x{i}", y=f"x{i + 1}", type=array, side=side, count=side**2)
            ops, i = ops + 1 + link.count("\n"), i + 1

    return lines


def parameters_and_results(size: int, side: int) -> Iterator[str]:
    array = f"f32[{side},{side}]"
    yield from (f"p{i} = {array} parameter({i})" for i in range(size))
    yield from (f"r{i} = {array} add(p{i}, p{(i + 1) % size})" for i in range(size))
    names = ", ".join(f"r{i}" for i in range(size))
    yield f"ROOT all = ({', '.join([array] * size)}) tuple({names})"


def stacked_parameters(size: int, side: int) -> Iterator[str]:
    yield from (f"p{i} = f32[{side},{side}] parameter({i})" for i in range(size))
    names = ", ".join(f"p{i}" for i in range(size))
    yield f"ROOT all = f32[{size * side},{side}] concatenate({names}), dimensions={{0}}"


CASES = {
    "elementwise_tiny": Case(500_000, 2, chain(ELEMENTWISE)),
    "elementwise": Case(500_000, 32, chain(ELEMENTWISE)),
    "elementwise_large": Case(500_000, 512, chain(ELEMENTWISE)),
    "mixed_tiny": Case(500_000, 2, chain(MIXED)),
    "mixed": Case(500_000, 32, chain(MIXED)),
    "mixed_large": Case(20_000, 512, chain(MIXED)),
    "dots_tiny": Case(20_000, 4, chain([DOT])),
    "dots": Case(20_000, 32, chain([DOT])),
    "parameters_tiny": Case(10_000, 2, parameters_and_results),
    "parameters": Case(10_000, 32, parameters_and_results),
    "stacked_parameters": Case(10_000, 32, stacked_parameters),
}


def write_case(case: Case, size: int, folder: Path) -> None:
    body = "\n".join(case.lines(size, case.side))
    (folder / "program.hlo").write_text(f"{SUM}\nENTRY main {{\n{body}\n}}\n")
    argument = np.zeros((case.side, case.side), np.float32)
    np.savez(folder / "inputs.npz", *[argument] * body.count(" parameter("))


def cost(folder: Path, target: str | None) -> tuple[float, float]:
    """Seconds of CPU time on all threads, and the most megabytes in use."""
    run = ["run", "--inputs", "inputs.npz", "--outputs", "outputs.npz", "--threads", "1"]
    verb = ["compile", "--name", "f", "--out", ".", "--target", target] if target else run
    command = [os.environ["TENFOLD_CLI"], *verb, "program.hlo"]
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"error: {' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def row(name: str, scale: float, target: str | None) -> str:
    size = round(CASES[name].size * scale)
    costs = []
    for count in (size // STEP, size):
        with tempfile.TemporaryDirectory() as folder:
            write_case(CASES[name], count, Path(folder))
            costs.append(cost(Path(folder), target))
    (small_s, _), (seconds, megabytes) = costs
    exponent = math.log(seconds / small_s, STEP)
    return f"| `{name}` | {size:,} | {seconds:.1f} | {megabytes:.0f} | {exponent:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help=f"of {', '.join(CASES)} (default: all)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument("--target", help="measure `tenfold compile` for this target instead")
    parser.add_argument("--record", action="store_true", help=f"rewrite {PAGE.name}'s table")
    options = parser.parse_args()
    if unknown := set(options.only) - set(CASES):
        parser.error(f"there is no program named {', '.join(sorted(unknown))}")
    lines = ["| Program | Size | CPU time, s | Memory, MB | Exponent |", "|---|---|---|---|---|"]
    print(*lines, sep="\n")
    for name in options.only or CASES:
        lines.append(row(name, options.scale, options.target))
        print(lines[-1], flush=True)
    if options.record:
        replace_tables(PAGE, {"growth": "\n".join([*lines, "", f"Measured on {cpu_text()}."])})


if __name__ == "__main__":
    main()
