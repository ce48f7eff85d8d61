"""The stand-in for tf.function: it traces, and finds the compiled graph for each call."""

import functools
import inspect
import weakref
from collections.abc import Callable
from typing import Any, overload

import tensorflow as tf

from tenfold.tensorflow import _calls, _private, _replicas, _tracing
from tenfold.tensorflow._compiled import CompiledGraph, Settings
from tenfold.tensorflow._imported import SharedCode
from tenfold.tensorflow._private import Concrete, EagerTensor, Tensor

_LITERALS = frozenset([type(None), bool, int, float, str])
# Under an input signature, any number of shapes share one trace.
_MOST_SIGNATURES = 1024


class _NotPlain(Exception):
    pass


def _signature(value: Any, tensors: list[Tensor]) -> Any:
    """A key for plain arguments, found far sooner than TensorFlow's. Collects their tensors."""
    kind = type(value)
    if kind is EagerTensor and value.dtype is not tf.resource:
        tensors.append(value)
        return value._datatype_enum(), value._shape_tuple()
    if kind is tuple or kind is list:
        return kind, *[_signature(item, tensors) for item in value]
    if kind is dict and all(type(key) is str for key in value):
        return kind, *[(key, _signature(value[key], tensors)) for key in sorted(value)]
    if kind in _LITERALS:
        return kind, value
    raise _NotPlain


class _Saveable:
    """A SavedModel keeps only TensorFlow's own functions, so while one is being written this passes
    for the tf.function that it traces with."""

    _traced: Any

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return _private.PlainFunction if _private.is_saving() else type(self)

    def __getattr__(self, name: str) -> Any:
        is_theirs = hasattr(_private.PlainFunction, name) or not name.startswith("_")
        if name != "_traced" and not name.startswith("__") and (is_theirs or _private.is_saving()):
            return getattr(self._traced, name)
        raise AttributeError(name)


@_private.without_autograph
class Function(_Saveable):
    """What `function` returns."""

    def __init__(self, traced: Any, soft_placement: bool | None) -> None:
        functools.update_wrapper(self, traced.python_function, updated=())
        self._traced = traced
        self._soft_placement = soft_placement
        self._graphs: dict[tuple[Concrete, bool], CompiledGraph] = {}
        self._by_signature: dict[Any, CompiledGraph] = {}
        self._methods: dict[int, Function] = {}
        self._by_scope: dict[Any, Function] = {}
        # If this is the function of one replica.
        self._replica: _replicas.TracedReplica | None = None
        self._shared_code: SharedCode = weakref.WeakValueDictionary()

    def __get__(self, instance: Any, owner: Any = None) -> "Function":
        """Each instance has traces of its own, which do not keep it alive."""
        if instance is None:
            return self
        if _private.is_saving():
            return self._traced.__get__(instance, owner)  # type: ignore[no-any-return]
        key = id(instance)
        if key not in self._methods:
            weakref.finalize(instance, self._methods.pop, key, None)
            traced = self._traced.__get__(instance, owner)
            self._methods[key] = Function(traced, self._soft_placement)
        return _BoundMethod(self._methods[key], instance)  # type: ignore[return-value]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if tf.config.functions_run_eagerly():
            return self._traced(*args, **kwargs)
        if tf.executing_eagerly():
            graph, arguments = self._for_scope(args, kwargs)._find_quickly(args, kwargs)
        elif _tracing.is_tracing() or _private.is_tracing_for_export():
            return self._inlined()(*args, **kwargs)
        else:
            graph, arguments = self._for_scope(args, kwargs)._find(args, kwargs)
        return _calls.call(graph, arguments + graph.concrete.captured_inputs)

    def __tf_tracing_type__(self, context: Any) -> Any:
        """As the argument of a tf.function, it would otherwise be replaced by what it wraps."""
        return _private.Weakref(weakref.ref(self))

    def experimental_get_compiler_ir(self, /, *args: Any, **kwargs: Any) -> Callable[..., str]:
        """Returns a function that gives the program for these arguments, as HLO text."""
        graph, arguments = self._for_scope(args, kwargs)._find(args, kwargs)

        def compiler_ir(stage: str = "hlo") -> str:
            if stage not in ("hlo", "optimized_hlo"):
                raise ValueError(f"the stage is {stage!r}, but must be 'hlo' or 'optimized_hlo'")
            return graph.hlo(arguments + graph.concrete.captured_inputs, stage != "hlo")

        return compiler_ir

    def _for_scope(self, args: Any, kwargs: Any) -> "Function":
        """Each strategy has traces of its own, and so has each of its replicas."""
        scope = _private.strategy_scope()
        if scope is None:
            return self
        # A trace captures the distributed variables that it is passed, yet TensorFlow would use it
        # for any others of the same shapes.
        leaves = tf.nest.flatten((args, kwargs))
        key = scope, *[x.ref() for x in leaves if isinstance(x, _private.DistributedVariable)]
        if key not in self._by_scope:
            strategy, replica = scope
            own = Function(_private.clone(self._traced), self._soft_placement)
            if replica is not None and isinstance(strategy, tf.distribute.MirroredStrategy):
                own._replica = _replicas.traced_replica(strategy, replica)
                own._shared_code = self._shared_code
            self._by_scope[key] = own
        return self._by_scope[key]

    def _inlined(self) -> Any:
        """Replicas that are traced into one graph cannot meet in a function that it calls."""
        if _private.strategy_scope() is None:
            return self._traced
        return _private.with_autograph(self._traced.python_function)

    def _is_soft(self) -> bool:
        if self._soft_placement is None:
            return _private.soft_device_placement()
        return self._soft_placement

    def _find(self, args: Any, kwargs: Any) -> tuple[CompiledGraph, list[Tensor]]:
        shared = self._shared_code if self._replica else None
        settings = Settings(self._is_soft(), self._replica, shared)
        with settings.tracing():
            concrete = self._traced.get_concrete_function(*args, **kwargs)
        key = (concrete, settings.soft_placement)
        if key not in self._graphs:
            self._graphs[key] = CompiledGraph(concrete, settings)
        return self._graphs[key], _private.flat_arguments(self._traced, concrete, args, kwargs)

    def _find_quickly(self, args: Any, kwargs: Any) -> tuple[CompiledGraph, list[Tensor]]:
        tensors: list[Tensor] = []
        try:
            key = self._is_soft(), _signature(args, tensors)
            if kwargs:
                key += (_signature(kwargs, tensors),)  # type: ignore[assignment]
        except _NotPlain:
            return self._find(args, kwargs)
        if graph := self._by_signature.get(key):
            return graph, tensors
        graph, arguments = self._find(args, kwargs)
        # Keywords and defaults can put the tensors in another order, which repeats would hide.
        found = list(map(id, tensors))
        if found == list(map(id, arguments)) and (not kwargs or len(set(found)) == len(found)):
            if len(self._by_signature) >= _MOST_SIGNATURES:
                self._by_signature.clear()
            self._by_signature[key] = graph
        return graph, arguments


@_private.without_autograph
class _BoundMethod(_Saveable):
    """Keeps an instance alive for as long as its method is held."""

    def __init__(self, method: Function, instance: Any) -> None:
        self.__wrapped__ = method
        self.__self__ = instance

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.__wrapped__(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)


@overload
def function(fn: Callable[..., Any], *args: Any, **options: Any) -> Function: ...
@overload
def function(*, func: Callable[..., Any], **options: Any) -> Function: ...
@overload
def function(
    fn: None = None, *args: Any, **options: Any
) -> Callable[[Callable[..., Any]], Function]: ...
def function(fn: Callable[..., Any] | None = None, *args: Any, **options: Any) -> Any:
    """Like `tf.function(fn, jit_compile=True)`, with Tenfold as the compiler.

    It takes the arguments of `tf.function`, of which `jit_compile` has no effect, and
    `soft_placement`, which may also be the second. With that, the ops that cannot be compiled run
    in TensorFlow. Without it they are an error. The default is
    `tf.config.get_soft_device_placement()` at the time of the call.
    """
    if len(args) == 1 and isinstance(args[0], bool):
        return function(fn, soft_placement=args[0], **options)
    soft_placement = options.pop("soft_placement", None)
    if fn is None:
        fn = options.pop("func", None)
    given = inspect.signature(tf.function).bind(None, *args, **options).arguments
    for name in ("func", "jit_compile", "experimental_compile"):
        given.pop(name, None)

    def decorate(fn: Callable[..., Any]) -> Function:
        return Function(tf.function(fn, **given), soft_placement)

    return decorate if fn is None else decorate(fn)
