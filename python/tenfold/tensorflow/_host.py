"""Runs the nodes that cannot be compiled, in TensorFlow, when the program calls for them."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tenfold import _native
from tenfold.tensorflow import _private
from tenfold.tensorflow._private import Tensor

# As kHostTarget in formats/tensorflow/import.h.
TARGET = "tenfold.tensorflow.host"

Kernel = Callable[[list[Tensor]], list[Tensor]]


class HostCall(NamedTuple):
    kernel: Kernel
    operand_is_handle: Sequence[bool]
    result_is_handle: Sequence[bool]


class Host:
    """Serves one run. The tensors that the program cannot hold stay here, and it has numbers."""

    def __init__(self, calls: Sequence[HostCall]) -> None:
        self._calls = calls
        self._kept: dict[int, Tensor] = {0: None}
        # A replica's partitions ask from several threads.
        self._numbers = itertools.count(1)

    def keep(self, tensor: Tensor) -> Tensor:
        number = next(self._numbers)
        self._kept[number] = tensor
        return tf.constant(np.int64(number))

    def find(self, handle: Tensor) -> Tensor:
        return self._kept[int(handle)]

    def answer(self, config: str, arrays: list[_native.Array]) -> list[_native.Array]:
        call = self._calls[int(config)]
        operands = zip(_private.to_tensors(arrays), call.operand_is_handle)
        results = call.kernel([self.find(x) if is_handle else x for x, is_handle in operands])
        return [
            _private.to_array(self.keep(result) if is_handle else result)
            for result, is_handle in zip(results, call.result_is_handle)
        ]


def kernel(node: Any) -> Kernel:
    if node.op == "Const":
        value = node.attr["value"].tensor
        with tf.init_scope():
            constant = tf.constant(tf.make_ndarray(value), value.dtype)
        return lambda _: [constant]
    attrs: tuple[Any, ...] = ()
    for attr in _private.op_def(node.op).attr:
        if attr.name in node.attr:
            attrs += (attr.name, _attribute(attr.type, node.attr[attr.name]))
    op, count = node.op, len(node.attr["_output_types"].list.type)

    def run(inputs: list[Tensor]) -> list[Tensor]:
        return list(_private.execute(op, inputs, attrs, count))

    return _on_variables(op, run) if op.startswith("Resource") else run


def _on_variables(op: str, run: Kernel) -> Kernel:
    """The program passes its variables by value. Their new values follow the op's outputs."""
    arguments = _private.op_def(op).input_arg
    positions = [i for i, argument in enumerate(arguments) if argument.type == tf.resource]

    def run_on_copies(inputs: list[Tensor]) -> list[Tensor]:
        copies = {
            i: _private.PlainVariable(inputs[i])
            for i in positions
            if inputs[i].dtype != tf.resource
        }
        outputs = run([copies[i].handle if i in copies else x for i, x in enumerate(inputs)])
        return outputs + [copy.read_value() for copy in copies.values()]

    return run_on_copies


def _shape(proto: Any) -> list[int] | None:
    return None if proto.unknown_rank else [dim.size for dim in proto.dim]


# For each type of attribute: its field in an AttrValue, and how eager execution wants it.
_ATTRIBUTES: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "string": ("s", bytes),
    "int": ("i", int),
    "float": ("f", float),
    "bool": ("b", bool),
    "type": ("type", int),
    "shape": ("shape", _shape),
    "func": ("func", lambda function: function.name),
    "tensor": ("tensor", lambda tensor: tensor),
}


def _attribute(kind: str, value: Any) -> Any:
    item_kind = kind.removeprefix("list(").removesuffix(")")
    field, convert = _ATTRIBUTES[item_kind]
    if item_kind == kind:
        return convert(getattr(value, field))
    return [convert(item) for item in getattr(value.list, field)]
