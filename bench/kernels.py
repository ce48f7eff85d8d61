"""One kind of work on large arrays at a time: reductions, pooling, sorting. Run with --help."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from harness import Rival, main
from pieces import indices, periodic_laplacian, register

kernel = partial(register, "kernels")


def gradient(function: Callable[..., Array]) -> Callable[..., Any]:
    """Takes the cotangent, then the function's arguments."""
    return lambda cotangent, *arguments: jax.vjp(function, *arguments)[1](cotangent)


def cross_entropy(logits: Array, labels: Array) -> Array:
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], 1).mean()


def rms_norm(x: Array, gain: Array) -> Array:
    return x * lax.rsqrt(jnp.mean(x * x, -1, keepdims=True) + 1e-6) * gain


def batch_norm(x: Array, gain: Array) -> Array:
    return (x - x.mean((0, 1, 2))) * lax.rsqrt(x.var((0, 1, 2)) + 1e-5) * gain


def max_pool(x: Array, size: int) -> Any:
    return lax.reduce_window(x, -jnp.inf, lax.max, (1, size, size, 1), (1, 2, 2, 1), "SAME")


def average_pool(x: Array) -> Any:
    return lax.reduce_window(x, 0.0, lax.add, (1, 3, 3, 1), (1, 2, 2, 1), "SAME") / 9


def max_pool_planes(x: Array) -> Any:
    return lax.reduce_window(x, -jnp.inf, lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID")


def dropout(x: Array, seed: Array) -> Array:
    return jnp.where(jax.random.bernoulli(jax.random.key(seed), 0.9, x.shape), x / 0.9, 0)


def solve_positive(a: Array, b: Array) -> Array:
    return jax.scipy.linalg.cho_solve((jnp.linalg.cholesky(a @ a.T + jnp.eye(len(a))), True), b)


IMAGES, POOLED = (8, 56, 56, 48), (8, 28, 28, 48)
TOP = 40

kernel("sum_middle_axis", partial(jnp.sum, axis=1), (60, 300, 100))
kernel("column_variance", partial(jnp.var, axis=0), (5000, 300))
kernel("max_rows", partial(jnp.max, axis=1), (3000, 700))
kernel("argmax_rows", partial(jnp.argmax, axis=1), (40, 50257))
kernel("argmin_columns", partial(jnp.argmin, axis=0), (3000, 500))
kernel("argmax_whole", jnp.argmax, (2_000_000,))
kernel("softmax_short_rows", jax.nn.softmax, (60000, 10))
kernel("softmax_columns", partial(jax.nn.softmax, axis=0), (700, 1500))
kernel("cross_entropy_grad", jax.grad(cross_entropy), (200, 5000), indices(5000, 200))
kernel("rms_norm_grad", gradient(rms_norm), (1000, 1100), (1000, 1100), (1100,))
kernel("batch_norm_grad", gradient(batch_norm), IMAGES, IMAGES, (48,))
kernel("max_pool", partial(max_pool, size=3), IMAGES)
kernel("max_pool_planes", max_pool_planes, (8, 48, 60, 60))
kernel("max_pool_grad", gradient(partial(max_pool, size=2)), POOLED, IMAGES)
kernel("overlapping_pool_grad", gradient(partial(max_pool, size=3)), POOLED, IMAGES)
kernel("average_pool", average_pool, IMAGES)
kernel("average_pool_grad", gradient(average_pool), POOLED, IMAGES)
kernel("periodic_laplacian", periodic_laplacian, (100, 100, 100))
kernel("transpose", jnp.transpose, (1000, 1500))
kernel("channels_first", partial(jnp.transpose, axes=(0, 3, 1, 2)), IMAGES)
kernel("gather_rows", lambda table, rows: table[rows], (20000, 96), indices(20000, 15000))
kernel(
    "segment_sum", partial(jax.ops.segment_sum, num_segments=900), (40000, 24), indices(900, 40000)
)
kernel("cumsum_long", jnp.cumsum, (1_000_000,))
kernel("sort_rows", jnp.sort, (100, 1000))
kernel("sort_long", jnp.sort, (100_000,))
kernel("argsort_rows", jnp.argsort, (400, 200))
kernel("top_k", partial(lax.top_k, k=TOP), (16, 50257))
kernel("fft_prime_length", jnp.fft.fft, (100, 1009))
kernel("fft_long", jnp.fft.rfft, (200_000,))
kernel("fft_2d", jnp.fft.fft2, (360, 480))
kernel("dropout", dropout, (700, 900), lambda _: np.uint32(1))
kernel("cholesky_solves", jax.vmap(solve_positive), (4000, 6, 6), (4000, 6))


def numpy_top_k(x: Any, k: int) -> tuple[Any, Any]:
    best = np.argpartition(x, -k)[:, -k:]
    best = np.take_along_axis(best, np.argsort(-np.take_along_axis(x, best, 1)), 1)
    return np.take_along_axis(x, best, 1), best.astype(np.int32)


IN_NUMPY: dict[str, Callable[..., Any]] = {
    "sort_rows": np.sort,
    "sort_long": np.sort,
    "argsort_rows": lambda x: np.argsort(x, stable=True).astype(np.int32),
    "top_k": partial(numpy_top_k, k=TOP),
}


def prepare_numpy(name: str, arguments: Any, _: Any) -> Callable[[], Any] | None:
    return partial(IN_NUMPY[name], *arguments) if name in IN_NUMPY else None


if __name__ == "__main__":
    raise SystemExit(main(rival=Rival("NumPy", prepare_numpy)))
