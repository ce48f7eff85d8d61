import ctypes
import gc
import os
import subprocess
from pathlib import Path

import jax
import numpy as np
import pytest
from jax import ffi, lax

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
Error = jax.errors.JaxRuntimeError


def floats(*shape):
    return jax.ShapeDtypeStruct(shape, np.float32)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("ffi") / "handlers.so"
    source = Path(__file__).with_name("ffi_handlers.cc")
    flags = ["-std=c++17", "-shared", "-fPIC", "-pthread", "-w", "-isystem", ffi.include_dir()]
    subprocess.run([os.environ.get("CXX", "c++"), *flags, source, "-o", path], check=True)
    return ctypes.CDLL(str(path))


@pytest.fixture(scope="module", autouse=True)
def registered(library):
    for name in ["Describe", "Count", "ListAttributes", "Ordinal", "Refuse"]:
        ffi.register_ffi_target(name, ffi.pycapsule(library[name]), platform="cpu")
    for name in ["DoubleInPlace", "PassToken", "NegateLater"]:
        ffi.register_ffi_target(name, ffi.pycapsule(library[name]), platform="tenfold")
    ffi.register_ffi_target("Sum", ffi.pycapsule(library.untyped_sum), "tenfold", api_version=0)

    library.counter_type_id.restype = library.counter_type_info.restype = ctypes.c_void_p
    parts = {"type_id": library.counter_type_id(), "type_info": library.counter_type_info()}
    ffi.register_ffi_type("Counter", {k: ffi.pycapsule(v) for k, v in parts.items()}, "tenfold")
    stages = {"instantiate": library.StartCounter, "execute": library.AdvanceCounter}
    ffi.register_ffi_target("Counter", {k: ffi.pycapsule(v) for k, v in stages.items()}, "tenfold")


@pytest.mark.parametrize("layout", [(0, 1, 2), (0, 2, 1), (1, 2, 0)])
def test_layouts(layout):
    seen = ffi.ffi_call("Describe", floats(27), input_layouts=[layout])(X)
    np.testing.assert_array_equal(seen, [*X.shape, *X.transpose(layout).ravel()])
    counted = ffi.ffi_call("Count", floats(*X.shape), output_layouts=layout)()
    np.testing.assert_array_equal(np.asarray(counted).transpose(layout).ravel(), np.arange(24))


def test_calls_that_differ_only_in_shape():
    @jax.jit
    def both(x):
        return [ffi.ffi_call("Describe", floats(8))(x.reshape(s)) for s in [(2, 3), (3, 2)]]

    assert [list(seen[:2]) for seen in both(X.ravel()[:6])] == [[2, 3], [3, 2]]


@pytest.mark.parametrize("items", [[], [7, 7, 7], [1, -2, 3]])
def test_attributes_of_every_kind(items):
    text = 'é"\\\n'
    listed = ffi.ffi_call("ListAttributes", floats(6 + len(items) + len(text.encode())))(
        flag=True,
        small=np.int8(-5),
        large=np.uint64(2**63 - 3),
        single=np.float32(0.1),
        wide=np.float64(1 + 2**-52),
        text=text,
        items=np.array(items, np.int32),
        nested={"inner": np.int64(42)},
    )
    expected = np.float32([1, -5, 2, 0.1, 1, 42, *items, *text.encode()])
    np.testing.assert_array_equal(listed, expected)


def test_an_aliased_operand_survives():
    double = ffi.ffi_call("DoubleInPlace", floats(*X.shape), input_output_aliases={0: 0})
    np.testing.assert_array_equal(jax.jit(lambda x: double(x) + x)(X), 3 * X)


def test_tokens():
    @jax.jit
    def count():
        token = lax.create_token()
        return ffi.ffi_call("PassToken", (jax.typeof(token), floats(3)))(token)[1]

    np.testing.assert_array_equal(count(), [0, 1, 2])


def test_futures():
    negate = ffi.ffi_call("NegateLater", floats())
    assert negate(np.float32(3)) == -3
    # JAX turns the errors of a function's later calls into ValueError.
    with pytest.raises((Error, ValueError), match="INVALID_ARGUMENT.*'NegateLater': negative"):
        negate(np.float32(-3)).block_until_ready()


def test_a_handler_refuses_the_wrong_type():
    with pytest.raises(Error, match="(?s)'Describe'.*Wrong buffer dtype"):
        ffi.ffi_call("Describe", floats(27))(X.astype(np.int32)).block_until_ready()


def test_state_lasts_as_long_as_the_executable(library):
    def counter(start):
        call = ffi.ffi_call("Counter", floats(), has_side_effect=True)
        return jax.jit(lambda: call(start=np.float32(start))).lower().compile()

    advance = counter(5)
    assert library.counters_alive() == 1
    assert [float(advance()) for _ in range(3)] == [5, 6, 7]
    del advance
    jax.effects_barrier()
    jax.clear_caches()
    gc.collect()
    assert library.counters_alive() == 0
    with pytest.raises(Error, match="a negative start"):
        counter(-1)


def test_untyped_target():
    call = ffi.ffi_call("Sum", floats(), custom_call_api_version=1)
    assert call(np.float32(2), np.float32(3)) == 5
    with pytest.raises(Error, match="API version 4, but the target is untyped"):
        ffi.ffi_call("Sum", floats())(np.float32(2), np.float32(3))


def test_an_unknown_target_is_a_compile_error_at_the_users_line():
    lowered = jax.jit(lambda x: ffi.ffi_call("Missing", floats())(x)).lower(X)
    with pytest.raises(Error, match=r"test_ffi\.py:\d+.*'Missing'"):
        lowered.compile()


def test_a_target_registered_before_jax_starts(library, run_python):
    done = run_python(f"""
        import ctypes, jax
        handler = ctypes.CDLL({library._name!r}).Count
        jax.ffi.register_ffi_target("Early", jax.ffi.pycapsule(handler))
        counted = jax.ffi.ffi_call("Early", jax.ShapeDtypeStruct((3,), "float32"))()
        print(counted, counted.device.platform)
    """)
    assert done.stdout == "[0. 1. 2.] tenfold\n"


def on_each(devices, target):
    mesh, rows = jax.sharding.Mesh(np.array(devices), ("i",)), jax.P("i")
    call = ffi.ffi_call(target, floats(1))
    each = jax.shard_map(call, mesh=mesh, in_specs=rows, out_specs=rows, check_vma=False)
    return np.asarray(jax.jit(each)(np.zeros(len(devices), "f"))).tolist()


def test_a_handler_learns_its_device():
    devices = jax.devices()
    assert on_each([devices[3], devices[0], devices[2]], "Ordinal") == [3, 0, 2]
    assert on_each(devices[1:2], "Ordinal") == [1]


def test_a_handler_learns_its_partition(library):
    if not hasattr(library, "Place"):
        pytest.skip("needs the headers of FFI 0.6")
    ffi.register_ffi_target("Place", ffi.pycapsule(library.Place), platform="cpu")
    assert on_each(jax.devices()[:0:-1], "Place") == [30, 31, 32]


def test_a_failure_keeps_its_code():
    with pytest.raises(Error, match="^OUT_OF_RANGE: .*too far"):
        ffi.ffi_call("Refuse", floats(1))()
