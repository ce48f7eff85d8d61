"""Calls a compiled graph eagerly or from a plain graph, and gives the call a gradient."""

import contextlib
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from tenfold.tensorflow import _nodes, _placement, _private
from tenfold.tensorflow._compiled import CompiledGraph
from tenfold.tensorflow._private import Concrete, Tensor


def call(graph: CompiledGraph, inputs: list[Tensor]) -> Any:
    """Takes the flat arguments and then the captures. Returns the function's structured result."""
    is_eager = tf.executing_eagerly()
    if is_eager and not _private.could_record():
        outputs = _run(graph, inputs, is_eager)
    else:
        outputs = _record(graph, inputs, is_eager)
    return graph.concrete.function_type.pack_output(outputs)


def _record(graph: CompiledGraph, inputs: list[Tensor], is_eager: bool) -> list[Tensor]:
    """TensorFlow derives a forward function, which also gives the tangents and what the backward
    function needs. Both are compiled like any other."""
    _private.watch_variables(graph.concrete)
    if not is_eager and (caller := tf.compat.v1.get_default_graph()).building_function:
        inputs = [caller.capture(x) for x in inputs]
    is_final = is_eager or _needs_other_replicas(graph)
    is_watched, plan = _private.taped_call(graph.concrete, inputs, is_final)
    if plan is not None:
        with graph.settings.tracing():
            forward, inputs = plan.forward()
        compiled = graph.forward(forward)
        with _unrecorded():
            outputs = _run(compiled, inputs, is_eager)
        if is_eager:
            outputs = list(map(_for_tape, outputs, compiled.outputs))
        _private.record_call(plan, outputs, lambda backward: _Backward(graph, backward))
        return outputs
    with _unrecorded():
        if is_final:
            return _run(graph, inputs, is_eager)
        operation, outputs = _add_node(graph, inputs)
    if is_watched:
        _private.record_operation(
            "Tenfold", outputs, inputs, lambda *weights: _node_gradient(graph, operation, weights)
        )
    return outputs


def _unrecorded() -> Any:
    """Hides the nodes of a call from tapes. An eager run is hidden anyway, and must leave recording
    on for the tape by which a py_function finds its gradient."""
    return contextlib.nullcontext() if tf.executing_eagerly() else _private.stop_recording()


def _for_tape(output: Tensor, traced: Tensor) -> Tensor:
    """A tape must know what a handle holds, and must not find it among the call's inputs."""
    if output.dtype not in (tf.resource, tf.variant):
        return output
    (output,) = _private.execute("Identity", [output], ("T", output._datatype_enum()), 1)
    _private.copy_handle_data(traced, output)
    return output


class _Backward:
    """Stands in for the backward function of `graph`."""

    def __init__(self, graph: CompiledGraph, concrete: Concrete) -> None:
        self._graph = graph
        self._concrete = concrete

    def __getattr__(self, name: str) -> Any:
        return getattr(self._concrete, name)

    def _call_flat(self, weights: list[Tensor], captures: list[Tensor]) -> Any:
        return call(self._graph.backward(self._concrete), weights + captures)


def _add_node(graph: CompiledGraph, inputs: list[Tensor]) -> tuple[Any, list[Tensor]]:
    operation, outputs = _nodes.call_alone(graph, inputs)
    _private.set_gradient(operation, lambda op, *weights: _node_gradient(graph, op, weights))
    return operation, _placement.place(outputs, graph.output_devices)


def _node_gradient(graph: CompiledGraph, operation: Any, weights: Sequence[Any]) -> Any:
    """The node gains outputs for what the backward function needs."""
    with graph.settings.tracing():
        forward, backward = _private.forward_and_backward(graph.concrete, len(weights))
    if not backward.outputs:
        return backward.structured_outputs
    _nodes.extend(operation, graph.forward(forward))
    traced = graph.concrete.graph.outputs
    kept = dict(zip(map(id, traced), operation.outputs))
    dense = [
        _private.zeros_like(output) if weight is None else tf.convert_to_tensor(weight)
        for weight, output in zip(weights, operation.outputs)
        if _private.is_differentiable(output)
    ]
    captures = [kept.get(id(x), x) for x in backward.captured_inputs]
    return call(graph.backward(backward), dense + captures)


def _run(graph: CompiledGraph, inputs: list[Tensor], is_eager: bool) -> list[Tensor]:
    if _needs_other_replicas(graph):
        together = CompiledGraph.call_together if is_eager else _nodes.call_together
        outputs = _meet(together, graph, inputs)
    elif is_eager:
        outputs = graph(inputs)
    else:
        return _add_node(graph, inputs)[1]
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
        with _unrecorded():
            results = call_together([c.graph for c in calls], [c.inputs for c in calls])
        for call, outputs in zip(calls, results):
            call.outputs = outputs

    own = _Call(graph, inputs)
    tf.distribute.get_replica_context().merge_call(for_all, (own,))
    return own.outputs
