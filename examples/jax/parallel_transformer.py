"""Trains a small transformer on all devices. Every mode prints the same losses.

    TENFOLD_DEVICES=4 JAX_PLATFORMS=tenfold python parallel_transformer.py tensor
    JAX_PLATFORMS=tenfold mpirun -n 2 python parallel_transformer.py data

The model is written on whole arrays. Only the shardings of its inputs differ between the modes:
`data` splits the batch, `tensor` splits attention heads and hidden units, and `both` does both.
"""

import argparse
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

MODES = ("one", "data", "tensor", "both")
LEARNING_RATE = 0.1

Weights = dict[str, jax.Array]


@dataclass(frozen=True)
class Sizes:
    batch: int = 8
    length: int = 12
    vocabulary: int = 50
    width: int = 40
    heads: int = 4
    hidden: int = 96
    layers: int = 2


def make_mesh(mode: str, devices: list[jax.Device]) -> Mesh:
    shape = {"one": (1, 1), "data": (-1, 1), "tensor": (1, -1), "both": (2, -1)}[mode]
    used = devices[:1] if mode == "one" else devices
    return Mesh(np.array(used).reshape(shape), ("data", "tensor"))


def place(array: np.ndarray, mesh: Mesh, spec: P) -> jax.Array:
    """Each process passes the whole array, and keeps the parts of its own devices."""
    sharding = NamedSharding(mesh, spec)
    # A device may borrow what it is given, and a view would keep the whole array alive.
    return jax.make_array_from_callback(array.shape, sharding, lambda part: array[part].copy())


def initial_weights(sizes: Sizes, mesh: Mesh) -> Weights:
    width, heads, head = sizes.width, sizes.heads, sizes.width // sizes.heads
    plan: dict[str, tuple[tuple[int, ...], P]] = {
        "tokens": ((sizes.vocabulary, width), P()),
        "positions": ((sizes.length, width), P()),
        "logits": ((width, sizes.vocabulary), P()),
    }
    for layer in range(sizes.layers):
        for name in ("query", "key", "value"):
            plan[f"{name}{layer}"] = ((width, heads, head), P(None, "tensor"))
        plan[f"mix{layer}"] = ((heads, head, width), P("tensor"))
        plan[f"up{layer}"] = ((width, sizes.hidden), P(None, "tensor"))
        plan[f"down{layer}"] = ((sizes.hidden, width), P("tensor"))
    rng = np.random.default_rng(0)
    return {
        name: place(rng.standard_normal(shape, np.float32) * width**-0.5, mesh, spec)
        for name, (shape, spec) in plan.items()
    }


def make_batch(sizes: Sizes, mesh: Mesh) -> jax.Array:
    """Rows that count upwards in threes."""
    starts = np.random.default_rng(1).integers(0, sizes.vocabulary, (sizes.batch, 1))
    rows = (starts + 3 * np.arange(sizes.length + 1)) % sizes.vocabulary
    return place(rows.astype(np.int32), mesh, P("data"))


def normalize(x: jax.Array) -> jax.Array:
    return x * jax.lax.rsqrt(jnp.mean(x * x, axis=-1, keepdims=True) + 1e-6)


def attention(weights: Weights, layer: int, x: jax.Array) -> jax.Array:
    query, key, value = (
        jnp.einsum("btw,whd->bthd", x, weights[f"{name}{layer}"])
        for name in ("query", "key", "value")
    )
    scores = jnp.einsum("bthd,bshd->bhts", query, key) * query.shape[-1] ** -0.5
    is_past = jnp.tri(x.shape[1], dtype=bool)
    shares = jax.nn.softmax(jnp.where(is_past, scores, -jnp.inf))
    attended = jnp.einsum("bhts,bshd->bthd", shares, value)
    return jnp.einsum("bthd,hdw->btw", attended, weights[f"mix{layer}"])


def loss_of(weights: Weights, batch: jax.Array, layers: int) -> jax.Array:
    x = weights["tokens"][batch[:, :-1]] + weights["positions"]
    for layer in range(layers):
        x += attention(weights, layer, normalize(x))
        x += jax.nn.gelu(normalize(x) @ weights[f"up{layer}"]) @ weights[f"down{layer}"]
    log_shares = jax.nn.log_softmax(normalize(x) @ weights["logits"])
    return -jnp.take_along_axis(log_shares, batch[:, 1:, None], axis=-1).mean()


def compile_step(weights: Weights, batch: jax.Array, layers: int) -> jax.stages.Compiled:
    """The step gives the new weights, split like the old ones, and the loss."""

    def step(weights: Weights, batch: jax.Array) -> tuple[Weights, jax.Array]:
        loss, gradient = jax.value_and_grad(loss_of)(weights, batch, layers)
        return {name: weights[name] - LEARNING_RATE * gradient[name] for name in weights}, loss

    shardings = {name: weight.sharding for name, weight in weights.items()}
    jitted = jax.jit(step, out_shardings=(shardings, None), donate_argnums=0)
    return jitted.lower(weights, batch).compile()


def train(sizes: Sizes, mesh: Mesh, steps: int) -> Iterator[float]:
    weights, batch = initial_weights(sizes, mesh), make_batch(sizes, mesh)
    step = compile_step(weights, batch, sizes.layers)
    for _ in range(steps):
        weights, loss = step(weights, batch)
        yield float(loss)


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains a small transformer on all devices.")
    parser.add_argument("mode", choices=MODES)
    parser.add_argument("--steps", type=int, default=5)
    for name, default in asdict(Sizes()).items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = vars(parser.parse_args())
    mode, steps = options.pop("mode"), options.pop("steps")

    if "OMPI_COMM_WORLD_SIZE" in os.environ:
        jax.distributed.initialize()
    for step, loss in enumerate(train(Sizes(**options), make_mesh(mode, jax.devices()), steps)):
        if jax.process_index() == 0:
            print(f"step {step}: loss {loss:.6f}")


if __name__ == "__main__":
    main()
