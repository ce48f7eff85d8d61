"""Which programs are lowered in the same MLIR context."""

from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest

from tenfold._jax import private

pytestmark = pytest.mark.skipif(
    private.own_shared_context.exists, reason="this JAX shares contexts itself"
)

X = np.arange(4, dtype=np.float32)


def in_new_thread(action):
    """It starts without a context."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(action).result()


def context_of_adding(addend, device=None, run=True):
    lowered = jax.jit(lambda x: x + addend).lower(jax.device_put(X, device))
    if run:
        np.testing.assert_array_equal(lowered.compile()(X), X + addend)
    return lowered.compiler_ir().context


def test_small_programs_share_a_context_for_a_while():
    contexts = in_new_thread(lambda: [context_of_adding(addend) for addend in range(70)])
    assert contexts[0] is contexts[1]
    assert contexts[0] is not contexts[-1]


def test_an_array_constant_keeps_to_its_own_context():
    first, second = in_new_thread(lambda: (context_of_adding(1), context_of_adding(X)))
    assert first is not second


def test_a_program_that_awaits_compiling_keeps_its_context():
    first, second = in_new_thread(lambda: (context_of_adding(1, run=False), context_of_adding(2)))
    assert first is not second


def test_other_backends_are_left_alone():
    cpu = jax.devices("cpu")[0]
    first, second = in_new_thread(lambda: (context_of_adding(1), context_of_adding(2, cpu)))
    assert first is not second
