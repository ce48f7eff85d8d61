"""One traced graph, and the programs that it becomes for the shapes that it is called with."""

import contextlib
import functools
import threading
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from tenfold import _native
from tenfold.tensorflow import _graph, _host, _private
from tenfold.tensorflow._prelude import Prelude
from tenfold.tensorflow._private import Concrete, Tensor

# The types that a program can take as arrays.
ARRAY_TYPES = frozenset(
    [tf.bool, tf.float16, tf.bfloat16, tf.float32, tf.float64, tf.complex64, tf.complex128]
    + [tf.int8, tf.int16, tf.int32, tf.int64, tf.uint8, tf.uint16, tf.uint32, tf.uint64]
)

_import_graph = _native.bind("tenfold_import_tensorflow", 2)


class _Request(NamedTuple):
    """As ImportRequest in formats/tensorflow/import.h."""

    name: str
    feeds: list[tuple[str, _native.Array | None]]
    variables: list[tuple[str, _native.Array]]
    fetches: list[str]
    targets: list[str]
    allow_tf32: bool
    has_host: bool


class _Imported:
    """As Imported in formats/tensorflow/import.h."""

    def __init__(self, graph_def: Any, request: _Request) -> None:
        fields = _import_graph(graph_def.SerializeToString(), request)
        self.program, self.changed_variables, specialized, self.fetch_is_handle, calls = fields
        self.specialized = tuple(specialized)
        bodies = _graph.bodies(graph_def) if calls else ()
        nodes = {(function, node.name): node for function, body in bodies for node in body}
        self.host_calls = [
            _host.HostCall(_host.kernel(nodes[function, name]) if name else list, *handles)
            for function, name, *handles in calls
        ]

    @functools.cached_property
    def executable(self) -> _native.Executable:
        return _native.compile_program(self.program, _host.TARGET)


def _import(graph_def: Any, request: _Request) -> _Imported:
    try:
        return _Imported(graph_def, request)
    except _native.Error as error:
        if not request.has_host or error.code != _native.Code.UNIMPLEMENTED:
            raise
    # A compiled list needs one shape for its items and a known length. TensorFlow's do not.
    return _Imported(_graph.with_lists_on_host(graph_def), request)


def tensorflow_error(error: _native.Error) -> Exception:
    kind = {
        _native.Code.RESOURCE_EXHAUSTED: tf.errors.ResourceExhaustedError,
        _native.Code.INTERNAL: tf.errors.InternalError,
    }.get(error.code, tf.errors.InvalidArgumentError)
    exception: Exception = kind(None, None, str(error))
    return exception


@contextlib.contextmanager
def _tensorflow_errors() -> Iterator[None]:
    try:
        yield
    except _native.Error as error:
        raise tensorflow_error(error) from None


class CompiledGraph:
    """Takes eager tensors: a traced function's flat arguments, and then its captures."""

    def __init__(self, concrete: Concrete, soft_placement: bool) -> None:
        self.concrete = concrete
        self.soft_placement = soft_placement
        graph = concrete.graph
        self.outputs = graph.outputs[: len(concrete.function_type.flat_outputs)]
        types = [_private.variable_type(tensor) for tensor in graph.inputs]
        # The type of each input that is a variable of numbers, by position.
        self.variables = {i: dtype for i, dtype in enumerate(types) if dtype in ARRAY_TYPES}
        self._type_numbers = [dtype.as_datatype_enum for dtype in self.variables.values()]
        self._feeds = [i for i in range(len(types)) if i not in self.variables]
        self.graph_def = _graph.to_graph_def(graph, soft_placement)
        fed = [graph.inputs[i] for i in self._feeds]
        kept = {i: x for i, x in enumerate(fed) if soft_placement and x.dtype not in ARRAY_TYPES}
        self._prelude = Prelude(graph, self.graph_def, kept)
        fed += self._prelude.outputs
        self._feed_names = [tensor.name for tensor in fed]
        self._handle_feeds = [i for i, tensor in enumerate(fed) if tensor.dtype not in ARRAY_TYPES]
        argument_count = len(types) - len(concrete.captured_inputs)
        self._may_alias = any(i < argument_count for i in self.variables)
        # By signature, then by the positions of the values that decide shapes, then by those.
        self._programs: dict[Any, dict[tuple[int, ...], dict[Any, _Imported]]] = {}
        self._update_lock = threading.RLock()
        # The compiled gradient, once one has been asked for.
        self.backward: Any = None

    def hlo(self, inputs: Sequence[Tensor], optimized: bool) -> str:
        feeds, handles = self._split(inputs)
        with _tensorflow_errors():
            imported = self._find(feeds + self._read(handles), handles)
            return _native.to_hlo(imported.program, optimized)

    def __call__(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        feeds, handles = self._split(inputs)
        try:
            # No other call may come between reading a variable and writing it.
            with self._update_lock:
                parameters = feeds + self._read(handles)
                imported = self._find(parameters, handles)
                if imported.changed_variables:
                    return self._run(imported, parameters, handles)
            return self._run(imported, parameters, handles)
        except _native.Error as error:
            raise tensorflow_error(error) from None

    def _split(self, inputs: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        feeds = [inputs[i] for i in self._feeds]
        return feeds + self._prelude.run(feeds), [inputs[i] for i in self.variables]

    def _read(self, handles: list[Tensor]) -> list[Tensor]:
        if not handles:
            return []
        attrs = ("N", len(handles), "dtypes", self._type_numbers)
        return list(_private.execute("_ReadVariablesOp", handles, attrs, len(handles)))

    def _run(
        self, imported: _Imported, parameters: list[Tensor], handles: list[Tensor]
    ) -> list[Tensor]:
        host = _host.Host(imported.host_calls)
        for position in self._handle_feeds:
            parameters[position] = host.keep(parameters[position])
        arrays = list(map(_private.to_array, parameters))
        results = _private.to_tensors(_native.run(imported.executable, arrays, host.answer))
        # A variable takes over its result's buffer. The old one may be some tensor's too.
        for number, value in zip(imported.changed_variables, results[len(self.outputs) :]):
            attrs = ("dtype", self._type_numbers[number])
            _private.execute("AssignVariableOp", [handles[number], value], attrs, 0)
        fetched = zip(results, imported.fetch_is_handle)
        return [host.find(result) if is_handle else result for result, is_handle in fetched]

    def _find(self, parameters: list[Tensor], handles: list[Tensor]) -> _Imported:
        shapes = [tensor._shape_tuple() for tensor in parameters]
        for position in self._handle_feeds:
            shapes[position] = None
        firsts = _first_positions(handles) if self._may_alias else ()
        allow_tf32 = tf.config.experimental.tensor_float_32_execution_enabled()
        variants = self._programs.setdefault((allow_tf32, firsts, *shapes), {})
        for positions, by_values in variants.items():
            if imported := by_values.get(_values_at(parameters, positions)):
                return imported
        imported = _import(*self._request(parameters, firsts, allow_tf32))
        values = _values_at(parameters, imported.specialized)
        variants.setdefault(imported.specialized, {})[values] = imported
        for handle in handles:
            # After a sparse access, TensorFlow would copy the variable for every read.
            _private.execute("DisableCopyOnRead", [handle], (), 0)
        return imported

    def _request(
        self, parameters: list[Tensor], firsts: tuple[int, ...], allow_tf32: bool
    ) -> tuple[Any, _Request]:
        graph = self.concrete.graph
        arrays = [_private.to_array(x) if x.dtype in ARRAY_TYPES else None for x in parameters]
        nodes = [graph.inputs[i].op.name for i in self.variables]
        renamed = {nodes[i]: nodes[first] for i, first in enumerate(firsts) if first != i}
        return _graph.with_inputs_renamed(self.graph_def, renamed), _Request(
            name=graph.name,
            feeds=list(zip(self._feed_names, arrays)),
            variables=list(zip(nodes, arrays[len(self._feed_names) :])),  # type: ignore[arg-type]
            fetches=[tensor.name for tensor in self.outputs],
            targets=[op.name for op in graph.control_outputs if op not in self._prelude.operations],
            allow_tf32=allow_tf32,
            has_host=self.soft_placement,
        )


def _values_at(parameters: list[Tensor], positions: tuple[int, ...]) -> tuple[bytes, ...]:
    return tuple([parameters[i].numpy().tobytes() for i in positions])


def _first_positions(handles: list[Tensor]) -> tuple[int, ...]:
    """Where each variable first occurs. One that is passed in may be captured as well."""
    firsts: dict[int, int] = {}
    return tuple(firsts.setdefault(id(handle), i) for i, handle in enumerate(handles))
