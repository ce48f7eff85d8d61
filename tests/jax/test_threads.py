"""Many Python threads at once in the plugin, whose compiled code no sanitizer can see."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from numpy.testing import assert_array_equal

THREADS = 8
ROUNDS = int(os.environ.get("TENFOLD_STRESS_ROUNDS", "5"))


def counting(seed, *shape):
    """Small whole numbers, so that every sum is exact."""
    return ((np.arange(np.prod(shape)) + seed) % 7).reshape(shape).astype(np.float32)


def on_some_device(x, seed):
    return jax.device_put(x, jax.devices()[seed % jax.device_count()])


def compile_anew(seed):
    x = counting(seed, 3 + seed % 50)
    assert_array_equal(jax.jit(lambda x: x * seed + 1)(x), x * seed + 1)


square = jax.jit(lambda x: x @ x)


def multiply_on_the_pool(seed):
    x = counting(seed, 160, 160)
    assert_array_equal(square(on_some_device(x, seed)), x @ x)


increment = jax.jit(lambda x: x + 1, donate_argnums=0)


def donate_and_delete(seed):
    x = counting(seed, 20_000)  # large enough for its memory to be used again
    current = on_some_device(x, seed) + 0
    for _ in range(5):
        given, current = current, increment(current)
        assert given.is_deleted()
    doubled = current * 2
    current.delete()
    assert_array_equal(doubled, (x + 5) * 2)


@jax.jit
def doubled_thrice_by_the_host(x):
    return lax.fori_loop(0, 3, lambda _, x: jax.pure_callback(lambda y: np.add(y, y), x, x), x)


def call_back(seed):
    x = counting(seed, 100)
    assert_array_equal(doubled_thrice_by_the_host(on_some_device(x, seed)), x * 8)


def refuse(_):
    raise ValueError("planted")


failing = jax.jit(lambda x: jax.pure_callback(refuse, x, x))


def fail_in_a_callback(seed):
    with pytest.raises(Exception, match="planted"):
        failing(counting(seed, 4)).block_until_ready()


column_sums = jax.jit(lambda x: jnp.sum(x * x, axis=0))


def reduce_over_devices(seed):
    x = counting(seed, 64, 33)
    rows = NamedSharding(Mesh(jax.devices(), "i"), P("i"))
    assert_array_equal(column_sums(jax.device_put(x, rows)), (x * x).sum(axis=0))


ACTIONS = [
    compile_anew,
    multiply_on_the_pool,
    donate_and_delete,
    call_back,
    fail_in_a_callback,
    reduce_over_devices,
]


@pytest.fixture(autouse=True)
def switch_threads_often():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def on_all_threads(work):
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(work, range(THREADS)))


def test_everything_at_once():
    def work(thread):
        for step in range(ROUNDS * len(ACTIONS)):
            ACTIONS[(thread + step) % len(ACTIONS)](step * THREADS + thread)

    on_all_threads(work)


def test_an_array_that_another_thread_gives_up_is_read_whole_or_refused():
    values = [counting(seed, 160, 160) for seed in range(4 * ROUNDS)]
    arrays = [jnp.asarray(x) + 0 for x in values]
    together = threading.Barrier(THREADS)

    def work(thread):
        for number, (x, array) in enumerate(zip(values, arrays)):
            together.wait(timeout=60)
            try:
                if thread == number % THREADS:
                    assert_array_equal(increment(array), x + 1)
                else:
                    assert_array_equal(square(array), x @ x)
            except (RuntimeError, ValueError) as error:
                assert "deleted" in str(error) or "donated" in str(error)

    on_all_threads(work)
