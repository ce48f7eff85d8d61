"""TensorFlow's logical CPU devices, and which of them a tensor is on."""

import functools
from collections.abc import Callable, Sequence

import tensorflow as tf

from tenfold.tensorflow import _private
from tenfold.tensorflow._private import EagerTensor, Tensor

_full_name: Callable[[str], str] = functools.cache(_private.full_device_name)


def cpus() -> tuple[str, ...]:
    """Their full names. Asking starts TensorFlow, after which they cannot change."""
    return _cpus_of(_private.eager_context())


@functools.lru_cache(maxsize=1)
def _cpus_of(context: object) -> tuple[str, ...]:
    return tuple(_full_name(device.name) for device in tf.config.list_logical_devices("CPU"))


def requested_device(output: Tensor) -> str:
    """Where a traced function has put the op that makes one of its results."""
    while not output.device and output.op.type == "Identity":
        output = output.op.inputs[0]
    return str(output.device)


def _cpu_named(device: str) -> str | None:
    return _full_name(device) if device and _full_name(device) in cpus() else None


def place(tensors: list[Tensor], devices: Sequence[str]) -> list[Tensor]:
    """Puts each on its device, or if it has none, on the current one."""
    if len(cpus()) == 1:
        return tensors
    current = _private.current_device()
    return [_on(x, _cpu_named(device or current)) for x, device in zip(tensors, devices)]


def _on(tensor: Tensor, device: str | None) -> Tensor:
    if device is None or tensor.device == device or tensor.dtype in (tf.resource, tf.variant):
        return tensor
    if type(tensor) is EagerTensor:
        return _private.copy_to_device(tensor, device)
    with tf.device(device):
        return tf.identity(tensor)


def by_device(handles: Sequence[Tensor]) -> list[list[int]]:
    """The positions of variables, in groups that one op can read. Only an eager handle tells where
    its variable is."""
    groups: dict[str | int, list[int]] = {}
    for position, handle in enumerate(handles):
        device = handle.device if type(handle) is EagerTensor else position
        groups.setdefault(device if len(cpus()) > 1 else "", []).append(position)
    return list(groups.values())
