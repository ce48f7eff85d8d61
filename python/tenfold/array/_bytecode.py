"""What a function's bytecode says of the names that it reads, and of where their values go."""

import dis
import functools
import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR")
_CONSTANTS = ("LOAD_CONST", "LOAD_SMALL_INT")
_IDLE = ("EXTENDED_ARG", "KW_NAMES", "NOP", "NOT_TAKEN", "PRECALL", "RESUME")
_SETTINGS = (type(None), int, float, str)
_GENERATORS = ("default_rng", "RandomState", "Random")
# With these, any attribute may be read.
_REFLECTION = frozenset(["getattr", "vars", "__dict__", "asdict", "astuple", "replace"])


@functools.lru_cache(maxsize=4096)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [item for item in dis.get_instructions(code) if item.opname not in _IDLE]


@dataclass
class Names:
    read: set[str] = field(default_factory=set)
    # Those of counters and logs, as in `n += 1`, `counts["a"] += 1` and `log.append(x)`.
    only_grown: set[str] = field(default_factory=set)
    assigned: set[str] = field(default_factory=set)
    globals: set[str] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)
    codes: list[CodeType] = field(default_factory=list)
    follows_all: bool = False
    draws_entropy: bool = False

    def merge(self, other: "Names") -> None:
        self.read |= other.read
        self.only_grown |= other.only_grown
        self.assigned |= other.assigned
        self.follows_all |= other.follows_all
        self.draws_entropy |= other.draws_entropy

    def is_counter(self, name: str) -> bool:
        return name in self.only_grown and name not in self.read

    def is_read(self, name: str, value: Any) -> bool:
        if name in self.assigned and name not in self.only_grown and isinstance(value, _SETTINGS):
            return True  # An assignment of the value that it already has shows no change.
        if name in self.read or name not in self.only_grown:
            return name in self.read
        items = value.values() if isinstance(value, dict) else value
        if isinstance(value, list | dict):
            return name in self._indexed and not all(type(item) is int for item in items)
        return type(value) is not int

    @property
    def _indexed(self) -> set[str]:
        return {name[:-2] for name in self.only_grown if name.endswith("[]")}


@functools.lru_cache(maxsize=4096)
def names_in(code: CodeType) -> Names:
    """Also in the functions that it defines."""
    names = Names(codes=list(_codes_within(code)))
    for inner in names.codes:
        # A string may name an attribute, for getattr or hasattr.
        names.read.update(value for value in inner.co_consts if type(value) is str)
        listing = _instructions(inner)
        for i, item in enumerate(listing):
            if item.opname in _LOADS:
                _note_load(names, item.argval, listing[i + 1 : i + 4])
            if item.opname in ("LOAD_GLOBAL", "STORE_GLOBAL"):
                names.globals.add(item.argval)
            if item.opname in ("STORE_DEREF", "STORE_ATTR", "STORE_GLOBAL"):
                names.assigned.add(item.argval)
            if item.opname == "IMPORT_NAME":
                names.imports.add(item.argval)
            if item.opname == "IMPORT_FROM":
                names.read.add(item.argval)
    names.follows_all = not _REFLECTION.isdisjoint(names.read)
    return names


def _codes_within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for value in code.co_consts:
        if isinstance(value, CodeType):
            yield from _codes_within(value)


def _note_load(names: Names, name: str, after: list[dis.Instruction]) -> None:
    first, second = (*after, *after[-1:], *after[-1:])[:2]
    call = second if first.opname == "PUSH_NULL" else first
    names.draws_entropy |= name in _GENERATORS and (call.opname, call.arg) == ("CALL", 0)
    is_logged = first.opname in _LOADS[3:] and first.argval == "append"
    is_counted = first.opname in _CONSTANTS and second.argrepr == "+="
    is_item_updated = first.opname in _CONSTANTS and second.opname == "COPY"
    if is_item_updated:
        names.only_grown.add(f"{name}[]")
    (names.only_grown if is_logged or is_counted or is_item_updated else names.read).add(name)


# An instruction, by its code and its place in the source.
Site = tuple[CodeType, Any]


def site_of(code: CodeType, offset: int) -> Site:
    return code, next(itertools.islice(code.co_positions(), offset // 2, None), None)


_METADATA = ("dtype", "ndim", "shape", "size")
# How many more levels of containers lie around the arrays in a call's result.
_WRAPPERS = {
    "enumerate": 1,
    "items": 1,
    "list": 0,
    "reversed": 0,
    "tuple": 0,
    "values": 0,
    "zip": 1,
}


class _Escapes(Exception):
    pass


@dataclass(frozen=True)
class _Slot:
    """A value on the stack."""

    name: str = ""
    # If it may be or hold one of the arrays: within how many containers.
    depth: int | None = None
    is_traced: bool = False


class _Flow:
    """Follows the arrays through the stack and the local variables of each function."""

    def __init__(self, name: str, depth: int, sites: Mapping[Site, CodeType | None]) -> None:
        self._outer, self._sites = {name: depth}, sites
        self.locals: dict[tuple[CodeType, str], int] = {}
        self.cells: dict[str, int] = {}
        self._stack: list[_Slot] = []

    def _pop(self, count: int) -> list[_Slot]:
        return [self._stack.pop() if self._stack else _Slot() for _ in range(count)][::-1]

    def run(self, code: CodeType) -> None:
        self._stack = []
        for item in _instructions(code):
            self._step(code, item)

    def _step(self, code: CodeType, item: dis.Instruction) -> None:
        op, stack = item.opname, self._stack
        effect = dis.stack_effect(item.opcode, item.arg, jump=False)
        if moves := re.findall("(LOAD|STORE)_FAST", op):
            for move, name in zip(moves, item.argval if len(moves) > 1 else [item.argval]):
                if move == "LOAD":
                    stack.append(_Slot(name, self.locals.get((code, name))))
                else:
                    _note(self.locals, (code, name), self._pop(1)[0].depth)
        elif op == "STORE_DEREF":
            _note(self.cells, item.argval, self._pop(1)[0].depth)
        elif op in _LOADS[:3]:
            name = item.argval
            known = self._outer.get(name), self.cells.get(name), self.locals.get((code, name))
            stack += [_Slot(name, _least(known))] * effect
        elif op in _LOADS[3:5]:
            stack += [self._attribute(self._pop(1)[0], item.argval)] * (1 + effect)
        elif op in ("COPY", "SWAP") and item.argval <= len(stack):
            other = stack[-item.argval]
            if op == "SWAP":
                stack[-item.argval], other = stack[-1], stack[-item.argval]
                stack.pop()
            stack.append(other)
        elif op in ("FOR_ITER", "UNPACK_SEQUENCE"):
            container = stack[-1] if op == "FOR_ITER" and stack else self._pop(1)[0]
            stack += [_item_of(container)] * (1 if op == "FOR_ITER" else item.argval)
        elif op != "GET_ITER":
            self._consume(code, item, effect)

    def _attribute(self, owner: _Slot, name: str) -> _Slot:
        if owner.depth is None or name in _METADATA:
            return _Slot(name, self._outer.get(name) if owner.depth is None else None)
        if name == "T" or owner.depth > 0 and name in _WRAPPERS:
            return _Slot(name, owner.depth)
        raise _Escapes

    def _consume(self, code: CodeType, item: dis.Instruction, effect: int) -> None:
        op = item.opname
        if op in ("JUMP_FORWARD", "JUMP_BACKWARD"):
            # The next instruction starts from another stack. An iterator is the same on both.
            if self._stack and self._stack[-1].depth == 0:
                raise _Escapes
            return
        gives = not op.startswith(("DELETE", "END_", "POP_", "RETURN", "STORE", "LIST_", "MAP_"))
        if op == "CALL":
            effect = -item.argval - 1  # Python 3.11 counts a part of it for PRECALL.
        operands = self._pop(max(0, gives - effect))
        depth = _least([slot.depth for slot in operands])
        result = _Slot(is_traced=(code, item.positions) in self._sites)
        if depth is not None:
            result = self._result_with_arrays(code, item, operands, depth)
        self._stack += [result] * max(gives, effect)

    def _result_with_arrays(
        self, code: CodeType, item: dis.Instruction, operands: list[_Slot], depth: int
    ) -> _Slot:
        op, site = item.opname, (code, item.positions)
        if site in self._sites:
            if callee := self._sites[site]:
                self._pass(callee, operands, is_positional=op == "CALL")
            return _Slot(is_traced=True)
        if (op == "BINARY_SUBSCR" or item.argrepr == "[]") and operands[1].depth is None:
            return _item_of(operands[0])
        if op in ("BUILD_LIST", "BUILD_TUPLE"):
            return _Slot(depth=depth + 1)
        if op in ("END_FOR", "IS_OP", "POP_ITER", "POP_TOP") or op.endswith("_NONE"):
            return _Slot()
        if op in ("STORE_ATTR", "STORE_SUBSCR") and operands[0].is_traced:
            return _Slot()
        called = operands[0].name if op.startswith("CALL") else ""
        if called in _WRAPPERS and depth > 0:
            return _Slot(depth=depth + _WRAPPERS[called])
        if called in ("isinstance", "len"):
            return _Slot()
        raise _Escapes

    def _pass(self, callee: CodeType, operands: list[_Slot], is_positional: bool) -> None:
        """The first two operands are the callable and its instance, if it has one."""
        parameters = callee.co_varnames[: callee.co_argcount + callee.co_kwonlyargcount + 2]
        is_method = parameters[:1] in (("self",), ("cls",))
        for i, slot in enumerate(operands):
            position = max(i - 2 + is_method, 0)
            is_known = is_positional and position < callee.co_argcount
            for name in parameters[position : position + 1] if is_known else parameters:
                _note(self.locals, (callee, name), slot.depth)


def _least(depths: Any) -> int | None:
    return min((depth for depth in depths if depth is not None), default=None)


def _note(table: dict[Any, int], key: Any, depth: int | None) -> None:
    if depth is not None:
        table[key] = min(depth, table.get(key, depth))


def _item_of(container: _Slot) -> _Slot:
    if container.depth == 0:
        raise _Escapes
    return _Slot(depth=None if container.depth is None else container.depth - 1)


def reaches_only_ops(
    name: str, depth: int, codes: list[CodeType], sites: Mapping[Site, CodeType | None]
) -> bool:
    """Whether the NumPy arrays under a name are sure to be used by nothing but traced ops.

    `depth` containers lie around them. `sites` are the instructions that led to an op, each with
    the user's function that it called, if any.
    """
    flow = _Flow(name, depth, sites)
    try:
        known = None
        while known != (flow.locals, flow.cells):
            known = dict(flow.locals), dict(flow.cells)
            for code in codes:
                flow.run(code)
    except _Escapes:
        return False
    return True
