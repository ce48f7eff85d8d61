"""Sharded programs as JAX writes them, in each format, against JAX on one device."""

from pathlib import Path

import jax
import jax.extend.mlir
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.sharding import AbstractMesh, NamedSharding
from jax.sharding import PartitionSpec as P

MESH = AbstractMesh((2, 2), ("x", "y"), (jax.sharding.AxisType.Auto,) * 2)
RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.standard_normal(shape).astype(np.float32) / 4


def on(*axes):
    return NamedSharding(MESH, P(*axes))


def lowered(function, arguments, shardings):
    shapes = [
        jax.ShapeDtypeStruct(array.shape, array.dtype, sharding=sharding)
        for array, sharding in zip(arguments, shardings, strict=True)
    ]
    return jax.jit(function).trace(*shapes).lower(lowering_platforms=("cpu",))


def written(form, *program):
    previous = jax.config.jax_use_shardy_partitioner
    jax.config.update("jax_use_shardy_partitioner", form not in ("mhlo", "hlo"))
    try:
        module = lowered(*program)
    finally:
        jax.config.update("jax_use_shardy_partitioner", previous)
    if form == "bytecode":
        return jax.extend.mlir.serialize_portable_artifact(module.compiler_ir(), "1.13.0", True)
    if form == "hlo with shardy":
        return module.as_text("hlo").encode()
    if form == "hlo":
        header, body = module.as_text("hlo").split("\n", 1)
        return f"{header}, num_partitions={MESH.size}\n{body}".encode()
    return module.as_text(debug_info=True).encode()


def assert_gives(tenfold, content, arguments, expected):
    Path("program").write_bytes(content)
    np.savez("in.npz", *arguments)
    tenfold("run program --inputs in.npz --outputs out.npz")
    with np.load("out.npz") as results:
        for i, array in enumerate(jax.tree.leaves(expected)):
            np.testing.assert_allclose(results[f"arr_{i}"], array, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("form", ["text", "bytecode", "mhlo", "hlo", "hlo with shardy"])
def test_constraints_and_shard_map(tenfold, form):
    def function(x, w):
        y = lax.with_sharding_constraint(x @ w, on(("y", "x")))
        return jax.shard_map(
            lambda part: lax.psum(part, "x") + lax.axis_index("y"),
            mesh=MESH,
            in_specs=P("x", "y"),
            out_specs=P(None, "y"),
        )(y)

    x, w = normal(8, 4), normal(4, 6)
    expected = (x @ w).reshape(2, 4, 6).sum(0) + np.arange(6) // 3
    assert_gives(
        tenfold, written(form, function, (x, w), (on("x", "y"), on("y"))), (x, w), expected
    )


@pytest.mark.parametrize("form", ["text", "bytecode"])
def test_the_other_axes_of_a_shard_map_are_partitioned(tenfold, form):
    function = jax.shard_map(
        lambda part, w: lax.psum(part @ w, "x"),
        mesh=MESH,
        in_specs=(P("x"), P()),
        out_specs=P(),
        axis_names={"x"},
    )
    x, w = normal(8, 4), normal(4, 6)
    content = written(form, function, (x, w), (on("x"), on(None, "y")))
    assert_gives(tenfold, content, (x, w), (x @ w).reshape(2, 4, 6).sum(0))
    assert "f32[4,3] dot(" in tenfold("show program --stage partitioned").stdout


def test_training_with_fused_heads_and_a_split_vocabulary_gathers_nothing(tenfold):
    def layer(x, weights):
        qkv, mix = weights
        q, k, v = (each.reshape(4, 6, 2, 4) for each in jnp.split(x @ qkv, 3, axis=-1))
        shares = jax.nn.softmax(jnp.einsum("bthd,bshd->bhts", q, k))
        return x + jnp.einsum("bhts,bshd->bthd", shares, v).reshape(x.shape) @ mix, None

    def loss(table, qkv, mix, tokens):
        x = table[tokens] * jax.random.bernoulli(jax.random.key(0), 0.9, (4, 6, 8))
        x, _ = lax.scan(layer, x, (qkv, mix))
        return -jnp.take_along_axis(jax.nn.log_softmax(x @ table.T), tokens[..., None], -1).mean()

    step = jax.value_and_grad(loss, (0, 1, 2))
    arguments = (
        normal(20, 8),
        normal(3, 8, 24),
        normal(3, 8, 8),
        RNG.integers(0, 20, (4, 6), np.int32),
    )
    shardings = on("y"), on(None, None, "y"), on(None, "y"), on("x")
    assert_gives(tenfold, written("text", step, arguments, shardings), arguments, step(*arguments))
    shown = tenfold("show program --stage partitioned").stdout
    assert shown.startswith("HloModule")
    for whole in ("[20,8]", "[3,8,24]", "[8,24]", "[3,8,8]", "[4,6,8]", "[4,6,20]"):
        assert whole not in shown


def test_show_says_where_an_array_is_gathered(tenfold):
    program = """HloModule m, num_partitions=2
x = f32[8] parameter(0), sharding={devices=[2]<=[2]}
y = f32[8] reverse(x), dimensions={0}
"""
    note = "// p.hlo:3:1: reverse gathers operand 0, from f32[4] to f32[8]\n"
    assert tenfold("show p.hlo", program).stdout.startswith(note)
    assert tenfold("show p.hlo --stage optimized").stdout.startswith(note)


@pytest.mark.parametrize(
    ("sharding", "message"),
    [
        ('@other, [{"x"}]', "the module has no mesh 'other'"),
        ('@mesh, [{"z"}]', "the mesh has no axis 'z'"),
        ('@mesh, [{"x", "x"}]', "used twice"),
        ('@mesh, [{"x":(1)3}]', "no part (1)3"),
        ('mesh<["x"=2, "x"=2]>, [{"x"}]', "two axes 'x'"),
        ('mesh<["x"=4], device_ids=[0, 0, 1, 2]>, [{"x"}]', "each of its 4 devices once"),
        ('@mesh, [{"x"}, {}]', "cuts 2 axes, but the array has 1"),
    ],
)
def test_a_wrong_sharding_is_an_error_at_its_line(tenfold, sharding, message):
    program = f"""module attributes {{mhlo.num_partitions = 4 : i32}} {{
  sdy.mesh @mesh = <["x"=2, "y"=2]>
  func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {{
    %0 = sdy.sharding_constraint %x <{sharding}> : tensor<8xf32>
    return %0 : tensor<8xf32>
  }}
}}"""
    error = tenfold("show p.hlo", program, status=1).stderr
    assert "p.hlo:4" in error
    assert message in error
