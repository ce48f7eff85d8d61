"""One traced graph, and the programs that it becomes for the shapes that it is called with."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from tenfold import _native
from tenfold.tensorflow import (
    _graph,
    _host,
    _packing,
    _placement,
    _private,
    _runs,
    _tracing,
    _variables,
)
from tenfold.tensorflow._imported import Imported, Programs, Request, SharedCode, import_graph
from tenfold.tensorflow._prelude import Prelude
from tenfold.tensorflow._private import Atomic, Concrete, Tensor

# The types that a program can take as arrays.
ARRAY_TYPES = frozenset(
    [tf.bool, tf.float16, tf.bfloat16, tf.float32, tf.float64, tf.complex64, tf.complex128]
    + [tf.int8, tf.int16, tf.int32, tf.int64, tf.uint8, tf.uint16, tf.uint32, tf.uint64]
)

_changed_lock = threading.Lock()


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


class _ChangesMore(Exception):
    """A new program changes a variable whose lock the call does not hold."""


class Settings(NamedTuple):
    """What a function has in common with those that are derived from it."""

    soft_placement: bool
    # If it is the function of one replica: its context, and the code that all replicas share.
    replica: Any = None
    shared: SharedCode | None = None

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        with _tracing.tracing(), self.replica or contextlib.nullcontext():
            yield


class CompiledGraph:
    """Takes eager tensors: a traced function's flat arguments, and then its captures."""

    def __init__(
        self,
        concrete: Concrete,
        settings: Settings,
        function: Atomic | None = None,
        public_outputs: int | None = None,
    ) -> None:
        """`function` is that of `concrete` or a forward version of it. If `public_outputs` is
        given, this is part of a gradient, and its later outputs are only for other such parts."""
        self.concrete = concrete
        self.settings = settings
        self.function = function or _private.inference_function(concrete)
        soft_placement = settings.soft_placement
        self._graph = graph = self.function.graph
        self.outputs = graph.outputs[: len(self.function.function_type.flat_outputs)]
        is_derived = public_outputs is not None
        self._public_outputs = len(self.outputs) if public_outputs is None else public_outputs
        types = [_private.variable_type(tensor) for tensor in graph.inputs]
        # The type of each input that is a variable of numbers, by position.
        self.variables = {i: dtype for i, dtype in enumerate(types) if dtype in ARRAY_TYPES}
        self.output_devices = list(map(_placement.requested_device, self.outputs))
        self._feeds = [i for i in range(len(types)) if i not in self.variables]
        self.graph_def = _graph.to_graph_def(graph, soft_placement)
        fed = [graph.inputs[i] for i in self._feeds]
        self._packed_feeds = [i for i, x in enumerate(fed) if is_derived and x.dtype == tf.variant]
        has_prelude = soft_placement and not is_derived
        kept = {i: x for i, x in enumerate(fed) if has_prelude and x.dtype not in ARRAY_TYPES}
        self._prelude = Prelude(graph, self.graph_def, kept)
        fed += self._prelude.outputs
        self._feed_names = [tensor.name for tensor in fed]
        self._handle_feeds = [i for i, tensor in enumerate(fed) if tensor.dtype not in ARRAY_TYPES]
        captures = [] if is_derived else concrete.captured_inputs
        argument_count = len(types) - len(captures)
        self._readings = self._plan_readings(graph.inputs[:argument_count] + captures)
        self.communicates = _graph.has_collectives(self.graph_def)
        self._may_alias = any(i < argument_count for i in self.variables)
        self._programs = Programs()
        # The numbers of the variables that some program changes.
        self._changed: frozenset[int] = frozenset()
        self._derived: dict[bytes, CompiledGraph] = {}

    def forward(self, function: Atomic) -> "CompiledGraph":
        """Takes a version of this function with further outputs."""
        return self._derive(self.concrete, function, self._public_outputs)

    def backward(self, concrete: Concrete) -> "CompiledGraph":
        return self._derive(concrete, _private.inference_function(concrete), 0)

    def _derive(self, concrete: Concrete, function: Atomic, public: int) -> "CompiledGraph":
        if function.name not in self._derived:
            self._derived[function.name] = CompiledGraph(concrete, self.settings, function, public)
        return self._derived[function.name]

    def _plan_readings(self, inputs: list[Tensor]) -> list[tuple[list[int], tuple[Any, ...]]]:
        """For each op that reads variables: their numbers, and its attributes."""
        types = [dtype.as_datatype_enum for dtype in self.variables.values()]
        groups = _placement.by_device([inputs[i] for i in self.variables])
        return [(group, ("N", len(group), "dtypes", [types[i] for i in group])) for group in groups]

    def hlo(self, inputs: Sequence[Tensor], optimized: bool) -> str:
        feeds, handles = self._split(inputs)
        with _tensorflow_errors():
            imported = self._prepare(feeds, handles, None).imported
            return _native.to_hlo(
                imported.device_program() if optimized else imported.program, optimized
            )

    def __call__(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        feeds, handles = self._split(inputs)
        try:
            if not self._changed:
                run = self._prepare(feeds, handles, None)
                if not run.imported.changed_variables:
                    return self._run(run, feeds, None)
            while True:
                changed = self._changed
                with _variables.Locks(self._guards(handles)) as locks:
                    run = self._prepare(feeds, handles, locks)
                    if self._changed is changed:
                        return self._run(run, feeds, locks)
        except _native.Error as error:
            raise tensorflow_error(error) from None
        except _ChangesMore:
            return self(inputs)

    def _run(
        self, run: _runs.Run, feeds: list[Tensor], locks: _variables.Locks | None
    ) -> list[Tensor]:
        """A speculative program that does not suit these values gives way to one that does."""
        try:
            return run.alone()
        except _native.Error:
            if not run.imported.speculation or run.host.has_been_called:
                raise
        changed = self._changed
        run = self._prepare(feeds, run.variables, locks, is_retry=True)
        if self._changed is not changed:
            raise _ChangesMore
        return run.alone()

    @staticmethod
    def call_together(
        graphs: Sequence["CompiledGraph"], inputs: Sequence[Sequence[Tensor]]
    ) -> list[list[Tensor]]:
        """Takes a graph and its inputs for each replica."""
        calls = [(graph, *graph._split(own)) for graph, own in zip(graphs, inputs)]
        with _tensorflow_errors():
            while True:
                changed = [graph._changed for graph in graphs]
                guards = [each for graph, _, handles in calls for each in graph._guards(handles)]
                with _variables.Locks(guards) as locks:
                    runs = [graph._prepare(feeds, own, locks) for graph, feeds, own in calls]
                    if changed == [graph._changed for graph in graphs]:
                        return _runs.together(runs)

    def _guards(self, handles: list[Tensor]) -> list[_variables.Guard]:
        guards = [_variables.guard(handles[number]) for number in self._changed]
        for guard in guards:
            guard.is_changed_by_programs = True
        return guards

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

    def _prepare(
        self,
        feeds: list[Tensor],
        handles: list[Tensor],
        locks: _variables.Locks | None,
        is_retry: bool = False,
    ) -> _runs.Run:
        parameters = feeds + self._read(handles)
        shapes = [tensor._shape_tuple() for tensor in parameters]
        for position in self._handle_feeds:
            shapes[position] = None
        abstract_values: dict[int, int] = {}
        leaves: list[Tensor] = []
        for position in self._packed_feeds:
            if unpacked := _packing.unpack(parameters[position]):
                shapes[position] = abstract_values[position] = unpacked[0]
                leaves += unpacked[1]
        firsts = _first_positions(handles) if self._may_alias else ()
        allow_tf32 = tf.config.experimental.tensor_float_32_execution_enabled()
        signature = allow_tf32, firsts, *shapes
        imported = None if is_retry else self._programs.find(signature, parameters)
        if imported is None:
            imported = self._import(parameters, abstract_values, firsts, allow_tf32)
            # Other threads must know what to lock before they can find the program.
            with _changed_lock:
                if not self._changed.issuperset(imported.changed_variables):
                    self._changed = self._changed.union(imported.changed_variables)
            self._programs.add(signature, parameters, imported)
            for handle in handles:
                # After a sparse access, TensorFlow would copy the variable for every read.
                _private.execute("DisableCopyOnRead", [handle], (), 0)
        host = _host.Host(imported.host_calls, handles, self._read, locks)
        return _runs.Run(imported, parameters + leaves, self._handle_feeds, handles, host)

    def _import(
        self,
        parameters: list[Tensor],
        abstract_values: dict[int, int],
        firsts: tuple[int, ...],
        allow_tf32: bool,
    ) -> Imported:
        graph = self._graph
        arrays = [_private.to_array(x) if x.dtype in ARRAY_TYPES else None for x in parameters]
        nodes = [graph.inputs[i].op.name for i in self.variables]
        renamed = {nodes[i]: nodes[first] for i, first in enumerate(firsts) if first != i}
        request = Request(
            name=graph.name,
            feeds=[
                (name, arrays[i], abstract_values.get(i)) for i, name in enumerate(self._feed_names)
            ],
            variables=list(zip(nodes, arrays[len(self._feed_names) :])),  # type: ignore[arg-type]
            fetches=[(x.name, i >= self._public_outputs) for i, x in enumerate(self.outputs)],
            targets=[op.name for op in graph.control_outputs if op not in self._prelude.operations],
            allow_tf32=allow_tf32,
            has_host=self.settings.soft_placement,
            may_speculate=not self.communicates,
        )
        graph_def = _graph.with_inputs_renamed(self.graph_def, renamed)
        return import_graph(graph_def, request, self.settings.shared)


def _first_positions(handles: list[Tensor]) -> tuple[int, ...]:
    """Where each variable first occurs. One that is passed in may be captured as well."""
    firsts: dict[_variables.Guard, int] = {}
    return tuple(firsts.setdefault(_variables.guard(x), i) for i, x in enumerate(handles))
