"""What a compiled call does beside giving new arrays: writes, assignments and shared results."""

import collections
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from tenfold import _core
from tenfold.array._aliasing import Link, base_of, view_of
from tenfold.array._array import Array
from tenfold.array._assignments import Assignment, assign
from tenfold.array._guards import MISSING
from tenfold.array._outside import owner_of
from tenfold.array._tracing import Trace, elements_of, is_weak, memory_key
from tenfold.array._trees import Static


@dataclass(frozen=True)
class _Leaf:
    """One array of the result: a view of an input, or of one of the program's results."""

    is_input: bool
    position: int
    links: tuple[Link, ...] | None = None
    # The results that hold the links' traced indices.
    indices: tuple[int, ...] = ()


class Effects:
    """The program's results, and how the function's follow from them."""

    def __init__(self, trace: Trace, result: Any, assignments: list[Assignment]) -> None:
        self._finders = [assignment.find for assignment in assignments]
        self._keys = [list(assignment.changes) for assignment in assignments]
        changes = [
            [Static(x) if x is MISSING else x for x in assignment.changes.values()]
            for assignment in assignments
        ]
        leaves, self.structure = _core.flatten((result, changes) if changes else result, False)
        # Python's numbers in the results become arrays, but those that are assigned stay numbers.
        assigned = range(len(_core.flatten(result, False)[0]), len(leaves))
        self._numbers = [i for i in assigned if is_weak(trace.array_of(leaves[i]))]
        self.written = [i for i, item in enumerate(trace.inputs) if item.is_written]
        self.outputs: list[Any] = []
        self._leaves = self._plan(trace, leaves)
        self.outputs += [trace.inputs[i].array for i in self.written]

    def _plan(self, trace: Trace, leaves: list[Any]) -> list[_Leaf]:
        """Arrays that share memory in the function do so afterwards too."""
        arrays = [trace.array_of(leaf) for leaf in leaves]
        inputs = {id(item.array): i for i, item in enumerate(trace.inputs) if item.key}
        users = collections.Counter(id(base_of(x)) for x in arrays)
        shared: dict[int, int] = {}
        planned = []
        for x in arrays:
            base, view = base_of(x), view_of(x)
            is_input = id(base) in inputs
            if x.ndim == 0 and x._is_scalar or not is_input and users[id(base)] == 1:
                is_plain = x.ndim > 0 or x._is_scalar
                planned.append(_Leaf(False, self._output(x), None if is_plain else ()))
                continue
            if not is_input and id(base) not in shared:
                shared[id(base)] = self._output(base)
            links = view.links if view else ()
            indices = tuple(self._output(i) for link in links for i in link.positions)
            position = inputs[id(base)] if is_input else shared[id(base)]
            planned.append(_Leaf(is_input, position, links, indices))
        return planned

    def _output(self, x: Array) -> int:
        self.outputs.append(x)
        return len(self.outputs) - 1

    @property
    def are_none(self) -> bool:
        is_plain = all(leaf.links is None for leaf in self._leaves)
        return is_plain and not self.written and not self._finders

    def finish(self, args: Any, kwargs: Any, inputs: list[Any], results: list[Any]) -> Any:
        for position, copy in zip(self.written, results[len(results) - len(self.written) :]):
            if copy is not None:
                elements_of(inputs[position])[...] = copy
        leaves = [_rebuilt(leaf, inputs, results) for leaf in self._leaves]
        for i in self._numbers:
            leaves[i] = leaves[i].item()
        result = _core.unflatten(self.structure, leaves)
        if not self._finders:
            return result
        holders = [find(args, kwargs or {}) for find in self._finders]
        for holder, keys, values in zip(holders, self._keys, result[1]):
            assign(holder, dict(zip(keys, values)))
        return result[0]


def _rebuilt(leaf: _Leaf, inputs: list[Any], results: list[Any]) -> Any:
    base = (inputs if leaf.is_input else results)[leaf.position]
    if leaf.links is None or not leaf.links and isinstance(base, Array) and base.ndim:
        return base
    elements, positions = elements_of(base), (int(results[i]) for i in leaf.indices)
    for link in leaf.links:
        elements = link.replay(elements, positions)
    return Array._of(elements, is_scalar=False)


def repeats_among(inputs: Sequence[Any]) -> list[int]:
    """For each input, the first that is the very same array."""
    firsts: dict[Any, int] = {}
    keys = [memory_key(elements_of(x)) if hasattr(x, "shape") else object() for x in inputs]
    return [firsts.setdefault(key, i) for i, key in enumerate(keys)]


def _is_ours(buffer: Any) -> bool:
    return type(buffer).__name__ == "PyCapsule" and '"tenfold.Memory"' in repr(buffer)


class WriteCheck:
    """Whether a call's inputs are the same arrays among themselves as when it was traced."""

    def __init__(self, written: list[int], repeats: list[int]) -> None:
        self._written, self._repeats = frozenset(written), repeats

    def __call__(self, inputs: list[Any]) -> bool:
        arrays = {i: elements_of(x) for i, x in enumerate(inputs) if hasattr(x, "shape")}
        for i in self._written:
            if not arrays[i].flags.writeable:
                raise ValueError(
                    f"a compiled function writes to an array of shape {arrays[i].shape} that is"
                    " read-only. Give it a copy()"
                )
        if self._is_apart(arrays):
            return self._repeats == list(range(len(inputs)))
        if repeats_among(inputs) != self._repeats:
            return False
        self._refuse_overlaps({i: x for i, x in arrays.items() if self._repeats[i] == i})
        return True

    @staticmethod
    def _is_apart(arrays: dict[int, Any]) -> bool:
        """The usual case, which needs no addresses: each array has a buffer of its own."""
        owners = [owner_of(array) for array in arrays.values()]
        is_borrowed = any(x.base is not None and not _is_ours(x.base) for x in owners)
        return not is_borrowed and len(set(map(id, owners))) == len(owners)

    def _refuse_overlaps(self, arrays: dict[int, Any]) -> None:
        earlier: list[tuple[int, int]] = []
        for (start, end), i in sorted((byte_bounds(x), i) for i, x in arrays.items()):
            earlier = [(other_end, j) for other_end, j in earlier if other_end > start]
            for _, j in earlier:
                if self._written & {i, j} and np.shares_memory(arrays[i], arrays[j]):
                    raise ValueError(
                        "a compiled function writes to an array that overlaps another which it"
                        " takes. Pass their base and slice it inside, or pass a copy() of one"
                    )
            earlier.append((end, i))
