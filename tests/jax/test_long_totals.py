"""Scans, windows and reductions over many terms, whose totals must not stop growing."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax


@pytest.mark.parametrize(
    ("shape", "value", "dtype", "tolerance"),
    [
        ((1000, 8), -1e5, "float32", 0.1),
        ((1_000_000,), -700, "float32", 0.01),
        ((1000, 16), 0, "bfloat16", 0.2),
        ((4096,), 0, "bfloat16", 0.2),
        ((20_000, 2), 0, "float16", 0.05),
    ],
)
def test_a_running_log_sum_exp_keeps_growing(shape, value, dtype, tolerance):
    result = jax.jit(lax.cumlogsumexp)(np.full(shape, value, jnp.dtype(dtype)))
    expected = value + np.log(np.ones(shape).cumsum(0))
    np.testing.assert_allclose(np.asarray(result, float), expected, rtol=0, atol=tolerance)


def norm(a, b):
    return jnp.sqrt(a * a + b * b)


def wide_sum(a, b):
    return (a.astype("float32") + b.astype("float32")).astype(a.dtype)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize(
    ("combine", "reference", "identity"),
    [(jnp.logaddexp, np.logaddexp, -np.inf), (norm, np.hypot, 0), (wide_sum, np.add, 0)],
)
def test_a_formula_is_accurate_over_many_terms(combine, reference, identity, dtype):
    x = np.random.default_rng(0).uniform(0, 2, (9000, 3)).astype(jnp.dtype(dtype))
    start = np.array(identity, x.dtype)

    def totals(x):
        def over_windows(size, padding):
            return lax.reduce_window(x, start, combine, (size, 1), (1, 1), (padding, (0, 0)))

        return (
            lax.reduce(x, start, combine, (0,)),
            lax.reduce(x, start, combine, (0, 1)),
            over_windows(8999, (0, 0)),
            over_windows(9000, (8999, 0)),
        )

    exact = x.astype(float)
    expected = (
        reference.reduce(exact),
        reference.reduce(exact.ravel()),
        [reference.reduce(exact[:-1]), reference.reduce(exact[1:])],
        reference.accumulate(exact),
    )
    tolerance = 6 * float(jnp.finfo(dtype).eps)
    for result, wanted in zip(jax.jit(totals)(x), expected):
        np.testing.assert_allclose(np.asarray(result, float), wanted, rtol=tolerance)
