"""Turns a JAX function into a program, without running or compiling it."""

from typing import Any

import jax
import numpy as np
from jax import export
from jax.extend.mlir.dialects import stablehlo

from tenfold import _native
from tenfold._jax import PLATFORM, install, parts, private
from tenfold._library import Staged

_STAGING = parts.Feature("tenfold.compile")
_stablehlo_version = _native.bind("tenfold_stablehlo_version", 0)
_parse_stablehlo = _native.bind("tenfold_parse_stablehlo", 2)


def stage(fn: Any, example_args: tuple[Any, ...]) -> Staged:
    jax.devices()  # JAX looks for plugins only once, and would install ours a second time.
    install()
    parts.report_failures()
    traced = _trace(fn, example_args)
    with _STAGING.using():
        return _stage_traced(traced, example_args)


def _stage_traced(traced: Any, example_args: tuple[Any, ...]) -> Staged:
    jaxpr, constants = traced.jaxpr.jaxpr, traced.jaxpr.consts
    if any(isinstance(value, jax.Ref) for value in (*constants, *jax.tree.leaves(example_args))):
        raise ValueError(
            "the function uses a jax.Ref from outside, but an object file has no state:"
            " take the value as an argument and return the new one"
        )

    # Weights go around MLIR, which would copy them several times.
    weights = {i: value for i, value in enumerate(constants) if _is_weight(value)}

    def run(given: dict[int, Any], *arguments: Any) -> Any:
        values = [given.get(i, value) for i, value in enumerate(constants)]
        return jax.core.eval_jaxpr(jaxpr, values, *arguments)

    shapes = {i: _shape_of(jaxpr.constvars[i].aval) for i in weights}
    flat = jax.jit(run, keep_unused=True).trace(shapes, *map(_shape_of, traced.jaxpr.in_avals))
    lowered = flat.lower(lowering_platforms=(PLATFORM,))
    version = stablehlo.get_smaller_version(stablehlo.get_current_version(), _stablehlo_version())
    arrays = [np.ascontiguousarray(value) for value in weights.values()]
    program = _parse_stablehlo(private.portable_artifact(lowered, version), arrays)

    results = [_key_path(path) for path, _ in jax.tree.leaves_with_path(traced.out_info)]
    return Staged(program, list(jaxpr.debug_info.arg_names or ()), results)


def _trace(fn: Any, example_args: tuple[Any, ...]) -> Any:
    if isinstance(fn, bytes | bytearray):
        fn = export.deserialize(bytearray(fn))
    if isinstance(fn, export.Exported):
        return _trace_artifact(fn, example_args)
    if not callable(fn):
        raise TypeError(
            f"expected a function or a jax.export artifact, but got {type(fn).__name__}"
        )
    return (fn if isinstance(fn, jax.stages.Wrapped) else jax.jit(fn)).trace(*example_args)


def _trace_artifact(artifact: export.Exported, example_args: tuple[Any, ...]) -> Any:
    if example_args:
        return jax.jit(artifact.call).trace(*example_args)
    for aval in artifact.in_avals:
        if any(map(export.is_symbolic_dim, aval.shape)):
            raise ValueError(
                f"the artifact takes {aval}, so it needs example arguments to fix its sizes"
            )
    args, kwargs = jax.tree.unflatten(artifact.in_tree, map(_shape_of, artifact.in_avals))
    return jax.jit(artifact.call).trace(*args, **kwargs)


def _is_weight(value: Any) -> bool:
    return np.size(value) > 1 and not jax.numpy.issubdtype(value.dtype, jax.dtypes.extended)


def _shape_of(aval: Any) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(aval.shape, aval.dtype, weak_type=aval.weak_type)


def _key_path(path: tuple[Any, ...]) -> str:
    """Nothing for a bare position, by which the header goes anyway."""
    if all(isinstance(key, jax.tree_util.SequenceKey) for key in path):
        return ""
    return jax.tree_util.keystr(path, simple=True, separator="_")
