"""Binds a trace to the state outside its function: what it reads there, and what it assigns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tenfold import _core, _native
from tenfold.array._array import Array
from tenfold.array._assignments import Assignment, Holders, assign
from tenfold.array._bytecode import reaches_only_ops
from tenfold.array._guards import (
    MISSING,
    Access,
    Check,
    Place,
    Step,
    Walk,
    is_flat,
)
from tenfold.array._tracing import Input, Trace, elements_of, memory_key
from tenfold.array._trees import Static
from tenfold.array._values import TracingError, readable


def _holds_traced(value: Any, trace: Trace) -> bool:
    try:
        leaves = _core.flatten(value, False)[0]
    except (TypeError, _native.Error):
        return False
    return any(getattr(elements_of(leaf), "builder", None) is trace.builder for leaf in leaves)


def owner_of(array: NDArray[Any]) -> NDArray[Any]:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def _is_constant(array: NDArray[Any]) -> bool:
    return not (array.flags.writeable or owner_of(array).flags.writeable)


def _bytes_of(array: Any) -> bytes:
    return readable(np.asarray(elements_of(array))).tobytes()


def _is_numeric(array: Any) -> bool:
    return isinstance(array, Array) or array.dtype.kind in "biufc" and array.dtype.itemsize <= 16


class Outside:
    """Make it just before the function is traced."""

    def __init__(self, function: Any, instance: Any, statics: list[Any]) -> None:
        self.steps: list[Step] = []
        self._home = getattr(function, "__module__", None)
        self._walk = walk = Walk(self.steps, self._home)
        walk.start_at_function(function)
        if instance is not None:
            walk.start_at_instance(instance)
        while statics:
            value = statics.pop()
            if type(value) is tuple:
                statics.extend(value)
            else:
                walk.start_at(Access.FIXED, value)
        walk.finish()
        self.holders = Holders(walk)
        self._has_assigned_object = False
        # A traced array that an earlier trace has left behind is an error only if it is used.
        self._arrays = [p for p in walk.arrays if isinstance(elements_of(p.value), np.ndarray)]
        self._by_buffer: dict[int, list[Any]] = {}
        for place in self._arrays:
            self._by_buffer.setdefault(id(owner_of(elements_of(place.value))), []).append(
                place.value
            )
        self._bytes = {
            id(place.value): _bytes_of(place.value)
            for place in self._arrays
            if isinstance(place.value, np.ndarray)
            and _is_numeric(place.value)
            and not _is_constant(place.value)
        }

    def is_unchanged(self, array: NDArray[Any]) -> bool:
        """Whether it lies in an array from outside, which NumPy has not written to since."""
        owners = self._sharing_with(array)
        return bool(owners) and not any(map(self._has_changed, owners))

    def _sharing_with(self, array: NDArray[Any]) -> list[Any]:
        related = self._by_buffer.get(id(owner_of(array)), ())
        return [x for x in related if np.may_share_memory(array, elements_of(x))]

    def take_back_assignments(self, trace: Trace) -> list[Assignment]:
        """Each call will make them again. Those of arrays are undone, as they need its results."""
        sources = {id(item.array): item.key for item in trace.inputs[trace.argument_count :]}

        def is_same_array(old: Any, new: Any) -> bool:
            is_array = isinstance(elements_of(old), np.ndarray)
            return is_array and sources.get(id(new)) == memory_key(elements_of(old))

        assignments = []
        for place, old, changed in list(self.holders.changes()):
            traced = {
                key: x
                for key, x in changed.items()
                if isinstance(x, Array) or _holds_traced(x, trace)
            }
            assign(place.value, {key: old.get(key, MISSING) for key in traced})
            kept = {key: x for key, x in traced.items() if not is_same_array(old.get(key), x)}
            for key in changed.keys() - traced.keys():
                if is_flat(changed[key]) and not isinstance(place.value, list):
                    kept[key] = Static(changed[key])
                else:
                    self._has_assigned_object = True
            if kept:
                assignments.append(Assignment(self.holders.finder(place), kept))
        return assignments

    def _has_changed(self, array: Any) -> bool:
        return id(array) in self._bytes and self._bytes[id(array)] != _bytes_of(array)

    def guards(self, trace: Trace) -> tuple[list[Step], list[Any]]:
        """After the trace: all steps, and the inputs that they will find, as they are now."""
        walk = self._walk
        captured = trace.inputs[trace.argument_count :]
        escaping = self._escaping_names(trace)
        places_by_key: dict[Any, list[Place]] = {}
        for place in self._arrays:
            places_by_key.setdefault(memory_key(elements_of(place.value)), []).append(place)
        whole = {item.key: item for item in captured if item.key in places_by_key}
        parts = [item for item in captured if item.key and item.key not in places_by_key]

        movable = {}
        for key, places in places_by_key.items():
            is_clean = escaping.isdisjoint(place.name for place in places)
            is_baked = self._is_baked(places[0].value, is_clean, trace)
            has_parts = any(_overlap(item, places[0].value) for item in parts)
            item = whole.get(key)
            if item is not None and len(places) == 1 and not (is_baked or has_parts):
                movable[key] = places[0]
                continue
            for place in places:
                self._guard_array(place, is_baked, is_pinned=has_parts or key in whole)
        self._guard_late_finds(trace)

        inputs = self._add_inputs(trace, captured, movable)
        changed = [p.value for p in self._arrays if self._has_changed(p.value)]
        if changed or self._has_assigned_object or walk.is_volatile:
            # Tracing had an effect that only tracing again repeats.
            self.steps[:] = [Step(-1, Access.FIXED, None, Check.IS, MISSING)]
            inputs = [self._as_it_was(value, changed) for value in inputs]
        return _without_unused(self.steps), inputs

    def _escaping_names(self, trace: Trace) -> set[str]:
        """Those of NumPy arrays that anything but a traced op may have read."""
        depths: dict[str, int] = {}
        for place in self._arrays:
            if isinstance(place.value, np.ndarray):
                depths[place.name] = min(place.depth, depths.get(place.name, place.depth))
        names, codes = self._walk.names, list(self._walk.codes)
        return {
            name
            for name, depth in depths.items()
            if names.follows_all
            or name not in names.read
            or not reaches_only_ops(name, depth, codes, trace.sites)
        }

    def _is_baked(self, array: Any, is_clean: bool, trace: Trace) -> bool:
        """Whether the program may hold something that Python made of the array's elements."""
        elements = elements_of(array)
        is_read = any(np.may_share_memory(elements, other) for other, _ in trace.read_by_python)
        is_written = any(x.is_written and _overlap(x, array) for x in trace.inputs)
        if isinstance(array, Array):
            return is_read
        if is_written and not is_clean:
            raise TracingError(
                "a compiled function writes to a NumPy array from outside it, where NumPy may read"
                " the old elements afterwards. Pass it as an argument, or keep xp.asarray of it"
            )
        if trace.has_taken_temporary and not is_written:  # which NumPy may have made of this one
            return True
        # Ops take integers as sizes, axes and indices too.
        return not is_clean or is_read or array.dtype.kind not in "fc" and not is_written

    def _guard_array(self, place: Place, is_baked: bool, is_pinned: bool) -> None:
        array, add = place.value, self._walk.add
        add(place.step, Access.SAME, None, Check.TYPE, type(array))
        for name in ("shape", "dtype"):
            add(place.step, Access.ATTRIBUTE, name, Check.EQUALS, getattr(array, name))
        if (
            is_pinned
            or not _is_numeric(array)
            or isinstance(array, np.ndarray)
            and _is_constant(array)
        ):
            add(place.step, Access.SAME, None, Check.IS, array)
        if is_baked and id(array) in self._bytes:
            plain = (
                add(place.step, Access.CALL, np.asarray)
                if type(array) is not np.ndarray
                else place.step
            )
            add(plain, Access.SAME, None, Check.BYTES, self._bytes[id(array)])
        elif is_baked and isinstance(array, Array):
            add(place.step, Access.SAME, None, Check.BYTES, _bytes_of(array))

    def _guard_late_finds(self, trace: Trace) -> None:
        """Handlers and installed functions that emitted ops, though the walk did not reach them."""
        late = Walk(self.steps, self._home)
        for code, namespace in trace.namespaces.items():
            if code not in self._walk.codes and late.is_users(namespace.get("__name__")):
                late.add_globals(code, namespace)
        late.finish()
        for place in late.arrays:
            late.add(place.step, Access.SAME, None, Check.IS, place.value)
            if _is_numeric(place.value):
                late.add(place.step, Access.SAME, None, Check.BYTES, _bytes_of(place.value))
        for elements, content in trace.read_by_python:
            if not self._sharing_with(elements):
                late.add(-1, Access.FIXED, elements, Check.BYTES, content)

    def _add_inputs(
        self, trace: Trace, captured: list[Input], movable: dict[Any, Place]
    ) -> list[Any]:
        add = self._walk.add
        numbers = (
            add(add(-1, Access.INPUTS, None), Access.CALL, trace.tape) if trace.tape.outputs else -1
        )
        number_count = 0
        values = []
        for item in captured:
            if item.key is None:
                add(numbers, Access.ITEM, number_count, Check.INPUT, type(item.source))
                number_count += 1
                values.append(item.source)
            elif item.key in movable and type(movable[item.key].value) in (np.ndarray, Array):
                place = movable[item.key]
                add(place.step, Access.SAME, None, Check.INPUT, type(place.value))
                values.append(place.value)
            else:
                if item.key in movable:
                    add(
                        movable[item.key].step, Access.SAME, None, Check.IS, movable[item.key].value
                    )
                values.append(np.asarray(elements_of(item.source)))
                add(-1, Access.FIXED, values[-1], Check.INPUT, np.ndarray)
        return values

    def _as_it_was(self, value: Any, changed: list[NDArray[Any]]) -> Any:
        """An input that NumPy wrote to after an op had read it."""
        for array in changed:
            if isinstance(value, np.ndarray | Array) and np.may_share_memory(
                elements_of(value), array
            ):
                if memory_key(elements_of(value)) != memory_key(array):
                    raise TracingError(
                        "NumPy writes to an array of which a traced op has read a part. Give the op"
                        " a copy() of that part"
                    )
                dtype = array.dtype.newbyteorder("=")
                return np.frombuffer(self._bytes[id(array)], dtype).reshape(array.shape)
        return value


def _overlap(item: Input, array: Any) -> bool:
    return item.key is not None and np.may_share_memory(
        elements_of(item.source), elements_of(array)
    )


def _without_unused(steps: list[Step]) -> list[Step]:
    is_needed = [step.check is not Check.NONE for step in steps]
    for i, step in reversed(list(enumerate(steps))):
        if is_needed[i] and step.parent >= 0:
            is_needed[step.parent] = True
    kept = [i for i in range(len(steps)) if is_needed[i]]
    new_index = {old: new for new, old in enumerate(kept)} | {-1: -1}
    return [steps[i]._replace(parent=new_index[steps[i].parent]) for i in kept]
