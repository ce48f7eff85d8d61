import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import checkify, io_callback
from jax.experimental.buffer_callback import buffer_callback

X = np.arange(6, dtype=np.float32).reshape(2, 3)


def like(x):
    return jax.ShapeDtypeStruct(x.shape, x.dtype)


@pytest.mark.parametrize("dtype", [bool, "int8", "int4", "bfloat16", "float32", "complex64"])
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_pure_callback_passes_arrays_both_ways(dtype, shape):
    x = np.arange(1, np.prod(shape, dtype=int) + 1).reshape(shape).astype(dtype)
    transposed = jax.jit(lambda x: jax.pure_callback(lambda v: np.asarray(v).T, like(x.T), x))
    np.testing.assert_array_equal(transposed(x), x.T, strict=True)


def test_an_array_is_made_before_two_callbacks_and_read_after_them():
    seen = []

    def scale(x):
        h = jnp.exp(x / x.sum())
        jax.debug.callback(seen.append, h.max())
        return h * io_callback(lambda: np.float32(2), like(np.float32(0)))

    x = np.ones((512, 256), np.float32)
    np.testing.assert_allclose(jax.jit(scale)(x), 2 * np.exp(x / x.size), rtol=1e-6)
    np.testing.assert_allclose(seen, [np.exp(1 / x.size)], rtol=1e-6)


def test_pure_callback_under_vmap_and_scan():
    def sine(x):
        return jax.pure_callback(np.sin, like(x), x, vmap_method="sequential")

    np.testing.assert_allclose(jax.vmap(sine)(X), np.sin(X), rtol=1e-6)
    total, _ = lax.scan(lambda sum_, row: (sum_ + sine(row), None), np.zeros(3, np.float32), X)
    np.testing.assert_allclose(total, np.sin(X).sum(0), rtol=1e-6)


def test_ordered_callbacks_keep_their_order_and_their_arguments():
    seen = []

    @jax.jit
    def count(start):
        def step(i, x):
            io_callback(seen.append, None, x, ordered=True)
            jax.debug.callback(seen.append, -i, ordered=False)
            return x * 2

        io_callback(seen.append, None, lax.fori_loop(0, 3, step, start), ordered=True)

    count(1)
    count(100)
    jax.effects_barrier()
    assert [int(x) for x in seen if x > 0] == [1, 2, 4, 8, 100, 200, 400, 800]
    assert sorted(int(x) for x in seen if x <= 0) == [-2, -2, -1, -1, 0, 0]


def test_debug_print_runs_only_in_the_branch_taken(capsys):
    @jax.jit
    def report(x):
        lax.cond(x > 0, lambda: jax.debug.print("up {}", x), lambda: jax.debug.print("down {}", x))

    report(2)
    report(-3)
    jax.effects_barrier()
    assert capsys.readouterr().out == "up 2\ndown -3\n"


def test_an_exception_ends_the_run_and_the_next_one_works():
    def positive(x):
        if x < 0:
            raise ValueError("négatif")
        return x

    checked = jax.jit(lambda x: jax.pure_callback(positive, like(x), x) + 1)
    with pytest.raises(jax.errors.JaxRuntimeError, match="ValueError: négatif"):
        checked(-1).block_until_ready()
    assert checked(1) == 2


def test_a_result_of_the_wrong_shape_is_an_error():
    with pytest.raises(jax.errors.JaxRuntimeError, match="Incorrect output shape"):
        jax.pure_callback(lambda x: np.asarray(x)[0], like(X), X).block_until_ready()


def test_checkify():
    @jax.jit
    def root(x):
        checkify.check(x >= 0, "{x} has no root", x=x)
        return jnp.sqrt(x)

    error, value = checkify.checkify(root)(4.0)
    assert error.get() is None and value == 2
    error, _ = checkify.checkify(root)(-4.0)
    assert "-4.0 has no root" in error.get()


def test_buffer_callback_updates_a_copy_in_place():
    def increment(context, out, x):
        assert out.writeable and not x.writeable
        np.asarray(out)[...] += 1

    x = jnp.asarray(X)
    result = buffer_callback(increment, like(X), input_output_aliases={0: 0})(x)
    np.testing.assert_array_equal(result, X + 1)
    np.testing.assert_array_equal(x, X)


def test_a_callback_may_run_tenfold_itself_from_many_threads():
    device = jax.devices()[0]

    def double(x):
        return np.asarray(jax.device_put(np.asarray(x), device) * 2)

    doubled = jax.jit(lambda x: jax.pure_callback(double, like(x), x))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda i: int(doubled(i)), range(40))) == list(range(0, 80, 2))


def test_a_callable_lives_exactly_as_long_as_its_executable():
    class Negate:
        def __call__(self, x):
            return -np.asarray(x)

    def build(function):
        return jax.jit(lambda x: jax.pure_callback(function, like(x), x)).lower(X).compile()

    negate = Negate()
    watched = weakref.ref(negate)
    compiled = build(negate)
    del negate
    jax.clear_caches()
    gc.collect()
    np.testing.assert_array_equal(compiled(X), -X)

    del compiled
    jax.clear_caches()
    jax.device_put(0).block_until_ready()  # JAX releases Python objects on its next call.
    gc.collect()
    assert watched() is None
