"""The nodes by which a plain graph calls compiled graphs. A node takes the variables' handles, so
TensorFlow orders it among their other uses."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from tenfold.tensorflow import _graph, _placement, _private
from tenfold.tensorflow._compiled import CompiledGraph
from tenfold.tensorflow._private import Tensor


def call_alone(graph: CompiledGraph, inputs: list[Tensor]) -> tuple[Any, list[Tensor]]:
    operation, outputs = _add_node(graph, inputs, graph.outputs)
    _private.set_function_attribute(operation, _graph.CALLEE, graph.function)
    return operation, outputs


def extend(operation: Any, graph: CompiledGraph) -> None:
    """Has the node call `graph`, if that gives further outputs after the node's own."""
    added = graph.outputs[len(operation.outputs) :]
    if added:
        _private.extend_py_function(operation, _py_function(graph), added)
        _private.set_function_attribute(operation, _graph.CALLEE, graph.function)
        _describe(operation.outputs, graph.outputs)


def call_together(
    graphs: Sequence[CompiledGraph], inputs: Sequence[Sequence[Tensor]]
) -> list[list[Tensor]]:
    """One node runs all replicas. It takes each tensor once, so it can tell what they share."""
    distinct = {id(x): x for own in inputs for x in own}
    keys = list(distinct)
    keys_by_replica = [list(map(id, own)) for own in inputs]

    def run(tensors: Sequence[Tensor]) -> list[Tensor]:
        given = dict(zip(keys, tensors))
        arguments = [[given[key] for key in own] for own in keys_by_replica]
        return [x for own in CompiledGraph.call_together(graphs, arguments) for x in own]

    traced = [output for graph in graphs for output in graph.outputs]
    operation, outputs = _add_node(run, list(distinct.values()), traced)
    _private.set_gradient(operation, _refuse_gradient)
    remaining = iter(outputs)
    return [[next(remaining) for _ in graph.outputs] for graph in graphs]


def _refuse_gradient(operation: Any, *weights: Tensor) -> None:
    raise LookupError(
        f"{operation.name} runs replicas that communicate, and has no gradient; move the "
        "GradientTape into the function that is passed to `strategy.run`"
    )


def _py_function(call: Callable[[Sequence[Tensor]], list[Tensor]]) -> Callable[..., list[Tensor]]:
    def run(*tensors: Tensor) -> list[Tensor]:
        try:
            return call(tensors)
        except tf.errors.InvalidArgumentError as error:
            # This is the exception that the graph reports as an InvalidArgumentError.
            raise ValueError(error.message) from None

    return run


def _describe(outputs: Sequence[Tensor], traced: list[Tensor]) -> None:
    for output, original in zip(outputs, traced):
        output.set_shape(original.shape)
        _private.copy_handle_data(original, output)


def _add_node(
    call: Callable[[Sequence[Tensor]], list[Tensor]], inputs: list[Tensor], traced: list[Tensor]
) -> tuple[Any, list[Tensor]]:
    # Of the ops that take resources, IdentityN alone may take those of several devices.
    handles = [x for x in inputs if x.dtype == tf.resource] if len(_placement.cpus()) > 1 else []
    moved = dict(zip(map(id, handles), tf.identity_n(handles))) if handles else {}
    operands = [moved.get(id(x), x) for x in inputs]
    added = tf.py_function(_py_function(call), operands, [output.dtype for output in traced])
    outputs = list(added) if traced else []
    operation = outputs[0].op if outputs else added
    _describe(outputs, traced)
    if handles:
        # Later uses wait for the last op that took the handles themselves.
        with tf.control_dependencies([operation]):
            tf.identity_n(handles)
    return operation, outputs
