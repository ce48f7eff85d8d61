"""The program that a graph becomes for one set of shapes."""

import enum
import functools
import hashlib
import itertools
import threading
import weakref
from typing import Any, NamedTuple

from tenfold import _native
from tenfold.tensorflow import _graph, _host, _packing
from tenfold.tensorflow._private import Tensor

_import_graph = _native.bind("tenfold_import_tensorflow", 2)
_partition = _native.bind("tenfold_partition_within", 1)

# The programs whose code the replicas of one function share, by their digests.
SharedCode = weakref.WeakValueDictionary[bytes, "Imported"]


class Speculation(enum.IntEnum):
    """As in formats/tensorflow/import.h."""

    NONE = 0
    AT_TOP_LEVEL = 1
    IN_REGION = 2


class Request(NamedTuple):
    """As ImportRequest in formats/tensorflow/import.h."""

    name: str
    feeds: list[tuple[str, _native.Array | None, int | None]]
    variables: list[tuple[str, _native.Array]]
    fetches: list[tuple[str, bool]]
    targets: list[str]
    allow_tf32: bool
    has_host: bool
    may_speculate: bool


class Imported:
    """As Imported in formats/tensorflow/import.h."""

    def __init__(self, graph_def: Any, request: Request, shared: SharedCode | None) -> None:
        fields = _import_graph(graph_def.SerializeToString(), request)
        self.name = request.name
        self._shared = shared
        self.program = fields[0]
        # How many replicas there are, and how many partitions each has.
        self.grid: tuple[int, int] = fields[1]
        self.changed_variables, specialized, self.fetch_is_handle, calls = fields[2:6]
        self.abstract_fetches = [
            abstract and _packing.AbstractValue(*abstract) for abstract in fields[6]
        ]
        self.has_abstract_fetches = any(self.abstract_fetches)
        self.speculation = Speculation(fields[7])
        self.last_use = 0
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
        first = self._shared.setdefault(digest, self)
        return self._compile() if first is self else first.executable

    def _compile(self) -> _native.Executable:
        return _native.compile_program(self.device_program(), _host.TARGET)


def import_graph(graph_def: Any, request: Request, shared: SharedCode | None) -> Imported:
    imported = _import(graph_def, request, shared)
    if imported.speculation == Speculation.IN_REGION and imported.host_calls:
        # A run cannot start again once it has had an effect.
        return _import(graph_def, request._replace(may_speculate=False), shared)
    return imported


def _import(graph_def: Any, request: Request, shared: SharedCode | None) -> Imported:
    try:
        return Imported(graph_def, request, shared)
    except _native.Error as error:
        if not request.has_host or error.code != _native.Code.UNIMPLEMENTED:
            raise
    # A compiled list needs one shape for its items and a known length. TensorFlow's do not.
    return Imported(_graph.with_lists_on_host(graph_def), request, shared)


# How many programs the process keeps. Each holds its code and a workspace.
MOST_PROGRAMS = 256

_clock = itertools.count(1)
_caches: weakref.WeakSet["Programs"] = weakref.WeakSet()
_caches_lock = threading.Lock()


class Programs:
    """Those of one graph, by signature and by the values of the parameters that decide shapes."""

    def __init__(self) -> None:
        # The positions of such parameters, most first: a program for fewer may be speculative.
        self._choices: list[tuple[int, ...]] = []
        self._programs: dict[Any, Imported] = {}

    def find(self, signature: Any, parameters: list[Tensor]) -> Imported | None:
        for positions in self._choices:
            if imported := self._programs.get(_key(signature, parameters, positions)):
                imported.last_use = next(_clock)
                return imported
        return None

    def add(self, signature: Any, parameters: list[Tensor], imported: Imported) -> None:
        """Makes room by dropping the program of any graph that was used least recently."""
        imported.last_use = next(_clock)
        key = _key(signature, parameters, imported.specialized)
        with _caches_lock:
            _caches.add(self)
            self._programs[key] = imported
            self._choices = sorted({*self._choices, imported.specialized}, key=len, reverse=True)
            entries = [(cache._programs, key) for cache in _caches for key in cache._programs]
            entries.sort(key=lambda entry: entry[0][entry[1]].last_use)
            for programs, key in entries[:-MOST_PROGRAMS]:
                del programs[key]


def _key(signature: Any, parameters: list[Tensor], positions: tuple[int, ...]) -> Any:
    return signature, positions, *[parameters[i].numpy().tobytes() for i in positions]
