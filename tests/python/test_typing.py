"""What a type checker makes of a user's program."""

import subprocess
import sys
from pathlib import Path

import tenfold

# Under --strict, an ignore that is not needed is an error too.
PROGRAM = """
from typing import assert_type

import numpy as np

import tenfold
import tenfold.array as xp
from tenfold import dispatch


class Scaled(dispatch.ExtensionType):
    values: xp.Array
    scale: float = 1.0


@tenfold.jit(static_argnames="axis")
def softmax(x: xp.Array, axis: int) -> xp.Array:
    powers = xp.exp(x - xp.max(x, axis=axis, keepdims=True))
    return powers / xp.sum(powers, axis=axis, keepdims=True)


@dispatch.dispatch_for_api(xp.sum)
def total(x: Scaled, **options: object) -> xp.Array:
    return xp.sum(x.values) * x.scale


x = xp.asarray(np.ones((2, 2)))
assert_type(softmax(x, axis=0), xp.Array)
assert_type(softmax.hlo(x, 0), str)
assert_type(-(2 * x @ x.T)[0] < 1, xp.Array)
assert_type(xp.add([1, 2], np.ones(2)).at[0].set(1), xp.Array)
assert_type(xp.linalg.svd(x).S, xp.Array)
assert_type(xp.fft.rfft(x).shape, tuple[int, ...])
assert_type(xp.while_loop(lambda y: y[0, 0] < 9, lambda y: y * 2, x), xp.Array)
assert_type(total(Scaled(x) + 1), xp.Array)

softmax(x, axis="rows")  # type: ignore[arg-type]
xp.sum(x, axes=0)  # type: ignore[call-arg]
xp.exp("text")  # type: ignore[arg-type]
Scaled(x, scale="large")  # type: ignore[arg-type]
Scaled(x).scale = 2.0  # type: ignore[misc]
"""


def test_mypy_sees_the_types(tmp_path):
    """It finds the package as it would an installed one, and so needs the marker py.typed."""
    environment = {"PYTHONPATH": str(Path(tenfold.__file__).parents[1])}
    command = [sys.executable, "-m", "mypy", "--strict", "-c", PROGRAM]
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
