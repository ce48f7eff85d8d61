"""Runs the nodes that cannot be compiled, in TensorFlow, when the program calls for them."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tenfold import _native
from tenfold.tensorflow import _private, _variables
from tenfold.tensorflow._private import Tensor

# As kHostTarget in formats/tensorflow/import.h.
TARGET = "tenfold.tensorflow.host"

Kernel = Callable[[list[Tensor]], list[Tensor]]


class HostCall(NamedTuple):
    """As HostCall in formats/tensorflow/import.h."""

    kernel: Kernel
    operand_is_handle: Sequence[bool]
    result_is_handle: Sequence[bool]
    shares_variables: bool
    stored_variables: Sequence[int]
    is_in_condition: bool


class Host:
    """Serves one run. The tensors that the program cannot hold stay here, and it has numbers."""

    def __init__(
        self,
        calls: Sequence[HostCall],
        variables: list[Tensor],
        read: Kernel,
        locks: _variables.Locks | None,
    ) -> None:
        """`read` gives the values of `variables`. `locks` are those that the run holds."""
        self._calls = calls
        self._variables = variables
        self._read = read
        self._locks = locks
        self._kept: dict[int, Tensor] = {0: None}
        # A replica's partitions ask from several threads.
        self._numbers = itertools.count(1)
        self.has_been_called = False

    def keep(self, tensor: Tensor) -> Tensor:
        number = next(self._numbers)
        self._kept[number] = tensor
        return tf.constant(np.int64(number))

    def find(self, handle: Tensor) -> Tensor:
        number = int(handle)
        return self._kept[number] if number >= 0 else self._variables[-1 - number]

    def answer(self, config: str, arrays: list[_native.Array]) -> list[_native.Array]:
        self.has_been_called = True
        call = self._calls[int(config)]
        given = zip(_private.to_tensors(arrays), call.operand_is_handle)
        operands = [self.find(x) if is_handle else x for x, is_handle in given]
        if call.shares_variables and self._variables:
            results = self._share_variables(call, operands)
        else:
            results = call.kernel(operands)
        return [
            _private.to_array(self.keep(result) if is_handle else result)
            for result, is_handle in zip(results, call.result_is_handle)
        ]

    def _share_variables(self, call: HostCall, operands: list[Tensor]) -> list[Tensor]:
        """Hands the variables to TensorFlow for one op. Their values then follow its outputs."""
        count = len(operands) - len(call.stored_variables)
        for number, value in zip(call.stored_variables, operands[count:]):
            _variables.assign(self._variables[number], value)
        before = self._read(self._variables) if call.is_in_condition else []
        run = functools.partial(call.kernel, operands[:count])
        outputs: list[Tensor] = self._locks.without(run) if self._locks else run()
        after = self._read(self._variables)
        if any(a.numpy().tobytes() != b.numpy().tobytes() for a, b in zip(before, after)):
            message = (
                "a variable changed during an op on the host in a loop's condition; run that op "
                "in the loop's body, and test its result in the condition"
            )
            raise tf.errors.InvalidArgumentError(None, None, message)
        return outputs + after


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
            i: _private.PlainVariable(inputs[i], trainable=False)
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
