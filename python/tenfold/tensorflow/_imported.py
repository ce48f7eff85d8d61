"""The program that a graph becomes for one set of shapes."""

import functools
import hashlib
from typing import Any, NamedTuple

from tenfold import _native
from tenfold.tensorflow import _graph, _host

_import_graph = _native.bind("tenfold_import_tensorflow", 2)
_partition = _native.bind("tenfold_partition_within", 1)

# Code that the replicas of one function share, by a digest of its program.
SharedCode = dict[bytes, _native.Executable]


class Request(NamedTuple):
    """As ImportRequest in formats/tensorflow/import.h."""

    name: str
    feeds: list[tuple[str, _native.Array | None]]
    variables: list[tuple[str, _native.Array]]
    fetches: list[str]
    targets: list[str]
    allow_tf32: bool
    has_host: bool


class Imported:
    """As Imported in formats/tensorflow/import.h."""

    def __init__(self, graph_def: Any, request: Request, shared: SharedCode | None) -> None:
        fields = _import_graph(graph_def.SerializeToString(), request)
        self.name = request.name
        self._shared = shared
        self.program = fields[0]
        # How many replicas there are, and how many partitions each has.
        self.grid: tuple[int, int] = fields[1]
        self.changed_variables, specialized, self.fetch_is_handle, calls = fields[2:]
        self.specialized = tuple(specialized)
        bodies = _graph.bodies(graph_def) if calls else ()
        nodes = {(function, node.name): node for function, body in bodies for node in body}
        self.host_calls = [
            _host.HostCall(_host.kernel(nodes[function, name]) if name else list, *handles)
            for function, name, *handles in calls
        ]

    def device_program(self) -> _native.Program:
        program: _native.Program = _partition(self.program) if self.grid[1] > 1 else self.program
        return program

    @functools.cached_property
    def executable(self) -> _native.Executable:
        if self._shared is None:
            return self._compile()
        digest = hashlib.sha256(_native.to_hlo(self.program, False).encode()).digest()
        if digest not in self._shared:
            self._shared[digest] = self._compile()
        return self._shared[digest]

    def _compile(self) -> _native.Executable:
        return _native.compile_program(self.device_program(), _host.TARGET)


def import_graph(graph_def: Any, request: Request, shared: SharedCode | None) -> Imported:
    try:
        return Imported(graph_def, request, shared)
    except _native.Error as error:
        if not request.has_host or error.code != _native.Code.UNIMPLEMENTED:
            raise
    # A compiled list needs one shape for its items and a known length. TensorFlow's do not.
    return Imported(_graph.with_lists_on_host(graph_def), request, shared)
