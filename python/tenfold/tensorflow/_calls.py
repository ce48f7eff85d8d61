"""Calls a compiled graph eagerly or from a plain graph, and gives the call a gradient."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from tenfold.tensorflow import _graph, _private
from tenfold.tensorflow._compiled import CompiledGraph
from tenfold.tensorflow._private import Tensor

# tenfold.tensorflow.function, by which the gradient is compiled too.
Decorator = Callable[..., Any]


def call_eagerly(graph: CompiledGraph, inputs: list[Tensor], compiler: Decorator) -> list[Tensor]:
    if not _private.could_record():
        return graph(inputs)
    _private.watch_variables(graph.concrete)
    if not _private.should_record(inputs):
        return graph(inputs)
    with _private.stop_recording():
        gradient = _gradient(graph, inputs, compiler)
        outputs = graph(inputs)
    _private.record_operation("Tenfold", outputs, inputs, gradient)
    return outputs


def add_to_graph(graph: CompiledGraph, inputs: list[Tensor], compiler: Decorator) -> list[Tensor]:
    """The node takes the variables' handles, so TensorFlow orders it among their other uses."""

    def run(*tensors: Tensor) -> list[Tensor]:
        try:
            return graph(tensors)
        except tf.errors.InvalidArgumentError as error:
            # This is the exception that the graph reports as an InvalidArgumentError.
            raise ValueError(error.message) from None

    _private.watch_variables(graph.concrete)
    caller = tf.compat.v1.get_default_graph()
    inputs = [caller.capture(x) if caller.building_function else x for x in inputs]
    with _private.stop_recording():
        gradient = _gradient(graph, inputs, compiler)
        added = tf.py_function(run, inputs, [output.dtype for output in graph.outputs])
    outputs = added if graph.outputs else []
    operation = outputs[0].op if outputs else added
    for output, traced in zip(outputs, graph.outputs):
        output.set_shape(traced.shape)
    _private.set_function_attribute(operation, _graph.CALLEE, graph.concrete)
    _private.set_gradient(operation, lambda _, *weights: gradient(*weights))
    _private.record_operation("Tenfold", outputs, inputs, gradient)
    return list(outputs)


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


# The stateful ops that only call, check, look up, or work on variables.
_REPEATABLE = re.compile(
    r"Assert|Case|If|While|LookupTableFind.*|(Resource|Rng|Stateful).*|.*Var.*"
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
