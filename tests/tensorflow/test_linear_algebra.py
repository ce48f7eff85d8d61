"""Factorisations and solves."""

import numpy as np
import pytest
import tensorflow as tf

import tenfold.tensorflow
from harness import COMPLEX, assert_close, assert_rejected, compare, compare_types, random

ops, linalg = tf.raw_ops, tf.linalg
TYPES = [tf.float32, tf.float64, *COMPLEX]
SINGULAR = tf.constant([[[2.0, 0], [0, 2]], [[1, 2], [2, 4]]])


def well_conditioned(shape, dtype=tf.float32):
    """Each row has one large element, off the diagonal so that rows must be swapped."""
    large = tf.roll(tf.eye(*shape[-2:], dtype=dtype), 1, 0) * 2 * max(shape[-2:])
    return random(shape, dtype, -1, 1) + large


def definite(shape, dtype=tf.float32):
    a = well_conditioned(shape, dtype)
    return tf.matmul(a, a, adjoint_b=True)


def compiled(function, *arguments):
    return tenfold.tensorflow.function(function, soft_placement=False)(*arguments)


def adjoint(a):
    return np.conj(np.swapaxes(a, -1, -2))


@pytest.mark.parametrize("shape", [[2, 3, 3], [10, 10]])
def test_solves(shape):
    def solve(a, b):
        return [linalg.solve(a, b), linalg.solve(a, b, adjoint=True), linalg.inv(a), linalg.lu(a)]

    def make(dtype):
        return well_conditioned(shape, dtype), random([*shape[:-1], 2], dtype)

    compare_types(solve, make, [tf.float32, tf.complex128], ulps=8)


def test_inverse_and_permutation_types():
    types = [tf.float16, tf.float64, tf.complex64]
    compare_types(lambda a: linalg.inv(a, True), lambda t: [well_conditioned([3, 3], t)], types, 4)
    compare(lambda a: linalg.lu(a, tf.int64), random([2, 1, 5, 5], tf.float64), ulps=8)


def test_cholesky_reads_the_lower_triangle():
    def make(dtype):
        return [linalg.band_part(definite([2, 4, 4], dtype), -1, 0)]

    compare_types(linalg.cholesky, make, TYPES, ulps=2)
    compare(linalg.cholesky, definite([12, 12]), ulps=2)


def test_cholesky_of_an_indefinite_matrix_is_nan():
    compare(lambda a: linalg.band_part(linalg.cholesky(a), -1, 0), SINGULAR, ulps=1)


def test_triangular_solve_broadcasts():
    def solve(a, b):
        flags = [False, True]
        return [linalg.triangular_solve(a, b, lower, flip) for lower in flags for flip in flags]

    def make(dtype):
        return definite([2, 1, 3, 3], dtype) + random([3, 3], dtype), random([4, 3, 2], dtype)

    compare_types(solve, make, TYPES, ulps=4)


def test_determinants():
    def determinants(a):
        return linalg.det(a), linalg.slogdet(a)

    # TensorFlow takes the exponential of a sum of logarithms that is about 12.
    compare_types(determinants, lambda t: [well_conditioned([3, 5, 5], t)], TYPES, ulps=32)
    compare(determinants, SINGULAR, ulps=2)


def test_a_determinant_survives_its_factors_range():
    """The logarithm is 4e-8, which TensorFlow's own sum loses."""
    a = linalg.diag([1e30, -1e30, 1e-30, 1e-30])
    product = np.prod(np.diag(a), dtype=np.float64)
    np.testing.assert_allclose(compiled(linalg.det, a), product, rtol=1e-7)
    np.testing.assert_allclose(compiled(linalg.slogdet, a), [-1, np.log(-product)], rtol=1e-6)


def test_singular_matrices_are_errors():
    b = tf.ones([2, 2, 1])
    assert_rejected(linalg.inv, SINGULAR, match="not invertible")
    assert_rejected(linalg.lu, SINGULAR, match="not invertible")
    assert_rejected(linalg.solve, SINGULAR, b, match="not invertible")
    assert_rejected(linalg.eigh, SINGULAR * np.nan, match="not successful")
    assert_rejected(linalg.eig, SINGULAR * np.nan, match="not successful")

    def least_squares(a, regularizer):
        return ops.MatrixSolveLs(matrix=a, rhs=b, l2_regularizer=regularizer)

    assert_rejected(least_squares, SINGULAR * 0, tf.constant(0, tf.float64), match="deficient")
    assert_rejected(least_squares, SINGULAR, tf.constant(-1, tf.float64), match="l2_regularizer")


@pytest.mark.parametrize("shape", [[0, 0], [0, 2, 2], [2, 0, 0]])
def test_empty_matrices(shape):
    def everything(a):
        unary = [linalg.cholesky, linalg.inv, linalg.det, linalg.slogdet, linalg.lu, linalg.qr]
        unary += [linalg.svd, linalg.eigh, linalg.eig]
        return [f(a) for f in unary], linalg.solve(a, a), linalg.triangular_solve(a, a)

    compare(everything, tf.zeros(shape))


def test_full_factors_of_an_empty_matrix():
    compare(lambda a: [linalg.qr(a, True), linalg.svd(a, True)], tf.zeros([3, 0]))


@pytest.mark.parametrize("shape", [[2, 5, 3], [3, 4]])
def test_qr_has_the_same_signs(shape):
    def factor(a):
        return linalg.qr(a), linalg.qr(a, full_matrices=True)

    compare_types(factor, lambda t: [well_conditioned(shape, t)], [tf.float16, *TYPES], ulps=8)


@pytest.mark.parametrize("dtype", [tf.float32, tf.complex128])
@pytest.mark.parametrize(("shape", "full"), [([2, 5, 3], False), ([3, 4], True)])
def test_svd_reconstructs(dtype, shape, full):
    a = random(shape, dtype)
    compare(lambda a: linalg.svd(a, compute_uv=False), a, ulps=8)
    ours = compiled(lambda a: ops.Svd(input=a, full_matrices=full), a)
    assert [x.shape for x in ours] == [x.shape for x in ops.Svd(input=a, full_matrices=full)]
    s, u, v = (x.numpy() for x in ours)
    assert_close(u[..., :3] * s[..., None, :] @ adjoint(v[..., :3]), a, ulps=16)
    for basis in u, v:
        identity = tf.eye(basis.shape[-1], batch_shape=shape[:-2], dtype=dtype)
        assert_close(adjoint(basis) @ basis, identity, ulps=16)


@pytest.mark.parametrize("dtype", [tf.float32, tf.complex128])
def test_eigenvectors_reconstruct(dtype):
    a = random([2, 5, 5], dtype)
    a += linalg.adjoint(a)
    lower = linalg.band_part(a, -1, 0)
    compare(linalg.eigvalsh, lower, ulps=16)
    values, vectors = (x.numpy() for x in compiled(linalg.eigh, lower))
    assert_close(vectors * values[..., None, :] @ adjoint(vectors), a, ulps=16)
    assert_close(adjoint(vectors) @ vectors, tf.eye(5, batch_shape=[2], dtype=dtype), ulps=16)


@pytest.mark.parametrize("dtype", TYPES)
def test_general_eigenvalues_ascend_in_magnitude(dtype):
    a = random([2, 5, 5], dtype)
    compare(lambda a: tf.sort(tf.abs(linalg.eigvals(a))), a, ulps=32)
    values, vectors = (x.numpy() for x in compiled(linalg.eig, a))
    assert values.dtype == vectors.dtype == linalg.eigvals(a).numpy().dtype
    assert_close(np.abs(values), tf.sort(tf.abs(linalg.eigvals(a))), ulps=32)
    assert_close(vectors * values[..., None, :], a.numpy() @ vectors, ulps=16)


def test_soft_placement_leaves_general_eigenvalues_to_tensorflow():
    a = random([5, 5], tf.float64)
    assert_close(tenfold.tensorflow.function(linalg.eig, soft_placement=True)(a), linalg.eig(a))


@pytest.mark.parametrize("shape", [[2, 5, 3], [3, 5]])
def test_least_squares(shape):
    def solve(a, b):
        return [
            ops.MatrixSolveLs(matrix=a, rhs=b, l2_regularizer=0.5, fast=fast)
            for fast in [True, False]
        ]

    def make(dtype):
        return well_conditioned(shape, dtype), random([*shape[:-1], 2], dtype)

    compare_types(solve, make, [tf.float32, tf.complex128], ulps=16)


def test_least_squares_of_deficient_rank():
    compare(lambda a, b: linalg.lstsq(a, b, fast=False), SINGULAR, random([2, 2, 1]), ulps=8)


def test_gradient_of_a_gaussian_likelihood():
    def gradient(covariance, y):
        with tf.GradientTape() as tape:
            tape.watch(covariance)
            weights = linalg.cholesky_solve(linalg.cholesky(covariance), y)
            loss = tf.reduce_sum(y * weights) + linalg.logdet(covariance)
        return loss, tape.gradient(loss, covariance)

    compare(gradient, definite([6, 6], tf.float64), random([6, 1], tf.float64), ulps=16)


def bands(batch, size, dtype):
    """Diagonals whose two elements outside the matrix are NaN."""
    values = random([*batch, 3, size], dtype).numpy()
    values[..., 0, -1:] = values[..., 2, :1] = np.nan
    return tf.constant(values)


@pytest.mark.parametrize("size", [1, 2, 9])
def test_tridiagonal(size):
    def solve(diagonals, b):
        above, middle, below = (diagonals[..., i : i + 1, :] for i in range(3))
        dominant = diagonals + tf.constant([[0], [12], [0]], b.dtype)
        return [
            ops.TridiagonalMatMul(superdiag=above, maindiag=middle, subdiag=below, rhs=b),
            ops.TridiagonalSolve(diagonals=diagonals, rhs=b),
            ops.TridiagonalSolve(diagonals=dominant, rhs=b, partial_pivoting=False),
        ]

    def make(dtype):
        return bands([2, 3], size, dtype), random([2, 3, size, 2], dtype)

    # Random matrices have condition numbers of up to some tens.
    compare_types(solve, make, [tf.float32, tf.complex128], ulps=32)


def test_tridiagonal_zero_pivots():
    def solve(diagonals, b):
        return [
            ops.TridiagonalSolve(diagonals=diagonals, rhs=b, partial_pivoting=pivoting)
            for pivoting in [True, False]
        ]

    needs_a_swap = [[1.0, 0], [0, 0], [0, 2]]
    singular = [[1.0, 0], [1, 1], [0, 1]]
    compare(solve, tf.constant([needs_a_swap, singular]), random([2, 2, 1]))
    compare(solve, tf.zeros([3, 0]), tf.zeros([0, 2]))
