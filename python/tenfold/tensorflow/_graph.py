"""A traced function as the GraphDef that the importer reads."""

import copy
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from tenfold.tensorflow import _private

# Marks the node by which a plain graph calls Tenfold, and names the function that it stands for.
CALLEE = "_tenfold_callee"

# Marks an Identity that stands for an XlaSharding, which TensorFlow itself could not run.
SHARDING = "_tenfold_sharding"

_LIST_MAKERS = frozenset(
    ["EmptyTensorList", "TensorListFromTensor", "TensorListReserve"]
    + ["TensorListScatter", "TensorListScatterV2", "TensorListSplit"]
    + ["OptionalFromValue", "OptionalNone"]
)


def to_graph_def(graph: Any, for_host: bool) -> Any:
    graph_def = graph.as_graph_def()
    graphs = {"": graph, **dict(_private.called_graphs(graph))}
    stacks = _private.DebugInfoBuilder()
    for function, nodes in bodies(graph_def):
        operations = graphs[function].get_operations() if function in graphs else []
        by_name = {operation.name: operation for operation in operations}
        for node in nodes:
            operation = by_name.get(node.name)
            if operation is not None and operation.traceback is not None:
                stacks.AccumulateStackTrace(function, node.name, operation.traceback)
            if CALLEE in node.attr:
                node.op = "StatefulPartitionedCall"
                node.attr["f"].CopyFrom(node.attr[CALLEE])
            if SHARDING in node.attr:
                node.op = "XlaSharding"
                node.attr["sharding"].CopyFrom(node.attr[SHARDING])
            if for_host:
                _list_outputs(node, operation)
    graph_def.debug_info.CopyFrom(stacks.Build())
    return graph_def


def bodies(graph_def: Any) -> Iterator[tuple[str, Any]]:
    """The nodes of each function, by name. The main graph's is empty."""
    yield "", graph_def.node
    for function in graph_def.library.function:
        yield function.signature.name, function.node_def


def has_collectives(graph_def: Any) -> bool:
    return any(node.op.startswith("Collective") for _, body in bodies(graph_def) for node in body)


def _output_types(node: Any, output: Any) -> list[int]:
    if output.type_list_attr:
        return list(node.attr[output.type_list_attr].list.type)
    count: int = node.attr[output.number_attr].i if output.number_attr else 1
    return [output.type or node.attr[output.type_attr].type] * count


def _trusted_shape(tensor: Any) -> Any:
    """An output that an op leaves out, as Svd can, may not have its stated shape."""
    is_used = tensor.consumers() or any(tensor is output for output in tensor.graph.outputs)
    return tensor.shape if is_used else tf.TensorShape(None)


def _list_outputs(node: Any, operation: Any) -> None:
    """The importer knows nothing of an op that it leaves to the host, but for these attributes."""
    op_def = _private.op_def(node.op)
    if op_def is None:
        return
    types = node.attr["_output_types"].list.type
    names = node.attr["_output_names"].list.s
    shapes = node.attr["_output_shapes"].list.shape
    del types[:], names[:], shapes[:]
    for output in op_def.output_arg:
        for dtype in _output_types(node, output):
            types.append(dtype)
            names.append(output.name.encode())
    if operation is not None and len(operation.outputs) == len(types):
        shapes.extend(_trusted_shape(tensor).as_proto() for tensor in operation.outputs)
    else:
        shapes.extend([tf.TensorShape(None).as_proto()] * len(types))


def with_lists_on_host(graph_def: Any) -> Any:
    """The ops that use a list follow the one that made it."""
    marked = copy.deepcopy(graph_def)
    for _, nodes in bodies(marked):
        for node in nodes:
            if node.op in _LIST_MAKERS:
                node.attr["_on_host"].b = True
    return marked


def with_inputs_renamed(graph_def: Any, new_names: dict[str, str]) -> Any:
    if not new_names:
        return graph_def
    renamed = copy.deepcopy(graph_def)
    for node in renamed.node:
        node.input[:] = [new_names.get(name, name) for name in node.input]
    return renamed
