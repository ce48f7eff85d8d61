"""Reductions, searches, sorts and sets of tenfold.array, against NumPy."""

import warnings

import numpy as np
import pytest

import tenfold
import tenfold.array as xp

NAN, INF = np.nan, np.inf
SPECIAL = np.array([2, -0.0, NAN, INF, 0.0, -NAN, -3, 2, -INF, -0.0, 1e-310])
COMPLEX = np.array(
    [1 + 2j, complex(NAN, 1), 1 - 1j, complex(5, NAN), 1 + 2j, -4, complex(NAN, NAN), -0j, 0j]
)


def sample(shape, dtype, seed=0):
    """With many ties."""
    real, imag = np.random.default_rng(seed).integers(-4, 5, (2, *shape))
    kind = np.dtype(dtype).kind
    values = {"b": real > 0, "u": abs(real), "c": real + 0.5j * imag, "f": real / 4}.get(kind, real)
    return np.asarray(values).astype(dtype)


def assert_same(given, expected, roundings=0):
    given, expected = np.asarray(given), np.asarray(expected)
    if roundings and expected.dtype.kind in "fc":
        tolerance = roundings * np.finfo(expected.dtype).eps
        np.testing.assert_allclose(given, expected, rtol=tolerance, strict=True)
    else:
        np.testing.assert_array_equal(given, expected, strict=True)


def reference(name):
    """NumPy 2.0 has the running totals only under their older names."""
    ufunc = {"cumulative_sum": np.add, "cumulative_prod": np.multiply}.get(name)
    if hasattr(np, name):
        return getattr(np, name)

    def running(x, axis=0, dtype=None, include_initial=False):
        x = np.atleast_1d(x)
        x = np.insert(x, 0, ufunc.identity, axis) if include_initial else x
        return ufunc.accumulate(x, axis, dtype)

    return running


def check(name, *arrays, roundings=0, expected=None, **options):
    function = getattr(xp, name)
    if expected is None:
        with warnings.catch_warnings(action="ignore"):
            expected = reference(name)(*arrays, **options)
    assert_same(function(*arrays, **options), expected, roundings)
    assert_same(tenfold.jit(lambda *xs: function(*xs, **options))(*arrays), expected, roundings)


MOMENTS = ["mean", "var", "std"]
TOTALS = ["sum", "prod", "all", "any", "count_nonzero"]
EXTREMES = ["max", "min", "argmax", "argmin"]


@pytest.mark.parametrize("name", MOMENTS + TOTALS + EXTREMES)
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "float32"])
def test_reductions_of_each_kind(name, dtype):
    check(name, sample((3, 5), dtype), axis=-1, roundings=4)


@pytest.mark.parametrize("name", MOMENTS + TOTALS)
def test_reductions_of_complex_numbers_and_of_nothing(name):
    check(name, sample((2, 3, 4), "complex64"), axis=(2, 0), keepdims=True, roundings=8)
    check(name, np.zeros((0, 2)), axis=0)
    check(name, np.arange(3.0), axis=())


@pytest.mark.parametrize("name", MOMENTS + TOTALS + EXTREMES)
def test_reductions_of_special_values_and_scalars(name):
    check(name, np.array([[1, NAN, NAN], [-INF, -INF, -INF], [0, INF, INF]]), axis=1)
    check(name, np.array(2.5), keepdims=True)


@pytest.mark.parametrize("name", ["argmax", "argmin"])
@pytest.mark.parametrize("shape", [(6, 40), (6, 5000)])
def test_the_first_extreme_or_nan_is_found(name, shape):
    x = sample(shape, "float32")
    x[1, [17, 18, 33, -1]] = NAN
    x[2, 1:] = NAN
    x[3], x[4] = -INF, INF
    check(name, x, axis=1, keepdims=True)
    check(name, x.T.copy(), axis=0)
    check(name, x, keepdims=True)


def test_totals_take_the_type_asked_for():
    x = np.int8([100, 100, 3])
    check("sum", x, dtype=np.int8)
    check("prod", x, dtype=np.float32)
    check("cumulative_sum", x, dtype=np.int16)


def test_moments_are_accurate():
    check("var", 1e9 + np.arange(4.0), correction=1, expected=5 / 3)
    check("std", np.float16([-1000, 1000] * 40000), expected=np.float16(1000))
    check("mean", np.full(1 << 20, 0.1, np.float32), expected=np.float32(0.1), roundings=8)
    check("mean", np.array([complex(INF, 1), 3j]), expected=complex(INF, 2))


def test_a_variance_without_freedom_is_nan():
    check("var", np.array([1.0, 2.0]), correction=2, expected=NAN)


@pytest.mark.parametrize("name", ["cumulative_sum", "cumulative_prod"])
def test_running_totals(name):
    check(name, sample((3, 40), "int8"), axis=1)
    check(name, sample((4, 3), "complex64"), axis=0, include_initial=True, roundings=4)
    check(name, np.array([2, -0.0, INF, NAN, 1]))
    check(name, np.zeros((2, 0)), axis=-1, include_initial=True)
    check(name, np.array(True))


def test_differences():
    x = sample((4, 5), "int16")
    check("diff", x, n=2, axis=0)
    check("diff", x, n=7)
    check("diff", x, n=0)
    check("diff", x > 0)
    check("diff", x, prepend=np.int16(7), append=sample((4, 2), "float32"))


@pytest.mark.parametrize(
    "x",
    [
        SPECIAL,
        COMPLEX,
        np.tile(SPECIAL, 30).astype("float32"),
        SPECIAL.astype("float16"),
        sample((9, 4), "bool"),
        sample((300, 2), "uint8"),
        np.zeros((0, 2)),
    ],
    ids=lambda x: f"{x.dtype}{x.shape}",
)
def test_sorts_are_stable(x):
    order = np.argsort(x, axis=0, stable=True)
    check("argsort", x, axis=0, expected=order)
    assert np.asarray(xp.sort(x, axis=0)).tobytes() == np.take_along_axis(x, order, 0).tobytes()
    backward = len(x) - 1 - np.argsort(x[::-1], axis=0, stable=True)[::-1]
    check("argsort", x, axis=0, descending=True, expected=backward)
    check("sort", x, axis=0, descending=True, expected=np.take_along_axis(x, backward, 0))


@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted(side):
    for size in (0, 1, 2, 3, 4, 7, 8, 100):
        table = np.sort(sample((size,), "int32"))
        check("searchsorted", table, np.arange(-6, 6).reshape(3, 4) / 2, side=side)
    check("searchsorted", np.sort(SPECIAL), SPECIAL, side=side)
    check("searchsorted", np.sort(COMPLEX), COMPLEX, side=side)
    check("searchsorted", SPECIAL, 2, side=side, sorter=np.argsort(SPECIAL))
    check("searchsorted", np.arange(3), np.arange(0), side=side)


def test_isin():
    check("isin", SPECIAL, np.array([[0.0, NAN], [-INF, 7]]))
    check("isin", COMPLEX, COMPLEX[:3], invert=True)
    check("isin", sample((3, 4), "int8"), 2)
    check("isin", np.arange(3), np.arange(0), invert=True)
    many = np.random.default_rng(1).integers(0, 400_000, (2, 200_000))
    check("isin", *many)


@pytest.mark.parametrize(
    "x",
    [
        SPECIAL,
        COMPLEX,
        sample((20, 30), "int16"),
        sample((5,), "bool"),
        np.array(4),
        np.ones((0, 2)),
    ],
    ids=lambda x: f"{x.dtype}{x.shape}",
)
def test_results_whose_size_depends_on_data(x):
    expected = np.unique_all(x)
    assert_same(xp.unique_values(x), expected.values)
    for result in (xp.unique_all(x), xp.unique_counts(x), xp.unique_inverse(x)):
        for field, given in result._asdict().items():
            assert_same(given, getattr(expected, field))
    x = np.atleast_1d(x)
    for given, positions in zip(xp.nonzero(x), np.nonzero(x), strict=True):
        assert_same(given, positions)


@pytest.mark.parametrize("name", ["nonzero", "unique_all", "unique_values"])
def test_a_size_that_depends_on_data_cannot_be_traced(name):
    with pytest.raises(TypeError, match="outside jit"):
        tenfold.jit(getattr(xp, name))(SPECIAL)


GRID = np.ones((2, 3))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: xp.max(np.ones((2, 0)), axis=1), ValueError, "at least one element"),
        (lambda: xp.argmin(np.ones(0)), ValueError, "at least one element"),
        (lambda: xp.min(COMPLEX), TypeError, "real numbers"),
        (lambda: xp.sum(GRID, axis=2), IndexError, "axis 2"),
        (lambda: xp.mean(GRID, axis=(0, -2)), ValueError, "twice"),
        (lambda: xp.cumulative_sum(GRID), ValueError, "needs an axis"),
        (lambda: xp.diff(GRID, n=-1), ValueError, "negative"),
        (lambda: xp.sort(np.array(1)), IndexError, "axis -1"),
        (lambda: xp.nonzero(np.array(1)), ValueError, "scalar"),
        (lambda: xp.searchsorted(GRID, 1), ValueError, "one axis"),
        (lambda: xp.searchsorted(GRID[0], 1, side="up"), ValueError, "'left' or 'right'"),
        (lambda: xp.searchsorted(GRID[0], 1, sorter=GRID[0]), TypeError, "integers"),
        (lambda: xp.searchsorted(GRID[0], 1, sorter=np.arange(2)), ValueError, "shape"),
        (lambda: xp.searchsorted(GRID[0], 1, sorter=np.arange(1, 4)), tenfold.Error, "0 to 2"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
