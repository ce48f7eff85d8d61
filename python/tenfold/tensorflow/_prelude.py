"""Runs the work on a function's string arguments before its program.

Splitting text gives sizes that depend on the data, and whatever follows from such a size would have
to stay on the host. Once this part has run, its results are arguments with shapes like any other.
"""

from typing import Any

from tenfold import _native
from tenfold.tensorflow import _host
from tenfold.tensorflow._private import Tensor

_is_lowered = _native.bind("tenfold_lowers_tensorflow_op", 1)


class Prelude:
    def __init__(self, graph: Any, graph_def: Any, kept: dict[int, Tensor]) -> None:
        """`kept` has the feeds that are not arrays, by position. Unties `graph_def` from what runs
        here, so that it does not run again."""
        self._sources = {tensor.name: position for position, tensor in kept.items()}
        ordered = _early_operations(graph, {tensor.op for tensor in kept.values()}) if kept else []
        self.operations = {op for op in ordered if op.type != "Const"}
        results = {tensor.name for tensor in graph.outputs}
        # The tensors that the program is fed.
        self.outputs = [
            tensor
            for op in ordered
            if op in self.operations
            for tensor in op.outputs
            if tensor.name in results or not self.operations.issuperset(tensor.consumers())
        ]
        nodes = {node.name: node for node in graph_def.node} if ordered else {}
        self._steps = [
            (
                _host.kernel(nodes[op.name]),
                [x.name for x in op.inputs],
                [x.name for x in op.outputs],
            )
            for op in ordered
        ]
        edges = {f"^{op.name}" for op in self.operations}
        for node in nodes.values():
            node.input[:] = [name for name in node.input if name not in edges]

    def run(self, feeds: list[Tensor]) -> list[Tensor]:
        if not self._steps:
            return []
        values = {name: feeds[position] for name, position in self._sources.items()}
        for kernel, inputs, outputs in self._steps:
            values.update(zip(outputs, kernel([values[name] for name in inputs])))
        return [values[tensor.name] for tensor in self.outputs]


def _predecessors(op: Any) -> list[Any]:
    return [tensor.op for tensor in op.inputs] + list(op.control_inputs)


def _can_run_early(op: Any) -> bool:
    if op.type == "Placeholder" or op.op_def is None:
        return False
    return op.type in ("Assert", "LookupTableFindV2") or not op.op_def.is_stateful


def _early_operations(graph: Any, sources: set[Any]) -> list[Any]:
    """The ops without a lowering that follow from the sources alone, and those that they need."""
    available = set(sources)
    candidates = []
    for op in graph.get_operations():
        if _can_run_early(op) and available.issuperset(_predecessors(op)):
            available.add(op)
            candidates.append(op)
    needed = set()
    for op in reversed(candidates):
        if op in needed or not _is_lowered(op.type):
            needed.update([op, *_predecessors(op)])
    return [op for op in candidates if op in needed]
