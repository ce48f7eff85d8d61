"""examples/jax/parallel_transformer.py on the devices of one process, and its checkpoints."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import jax
import numpy as np
import pytest

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/jax/parallel_transformer.py"
model = SimpleNamespace(**runpy.run_path(str(EXAMPLE)))
# One layer has every kind of op. The sizes are such that a whole array is told by its axes.
SIZES = model.Sizes(batch=28, length=6, vocabulary=17, width=20, heads=4, hidden=44, layers=1)
STEPS = 3


def mesh_of(mode, count):
    return model.make_mesh(mode, jax.devices()[:count])


@pytest.fixture(scope="module")
def losses_on_one_device():
    losses = list(model.train(SIZES, mesh_of("one", 1), STEPS))
    on_xla = list(model.train(SIZES, model.make_mesh("one", jax.devices("cpu")), STEPS))
    np.testing.assert_allclose(losses, on_xla, rtol=1e-5)
    assert losses[-1] < 0.9 * losses[0]
    return losses


@pytest.mark.parametrize(
    ("mode", "count"), [("data", 2), ("data", 4), ("tensor", 2), ("tensor", 4), ("both", 4)]
)
def test_training_gives_the_losses_of_one_device(mode, count, losses_on_one_device):
    losses = list(model.train(SIZES, mesh_of(mode, count), STEPS))
    np.testing.assert_allclose(losses, losses_on_one_device, rtol=1e-5)


def shapes_on_a_device(mode):
    mesh = mesh_of(mode, 2)
    weights, batch = model.initial_weights(SIZES, mesh), model.make_batch(SIZES, mesh)
    text = model.compile_step(weights, batch, SIZES.layers).as_text()
    assert " gathers " not in text
    return {tuple(map(int, dims.split(","))) for dims in re.findall(r"\d\[([\d,]+)\]", text)}


def test_no_device_holds_a_whole_split_array():
    def has_whole_batch(shape):
        return SIZES.batch in shape or SIZES.batch * SIZES.length in shape

    def has_all_hidden_units(shape):
        return SIZES.hidden in shape

    def has_all_heads(shape):
        return {SIZES.heads, SIZES.width // SIZES.heads} <= set(shape)

    by_data, by_tensor = shapes_on_a_device("data"), shapes_on_a_device("tensor")
    assert any(map(has_whole_batch, by_tensor)) and not any(map(has_whole_batch, by_data))
    for is_whole in (has_all_hidden_units, has_all_heads):
        assert any(map(is_whole, by_data)) and not any(map(is_whole, by_tensor))


@pytest.mark.parametrize(("mode", "count"), [("tensor", 4), ("tensor", 2), ("one", 1)])
def test_orbax_restores_onto_any_number_of_devices(mode, count, tmp_path):
    orbax = pytest.importorskip("orbax.checkpoint")
    saved = model.initial_weights(SIZES, mesh_of("tensor", 4))
    expected = model.initial_weights(SIZES, mesh_of(mode, count))
    with orbax.StandardCheckpointer() as checkpointer:
        checkpointer.save(tmp_path / "model", saved)
        checkpointer.wait_until_finished()
        target = jax.tree.map(orbax.utils.to_shape_dtype_struct, expected)
        restored = checkpointer.restore(tmp_path / "model", target)
    for name, weight in expected.items():
        assert restored[name].sharding == weight.sharding
        np.testing.assert_array_equal(restored[name], weight)
