"""Small and batched factorisations are Tenfold's own ops. Large ones go to jaxlib's LAPACK."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

from jax.export import is_symbolic_dim
from jax.extend.core import Primitive
from jax.ffi import ffi_lowering
from jax.lax import linalg

from tenfold import plugin_path
from tenfold._jax import PLATFORM, parts, private
from tenfold._jax.lowering import register_rule
from tenfold._jax.private import Rule

_CHOICE = parts.SpeedUp("the choice between LAPACK and generated code")
_PIVOTING = parts.Feature("pivoting in tridiagonal_solve")

_LAPACK_TYPES = ("float32", "float64", "complex64", "complex128")

# An op's attributes by their names in HLO text, or None if it lacks one of the options asked for.
_Attributes = dict[str, bool] | None


def install() -> None:
    with _PIVOTING.installing():
        # JAX's default rule does not pivot, and so fails on matrices that the CPU's solves.
        register_rule(linalg.tridiagonal_solve_p, private.cpu_rule(linalg.tridiagonal_solve_p))
    with _CHOICE.installing():
        _register_default(linalg.cholesky_p, "cholesky")
        _register_default(linalg.triangular_solve_p, "triangular-solve")
        _register_op(linalg.lu_p, "lu", dict)
        _register_op(linalg.householder_product_p, "householder-product", dict)
        _register_op(linalg.eigh_p, "eigh", _eigh_attributes)
        _register_op(linalg.svd_p, "svd", _svd_attributes)
        _register_op(private.geqrf_p.value, "qr", dict)


def _register_default(primitive: Primitive, op: str) -> None:
    """The CPU's rules take any true value, such as `lower=1`, but the default ones need a bool."""
    default = private.default_rule(primitive)

    def rule(context: Any, *operands: Any, **flags: Any) -> Any:
        return default(context, *operands, **{name: bool(flag) for name, flag in flags.items()})

    _register_by_size(primitive, op, rule)


def _eigh_attributes(*, lower: bool, subset_by_index: Any, algorithm: Any, **_: Any) -> _Attributes:
    if subset_by_index is not None or algorithm not in (None, linalg.EighImplementation.JACOBI):
        return None
    return {"lower": bool(lower)}


def _svd_attributes(
    *, compute_uv: bool, full_matrices: bool, subset_by_index: Any, algorithm: Any
) -> _Attributes:
    jacobi = (None, linalg.SvdAlgorithm.DEFAULT, linalg.SvdAlgorithm.JACOBI)
    if subset_by_index is not None or algorithm not in jacobi:
        return None
    return {"compute_uv": bool(compute_uv), "full_matrices": bool(full_matrices)}


@functools.cache
def _plugin() -> ctypes.CDLL:
    plugin = ctypes.CDLL(str(plugin_path()))
    plugin.tenfold_lapack_is_faster.restype = ctypes.c_bool
    return plugin


def _lapack_is_faster(op: str, shape: tuple[int, ...]) -> bool:
    dims, rank = (ctypes.c_int64 * len(shape))(*shape), ctypes.c_size_t(len(shape))
    return bool(_plugin().tenfold_lapack_is_faster(op.encode(), dims, rank))


def _register_by_size(primitive: Primitive, op: str, generated: Rule) -> None:
    lapack = private.cpu_rule(primitive)

    def rule(context: Any, *operands: Any, **parameters: Any) -> Any:
        matrices = context.avals_in[0]
        is_static = not any(is_symbolic_dim(size) for x in context.avals_in for size in x.shape)
        # LAPACK has neither half precision nor Jacobi's method.
        lapack_lacks = (
            matrices.dtype.name not in _LAPACK_TYPES
            or getattr(parameters.get("algorithm"), "name", None) == "JACOBI"
        )
        if is_static and (lapack_lacks or not _lapack_is_faster(op, matrices.shape)):
            return generated(context, *operands, **parameters)
        return lapack(context, *operands, **parameters)

    register_rule(primitive, _CHOICE.guarded(rule, lapack))


def _register_op(primitive: Primitive, op: str, attributes_of: Callable[..., _Attributes]) -> None:
    def call_op(context: Any, *operands: Any, **parameters: Any) -> Any:
        attributes = attributes_of(**parameters)
        is_supported = context.avals_in[0].dtype.name in _LAPACK_TYPES
        # An export may name only the targets that JAX promises to keep.
        if attributes is None or not is_supported or private.is_for_export(context):
            return private.cpu_rule(primitive)(context, *operands, **parameters)
        return ffi_lowering(f"{PLATFORM}.{op}")(context, *operands, **attributes)

    _register_by_size(primitive, op, call_op)
