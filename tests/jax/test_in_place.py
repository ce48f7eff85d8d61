"""Loops that touch a few elements of a large array must not copy it on every trip.

A copy needs a second array, so each program is held to a workspace far smaller than one.
"""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

SIZE = 1 << 15
STEPS = {}


def step(function):
    STEPS[function.__name__] = function
    return function


@step
def set_element(x, i):
    return x.at[i].set(x[i] * 0.5 + 1), x[i]


@step
def add_then_read(x, i):
    x = x.at[i].add(1)
    return x, x[i + 1]


@step
def update_slice(x, i):
    window = lax.dynamic_slice(x, (i, 2), (3, 4))
    return lax.dynamic_update_slice(x, window * 2, (i + 1, 1)), window[0]


@step
def set_cell(x, i):
    return x.at[i, i % 8].add(x[i - 1, 2]), x[:, 3][i]


@step
def fixed_places(x, i):
    return x.at[3:6].add(x[5:8]).at[-1].set(x[i]), x[0]


@step
def swap(x, i):
    return x.at[i].set(x[i + 7]).at[i + 7].set(x[i]), x[i]


@step
def many_rows(x, i):
    rows = i + 3 * jnp.arange(20)
    updated = x.at[rows].add(1.0)
    return updated, (x[rows] + updated[rows + 3])[::5]


@step
def through_reshape(x, i):
    return x.ravel().at[i].add(x[i, 1]).reshape(x.shape), x[i, 2]


@step
def in_branches(x, i):
    return lax.cond(x[i, 0] > 0, lambda: x.at[i].set(0), lambda: x.at[i + 1].add(1)), x[i - 1]


@step
def in_inner_loop(x, i):
    return lax.fori_loop(0, i % 3, lambda k, x: x.at[i + k].add(x[k]), x), x[i]


@step
def after_search(x, i):
    found = lax.while_loop(lambda j: (x[j, 0] > 0) & (j < i + 5), lambda j: j + 1, i)
    return x.at[found].add(0.25), x[i]


@step
def accept_or_keep(x, i):
    swapped = x.at[i].set(x[i + 7]).at[i + 7].set(x[i])
    return jnp.where(x[i, 0] > x[i + 7, 0], swapped, x), x[i]


@step
def one_update_or_another(x, i):
    return jnp.where(x[i, 0] > 0, x.at[i].set(0), x.at[i % 16, 2].add(1)), x[i]


def check(function, temporary_arrays):
    """Runs `function(array, indices)` on a donated array, and compares the results with XLA's."""
    random = np.random.default_rng(0)
    array = random.integers(-8, 8, (SIZE // 8, 8)).astype(np.float32)
    indices = random.integers(0, 40, 30).astype(np.int32)
    with jax.default_device(jax.devices("cpu")[0]):
        expected = jax.jit(function)(array, indices)
    compiled = jax.jit(function, donate_argnums=0).lower(array, indices).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < (temporary_arrays + 0.1) * array.nbytes
    results = compiled(jnp.array(array), indices)
    for ours, theirs in zip(jax.tree.leaves(results), jax.tree.leaves(expected), strict=True):
        np.testing.assert_array_equal(ours, theirs)
    return compiled.as_text()


@pytest.mark.parametrize("name", STEPS)
def test_scan_needs_no_second_array(name):
    check(lambda x, indices: lax.scan(STEPS[name], x, indices), temporary_arrays=0)


@pytest.mark.parametrize(
    "name", ["set_element", "add_then_read", "update_slice", "fixed_places", "swap"]
)
def test_gradient_adds_only_to_the_rows_that_were_read(name):
    def gradient(x, indices):
        _, pull_back = jax.vjp(lambda x: lax.scan(STEPS[name], x, indices)[1].sum(), x)
        return pull_back(1.0)[0]

    text = check(gradient, temporary_arrays=1)
    assert f"f32[{SIZE // 8},8] add(" not in text
