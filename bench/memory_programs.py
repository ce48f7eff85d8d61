"""Programs that tempt a compiler to keep more whole arrays than it needs."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from harness import Program


def pooling_loss(x: Any) -> Any:
    return jnp.sum(lax.reduce_window(x, 0.0, lax.add, (1, 3, 3, 1), (1, 2, 2, 1), "SAME") ** 2)


def independent_branches(x: Any) -> Any:
    sums = [jnp.cumsum(x * scale, axis=0) for scale in range(2, 7)]
    return [(y @ y).sum() for y in sums]


def transposing_loop(x: Any) -> Any:
    return lax.fori_loop(0, 5, lambda _, y: y.T * 2 + 1, x.T).T


def gelu_loss(weights: Any, x: Any) -> Any:
    for w in weights:
        x = jax.nn.gelu(x @ w)
    return jnp.mean(x**2)


def recurrent_loss(w: Any, xs: Any) -> Any:
    def step(h: Any, x: Any) -> Any:
        h = jnp.tanh(h @ w + x)
        return h, h

    return lax.scan(step, xs[0], xs)[1].sum()


def memory_programs() -> dict[str, Program]:
    def zeros(*shape: int) -> Any:
        return np.zeros(shape, np.float32)

    return {
        "pooling_grad": (jax.grad(pooling_loss), (zeros(16, 128, 128, 32),)),
        "independent_branches": (independent_branches, (zeros(2048, 2048),)),
        "transposing_loop": (transposing_loop, (zeros(2048, 2048),)),
        "gelu_layers_grad": (jax.grad(gelu_loss), ([zeros(1024, 1024)] * 6, zeros(2048, 1024))),
        "recurrent_grad": (jax.grad(recurrent_loss), (zeros(512, 512), zeros(64, 256, 512))),
    }
