"""Indexing gives what NumPy's does, eagerly and under jit."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tenfold
import tenfold.array as xp

UFUNCS = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
}


def same(actual, expected):
    assert isinstance(actual, xp.Array)
    assert_array_equal(np.asarray(actual), expected, strict=True)


def random_entry(rng, lengths, batch):
    """An entry for the first of these axes, and how many it takes."""
    length = lengths[0]
    kind = rng.choice(["int", "slice", "slice", "array", "array", "mask", "none", "flag"])
    if kind == "none":
        return None, 0
    if kind == "flag":
        return bool(rng.random() < 0.8), 0
    if kind == "mask":
        count = rng.integers(1, len(lengths) + 1)
        return rng.random(lengths[:count]) < 0.6, count
    if kind == "slice" or length == 0:
        start, stop = (rng.choice([None, None, rng.integers(-5, 6)]) for _ in range(2))
        return slice(start, stop, rng.choice([None, 1, 2, 3, -1, -2])), 1
    if kind == "int":
        return int(rng.integers(-length, length)), 1
    shape = [rng.choice([1, n, n]) for n in batch[rng.integers(len(batch) + 1) :]]
    return np.asarray(rng.integers(-length, length, shape), rng.choice(["i1", "i4", "i8"])), 1


def random_case(rng):
    while True:
        shape = tuple(rng.choice([0, 1, 2, 3, 4, 5], rng.integers(5), p=[0.03, 0.07] + [0.225] * 4))
        x = rng.integers(-9, 10, shape)
        batch, key, axis = rng.integers(1, 4, 2), [], 0
        while axis < len(shape) and rng.random() < 0.9:
            if rng.random() < 0.15 and not any(entry is ... for entry in key):
                entry, count = ..., rng.integers(len(shape) - axis)
            else:
                entry, count = random_entry(rng, shape[axis:], batch)
            key.append(entry)
            axis += count
        try:
            x[tuple(key)]
        except IndexError:
            continue
        return np.asarray(x), tuple(key)


@pytest.mark.parametrize("seed", range(80))
def test_random_keys(seed):
    rng = np.random.default_rng(seed)
    x, key = random_case(rng)
    shape = x[key].shape
    value = np.asarray(rng.integers(-9, 10, shape[rng.choice([0, 0, len(shape) // 2]) :]))
    method = rng.choice(list(UFUNCS))
    assigned, updated = x.copy(), x.copy()
    assigned[key] = value
    positions = np.arange(x.size).reshape(x.shape)[key]
    UFUNCS[method].at(updated.reshape(-1), positions.ravel(), np.broadcast_to(value, shape).ravel())

    def run(x, value, arguments):
        place = x.at[tuple(arguments.get(i, entry) for i, entry in enumerate(key))]
        return place.get(), place.set(value), getattr(place, method)(value)

    arguments = {
        i: entry
        for i, entry in enumerate(key)
        if np.asarray(entry).dtype.kind == "i" and rng.random() < 0.7
    }
    for function in [run, tenfold.jit(run)]:
        results = function(xp.asarray(x), value, arguments)
        for actual, expected in zip(results, [x[key], assigned, updated], strict=True):
            same(actual, expected)


def test_arrays_apart_in_the_key_come_first():
    x, i = np.arange(120).reshape(2, 3, 4, 5), np.array([1, 0, 1])
    keys = [np.s_[:, i, i], np.s_[:, i, :, i], np.s_[:, :, i, ..., i], np.s_[:, 0, None, i]]
    results = tenfold.jit(lambda x: [x[key] for key in keys])(x)
    for actual, key in zip(results, keys):
        same(actual, x[key])


def test_basic_indexing_is_a_view_and_assignment_reaches_the_buffer():
    buffer = np.arange(6.0)
    x = xp.asarray(buffer)
    assert np.shares_memory(np.asarray(x[::-2]), buffer)
    x[[1, 2]] = -1
    same(x, np.array([0.0, -1, -1, 3, 4, 5]))
    assert_array_equal(buffer, [0, -1, -1, 3, 4, 5])


def test_a_traced_scalar_index_is_a_dynamic_slice():
    @tenfold.jit
    def running_sums(x):
        def step(state):
            i, x = state
            return i + 1, x.at[i, 1:].add(x[i - 1, 1:])

        return xp.while_loop(lambda state: state[0] < x.shape[0], step, (1, x))[1]

    x = np.arange(12.0).reshape(4, 3)
    same(running_sums(x), np.hstack([x[:, :1], x[:, 1:].cumsum(0)]))
    text = running_sums.hlo(x)
    assert "dynamic-update-slice" in text and "gather" not in text and "scatter" not in text


@pytest.mark.parametrize("key", [3, -4, [0, 3], (0, 0), (..., ...), 1.0, "a", [0.5], [True]])
def test_bad_keys(key):
    for function in [lambda x: x[key], lambda x: x.at[key].set(0), lambda x: x.at[key].add(1)]:
        for run in [function, tenfold.jit(function)]:
            with pytest.raises(IndexError):
                run(xp.zeros(3))


@pytest.mark.parametrize("index", [3, -4, np.array([0, 3]), np.uint64(2**64 - 1)])
def test_a_traced_index_out_of_range_ends_the_call(index):
    for function in [lambda x, i: x[i], lambda x, i: x.at[i].set(1)]:
        with pytest.raises(tenfold.Error, match="out of range for an axis of length 3"):
            tenfold.jit(function)(np.zeros(3), index)


def test_traced_masks_update_with_a_scalar():
    @tenfold.jit
    def update(x, columns):
        y = xp.asarray(x, copy=True)
        y[y < 0] = 0
        return y, x.at[1:, columns].add(10), x.at[0, columns].divide(2)

    x, columns = np.array([[-1.0, np.nan, 2], [3, -4, 5]]), np.array([True, False, True])
    clipped, added, halved = update(x, columns)
    same(clipped, np.array([[0, np.nan, 2], [3, 0, 5]]))
    same(added, np.array([[-1, np.nan, 2], [13, -4, 15]]))
    same(halved, np.array([[-0.5, np.nan, 1], [3, -4, 5]]))


@pytest.mark.parametrize(
    "function, advice",
    [
        (lambda x, i: x[x > 0], r"where\(mask"),
        (lambda x, i: x.at[x > 0].set(x), r"where\(mask"),
        (lambda x, i: x[i : i + 2], r"x\[start \+ xp.arange\(n\)\]"),
    ],
)
def test_sizes_that_depend_on_data_say_what_to_do(function, advice):
    with pytest.raises(TypeError, match=advice):
        tenfold.jit(function)(np.zeros(3), 1)


def test_updates_keep_the_type():
    x = xp.asarray([5, 5], dtype=xp.int8)
    same(x.at[[0, 0]].min(np.array([300, 2])), np.array([2, 5], np.int8))
    same(x.at[0].set(2.5), np.array([2, 5], np.int8))
    with pytest.raises(TypeError, match="cannot hold"):
        x.at[0].add(0.5)
    with pytest.raises(TypeError, match="cannot hold"):
        x.at[0].divide(2)
    with pytest.raises(OverflowError):
        x.at[0].set(300)


def test_take():
    def run(lib, x, i):
        taken = [lib.take(x, i, axis=axis) for axis in (None, 0, -1)]
        return [*taken, lib.take_along_axis(x, i, axis=0), lib.take_along_axis(x, i[:1], axis=1)]

    x, i = np.arange(6.0).reshape(3, 2), np.array([[1, -2], [0, 0]])
    for results in [run(xp, x, i), tenfold.jit(lambda x, i: run(xp, x, i))(x, i)]:
        for actual, expected in zip(results, run(np, x, i), strict=True):
            same(actual, expected)
