"""Calls a compiled graph eagerly or from a plain graph, and gives the call a gradient."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from tenfold.tensorflow import _graph, _nodes, _placement, _private
from tenfold.tensorflow._compiled import CompiledGraph
from tenfold.tensorflow._private import Tensor

# tenfold.tensorflow.function, by which the gradient is compiled too.
Decorator = Callable[..., Any]


def call_eagerly(graph: CompiledGraph, inputs: list[Tensor], compiler: Decorator) -> list[Tensor]:
    if not _private.could_record():
        return _run(graph, inputs)
    _private.watch_variables(graph.concrete)
    if not _private.should_record(inputs):
        return _run(graph, inputs)
    with _private.stop_recording():
        gradient = _gradient(graph, inputs, compiler)
        outputs = _run(graph, inputs)
    _private.record_operation("Tenfold", outputs, inputs, gradient)
    return outputs


def add_to_graph(graph: CompiledGraph, inputs: list[Tensor], compiler: Decorator) -> list[Tensor]:
    _private.watch_variables(graph.concrete)
    caller = tf.compat.v1.get_default_graph()
    inputs = [caller.capture(x) if caller.building_function else x for x in inputs]
    with _private.stop_recording():
        gradient = _gradient(graph, inputs, compiler)
        if _needs_other_replicas(graph):
            outputs = _meet(_nodes.call_together, graph, inputs)
        else:
            outputs = _nodes.call_alone(graph, inputs, gradient)
        outputs = _placement.place(outputs, graph.output_devices)
    _private.record_operation("Tenfold", outputs, inputs, gradient)
    return outputs


def _run(graph: CompiledGraph, inputs: list[Tensor]) -> list[Tensor]:
    if _needs_other_replicas(graph):
        outputs = _meet(CompiledGraph.call_together, graph, inputs)
    else:
        outputs = graph(inputs)
    return _placement.place(outputs, graph.output_devices)


def _needs_other_replicas(graph: CompiledGraph) -> bool:
    return graph.communicates and isinstance(
        tf.distribute.get_replica_context(), _private.MirroredReplicaContext
    )


class _Call:
    def __init__(self, graph: CompiledGraph, inputs: list[Tensor]) -> None:
        self.graph = graph
        self.inputs = inputs
        self.outputs: list[Tensor] = []


def _meet(call_together: Any, graph: CompiledGraph, inputs: list[Tensor]) -> list[Tensor]:
    """The threads of a strategy's replicas take turns, so one call has to be made for them all."""

    @_private.without_autograph
    def for_all(strategy: Any, merged: Any) -> None:
        calls = strategy.experimental_local_results(merged)
        with _private.stop_recording():
            results = call_together([c.graph for c in calls], [c.inputs for c in calls])
        for call, outputs in zip(calls, results):
            call.outputs = outputs

    own = _Call(graph, inputs)
    tf.distribute.get_replica_context().merge_call(for_all, (own,))
    return own.outputs


def _read_variables(graph: CompiledGraph, inputs: Sequence[Tensor]) -> list[Tensor]:
    read = tf.raw_ops.ReadVariableOp
    return [read(resource=inputs[i], dtype=dtype) for i, dtype in graph.variables.items()]


def _write_variables(graph: CompiledGraph, inputs: Sequence[Tensor], values: list[Tensor]) -> None:
    for i, value in zip(graph.variables, values):
        tf.raw_ops.AssignVariableOp(resource=inputs[i], value=value)


def _gradient(graph: CompiledGraph, inputs: list[Tensor], compiler: Decorator) -> Any:
    """From the gradients of a call's outputs to those of its inputs."""
    values = _read_variables(graph, inputs)

    def gradient(*weights: Any) -> Any:
        if graph.backward is None:
            _check_repeatable(graph)
            graph.backward = compiler(_backward(graph), graph.soft_placement)
        dense = [None if weight is None else tf.convert_to_tensor(weight) for weight in weights]
        return graph.backward(inputs, values, dense)

    return gradient


def _is_differentiable(tensor: Tensor) -> bool:
    return bool(tensor.dtype.is_floating or tensor.dtype.is_complex or tensor.dtype == tf.resource)


def _backward(graph: CompiledGraph) -> Any:
    """A program keeps no intermediate values, so its gradient repeats it from the same state."""

    def backward(inputs: list[Tensor], earlier: list[Tensor], weights: list[Tensor]) -> Any:
        current = _read_variables(graph, inputs)
        _write_variables(graph, inputs, earlier)
        sources = {i: x for i, x in enumerate(inputs) if _is_differentiable(x)}
        with tf.GradientTape() as tape:
            tape.watch(sources)
            outputs = _private.call_flat(graph.concrete, inputs)
        used = [i for i, w in enumerate(weights) if w is not None and _is_differentiable(w)]
        found = tape.gradient([outputs[i] for i in used], sources, [weights[i] for i in used])
        _write_variables(graph, inputs, current)
        gradients = [found.get(i) for i in range(len(inputs))]
        return [None if x is None else tf.convert_to_tensor(x) for x in gradients]

    return tf.autograph.experimental.do_not_convert(backward)


# The stateful ops that only call, check, communicate, look up, or work on variables.
_REPEATABLE = re.compile(
    r"Assert|Case|If|While|LookupTableFind.*|(Collective|Resource|Rng|Stateful).*|.*Var.*"
)


def _check_repeatable(graph: CompiledGraph) -> None:
    nodes = (node for _, body in _graph.bodies(graph.graph_def) for node in body)
    for node in nodes:
        op_def = _private.op_def(node.op)
        if op_def and op_def.is_stateful and not _REPEATABLE.fullmatch(node.op):
            message = (
                f"the gradient of {graph.concrete.graph.name} would repeat the effect of node "
                f"'{node.name}' ({node.op}); move the GradientTape into the function"
            )
            raise tf.errors.InvalidArgumentError(None, None, message)
