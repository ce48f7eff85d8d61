"""The pretrained models of examples/jax, tiny and with seeded weights, give XLA's results."""

import sys
from pathlib import Path

import jax
import numpy as np

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1] / "examples/jax"))

import gpt2  # noqa: E402
import minilm  # noqa: E402
import resnet50  # noqa: E402

WIDTH, HEADS, WORDS, POSITIONS = 24, 3, 37, 16
PROMPT = np.array([3, 1, 4, 15, 9], np.int32)
STEPS = 6


class Layers:
    def __init__(self):
        self.rng = np.random.default_rng(0)

    def normal(self, *shape):
        return 0.3 * self.rng.standard_normal(shape, np.float32)

    def table(self, rows):
        return {"weight": self.normal(rows, WIDTH)}

    def dense(self, inputs=WIDTH, outputs=WIDTH, transposed=False):
        shape = (outputs, inputs) if transposed else (inputs, outputs)
        return {"weight": self.normal(*shape), "bias": self.normal(outputs)}

    def norm(self, width=WIDTH):
        return {"weight": 1 + self.normal(width), "bias": self.normal(width)}

    def conv_norm(self, size, inputs, outputs):
        running = {
            "running_mean": self.normal(outputs),
            "running_var": np.exp(self.normal(outputs)),
        }
        return {
            "convolution": {"weight": self.normal(size, size, inputs, outputs) / size},
            "normalization": self.norm(outputs) | running,
        }


def gpt2_weights():
    new = Layers()
    blocks = [
        {
            "ln_1": new.norm(),
            "attn": {"c_attn": new.dense(outputs=3 * WIDTH), "c_proj": new.dense()},
            "ln_2": new.norm(),
            "mlp": {"c_fc": new.dense(outputs=40), "c_proj": new.dense(inputs=40)},
        }
        for _ in range(2)
    ]
    return {"wte": new.table(WORDS), "wpe": new.table(POSITIONS), "h": blocks, "ln_f": new.norm()}


@jax.jit
def continue_prompt(weights, prompt):
    logits, cache = gpt2.read_prompt(weights, prompt, HEADS, POSITIONS)
    return gpt2.decode(weights, logits, cache, len(prompt), STEPS)


def run_resnet():
    new = Layers()

    def block(inputs, outputs):
        layers = [new.conv_norm(1, inputs, 4), new.conv_norm(3, 4, 4), new.conv_norm(1, 4, outputs)]
        shortcut = {"shortcut": new.conv_norm(1, inputs, outputs)} if inputs != outputs else {}
        return {"layer": layers, **shortcut}

    stages = [{"layers": [block(8, 16), block(16, 16)]}, {"layers": [block(16, WIDTH)]}]
    weights = {
        "resnet": {"embedder": {"embedder": new.conv_norm(7, 3, 8)}, "encoder": {"stages": stages}},
        "classifier": {"1": new.dense(outputs=10, transposed=True)},
    }
    return jax.jit(resnet50.classify)(weights, new.normal(2, 28, 28, 3))


def run_minilm():
    new = Layers()
    block = {
        "attention": {
            "self": {name: new.dense() for name in ("query", "key", "value")},
            "output": {"dense": new.dense(), "LayerNorm": new.norm()},
        },
        "intermediate": {"dense": new.dense(outputs=40, transposed=True)},
        "output": {"dense": new.dense(inputs=40, transposed=True), "LayerNorm": new.norm()},
    }
    embeddings = {
        "word_embeddings": new.table(WORDS),
        "position_embeddings": new.table(POSITIONS),
        "token_type_embeddings": new.table(2),
        "LayerNorm": new.norm(),
    }
    weights = {"embeddings": embeddings, "encoder": {"layer": [block, block]}}
    tokens = new.rng.integers(0, WORDS, (3, 9), np.int32)
    mask = np.arange(9) < np.array([[9], [1], [5]])
    return jax.jit(minilm.embed, static_argnames="heads")(weights, tokens, mask, HEADS)


def results():
    tokens, logits = continue_prompt(gpt2_weights(), PROMPT)
    return {"tokens": tokens, "logits": logits, "resnet": run_resnet(), "minilm": run_minilm()}


def test_models_give_xlas_results(run_python, tmp_path):
    script = "import numpy, test_models; numpy.savez('xla.npz', **test_models.results())"
    run_python(script, JAX_PLATFORMS="cpu", PYTHONPATH=HERE)
    with np.load(tmp_path / "xla.npz") as expected:
        for name, ours in results().items():
            assert np.ptp(expected[name]) > 0.1, name
            np.testing.assert_allclose(ours, expected[name], rtol=1e-4, atol=2e-5, err_msg=name)


def test_cached_decoding_equals_reading_the_whole_text():
    weights = gpt2_weights()
    tokens, logits = continue_prompt(weights, PROMPT)
    text = np.concatenate([PROMPT, tokens])
    whole, _ = jax.jit(gpt2.read_prompt, static_argnums=(2, 3))(weights, text, HEADS, len(text))
    np.testing.assert_allclose(logits, whole, rtol=1e-4, atol=2e-5)
