"""Factorisations, eigenvalues and singular values."""

from typing import Literal, NamedTuple

from tenfold.array._array import Array, Operand
from tenfold.array._creation import triu, zeros
from tenfold.array._manipulation import concat
from tenfold.array._ops import op
from tenfold.array._tracing import emit, emit_algorithm, emit_all
from tenfold.array.linalg._matrices import factorable, matrices, square_matrices


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


@op(within="linalg")
def cholesky(x: Operand, *, upper: bool = False, name: str | None = None) -> Array:
    """The triangular factor, from that triangle of `x`. NaN if `x` is not positive definite."""
    x = factorable(square_matrices(x, "cholesky"), "cholesky")
    return emit("cholesky", x, lower=not upper)


@op(within="linalg")
def qr(
    x: Operand, *, mode: Literal["reduced", "complete"] = "reduced", name: str | None = None
) -> QRResult:
    """`x = Q @ R`, with orthonormal columns in Q and R upper triangular. A complete Q is square."""
    if mode not in ("reduced", "complete"):
        raise ValueError(f"qr's mode is {mode!r}, but must be 'reduced' or 'complete'")
    x = factorable(matrices(x, "qr"), "qr")
    *stack, rows, columns = x.shape
    width = rows if mode == "complete" else min(rows, columns)
    packed, factors = emit_all("qr", x)
    padding = zeros((*stack, rows, max(width - columns, 0)), dtype=x.dtype)
    reflectors = concat([packed[..., :width], padding], axis=-1)
    q = emit("householder-product", reflectors, factors)
    return QRResult(q, triu(packed[..., :width, :]))


@op(within="linalg")
def eig(x: Operand, *, name: str | None = None) -> EigResult:
    """The complex eigenvalues, in no set order, and eigenvectors of length 1 in the columns.

    A matrix that is not finite, or on which the iteration does not converge, gives NaN.
    """
    x = factorable(square_matrices(x, "eig"), "eig")
    return EigResult(*emit_algorithm("eig", x, options=[True]))


@op(within="linalg")
def eigvals(x: Operand, *, name: str | None = None) -> Array:
    """The complex eigenvalues, in no set order. They are NaN where those of `eig` are."""
    x = factorable(square_matrices(x, "eigvals"), "eigvals")
    return emit_algorithm("eig", x, options=[False])[0]


@op(within="linalg")
def eigh(x: Operand, *, name: str | None = None) -> EigResult:
    """The ascending eigenvalues and the eigenvectors of a Hermitian matrix's lower triangle."""
    x = factorable(square_matrices(x, "eigh"), "eigh")
    vectors, values = emit_all("eigh", x, lower=True)
    return EigResult(values, vectors)


@op(within="linalg")
def eigvalsh(x: Operand, *, name: str | None = None) -> Array:
    """The ascending eigenvalues of a Hermitian matrix's lower triangle."""
    return eigh(factorable(square_matrices(x, "eigvalsh"), "eigvalsh")).eigenvalues


@op(within="linalg")
def svd(x: Operand, *, full_matrices: bool = True, name: str | None = None) -> SVDResult:
    """`x = U @ diag(S) @ Vh`, with S descending. Full U and Vh are square."""
    x = factorable(matrices(x, "svd"), "svd")
    values, left, right = emit_all("svd", x, compute_uv=True, full_matrices=bool(full_matrices))
    return SVDResult(left, values, right)


@op(within="linalg")
def svdvals(x: Operand, *, name: str | None = None) -> Array:
    """The singular values, descending."""
    return emit("svd", factorable(matrices(x, "svdvals"), "svdvals"))
