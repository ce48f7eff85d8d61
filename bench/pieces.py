"""Inputs and layers that several suites of programs use."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.random import Generator

from harness import WORKLOADS, Program, Workload

Tree = Any  # arrays in nested tuples and lists
Input = tuple[int, ...] | Callable[[Generator], Any]

CHANNELS_LAST = ("NHWC", "HWIO", "NHWC")


def register(group: str, name: str, function: Callable[..., Any], *inputs: Input) -> None:
    """Adds a program. An input given as a shape holds normally distributed f32."""

    def make(rng: Generator) -> Program:
        return function, tuple(
            given(rng) if callable(given) else rng.standard_normal(given, np.float32)
            for given in inputs
        )

    WORKLOADS.append(Workload(name, group, make, x64=False, tolerance=1e-4))


def indices(limit: int, count: int) -> Input:
    return lambda rng: rng.integers(0, limit, count, np.int32)


def positive(rng: Generator, *shape: int) -> np.ndarray:
    """Positive definite matrices, whose order is the last of `shape`."""
    a = rng.standard_normal((*shape, shape[-1]))
    return np.asarray(a @ a.swapaxes(-1, -2) / shape[-1] + np.eye(shape[-1]))


def normal(rng: Generator, *shape: int, scale: float = 1.0) -> np.ndarray:
    return (scale * rng.standard_normal(shape)).astype(np.float32)


def conv(
    x: Array,
    w: Array,
    stride: int = 1,
    layout: tuple[str, str, str] = CHANNELS_LAST,
    **options: Any,
) -> Array:
    strides = (stride,) * (x.ndim - 2)
    return lax.conv_general_dilated(x, w, strides, "SAME", dimension_numbers=layout, **options)


def periodic_laplacian(u: Array) -> Array:
    around = (jnp.roll(u, step, axis) for axis in range(u.ndim) for step in (-1, 1))
    return sum(around, -2 * u.ndim * u)
