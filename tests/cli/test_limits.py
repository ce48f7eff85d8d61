"""What docs/limits.md states: refusals past each limit, and right results for long programs."""

import os
import resource
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest

GIB = 1 << 30


def capped_at(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (size, size))}


def refusal(tenfold, command, program=None, cap=GIB // 2):
    return tenfold(command, program, status=1, **capped_at(cap)).stderr


def stablehlo(body, result="tensor<f32>"):
    return f"func.func @main() -> {result} {{\n{body}\nreturn %x : {result}\n}}"


def splat(dims):
    tensor = f"tensor<{''.join(f'{size}x' for size in dims)}f32>"
    return stablehlo(f"%x = stablehlo.constant dense<1.0> : {tensor}", tensor)


def calls(depth, width):
    """Each computation calls the one before it `width` times."""
    lines = ["f0 {\nx = f32[] parameter(0)\ny = f32[] sine(x)\n}"]
    for level in range(1, depth):
        body = "".join(
            f"x{i + 1} = f32[] call(x{i}), to_apply=f{level - 1}\n" for i in range(width)
        )
        lines.append(f"f{level} {{\nx0 = f32[] parameter(0)\n{body}}}")
    return "\n".join(lines)


def nested_sums(depth):
    """Each combiner adds 200 copies of its second operand to its first, with the one before it."""
    pair = "a = s32[] parameter(0)\nb = s32[] parameter(1)"
    lines = [f"f0 {{\n{pair}\nc = s32[] add(a, b)\n}}"]
    for level in range(1, depth):
        copies = "v = s32[200] broadcast(b), dimensions={}"
        total = f"c = s32[] reduce(v, a), dimensions={{0}}, to_apply=f{level - 1}"
        lines.append(f"f{level} {{\n{pair}\n{copies}\n{total}\n}}")
    terms = "x = s32[200] iota(), iota_dimension=0\nzero = s32[] constant(0)"
    total = f"y = s32[] reduce(x, zero), dimensions={{0}}, to_apply=f{depth - 1}"
    return "\n".join([*lines, f"ENTRY main {{\n{terms}\n{total}\n}}"])


@pytest.mark.parametrize(
    ("program", "message"),
    [
        (f"x = f32[{','.join('1' * 65)}] parameter(0)", "at most 64 axes"),
        (splat([1] * 65), "at most 64 axes"),
        (f"x = f32[{1 << 55}] parameter(0)", f"at most {1 << 56} bytes"),
        (splat([1 << 40, 1 << 40]), f"at most {1 << 56} bytes"),
        (f"x = {'(' * 100_000}", "nest at most 64 deep"),
        (stablehlo(f'%x = "a.b"() {{c = {"[" * 100_000}'), "nests more than 200 deep"),
        (calls(600, 1), "more than 512 deep"),
        (calls(40, 2), "the limit is 2000000"),
        (nested_sums(4), "hold one another 4 deep here, but the limit is 3"),
    ],
    ids=range(9),
)
def test_a_program_past_a_limit(tenfold, program, message):
    assert message in refusal(tenfold, "show p.hlo --stage kernel", program)


@pytest.mark.parametrize(
    ("attribute", "message"),
    [
        (f"shape {{ {'dim { size: 1 } ' * 65} }}", "at most 64 axes"),
        (f"shape {{ dim {{ size: {1 << 55} }} }}", f"at most {1 << 56} bytes"),
        (f"func {{ {'a { ' * 100_000}", "nest more than 100 deep"),
    ],
    ids=range(3),
)
def test_a_graph_past_a_limit(tenfold, attribute, message):
    Path("config").write_text('fetch { id { node_name: "x" } }')
    tensor = f"tensor {{ dtype: DT_FLOAT float_val: 1 tensor_{attribute} }}"
    value = tensor if attribute.startswith("shape") else attribute
    graph = f'node {{ name: "x" op: "Const" attr {{ key: "value" value {{ {value} }} }} }}'
    assert message in refusal(tenfold, "run p.hlo --config config", graph)


@pytest.mark.parametrize(
    "command", ["run big", "run p.hlo --inputs big", "run empty --config big", "test . --skip big"]
)
def test_a_file_past_the_limit(tenfold, command):
    Path("empty").touch()
    Path("big").touch()
    os.truncate("big", 64 * GIB + 1)  # It takes no room on the disk.
    assert f"may have at most {64 * GIB}" in refusal(tenfold, command, "x = f32[] parameter(0)")


def test_a_device_that_never_ends(tenfold):
    assert f"at most {GIB} bytes" in refusal(tenfold, "run /dev/zero", cap=3 * GIB)


def test_an_archive_that_inflates_past_the_limit(tenfold):
    with zipfile.ZipFile("in.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(33):
            archive.writestr(f"arr_{number}.npy", b"")
            archive.filelist[-1].file_size = 2 * GIB
    message = refusal(tenfold, "run p.hlo --inputs in.npz", "x = f32[] parameter(0)")
    assert f"may inflate to at most {64 * GIB} bytes, but with 'arr_32.npy'" in message


def test_an_array_file_with_too_many_axes(tenfold):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {(1,) * 65}}}".encode()
    Path("in.npy").write_bytes(b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header)
    assert "64 axes" in refusal(tenfold, "run p.hlo --inputs in.npy", "x = f32[] parameter(0)")


@pytest.mark.parametrize("flags", ["", "--interpret"])
def test_a_result_past_the_cap_on_memory(tenfold, flags):
    program = f"x = s32[{GIB}] iota(), iota_dimension=0"
    assert "out of memory" in refusal(tenfold, f"run p.hlo {flags}", program)


def test_names_in_files_lead_nowhere(tenfold, tmp_path):
    inner = tmp_path / "a" / "b"
    inner.mkdir(parents=True)
    np.savez(inner / "in.npz", **{"../escaped": np.float32(1)})
    (inner / "p.hlo").write_text("x = f32[] parameter(0)")
    (inner / "p.mlir").write_text(f'module @"../../escaped" {{ {splat([])} }}')
    tenfold("run p.hlo --inputs in.npz", status=1, cwd=inner)
    tenfold("compile p.hlo --name ../escaped --out .", status=1, cwd=inner)
    tenfold("compile p.mlir --out .", cwd=inner)
    assert {path.parent for path in tmp_path.rglob("*") if path.is_file()} == {inner}
    assert (inner / "p.o").is_file()


def test_the_most_deeply_nested_combiners(tenfold):
    done = tenfold("run p.hlo --threads 1", nested_sums(3), **capped_at(GIB // 2))
    assert done.stdout == f"arr_0: s32[] = {sum(range(200)) * 200 * 200}\n"


def test_axes_that_compiling_adds_are_refused_at_their_op(tenfold):
    program = f"""sum {{
      a = f32[] parameter(0)
      b = f32[] parameter(1)
      c = f32[] add(a, b)
    }}
    ENTRY main {{
      x = f32[{"1," * 63}5000] parameter(0)
      zero = f32[] constant(0)
      y = reduce(x, zero), dimensions={{63}}, to_apply=sum
    }}"""
    message = refusal(tenfold, "show p.hlo --stage kernel", program)
    assert message.startswith("p.hlo:9:")
    assert "at most 64 axes" in message


@pytest.mark.parametrize("flags", ["", "--interpret"])
def test_an_empty_result_takes_no_time_for_its_other_axes(tenfold, flags):
    program = f"""x = f32[4] iota(), iota_dimension=0
    k = s32[{10**12},0] iota(), iota_dimension=0
    g = gather(x, k), offset_dims={{1}}, collapsed_slice_dims={{}}, start_index_map={{}},
      index_vector_dim=1, slice_sizes={{0}}"""
    assert tenfold(f"run p.hlo {flags}", program).stdout == f"arr_0: f32[{10**12},0] =\n[]\n"


def test_many_short_axes_are_printed_in_part(tenfold):
    done = tenfold("run p.hlo", f"x = s8[{','.join('2' * 22)}] iota(), iota_dimension=21")
    assert done.stdout.count("[0, 1]") == 2**12
    assert done.stdout.count("...") == 22 - 13


def test_the_highest_rank(tenfold):
    dims = ",".join(["1"] * 62 + ["2", "300"])
    program = f"""sum {{
      a = f32[] parameter(0)
      b = f32[] parameter(1)
      c = f32[] add(a, b)
    }}
    ENTRY main {{
      x = f32[{dims}] iota(), iota_dimension=63
      zero = f32[] constant(0)
      y = f32[{dims[:-4]}] reduce(x, zero), dimensions={{63}}, to_apply=sum
      z = f32[2] reshape(y)
    }}"""
    tenfold("run p.hlo --outputs out.npz", program)
    assert np.load("out.npz")["arr_0"].tolist() == [sum(range(300))] * 2


# Its last op reads the first, so one value lives through all the pieces of the code.
def long_chain(array, links):
    lines = [f"x0 = {array} negate(p)"]
    for i in range(links):
        lines.append(f"t{i} = {array} transpose(x{i}), dimensions={{1,0}}")
        lines.append(
            f"d{i} = {array} dot(t{i}, p), lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}"
        )
        lines.append(f"x{i + 1} = {array} add(d{i}, p)")
    return "\n".join([*lines, f"y = {array} subtract(x{links}, x0)"])


def long_chain_in_numpy(p, links):
    x = -p
    for _ in range(links):
        x = x.T @ p + p
    return x + p


@pytest.mark.parametrize(("side", "links"), [(4, 700), (16, 400), (16, 1100)])
def test_a_long_chain(tenfold, side, links):
    p = np.random.default_rng(0).integers(0, 1 << 32, (side, side), np.uint32)
    array = f"u32[{side},{side}]"
    np.savez("in.npz", p)
    program = f"p = {array} parameter(0)\n{long_chain(array, links)}"
    tenfold("run p.hlo --inputs in.npz --outputs out.npz", program)
    np.testing.assert_array_equal(np.load("out.npz")["arr_0"], long_chain_in_numpy(p, links))
