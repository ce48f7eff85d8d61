"""The standard's linear algebra. A matrix is the last two axes, and others are a stack."""

from tenfold.array.linalg._factorizations import (
    cholesky,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    qr,
    svd,
    svdvals,
)
from tenfold.array.linalg._matrices import diagonal, matrix_transpose, trace
from tenfold.array.linalg._norms import matrix_norm, vector_norm
from tenfold.array.linalg._products import cross, matmul, outer, tensordot, vecdot
from tenfold.array.linalg._systems import det, inv, matrix_power, matrix_rank, pinv, slogdet, solve

__all__ = [
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]
