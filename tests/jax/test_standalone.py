"""`tenfold.compile`: JAX functions as object files, run by a plain C driver."""

import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import export

import tenfold

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "bench"))

import standalone  # noqa: E402
from harness import WORKLOADS  # noqa: E402
from standalone_runs import link  # noqa: E402

RNG = np.random.default_rng(0)
MATRIX = RNG.normal(size=(30, 30)).astype(np.float32) + 8 * np.eye(30, dtype=np.float32)
SAMPLE = (
    "kalman_filter",
    "hmc_logistic",
    "ode_adaptive_grad",
    "sort_and_top_k",
    "spectrogram",
    "mlp_grad",
)


def run(folder, inputs, like):
    return link(folder, len(inputs), like).run(inputs)[0]


@pytest.mark.parametrize("item", WORKLOADS, ids=lambda item: item.name)
def test_benchmark_programs_give_the_bits_of_a_run_in_process(item, tmp_path):
    with jax.enable_x64(item.x64):
        standalone.check(item, 1 + len(item.name) % 2, "", tmp_path)


@pytest.mark.parametrize("target", ["aarch64", "wasm32"])
@pytest.mark.parametrize(
    "item", [item for item in WORKLOADS if item.name in SAMPLE], ids=lambda item: item.name
)
def test_some_agree_on_other_targets(item, target, tmp_path):
    with jax.enable_x64(item.x64):
        standalone.check(item, 1, target, tmp_path)


def test_the_header_names_the_leaves_safely(tmp_path):
    def function(unused, weights, key):
        return {"*/ a\nb": weights["x y"] + weights["x-y"], "n": jax.random.bits(key)}

    weights = {"x y": np.float32([1, 2]), "x-y": np.float32([10, 20])}
    key = jax.random.key(7)
    files = tenfold.compile(function, 1, weights, key, name="model", out=tmp_path)
    assert files == [tmp_path / "model.h", tmp_path / "model.o"]
    header = files[0].read_text()
    for parameter in (
        "int32_t* in_unused",
        "in_weights_x_y,",
        "in_weights_x_y_1,",
        "float* out_a_b",
    ):
        assert parameter in header
    inputs = [np.int32(1), *weights.values(), jax.random.key_data(key)]
    total, bits = run(tmp_path, inputs, [weights["x y"], np.uint32(0)])
    assert total.tolist() == [11, 22]
    with jax.default_device(jax.devices("cpu")[0]):
        assert bits == jax.random.bits(jax.random.key(7))


def test_arrays_that_a_function_closes_over_are_in_the_object_or_beside_it(tmp_path):
    weights = jnp.asarray(MATRIX, jnp.bfloat16)
    exact = np.asarray(weights, np.float64)
    x = MATRIX[0]
    tenfold.compile(lambda x: x @ weights, x, name="model", out=tmp_path)
    np.testing.assert_allclose(run(tmp_path, [x], [x])[0], x @ exact, atol=1e-4)

    tenfold.compile(lambda x: x @ weights, x, name="model", out=tmp_path, weights_as_arguments=True)
    assert (tmp_path / "model.weights").read_bytes().startswith(np.asarray(weights).tobytes())
    np.testing.assert_allclose(run(tmp_path, [x, -weights], [x])[0], -x @ exact, atol=1e-4)


def test_static_arguments_of_a_jitted_function_stay_static(tmp_path):
    function = jax.jit(lambda x, n: jnp.tile(x, n), static_argnums=1)
    tenfold.compile(function, jax.ShapeDtypeStruct((2,), np.int32), 2, name="model", out=tmp_path)
    assert run(tmp_path, [np.int32([1, 2])], [np.zeros(4, np.int32)])[0].tolist() == [1, 2, 1, 2]


@pytest.mark.parametrize("platforms", [["cpu"], ["tenfold"], ["tpu", "cpu"]])
def test_an_artifact_with_linear_algebra_and_a_gradient(tmp_path, platforms):
    function = jax.jit(jax.grad(lambda a: jnp.linalg.slogdet(a)[1]))
    artifact = export.export(function, platforms=platforms)(MATRIX)
    tenfold.compile(artifact.serialize(), name="model", out=tmp_path)
    expected = np.linalg.inv(np.float64(MATRIX)).T
    np.testing.assert_allclose(run(tmp_path, [MATRIX], [MATRIX])[0], expected, atol=1e-5)


def test_examples_fix_an_artifacts_symbolic_sizes(tmp_path):
    rows = jax.ShapeDtypeStruct(export.symbolic_shape("n, 30"), np.float32)
    artifact = export.export(jax.jit(lambda x: x.mean(0)))(rows)
    with pytest.raises(ValueError, match="needs example arguments"):
        tenfold.compile(artifact, name="model", out=tmp_path)
    tenfold.compile(artifact, MATRIX, name="model", out=tmp_path)
    np.testing.assert_allclose(run(tmp_path, [MATRIX], [MATRIX[0]])[0], MATRIX.mean(0), atol=1e-6)


@pytest.mark.parametrize(
    ("function", "op"),
    [
        (lambda x: jax.pure_callback(np.sin, x, x), "pure_callback"),
        (lambda x: jax.debug.print("{}", x, ordered=True), "debug_"),
        (lambda x: jax.lax.linalg.schur(x), "schur"),
    ],
)
def test_what_needs_the_host_is_an_error_at_its_line(tmp_path, function, op):
    line = function.__code__.co_firstlineno
    with pytest.raises(tenfold.Error, match=rf"test_standalone.py:{line}:.*{op}.*stand alone"):
        tenfold.compile(function, MATRIX, name="model", out=tmp_path)
    assert not list(tmp_path.iterdir())


def test_eigenvalues_need_no_lapack(tmp_path):
    tenfold.compile(lambda x: abs(jnp.linalg.eigvals(x)), MATRIX, name="model", out=tmp_path)
    [sizes] = run(tmp_path, [MATRIX], [MATRIX[0]])
    np.testing.assert_allclose(np.sort(sizes), np.sort(abs(np.linalg.eigvals(MATRIX))), rtol=1e-5)


def test_state_outside_the_function_is_an_error(tmp_path):
    state = jax.new_ref(jnp.zeros(3))
    for arguments in ([lambda: state[...]], [lambda ref: ref[...], state]):
        with pytest.raises(ValueError, match="has no state"):
            tenfold.compile(*arguments, name="model", out=tmp_path)


@pytest.mark.parametrize("platforms", ["cpu", None])
def test_the_controller_example_balances_its_pole(run_python, tmp_path, platforms):
    examples = ROOT / "examples" / "standalone"
    run_python(
        f"import runpy; runpy.run_path({str(examples / 'controller.py')!r})['main']('.')",
        JAX_PLATFORMS=platforms,
    )
    command = ["cc", examples / "controller_main.c", "-I.", "control.o", "plant.o"]
    subprocess.run(command, cwd=tmp_path, check=True)
    lines = subprocess.check_output([tmp_path / "a.out"], text=True).splitlines()
    first, last = (np.float32(line.split()[1::2]) for line in (lines[0], lines[-1]))
    assert first.tolist() == pytest.approx([0.5, 0.1])
    assert np.abs(last).max() < 0.02
