"""tenfold.array.linalg against NumPy, eagerly and under jit."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import tenfold
import tenfold.array as xp
from tenfold.array import linalg

INF, NAN = np.inf, np.nan


def sample(shape, dtype="f8", seed=0):
    real, imaginary = np.random.default_rng(seed).normal(size=(2, *shape))
    kind = np.dtype(dtype).kind
    values = {"c": real + 1j * imaginary, "f": real, "i": 9 * real, "b": real > 0}[kind]
    return np.asarray(values).astype(dtype)


def adjoint(x):
    return np.conj(np.asarray(x)).mT


def assert_close(actual, expected):
    """Within a few rounding errors of the largest element."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    if expected.dtype.kind not in "fc":
        return np.testing.assert_array_equal(actual, expected, strict=True)
    size = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    tolerance = 200 * np.finfo(expected.dtype).eps * size
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, strict=True)


def assert_like_numpy(name, *arrays, **options):
    function, expected = getattr(linalg, name), getattr(np.linalg, name)(*arrays, **options)
    traced = tenfold.jit(lambda *operands: function(*operands, **options))
    assert_close(function(*arrays, **options), expected)
    assert_close(traced(*arrays), expected)


@pytest.mark.parametrize(
    "name, shapes, dtypes, options",
    [
        ("matmul", [(3,), (3,)], ["c16", "f4"], {}),
        ("matmul", [(3,), (2, 3, 4)], ["i1", "i2"], {}),
        ("matmul", [(2, 4, 3), (3,)], ["?", "?"], {}),
        ("matmul", [(2, 1, 4, 3), (5, 3, 2)], ["f4", "f4"], {}),
        ("matmul", [(2, 0), (0, 3)], ["f8", "f8"], {}),
        ("tensordot", [(2, 3, 4), (3, 4, 5)], ["f8", "c8"], {}),
        ("tensordot", [(2, 3, 4), (4, 5, 2)], ["i4", "i4"], {"axes": ([-1, 0], [0, 2])}),
        ("tensordot", [(), (2,)], ["f8", "f8"], {"axes": 0}),
        ("vecdot", [(2, 3, 4), (3, 1)], ["c16", "c16"], {"axis": -2}),
        ("cross", [(2, 3, 4), (3, 1)], ["i8", "f8"], {"axis": -2}),
        ("outer", [(2,), (3,)], ["c8", "f4"], {}),
        ("matrix_transpose", [(2, 3, 4)], ["i2"], {}),
        ("diagonal", [(2, 5, 3)], ["?"], {"offset": -1}),
        ("diagonal", [(5, 3)], ["f8"], {"offset": 1}),
        ("diagonal", [(5, 3)], ["f8"], {"offset": 9}),
        ("trace", [(2, 3, 4)], ["i1"], {"offset": 2}),
        ("solve", [(2, 4, 4), (4,)], ["f4", "f4"], {}),
        ("solve", [(2, 1, 4, 4), (3, 4, 2)], ["c16", "f8"], {}),
        ("solve", [(0, 0), (0, 2)], ["f8", "f8"], {}),
        ("solve", [(3, 3), (0, 3, 2)], ["f8", "f8"], {}),
        ("solve", [(1, 12, 12), (2, 3, 12, 1)], ["c8", "c8"], {}),
        ("inv", [(2, 5, 5)], ["i8"], {}),
        ("inv", [(2, 0, 0)], ["c8"], {}),
        ("det", [(3, 1, 1)], ["f8"], {}),
        ("det", [(0, 3, 3)], ["f8"], {}),
        ("det", [(3, 9, 9)], ["c8"], {}),
        ("det", [(6, 4, 4)], ["f4"], {}),
        ("det", [(2, 3, 3)], ["c16"], {}),
        ("det", [(2, 0, 0)], ["f8"], {}),
        ("matrix_power", [(2, 3, 3)], ["i8"], {"n": 6}),
        ("matrix_power", [(3, 3)], ["f8"], {"n": -3}),
        ("matrix_power", [(2, 3, 3)], ["c8"], {"n": 0}),
        ("pinv", [(2, 5, 3)], ["c16"], {}),
        ("pinv", [(2, 3, 5)], ["f8"], {"rtol": np.array([0.1, 0.7])}),
        ("pinv", [(0, 3)], ["f8"], {}),
        ("svdvals", [(2, 3, 5)], ["c8"], {}),
        ("eigvalsh", [(2, 4, 4)], ["f8"], {}),
        ("vector_norm", [()], ["i4"], {}),
        ("vector_norm", [(0, 2)], ["f8"], {"axis": 0}),
        ("vector_norm", [(2, 3, 4)], ["c8"], {"axis": (2, 0), "keepdims": True}),
        *[("vector_norm", [(3, 4)], ["f8"], {"ord": p}) for p in (0, 0.5, 1, -1, 3, INF, -INF)],
        ("matrix_norm", [(2, 3, 4)], ["c16"], {"keepdims": True}),
        *[("matrix_norm", [(3, 4)], ["f8"], {"ord": p}) for p in ("nuc", 1, -2, 2, -INF)],
    ],
)
def test_matches_numpy(name, shapes, dtypes, options):
    arrays = [sample(*form, seed) for seed, form in enumerate(zip(shapes, dtypes))]
    assert_like_numpy(name, *arrays, **options)


@pytest.mark.parametrize("upper", [False, True])
def test_cholesky(upper):
    root = sample((2, 4, 4), "c16")
    assert_like_numpy("cholesky", root @ adjoint(root) + np.eye(4), upper=upper)


@pytest.mark.parametrize(
    "shape, dtype, mode",
    [
        ((2, 5, 3), "f8", "reduced"),
        ((5, 3), "c8", "complete"),
        ((3, 5), "f4", "reduced"),
        ((3, 0), "f8", "complete"),
    ],
)
def test_qr(shape, dtype, mode):
    x = sample(shape, dtype)
    actual, expected = linalg.qr(x, mode=mode), np.linalg.qr(x, mode=mode)
    assert_close(actual.Q, expected.Q)
    assert_close(actual.R, expected.R)


def test_eigh():
    root = sample((2, 4, 4), "c16")
    x = root + adjoint(root)
    values, vectors = map(np.asarray, linalg.eigh(x))
    assert_close(values, np.linalg.eigvalsh(x))
    assert_close(vectors * values[:, None, :] @ adjoint(vectors), x)


@pytest.mark.parametrize("full, width", [(False, 3), (True, 5)])
def test_svd(full, width):
    x = sample((5, 3), "c16")
    u, s, vh = map(np.asarray, linalg.svd(x, full_matrices=full))
    assert_close(s, np.linalg.svdvals(x))
    assert_close(u[:, :3] * s @ vh, x)
    assert_close(adjoint(u) @ u, np.eye(width, dtype="c16"))


def test_a_bad_matrix_gives_nan_and_spares_the_rest_of_its_stack():
    x = np.array([[[1.0, 0], [0, 0]], [[1, 2], [2, 4]], [[4, 0], [0, 1]]])
    bad = np.full((2, 2), NAN)
    assert_close(linalg.inv(x), [bad, bad, [[0.25, 0], [0, 1]]])
    assert_close(linalg.solve(x, np.array([1.0, 0])), [bad[0], bad[0], [0.25, 0]])
    assert_close(linalg.cholesky(x), [np.tril(bad), np.tril(bad), [[2, 0], [0, 1]]])
    assert_close(linalg.det(x), [0.0, 0, 4])


@pytest.mark.parametrize("dtype", ["f4", "c8", "c16"])
@pytest.mark.parametrize("order", [3, 20])
def test_slogdet(dtype, order):
    x = sample((5, order, order), dtype)
    x[1] *= 1e30
    x[0, :, 1] = 0
    actual, expected = linalg.slogdet(x), np.linalg.slogdet(x)
    assert_close(actual.sign, expected.sign)
    assert_close(actual.logabsdet, expected.logabsdet)


def test_a_determinant_survives_its_factors_range():
    x = np.array([np.diag([1e200, 1e200, -1e-200, 1e-200]), np.diag([1e-160, 1e-160, 1e300, 1])])
    np.testing.assert_allclose(linalg.det(x), [-1, 1e-20], rtol=1e-12)


@pytest.mark.parametrize(
    "dtype, exponents",
    [
        ("f8", [-1074, -1060, 1023, 1023, 90]),
        ("f8", [-1000, -1000, 930]),
        ("f8", [1000, 1000, -977]),
        ("c16", [-1070, 1000, -1000, 1022]),
        ("f4", [127] * 3 + [-149] * 3),
        ("f4", [-140] * 9 + [126] * 10),
    ],
)
def test_a_determinant_of_powers_of_two_is_exact(dtype, exponents):
    x = np.diag(np.ldexp(1.0, exponents)).astype(dtype)
    assert linalg.det(x).item() == np.ldexp(1.0, sum(exponents))


def test_a_determinant_of_special_values():
    diagonals = [[1e300, -1e300, 1e300], [1e-300] * 3, [1e300, 0, 1e300], [2, 3, INF], [2, NAN, 1]]
    x = np.array(list(map(np.diag, diagonals)))
    np.testing.assert_array_equal(linalg.det(x), [-INF, 0, 0, INF, NAN])


def test_a_determinant_of_more_factors_than_a_float_has_exponents():
    """The mantissas alone have a product of about 2^1090."""
    pivots = np.random.default_rng(0).uniform(0.99, 0.999, 1100)
    np.testing.assert_allclose(linalg.det(np.diag(pivots)), np.prod(pivots), rtol=1e-13)


def test_matrix_rank():
    x = sample((5, 2)) @ sample((2, 4), seed=1)
    stack = np.array([x, 0 * x, sample((5, 4)), np.full((5, 4), 1e308)])
    assert_close(linalg.matrix_rank(stack), [2, 0, 4, 1])
    assert_close(linalg.matrix_rank(np.diag([1, 0.1, 0.01]), rtol=np.array([0.5, 0.05])), [1, 2])
    with pytest.raises(Exception, match="needs finite elements"):
        linalg.matrix_rank(stack * NAN)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c16"])
@pytest.mark.parametrize("order", [2, 3, -2])
def test_norms_span_the_whole_range(dtype, order):
    limits = np.finfo(dtype)
    units = np.array([limits.smallest_subnormal * 64, limits.tiny, 1, limits.max / 8], "f8")
    x = (units[:, None] * [3, -4]).astype(dtype)
    expected = units * np.linalg.norm([3, 4], order)
    actual = linalg.vector_norm(x, axis=1, ord=order)
    assert actual.dtype == limits.dtype
    np.testing.assert_allclose(actual, expected, 4 * limits.eps, limits.smallest_subnormal)


@pytest.mark.parametrize("order", [2, 3, -2, INF])
def test_norms_of_special_values(order):
    x = np.array([[0, 0], [INF, 1], [NAN, 1], [INF, NAN], [INF, INF], [0, 2]])
    with np.errstate(all="ignore"):
        expected = np.linalg.vector_norm(x, axis=1, ord=order)
    assert_close(linalg.vector_norm(x, axis=1, ord=order), expected)


def assert_same_values(actual, expected, rtol=0.0, atol=0.0):
    actual, expected = np.asarray(actual), np.asarray(expected)
    rows, columns = linear_sum_assignment(np.abs(actual[:, None] - expected))
    np.testing.assert_allclose(actual[rows], expected[columns], rtol, atol, equal_nan=False)


def assert_eigenpairs(x, values, vectors):
    values, vectors = np.asarray(values), np.asarray(vectors)
    tolerance = 10 * len(x) * np.finfo(values.dtype).eps
    assert np.abs(x @ vectors - vectors * values).max() <= tolerance * np.abs(x).max()
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=0), 1, tolerance)


ORDER = 6
GRADES = 1e30 ** np.arange(ORDER)
SHUFFLE = np.eye(ORDER)[[3, 0, 5, 1, 4, 2]]
HARD_MATRICES = {
    "real": sample((ORDER, ORDER)),
    "complex": sample((ORDER, ORDER), "c16"),
    "huge": sample((ORDER, ORDER)) * 1e300,
    "tiny": sample((ORDER, ORDER)) * 1e-300,
    "unbalanced": sample((ORDER, ORDER)) * GRADES / GRADES[:, None],
    "zero": np.zeros((ORDER, ORDER)),
    "identity": np.eye(ORDER),
    "ones": np.ones((ORDER, ORDER)),
    "cycle": np.roll(np.eye(ORDER), 1, axis=0),
    "rotations": np.kron(np.eye(3), [[0, 1], [-1, 0]]),
    "nilpotent": np.eye(ORDER, k=-1),
    "shuffled jordan": SHUFFLE @ (2 * np.eye(ORDER) + np.eye(ORDER, k=1)) @ SHUFFLE.T,
    "weak couplings": np.kron(np.eye(3), [[0, 1], [1, 0]]) + 1e-9 * np.roll(np.eye(ORDER), 1, 0),
}


@pytest.mark.parametrize("name", HARD_MATRICES)
def test_eig(name):
    x = HARD_MATRICES[name].astype("c16")
    values, vectors = linalg.eig(x)
    expected = np.linalg.eigvals(x)
    assert_same_values(values, expected, atol=1e-13 * np.abs(expected).max())
    assert_eigenpairs(x, values, vectors)


def test_eigenvectors_survive_elements_of_very_different_sizes():
    shape = (200, 3, 3)
    x = sample(shape) * 10.0 ** np.random.default_rng(0).integers(-100, 100, shape)
    values, vectors = map(np.asarray, linalg.eig(x))
    residuals = np.abs(x @ vectors - vectors * values[:, None, :]).max(axis=(1, 2))
    assert (residuals <= 1e-12 * np.abs(x).max(axis=(1, 2))).all()
    assert_close(np.linalg.norm(vectors, axis=1), np.ones((200, 3)))


def test_eig_of_a_stack_with_a_matrix_that_is_not_finite():
    x = sample((2, 2, 3, 3), "f4")
    x[0, 0, 0, 2], x[0, 1, 1, 1] = NAN, INF
    values, vectors = map(np.asarray, tenfold.jit(linalg.eig)(x))
    assert values.dtype == vectors.dtype == np.complex64
    assert np.isnan(values[0]).all() and np.isnan(vectors[0]).all()
    for solved in zip(x[1], values[1], vectors[1]):
        assert_eigenpairs(*solved)


def test_eigvals_of_a_larger_matrix():
    x = sample((40, 40))
    assert_same_values(linalg.eigvals(x), np.linalg.eigvals(x), atol=1e-12)


@pytest.mark.parametrize("shape", [(2, 1, 1), (2, 0, 0), (0, 2, 2)])
def test_eig_of_trivial_shapes(shape):
    x = sample(shape, "c16")
    for actual, expected in zip(linalg.eig(x), np.linalg.eig(x)):
        assert_close(actual, expected)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda x: xp.matmul(x, x), "as many columns"),
        (lambda x: xp.matmul(x, 2.0), "as many columns"),
        (lambda x: xp.matmul(np.ones((2, 1, 1)), np.ones((3, 1, 1))), "do not broadcast"),
        (lambda x: xp.matrix_transpose(x[0]), "at least two axes"),
        (lambda x: xp.tensordot(x, x, axes=1), "sizes must be equal"),
        (lambda x: xp.tensordot(x, x, axes=3), "from 0 to 2"),
        (lambda x: xp.vecdot(x, x[:, :1]), "lengths must be equal"),
        (lambda x: linalg.cross(x, x, axis=-2), "needs 3"),
        (lambda x: linalg.outer(x, x), "needs vectors"),
        (linalg.inv, r"inv was given the shape \(2, 3\), but needs square"),
        (lambda x: linalg.solve(np.eye(3), x), "as many rows"),
        (lambda x: linalg.qr(x, mode="r"), "mode is 'r'"),
        (lambda x: linalg.matrix_norm(x, ord=3), "ord is 3"),
        (lambda x: linalg.vector_norm(x, ord="fro"), "ord is 'fro'"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.ones((2, 3)))


def test_factorisations_refuse_half_precision():
    with pytest.raises(TypeError, match="svd was given float16"):
        linalg.svd(np.eye(2, dtype="f2"))
