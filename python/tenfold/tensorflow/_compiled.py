"""One traced graph, and the programs that it becomes for the shapes that it is called with."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import tensorflow as tf

from tenfold import _native
from tenfold.tensorflow import _graph, _placement, _private, _runs
from tenfold.tensorflow._imported import Imported, Request, SharedCode, import_graph
from tenfold.tensorflow._prelude import Prelude
from tenfold.tensorflow._private import Concrete, Tensor

# The types that a program can take as arrays.
ARRAY_TYPES = frozenset(
    [tf.bool, tf.float16, tf.bfloat16, tf.float32, tf.float64, tf.complex64, tf.complex128]
    + [tf.int8, tf.int16, tf.int32, tf.int64, tf.uint8, tf.uint16, tf.uint32, tf.uint64]
)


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

    def __init__(self, concrete: Concrete, soft_placement: bool, shared: SharedCode | None) -> None:
        self._shared = shared
        self.concrete = concrete
        self.soft_placement = soft_placement
        graph = concrete.graph
        self.outputs = graph.outputs[: len(concrete.function_type.flat_outputs)]
        types = [_private.variable_type(tensor) for tensor in graph.inputs]
        # The type of each input that is a variable of numbers, by position.
        self.variables = {i: dtype for i, dtype in enumerate(types) if dtype in ARRAY_TYPES}
        self.output_devices = list(map(_placement.requested_device, self.outputs))
        self._feeds = [i for i in range(len(types)) if i not in self.variables]
        self.graph_def = _graph.to_graph_def(graph, soft_placement)
        fed = [graph.inputs[i] for i in self._feeds]
        kept = {i: x for i, x in enumerate(fed) if soft_placement and x.dtype not in ARRAY_TYPES}
        self._prelude = Prelude(graph, self.graph_def, kept)
        fed += self._prelude.outputs
        self._feed_names = [tensor.name for tensor in fed]
        self._handle_feeds = [i for i, tensor in enumerate(fed) if tensor.dtype not in ARRAY_TYPES]
        captures = concrete.captured_inputs
        argument_count = len(types) - len(captures)
        self._readings = self._plan_readings(graph.inputs[:argument_count] + captures)
        self.communicates = _graph.has_collectives(self.graph_def)
        self._may_alias = any(i < argument_count for i in self.variables)
        # By signature, then by the positions of the values that decide shapes, then by those.
        self._programs: dict[Any, dict[tuple[int, ...], dict[Any, Imported]]] = {}
        self._update_lock = threading.RLock()
        # The compiled gradient, once one has been asked for.
        self.backward: Any = None

    def _plan_readings(self, inputs: list[Tensor]) -> list[tuple[list[int], tuple[Any, ...]]]:
        """For each op that reads variables: their numbers, and its attributes."""
        types = [dtype.as_datatype_enum for dtype in self.variables.values()]
        groups = _placement.by_device([inputs[i] for i in self.variables])
        return [(group, ("N", len(group), "dtypes", [types[i] for i in group])) for group in groups]

    def hlo(self, inputs: Sequence[Tensor], optimized: bool) -> str:
        feeds, handles = self._split(inputs)
        with _tensorflow_errors():
            imported = self._find(feeds + self._read(handles), handles)
            return _native.to_hlo(
                imported.device_program() if optimized else imported.program, optimized
            )

    def __call__(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        feeds, handles = self._split(inputs)
        try:
            # No other call may come between reading a variable and writing it.
            with self._update_lock:
                run = self._prepare(feeds, handles)
                if run.imported.changed_variables:
                    return run.alone()
            return run.alone()
        except _native.Error as error:
            raise tensorflow_error(error) from None

    @staticmethod
    def call_together(
        graphs: Sequence["CompiledGraph"], inputs: Sequence[Sequence[Tensor]]
    ) -> list[list[Tensor]]:
        """Takes a graph and its inputs for each replica."""
        with _tensorflow_errors(), contextlib.ExitStack() as locks:
            for graph in graphs:
                locks.enter_context(graph._update_lock)
            return _runs.together([g._prepare(*g._split(own)) for g, own in zip(graphs, inputs)])

    def _split(self, inputs: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        feeds = [inputs[i] for i in self._feeds]
        return feeds + self._prelude.run(feeds), [inputs[i] for i in self.variables]

    def _read(self, handles: list[Tensor]) -> list[Tensor]:
        if len(self._readings) == 1:
            attrs = self._readings[0][1]
            return list(_private.execute("_ReadVariablesOp", handles, attrs, len(handles)))
        values: dict[int, Tensor] = {}
        for numbers, attrs in self._readings:
            group = [handles[number] for number in numbers]
            read = _private.execute("_ReadVariablesOp", group, attrs, len(group))
            values.update(zip(numbers, read))
        return [values[number] for number in range(len(handles))]

    def _prepare(self, feeds: list[Tensor], handles: list[Tensor]) -> _runs.Run:
        parameters = feeds + self._read(handles)
        return _runs.Run(self._find(parameters, handles), parameters, self._handle_feeds, handles)

    def _find(self, parameters: list[Tensor], handles: list[Tensor]) -> Imported:
        shapes = [tensor._shape_tuple() for tensor in parameters]
        for position in self._handle_feeds:
            shapes[position] = None
        firsts = _first_positions(handles) if self._may_alias else ()
        allow_tf32 = tf.config.experimental.tensor_float_32_execution_enabled()
        variants = self._programs.setdefault((allow_tf32, firsts, *shapes), {})
        for positions, by_values in variants.items():
            if imported := by_values.get(_values_at(parameters, positions)):
                return imported
        imported = import_graph(*self._request(parameters, firsts, allow_tf32), self._shared)
        values = _values_at(parameters, imported.specialized)
        variants.setdefault(imported.specialized, {})[values] = imported
        for handle in handles:
            # After a sparse access, TensorFlow would copy the variable for every read.
            _private.execute("DisableCopyOnRead", [handle], (), 0)
        return imported

    def _request(
        self, parameters: list[Tensor], firsts: tuple[int, ...], allow_tf32: bool
    ) -> tuple[Any, Request]:
        graph = self.concrete.graph
        arrays = [_private.to_array(x) if x.dtype in ARRAY_TYPES else None for x in parameters]
        nodes = [graph.inputs[i].op.name for i in self.variables]
        renamed = {nodes[i]: nodes[first] for i, first in enumerate(firsts) if first != i}
        return _graph.with_inputs_renamed(self.graph_def, renamed), Request(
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
