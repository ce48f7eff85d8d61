"""The pretrained models of examples/jax, beside XLA and ONNX Runtime. Run with --help."""

import sys
from functools import partial
from pathlib import Path

import jax
import numpy as np
from numpy.random import Generator

sys.path.append(str(Path(__file__).resolve().parent.parent / "examples" / "jax"))

import gpt2
import minilm as encoder
import onnx_models
import resnet50 as resnet
from harness import Program, Rival, main, workload
from pretrained import load_tokenizer

PROMPT_TOKENS = 128
DECODE_STEPS = 16
STORY = """The lighthouse stood on a rock two miles from the coast, and for thirty years the same
keeper had climbed its stairs every evening to light the lamp. He kept a record of the weather, of
the ships that passed and of the birds that rested on the rail in spring and autumn. Once a month a
boat brought flour, oil, letters and newspapers, which he read in order, one each morning, so that
his news was always four weeks old. When the company wrote to say that a machine would soon do his
work, he folded the letter, put on his coat and went down to the landing to look at the sea. The
wind had turned to the north during the night, and far out beyond the reef he could see a small
white sail that seemed to be making for the island."""


def prompt() -> np.ndarray:
    tokens = load_tokenizer(gpt2.MODEL).encode(" ".join(STORY.split())).ids
    return np.array(tokens[:PROMPT_TOKENS], np.int32)


@workload("models")
def gpt2_prompt(rng: Generator) -> Program:
    weights, heads = gpt2.load()
    return partial(gpt2.read_prompt, heads=heads, capacity=PROMPT_TOKENS), (weights, prompt())


@workload("models")
def gpt2_decode(rng: Generator) -> Program:
    weights, heads = gpt2.load()
    read = jax.jit(partial(gpt2.read_prompt, heads=heads, capacity=PROMPT_TOKENS + DECODE_STEPS))
    logits, cache = jax.device_get(read(weights, prompt()))
    arguments = weights, logits, cache, np.int32(PROMPT_TOKENS)
    return partial(gpt2.decode, steps=DECODE_STEPS), arguments


@workload("models")
def resnet50(rng: Generator) -> Program:
    image = rng.standard_normal((1, resnet.SIZE, resnet.SIZE, 3), np.float32)
    return resnet.classify, (resnet.load(), image)


@workload("models")
def minilm(rng: Generator) -> Program:
    weights, heads = encoder.load()
    tokens = rng.integers(1000, 30000, (8, 64), np.int32)
    mask = np.arange(64) < rng.integers(48, 65, (8, 1))
    return partial(encoder.embed, heads=heads), (weights, tokens, mask)


if __name__ == "__main__":
    raise SystemExit(main(rival=Rival("ONNX Runtime", onnx_models.prepare)))
