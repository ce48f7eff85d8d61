"""A strategy whose replicas have several logical devices each."""

import contextlib
import contextvars
import math
import os
import types
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tenfold.tensorflow import _graph, _placement, _private, _replicas
from tenfold.tensorflow._function import Function, function
from tenfold.tensorflow._private import Tensor

_MOST_DEVICES = 1024

# For each tf.function that has been run.
_compiled: weakref.WeakKeyDictionary[Any, Function] = weakref.WeakKeyDictionary()
# Within experimental_logical_device: that device of each replica.
_chosen_devices: contextvars.ContextVar[Any] = contextvars.ContextVar("devices", default=None)


class Strategy(tf.distribute.MirroredStrategy):  # type: ignore[misc]
    """A MirroredStrategy with TPUStrategy's model parallelism, whose steps Tenfold compiles.

    Each replica takes the next `logical_devices_per_replica` of `devices`, which by default are all
    of TensorFlow's logical CPUs. If TensorFlow has yet to choose those, it gets TENFOLD_DEVICES of
    them, or else enough for one replica.
    """

    def __init__(
        self, devices: Sequence[str] | None = None, logical_devices_per_replica: int = 1
    ) -> None:
        rows = _arrange(devices, logical_devices_per_replica)
        tf.distribute.Strategy.__init__(self, _Extended(self, rows))

    @_private.without_autograph
    def run(
        self, fn: Callable[..., Any], args: Any = (), kwargs: Any = None, options: Any = None
    ) -> Any:
        """Compiles `fn`, unless it is a plain Python function that is called eagerly."""
        if isinstance(fn, tf.types.experimental.PolymorphicFunction):
            if fn not in _compiled:
                _compiled[fn] = Function(_private.clone(fn), None)
            fn = _compiled[fn]
        elif not tf.executing_eagerly() and not isinstance(fn, Function):
            fn = function(fn)
        return super().run(fn, args, kwargs, options)

    @_private.without_autograph
    def experimental_assign_to_logical_device(
        self, tensor: Tensor, logical_device_id: int
    ) -> Tensor:
        """Returns the tensor, on that logical device of the replica."""
        with self.extended.experimental_logical_device(logical_device_id):
            return tf.identity(tensor)

    @_private.without_autograph
    def experimental_split_to_logical_devices(
        self, tensor: Tensor, partition_dimensions: Sequence[int]
    ) -> Tensor:
        """Returns the tensor, with each axis cut into that many parts, one for each device."""
        tensor = tf.convert_to_tensor(tensor)
        parts = list(partition_dimensions)
        count = self.extended.logical_devices_per_replica
        _check_split(tensor.shape, parts, count)
        return _sharded(tensor, _private.Sharding.tile(np.arange(count).reshape(parts)))

    @_private.without_autograph
    def experimental_replicate_to_logical_devices(self, tensor: Tensor) -> Tensor:
        """Returns the tensor, whole on each of the replica's devices."""
        return _sharded(tf.convert_to_tensor(tensor), _private.Sharding.replicate())


class _Extended(_private.MirroredExtended):  # type: ignore[misc]
    def __init__(self, strategy: Strategy, rows: list[tuple[str, ...]]) -> None:
        super().__init__(strategy, [row[0] for row in rows], tf.distribute.ReductionToOneDevice())
        self._rows = rows
        self.logical_devices_per_replica = len(rows[0])

    @_private.without_autograph
    @contextlib.contextmanager
    def experimental_logical_device(self, logical_device_id: int) -> Iterator[None]:
        """Places variables and ops on that logical device of each replica."""
        if logical_device_id not in range(self.logical_devices_per_replica):
            raise ValueError(
                f"`logical_device_id` not in range: it is {logical_device_id!r}, but a replica has "
                f"{self.logical_devices_per_replica} logical devices"
            )
        devices = tuple(row[logical_device_id] for row in self._rows)
        token = _chosen_devices.set(devices)
        try:
            with tf.device(devices[_replicas.current_replica() or 0]):
                yield
        finally:
            _chosen_devices.reset(token)

    def _create_variable(self, next_creator: Any, **kwargs: Any) -> Any:
        if kwargs.get("colocate_with") is None and _chosen_devices.get():
            kwargs["colocate_with"] = types.SimpleNamespace(_devices=_chosen_devices.get())
        return super()._create_variable(next_creator, **kwargs)

    def _call_for_each_replica(self, fn: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        @_private.without_autograph
        def replica(*own_args: Any, **own_kwargs: Any) -> Any:
            if isinstance(tf.distribute.get_replica_context(), _replicas.TracedReplica):
                return fn(*own_args, **own_kwargs)
            with _ReplicaContext(self._container_strategy(), _private.current_replica()):
                return fn(*own_args, **own_kwargs)

        return super()._call_for_each_replica(replica, args, kwargs)


class _ReplicaContext(_private.MirroredReplicaContext):  # type: ignore[misc]
    experimental_logical_device = _replicas.TracedReplica.experimental_logical_device


def _arrange(devices: Sequence[str] | None, per_replica: int) -> list[tuple[str, ...]]:
    """The full names of each replica's devices."""
    if not isinstance(per_replica, int) or per_replica < 1:
        raise ValueError(f"logical_devices_per_replica is {per_replica!r}, but must be at least 1")
    if not _private.has_chosen_devices():
        _make_logical_cpus(per_replica if devices is None else len(devices))
    cpus = _placement.cpus()
    names = cpus if devices is None else tuple(map(_private.full_device_name, devices))
    if not set(names) <= set(cpus) or len(set(names)) < len(names):
        raise ValueError(f"the devices are {names}, but must be different ones among {cpus}")
    if not names or len(names) % per_replica:
        raise ValueError(
            f"there are {len(names)} devices, but replicas of {per_replica} need a multiple of "
            "that; set TENFOLD_DEVICES and make the strategy before TensorFlow runs anything"
        )
    return [names[first : first + per_replica] for first in range(0, len(names), per_replica)]


def _make_logical_cpus(default: int) -> None:
    count = os.environ.get("TENFOLD_DEVICES") or str(max(default, 1))
    if not count.isdecimal() or not 1 <= int(count) <= _MOST_DEVICES:
        raise ValueError(
            f"TENFOLD_DEVICES is {count!r}, but must be a whole number from 1 to {_MOST_DEVICES}"
        )
    configuration = [tf.config.LogicalDeviceConfiguration()] * int(count)
    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, configuration)


def _check_split(shape: Any, parts: list[int], count: int) -> None:
    given = f"`partition_dimensions` is {parts}"
    if shape.rank != len(parts):
        raise ValueError(f"{given}, but must have an entry for each axis of the shape {shape}")
    if math.prod(parts) != count or min(parts, default=1) < 1:
        raise ValueError(f"{given}, but its product must be the {count} devices of a replica")
    if any(size is not None and size % part for size, part in zip(shape, parts)):
        raise ValueError(f"{given}, but the shape {shape} must be divisible by it")


def _sharded(tensor: Tensor, sharding: Any) -> Tensor:
    """Only a compiled program has parts. The gradient is split in the same way."""

    def mark(x: Tensor) -> Tensor:
        marked = tf.identity(tf.convert_to_tensor(x))
        if not tf.executing_eagerly():
            proto = sharding.proto.SerializeToString()
            _private.set_bytes_attribute(marked.op, _graph.SHARDING, proto)
        return marked

    return tf.custom_gradient(lambda x: (mark(x), mark))(tensor)
