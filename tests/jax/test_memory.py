"""Large programs keep few temporaries, and give NumPy's results in the buffers that they reuse."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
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


def test_the_gradient_of_pooling_does_not_spread_out_a_copy(monkeypatch):
    monkeypatch.setenv("TENFOLD_THREADS", "2")

    def spread(x, g):
        def pool(x):
            return lax.reduce_window(x, 0.0, lax.add, (1, 3, 3, 1), (1, 2, 2, 1), "VALID")

        return jax.vjp(pool, x)[1](g)[0]

    x, g = normal(2, 129, 129, 40), normal(2, 64, 64, 40)
    expected = np.zeros_like(x)
    for i, j in np.ndindex(3, 3):
        expected[:, i : i + 128 : 2, j : j + 128 : 2] += g
    np.testing.assert_allclose(run_within(MEGABYTE, spread, x, g), expected, atol=1e-5)


def test_each_branch_is_finished_before_the_next_begins():
    def branches(x, xp=jnp):
        sums = [xp.cumsum(x * i, 0) for i in range(2, 7)]
        return [(y + y.T).max() for y in sums]

    x = normal(512, 512)
    result = run_within(1.5 * x.nbytes, branches, x)
    np.testing.assert_allclose(result, branches(x, np), rtol=1e-5)


def test_what_is_cheap_to_make_from_a_stored_array_is_not_stored():
    def gated(x, xp=jnp):
        t = xp.tanh(x)
        gate = (1 + t) * 0.5
        return (gate * (gate * t).max() + t.T).max()

    x = normal(1024, 1024)
    np.testing.assert_allclose(run_within(1.5 * x.nbytes, gated, x), gated(x, np), rtol=1e-5)


def test_a_loop_keeps_one_of_its_equal_starting_arrays():
    def totals(x):
        start = x + 1
        a, b = lax.fori_loop(0, 3, lambda _, s: (s[0] * 2, s[1] - 1), (start, start))
        return (a * b).max()

    x = normal(512, 512)
    expected = ((x + 1) * 8 * (x - 2)).max()
    np.testing.assert_allclose(run_within(2.5 * x.nbytes, totals, x), expected, rtol=1e-5)


def test_a_loop_copies_a_starting_array_that_it_also_reads():
    def grow(x):
        start = x + 1
        return lax.fori_loop(0, 3, lambda _, s: (s[0] + start, s[1] - start), (start, start))

    x = normal(512, 512)
    a, b = run_within(1.5 * x.nbytes, grow, x)
    np.testing.assert_allclose(a, 4 * (x + 1), rtol=1e-6)
    np.testing.assert_allclose(b, -2 * (x + 1), rtol=1e-6)


def test_a_loop_works_in_a_result_that_is_made_after_it():
    def flip(x):
        return lax.fori_loop(0, 3, lambda _, y: y.T * 2, x.T).T

    x = normal(512, 512)
    np.testing.assert_array_equal(run_within(1.5 * x.nbytes, flip, x), x.T * 8)


@pytest.mark.parametrize("flag", [False, True])
def test_a_branch_leaves_results_that_hold_something_alone(flag):
    def flip(y):
        return lax.fori_loop(0, 3, lambda _, z: z.T + y, y)

    def choose(flag, x, y):
        early = x * 2
        return early, lax.cond(flag, flip, jnp.negative, y).T + early.T

    x, y = normal(2, 512, 512)
    early, late = jax.jit(choose, donate_argnums=(1, 2))(flag, jnp.array(x), jnp.array(y))
    np.testing.assert_array_equal(early, x * 2)
    np.testing.assert_allclose(late, (2 * (y + y.T) if flag else -y).T + x.T * 2, atol=1e-5)


def test_a_library_call_reads_its_operand_from_the_result():
    x = np.eye(512, dtype=np.float32) + normal(512, 512) / 512

    def solve(x):
        return lax.linalg.triangular_solve(x, x, lower=True)

    result = run_within(1.5 * x.nbytes, solve, x)
    np.testing.assert_allclose(result @ np.tril(x), x, atol=1e-5)
