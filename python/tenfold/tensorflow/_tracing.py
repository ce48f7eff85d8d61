"""Knows whether the current graph is traced for Tenfold. Such a graph is one program, also if it
calls `strategy.run` and so holds the ops of all replicas."""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from tenfold.tensorflow import _private
from tenfold.tensorflow._private import MirroredExtended

_is_tracing = contextvars.ContextVar("is_tracing", default=False)
is_tracing = _is_tracing.get

_PLAIN_ARITHMETIC = tf.distribute.ReductionToOneDevice()


@contextlib.contextmanager
def tracing() -> Iterator[None]:
    token = _is_tracing.set(True)
    try:
        yield
    finally:
        _is_tracing.reset(token)


@_private.intercept(MirroredExtended, "_get_cross_device_ops", _is_tracing)
def _cross_device_ops(extended: Any, value: Any) -> Any:
    """Within one program, a collective would wait for others that come after it."""
    return _PLAIN_ARITHMETIC


@_private.intercept(MirroredExtended, "_get_variable_creator_initial_value", _is_tracing)
def _initial_value(extended: Any, *, initial_value: Any, **others: Any) -> Any:
    """Each copy of a new variable gets what the last one got. TensorFlow's own way is to read the
    first copy, which it could not do before the function runs."""
    return functools.cache(initial_value) if callable(initial_value) else initial_value


@_private.intercept(MirroredExtended, "_call_for_each_replica", _is_tracing)
def _call_for_each_replica(extended: Any, fn: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """TensorFlow traces each replica on a new thread, which has to be told."""
    if isinstance(fn, tf.types.experimental.PolymorphicFunction):
        fn = _private.with_autograph(fn.python_function)

    @_private.without_autograph
    def replica(*own_args: Any, **own_kwargs: Any) -> Any:
        with tracing():
            return fn(*own_args, **own_kwargs)

    return _private.call_in_replica_threads(extended._container_strategy(), replica, args, kwargs)
