"""NumPy writes the inputs and reads the outputs."""

import io
import os
import resource
import zipfile
from pathlib import Path

import numpy as np
import pytest

TYPES = {
    "pred": "?", "s8": "i1", "s16": "i2", "s32": "i4", "s64": "i8", "u8": "u1", "u16": "u2",
    "u32": "u4", "u64": "u8", "f16": "f2", "f32": "f4", "f64": "f8", "c64": "c8", "c128": "c16",
}  # fmt: skip
COPY = "run p.hlo --interpret --inputs in.npz --outputs out.npz"
PAIR = "x = f32[2] parameter(0)"
ONES = "x = f32[2] constant({1, 1})"


def npy_bytes(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def sample(dtype, dims):
    rng = np.random.default_rng(0)
    values = rng.integers(0, 2 if dtype == "?" else 127, dims)
    return np.asarray(values + 1j * rng.random(dims) if "c" in dtype else values).astype(dtype)


def zip64_savez(path, *arrays):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 0)
        np.savez(path, *arrays)
    assert b"PK\6\6" in Path(path).read_bytes()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed, zip64_savez])
@pytest.mark.parametrize("byte_order", ["<", ">"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_every_type_and_shape_passes_through(tenfold, save, byte_order, order):
    cases = [(name, dims) for name in TYPES for dims in [(), (5,), (2, 3, 4), (3, 0, 2)]]
    arrays = [sample(TYPES[name], dims) for name, dims in cases]
    save("in.npz", *[a.astype(a.dtype.newbyteorder(byte_order), order=order) for a in arrays])
    shapes = ", ".join(f"{name}{list(dims)}" for name, dims in cases)
    tenfold(COPY, f"x = ({shapes}) parameter(0)")
    with np.load("out.npz") as results:
        assert len(results) == len(arrays)
        for i, array in enumerate(arrays):
            np.testing.assert_array_equal(results[f"arr_{i}"], array, strict=True)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_npy_of_each_version(tenfold, version):
    array = np.float32([1.5, -2])
    Path("in.npy").write_bytes(npy_bytes(array, version))
    tenfold("run p.hlo --interpret --inputs in.npy --outputs out.npy", PAIR)
    np.testing.assert_array_equal(np.load("out.npy"), array, strict=True)


@pytest.mark.parametrize("descr", [b"|V2", b"<V2"])
def test_bfloat16_is_two_void_bytes(tenfold, descr):
    bits = np.uint16([0x3FC0, 0xC000])
    Path("in.npz").write_bytes(npy_bytes(bits.view("V2")).replace(b"|V2", descr))
    tenfold(COPY, "x = bf16[2] parameter(0) y = bf16[2] negate(x)")
    assert np.load("out.npz")["arr_0"].view("u2").tolist() == [0xBFC0, 0x4000]


def test_any_nonzero_byte_is_true(tenfold):
    np.savez("in.npz", np.uint8([0, 1, 2, 255]).view("?"))
    tenfold(COPY, "x = pred[4] parameter(0)")
    assert np.load("out.npz")["arr_0"].view("u1").tolist() == [0, 1, 1, 1]


def test_more_results_than_plain_zip_can_count(tenfold):
    count = 2**16
    shapes, names = ",".join(["s8[]"] * count), ",".join("x" * count)
    tenfold(
        "run p.hlo --interpret --outputs out.npz",
        f"x = s8[] constant(7) t = ({shapes}) tuple({names})",
    )
    assert b"PK\6\6" in Path("out.npz").read_bytes()[-100:]
    with np.load("out.npz") as results:
        assert len(results) == count
        assert results[f"arr_{count - 1}"] == 7


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({}, "arr_0 is missing: the parameter at p.hlo:1:1 needs it as f32[2]"),
        ({"x": np.zeros(2, "f4")}, "the file has 'x'"),
        ({"arr_0": np.zeros(2)}, "arr_0 is f64[2], but the parameter at p.hlo:1:1 needs f32[2]"),
        ({"arr_0": np.zeros(2, "f4"), "arr_1": 0}, "takes 1 array, but the file has 2"),
        ({"arr_0": np.array(["a"])}, "the dtype is '<U1'"),
        ({"arr_0": np.array([None])}, "the dtype is '|O'"),
        ({"arr_0": np.zeros(2, "f4,f4")}, "the elements are records"),
    ],
)
def test_wrong_arrays_are_named(tenfold, arrays, message):
    np.savez("in.npz", **arrays)
    error = tenfold(COPY, PAIR, status=1).stderr
    assert error.startswith("in.npz: error: ")
    assert message in error


@pytest.mark.parametrize(
    ("save", "damage", "message"),
    [
        (np.savez, lambda data: data.replace(b"\0\0\x80?", b"\0\0\0@"), "fails its CRC check"),
        (np.savez, lambda data: data[:-30], "cut short"),
        (np.savez, lambda data: data[:40] + data[60:], "the archive is"),
        (np.savez_compressed, lambda data: data[:70] + bytes(30) + data[100:], "damaged"),
        (np.savez, lambda _: b"", "it is empty"),
        (np.savez, lambda _: b"1.0,2.0\n", "expected an .npz or .npy file"),
        (np.savez, lambda _: npy_bytes(np.ones(2, "f4"))[:-1], "7 bytes of elements"),
    ],
)
def test_damaged_files_are_refused(tenfold, save, damage, message):
    save("in.npz", np.ones(2, "f4"))
    Path("in.npz").write_bytes(damage(Path("in.npz").read_bytes()))
    assert message in tenfold(COPY, PAIR, status=1).stderr


def test_a_failed_write_leaves_the_old_file(tenfold):
    Path("out.npz").write_text("old")
    done = tenfold(
        "run p.hlo --interpret --outputs out.npz",
        "x = s32[1000] iota(), iota_dimension=0",
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert "out.npz: error: cannot write" in done.stderr
    assert Path("out.npz").read_text() == "old"
    assert sorted(os.listdir()) == ["out.npz", "p.hlo"]


@pytest.mark.parametrize(
    "arguments",
    [
        "run p.hlo --outputs p.hlo",
        "run p.hlo --outputs link",
        "run p.hlo --inputs in.npz --outputs ./in.npz",
        "run p.hlo --infeed in.npz --outputs in.npz",
        "run model --outputs model/variables/variables.index",
        "compile p.hlo --out_metadata_object p.hlo",
        "compile p.hlo --config in.npz --out_header in.npz",
        "accuracy exp --results in.npz --plot in.npz",
    ],
)
def test_an_output_does_not_replace_an_input(tenfold, arguments):
    Path("p.hlo").write_text(ONES)
    Path("link").symlink_to("p.hlo")
    np.savez("in.npz")
    Path("model/variables").mkdir(parents=True)
    Path("model/variables/variables.index").write_text("index")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert "this file is an input" in tenfold(arguments, status=1).stderr
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_links_and_permissions_survive(tenfold):
    Path("real.npz").touch(0o600)
    Path("link.npz").symlink_to("real.npz")
    tenfold("run p.hlo --interpret --outputs link.npz", ONES)
    assert Path("link.npz").is_symlink()
    assert Path("real.npz").stat().st_mode & 0o777 == 0o600
    assert np.load("real.npz")["arr_0"].tolist() == [1, 1]


def test_arrays_flow_through_pipes(tenfold):
    done = tenfold(
        "run p.hlo --interpret --inputs /dev/stdin --outputs /dev/stdout",
        PAIR,
        input=npy_bytes(np.float32([3, 4])),
        text=False,
    )
    assert np.load(io.BytesIO(done.stdout))["arr_0"].tolist() == [3, 4]
