"""What JAX sends to Tenfold, where that differs from what it sends to an unknown platform."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
from jax import lax
from jax.extend.core import Primitive, jaxpr_as_fun
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import func, stablehlo
from jax.interpreters.mlir import lower_fun
from jax.tree import leaves

from tenfold._jax import PLATFORM, private
from tenfold._jax.private import Rule

# Functions that JAX would expand into simpler ops, less accurately, and Tenfold's ops for them.
_SENT_WHOLE = {
    lax.atan_p: "atan",
    lax.bessel_i1e_p: "bessel-i1e",
    lax.digamma_p: "digamma",
    lax.erf_inv_p: "erf-inv",
    lax.erfc_p: "erfc",
    lax.exp2_p: "exp2",
    lax.lgamma_p: "lgamma",
    lax.logistic_p: "logistic",
    lax.nextafter_p: "next-after",
    lax.polygamma_p: "polygamma",
    lax.zeta_p: "zeta",
}
_SENT_WHOLE_IF_COMPLEX = {
    lax.abs_p: "abs",
    lax.cos_p: "cosine",
    lax.exp_p: "exponential",
    lax.log_p: "log",
    lax.log1p_p: "log-plus-one",
    lax.sin_p: "sine",
    lax.sqrt_p: "sqrt",
}

# For each branch of platform_dependent, its platforms. None marks the default branch.
_BranchPlatforms = tuple[tuple[str, ...] | None, ...]


def install() -> None:
    private.borrow_missing_rules()
    private.register_rule(private.platform_index_p, _lower_platform_index)
    private.register_rule(private.cond_p, _lower_cond)
    private.register_rule(private.call_exported_p, _lower_call_exported)
    private.register_rule(private.custom_partitioning_p, _lower_custom_partitioning)
    for primitive in private.GPU_COLLECTIVES:
        private.register_rule(primitive, private.gpu_rule(primitive))
    for primitive, op in _SENT_WHOLE.items():
        private.register_rule(primitive, _send_whole(primitive, op, jnp.inexact))
    for primitive, op in _SENT_WHOLE_IF_COMPLEX.items():
        private.register_rule(primitive, _send_whole(primitive, op, jnp.complexfloating))
    _avoid_newer_ops()


def composite(op: str, decompose: Rule, attributes: Mapping[str, Any] | None = None) -> Rule:
    """A rule that emits the composite `tenfold.OP`, which Tenfold reads as its own op.

    Other compilers run what `decompose` emits, so an exported module stays portable.
    """
    name = f"{PLATFORM}.{op.replace('-', '_')}"  # StableHLO allows no hyphen here.

    def rule(context: Any, *operands: Any, **parameters: Any) -> Any:
        if private.needs_hidden_values(context):
            return decompose(context, *operands, **parameters)
        function = func.FuncOp(
            name, ([operand.type for operand in operands], []), visibility="private", ip=False
        )
        private.add_function(context, function)
        body = function.add_entry_block()
        with ir.InsertionPoint(body):
            inner = private.as_in_new_function(context)
            results = leaves(list(decompose(inner, *body.arguments, **parameters)))
            func.return_(results)
        types = [result.type for result in results]
        function.attributes["function_type"] = ir.TypeAttr.get(
            ir.FunctionType.get(function.type.inputs, types)
        )
        return stablehlo.CompositeOp(
            types,
            operands,
            name=name,
            decomposition=function.name.value,
            composite_attributes=private.ir_attribute(dict(attributes or {})),
        ).results

    return rule


def _with_older_ops(primitive: Primitive) -> Rule:
    rule = private.default_rule(primitive)
    return lambda context, *args, **kwargs: rule(private.with_older_ops(context), *args, **kwargs)


def _avoid_newer_ops() -> None:
    """Later JAX has primitives whose ops are newer than the StableHLO that the plugin reads."""
    primitives = vars(lax)
    for name in ("log2_p", "fmuladd_p"):
        if name in primitives:
            private.register_rule(primitives[name], _with_older_ops(primitives[name]))
    if "fma_p" in primitives:
        rule = _send_whole(primitives["fmuladd_p"], "multiply-add", jnp.floating)
        private.register_rule(primitives["fma_p"], rule)


def _send_whole(primitive: Primitive, op: str, kind: type) -> Rule:
    expand = _with_older_ops(primitive)
    whole = composite(op, expand)

    def rule(context: Any, *operands: Any, **parameters: Any) -> Any:
        if not jnp.issubdtype(context.avals_in[0].dtype, kind):
            return expand(context, *operands, **parameters)
        # A binary primitive broadcasts its operands, but an op does not.
        context, broadcast = private.broadcast_operands(context, operands)
        return whole(context, *broadcast, **parameters)

    return rule


def _sharing_cpu_branch(branches: _BranchPlatforms) -> _BranchPlatforms:
    """Tenfold takes the CPU's branch unless it has its own."""
    if any(names and PLATFORM in names for names in branches):
        return branches
    return tuple((*names, PLATFORM) if names and "cpu" in names else names for names in branches)


def _lower_platform_index(context: Any, *, platforms: _BranchPlatforms) -> Any:
    rule = private.default_rule(private.platform_index_p)
    return rule(context, platforms=_sharing_cpu_branch(platforms))


def _lower_cond(context: Any, *operands: Any, **parameters: Any) -> Any:
    if branches := parameters.get("branches_platforms"):
        parameters["branches_platforms"] = _sharing_cpu_branch(branches)
    return private.default_rule(private.cond_p)(context, *operands, **parameters)


def _lower_call_exported(context: Any, *operands: Any, exported: Any) -> Any:
    """An export for the CPU holds only StableHLO and calls of FFI targets, which Tenfold runs."""
    if PLATFORM not in exported.platforms and "cpu" not in context.module_context.platforms:
        platforms = tuple(PLATFORM if name == "cpu" else name for name in exported.platforms)
        exported = dataclasses.replace(exported, platforms=platforms)
    return private.default_rule(private.call_exported_p)(context, *operands, exported=exported)


def _lower_custom_partitioning(context: Any, *operands: Any, call: Any, **_: Any) -> Any:
    """The function's rules are for XLA's partitioner. Tenfold's splits its body like any other."""
    return lower_fun(jaxpr_as_fun(call), multiple_results=True)(context, *operands)
