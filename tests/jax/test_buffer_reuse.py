"""Large intermediates share memory with dying inputs and with results that are not yet made."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

SHAPE = (1021, 1021)
ARRAY_BYTES = 4 * SHAPE[0] * SHAPE[1]


def centre_repeatedly(xp, x):
    for _ in range(4):
        x = xp.tanh(x) - xp.tanh(x).mean()
    return x


def normalise_to_a_scalar(xp, x):
    for _ in range(4):
        x = xp.exp(x)
        x = x / x.max()
    return x.min()


def normalise_rows(xp, x):
    return x / xp.sqrt((x * x).sum(1, keepdims=True))


def layers(xp, x):
    h = x
    for _ in range(5):
        h = xp.tanh(h @ x / 32)
    return h


def two_results_of_one_input(xp, x):
    y = xp.exp(x)
    y = y / y.max()
    a, b = xp.sin(y), xp.cos(y)
    return (a / a.max() + b / b.max()).min()


def meets_its_transpose(xp, x):
    y = xp.exp(x)
    return y / y.max() + y.T


@pytest.mark.parametrize(
    ("function", "is_donated", "arrays"),
    [
        (centre_repeatedly, False, 0),
        (centre_repeatedly, True, 0),
        (normalise_to_a_scalar, False, 1),
        (normalise_rows, True, 0),
        (layers, False, 1),
        (two_results_of_one_input, False, 2),
        (meets_its_transpose, True, 1),
    ],
)
def test_workspace_holds_few_arrays(function, is_donated, arrays, monkeypatch):
    monkeypatch.setenv("TENFOLD_THREADS", "2")
    x = np.random.default_rng(0).uniform(-1, 1, SHAPE).astype(np.float32)
    jitted = jax.jit(lambda x: function(jnp, x), donate_argnums=[0] if is_donated else [])
    compiled = jitted.lower(x).compile()
    expected = function(np, x.astype(np.float64))
    np.testing.assert_allclose(compiled(jnp.array(x)), expected, rtol=1e-5, atol=1e-5)
    assert compiled.memory_analysis().temp_size_in_bytes < (arrays + 0.75) * ARRAY_BYTES
