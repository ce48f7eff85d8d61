"""Loops under vmap, which run in tiles, against the same loops on XLA."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from numpy.testing import assert_allclose

TABLE = np.linspace(0.5, 1.5, 32, dtype=np.float32)


def stacks_its_outputs(x):
    step = lambda y, t: (jnp.sin(y[::-1]) + 0.01 * t, y.sum())
    return lax.scan(step, x, jnp.arange(40.0))


def reverse_loop(x):
    return jax.grad(lambda x: stacks_its_outputs(x)[1].sum())(x)


def ends_by_itself(x):
    going = lambda s: s[1].sum() < 40
    return lax.while_loop(going, lambda s: (s[0] + 1, s[1] + jnp.abs(x) + 0.25), (0, x))


def draws_and_looks_up(x):
    def step(y, key):
        row = jax.random.randint(key, (), 0, len(TABLE))
        return y.at[row % 3].multiply(jnp.asarray(TABLE)[row]), None

    seed = jnp.abs(1000 * x[0]).astype(jnp.uint32)
    return lax.scan(step, x, jax.random.split(jax.random.key(seed), 20))[0]


def seldom_branches(x):
    costly = lambda y: lax.fori_loop(0, 5, lambda _, y: jnp.tanh(y + 1), y)
    step = lambda i, y: lax.cond(x[0] + i / 20 > 3, costly, lambda y: 0.9 * y, y)
    return lax.fori_loop(0, 30, step, x)


def small_matrices(x):
    a = jnp.outer(x, x[::-1]) / 50 + jnp.eye(3)
    step = lambda _, y: jnp.tanh(jnp.linalg.solve(a @ a.T + jnp.eye(3), y))
    return lax.fori_loop(0, 10, step, x)


def nested_loops(x):
    inner = lambda y: lax.while_loop(lambda z: jnp.abs(z).max() > 1, lambda z: z / 2, y)
    return lax.fori_loop(0, 12, lambda _, y: inner(y + x), x)


SOLVES = [
    stacks_its_outputs,
    reverse_loop,
    ends_by_itself,
    draws_and_looks_up,
    seldom_branches,
    small_matrices,
    nested_loops,
]


@pytest.mark.parametrize("members", [(1003,), (20, 150)])
@pytest.mark.parametrize("solve", SOLVES)
def test_ensemble(solve, members):
    x = np.random.default_rng(0).standard_normal((*members, 3), np.float32)
    for _ in members:
        solve = jax.vmap(solve)
    got, want = (jax.jit(solve)(jax.device_put(x, jax.devices(b)[0])) for b in ("tenfold", "cpu"))
    for ours, theirs in zip(jax.tree.leaves(got), jax.tree.leaves(want), strict=True):
        assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)


def test_what_members_share_is_stored_once():
    def run(x):
        step = lambda s, _: ((jnp.sin(s[0]) + s[1], s[1] + 0.5), s[1])
        return lax.scan(step, (x, 0.0), length=1000)

    x = jax.device_put(np.zeros(20_000, np.float32), jax.devices("tenfold")[0])
    compiled = jax.jit(run).lower(x).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 1 << 20
    assert_allclose(compiled(x)[1], 0.5 * np.arange(1000))
