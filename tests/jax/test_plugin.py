"""The PJRT plugin as a JAX user meets it: arrays, donation, layouts, reports, signals, threads."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax.experimental import serialize_executable
from jax.experimental.layout import Format, Layout
from jax.sharding import SingleDeviceSharding
from numpy.testing import assert_allclose, assert_array_equal

NUMPY_TYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
SMALL_TYPES = """bfloat16 int2 int4 uint2 uint4 float4_e2m1fn float8_e3m4 float8_e4m3 float8_e4m3fn
    float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu"""
TYPES = [np.dtype(name) for name in [*NUMPY_TYPES.split(), "complex64", "complex128"]]
TYPES += [np.dtype(getattr(ml_dtypes, name)) for name in SMALL_TYPES.split()]


def counting(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def owned(array):
    """The same values in memory that no NumPy array shares."""
    return jax.device_put(array) + 0


def placed(kind):
    return SingleDeviceSharding(jax.devices()[0], memory_kind=kind)


def laid_out(*major_to_minor):
    return Format(Layout(major_to_minor), placed("device"))


# Arrays in and out.


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_every_element_type_keeps_its_values(dtype):
    values = np.array([1, -2, 2, 1, -1, 4]).astype(dtype).reshape(2, 3)
    with jax.enable_x64():
        flipped, widened = jax.jit(lambda x: (x.T, x.astype(np.complex64)))(values)
    assert flipped.dtype == dtype
    assert_array_equal(np.asarray(flipped).astype(np.complex64), values.T.astype(np.complex64))
    assert_array_equal(widened, values.astype(np.complex64))


VIEWS = {
    "transposed": lambda x: x.transpose(2, 0, 1),
    "reversed": lambda x: x[::-1, :, ::-1],
    "strided": lambda x: x[:, 1::2, :3],
    "broadcast": lambda x: np.broadcast_to(x[0, :, :1], (2, 4, 7)),
    "empty": lambda x: x[:, :0],
    "scalar": lambda x: x[1, 2, 3, ...],
    "misaligned": lambda x: np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1),
}


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.float32, np.complex64])
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_views_of_numpy_arrays_arrive_whole(view, dtype):
    values = view(counting(3, 4, 5).astype(dtype))
    assert_array_equal(jax.device_put(values), values, strict=True)


def past_a_cache_line(values, distance):
    memory = np.empty(values.nbytes + 128, np.uint8)
    start = -memory.ctypes.data % 64 + distance
    placed = memory[start : start + values.nbytes].view(values.dtype)
    placed[:] = values
    return placed


def test_an_array_that_xla_would_copy_is_copied():
    values = past_a_cache_line(counting(1000), 16)
    array = jax.device_put(values)
    values[:] = 0
    assert_array_equal(array, counting(1000))


def test_an_aligned_array_is_borrowed_for_as_long_as_it_is_needed():
    values = past_a_cache_line(counting(1000), 0)
    array, alive = jax.device_put(values), weakref.ref(values.base)
    assert array.unsafe_buffer_pointer() == values.ctypes.data
    del values
    assert alive() is not None
    assert_array_equal(array + 1, counting(1000) + 1)
    del array
    gc.collect()
    assert alive() is None


def test_a_copy_that_was_asked_for_is_made():
    values = counting(1000)
    array = jnp.array(values)
    values[:] = 0
    assert_array_equal(array, counting(1000))


def test_a_numpy_view_shares_memory_and_outlives_the_array():
    array = owned(counting(100_000))
    view = np.asarray(array)
    assert view.ctypes.data == array.unsafe_buffer_pointer()
    array.delete()
    owned(-counting(100_000))
    assert_array_equal(view, counting(100_000))
    with pytest.raises(RuntimeError, match="deleted"):
        array + 1


def test_dlpack_in_both_directions():
    values = counting(3, 4)
    assert_array_equal(np.from_dlpack(owned(values)), values)
    for source in (values, values.T):
        imported = jnp.from_dlpack(source)
        assert imported.devices() == {jax.devices()[0]}
        assert_array_equal(imported * 2, source * 2)


def test_tokens_pass_between_programs():
    token = jax.jit(jax.lax.create_token)()
    result, _ = jax.jit(lambda x, t: (x + 1, jax.lax.after_all(t)))(counting(3), token)
    assert_array_equal(result, counting(3) + 1)


def test_many_arguments_and_results():
    arrays = [np.full(2, i, np.float32) for i in range(200)]
    assert_array_equal(jax.jit(lambda xs: [-x for x in xs[::-1]])(arrays), -np.stack(arrays[::-1]))


# Donation.

bump = jax.jit(lambda x: x.at[3].add(10)[::-1], donate_argnums=0)
BUMPED = np.array([13, 2, 1, 0], np.float32)


def test_a_donated_array_becomes_the_result():
    array = owned(counting(4))
    address = array.unsafe_buffer_pointer()
    result = bump(array)
    assert array.is_deleted()
    assert result.unsafe_buffer_pointer() == address
    assert_array_equal(result, BUMPED)


def test_a_donor_serves_a_result_of_another_shape():
    array = owned(counting(2, 3))
    address = array.unsafe_buffer_pointer()
    result = jax.jit(lambda x: x.T + 1, donate_argnums=0)(array)
    assert result.unsafe_buffer_pointer() == address
    assert_array_equal(result, counting(2, 3).T + 1)


def test_donation_never_writes_what_numpy_sees():
    values = counting(4)
    assert_array_equal(bump(values), BUMPED)
    assert_array_equal(bump(jax.device_put(values)), BUMPED)
    array = owned(values)
    view = np.asarray(array)
    assert_array_equal(bump(array), BUMPED)
    assert_array_equal([values, view], [counting(4)] * 2)


@pytest.mark.parametrize("donated", [0, 1, (0, 1)])
def test_a_donated_array_may_be_passed_twice(donated):
    array = owned(counting(64))
    results = jax.jit(lambda x, y: (x + y[::-1], x * y), donate_argnums=donated)(array, array)
    assert_array_equal(results, [np.full(64, 63), counting(64) ** 2])
    assert array.is_deleted()


# Layouts, memories and devices.


def test_requested_layouts_are_honoured_and_reported():
    values = counting(2, 3, 4)
    given, wanted = laid_out(2, 0, 1), laid_out(1, 2, 0)
    function = jax.jit(lambda x: x + values, in_shardings=given, out_shardings=wanted)
    compiled = function.lower(values).compile()
    assert compiled.input_formats[0][0].layout.major_to_minor == (2, 0, 1)
    assert compiled.output_formats.layout.major_to_minor == (1, 2, 0)
    result = compiled(jax.device_put(values, given))
    assert result.format.layout.major_to_minor == (1, 2, 0)
    assert_array_equal(result, 2 * values)
    assert_array_equal(result - 1, 2 * values - 1)


def test_a_tiled_layout_is_refused():
    tiled = Format(Layout((0, 1), ((8, 128),)), placed("device"))
    with pytest.raises(jax.errors.JaxRuntimeError, match="only an order of axes"):
        jax.jit(jnp.negative, out_shardings=tiled)(counting(2, 3))


def test_pinned_host_memory():
    pinned = jax.device_put(owned(counting(5)), placed("pinned_host"))
    result = jax.jit(lambda x: x * 2, out_shardings=placed("pinned_host"))(pinned)
    assert pinned.sharding.memory_kind == result.sharding.memory_kind == "pinned_host"
    assert_array_equal(result, counting(5) * 2)


def test_logical_devices(run_python):
    script = """
        import jax, numpy as np
        first, _, last = jax.devices()
        x = jax.device_put(jax.device_put(np.arange(3.0), first), last) + 1
        assert x.devices() == {last} and x.tolist() == [1, 2, 3]
        assert jax.pmap(lambda x: x + 1)(np.arange(3.0)).tolist() == [1, 2, 3]
    """
    run_python(script, TENFOLD_DEVICES=3)


def test_a_bad_device_count_is_explained(run_python):
    done = run_python("import jax; jax.devices()", status=1, TENFOLD_DEVICES="two")
    assert "TENFOLD_DEVICES is 'two'" in done.stderr


def test_memory_statistics_follow_arrays():
    device, make = jax.devices()[0], jax.jit(lambda: jnp.ones(1 << 20, np.float32))
    gc.collect()
    before = device.memory_stats()["bytes_in_use"]
    array = make()
    assert device.memory_stats()["bytes_in_use"] == before + (4 << 20)
    address = array.unsafe_buffer_pointer()
    del array
    assert device.memory_stats()["bytes_in_use"] == before
    assert device.memory_stats()["peak_bytes_in_use"] >= before + (4 << 20)
    assert make().unsafe_buffer_pointer() == address


# Errors and reports.


def test_an_array_too_large_is_an_error():
    with pytest.raises(jax.errors.JaxRuntimeError, match="RESOURCE_EXHAUSTED"):
        jnp.zeros((1 << 22, 1 << 22))


def test_a_compile_error_names_the_op_and_the_line():
    def model(x):
        return jax.ffi.ffi_call("no_such_target", x)(x)

    with pytest.raises(jax.errors.JaxRuntimeError) as caught:
        jax.jit(model)(counting(3))
    for part in (f"test_plugin.py:{model.__code__.co_firstlineno + 1}:", "no_such_target"):
        assert part in str(caught.value)


@pytest.fixture(scope="module")
def layer():
    function = jax.jit(lambda x, w: jnp.tanh(x.T.T @ w) + x, donate_argnums=0)
    return function.lower(counting(8, 16), counting(16, 16)).compile()


def test_the_text_is_the_optimised_program(layer):
    assert "tanh(" in layer.as_text()
    assert "transpose(" not in layer.as_text()


def test_cost_analysis(layer):
    costs = layer.cost_analysis()
    assert costs["flops"] == 2 * 8 * 16 * 16 + 8 * 16
    assert costs["transcendentals"] == 8 * 16
    assert costs["bytes accessed"] >= 4 * (2 * 8 * 16 + 16 * 16)


def test_memory_analysis(layer):
    needs = layer.memory_analysis()
    assert needs.argument_size_in_bytes == 4 * (8 * 16 + 16 * 16)
    assert needs.output_size_in_bytes == needs.alias_size_in_bytes == 4 * 8 * 16
    assert needs.generated_code_size_in_bytes > 0


def test_checkpoints_keep_only_the_inputs_of_their_blocks():
    block = jax.checkpoint(lambda w, x: jnp.sin(jnp.sin(jnp.sin(x @ w) @ w) @ w))

    def loss(w, x):
        for _ in range(16):
            x = block(w, x)
        return x.sum()

    w, x = (jax.ShapeDtypeStruct((rows, 128), np.float32) for rows in (128, 16384))
    compiled = jax.jit(jax.grad(loss)).lower(w, x).compile()
    # Fifteen inputs are saved. The rest is tiles, at most one for each block of 1,024 rows.
    assert compiled.memory_analysis().temp_size_in_bytes < (15 + 8) * 16384 * 128 * 4


def test_fingerprints_tell_programs_apart(layer):
    other = jax.jit(jnp.negative).lower(1.0).compile()
    assert layer.runtime_executable().fingerprint != other.runtime_executable().fingerprint


def test_a_serialised_executable_runs(layer):
    saved = serialize_executable.serialize(layer)
    loaded = serialize_executable.deserialize_and_load(*saved, execution_devices=jax.devices()[:1])
    x, w = counting(8, 16) / 100, counting(16, 16) / 1000
    donated = owned(x)
    assert_allclose(loaded(donated, w), np.tanh(x @ w) + x, rtol=1e-5)
    assert donated.is_deleted()


def test_a_truncated_executable_is_refused(layer):
    client = jax.devices()[0].client
    saved = client.serialize_executable(layer.runtime_executable())
    for size in [len(saved) - 50, saved.rindex(b"tenfold code")]:
        with pytest.raises(jax.errors.JaxRuntimeError, match="damaged|cut short"):
            client.deserialize_executable(saved[:size], jax.devices(), None)


def test_a_damaged_or_stale_executable_is_refused(layer):
    saved, *trees = serialize_executable.serialize(layer)

    def assert_refused(position, reason):
        changed = bytearray(saved)
        changed[position] ^= 1
        with pytest.raises(jax.errors.JaxRuntimeError, match=f"the saved code is {reason}"):
            serialize_executable.deserialize_and_load(
                bytes(changed), *trees, execution_devices=jax.devices()[:1]
            )

    mark = b"tenfold code"
    build = jax.devices()[0].client.platform_version.split("(")[-1].rstrip(")").encode()
    assert_refused(saved.index(mark), "damaged or not Tenfold's")
    assert_refused(saved.index(mark) + len(mark), "in format 3, not 2")
    assert_refused(saved.index(build), "for another build or CPU")
    assert_refused(saved.index(build) + len(build) - 1, "for another build or CPU")
    assert_refused(saved.index(b"tanh"), "damaged")
    assert_refused(saved.index(b"\x7fELF") + 100, "damaged")


def test_an_executable_of_xla_is_refused():
    x = jax.device_put(1.0, jax.devices("cpu")[0])
    foreign = jax.jit(jnp.negative).lower(x).compile().runtime_executable()
    saved = foreign.client.serialize_executable(foreign)
    with pytest.raises(jax.errors.JaxRuntimeError, match="not Tenfold's"):
        jax.devices()[0].client.deserialize_executable(saved, jax.devices()[:1], None)


# Signals, threads and forks.

COUNTING_LOOP = """
    import os, signal, threading, jax, pytest

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts without it.

    def interrupt_soon():
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()

    @jax.jit
    def count(limit):  # Never reaches a limit above 2**24, where a float stops growing.
        return jax.lax.while_loop(lambda x: x < limit, lambda x: x + 1, 0.0)

    assert count(3.0) == 3
"""


def test_ctrl_c_stops_a_loop(run_python):
    script = """
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            interrupt_soon()
            count(1e9)
        assert count(5.0) == 5
        signal.signal(signal.SIGINT, signal.default_int_handler)  # As a notebook does.
        threading.Event().wait(0.05)
    """
    run_python(COUNTING_LOOP + script)


def test_a_users_signal_handler_keeps_its_meaning(run_python):
    script = """
    def signal_self():
        os.kill(os.getpid(), signal.SIGINT)

    def step(_, x):
        jax.debug.callback(signal_self)
        return x + 1

    calls = []
    for handler in (lambda *_: calls.append(1), signal.SIG_IGN):
        signal.signal(signal.SIGINT, handler)
        assert jax.lax.fori_loop(0, 3, step, 0) == 3
    assert len(calls) == 3
    """
    run_python(COUNTING_LOOP + script)


def test_many_threads_compile_run_and_donate():
    shared = owned(counting(10_000))

    def work(number):
        step = jax.jit(lambda total, x: total + x + number, donate_argnums=0)
        total = np.zeros(10_000, np.float32)
        for _ in range(100):
            total = step(total, shared)
        return np.asarray(total)

    with ThreadPoolExecutor(8) as pool:
        for number, total in enumerate(pool.map(work, range(8))):
            assert_array_equal(total, 100 * (counting(10_000) + number))


def test_a_forked_child_runs_what_its_parent_compiled(run_python):
    script = """
        import os, jax, numpy as np
        x = np.ones((1000, 1000), np.float32)
        double = jax.jit(lambda x: x * 2)
        assert np.all(np.asarray(double(x)) == 2)
        if (child := os.fork()) == 0:
            os._exit(int(np.asarray(double(2 * x)).mean()))
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 4
        assert np.all(np.asarray(double(x)) == 2)
    """
    run_python(script, TENFOLD_THREADS=2)


def test_subnormals_are_flushed_on_request():
    x = np.float32(2.0**-70)
    assert np.asarray(jax.jit(jnp.square)(x)) == 2.0**-140
    flushing = jax.jit(jnp.square, compiler_options={"tenfold_flush_subnormals": True})
    assert np.asarray(flushing(x)) == 0
    with pytest.raises(jax.errors.JaxRuntimeError, match="True or False"):
        jax.jit(jnp.square, compiler_options={"tenfold_flush_subnormals": "yes"})(x)
    with pytest.raises(jax.errors.JaxRuntimeError, match="'tenfold_flush'"):
        jax.jit(jnp.square, compiler_options={"tenfold_flush": True})(x)


def test_only_xlas_compiler_options_are_ignored():
    assert jax.jit(jnp.square, compiler_options={"xla_embed_ir_in_executable": True})(3) == 9
    with pytest.raises(jax.errors.JaxRuntimeError, match="No such compile option: 'fast'"):
        jax.jit(jnp.square, compiler_options={"fast": True})(3)


def test_tenfold_is_named_where_jax_takes_the_cpu():
    with jax.default_device("tenfold"):
        assert (jnp.ones(2) + 1).device == jax.devices("tenfold")[0]
    assert jnp.asarray(counting(3), copy=False).tolist() == [0, 1, 2]


@pytest.mark.skipif(jax.__version_info__ < (0, 12), reason="this JAX has neither")
def test_pinned_refs_and_the_unsigned_float():
    @jax.jit
    def increment(x):
        ref = jax.new_ref(x, pin=True)
        ref[...] += 1
        return jax.freeze(ref)

    assert increment(counting(3)).tolist() == [1, 2, 3]
    doubled = jnp.asarray([0, 3, 4e4], ml_dtypes.float8_e5m3fnu) * 2
    assert np.asarray(doubled, float).tolist() == [0, 6, 81920]


@pytest.mark.parametrize(
    ("setting", "variable", "count"),
    [
        ("jax.config.update('jax_num_cpu_devices', 3)", None, 3),
        ("os.environ['XLA_FLAGS'] = '--xla_force_host_platform_device_count=5'", None, 5),
        ("jax.config.update('jax_num_cpu_devices', 3)", 2, 2),
    ],
)
def test_devices_are_asked_for_as_on_the_cpu(run_python, setting, variable, count):
    script = f"import os, jax; {setting}; print(jax.default_backend(), jax.device_count())"
    assert run_python(script, TENFOLD_DEVICES=variable).stdout == f"tenfold {count}\n"
