"""Views and writes mean what they do in NumPy, eagerly and under jit."""

import operator
import os
import random

import numpy as np
import pytest

import tenfold
import tenfold.array as xp

SEEDS = range(int(os.environ.get("TENFOLD_SEEDS", 150)))
OPERATORS = [operator.iadd, operator.isub, operator.imul]


def random_slice(rng, length):
    start, stop = sorted(rng.choices(range(length + 1), k=2))
    return rng.choice(
        [slice(None), slice(start, stop + 1), slice(None, None, -1), slice(start, None, 2)]
        + [slice(stop, None, -2), slice(start, stop)]
    )


def random_key(rng, shape, may_copy):
    """A function of the arguments that hold indices, which `jit` traces."""
    entries = []
    for length in shape[: rng.randint(0, len(shape))]:
        kind = rng.random() if length else 1
        if kind < 0.2:
            entries.append(rng.randrange(-length, length))
        elif kind < 0.35 and length > 1:
            entries.append("traced")
        elif kind < 0.45 and may_copy and all(type(entry) is slice for entry in entries):
            entries.append(np.array(rng.sample(range(length), rng.randint(1, length))))
        else:
            entries.append(random_slice(rng, length))
    if rng.random() < 0.3:
        entries.insert(
            rng.randint(0, len(entries)), rng.choice([None, ...]) if not entries else None
        )
    return lambda i: tuple(i if isinstance(entry, str) else entry for entry in entries)


def random_shape(rng, size):
    shape = []
    while len(shape) < 2 and rng.random() < 0.7:
        shape.append(rng.choice([n for n in range(1, size + 1) if size % n == 0] or [1]))
        size //= shape[-1]
    return (*shape, size)


def row_major(library, x):
    """NumPy's new arrays may keep their operands' order of axes."""
    return np.asarray(x, order="C") if library is np and isinstance(x, np.ndarray) else x


def random_step(rng, arrays):
    """A function that appends to a list of arrays, or changes one."""
    k, other = rng.randrange(len(arrays)), rng.randrange(len(arrays))
    shape, number, update = arrays[k].shape, rng.randint(2, 5), rng.choice(OPERATORS)
    basic, key = random_key(rng, shape, False), random_key(rng, shape, True)
    axes = rng.sample(range(len(shape)), len(shape))
    new_shape, part = random_shape(rng, arrays[k].size), rng.choice(["real", "imag"])

    def total(library, a):
        return library.sum(library.real(a[other])) % 7

    def update_part(library, a, i):
        a[k][key(i)] = update(a[k][key(i)], number)

    def update_whole(library, a, i):
        a[k] = update(a[k], number)

    def add_own_flip(library, a, i):
        a[k] += library.flip(a[k])

    views = [
        lambda library, x, i: x[basic(i)],
        lambda library, x, i: row_major(library, x[key(i)].copy()),
        lambda library, x, i: library.permute_dims(x, axes),
        lambda library, x, i: x.T,
        lambda library, x, i: library.reshape(x, new_shape),
        lambda library, x, i: library.flip(x, axis=axes[0] if axes else None),
        lambda library, x, i: library.expand_dims(x, axis=0),
        lambda library, x, i: library.squeeze(x),
        lambda library, x, i: getattr(x, part if x.dtype.kind == "c" else "real"),
        lambda library, x, i: library.asarray(x),
        lambda library, x, i: x,
        lambda library, x, i: row_major(library, x + 1),
        lambda library, x, i: row_major(
            library, library.roll(x, 0).copy() if x.ndim == 0 else library.roll(x, 0, axis=0)
        ),
    ]
    if rng.random() < 0.55:
        view = rng.choice(views)
        return lambda library, a, i: a.append(view(library, a[k], i))
    if isinstance(arrays[k], np.generic):
        return update_whole
    return rng.choice(
        [update_part, update_whole, add_own_flip]
        + [lambda library, a, i: a[k].__setitem__(key(i), total(library, a))]
    )


def inputs():
    grid = np.arange(24.0).reshape(2, 3, 4)
    return [grid, (np.arange(6) * (1 + 2j)).reshape(2, 3), np.arange(30.0).reshape(5, 6).T[::2]]


def random_program(seed):
    rng, arrays, steps = random.Random(seed), inputs(), []
    for _ in range(rng.randint(3, 14)):
        steps.append(random_step(rng, arrays))
        steps[-1](np, arrays, 1)

    def program(library, given, i):
        arrays = list(given)
        for step in steps:
            step(library, arrays, i)
        return arrays

    return program


def assert_same(got, expected):
    for ours, theirs in zip(got, expected, strict=True):
        np.testing.assert_array_equal(np.asarray(ours), theirs, strict=True)


@pytest.mark.parametrize("mode", ["eager", "jit"])
def test_random_views_and_writes(mode, monkeypatch):
    for seed in SEEDS:
        program = random_program(seed)
        theirs, ours = inputs(), inputs()
        expected = program(np, theirs, -2)
        if mode == "eager":
            got = program(xp, [xp.asarray(x) for x in ours], -2)
        else:
            got = tenfold.jit(lambda given, i, run=program: run(xp, given, i))(ours, -2)
        print("seed", seed)
        assert_same([*got, *ours], [*expected, *theirs])
        # The results still share memory as NumPy's do.
        for number, (x, y) in enumerate(zip(got, expected)):
            if y.ndim:
                x[...] = y[...] = number
                assert_same([*got, *ours], [*expected, *theirs])


both_ways = pytest.mark.parametrize("wrap", [tenfold.jit, lambda f: f], ids=["jit", "eager"])


@both_ways
def test_an_update_keeps_type_and_shape_or_is_refused(wrap):
    def add(x, y):
        x += y
        return x

    single = xp.ones(2, dtype=xp.float32)
    assert wrap(add)(single, xp.ones(2)) is single
    assert (single.dtype, single.tolist()) == (xp.float32, [2, 2])
    with pytest.raises(TypeError, match="write x = x \\+ y"):
        wrap(add)(xp.arange(2), 0.5)
    with pytest.raises(ValueError, match="write x = x \\+ y"):
        wrap(add)(single, xp.ones((3, 2)))


@both_ways
def test_read_only_memory_is_refused(wrap):
    def clear(x):
        x[0] = 0

    frozen = np.ones(2)
    wrap(clear)(xp.asarray(frozen))
    frozen.flags.writeable = False
    for action in (
        lambda: wrap(clear)(xp.asarray(frozen)),
        lambda: wrap(lambda x: clear(xp.broadcast_to(x, (2, 2))))(xp.ones(2)),
        lambda: wrap(lambda x: clear(xp.linalg.diagonal(x)))(xp.ones((2, 2))),
    ):
        with pytest.raises(ValueError, match="read-only"):
            action()


@both_ways
def test_a_scalar_never_changes_but_an_array_without_axes_does(wrap):
    def increment(x):
        x += 1
        return x

    scalar, array = xp.sum(xp.ones(2)), xp.asarray(2.0)
    assert [float(wrap(increment)(x)) for x in (scalar, array, array)] == [3, 3, 4]
    assert (float(scalar), float(array)) == (2, 4)


@both_ways
def test_a_numpy_array_is_updated_with_an_array(wrap):
    def descend(weights, gradient):
        for w in weights:
            w -= gradient

    weights = [np.ones(2), np.zeros(2)]
    wrap(descend)(weights, xp.ones(2))
    assert np.array(weights).tolist() == [[0, 0], [-1, -1]]


def test_arguments_that_share_memory():
    @tenfold.jit
    def double_and_add(x, y):
        x *= 2
        return x + y

    x, grid = np.ones(2), np.ones((2, 2))
    assert double_and_add(x, np.ones(2)).tolist() == [3, 3]
    assert double_and_add(x, x).tolist() == [8, 8]
    assert double_and_add(x, np.ones(2)).tolist() == [9, 9]
    assert double_and_add(grid[:, 0], grid[:, 1]).tolist() == [3, 3]
    assert grid.tolist() == [[2, 1], [2, 1]]
    with pytest.raises(ValueError, match="overlaps"):
        double_and_add(grid[0], grid[:, 0])


@both_ways
def test_loops_and_branches_write_to_outer_arrays(wrap):
    def fill(grid, is_marked):
        column, first = grid[:, 1], grid[0]

        def mark():
            first[0] = -1

        def step(i):
            column[i] = column[i - 1] + 10
            xp.cond(is_marked & (i == 2), mark, lambda: None)
            return i + 1

        xp.while_loop(lambda i: i < 3, step, 1)
        return xp.sum(first)

    for is_marked, corner in (True, -1), (False, 1):
        grid = np.ones((3, 2))
        assert float(wrap(fill)(xp.asarray(grid), xp.asarray(is_marked))) == corner + 1
        assert grid.tolist() == [[corner, 1], [1, 11], [1, 21]]


@both_ways
def test_a_loop_and_a_branch_have_their_own_copies(wrap):
    def step(x):
        x += 1
        return x

    def run(x):
        xp.cond(xp.sum(x) < 5, lambda: x, lambda: -x)[0] = 7
        return xp.while_loop(lambda x: x[0] < 3, step, x)

    x = xp.zeros(2)
    assert (wrap(run)(x).tolist(), x.tolist()) == ([3, 3], [0, 0])


@both_ways
def test_scan_writes_to_the_rows_of_its_input(wrap):
    def step(count, row):
        row -= count
        return count + 1, None

    rows = xp.ones((3, 2))
    wrap(lambda rows: xp.scan(step, 0.0, rows))(rows)
    assert rows.tolist() == [[1, 1], [0, 0], [-1, -1]]


def test_writes_through_views_stay_in_place():
    def update(grid, i):
        grid.T[1:][::-1][i][2:4] = 1

    text = tenfold.jit(update).optimized_hlo(np.ones((50, 60)), 3)
    assert text.count("f64[50,60] ") == 2 and "dynamic-update-slice" in text


def test_assignments_to_the_containers_of_arguments():
    @tenfold.jit
    def step(state, log):
        state["w"] = state["w"] * 2
        log.append(xp.sum(state.pop("b")))

    state, log = {"w": np.ones(1), "b": np.ones(3)}, []
    tenfold.jit(lambda *args: step(*args))(state, log)
    step(state := state | {"b": np.ones(2)}, log)
    assert (list(state), state["w"].tolist(), list(map(float, log))) == (["w"], [4], [3, 2])


def test_an_object_file_cannot_write_to_its_arguments(tmp_path):
    def clear(x):
        x[0] = 0

    with pytest.raises(TypeError, match="return that"):
        tenfold.compile(tenfold.jit(clear), np.ones(2), name="clear", out=tmp_path)
