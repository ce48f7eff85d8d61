"""Factorisations against NumPy and SciPy, both as generated code and through LAPACK."""

import jax
import jax.numpy as jnp
import jax.scipy.linalg
import numpy as np
import pytest
import scipy.linalg

GENERATED = [((3, 3), np.float32), ((11, 7, 7), np.complex64)]
LAPACK = ((260, 260), np.float32)


def matrices(shape, dtype=np.float32):
    real, imaginary = np.random.default_rng(0).uniform(-1, 1, (2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def adjoint(a):
    return np.conj(np.swapaxes(a, -1, -2))


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-4 * np.abs(expected).max())


def assert_orthonormal(columns):
    gram = adjoint(columns) @ columns
    assert_close(gram, np.broadcast_to(np.eye(gram.shape[-1]), gram.shape))


@pytest.fixture(params=[*GENERATED, LAPACK], ids=str)
def a(request):
    return matrices(*request.param)


@pytest.mark.parametrize("name", ["cholesky", "det", "eigh", "inv", "qr", "svd"])
def test_only_large_matrices_go_to_lapack(name):
    function = jax.jit(getattr(jnp.linalg, name))
    for case in [*GENERATED, LAPACK]:
        assert ("lapack_" in function.lower(matrices(*case)).as_text()) == (case == LAPACK)


@pytest.mark.parametrize(("batch", "longest"), [((), 20), ((7,), 20), ((2, 4), 64)])
def test_a_batch_stays_generated_for_longer(batch, longest):
    for side in (longest, longest + 1):
        text = jax.jit(jax.lax.linalg.lu).lower(matrices((*batch, side, 3))).as_text()
        assert ("lapack_" in text) == (side > longest)


def test_lu(a):
    lu = jnp.vectorize(jax.scipy.linalg.lu, signature="(n,n)->(n,n),(n,n),(n,n)")
    for actual, expected in zip(lu(a), scipy.linalg.lu(a), strict=True):
        assert_close(actual, expected)


def test_solvers(a):
    definite = a @ adjoint(a) + np.eye(a.shape[-1], dtype=a.dtype)
    assert_close(jnp.linalg.cholesky(definite), np.linalg.cholesky(definite))
    assert_close(jnp.linalg.solve(definite, a), np.linalg.solve(definite, a))


def test_a_flag_may_be_any_true_value():
    lower, sides = np.float32([[2, 0], [1, 4]]), np.float32([[2], [9]])
    solved = jax.lax.linalg.triangular_solve(lower, sides, left_side=1, lower=1)
    assert solved.tolist() == [[1], [2]]


@pytest.mark.parametrize("mode", ["reduced", "complete"])
def test_qr(a, mode):
    tall = a[..., 1:]
    for actual, expected in zip(jnp.linalg.qr(tall, mode), np.linalg.qr(tall, mode), strict=True):
        assert_close(actual, expected)


def test_eigh(a):
    hermitian = a + adjoint(a)
    w, v = map(np.asarray, jnp.linalg.eigh(hermitian))
    assert_close(w, np.linalg.eigvalsh(hermitian))
    assert_close(hermitian @ v, v * w[..., None, :])
    assert_orthonormal(v)


def test_svd(a):
    wide = a[..., 1:, :]
    u, s, vh = map(np.asarray, jnp.linalg.svd(wide))
    assert_close(s, np.linalg.svd(wide, compute_uv=False))
    assert_close(u * s[..., None, :] @ vh[..., :-1, :], wide)
    assert_orthonormal(u)
    assert_orthonormal(adjoint(vh))


def test_gradient_of_the_nuclear_norm():
    a = matrices((5, 3))
    u, _, vh = np.linalg.svd(a, full_matrices=False)
    assert_close(jax.grad(lambda x: jnp.linalg.svdvals(x).sum())(a), u @ vh)


@pytest.mark.parametrize("algorithm", ["QR", "JACOBI"])
def test_a_chosen_algorithm(algorithm):
    a = matrices((30, 4))
    s = jax.lax.linalg.svd(a, compute_uv=False, algorithm=jax.lax.linalg.SvdAlgorithm[algorithm])
    assert_close(s, scipy.linalg.svdvals(a))


def test_an_export_runs():
    a = matrices((3, 3))
    assert_close(jax.export.export(jax.jit(jnp.linalg.inv))(a).call(a), np.linalg.inv(a))


def test_a_tridiagonal_system_that_needs_pivoting():
    below, diagonal, above = np.float32([[0, 2, 1], [0, 1, 3], [4, 5, 0]])
    right = np.float32([[1], [2], [3]])
    a = np.diag(diagonal) + np.diag(below[1:], -1) + np.diag(above[:-1], 1)
    solution = jax.lax.linalg.tridiagonal_solve(below, diagonal, above, right)
    assert_close(solution, np.linalg.solve(a, right))


def test_a_constant_matrix_is_inverted_once():
    def kernel(xp):
        steps = xp.arange(260, dtype=np.float32)
        return xp.exp(-xp.abs(steps[:, None] - steps))

    x = matrices((260,))
    compiled = jax.jit(lambda x: jnp.linalg.inv(kernel(jnp)) @ x).lower(x).compile()
    assert "custom-call" not in compiled.as_text()
    assert_close(compiled(x), np.linalg.solve(kernel(np), x))
