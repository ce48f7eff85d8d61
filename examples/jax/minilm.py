"""Ranks sentences by how near they are in meaning to the first, with all-MiniLM-L6-v2."""

import argparse

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from pretrained import Weights, load_config, load_tokenizer, load_weights

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = [
    "How do I make my program run faster?",
    "The soup needs more salt.",
    "A good compiler speeds up your code.",
    "She ran the marathon in three hours.",
]


def load(model: str = MODEL) -> tuple[Weights, int]:
    """The weights and the number of attention heads."""
    return load_weights(model), load_config(model)["num_attention_heads"]


def dense(layer: Weights, x: Array) -> Array:
    return x @ layer["weight"].T + layer["bias"]


def layer_norm(layer: Weights, x: Array) -> Array:
    centred = x - x.mean(-1, keepdims=True)
    return centred * lax.rsqrt(x.var(-1, keepdims=True) + 1e-12) * layer["weight"] + layer["bias"]


def attention(layer: Weights, x: Array, mask: Array, heads: int) -> Array:
    query, key, value = (
        dense(layer[name], x).reshape(*mask.shape, heads, -1) for name in ("query", "key", "value")
    )
    scores = jnp.einsum("bqhf,bkhf->bhqk", query, key) / query.shape[-1] ** 0.5
    shares = jax.nn.softmax(jnp.where(mask[:, None, None, :], scores, -jnp.inf))
    return jnp.einsum("bhqk,bkhf->bqhf", shares, value).reshape(x.shape)


def add_and_norm(layer: Weights, x: Array, update: Array) -> Array:
    return layer_norm(layer["LayerNorm"], x + dense(layer["dense"], update))


def embed(weights: Weights, tokens: Array, mask: Array, heads: int) -> Array:
    """A unit vector for each row of tokens. The mask is false at padding."""
    tables = weights["embeddings"]
    x = tables["word_embeddings"]["weight"][tokens] + tables["token_type_embeddings"]["weight"][0]
    x += tables["position_embeddings"]["weight"][: tokens.shape[1]]
    x = layer_norm(tables["LayerNorm"], x)
    for block in weights["encoder"]["layer"]:
        attended = attention(block["attention"]["self"], x, mask, heads)
        x = add_and_norm(block["attention"]["output"], x, attended)
        hidden = jax.nn.gelu(dense(block["intermediate"]["dense"], x), approximate=False)
        x = add_and_norm(block["output"], x, hidden)
    pooled = x.mean(1, where=mask[..., None])
    return pooled / jnp.linalg.norm(pooled, axis=-1, keepdims=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", nargs="*", default=SENTENCES)
    parser.add_argument("--model", default=MODEL, help="a name on the hub, or a folder")
    options = parser.parse_args()

    weights, heads = load(options.model)
    encodings = load_tokenizer(options.model).encode_batch(options.sentences)
    tokens = np.array([encoding.ids for encoding in encodings])
    mask = np.array([encoding.attention_mask for encoding in encodings], bool)
    vectors = jax.jit(embed, static_argnames="heads")(weights, tokens, mask, heads)
    similarities = (vectors @ vectors[0]).tolist()
    for similarity, sentence in sorted(zip(similarities, options.sentences), reverse=True):
        print(f"{similarity:6.3f}  {sentence}")


if __name__ == "__main__":
    main()
