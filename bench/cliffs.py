"""Programs on both sides of the passes' limits, where a slow path could hide.

Groups: `transposed` (convolutions and windows over a dilated input), `constants` (work on captured
arrays), `limits` (pairs of programs that differ by a step). Run with --help for the options.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.random import Generator

from harness import Program, main, workload
from pieces import Input, Tree, conv, indices, normal, positive, register

transposed = partial(register, "transposed")
limit = partial(register, "limits")


def upsample(stride: int, padding: str = "SAME") -> Callable[[Array, Array], Array]:
    return lambda x, w: lax.conv_transpose(x, w, (stride,) * (x.ndim - 2), padding)


def energy_grad(function: Callable[..., Array], argument: int = 0) -> Any:
    return jax.grad(lambda *arrays: jnp.sum(function(*arrays) ** 2), argument)


def resample(signal: Array, taps: Array) -> Array:
    """From 44.1 kHz to 48."""
    return lax.conv_general_dilated(signal, taps, (147,), [(1600, 1600)], lhs_dilation=(160,))


def sum_pool(x: Array, size: int) -> Any:
    return lax.reduce_window(x, 0.0, lax.add, (1, size, size, 1), (1, size, size, 1), "VALID")


transposed("inverse_spectrogram", upsample(128, "VALID"), (1, 60, 130), (512, 130, 1))
transposed("upsample_by_2", upsample(2), (2, 32, 32, 64), (3, 3, 64, 32))
for stride in (4, 5):
    shapes = (1, 48, 48, 32), (stride, stride, 32, 8)
    transposed(f"upsample_by_{stride}", upsample(stride, "VALID"), *shapes)
transposed("upsample_by_8", upsample(8), (1, 16, 16, 21), (16, 16, 21, 21))
transposed("upsample_kernel_grad", energy_grad(upsample(8), 1), (1, 16, 16, 21), (16, 16, 21, 21))
transposed(
    "patch_embedding_grad", energy_grad(partial(conv, stride=16)), (1, 128, 128, 3), (16, 16, 3, 96)
)
transposed("resample_audio", resample, (1, 1, 4410), (1, 1, 3201))
for size in (4, 16):
    transposed(f"pool_grad_{size}", energy_grad(partial(sum_pool, size=size)), (1, 128, 128, 32))


@workload("constants")
def captured_product(rng: Generator) -> Program:
    design = normal(rng, 600, 200)
    return lambda x: jnp.matmul(design.T, design) @ x, (normal(rng, 200),)


@workload("constants")
def captured_inverse(rng: Generator) -> Program:
    matrix = positive(rng, 300).astype(np.float32)
    return lambda x: jnp.linalg.inv(matrix) @ x, (normal(rng, 300),)


def depthwise(x: Array, w: Array) -> Array:
    total = jnp.int32 if x.dtype == jnp.int8 else None
    return conv(x, w, feature_group_count=x.shape[-1] // w.shape[2], preferred_element_type=total)


def small_integers(*shape: int) -> Input:
    return lambda rng: rng.integers(-9, 10, shape, np.int8)


def definite(count: int, order: int) -> Input:
    return lambda rng: positive(rng, count, order).astype(np.float32)


def optional_updates(x: Array, places: Array, count: int) -> Any:
    def step(x: Array, i: Array) -> Tree:
        updated = x
        for j in range(count):
            updated = updated.at[i + 3 * j].set(1.0 * i)
        return jnp.where(i % 2 == 0, updated, x), None

    return lax.scan(step, x, places)[0]


def power(x: Array, exponent: float) -> Array:
    return (1 + x / 100) ** exponent


limit("depthwise_f32", depthwise, (2, 56, 56, 64), (3, 3, 1, 64))
limit("depthwise_s8", depthwise, small_integers(2, 56, 56, 64), small_integers(3, 3, 1, 64))
for n in (2, 4):
    limit(f"groups_of_{n}", depthwise, (2, 56, 56, 64), (3, 3, n, 64))
for n in (8, 9):
    limit(f"updates_{n}", partial(optional_updates, count=n), (100_000,), indices(90_000, 500))
for n in (16, 17):
    limit(f"power_{n}", partial(power, exponent=float(n)), (500_000,))
for n in (4096, 4097):
    limit(f"top_{n}", partial(lax.top_k, k=n), (400_000,))
for n in (8, 9):
    limit(f"cholesky_{n}", jnp.linalg.cholesky, definite(2000, n))
for n in (4, 5):
    limit(f"solve_{n}", jnp.linalg.solve, definite(4000, n), (4000, n, 1))
for n in (63, 64):
    limit(f"argmax_{n}", partial(jnp.argmax, axis=1), (8000, n))
for n in (16384, 16385):
    limit(f"dot_{n}", jnp.matmul, (n,), (n, 64))
for n in (3, 4):
    limit(f"columns_{n}", jnp.matmul, (2048, 512), (512, n))


if __name__ == "__main__":
    # Or else JAX passes large captured arrays as arguments, and neither backend sees a constant.
    jax.config.update("jax_embedded_constants_max_bytes", 1 << 30)
    raise SystemExit(main())
