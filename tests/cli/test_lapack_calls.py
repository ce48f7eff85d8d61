"""Linear algebra that JAX lowered to LAPACK's handlers runs without them."""

from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.linalg
from jax.lax import linalg
from scipy.optimize import linear_sum_assignment

TYPES = [np.float32, np.float64, np.complex64, np.complex128]
TWO_TYPES = [np.float64, np.complex64]


def lowered(function, arguments, form):
    with jax.enable_x64():
        if form == "bytecode":
            export = jax.export.export(jax.jit(function), platforms=["cpu"])
            return export(*arguments).mlir_module_serialized
        traced = jax.jit(function).trace(*arguments)
        return traced.lower(lowering_platforms=("cpu",)).as_text(form).encode()


@pytest.fixture
def run(tenfold):
    def run(function, *arguments, form="stablehlo", options=""):
        program = lowered(function, arguments, form)
        assert b"lapack_" in program
        Path("program").write_bytes(program)
        np.savez("in.npz", *arguments)
        tenfold(f"run program --inputs in.npz --outputs out.npz {options}")
        with np.load("out.npz") as results:
            return list(results.values())

    return run


def random(dtype, *shape):
    parts = np.random.default_rng(shape).standard_normal((2, *shape))
    is_complex = np.issubdtype(dtype, np.complexfloating)
    return (parts[0] + 1j * parts[1] if is_complex else parts[0]).astype(dtype)


def adjoint(a):
    return a.conj().mT


def definite(dtype, *shape):
    a = random(dtype, *shape)
    return a @ adjoint(a) / shape[-1] + np.eye(shape[-1], dtype=dtype)


def assert_close(actual, expected):
    assert actual.shape == expected.shape
    tolerance = 200 * np.finfo(actual.dtype).eps * np.abs(expected).max(initial=1)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, equal_nan=False)


def handler(name, *results, **attributes):
    """Calls a handler directly, to see the results that JAX drops."""

    def call(*operands):
        def layouts(arrays):
            return [(1, 0) if x.ndim == 2 else None for x in arrays]

        return jax.ffi.ffi_call(
            f"lapack_{name}_ffi",
            results,
            input_layouts=layouts(operands),
            output_layouts=layouts(results),
        )(*operands, **{key: np.uint8(ord(letter)) for key, letter in attributes.items()})

    return call


INFO = np.zeros((), np.int32)


@pytest.mark.parametrize("options", ["", "--interpret"])
@pytest.mark.parametrize("form", ["stablehlo", "hlo", "bytecode"])
def test_every_form_of_program(run, form, options):
    def function(a, b):
        return jnp.linalg.solve(a, b), jnp.linalg.cholesky(a), jnp.linalg.svdvals(b)

    a, b = definite(np.float32, 2, 5, 5), random(np.float32, 2, 5, 3)
    x, factor, values = run(function, a, b, form=form, options=options)
    assert_close(x, np.linalg.solve(a, b))
    assert_close(factor, np.linalg.cholesky(a))
    assert_close(values, np.linalg.svdvals(b))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(6, 4), (2, 3, 4, 7)])
def test_lu_qr_and_svd(run, dtype, shape):
    def function(a):
        by_qr = linalg.svd(a, algorithm=linalg.SvdAlgorithm.QR)
        thin = jnp.linalg.svd(a, full_matrices=False)
        return *linalg.lu(a)[:2], *jnp.linalg.qr(a, "complete"), *thin, *by_qr

    a = random(dtype, *shape)
    lu, pivots, q, r, *svds = run(function, a)
    for i in np.ndindex(shape[:-2]):
        expected = scipy.linalg.lu_factor(a[i])
        assert_close(lu[i], expected[0])
        np.testing.assert_array_equal(pivots[i], expected[1])
    assert_close(q, np.linalg.qr(a, "complete").Q)
    assert_close(r, np.linalg.qr(a, "complete").R)
    k = min(shape[-2:])
    for u, s, vh in (svds[:3], svds[3:]):
        assert_close(s, np.linalg.svdvals(a))
        assert_close(u[..., :k] * s[..., None, :] @ vh[..., :k, :], a)
        assert_close(adjoint(u) @ u @ adjoint(u), adjoint(u))


@pytest.mark.parametrize("dtype", TWO_TYPES)
@pytest.mark.parametrize("lower", [True, False])
def test_eigh_reads_one_triangle(run, dtype, lower):
    a = definite(dtype, 3, 6, 6) - 2 * np.eye(6, dtype=dtype)
    triangle = np.tril(a) if lower else np.triu(a)
    v, w = run(partial(linalg.eigh, lower=lower, symmetrize_input=False), triangle)
    assert_close(w, np.linalg.eigvalsh(a))
    assert_close(v * w[:, None, :] @ adjoint(v), a)


def assert_same_values(actual, expected):
    _, order = linear_sum_assignment(np.abs(actual[:, None] - expected))
    assert_close(actual, expected[order])


def assert_eigenvectors(a, values, vectors):
    assert_close(a @ vectors / np.abs(a).max(), vectors * values / np.abs(a).max())
    assert_close(np.linalg.norm(vectors, axis=0), np.ones(len(a)))


@pytest.mark.parametrize("dtype", TYPES)
def test_eig_gives_left_and_right_vectors(run, dtype):
    a = random(dtype, 4, 6, 6)
    grades = 100.0 ** np.arange(6)
    a[1] *= grades / grades[:, None]
    a[2] = np.tril(a[2])
    a[3, 2, 4] = np.nan
    w, left, right = run(linalg.eig, a)
    for i in range(3):
        assert_same_values(w[i], scipy.linalg.eigvals(a[i].astype(np.complex128)))
        assert_eigenvectors(a[i], w[i], right[i])
        assert_eigenvectors(adjoint(a[i]), w[i].conj(), left[i])
    assert all(np.isnan(x[3]).all() for x in (w, left, right))


@pytest.mark.parametrize("options", ["", "--interpret"])
@pytest.mark.parametrize("order", [1, 4])
def test_eig_gives_only_what_is_asked_for(run, order, options):
    def function(a):
        return jnp.linalg.eigvals(a), *linalg.eig(a, compute_right_eigenvectors=False)

    a = random(np.float64, order, order)
    alone, w, left = run(function, a, options=options)
    assert_same_values(alone, np.linalg.eigvals(a))
    assert_eigenvectors(a.T, w.conj(), left)


def test_gradient_of_eigenvalues(run):
    """Their squares add up to the trace of the matrix's square."""
    a = random(np.float64, 5, 5)
    [gradient] = run(jax.grad(lambda a: (jnp.linalg.eigvals(a) ** 2).sum().real), a)
    assert_close(gradient, 2 * a.T)


@pytest.mark.parametrize("left", [True, False])
def test_triangular_solves(run, left):
    cases = [(True, False, False, False), (False, True, False, True), (True, True, True, False)]

    def function(a, b):
        names = ["lower", "transpose_a", "conjugate_a", "unit_diagonal"]
        options = [dict(zip(names, case, strict=True)) for case in cases]
        return [linalg.triangular_solve(a, b, left_side=left, **each) for each in options]

    a = definite(np.complex128, 2, 9, 9)
    b = random(np.complex128, 2, 9, 3) if left else random(np.complex128, 2, 3, 9)
    matrices = [np.tril(a), (np.triu(a, 1) + np.eye(9)).mT, adjoint(np.tril(a))]
    for x, matrix in zip(run(function, a, b), matrices, strict=True):
        assert_close(matrix @ x if left else x @ matrix, b)


@pytest.mark.parametrize("dtype", TWO_TYPES)
def test_products_with_q(run, dtype):
    def function(a, c):
        reflectors, taus = jnp.linalg.qr(a, "raw")
        product = partial(linalg.ormqr, reflectors.mT, taus)
        return [
            product(c if left else c.mT, left=left, transpose=transpose)
            for left in (True, False)
            for transpose in (False, True)
        ]

    a, c = random(dtype, 2, 6, 4), random(dtype, 2, 6, 3)
    q = np.linalg.qr(a, "complete").Q
    expected = [q @ c, adjoint(q) @ c, c.mT @ q, c.mT @ adjoint(q)]
    for actual, product in zip(run(function, a, c), expected, strict=True):
        assert_close(actual, product)


@pytest.mark.parametrize("dtype", TWO_TYPES)
@pytest.mark.parametrize("shape", [(7, 5), (4, 6)])
def test_pivoted_qr(run, dtype, shape):
    a = random(dtype, 3, *shape)
    a[1, :, 0] = 0
    a[2] = 0
    q, r, order = run(partial(linalg.qr, pivoting=True), a)
    for i in range(3):
        expected = scipy.linalg.qr(a[i], pivoting=True)
        np.testing.assert_array_equal(order[i], expected[2])
        assert_close(r[i], expected[1])
        assert_close(q[i] @ r[i], a[i][:, order[i]])


@pytest.mark.parametrize("dtype", TWO_TYPES)
@pytest.mark.parametrize("order", [1, 6])
def test_tridiagonal_solve_pivots(run, dtype, order):
    below, middle, above = random(dtype, 3, 2, order)
    b = random(dtype, 2, order, 3)
    middle[0, :-1] = 0
    middle[1, 0] = below[1, 1:2] = 0
    [x] = run(linalg.tridiagonal_solve, below, middle, above, b)
    dense = np.diag(below[0, 1:], -1) + np.diag(middle[0]) + np.diag(above[0, :-1], 1)
    assert_close(x[0], np.linalg.solve(dense, b[0]))
    assert np.isnan(x[1]).all()


def test_only_the_indefinite_matrix_of_a_batch_fails(run):
    a = definite(np.float64, 2, 10, 10)
    a[1, 7, 7] = -1
    [factor] = run(jnp.linalg.cholesky, a)
    assert_close(factor[0], np.linalg.cholesky(a[0]))
    assert np.isnan(factor[1][np.tril_indices(10)]).all()


def test_potrf_keeps_the_other_triangle(run):
    a = definite(np.complex128, 4, 4)
    factor, info = run(handler("zpotrf", a, INFO, uplo="U"), a)
    assert_close(factor, scipy.linalg.cholesky(a) + np.tril(a, -1))
    assert info == 0


def test_getrf_reports_the_first_zero_pivot(run):
    a = random(np.float64, 6, 5)
    a[:, [2, 4]] = 0
    lu, pivots, info = run(handler("dgetrf", a, np.zeros(5, np.int32), INFO), a)
    expected = scipy.linalg.lapack.dgetrf(a)
    assert_close(lu, expected[0])
    np.testing.assert_array_equal(pivots, expected[1] + 1)
    assert info == expected[2] == 3


def test_gradients_through_a_loop(run):
    def loss(a):
        def step(total, scale):
            return total + jnp.linalg.slogdet(scale * a)[1] + jnp.linalg.svdvals(a).sum(), None

        return jax.lax.scan(step, 0.0, jnp.arange(1.0, 4.0))[0]

    a = random(np.float64, 5, 5)
    u, _, vh = np.linalg.svd(a)
    [gradient] = run(jax.grad(loss), a)
    assert_close(gradient, 3 * (np.linalg.inv(a).T + u @ vh))


def test_large_matrices(run):
    def function(a):
        factors = jnp.linalg.cholesky(a), jnp.linalg.qr(a, "r")
        return jnp.linalg.inv(a), *factors, jnp.linalg.eigvalsh(a), jnp.linalg.svdvals(a)

    a = definite(np.float64, 100, 100)
    factors = np.linalg.cholesky(a), np.linalg.qr(a, "r")
    expected = np.linalg.inv(a), *factors, np.linalg.eigvalsh(a), np.linalg.svdvals(a)
    for actual, value in zip(run(function, a), expected, strict=True):
        assert_close(actual, value)


A = np.eye(3, dtype=np.float32)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (linalg.schur, "no function is registered for the target 'lapack_sgees_ffi'"),
        (lambda a: handler("sgeev", A)(a[:2]), "are 2 by 3, but must be square"),
        (handler("spotrf", A, INFO), "needs the integer attribute 'uplo'"),
        (handler("spotrf", A, INFO, uplo="X"), "'uplo' is 88, but must be"),
        (handler("dpotrf", A, INFO, uplo="L"), "lapack_dpotrf_ffi: operand 0 is f32[3,3]"),
        (handler("spotrf", A, uplo="L"), "declares 1 results, but gives 2"),
        (handler("spotrf", A[:2], INFO, uplo="L"), "declared as f32[2,3], but is f32[3,3]"),
        (handler("sorgqr", A), "has 1 operands, but needs 2"),
        (lambda a: handler("sgeqrf", A, A[0])(a[0]), "must hold a matrix"),
        (jax.ffi.ffi_call("lapack_sgeqrf_ffi", [A, A[0]]), "must be column-major"),
    ],
)
def test_calls_that_cannot_be_replaced(tenfold, function, message):
    Path("program").write_bytes(lowered(function, [A], "stablehlo"))
    np.savez("in.npz", A)
    assert message in tenfold("run program --inputs in.npz", status=1).stderr


def test_layout_constraints_must_match_the_operands(tenfold):
    program = """
        a = f32[3,3] parameter(0)
        r = (f32[3,3]{0,1}, f32[3]) custom-call(a), custom_call_target="lapack_sgeqrf_ffi",
            operand_layout_constraints={f32[3]{0}}
    """
    error = tenfold("show p.hlo", program, status=1).stderr
    assert "lists (f32[3]), but the operands are (f32[3,3])" in error
