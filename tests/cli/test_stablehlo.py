"""StableHLO that JAX writes at test time, as text and as portable artifacts of several versions."""

import os
import subprocess
from pathlib import Path

import jax
import jax.extend.mlir
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxlib.mlir.dialects import stablehlo

BINARY = os.path.abspath(os.environ["TENFOLD_CLI"])
CURRENT = stablehlo.get_current_version()
X = np.random.default_rng(0).standard_normal((4, 6)).astype(np.float32)


def control(x):
    scale = x.sum()
    state, rows = lax.scan(lambda c, row: (c * scale + row, c.max()), x[0], x)
    return lax.cond(scale > 0, lambda: state + x[1], lambda: state - x[2]), rows


def indexing(x):
    order = jnp.argsort(x[0])
    flags = np.arange(24).reshape(4, 6) % 5 == 0
    return x[:, order], x.at[:, order[:2]].add(1.5), jnp.where(flags, x, -2), x.argmax(1)


def products(x):
    image = x.reshape(1, 1, 4, 6)
    blurred = lax.conv(image, image[..., :2, :3], (1, 2), "SAME")
    pooled = lax.reduce_window(x, -np.inf, lax.max, (2, 2), (2, 1), "SAME")
    return x @ x.T, blurred, pooled, jnp.fft.rfft(x), jnp.pad(x, 1)[::2, ::-1]


def composites(x):
    return lax.erf(x), jnp.arcsinh(x), *lax.top_k(x, 2), *lax.approx_max_k(x, 2)


def sharded(x):
    mesh = Mesh(jax.devices("cpu")[:1], ("i",))
    rows = PartitionSpec("i")
    x = lax.with_sharding_constraint(x, NamedSharding(mesh, rows))
    body = jax.shard_map(
        lambda part: part + lax.psum(part, "i") + lax.axis_index("i"),
        mesh=mesh,
        in_specs=rows,
        out_specs=rows,
    )
    return (body(x),)


def lowered(function):
    return jax.jit(function).lower(X)


def artifact(function, version):
    module = lowered(function).compiler_ir()
    return jax.extend.mlir.serialize_portable_artifact(module, version, True)


def assert_runs_as_jax_does(tenfold, content, function):
    Path("program").write_bytes(content)
    np.savez("in.npz", X)
    tenfold("run program --inputs in.npz --outputs out.npz --interpret")
    with np.load("out.npz") as results:
        for i, expected in enumerate(jax.jit(function)(X)):
            np.testing.assert_allclose(results[f"arr_{i}"], expected, rtol=1e-4, atol=1e-5)


# Each of the first five has its own version of MLIR's format.
VERSIONS = ["0.9.0", "0.10.0", "0.12.0", "0.14.0", "0.15.0", "1.0.0", "1.9.0", "1.17.0", CURRENT]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("function", [control, indexing, products, composites, sharded])
def test_portable_artifact(tenfold, function, version):
    if version.startswith("0.") and function in (composites, sharded):
        pytest.skip("this version cannot hold it")
    assert_runs_as_jax_does(tenfold, artifact(function, version), function)


@pytest.mark.parametrize("function", [control, indexing, products, composites, sharded])
def test_text(tenfold, function):
    assert_runs_as_jax_does(tenfold, lowered(function).as_text().encode(), function)


def special(x):
    """Later JAX has ops or calls of its own for these."""
    positive = abs(x) + 1
    fma = getattr(lax, "fma", lambda a, b, c: a * b + c)
    results = jnp.log2(positive), lax.exp2(x), lax.lgamma(positive), lax.digamma(positive)
    return *results, lax.erfc(x), fma(x, x, positive), jnp.sort(x), *lax.top_k(x, 2)


FORMS = {
    "text": lambda f: lowered(f).as_text().encode(),
    "hlo": lambda f: lowered(f).as_text("hlo").encode(),
    "bytecode": lambda f: artifact(f, CURRENT),
    "exported module": lambda f: jax.export.export(jax.jit(f))(X).mlir_module_serialized,
    "export": lambda f: jax.export.export(jax.jit(f))(X).serialize(),
}


@pytest.mark.parametrize("form", FORMS)
def test_all_that_this_jax_writes(tenfold, form):
    assert_runs_as_jax_does(tenfold, FORMS[form](special), special)


def test_export_takes_all_arguments_and_the_branch_for_the_cpu(tenfold):
    def f(unused, key, x):
        return lax.platform_dependent(x, cpu=jnp.negative, default=jnp.square)

    arguments = np.int8([1, 2]), jax.random.key(0), X
    for name, platforms in ("both", ["cuda", "cpu"]), ("others", ["cuda", "tpu"]):
        exported = jax.export.export(jax.jit(f), platforms=platforms)(*arguments)
        Path(name).write_bytes(exported.serialize())
    np.savez("in.npz", np.int8([1, 2]), np.uint32([0, 0]), X)
    tenfold("run both --inputs in.npz --outputs out.npz")
    np.testing.assert_array_equal(np.load("out.npz")["arr_0"], -X)
    assert "is for 'cuda, tpu'" in tenfold("show others", status=1).stderr


def test_a_newer_version_is_read_unless_an_op_is_newer(tenfold):
    content = artifact(indexing, "1.17.0").replace(b"StableHLO_v1.17.0", b"StableHLO_v1.99.0")
    assert_runs_as_jax_does(tenfold, content, indexing)
    for old, new in (b"gather_v2", b"gather_v9"), (b"sort_v1", b"sord_v1"):
        Path("program").write_bytes(content.replace(old, new))
        assert f"'vhlo.{new.decode()}' is newer" in tenfold("show program", status=1).stderr


def in_form(text, form):
    if form == "text":
        return text.encode()
    return stablehlo.serialize_portable_artifact_str(text, CURRENT)


@pytest.mark.parametrize("form", ["text", "bytecode"])
@pytest.mark.parametrize(
    ("ids", "axes", "groups"),
    [
        ("", ['"x"'], "{{0,4},{1,5},{2,6},{3,7}}"),
        ("", ['"y"', '"x"'], "{{0,4,1,5,2,6,3,7}}"),
        ("", ['"y", sub_axis_info = (1)2'], "{{0,2},{1,3},{4,6},{5,7}}"),
        (
            ", device_ids=dense<[1, 0, 2, 3, 4, 5, 7, 6]> : tensor<8xi64>",
            ['"y"'],
            "{{1,0,2,3},{4,5,7,6}}",
        ),
    ],
)
def test_replica_groups_as_axes_of_a_mesh(tenfold, form, ids, axes, groups):
    mesh = f'#stablehlo.mesh<axes=[<name = "x", size = 2>, <name = "y", size = 4>]{ids}>'
    listed = ", ".join(f"#stablehlo.axis_ref<name = {axis}>" for axis in axes)
    text = f"""module attributes {{mhlo.num_replicas = 8 : i32}} {{
      func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {{
        %y = "stablehlo.collective_broadcast"(%x) {{
          replica_groups = #stablehlo.replica_group_mesh_axes<mesh = {mesh}, axes = [{listed}]>
        }} : (tensor<2xf32>) -> tensor<2xf32>
        return %y : tensor<2xf32> }} }}"""
    Path("program").write_bytes(in_form(text, form))
    assert f"replica_groups={groups}" in tenfold("show program --stage hlo").stdout


@pytest.mark.parametrize("form", ["text", "hlo", "bytecode"])
@pytest.mark.parametrize("name", ["BF16_BF16_F32", "BF16_BF16_F32_X6", "F16_F16_F16"])
def test_dot_algorithm_is_kept(tenfold, form, name):
    Path("program").write_bytes(FORMS[form](lambda x: lax.dot(x, x.T, precision=name)))
    for stage in "hlo", "optimized":
        assert f"algorithm=dot_{name.lower()}" in tenfold(f"show program --stage {stage}").stdout


def test_the_only_public_function_is_the_entry(tenfold):
    function = """func.func {} @{}(%x: tensor<4x6xf32>) -> tensor<4x6xf32> {{
      %c = arith.constant dense<{}> : tensor<4x6xf32>
      %y = stablehlo.add %x, %c : tensor<4x6xf32>
      return %y : tensor<4x6xf32> }}
    """.format
    module = function("private", "helper", 1.0) + function("", "forward", 10.0)
    assert_runs_as_jax_does(tenfold, module.encode(), lambda x: (x + 10,))
    Path("program").write_text(module + function("public", "other", 2.0))
    assert "has 2 public functions" in tenfold("show program", status=1).stderr


def test_error_names_the_op_and_the_python_line(tenfold):
    def misdeclared(x):
        return jax.ffi.ffi_call("Qr", jax.ShapeDtypeStruct((1,), x.dtype))(x)

    Path("program").write_bytes(artifact(misdeclared, "1.13.0"))
    message = tenfold("show program", status=1).stderr
    assert f"test_stablehlo.py:{misdeclared.__code__.co_firstlineno + 1}:" in message
    assert "stablehlo.custom_call" in message


def test_host_call_keeps_layouts_aliases_and_attributes(tenfold):
    def calls(x):
        call = jax.ffi.ffi_call(
            "mine", x, input_layouts=[(1, 0)], output_layouts=(1, 0), input_output_aliases={0: 0}
        )
        return call(x, gain=np.float32(0.5), label='a"b')

    Path("program").write_bytes(artifact(calls, "1.13.0"))
    hlo = tenfold("show program --stage hlo").stdout
    assert "f32[6,4] custom-call(" in hlo
    assert "operand_layouts={0,1}, result_layouts={0,1}, output_operand_aliases={0,0}" in hlo
    assert "API_VERSION_TYPED_FFI" in hlo
    assert r"{gain = 5.0000000000000000e-01 : f32, label = \"a\\22b\"}" in hlo
    assert tenfold("show p.hlo --stage hlo", program=hlo).stdout == hlo


def test_damaged_artifact_never_crashes(tenfold):
    content = artifact(indexing, CURRENT)
    random = np.random.default_rng(1)
    for length in random.integers(4, len(content), 20):
        Path("program").write_bytes(content[:length])
        tenfold("show program", status=1)
    for position in random.integers(4, len(content), 60):
        damaged = bytearray(content)
        damaged[position] = random.integers(256)
        Path("program").write_bytes(damaged)
        command = [BINARY, "show", "program", "--stage", "hlo"]
        assert subprocess.run(command, capture_output=True, check=False).returncode in (0, 1)


LEGACY = """
func.func @main(%x: tensor<4x6xf32>) -> (tensor<4x4xf32>, tensor<4x2xf32>, tensor<2x3xf32>) {
  %gram = "stablehlo.einsum"(%x, %x) {einsum_config = "ab,cb->ca"}
      : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<4x4xf32>
  %at = stablehlo.constant dense<[3, 1]> : tensor<2xi32>
  %columns = "stablehlo.torch_index_select"(%x, %at) {dim = 1, batch_dims = 0}
      : (tensor<4x6xf32>, tensor<2xi32>) -> tensor<4x2xf32>
  %step = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
  %from = stablehlo.constant dense<1> : tensor<2xi32>
  %to = stablehlo.constant dense<[3, 6]> : tensor<2xi32>
  %part = "stablehlo.real_dynamic_slice"(%x, %from, %to, %step)
      : (tensor<4x6xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<2x3xf32>
  return %gram, %columns, %part : tensor<4x4xf32>, tensor<4x2xf32>, tensor<2x3xf32>
}
"""


def test_legacy_ops(tenfold):
    assert_runs_as_jax_does(
        tenfold, LEGACY.encode(), lambda x: (x @ x.T, x[:, np.array([3, 1])], x[1:3, 1::2])
    )


@pytest.mark.parametrize(
    ("distribution", "mean", "deviation"), [("UNIFORM", 2, 3**-0.5), ("NORMAL", 1, 3)]
)
def test_rng_has_its_distribution(tenfold, distribution, mean, deviation):
    Path("program").write_text(f"""func.func @main() -> tensor<4000xf32> {{
      %a = stablehlo.constant dense<1.0> : tensor<f32>
      %b = stablehlo.constant dense<3.0> : tensor<f32>
      %n = stablehlo.constant dense<4000> : tensor<1xi64>
      %r = stablehlo.rng %a, %b, %n, distribution = {distribution}
          : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<4000xf32>
      return %r : tensor<4000xf32> }}""")
    tenfold("run program --outputs out.npz --interpret")
    with np.load("out.npz") as results:
        sample = results["arr_0"]
    np.testing.assert_allclose(
        [sample.mean(), sample.std()], [mean, deviation], atol=deviation / 16
    )


def test_hlo_in_the_short_forms_that_xla_reads(tenfold):
    program = """
        x = f32[4,6] parameter(0)
        pinned = b(f32[4,6]) custom-call(x), custom_call_target="Pin"
        y = f32[4,6] custom-call(pinned), custom_call_target="Unpin"
        gram = dot(y, negate(x)), lhs_contracting_dims={1}, rhs_contracting_dims={1}
        ROOT both = (f32[4,4], s32[]) tuple(gram, subtract(s32[] constant(9), s32[] constant(2)))
        unused = negate(x)
    """
    assert_runs_as_jax_does(tenfold, program.encode(), lambda x: (-x @ x.T, 7))


def test_rng_in_hlo(tenfold):
    program = "r = f32[500] rng(f32[] constant(2), f32[] constant(3)), distribution=rng_uniform"
    tenfold("run p.hlo --outputs out.npz", program=program)
    sample = np.load("out.npz")["arr_0"]
    assert 2 <= sample.min() < 2.1 and 2.9 < sample.max() < 3
