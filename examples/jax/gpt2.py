"""Continues a text with GPT-2: one pass over the prompt, then a loop that caches attention."""

import argparse

import jax
import jax.numpy as jnp
from jax import Array, lax

from pretrained import Weights, load_config, load_tokenizer, load_weights

MODEL = "openai-community/gpt2"

Memory = tuple[Array, Array]  # a block's keys and values, each [position, head, feature]
Cache = list[Memory]


def load(model: str = MODEL) -> tuple[Weights, int]:
    """The weights and the number of attention heads."""
    weights = load_weights(model)
    weights = weights.get("transformer", weights)
    for block in weights["h"]:
        block["attn"].pop("bias", None)  # a stored causal mask
    return weights, load_config(model)["n_head"]


def dense(layer: Weights, x: Array) -> Array:
    return x @ layer["weight"] + layer["bias"]


def layer_norm(layer: Weights, x: Array) -> Array:
    centred = x - x.mean(-1, keepdims=True)
    return centred * lax.rsqrt(x.var(-1, keepdims=True) + 1e-5) * layer["weight"] + layer["bias"]


def attention(layer: Weights, x: Array, memory: Memory, start: Array | int) -> tuple[Array, Memory]:
    keys, values = memory
    capacity, heads, features = keys.shape
    projections = jnp.split(dense(layer["c_attn"], x), 3, axis=-1)
    query, key, value = (part.reshape(len(x), heads, features) for part in projections)
    keys = lax.dynamic_update_slice_in_dim(keys, key, start, axis=0)
    values = lax.dynamic_update_slice_in_dim(values, value, start, axis=0)

    scores = jnp.einsum("qhf,khf->hqk", query, keys) / features**0.5
    visible = jnp.arange(capacity) <= start + jnp.arange(len(x))[:, None]
    shares = jax.nn.softmax(jnp.where(visible, scores, -jnp.inf))
    mixed = jnp.einsum("hqk,khf->qhf", shares, values).reshape(x.shape)
    return dense(layer["c_proj"], mixed), (keys, values)


def forward(
    weights: Weights, tokens: Array, cache: Cache, start: Array | int
) -> tuple[Array, Cache]:
    """Reads tokens at the positions from `start`, and gives the logits of the one after them."""
    x = weights["wte"]["weight"][tokens]
    x += lax.dynamic_slice_in_dim(weights["wpe"]["weight"], start, len(tokens))
    new_cache = []
    for block, memory in zip(weights["h"], cache):
        attended, memory = attention(block["attn"], layer_norm(block["ln_1"], x), memory, start)
        new_cache.append(memory)
        x += attended
        hidden = jax.nn.gelu(dense(block["mlp"]["c_fc"], layer_norm(block["ln_2"], x)))
        x += dense(block["mlp"]["c_proj"], hidden)
    return weights["wte"]["weight"] @ layer_norm(weights["ln_f"], x[-1]), new_cache


def read_prompt(weights: Weights, tokens: Array, heads: int, capacity: int) -> tuple[Array, Cache]:
    """The next token's logits, and a cache with room for `capacity` positions."""
    empty = jnp.zeros((capacity, heads, weights["wte"]["weight"].shape[1] // heads), jnp.float32)
    return forward(weights, tokens, [(empty, empty)] * len(weights["h"]), 0)


def decode(
    weights: Weights, logits: Array, cache: Cache, start: Array | int, steps: int
) -> tuple[Array, Array]:
    """Takes the likeliest token `steps` times. Gives the tokens and the logits after the last."""

    def step(state: tuple[Array, Cache], position: Array) -> tuple[tuple[Array, Cache], Array]:
        logits, cache = state
        token = jnp.argmax(logits)
        return forward(weights, token[None], cache, position), token

    (logits, _), tokens = lax.scan(step, (logits, cache), start + jnp.arange(steps))
    return tokens, logits


@jax.jit(static_argnames=("heads", "steps"))
def generate(weights: Weights, prompt: Array, heads: int, steps: int) -> Array:
    logits, cache = read_prompt(weights, prompt, heads, len(prompt) + steps)
    return decode(weights, logits, cache, len(prompt), steps)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="Alan Turing theorized that computers would")
    parser.add_argument("--tokens", type=int, default=24, help="how many to add")
    parser.add_argument("--model", default=MODEL, help="a name on the hub, or a folder")
    options = parser.parse_args()

    weights, heads = load(options.model)
    tokenizer = load_tokenizer(options.model)
    prompt = tokenizer.encode(options.prompt).ids
    positions = len(weights["wpe"]["weight"])
    if not 0 < len(prompt) < len(prompt) + options.tokens <= positions:
        parser.error(
            f"the prompt has {len(prompt)} tokens and --tokens is {options.tokens}; "
            f"each must be at least 1, and their sum at most {positions}"
        )
    tokens = generate(weights, jnp.array(prompt), heads, options.tokens)
    print(options.prompt + tokenizer.decode(tokens.tolist()))


if __name__ == "__main__":
    main()
