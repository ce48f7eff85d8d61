"""The elementwise ops and type promotion of tenfold.array, beside NumPy."""

import itertools
import math

import numpy as np
import pytest

import tenfold
import tenfold.array as xp
from tenfold import dispatch

FLOATS = np.array(
    [-np.inf, -7.5, -2.5, -1, -0.3, -0.0, 0, 5e-324, 0.1, 1, 2.5, 700, np.inf, np.nan]
)
INTEGERS = np.array([-128, -7, -1, 0, 1, 3, 7, 127], np.int8)
COMPLEX = np.array([-2.5 + 0.5j, -0.3 - 4j, 0.1 + 0.2j, 3.5 - 1.5j])

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def assert_same(result, expected):
    result = np.asarray(result)
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind in "fc":
        np.testing.assert_allclose(result, expected, rtol=8 * np.finfo(expected.dtype).eps)
    else:
        np.testing.assert_array_equal(result, expected)


def ours(apis):
    return sorted(api.__name__ for api in apis if api.__module__ == "tenfold.array")


@pytest.mark.parametrize("name", ours(dispatch.unary_elementwise_apis()))
def test_unary_ops(name):
    x = INTEGERS if name == "bitwise_invert" else FLOATS
    extra = {"clip": (-1, 2), "astype": (np.float32,), "full_like": (3,)}.get(name, ())
    reference = np.zeros_like if name == "empty_like" else getattr(np, name)
    assert_same(getattr(xp, name)(x, *extra), reference(x, *extra))


@pytest.mark.parametrize(
    "name", ["abs", "conj", "exp", "log2", "log10", "round", "sign", "square", "isfinite"]
)
def test_complex_unary_ops(name):
    assert_same(getattr(xp, name)(COMPLEX), getattr(np, name)(COMPLEX))


def test_complex_expm1_of_either_zero_is_the_positive_one():
    result = np.asarray(xp.expm1([complex(-0.0, 0), 0j])).view(float)
    assert not result.any() and not np.signbit(result).any()


@pytest.mark.parametrize("name", ours(dispatch.binary_elementwise_apis()))
def test_binary_ops(name):
    values = INTEGERS if name.startswith("bitwise") else FLOATS
    if name == "floor_divide":
        values = FLOATS[np.isfinite(FLOATS) & (FLOATS != 5e-324)]
    x1, x2 = values[:, None], values[values >= 0] if "shift" in name else values
    assert_same(getattr(xp, name)(x1=x1, x2=x2), getattr(np, name)(x1, x2))


@pytest.mark.parametrize("name", ["floor_divide", "remainder", "multiply", "maximum", "less"])
@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_integer_ops(name, dtype):
    x = INTEGERS.astype(dtype)
    assert_same(getattr(xp, name)(x[:, None], x), getattr(np, name)(x[:, None], x))


def test_signs_of_zero():
    x1, x2 = np.array([0.0, -0.0, 4, -4])[:, None], np.array([2.0, -2])
    for name in ("remainder", "floor_divide", "copysign"):
        assert_same(xp.signbit(getattr(xp, name)(x1, x2)), np.signbit(getattr(np, name)(x1, x2)))


def test_logarithms_of_whole_powers_are_exact():
    exponents = np.arange(-1074.0, 1024)
    assert xp.log2(2.0**exponents).tolist() == exponents.tolist()
    assert xp.log10(np.array([10**n for n in range(23)], float)).tolist() == list(range(23))


def test_promotion_is_numpys():
    dtypes = [xp.bool, xp.int8, xp.uint8, xp.int64, xp.float16, xp.float32, xp.complex64]
    others = [*(np.ones(2, dtype) for dtype in dtypes), True, 2, 2.0, 2j, np.float64(2)]
    pairs = list(itertools.product([np.ones(2, dtype) for dtype in dtypes], others))
    results = tenfold.jit(lambda pairs: [x + y for x, y in pairs])(pairs)
    for (x, y), result in zip(pairs, results):
        assert_same(result, x + y)
        assert xp.result_type(xp.asarray(x), y) == result.dtype


def test_arithmetic_on_numbers_keeps_yielding():
    result = tenfold.jit(lambda x, step: x * (step / 2 + 1))(np.ones(2, np.float32), 3)
    assert_same(result, np.full(2, 2.5, np.float32))


def test_a_python_int_never_wraps():
    x = xp.asarray(INTEGERS)
    with pytest.raises(tenfold.Error, match="out of range for int8"):
        x // 300
    with pytest.raises(OverflowError, match="300"):
        tenfold.jit(lambda x: x // 300)(x)
    assert (x < 300).all() and tenfold.jit(lambda x: x > -300)(x).all()
    assert_same(xp.clip(x, -300, 5), np.minimum(INTEGERS, 5))


def test_large_integers():
    huge = np.array([0, 2**63, 2**64 - 1], np.uint64)
    assert (xp.asarray(huge) == 2**64 - 1).tolist() == [False, False, True]
    assert_same(xp.add(huge, 2**63), huge + 2**63)
    assert_same(xp.multiply(FLOATS, 10**30), FLOATS * 1e30)
    signed = np.array([-1, 0, 2**63 - 1])[:, None]
    for name in ("less", "equal", "greater_equal"):
        assert_same(getattr(xp, name)(signed, huge), getattr(np, name)(signed, huge))
        assert_same(getattr(xp, name)(huge, signed), getattr(np, name)(huge, signed))


def test_clip_and_where():
    x = FLOATS.astype(np.float32)
    assert_same(xp.clip(x, -1, np.float64(2)), np.clip(x, -1, 2))
    assert_same(xp.clip(INTEGERS, max=0.5), np.clip(INTEGERS, None, 0.5))
    assert_same(xp.where(x > 0, x, 0), np.where(x > 0, x, 0))


def test_astype():
    assert xp.astype(FLOATS, xp.bool).tolist() == FLOATS.astype(bool).tolist()
    assert xp.astype(np.array([-2.9, 1e9, math.nan]), xp.int8).tolist() == [-2, 127, 0]
    with pytest.raises(TypeError, match="Take real"):
        xp.astype(COMPLEX, xp.float64)


def test_operators_with_numpy_on_either_side():
    x = xp.asarray([1.0, 2.0])
    for result in (np.ones(2) - x, np.float64(1) - x, 1 - x, [1, 1] - x):
        assert type(result) is xp.Array and result.tolist() == [0, -1]


def test_mistakes():
    x = xp.asarray([1.0, 2.0])
    with pytest.raises(ValueError, match=r"\(2,\) and \(3,\) cannot be broadcast"):
        x + np.ones(3)
    with pytest.raises(TypeError, match="bitwise_and got float64"):
        x & x
    with pytest.raises(TypeError, match="got a str"):
        xp.add(x, "one")
    with pytest.raises(TypeError, match="got a MaskedArray"):
        xp.sin(np.ma.array([1.0]))


def test_numpy_and_dlpack_share_the_elements():
    source = np.arange(6.0).reshape(2, 3)
    x = xp.asarray(source)
    assert np.shares_memory(np.asarray(x), source)
    assert np.shares_memory(np.from_dlpack(x), source)
    assert np.shares_memory(np.asarray(xp.from_dlpack(source)), source)
