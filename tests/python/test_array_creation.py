"""The ops that make and rearrange arrays give what NumPy's do, eagerly and under jit."""

import array

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tenfold
import tenfold.array as xp

CUBE = np.arange(24.0).reshape(2, 3, 4)
CUBE[0, 1, 2] = np.nan

CASES = {
    "full": lambda m, x: [m.full((2, 1), v) for v in (True, 3, -0.0, 1j, x[0, 0, 1])],
    "filled": lambda m, x: [m.zeros((0, 2)), m.ones(3, dtype=m.bool), m.ones((), dtype=m.uint8)],
    "like": lambda m, x: [m.zeros_like(x), m.ones_like(x, dtype=m.int8), m.full_like(x, 7)],
    "arange": lambda m, x: [m.arange(4), m.arange(5, -3, -3), m.arange(3, 1), m.arange(0, 1, 0.25)],
    "arange types": lambda m, x: [m.arange(250, 3, -100, dtype=t) for t in (m.uint8, m.float32)],
    "linspace": lambda m, x: [m.linspace(-1, 2j, n) for n in (0, 1, 5)],
    "linspace of integers": lambda m, x: [m.linspace(-3, 3, 4, endpoint=False, dtype=m.int32)],
    "eye": lambda m, x: [m.eye(3), m.eye(2, 4, k=1, dtype=m.bool), m.eye(0), m.eye(2, k=-5)],
    "triangles": lambda m, x: [m.tril(x), m.triu(x, k=2), m.tril(x, k=-1)],
    "meshgrid": lambda m, x: m.meshgrid(x[0, 0], x[0, :, 0], x[:, 0, 0]),
    "meshgrid ij": lambda m, x: m.meshgrid(x[0, 0], x[0, :, 0], indexing="ij"),
    "nested lists": lambda m, x: [m.asarray([[x[0, 0, 1], 2], (True, x[1, 1, 1])])],
    "lists of rows": lambda m, x: [m.asarray([x[1, 0], [1, 2, 3, 4]], dtype=m.int16)],
    "lists as operands": lambda m, x: [
        m.add([[x[0, 0, 1], 2.5], (True, x[1, 1, 1])], [x[0, 0, 0]])
    ],
    "reshape": lambda m, x: [m.reshape(x, (-1, 6)), m.reshape(x[:0], (3, 0))],
    "axes": lambda m, x: [m.permute_dims(x, (2, 0, -2)), m.moveaxis(x, (0, 1), (-1, 0))],
    "thin axes": lambda m, x: [m.expand_dims(x, (-1, 1)), m.squeeze(x[:1, :, :1], axis=2)],
    "broadcast": lambda m, x: [m.broadcast_to(x[:, :1], (2, 2, 0, 4)), *m.broadcast_arrays(x, 1)],
    "concat": lambda m, x: [m.concat([x, x[:, :0], x > 3], axis=1), m.concat([x, x[0]], axis=None)],
    "stack": lambda m, x: [m.stack([x, x > 3], axis=-2)],
    "unstack": lambda m, x: xp.unstack(x, axis=1) if m is xp else x.swapaxes(0, 1),
    "flip": lambda m, x: [m.flip(x), m.flip(x, axis=-2), m.flip(x[0, 0, 0])],
    "roll": lambda m, x: [m.roll(x, 5), m.roll(x, (-1, 9), axis=(1, 2)), m.roll(x[:0], 1, axis=0)],
    "tile": lambda m, x: [m.tile(x, (2, 1)), m.tile(x[0], (2, 1, 3)), m.tile(x, (0,))],
    "repeat": lambda m, x: [m.repeat(x, 2), m.repeat(x, np.array([2, 0, 1]), axis=1)],
    "pad": lambda m, x: [m.pad(x, 1), m.pad(x[0], [(0, 2), (1, 0)], constant_values=-1)],
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_against_numpy(case):
    for results in [case(xp, xp.asarray(CUBE)), tenfold.jit(lambda x: case(xp, x))(CUBE)]:
        for actual, expected in zip(results, case(np, CUBE), strict=True):
            assert isinstance(actual, xp.Array)
            assert_array_equal(np.asarray(actual), expected, strict=True)


def test_inexact_steps_are_the_same_eagerly_and_under_jit():
    def make(m):
        return [m.arange(1, 70, 0.1), m.linspace(0.1, 9.7, 700), m.linspace(0.3, 1.1, 8)]

    for eager, compiled, expected in zip(make(xp), tenfold.jit(lambda: make(xp))(), make(np)):
        assert_array_equal(np.asarray(eager), np.asarray(compiled))
        assert_allclose(np.asarray(eager), expected, rtol=4e-16)


def test_traced_arrays_are_no_large_constants():
    @tenfold.jit
    def make():
        return xp.zeros(999), xp.arange(999), xp.linspace(0, 1, 999), xp.tril(xp.eye(999))

    constants = [line for line in make.hlo().splitlines() if " constant(" in line]
    assert constants and all("[] constant(" in line for line in constants)


@pytest.mark.parametrize("convert", [xp.asarray, xp.from_dlpack])
def test_memory_is_shared_unless_a_copy_is_asked_for(convert):
    for source in [CUBE, CUBE[::-1, 1], xp.asarray(CUBE)]:
        for copy in [None, False, True]:
            assert np.shares_memory(np.asarray(convert(source, copy=copy)), CUBE) == (not copy)


def test_buffers():
    buffer = array.array("i", [1, 2])
    x = xp.asarray(buffer, copy=False)
    buffer[0] = 5
    assert_array_equal(np.asarray(x), np.array([5, 2], np.int32), strict=True)
    assert_array_equal(np.asarray(xp.asarray(np.array([1, 2], ">i4")) + 1), [2, 3])


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda x: xp.asarray([1], copy=False), ValueError, "no memory to share"),
        (lambda x: xp.asarray(x, dtype=xp.int8, copy=False), ValueError, "needs a copy"),
        (lambda x: xp.asarray(["a"]), TypeError, "must be bool"),
        (lambda x: xp.asarray(object()), TypeError, "cannot be made"),
        (lambda x: xp.zeros((2, -1)), ValueError, "negative"),
        (lambda x: xp.full(2, 300, dtype=xp.int8), OverflowError, "300"),
        (lambda x: xp.arange(0, 1, 0), ValueError, "zero"),
        (lambda x: xp.arange(300, dtype=xp.uint8), OverflowError, "does not fit"),
        (lambda x: xp.tril(x[0, 0]), ValueError, "two axes"),
        (lambda x: xp.reshape(x, (5, -1)), ValueError, "cannot be reshaped"),
        (lambda x: xp.concat([x, x[0]]), ValueError, "may differ only"),
        (lambda x: xp.stack([]), ValueError, "no arrays"),
        (lambda x: xp.squeeze(x, 0), ValueError, "length one"),
        (lambda x: xp.permute_dims(x, (0, 1)), ValueError, "each of 3"),
        (lambda x: xp.repeat(x, -1), ValueError, "zero or more"),
        (lambda x: xp.pad(x, -1), ValueError, "pad_width"),
    ],
)
def test_errors(call, error, message):
    for run in [call, tenfold.jit(call)]:
        with pytest.raises(error, match=message):
            run(xp.asarray(CUBE))


def test_sizes_that_depend_on_data_say_what_to_do():
    with pytest.raises(TypeError, match=r"start \+ step \* arange"):
        tenfold.jit(lambda n: xp.arange(n))(3)
    with pytest.raises(TypeError, match="Give repeats as an int"):
        tenfold.jit(lambda n: xp.repeat(CUBE, n))(3)
