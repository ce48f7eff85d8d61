"""Python callbacks: pure_callback, io_callback, debug.print, checkify and buffer_callback.

JAX lowers each as it would for the CPU. The call that it emits is then addressed to Tenfold's own
target, with an id that finds the callable for as long as an executable keeps that alive.
"""

import ctypes
import dataclasses
import itertools
import math
import secrets
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.mlir import ir
from jax.interpreters import mlir
from numpy.typing import NDArray

from tenfold._jax import PLATFORM, parts, private
from tenfold._jax.lowering import register_rule

_TARGET = "tenfold.python_callback"

_CALLBACKS = parts.Feature("Python callbacks")
_BUFFER_CALLBACKS = parts.Feature("buffer_callback")
_CHECKS = parts.Feature("checkify.debug_check")

# The random start keeps an executable that another process saved from calling the wrong function.
_ids = itertools.count(secrets.randbits(62))
_live: weakref.WeakValueDictionary[int, "_Callback"] = weakref.WeakValueDictionary()


@dataclasses.dataclass(eq=False)
class _Callback:
    """Gives a function NumPy arrays of its own, and copies out those that it returns."""

    function: Callable[..., Any]
    operands: Sequence[Any]
    results: Sequence[Any]

    def __call__(self, operands: Any, results: Any) -> None:
        # Copies, since the function may keep them.
        arguments = [view.copy() for view in _views(self.operands, operands)]
        for argument in arguments:
            argument.flags.writeable = False
        for view, value in zip(_views(self.results, results), self.function(*arguments)):
            if view.size > 0 and value.dtype != jax.dtypes.float0:
                view[...] = value


class _BufferCallback(_Callback):
    """Lets a function read and write the program's own memory."""

    def __call__(self, operands: Any, results: Any) -> None:
        inputs = [view.view(_Buffer) for view in _views(self.operands, operands)]
        for buffer in inputs:
            buffer.flags.writeable = False
        outputs = [view.view(_Buffer) for view in _views(self.results, results)]
        self.function(_ExecutionContext(), *inputs, *outputs)


class _Buffer(np.ndarray[Any, Any]):
    """A NumPy array has all else that jax.experimental.buffer_callback.Buffer has."""

    @property
    def writeable(self) -> bool:
        return self.flags.writeable


class _ExecutionContext:
    @property
    def stage(self) -> Any:
        return private.execute_stage.value

    @property
    def stream(self) -> int:
        raise ValueError("XLA FFI GPU context is not available: Tenfold runs on the CPU")


def _views(avals: Sequence[Any], addresses: Any) -> list[NDArray[Any]]:
    return [_view(aval, addresses[position]) for position, aval in enumerate(avals)]


def _view(aval: Any, address: int | None) -> NDArray[Any]:
    if aval is private.token.value:
        return np.empty(0)
    aval = private.physical_aval(aval)
    dtype = np.dtype(bool if aval.dtype == jax.dtypes.float0 else aval.dtype)
    size = math.prod(aval.shape) * dtype.itemsize
    if address is None or size == 0:
        return np.empty(aval.shape, dtype)
    memory = memoryview((ctypes.c_char * size).from_address(address))
    return np.frombuffer(memory, dtype).reshape(aval.shape)


def call(callback_id: int, operands: Any, results: Any) -> None:
    callback = _live.get(callback_id)
    if callback is None:
        raise LookupError("the function is gone: a program with callbacks cannot be saved")
    # The caller's thread may have a mesh set, but the function's arguments are on a CPU device.
    with _CALLBACKS.using(), private.without_mesh():
        callback(operands, results)


def install() -> None:
    with _CALLBACKS.installing():
        _CALLBACKS.patch(private.emit_python_callback, _is_for_us, _emit_python_callback)
        mlir.emit_python_callback = private.emit_python_callback.current()
    with _BUFFER_CALLBACKS.installing():
        rule = _BUFFER_CALLBACKS.guarded(_lower_buffer_callback)
        register_rule(private.buffer_callback_p.value, rule)
    with _CHECKS.installing():
        register_rule(private.check_p.value, private.cpu_rule(private.check_p.value))


def _is_for_us(ctx: Any, *_: Any, **__: Any) -> bool:
    return tuple(ctx.module_context.platforms) == (PLATFORM,)


def _emit_python_callback(
    emit: Callable[..., Any],
    ctx: Any,
    callback: Callable[..., Any],
    token: Any,
    operands: Sequence[Any],
    operand_avals: Sequence[Any],
    result_avals: Sequence[Any],
    **options: Any,
) -> Any:
    arguments = (callback, token, operands, operand_avals, result_avals)
    emitted = emit(private.as_for_cpu(ctx), *arguments, **options)
    tokens = [private.token.value] if token else []
    _readdress(ctx, _Callback, [*tokens, *operand_avals], [*tokens, *result_avals])
    return emitted


def _lower_buffer_callback(context: Any, *operands: Any, **parameters: Any) -> Any:
    rule = private.default_rule(private.buffer_callback_p.value)
    results = rule(private.as_for_cpu(context), *operands, **parameters)
    _readdress(context, _BufferCallback, context.avals_in, context.avals_out)
    return results


def _readdress(
    context: Any, kind: type[_Callback], operands: Sequence[Any], results: Sequence[Any]
) -> None:
    """Takes over the callback that JAX has just emitted."""
    callback_id = next(_ids)
    _live[callback_id] = private.replace_last_callback(
        context, lambda function: kind(function, operands, results)
    )
    emitted = ir.InsertionPoint.current.block.operations[-1]
    emitted.attributes["call_target_name"] = private.ir_attribute(_TARGET)
    emitted.attributes["mhlo.backend_config"] = private.ir_attribute({"id": np.int64(callback_id)})
