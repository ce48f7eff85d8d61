"""pmap, shard_map and sharded jit on the four devices of this process."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import io_callback
from jax.experimental.custom_partitioning import custom_partitioning
from jax.experimental.layout import Format, Layout
from jax.sharding import AxisType, Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from numpy.testing import assert_allclose, assert_array_equal

X = np.arange(64, dtype=np.float32).reshape(8, 8) % 11
QUARTERS = X.reshape(4, 2, 8)


def row():
    return Mesh(jax.devices(), "i")


def square():
    return Mesh(np.reshape(jax.devices(), (2, 2)), ("i", "j"))


def split(x, mesh, *axes):
    return jax.device_put(x, NamedSharding(mesh, P(*axes)))


def on_quarters(function):
    """Gives each device two rows, and joins the rows that they return."""
    return jax.jit(jax.shard_map(function, mesh=row(), in_specs=P("i"), out_specs=P("i")))


def assert_shards_equal(result, expected):
    """Looks at every device, where np.asarray would read one copy of each part."""
    assert result.shape == expected.shape
    for shard in result.addressable_shards:
        assert shard.data.devices() == {shard.device}
        assert_array_equal(shard.data, expected[shard.index])


def send_to_next(x):
    pairs = [(0, 1), (1, 2), (2, 3)]
    return lax.precv(lax.psend(x, "i", pairs), jax.typeof(x), "i", pairs)


COLLECTIVES = {
    "psum": (lambda x: lax.psum(x, "i"), [QUARTERS.sum(0)] * 4),
    "pmax": (lambda x: lax.pmax(x, "i"), [QUARTERS.max(0)] * 4),
    "all_gather": (lambda x: lax.all_gather(x, "i", tiled=True), [X] * 4),
    "psum_scatter": (
        lambda x: lax.psum_scatter(x, "i", scatter_dimension=1, tiled=True),
        np.split(QUARTERS.sum(0), 4, axis=1),
    ),
    "all_to_all": (lambda x: lax.all_to_all(x, "i", 1, 0, tiled=True), np.split(X, 4, axis=1)),
    "ppermute": (
        lambda x: lax.ppermute(x, "i", [(0, 1), (1, 2), (2, 3), (3, 0)]),
        np.roll(QUARTERS, 1, axis=0),
    ),
    "pbroadcast": (lambda x: lax.pbroadcast(x, "i", source=2), [QUARTERS[2]] * 4),
    "psend": (send_to_next, [0 * QUARTERS[0], *QUARTERS[:3]]),
    "axis_index": (lambda x: x + lax.axis_index("i"), QUARTERS + np.arange(4)[:, None, None]),
}


@pytest.mark.parametrize("name", COLLECTIVES)
def test_collective(name):
    function, expected = COLLECTIVES[name]
    assert_shards_equal(on_quarters(function)(X), np.concatenate(expected))


def test_pmap_with_groups_and_a_gradient():
    pairs = jax.pmap(lambda x: lax.psum(x, "i", axis_index_groups=[[0, 3], [1, 2]]), "i")
    assert_array_equal(pairs(QUARTERS), QUARTERS + QUARTERS[::-1])
    squares = jax.pmap(lambda x: lax.pmean(x * x, "i"), "i")
    assert_array_equal(jax.grad(lambda x: squares(x).sum())(QUARTERS), 2 * QUARTERS)


@pytest.mark.parametrize("ids", [(3, 1), (2, 0, 3, 1), (2,)])
def test_any_devices_in_any_order(ids):
    mesh = Mesh([jax.devices()[i] for i in ids], "i")
    number = jax.shard_map(
        lambda: lax.axis_index("i")[None], mesh=mesh, in_specs=(), out_specs=P("i")
    )
    shards = jax.jit(number)().addressable_shards
    assert {int(shard.data[0]): shard.device.id for shard in shards} == dict(enumerate(ids))
    assert_shards_equal(jax.jit(lambda x: x @ x)(split(X, mesh, "i")), X @ X)


@pytest.mark.parametrize("given", [P(), P("i"), P(None, "j"), P("j", "i"), P(("j", "i"))], ids=str)
@pytest.mark.parametrize("asked", [P(), P("j"), P("i", "j"), P(None, ("i", "j"))], ids=str)
def test_results_are_split_as_asked(given, asked):
    sharding = NamedSharding(square(), asked)
    result = jax.jit(lambda x: x @ x.T, out_shardings=sharding)(split(X, square(), *given))
    assert result.sharding == sharding
    assert_shards_equal(result, X @ X.T)


def test_a_free_result_follows_its_operand_or_a_constraint():
    def function(x):
        return x.T + 1, lax.with_sharding_constraint(x * 2, NamedSharding(square(), P(None, "j")))

    followed, constrained = jax.jit(function)(split(X, square(), "i"))
    assert followed.sharding.spec == P(None, "i")
    assert constrained.sharding.spec == P(None, "j")
    assert_shards_equal(followed, X.T + 1)
    assert_shards_equal(constrained, X * 2)


def test_a_free_result_that_cannot_be_split_evenly():
    assert_shards_equal(jax.jit(lambda x: x[:7] + 1)(split(X, row(), "i")), X[:7] + 1)


def test_explicit_axes_and_an_unreduced_result():
    mesh = jax.make_mesh((2, 2), ("i", "j"), axis_types=(AxisType.Explicit,) * 2)
    with jax.set_mesh(mesh):
        product = jax.jit(lambda a, b: jnp.dot(a, b, out_sharding=P("i", unreduced={"j"})))
        terms = product(split(X, mesh, "i", "j"), split(X, mesh, "j"))
        assert_array_equal(terms.addressable_shards[0].data, X[:4, :4] @ X[:4])
        assert_shards_equal(jax.reshard(terms, P("i")), X @ X)


def test_copies_between_devices():
    moved = split(split(X, row(), "i"), Mesh(jax.devices()[:1:-1], "i"), None, "i")
    assert_shards_equal(moved, X)
    assert_shards_equal(jax.device_put(moved, jax.devices()[1]), X)


def test_each_part_is_donated_in_place():
    x = split(X, row(), "i") + 0
    addresses = [shard.data.unsafe_buffer_pointer() for shard in x.addressable_shards]
    result = jax.jit(lambda x: x + 1, donate_argnums=0)(x)
    assert x.is_deleted()
    assert [shard.data.unsafe_buffer_pointer() for shard in result.addressable_shards] == addresses
    assert_shards_equal(result, X + 1)


def test_a_donated_part_is_too_small_for_a_whole_result():
    whole = NamedSharding(row(), P())
    add = jax.jit(lambda x: lax.with_sharding_constraint(x + 1, whole), donate_argnums=0)
    assert_shards_equal(add(split(X, row(), "i") + 0), X + 1)


def test_parts_have_the_layout_asked_for():
    by_columns = Format(Layout((1, 0)), NamedSharding(row(), P("i")))
    result = jax.jit(lambda x: x - x.sum(0), out_shardings=by_columns)(split(X, row(), "i"))
    assert result.format.layout.major_to_minor == (1, 0)
    assert_shards_equal(result, X - X.sum(0))


@pytest.mark.parametrize("size", [4, 32], ids=["generated", "lapack"])
def test_linear_algebra(size):
    matrices = np.random.default_rng(0).standard_normal((4, size, size), np.float32)
    matrices += size * np.eye(size, dtype=np.float32)
    for invert in (on_quarters(jnp.linalg.inv), jax.jit(jnp.linalg.inv)):
        assert_allclose(invert(split(matrices, row(), "i")), np.linalg.inv(matrices), atol=1e-6)


def test_custom_partitioning_runs_the_functions_body():
    double = custom_partitioning(lambda x: 2 * x)
    double.def_partition(partition=None, sharding_rule="i j -> i j")
    assert_shards_equal(jax.jit(double)(split(X, row(), "i")), 2 * X)


def test_the_text_says_where_an_array_is_gathered():
    text = jax.jit(lambda x: jnp.sort(x)).lower(split(X[0], row(), "i")).compile().as_text()
    (note,) = (line for line in text.splitlines() if line.startswith("//"))
    assert "test_devices.py" in note and "sort gathers" in note


@pytest.mark.parametrize("ordered", [False, True])
def test_callbacks_in_shard_map_run_on_every_device(ordered, capsys):
    seen = {}

    def function(x):
        index = lax.axis_index("i")
        jax.debug.print("device {}", index)
        io_callback(lambda i, part: seen.update({int(i): part}), None, index, x, ordered=ordered)
        return x + jax.pure_callback(np.flip, jax.ShapeDtypeStruct(x.shape, x.dtype), x)

    assert_shards_equal(on_quarters(function)(X), np.vstack(QUARTERS + QUARTERS[:, ::-1, ::-1]))
    assert_array_equal([seen[i] for i in range(4)], QUARTERS)
    printed = capsys.readouterr().out
    assert [printed.count(f"device {i}") for i in range(4)] == [1] * 4


@pytest.mark.parametrize("ordered", [False, True])
def test_other_callbacks_run_once_on_whole_arrays(ordered, capsys):
    seen = []

    def flip(x):
        seen.append(x)
        return np.flip(x)

    def function(x):
        like = jax.ShapeDtypeStruct(x.shape, x.dtype)
        jax.debug.print("sum {}", x.sum())
        return io_callback(flip, like, x, ordered=ordered) + jax.pure_callback(flip, like, x)

    assert_shards_equal(jax.jit(function)(split(X, row(), "i")), 2 * np.flip(X))
    assert_array_equal(seen, [X, X])
    assert capsys.readouterr().out == f"sum {X.sum()}\n"


def test_a_callback_does_not_see_the_callers_mesh():
    def function(x):
        return jax.pure_callback(jnp.negative, jax.ShapeDtypeStruct(x.shape, x.dtype), x)

    with jax.set_mesh(row()):
        eager = jax.shard_map(function, in_specs=P("i"), out_specs=P("i"))
        for run in (eager, jax.jit(eager)):
            assert_shards_equal(run(split(X, row(), "i")), -X)


@pytest.mark.parametrize("failing", [0, 3])
def test_an_error_on_one_device_ends_the_wait_of_the_others(failing):
    def refuse(index):
        if index == failing:
            raise ValueError(f"not on {index}")

    def function(x):
        io_callback(refuse, None, lax.axis_index("i"))
        return lax.psum(x, "i")

    with pytest.raises(jax.errors.JaxRuntimeError, match=f"ValueError: not on {failing}"):
        on_quarters(function)(X)
    assert_shards_equal(on_quarters(jnp.negative)(X), -X)


def test_a_collective_that_one_device_skips_is_an_error():
    def function(x):
        return lax.cond(lax.axis_index("i") == 1, lambda: x, lambda: x + lax.psum(x, "i"))

    with pytest.raises(jax.errors.JaxRuntimeError, match="device 1 has finished"):
        on_quarters(function)(X)


def test_ctrl_c_stops_every_device(run_python):
    script = """
        import jax, numpy as np, os, pytest, signal, threading

        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job lacks it.

        def count(limit):
            last = jax.lax.while_loop(lambda x: x < limit, lambda x: x + 1, 0 * limit)
            return jax.lax.psum(last, "i")

        counts = jax.pmap(count, "i")
        assert counts(np.float32([1, 2])).tolist() == [3, 3]
        for limits in ([1, 1e9], [1e9, 1]):  # Adding 1 never reaches 1e9 in single precision.
            with pytest.raises(KeyboardInterrupt):
                threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
                counts(np.float32(limits))
        assert counts(np.float32([3, 4])).tolist() == [7, 7]
    """
    run_python(script, TENFOLD_DEVICES=2)


def test_the_persistent_cache(tmp_path, run_python):
    script = """
        import jax, numpy as np

        mesh = jax.sharding.Mesh(jax.devices(), "i")
        x = jax.device_put(np.arange(4.0), jax.NamedSharding(mesh, jax.P("i")))
        events = []
        jax.monitoring.register_event_listener(lambda event, **_: events.append(event))
        result = jax.jit(lambda x: x - x.sum())(x)
        print("/jax/compilation_cache/cache_hits" in events, result.sharding == x.sharding, result)
    """
    settings = {
        "TENFOLD_DEVICES": 2,
        "JAX_COMPILATION_CACHE_DIR": tmp_path / "cache",
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": 0,
    }
    assert run_python(script, **settings).stdout == "False True [-6. -5. -4. -3.]\n"
    assert run_python(script, **settings).stdout == "True True [-6. -5. -4. -3.]\n"


def test_an_array_is_made_before_two_collectives_and_read_after_them():
    def step(x, state):
        h = jnp.tanh(x - x.mean() + 1)
        loss = lax.pmean((h * h).mean(), "d")
        return loss, h + lax.ppermute(state, "d", [(i, (i + 1) % 4) for i in range(4)])

    ones = np.ones((4, 512, 256), np.float32)
    state = ones * np.float32([1, 2, 3, 4])[:, None, None]
    loss, y = jax.pmap(step, "d")(ones, state)
    assert_allclose(loss, [np.tanh(1) ** 2] * 4, rtol=1e-5)
    assert_allclose(y, np.tanh(1) + np.roll(state, 1, 0), rtol=1e-6)
