"""Models as people serve and train them, with random weights as arguments.

Groups: `language` (decoding, prefill and attention), `inference` (images, sound and tables),
`training` (gradients and optimiser steps). Run with --help for the options.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import DTypeLike
from numpy.random import Generator

from harness import Program, main, workload
from pieces import Tree, conv, normal

BF16, F32 = jnp.bfloat16, jnp.float32


def matrix(rng: Generator, *shape: int) -> np.ndarray:
    """Weights whose last axis is the output."""
    return normal(rng, *shape, scale=np.prod(shape[:-1]).item() ** -0.5)


def linear(rng: Generator, outputs: int, *inputs: int) -> np.ndarray:
    """Weights whose first axis is the output, as in PyTorch's checkpoints."""
    return normal(rng, outputs, *inputs, scale=np.prod(inputs).item() ** -0.5)


def int8(rng: Generator, *shape: int) -> np.ndarray:
    return rng.integers(-127, 128, shape, np.int8)


def rms_norm(x: Array) -> Array:
    wide = x.astype(F32)
    return (wide * lax.rsqrt(jnp.mean(wide**2, -1, keepdims=True) + 1e-5)).astype(x.dtype)


def adam_step(loss: Callable[..., Array], params: Tree, *batch: np.ndarray) -> Program:
    def step(params: Tree, m: Tree, v: Tree, *batch: Array) -> Tree:
        grads = jax.grad(loss)(params, *batch)
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, grads)
        v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, grads)
        return jax.tree.map(lambda p, m, v: p - 1e-3 * m / (jnp.sqrt(v) + 1e-8), params, m, v), m, v

    filled = lambda value: jax.tree.map(lambda p: np.full_like(p, value), params)
    return step, (params, filled(1e-5), filled(1e-4), *batch)


# A way to keep a weight: a function that stores it, and one that applies it.
Storage = tuple[Callable[[np.ndarray], Tree], Callable[[Array, Tree], Array]]


def to_int8(w: np.ndarray) -> Tree:
    scale = np.abs(w).max(1) / 127
    return np.round(w / scale[:, None]).astype(np.int8), scale


def to_int4(w: np.ndarray) -> Tree:
    """Two weights to a byte, and a scale for each 32 inputs of an output."""
    groups = w.reshape(len(w), -1, 32)
    scale = np.abs(groups).max(-1, keepdims=True) / 7
    codes = (np.round(groups / scale) + 8).astype(np.uint8)
    return codes[..., :16] | codes[..., 16:] << 4, scale


def from_int4(x: Array, w: Tree) -> Array:
    codes = jnp.concatenate([w[0] & 15, w[0] >> 4], -1)
    return x @ ((codes.astype(F32) - 8) * w[1]).reshape(len(codes), -1).T


def int8_product(x: Array, w: Tree) -> Array:
    scale = jnp.abs(x).max(-1, keepdims=True) / 127
    codes = jnp.round(x / scale).astype(jnp.int8)
    return jnp.matmul(codes, w[0].T, preferred_element_type=jnp.int32) * scale * w[1]


PLAIN: Storage = (lambda w: w), (lambda x, w: x @ w.T)
HALF: Storage = (lambda w: w.astype(BF16)), (lambda x, w: x @ w.T)
INT8: Storage = to_int8, (lambda x, w: (x @ w[0].astype(F32).T) * w[1])
INT4: Storage = to_int4, from_int4
INT8_BOTH: Storage = to_int8, int8_product


def llama(
    rng: Generator,
    kind: Storage,
    dtype: DTypeLike = F32,
    batch: int = 1,
    tokens: int = 1,
    layers: int = 4,
    room: int = 256,
    steps: int = 1,
    stacked: bool = False,
) -> Program:
    """Width 1024, 16 query heads on 4 key heads: 11.3M weights a layer. 100 places are filled."""
    store, apply = kind

    def rope(x: Array, positions: Array) -> Array:
        angle = positions[:, None, None] * 1e4 ** -(jnp.arange(32) / 32)
        cos, sin, (a, b) = jnp.cos(angle), jnp.sin(angle), jnp.split(x, 2, -1)
        return jnp.concatenate([a * cos - b * sin, b * cos + a * sin], -1).astype(dtype)

    def layer(x: Array, weights: Tree, cache: Tree, start: Array) -> Tree:
        (wq, wk, wv, wo, gate, up, down), positions = weights, start + jnp.arange(tokens)
        h = rms_norm(x)
        q, k, v = (apply(h, w).reshape(batch, tokens, -1, 64) for w in (wq, wk, wv))
        keys = lax.dynamic_update_slice(cache[0], rope(k, positions), (0, start, 0, 0))
        values = lax.dynamic_update_slice(cache[1], v, (0, start, 0, 0))
        q = rope(q, positions).reshape(batch, tokens, 4, 4, 64)
        scores = jnp.einsum("btgrd,bsgd->bgrts", q, keys).astype(F32) / 8
        shares = jax.nn.softmax(jnp.where(jnp.arange(room) <= positions[:, None], scores, -1e30))
        mixed = jnp.einsum("bgrts,bsgd->btgrd", shares.astype(dtype), values)
        x += apply(mixed.reshape(x.shape), wo)
        h = rms_norm(x)
        return x + apply(jax.nn.silu(apply(h, gate)) * apply(h, up), down), (keys, values)

    def step(weights: Tree, caches: Tree, x: Array, start: Array) -> Tree:
        if stacked:
            return lax.scan(lambda x, each: layer(x, *each, start), x, (weights, caches))
        written = []
        for each in zip(weights, caches):
            x, cache = layer(x, *each, start)
            written.append(cache)
        return x, written

    def generate(weights: Tree, caches: Tree, x: Array, start: Array) -> Tree:
        return lax.fori_loop(
            0, steps, lambda i, s: step(weights, s[1], rms_norm(s[0]), start + i), (x, caches)
        )

    shapes = [(n, 1024) for n in (1024, 256, 256, 1024, 2816, 2816)] + [(1024, 2816)]
    weights = [[store(linear(rng, *shape)) for shape in shapes] for _ in range(layers)]
    caches = [tuple(normal(rng, 2, batch, room, 4, 64).astype(dtype)) for _ in range(layers)]
    if stacked:
        weights, caches = (jax.tree.map(lambda *a: np.stack(a), *t) for t in (weights, caches))
    x = normal(rng, batch, tokens, 1024).astype(dtype)
    return (generate if steps > 1 else step), (weights, caches, x, np.int32(100))


# language


@workload("language", tolerance=5e-2)
def llama_decode_bf16(rng: Generator) -> Program:
    return llama(rng, HALF, BF16)


@workload("language")
def llama_decode_int8(rng: Generator) -> Program:
    return llama(rng, INT8)


@workload("language")
def llama_decode_int4(rng: Generator) -> Program:
    return llama(rng, INT4)


@workload("language")
def llama_decode_batch4(rng: Generator) -> Program:
    return llama(rng, INT8, batch=4)


@workload("language")
def llama_scanned_layers(rng: Generator) -> Program:
    return llama(rng, PLAIN, stacked=True)


@workload("language", tolerance=1e-3)
def llama_generate_roomy(rng: Generator) -> Program:
    return llama(rng, INT8, layers=3, room=4096, steps=6)


@workload("language", tolerance=5e-2)
def llama_prefill_w8a8(rng: Generator) -> Program:
    return llama(rng, INT8_BOTH, tokens=96, layers=2)


@workload("language")
def causal_attention(rng: Generator) -> Program:
    attend = lambda q, k, v: jax.nn.dot_product_attention(q, k, v, is_causal=True)
    return attend, tuple(normal(rng, 3, 1, 2048, 4, 64))


@workload("language")
def experts_ragged(rng: Generator) -> Program:
    def run(x: Array, router: Array, up: Array, down: Array) -> Array:
        gates, experts = lax.top_k(jax.nn.softmax(x @ router), 2)
        order = jnp.argsort(experts.ravel())
        sizes = jnp.bincount(experts.ravel(), length=16)
        hidden = jax.nn.silu(lax.ragged_dot(x[order // 2], up, sizes))
        out = lax.ragged_dot(hidden, down, sizes) * gates.ravel()[order, None]
        return jnp.zeros_like(x).at[order // 2].add(out)

    experts = normal(rng, 16, 256, 512, scale=0.06), normal(rng, 16, 512, 256, scale=0.04)
    return run, (normal(rng, 256, 256), matrix(rng, 256, 16), *experts)


@workload("language")
def encoder_one_query(rng: Generator) -> Program:
    def dense(layer: Tree, x: Array) -> Array:
        return x @ layer[0].T + layer[1]

    def run(table: Array, blocks: Tree, tokens: Array) -> Array:
        x = jax.nn.standardize(table[tokens])
        for block in blocks:
            q, k, v = (dense(block[i], x).reshape(1, 13, 12, 32) for i in range(3))
            mixed = jax.nn.dot_product_attention(q, k, v).reshape(x.shape)
            x = jax.nn.standardize(x + dense(block[3], mixed))
            x = jax.nn.standardize(
                x + dense(block[5], jax.nn.gelu(dense(block[4], x), approximate=False))
            )
        return x.mean(1)

    shapes = [(384, 384)] * 4 + [(1536, 384), (384, 1536)]
    blocks = [[(linear(rng, *s), normal(rng, s[0], scale=0.1)) for s in shapes] for _ in range(6)]
    return run, (normal(rng, 8000, 384), blocks, rng.integers(0, 8000, (1, 13), np.int32))


# inference


@workload("inference", tolerance=0)
def int8_convs(rng: Generator) -> Program:
    def run(x: Array, weights: Tree) -> Array:
        for w in weights:
            total = conv(x, w, preferred_element_type=jnp.int32)
            x = jnp.clip(total >> 10, 0, 127).astype(jnp.int8)
        return x

    return run, (int8(rng, 1, 28, 28, 64), [int8(rng, 3, 3, 64, 64) for _ in range(3)])


@workload("inference")
def nchw_convs(rng: Generator) -> Program:
    def run(x: Array, weights: Tree) -> Array:
        for w, stride in zip(weights, (2, 1, 2, 1, 2, 1)):
            x = jax.nn.relu(conv(x, w, stride, ("NCHW", "OIHW", "NCHW")))
        return x.mean((2, 3))

    widths = 3, 32, 32, 64, 64, 128, 128
    weights = [linear(rng, o, i, 3, 3) for i, o in zip(widths, widths[1:])]
    return run, (normal(rng, 4, 3, 128, 128), weights)


@workload("inference")
def wavenet(rng: Generator) -> Program:
    def run(x: Array, weights: Tree) -> Array:
        for level, (wide, mix) in enumerate(weights):
            y = conv(x, wide, layout=("NCH", "OIH", "NCH"), rhs_dilation=(2**level,))
            x += jnp.einsum("oc,nct->not", mix, jnp.tanh(y[:, :32]) * jax.nn.sigmoid(y[:, 32:]))
        return x

    weights = [(linear(rng, 64, 32, 3), linear(rng, 32, 32)) for _ in range(8)]
    return run, (normal(rng, 1, 32, 16000), weights)


@workload("inference")
def boosted_trees(rng: Generator) -> Program:
    def tree(row: Array, features: Array, cuts: Array, leaves: Array) -> Array:
        descend = lambda _, node: 2 * node + 1 + (row[features[node]] > cuts[node])
        return leaves[lax.fori_loop(0, 6, descend, 0) - 63]

    def run(rows: int, *trees: Array) -> Array:
        return jax.vmap(lambda row: jax.vmap(tree, (None, 0, 0, 0))(row, *trees).sum())(rows)

    trees = rng.integers(0, 40, (300, 63), np.int32), normal(rng, 300, 63), normal(rng, 300, 64)
    return run, (normal(rng, 1024, 40), *trees)


# training


@workload("training", tolerance=5e-2)
def bf16_train_step(rng: Generator) -> Program:
    def loss(params: Tree, x: Array, labels: Array) -> Array:
        for up, down in params:
            x += jax.nn.gelu(rms_norm(x) @ up.astype(BF16)) @ down.astype(BF16)
        return -jax.nn.log_softmax(x.astype(F32))[jnp.arange(512), labels].mean()

    params = [(matrix(rng, 256, 1024), matrix(rng, 1024, 256)) for _ in range(3)]
    return adam_step(
        loss, params, normal(rng, 512, 256).astype(BF16), rng.integers(0, 256, 512, np.int32)
    )


@workload("training", tolerance=1e-3)
def unet_grad(rng: Generator) -> Program:
    def block(x: Array, w: Array, stride: int = 1) -> Array:
        y = conv(x, w, stride)
        groups = jax.nn.standardize(y.reshape(*y.shape[:3], 8, -1), (1, 2, 4))
        return jax.nn.silu(groups.reshape(y.shape))

    def loss(w: Tree, image: Array) -> Array:
        top = block(image, w[0])
        middle = block(top, w[1], 2)
        x = lax.conv_transpose(block(middle, w[2], 2), w[3], (2, 2), "SAME")
        x = lax.conv_transpose(block(jnp.concatenate([x, middle], -1), w[4]), w[5], (2, 2), "SAME")
        return jnp.mean((conv(block(jnp.concatenate([x, top], -1), w[6]), w[7]) - image) ** 2)

    shapes = [(3, 3, 16), (3, 16, 32), (3, 32, 64), (4, 64, 32)]
    shapes += [(3, 64, 32), (4, 32, 16), (3, 32, 16), (1, 16, 3)]
    return jax.grad(loss), (
        [matrix(rng, k, k, i, o) for k, i, o in shapes],
        normal(rng, 2, 64, 64, 3),
    )


@workload("training", tolerance=1e-3)
def recommender_step(rng: Generator) -> Program:
    def loss(params: Tree, ids: Array, clicks: Array) -> Array:
        (tables, hidden, out), (left, right) = params, np.triu_indices(8, 1)
        fields = jnp.stack([table[ids[:, i]].mean(1) for i, table in enumerate(tables)], 1)
        pairs = jnp.einsum("bid,bjd->bij", fields, fields)[:, left, right]
        logits = jax.nn.relu(jnp.concatenate([fields.reshape(1024, -1), pairs], 1) @ hidden) @ out
        return jnp.mean(jax.nn.softplus(logits[:, 0]) - clicks * logits[:, 0])

    params = list(normal(rng, 8, 20000, 32, scale=0.3)), matrix(rng, 284, 128), matrix(rng, 128, 1)
    ids = rng.integers(0, 20000, (1024, 8, 4), np.int32)
    return adam_step(loss, params, ids, rng.integers(0, 2, 1024).astype(np.float32))


@workload("training", tolerance=1e-3)
def mamba_scan_grad(rng: Generator) -> Program:
    def loss(params: Tree, x: Array) -> Array:
        rates, to_step, to_b, to_c = params
        step = jax.nn.softplus(x @ to_step)[..., None]
        decay, drive = jnp.exp(-step * jnp.exp(rates)), step * x[..., None] * (x @ to_b)[:, None]
        chain = lambda a, b: (a[0] * b[0], a[1] * b[0] + b[1])
        states = lax.associative_scan(chain, (decay, drive))[1]
        return jnp.mean(jnp.einsum("tdn,tn->td", states, x @ to_c) ** 2)

    params = normal(rng, 256, 16), matrix(rng, 256, 256), matrix(rng, 256, 16), matrix(rng, 256, 16)
    return jax.grad(loss), (params, normal(rng, 512, 256))


if __name__ == "__main__":
    raise SystemExit(main())
