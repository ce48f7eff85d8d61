import json

import jax
import jax.numpy as jnp
import pytest
from jax import lax

PRODUCT = """x = f32[400,400] parameter(0)
v = f32[100] parameter(1)
small = f32[100] add(v, v)
large = f32[400,400] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}
ROOT both = (f32[100], f32[400,400]) tuple(small, large)
"""


def profile_of(tenfold, program, options="--seconds 0.2"):
    return json.loads(tenfold(f"bench p.hlo --profile --json {options}", program).stdout)["profile"]


def stablehlo(function, *shapes):
    arguments = [jax.ShapeDtypeStruct(shape, jnp.float32) for shape in shapes]
    return jax.jit(function).lower(*arguments).as_text(debug_info=True)


def line_of(function, offset):
    return function.__code__.co_firstlineno + offset


def calls_by_op(profile):
    return {kernel["op"]: kernel["calls"] for kernel in profile["kernels"]}


@pytest.mark.parametrize("threads", [1, 2])
def test_a_large_product_comes_first(tenfold, threads):
    profile = profile_of(tenfold, PRODUCT, f"--seconds 0.2 --threads {threads}")
    large, small = profile["kernels"]
    assert (large["op"], large["shape"], large["calls"]) == ("dot", "f32[400,400]", 1)
    assert (large["file"], large["line"], large["tiny"]) == ("p.hlo", 4, False)
    assert (small["op"], small["line"]) == ("add", 3)
    assert large["share"] + small["share"] == pytest.approx(1)
    assert large["seconds"] + small["seconds"] == pytest.approx(profile["run_seconds"])


def test_the_table(tenfold):
    lines = tenfold("bench p.hlo --profile --seconds 0.2", PRODUCT).stdout.splitlines()
    assert lines[4].startswith("profiled")
    assert lines[6].split() == ["share", "time", "calls", "kernel", "source"]
    assert lines[7].split()[3:] == ["1", "dot", "f32[400,400]", "p.hlo:4:1"]


def test_tiny_loops_are_counted_and_traced_to_python(tenfold):
    def nested(x):
        def inner(_, y):
            return jnp.sin(y)

        return lax.fori_loop(0, 30, lambda _, y: lax.fori_loop(0, 1000, inner, jnp.tanh(y)), x)

    profile = profile_of(tenfold, stablehlo(nested, ()))
    first = profile["kernels"][0]
    assert (first["op"], first["calls"], first["tiny"]) == ("sine", 30_000, True)
    assert (first["file"], first["line"]) == (__file__, line_of(nested, 2))
    assert calls_by_op(profile)["tanh"] == 30


def test_a_fused_loop_goes_by_its_costliest_op(tenfold):
    def fused(x):
        y = jnp.exp(x)
        return -y

    (kernel,) = profile_of(tenfold, stablehlo(fused, (1000,)), "--seconds 0")["kernels"]
    assert (kernel["op"], kernel["line"]) == ("exponential", line_of(fused, 1))


def test_a_branch_that_is_not_taken_is_left_out(tenfold):
    def branch(x):
        return lax.cond(x[0] >= 0, jnp.exp, jnp.sin, x)

    calls = calls_by_op(profile_of(tenfold, stablehlo(branch, (1000,)), "--seconds 0"))
    assert calls["exponential"] == 1
    assert "sine" not in calls


def test_copies_are_kernels(tenfold):
    profile = profile_of(tenfold, "x = f32[1000] parameter(0)", "--seconds 0")
    assert calls_by_op(profile) == {"copy": 1}


def test_a_program_without_kernels(tenfold):
    program = "x = f32[] constant(1)"
    assert profile_of(tenfold, program, "--seconds 0")["kernels"] == []
    assert "(0 samples)" in tenfold("bench p.hlo --profile --seconds 0").stdout


def test_names_stay_text(tenfold):
    program = PRODUCT.replace("dims={0}", r'dims={0}, metadata={op_name="a\"\\\n\377é"}')
    name = 'a"\\\ufffd\ufffdé'
    assert profile_of(tenfold, program)["kernels"][0]["scope"] == name
    assert f"p.hlo:4:1  {name}\n" in tenfold("bench p.hlo --profile --seconds 0.2").stdout
