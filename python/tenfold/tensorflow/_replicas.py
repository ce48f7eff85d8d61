"""Traces one replica of a MirroredStrategy on its own.

TensorFlow's replicas meet in `merge_call`, where one thread has the values of all. Here each makes
that call by itself, and whatever the strategy does there across replicas becomes a collective.
"""

import contextvars
import itertools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tenfold.tensorflow import _private, _tracing  # noqa: F401 - its intercepts must come first
from tenfold.tensorflow._private import DistributedVariable, MirroredExtended, Tensor

# The replica whose `merge_call` is being traced.
_merging: contextvars.ContextVar[Any] = contextvars.ContextVar("merging", default=None)


class TracedReplica(tf.distribute.ReplicaContext):  # type: ignore[misc]
    def __init__(self, strategy: Any, number: int) -> None:
        super().__init__(strategy, number)
        self.number = number
        self._instance_keys = itertools.count(1)
        with tf.init_scope(), tf.device(strategy.extended.worker_devices[number]):
            # Every collective takes it, so TensorFlow keeps them in the order they were traced.
            self._ordering_token = _private.PlainVariable(0.0, trainable=False)

    @_private.without_autograph
    def experimental_logical_device(self, logical_device_id: int) -> Any:
        return self.strategy.extended.experimental_logical_device(logical_device_id)

    def _merge_call(self, merge_fn: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        if tf.executing_eagerly():
            raise RuntimeError("replicas cannot communicate in a compiled function's init_scope")
        token = _merging.set(self)
        try:
            return self.own_part(super()._merge_call(merge_fn, args, kwargs))
        finally:
            _merging.reset(token)

    def own_part(self, structure: Any) -> Any:
        return _private.select_replica(self.number, structure)

    def own_tensor(self, value: Any) -> Tensor:
        """Sparse gradients become dense, since the replicas may have different numbers of rows."""
        is_distributed = isinstance(value, tf.distribute.DistributedValues)
        return tf.convert_to_tensor(value.values[self.number] if is_distributed else value)

    def collective(self, op: Callable[..., Tensor], x: Tensor, **attributes: str) -> Tensor:
        if self.num_replicas_in_sync == 1:
            return x
        return op(
            input=x,
            group_size=self.num_replicas_in_sync,
            group_key=1,
            instance_key=next(self._instance_keys),
            ordering_token=[self._ordering_token.handle],
            **attributes,
        )


def traced_replica(strategy: Any, number: int) -> TracedReplica:
    """Always the same one, since the gradient of an all-reduce insists on its replica context."""
    replicas: dict[int, TracedReplica] = vars(strategy).setdefault("_tenfold_replicas", {})
    if number not in replicas:
        replicas[number] = TracedReplica(strategy, number)
    return replicas[number]


def current_replica() -> int | None:
    """Also within `merge_call` and `update`."""
    number: int | None = _merging.get().number if _merging.get() else _private.current_replica()
    return number


def _for_any_type(collective: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """TensorFlow's collectives take only a few types."""
    if x.dtype in (tf.float16, tf.float32, tf.float64, tf.int32, tf.int64):
        return collective(x)
    if x.dtype.is_complex:
        return tf.complex(collective(tf.math.real(x)), collective(tf.math.imag(x)))
    wide = tf.cast(x, tf.float32 if x.dtype.is_floating else tf.int64)
    return tf.cast(collective(wide), x.dtype)


def _sum(x: Tensor) -> Tensor:
    reduce = tf.raw_ops.CollectiveReduceV2
    summed = _merging.get().collective(reduce, x, merge_op="Add", final_op="Id")
    return tf.ensure_shape(summed, x.shape)


def _stack(x: Tensor) -> Tensor:
    replica = _merging.get()
    stacked = replica.collective(tf.raw_ops.CollectiveGatherV2, tf.expand_dims(x, 0))
    return tf.ensure_shape(stacked, [replica.num_replicas_in_sync] + x.shape)


def _each_replicas(value: Any) -> list[Tensor]:
    return list(tf.unstack(_for_any_type(_stack, _merging.get().own_tensor(value))))


def _reduced(reduce_op: Any, value: Any, keeps_rows: bool = False) -> Any:
    replica = _merging.get()

    def scaled(total: Tensor) -> Tensor:
        is_mean = reduce_op == tf.distribute.ReduceOp.MEAN
        return total / replica.num_replicas_in_sync if is_mean else total

    def reduce(leaf: Any) -> Any:
        own = replica.own_part(leaf)
        if keeps_rows and isinstance(own, tf.IndexedSlices):
            rows, indices = (tf.concat(_each_replicas(x), 0) for x in (own.values, own.indices))
            return tf.IndexedSlices(scaled(rows), indices, own.dense_shape)
        return scaled(_for_any_type(_sum, replica.own_tensor(leaf)))

    return tf.nest.map_structure(reduce, value)


@_private.intercept(MirroredExtended, "_reduce_to", _merging)
def _reduce_to(extended: Any, reduce_op: Any, value: Any, destinations: Any, options: Any) -> Any:
    """A variable's scatter methods come here, and take nothing but rows."""
    return _reduced(reduce_op, value, keeps_rows=isinstance(destinations, DistributedVariable))


@_private.intercept(MirroredExtended, "_batch_reduce_to", _merging)
def _batch_reduce_to(extended: Any, reduce_op: Any, pairs: Any, options: Any) -> list[Any]:
    return [_reduced(reduce_op, value) for value, _ in pairs]


@_private.intercept(MirroredExtended, "_gather_to_implementation", _merging)
def _gather_to(extended: Any, value: Any, destinations: Any, axis: int, options: Any) -> Tensor:
    return tf.concat(_each_replicas(value), axis)


@_private.intercept(MirroredExtended, "_broadcast_to", _merging)
def _broadcast_to(extended: Any, tensor: Any, destinations: Any) -> Any:
    """A Python number stays one, so that it takes the type of the variable that it is meant for."""
    if isinstance(tensor, tf.IndexedSlices):
        rows, indices = (_each_replicas(x)[0] for x in (tensor.values, tensor.indices))
        return tf.IndexedSlices(rows, indices, tensor.dense_shape)
    return tensor if isinstance(tensor, (float, int)) else _each_replicas(tensor)[0]


@_private.intercept(MirroredExtended, "_update", _merging)
def _update(extended: Any, variable: Any, fn: Any, args: Any, kwargs: Any, group: bool) -> Any:
    replica = _merging.get()
    own = variable.values[replica.number]
    with tf.device(own.device), _private.UpdateContext(replica.number):
        result = fn(own, *replica.own_part(args), **replica.own_part(kwargs))
    return result if group else tf.nest.map_structure(lambda x: (x,), result)


@_private.intercept(MirroredExtended, "_call_for_each_replica", _merging)
def _call_for_each_replica(extended: Any, fn: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    replica = _merging.get()
    with replica:
        return fn(*replica.own_part(args), **replica.own_part(kwargs))


@_private.intercept(DistributedVariable, "_get_on_device_or_primary", _merging)
def _own_copy(variable: Any) -> Any:
    return variable.values[_merging.get().number]
