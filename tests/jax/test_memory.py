"""Large programs keep few temporaries, and give NumPy's results in the buffers that they reuse."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

MEGABYTE = 2**20


def run_within(limit, function, *arguments):
    compiled = jax.jit(function).lower(*arguments).compile()
    assert compiled.memory_analysis().temp_size_in_bytes <= limit
    return compiled(*arguments)


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def test_a_chain_of_passes_works_in_its_result(monkeypatch):
    monkeypatch.setenv("TENFOLD_THREADS", "2")

    def chain(x, xp=jnp):
        for _ in range(4):
            x = xp.tanh(x - x.mean())
        return x

    x = normal(2048, 2048)
    np.testing.assert_allclose(run_within(4 * MEGABYTE, chain, x), chain(x, np), atol=1e-5)


def test_attention_never_holds_all_its_scores(monkeypatch):
    monkeypatch.setenv("TENFOLD_THREADS", "2")
    x = normal(1, 2048, 2, 64)
    result = run_within(10 * MEGABYTE, lambda x: jax.nn.dot_product_attention(x, x, x), x)
    head = x[0, :, 1].astype(np.float64)
    shares = np.exp(head @ head.T / 8)
    expected = shares / shares.sum(1, keepdims=True) @ head
    np.testing.assert_allclose(result[0, :, 1], expected, atol=1e-4)


def test_pooling_does_not_copy_a_large_input_to_pad_it(monkeypatch):
    monkeypatch.setenv("TENFOLD_THREADS", "2")

    def pool(x):
        return lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 1, 1, 1), "SAME")

    x = normal(2, 128, 128, 40)
    padded = np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)), constant_values=-np.inf)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(1, 2))
    np.testing.assert_array_equal(run_within(MEGABYTE, pool, x), windows.max((-2, -1)))
