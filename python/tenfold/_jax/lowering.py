"""What JAX sends to Tenfold, where that differs from what it sends to an unknown platform."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
from jax import lax
from jax.extend.core import Primitive, jaxpr_as_fun
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import func, stablehlo
from jax.interpreters.mlir import lower_fun, register_lowering
from jax.tree import leaves

from tenfold._jax import PLATFORM, parts, private
from tenfold._jax.private import Rule

_WHOLE_FUNCTIONS = parts.SpeedUp("its own special functions")
_PLATFORM_BRANCHES = parts.Feature("lax.platform_dependent")
_EXPORTS = parts.Feature("calling exports for the CPU")
_CUSTOM_PARTITIONING = parts.Feature("custom_partitioning")

# The primitives of jax.lax that JAX would expand into simpler ops, less accurately, and Tenfold's
# ops for them. Not every JAX has them all.
_SENT_WHOLE = {
    "atan_p": "atan",
    "bessel_i1e_p": "bessel-i1e",
    "digamma_p": "digamma",
    "erf_inv_p": "erf-inv",
    "erfc_p": "erfc",
    "exp2_p": "exp2",
    "lgamma_p": "lgamma",
    "log2_p": "log2",
    "logistic_p": "logistic",
    "nextafter_p": "next-after",
    "polygamma_p": "polygamma",
    "zeta_p": "zeta",
}
_SENT_WHOLE_IF_COMPLEX = {
    "abs_p": "abs",
    "cos_p": "cosine",
    "exp_p": "exponential",
    "log_p": "log",
    "log1p_p": "log-plus-one",
    "sin_p": "sine",
    "sqrt_p": "sqrt",
}

# For each branch of platform_dependent, its platforms. None marks the default branch.
_BranchPlatforms = tuple[tuple[str, ...] | None, ...]


def register_rule(primitive: Primitive, rule: Rule) -> None:
    register_lowering(primitive, rule, platform=PLATFORM)


def install() -> None:
    with parts.Feature("the primitives that only the CPU has rules for").installing():
        private.borrow_missing_rules()
    with _PLATFORM_BRANCHES.installing():
        # The two rules must agree on the branches, so both are found before either is replaced.
        index_p, choose = private.platform_index_p.value, private.default_rule(lax.cond_p)
        register_rule(index_p, _PLATFORM_BRANCHES.guarded(_lower_platform_index))
        register_rule(lax.cond_p, functools.partial(_lower_cond, choose))
    with _EXPORTS.installing():
        call = private.default_rule(private.call_exported_p.value)
        rule = _EXPORTS.guarded(functools.partial(_lower_call_exported, call))
        register_rule(private.call_exported_p.value, rule)
    with _CUSTOM_PARTITIONING.installing():
        rule = _CUSTOM_PARTITIONING.guarded(_lower_custom_partitioning)
        register_rule(private.custom_partitioning_p.value, rule)
    for name in (private.pbroadcast_p, private.precv_p, private.psend_p):
        _borrow_gpu_rule(name)
    with _WHOLE_FUNCTIONS.installing():
        for ops, kind in (_SENT_WHOLE, jnp.inexact), (_SENT_WHOLE_IF_COMPLEX, jnp.complexfloating):
            for key in ops.keys() & vars(lax).keys():
                _send_whole(vars(lax)[key], ops[key], kind)


def _borrow_gpu_rule(name: private.Name) -> None:
    part = parts.Feature("lax." + name.paths[0].split(":")[1].removesuffix("_p"))
    with part.installing():
        register_rule(name.value, part.guarded(private.gpu_rule(name.value)))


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
        body = function.add_entry_block()
        with ir.InsertionPoint(body):
            inner = private.as_in_new_function(context)
            results = leaves(list(decompose(inner, *body.arguments, **parameters)))
            func.return_(results)
        types = [result.type for result in results]
        function.attributes["function_type"] = ir.TypeAttr.get(
            ir.FunctionType.get(function.type.inputs, types)
        )
        private.add_function(context, function)  # Last, so that a failure leaves nothing behind.
        return stablehlo.CompositeOp(
            types,
            operands,
            name=name,
            decomposition=function.name.value,
            composite_attributes=private.ir_attribute(dict(attributes or {})),
        ).results

    return rule


def _send_whole(primitive: Primitive, op: str, kind: type) -> None:
    expand = private.default_rule(primitive)
    whole = composite(op, expand)

    def rule(context: Any, *operands: Any, **parameters: Any) -> Any:
        if not jnp.issubdtype(context.avals_in[0].dtype, kind):
            return expand(context, *operands, **parameters)
        # A binary primitive broadcasts its operands, but an op does not.
        context, broadcast = private.broadcast_operands(context, operands)
        return whole(context, *broadcast, **parameters)

    register_rule(primitive, _WHOLE_FUNCTIONS.guarded(rule, expand))


def _sharing_cpu_branch(branches: _BranchPlatforms) -> _BranchPlatforms:
    """Tenfold takes the CPU's branch unless it has its own."""
    if any(names and PLATFORM in names for names in branches):
        return branches
    return tuple((*names, PLATFORM) if names and "cpu" in names else names for names in branches)


def _lower_platform_index(context: Any, *, platforms: _BranchPlatforms) -> Any:
    rule = private.default_rule(private.platform_index_p.value)
    return rule(context, platforms=_sharing_cpu_branch(platforms))


def _lower_cond(rule: Rule, context: Any, *operands: Any, **parameters: Any) -> Any:
    if branches := parameters.get("branches_platforms"):
        parameters["branches_platforms"] = _sharing_cpu_branch(branches)
    return rule(context, *operands, **parameters)


def _lower_call_exported(rule: Rule, context: Any, *operands: Any, exported: Any) -> Any:
    """An export for the CPU holds only StableHLO and calls of FFI targets, which Tenfold runs."""
    if PLATFORM not in exported.platforms and "cpu" not in context.module_context.platforms:
        platforms = tuple(PLATFORM if name == "cpu" else name for name in exported.platforms)
        exported = dataclasses.replace(exported, platforms=platforms)
    return rule(context, *operands, exported=exported)


def _lower_custom_partitioning(context: Any, *operands: Any, call: Any, **_: Any) -> Any:
    """The function's rules are for XLA's partitioner. Tenfold's splits its body like any other."""
    return lower_fun(jaxpr_as_fun(call), multiple_results=True)(context, *operands)
