"""All that is used of TensorFlow beyond its public interface."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar

import tensorflow as tf
from tensorflow.core.framework import attr_value_pb2
from tensorflow.core.function import trace_type
from tensorflow.python import pywrap_tfe
from tensorflow.python.autograph.core import ag_ctx
from tensorflow.python.autograph.impl import api as autograph
from tensorflow.python.compiler.xla.experimental import xla_sharding
from tensorflow.python.distribute import (
    device_util,
    distribute_lib,
    distribute_utils,
    mirrored_run,
    mirrored_strategy,
    values,
    values_util,
)
from tensorflow.python.eager import context, record
from tensorflow.python.eager.polymorphic_function import function_type_utils
from tensorflow.python.framework import op_def_registry, ops
from tensorflow.python.ops import control_flow_util, handle_data_util, summary_ops_v2
from tensorflow.python.ops.resource_variable_ops import ResourceVariable, variable_accessed
from tensorflow.python.saved_model import save_context
from tensorflow.python.util import tf_stack

from tenfold import _native

Tensor = Any
Concrete = Any  # a function that has been traced for one signature
Decorated = TypeVar("Decorated")

EagerTensor = ops.EagerTensor
DebugInfoBuilder = tf_stack.GraphDebugInfoBuilder
Weakref = trace_type.Weakref
eager_context = context.context
op_def = op_def_registry.get
to_array = pywrap_tfe.TFE_ToDlpackCapsule
could_record = record.could_possibly_record
should_record = record.should_record_backprop
record_operation = record.record_operation
stop_recording = record.stop_recording
# Unlike tf.Variable, this is not distributed by a strategy's scope.
PlainVariable = ResourceVariable

DistributedVariable = values.DistributedVariable
MirroredExtended = mirrored_strategy.MirroredExtended
MirroredReplicaContext = mirrored_run._MirroredReplicaContext
Sharding = xla_sharding.Sharding
UpdateContext = distribute_lib.UpdateContext
call_in_replica_threads = mirrored_run.call_for_each_replica
current_replica = values_util.get_current_replica_id_as_int
full_device_name = device_util.canonicalize
select_replica = distribute_utils.select_replica


def to_tensors(arrays: Sequence[_native.Array]) -> list[Tensor]:
    handle = context.context()._handle
    return [pywrap_tfe.TFE_FromDlpackCapsule(array, handle) for array in arrays]


def execute(op: str, inputs: Sequence[Tensor], attrs: tuple[Any, ...], outputs: int) -> Any:
    """Runs an op eagerly, unseen by any tape. `attrs` has names and values in turn."""
    handle = context.context()._handle
    try:
        return pywrap_tfe.TFE_Py_Execute(handle, "", op, inputs, attrs, outputs) or []
    except tf.errors.OpError:
        raise
    except Exception as error:
        if not hasattr(error, "code"):
            raise
        raise context.core._status_to_exception(error) from None


def soft_device_placement() -> bool:
    """As tf.config.get_soft_device_placement() gives it in eager mode, but building no proto."""
    setting = context.context()._soft_device_placement
    return setting is None or bool(setting)


def is_tracing_for_export() -> bool:
    """Whether the current graph is for a SavedModel or for XLA, where Python cannot be called."""
    graph = tf.compat.v1.get_default_graph()
    return bool(
        save_context.in_save_context() or control_flow_util.GraphOrParentsInXlaContext(graph)
    )


def flat_arguments(traced: Any, concrete: Concrete, args: Any, kwargs: Any) -> list[Tensor]:
    """The tensors in a call of a tf.function, defaults included, as its trace takes them."""
    call = function_type_utils.canonicalize_function_inputs(
        args, kwargs, traced._function_type, traced._default_values
    )
    signature = concrete.function_type
    bound = function_type_utils.canonicalize_function_inputs(call.args, call.kwargs, signature)
    return list(signature.unpack_inputs(bound))


def call_flat(concrete: Concrete, inputs: Sequence[Tensor]) -> list[Tensor]:
    """Adds an ordinary call to the current graph. `inputs` end with the captures."""
    result = concrete._call_flat(list(inputs), captured_inputs=[])
    return list(concrete.function_type.output.to_tensors(result))


def watch_variables(concrete: Concrete) -> None:
    for variable in concrete.graph.variables:
        variable_accessed(variable)


def variable_type(tensor: Tensor) -> Any:
    """The type of what a resource holds, if it is a variable."""
    if tensor.dtype != tf.resource:
        return None
    contents = handle_data_util.get_resource_handle_data(tensor).shape_and_type
    return tf.as_dtype(contents[0].dtype) if len(contents) == 1 else None


def called_graphs(graph: Any) -> Iterator[tuple[str, Any]]:
    """Every function in a graph's library that came from Python, by name."""
    for name, function in graph._functions.items():
        if getattr(function, "graph", None) is not None:
            yield name, function.graph


def set_function_attribute(op: Any, name: str, concrete: Concrete) -> None:
    concrete.add_to_graph(op.graph)
    function = attr_value_pb2.NameAttrList(name=concrete.name)
    op._set_attr(name, attr_value_pb2.AttrValue(func=function))


def set_bytes_attribute(op: Any, name: str, value: bytes) -> None:
    op._set_attr(name, attr_value_pb2.AttrValue(s=value))


def set_gradient(op: Any, gradient: Any) -> None:
    op._gradient_function = gradient


def summary_state() -> tuple[Any, Any, Any]:
    """This thread's default writer, its step, and the condition of tf.summary.record_if."""
    state = summary_ops_v2._summary_state
    return state.writer, state.step, state.is_recording


def clone(traced: Any) -> Any:
    """The same tf.function, without its traces."""
    return traced._clone(traced.python_function)


def with_autograph(fn: Callable[..., Any]) -> Any:
    """As tf.function would call it."""
    return autograph.tf_convert(fn, ag_ctx.ControlStatusCtx(ag_ctx.Status.ENABLED))


def without_autograph(fn: Decorated) -> Decorated:
    """Unlike do_not_convert, this costs nothing, and leaves AutoGraph on for what `fn` calls."""
    autograph.autograph_artifact(fn)
    return fn


def strategy_scope() -> tuple[Any, int | None] | None:
    """The strategy that this thread is in, if any, and the number of the replica, if any."""
    stack = ops.get_default_graph()._distribution_strategy_stack
    if not stack or not tf.distribute.has_strategy():
        return None
    replica = stack[-1].replica_context
    return stack[-1].strategy, None if replica is None else replica._replica_id


def intercept(owner: type, name: str, state: ContextVar[Any]) -> Callable[[Any], Any]:
    """While `state` is set, the decorated function stands in for a method of TensorFlow's."""

    def install(replacement: Any) -> Any:
        original = getattr(owner, name)

        @functools.wraps(original)
        def method(*args: Any, **kwargs: Any) -> Any:
            return (replacement if state.get() else original)(*args, **kwargs)

        setattr(owner, name, method)
        return replacement

    return install


def current_device() -> str:
    return str(device_util.current() or "")


def copy_to_device(tensor: Tensor, device: str) -> Tensor:
    """Between logical CPUs, the copy shares the tensor's memory."""
    return tensor._copy_to_device(device)


def has_chosen_devices() -> bool:
    """Whether it is too late to say how many logical CPUs there are."""
    cpu = tf.config.list_physical_devices("CPU")[0]
    return bool(context.context()._initialized or tf.config.get_logical_device_configuration(cpu))
