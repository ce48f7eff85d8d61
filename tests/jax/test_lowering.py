"""Where JAX treats Tenfold otherwise than a platform that it does not know."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.extend.core import Primitive
from jax.interpreters import mlir
from scipy import special

X = np.linspace(0.05, 0.95, 12, dtype=np.float32).reshape(3, 4)
WHOLE = {
    "atan": (lax.atan, np.arctan),
    "bessel_i1e": (lax.bessel_i1e, special.i1e),
    "digamma": (lax.digamma, special.digamma),
    "erf_inv": (lax.erf_inv, special.erfinv),
    "erfc": (lax.erfc, special.erfc),
    "exp2": (lambda x: lax.exp2(np.float32(128) * x), lambda x: np.exp2(128 * x)),
    "lgamma": (lax.lgamma, special.gammaln),
    "logistic": (lax.logistic, special.expit),
    "next_after": (lambda x: lax.nextafter(x, 1.0) - x, lambda x: np.spacing(np.float32(x))),
    "polygamma": (lambda x: lax.polygamma(2.0, x), lambda x: special.polygamma(2, x)),
    "zeta": (lambda x: lax.zeta(3.0, x), lambda x: special.zeta(3, x)),
    "abs": (lambda x: jnp.abs(x * 1j + 1), lambda x: np.hypot(x, 1)),
    "log_plus_one": (lambda x: jnp.log1p(x * 1j), lambda x: np.log1p(x * 1j)),
    "sine": (lambda x: jnp.sin(x * 1j + 1), lambda x: np.sin(x * 1j + 1)),
    "cosine": (lambda x: jnp.cos(x * 1j + 1), lambda x: np.cos(x * 1j + 1)),
}


@pytest.mark.parametrize("name", WHOLE)
def test_functions_are_sent_whole(name):
    function, reference = WHOLE[name]
    lowered = jax.jit(function).lower(X)
    assert f'"tenfold.{name}"' in lowered.as_text()
    np.testing.assert_allclose(lowered.compile()(X), reference(X.astype(np.float64)), rtol=1e-6)


def test_functions_whose_expansions_use_the_newest_ops():
    np.testing.assert_allclose(jnp.log2(X), np.log2(X), rtol=1e-6)
    np.testing.assert_allclose(lax.bessel_i0e(X), special.i0e(X), rtol=1e-6)


@pytest.mark.skipif(not hasattr(lax, "fma"), reason="needs a JAX with lax.fma")
def test_fma_rounds_once():
    x = np.float32(1 + 2**-12)
    assert lax.fma(x, x, -(x * x)) == 2**-24


@pytest.mark.parametrize(
    ("branches", "taken"),
    [(["tpu", "cpu"], "cpu"), (["cpu", "tenfold"], "tenfold"), (["tpu", "default"], "default")],
)
def test_platform_dependent(branches, taken):
    def choose(x):
        numbered = {name: lambda x, i=i: x + i for i, name in enumerate(branches)}
        return lax.platform_dependent(x, **numbered)

    assert choose(0) == jax.jit(choose)(0) == branches.index(taken)


def test_a_primitive_with_only_a_cpu_rule():
    triple = Primitive("triple")
    triple.def_abstract_eval(lambda x: x)
    mlir.register_lowering(triple, mlir.lower_fun(lambda x: [3 * x]), platform="cpu")
    assert jax.jit(triple.bind)(2) == 6


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "bool"])
def test_dlpack_round_trip_shares_memory(dtype):
    x = (jnp.asarray(X) + 1).astype(dtype)
    y = jnp.from_dlpack(x)
    assert y.device == x.device
    assert y.unsafe_buffer_pointer() == x.unsafe_buffer_pointer()


def test_dlpack_with_numpy():
    x = jnp.asarray(X) + 1
    view = np.from_dlpack(x)
    x.delete()
    np.testing.assert_array_equal(view, X + 1)
    for device in (None, jax.devices()[0], jax.devices("cpu")[0]):
        imported = jnp.from_dlpack(X, device=device)
        assert imported.device == (device or jax.devices()[0])
        np.testing.assert_array_equal(imported, X)


def test_stateless_random_numbers_differ_between_calls_and_trips():
    def draw(_, __):
        return None, jax.lax.rng_uniform(0.0, 1.0, ())

    three = jax.jit(lambda: jax.lax.scan(draw, None, length=3)[1])
    assert len({*three().tolist(), *three().tolist()}) == 6


def test_an_error_in_a_jitted_library_function_names_the_users_line():
    def middle(x):
        return jnp.sort(x * jax.lax.iota(jnp.float32, 1 << 30) + jnp.ones((1 << 12, 1)))[7, 7]

    with pytest.raises(Exception, match=r"test_lowering.py:\d+.*out of memory"):
        jax.jit(middle)(1.0)


def test_digamma_has_a_signed_pole_at_zero():
    assert lax.digamma(np.float32([0.0, -0.0])).tolist() == [-np.inf, np.inf]


@pytest.mark.skipif(not hasattr(lax, "log2_p"), reason="this JAX divides by log(2) itself")
def test_log2_of_powers_of_two_is_exact():
    exponents = np.arange(-149, 128)
    np.testing.assert_array_equal(lax.log2(np.ldexp(np.float32(1), exponents)), exponents)


@pytest.mark.parametrize(
    ("combine", "total"),
    [
        (lambda a, b: a + abs(b), 200),
        (lambda a, b: a + b * b, 400),
        (lambda a, b: a - b, 200),
        (lambda a, b: a * 0.5 + b * 0.25, -1),
    ],
)
def test_a_combiner_that_only_folds_keeps_its_order(combine, total):
    x = np.full(100, -2, np.float32)
    assert lax.reduce(x, np.float32(0), combine, (0,)) == total
    assert lax.reduce_window(x, np.float32(0), combine, (100,), (1,), "VALID") == total
