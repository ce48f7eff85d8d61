"""All that is used of TensorFlow beyond its public interface."""

import copy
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
from tensorflow.python.eager import backprop_util, context, record
from tensorflow.python.eager.polymorphic_function import function_type_utils, polymorphic_function
from tensorflow.python.framework import op_def_registry, ops
from tensorflow.python.ops import (
    control_flow_util,
    default_gradient,
    gradients_util,
    handle_data_util,
    script_ops,
    summary_ops_v2,
)
from tensorflow.python.ops.resource_variable_ops import ResourceVariable, variable_accessed
from tensorflow.python.saved_model import save_context
from tensorflow.python.util import tf_stack

from tenfold import _native

Tensor = Any
Concrete = Any  # a function that has been traced for one signature
Atomic = Any  # a function as the runtime has it, with flat inputs and outputs
Decorated = TypeVar("Decorated")

EagerTensor = ops.EagerTensor
DebugInfoBuilder = tf_stack.GraphDebugInfoBuilder
Weakref = trace_type.Weakref
eager_context = context.context
op_def = op_def_registry.get
to_array = pywrap_tfe.TFE_ToDlpackCapsule
could_record = record.could_possibly_record
is_differentiable = backprop_util.IsTrainable
zeros_like = default_gradient.zeros_like
copy_handle_data = handle_data_util.copy_handle_data
is_saving = save_context.in_save_context
PlainFunction = polymorphic_function.Function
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

_execute = pywrap_tfe.TFE_Py_Execute


def to_tensors(arrays: Sequence[_native.Array]) -> list[Tensor]:
    handle = context.context()._handle
    return [pywrap_tfe.TFE_FromDlpackCapsule(array, handle) for array in arrays]


def execute(op: str, inputs: Sequence[Tensor], attrs: tuple[Any, ...], outputs: int) -> Any:
    """Runs an op eagerly, unseen by any tape. `attrs` has names and values in turn."""
    handle = context.context()._handle
    try:
        return _execute(handle, "", op, inputs, attrs, outputs) or []
    except tf.errors.OpError:
        raise
    except Exception as error:
        if not hasattr(error, "code"):
            raise
        raise context.core._status_to_exception(error) from None


def intercept_execution(applies: Callable[[Any], bool], wrapper: Callable[..., Any]) -> None:
    """Passes the eager ops and functions whose name `applies` to `wrapper(name, inputs, run)`."""
    fast_path = pywrap_tfe.TFE_Py_FastPathExecute

    def execute_quickly(*args: Any) -> Any:
        if applies(args[1]):
            return wrapper(args[1], args[3:], lambda: fast_path(*args))
        return fast_path(*args)

    def execute_generally(*args: Any) -> Any:
        if applies(args[2]):
            return wrapper(args[2], args[3], lambda: _execute(*args))
        return _execute(*args)

    pywrap_tfe.TFE_Py_FastPathExecute = execute_quickly
    pywrap_tfe.TFE_Py_Execute = execute_generally


@functools.lru_cache(maxsize=4096)
def is_op(name: str | bytes) -> bool:
    return op_def(tf.compat.as_str(name)) is not None


def ops_within(name: str | bytes) -> set[str]:
    """The op of that name, or those of the eager context's function and of all that it calls."""
    seen: set[str] = set()
    pending = [tf.compat.as_str(name)]
    while pending:
        each = pending.pop()
        if each not in seen and not is_op(each) and context.context().has_function(each):
            for node in context.context().get_function_def(each).node_def:
                pending.append(node.op)
                for value in node.attr.values():
                    pending += [f.name for f in (value.func, *value.list.func) if f.name]
        seen.add(each)
    return set(filter(is_op, seen))


def eager_constant(value: Any, dtype: Any) -> Tensor:
    """Unlike tf.constant, this ignores the current graph and device, and caches nothing."""
    return EagerTensor(value, "", dtype.as_datatype_enum)


def resource_name(handle: Tensor) -> str:
    """Tells the resource of an eager handle from all others."""
    return str(handle._summarize_value())


def soft_device_placement() -> bool:
    """As tf.config.get_soft_device_placement() gives it in eager mode, but building no proto."""
    setting = context.context()._soft_device_placement
    return setting is None or bool(setting)


def is_tracing_for_export() -> bool:
    """Whether the current graph is for a SavedModel or for XLA, where Python cannot be called."""
    graph = tf.compat.v1.get_default_graph()
    return bool(is_saving() or control_flow_util.GraphOrParentsInXlaContext(graph))


def flat_arguments(traced: Any, concrete: Concrete, args: Any, kwargs: Any) -> list[Tensor]:
    """The tensors in a call of a tf.function, defaults included, as its trace takes them."""
    call = function_type_utils.canonicalize_function_inputs(
        args, kwargs, traced._function_type, traced._default_values
    )
    signature = concrete.function_type
    bound = function_type_utils.canonicalize_function_inputs(call.args, call.kwargs, signature)
    return list(signature.unpack_inputs(bound))


def inference_function(concrete: Concrete) -> Atomic:
    return concrete._inference_function


def taped_call(concrete: Concrete, inputs: list[Tensor], is_final: bool) -> tuple[bool, Any]:
    """Whether a tape or a forward accumulator watches the inputs, and TensorFlow's plan for the
    call. Unless `is_final`, there may be none, and the gradient is to be added to the node."""
    order = gradients_util.PossibleTapeGradientTypes(inputs)
    if order == gradients_util.POSSIBLE_GRADIENT_TYPES_NONE:
        return False, None
    call = concrete._select_forward_and_backward_functions(inputs, order, is_final)
    return True, None if call._functions is concrete._delayed_rewrite_functions else call


def record_call(call: Any, outputs: list[Tensor], stand_in: Callable[[Concrete], Any]) -> None:
    """Tapes get `stand_in(backward)` as the backward function, and accumulators their tangents."""
    call._functions = copy.copy(call._functions)
    call._functions._backward = stand_in(call._functions._backward)
    call.record(outputs)


def forward_and_backward(concrete: Concrete, outputs: int) -> tuple[Atomic, Concrete]:
    """For the gradients of that many outputs. The first gives what the second captures."""
    forward, backward = concrete._delayed_rewrite_functions.forward_backward(outputs)
    return forward, backward


def extend_py_function(op: Any, fn: Callable[..., Any], added: list[Tensor]) -> None:
    """Has the node call `fn`, which gives further outputs. Copies of the node are not affected."""
    types = [x.dtype for x in (*op.outputs, *added)]
    function = script_ops.EagerFunc(fn, types, False)
    op.graph._py_funcs_used_in_graph = [*getattr(op.graph, "_py_funcs_used_in_graph", ()), function]
    set_bytes_attribute(op, "token", script_ops._py_funcs.insert(function).encode())
    enums = [dtype.as_datatype_enum for dtype in types]
    op._set_type_list_attr("Tout", enums)
    op._add_outputs(enums[len(op.outputs) :], [x.shape for x in added])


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


def set_function_attribute(op: Any, name: str, function: Atomic) -> None:
    op.graph._add_function_recursive(function)
    op._set_func_attr(name, function.name)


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
