"""What test_processes.py runs on two ranks with two devices each. It prints each check's name."""

import ctypes
import os

import jax
import numpy as np
import pytest
from jax import P, lax
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding
from numpy.testing import assert_array_equal

# MPI is running already, as after importing mpi4py, and the processes are not in the ranks' order.
THREAD_MULTIPLE = 3
mpi = ctypes.CDLL("libmpi.so", ctypes.RTLD_GLOBAL)
mpi.MPI_Init_thread(None, None, THREAD_MULTIPLE, ctypes.byref(ctypes.c_int()))
PROCESS = 1 - int(os.environ["OMPI_COMM_WORLD_RANK"])
jax.distributed.initialize(process_id=PROCESS)

IN_ORDER = Mesh(jax.devices(), "i")
SHUFFLED = Mesh(np.array(jax.devices())[[2, 0, 3, 1]], "i")
X = np.arange(16 * 8, dtype=np.float32).reshape(16, 8) * 7 % 23
QUARTERS = X.reshape(4, 4, 8)


def assert_shards_equal(result, expected):
    assert result.shape == expected.shape and result.addressable_shards
    for shard in result.addressable_shards:
        assert_array_equal(shard.data, expected[shard.index])


def assert_maps_to(function, expected, x=X, mesh=SHUFFLED):
    placed = jax.make_array_from_callback(x.shape, NamedSharding(mesh, P("i")), x.__getitem__)
    mapped = jax.shard_map(function, mesh=mesh, in_specs=P("i"), out_specs=P("i"), check_vma=False)
    assert_shards_equal(jax.jit(mapped)(placed), np.concatenate(expected))


def check_devices():
    assert (jax.process_index(), jax.process_count()) == (PROCESS, 2)
    assert [(d.id, d.process_index) for d in jax.devices()] == [(0, 0), (1, 0), (2, 1), (3, 1)]
    assert [d.id for d in jax.local_devices()] == [2 * PROCESS, 2 * PROCESS + 1]
    assert [d.local_hardware_id for d in jax.local_devices()] == [0, 1]
    assert (jax.numpy.arange(3) + PROCESS).devices() == {jax.local_devices()[0]}


def check_reductions():
    assert_maps_to(lambda x: lax.psum(x, "i"), [QUARTERS.sum(0)] * 4)
    assert_maps_to(
        lambda x: lax.pmax(x, "i", axis_index_groups=[[0, 3], [1, 2]]),
        np.maximum(QUARTERS, QUARTERS[::-1]),
    )
    assert_maps_to(
        lambda x: lax.psum_scatter(x, "i", scatter_dimension=1, tiled=True),
        np.split(QUARTERS.sum(0), 4, axis=1),
    )
    large = np.random.default_rng(0).integers(0, 1000, (4, 300_001), np.int32)
    assert_maps_to(lambda x: lax.psum(x, "i"), [large.sum(0, keepdims=True)] * 4, large)


def check_copies():
    assert_maps_to(lambda x: lax.all_gather(x, "i", tiled=True), [X] * 4)
    assert_maps_to(lambda x: lax.all_to_all(x, "i", 1, 0, tiled=True), np.split(X, 4, axis=1))
    assert_maps_to(lambda x: lax.pbroadcast(x, "i", source=2), [QUARTERS[2]] * 4)
    ring = [(0, 1), (1, 2), (2, 3), (3, 0)]
    assert_maps_to(lambda x: lax.ppermute(x, "i", ring), np.roll(QUARTERS, 1, 0), mesh=IN_ORDER)
    assert_maps_to(lambda x: x + lax.axis_index("i"), QUARTERS + np.arange(4)[:, None, None])


def check_a_collective_between_send_and_receive():
    def function(x):
        pairs = [(0, 1), (1, 2), (2, 3)]
        token = lax.psend(x, "i", pairs)
        return lax.psum(x, "i") + lax.precv(token, jax.typeof(x), "i", pairs)

    large = np.random.default_rng(0).integers(0, 1000, (4, 100_000), np.int32)
    for x in (X, large):
        parts = np.stack(np.split(x, 4))
        assert_maps_to(function, parts.sum(0) + [0 * parts[0], *parts[:3]], x)


def check_constants_may_differ():
    expected = 1 + QUARTERS[:2].sum(0) * 1 + QUARTERS[2:].sum(0) * 2
    assert_maps_to(lambda x: 1 + lax.psum(x * (PROCESS + 1), "i"), [expected] * 4, mesh=IN_ORDER)


def check_multihost_utilities():
    assert_array_equal(multihost_utils.process_allgather(QUARTERS[PROCESS]), QUARTERS[:2])
    assert_array_equal(multihost_utils.broadcast_one_to_all(QUARTERS[PROCESS]), QUARTERS[0])
    multihost_utils.sync_global_devices("here")


def check_global_arrays():
    rows = NamedSharding(IN_ORDER, P("i"))
    x = jax.make_array_from_process_local_data(rows, np.split(X, 2)[PROCESS])
    assert not x.is_fully_addressable
    assert_array_equal(multihost_utils.process_allgather(x, tiled=True), X)
    assert float(x.sum()) == X.sum()
    columns = NamedSharding(IN_ORDER, P(None, "i"))
    assert_shards_equal(jax.device_put(X, columns), X)
    assert_shards_equal(jax.device_put(x, columns), X)


def check_moving_an_array_to_another_process_is_refused():
    first, second = (NamedSharding(Mesh(half, "i"), P()) for half in np.split(IN_ORDER.devices, 2))
    x = jax.make_array_from_callback(X.shape, first, X.__getitem__, X.dtype)
    with pytest.raises(ValueError, match="cross-host"):
        jax.device_put(x, second)


for name, check in list(globals().items()):
    if name.startswith("check_"):
        check()
        print(f"{name} passed", flush=True)
jax.distributed.shutdown()
assert mpi.MPI_Finalize() == 0
