"""Keeps other threads from updating a variable while a program has it.

A program reads its variables when it starts and assigns them when it ends, so an update in between
would be lost. TensorFlow's own mutex cannot be held for that long. Each variable therefore has a
lock here, which its updates in TensorFlow take too.
"""

import functools
import re
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import tensorflow as tf

from tenfold.tensorflow import _private
from tenfold.tensorflow._private import EagerTensor, Tensor

_RESOURCE = tf.resource.as_datatype_enum
_UPDATE = re.compile(
    r"Assign.*VariableOp|Resource.*(Apply|Assign|CountUpTo|Scatter).*|Rng.*Skip"
    r"|Stateful(Random|Standard|Truncated|Uniform).*"
)
# These may wait for another thread, which may be waiting for a lock.
_WAIT = re.compile(r".*(Barrier|Collective|Dataset|Iterator|Mutex|PyFunc|Queue|Recv|[sS]tage).*")


class Guard:
    """The same object for all handles of one variable."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.is_changed_by_programs = False


_guards: weakref.WeakValueDictionary[str, Guard] = weakref.WeakValueDictionary()
_guards_lock = threading.Lock()


def guard(handle: Tensor) -> Guard:
    found: Guard | None = getattr(handle, "_tenfold_guard", None)
    if found is None:
        name = _private.resource_name(handle)
        with _guards_lock:
            found = handle._tenfold_guard = _guards.setdefault(name, Guard())
    return found


class Locks:
    """Holds the locks of some variables. All take them in one order, so none can deadlock."""

    def __init__(self, guards: Iterable[Guard]) -> None:
        self._guards = sorted(set(guards), key=id)
        self._held: list[Guard] = []
        self._borrowers = 0
        self._borrowers_lock = threading.Lock()

    def __enter__(self) -> "Locks":
        try:
            for each in self._guards:
                each.lock.acquire()
                self._held.append(each)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        while self._held:
            self._held.pop().lock.release()

    def without(self, work: Callable[[], Any]) -> Any:
        """Lets go of them during `work`. The threads of several devices may do so at once."""
        with self._borrowers_lock:
            self._borrowers += 1
            self.__exit__()
        try:
            return work()
        finally:
            with self._borrowers_lock:
                self._borrowers -= 1
                if self._borrowers == 0:
                    self.__enter__()


def assign(handle: Tensor, value: Tensor) -> None:
    """The variable takes over the buffer. Its old one may be some tensor's too."""
    _private.execute("AssignVariableOp", [handle, value], ("dtype", value._datatype_enum()), 0)


@functools.lru_cache(maxsize=4096)
def _takes_locks(name: str | bytes) -> bool:
    ops = _private.ops_within(name)
    return any(map(_UPDATE.fullmatch, ops)) and not any(map(_WAIT.fullmatch, ops))


def _run_update(name: str | bytes, inputs: Sequence[Any], run: Callable[[], Any]) -> Any:
    guards = [
        guard(x) for x in inputs if type(x) is EagerTensor and x._datatype_enum() == _RESOURCE
    ]
    if not _private.is_op(name):
        # Plain functions stay free to run side by side on variables that no program changes.
        guards = [each for each in guards if each.is_changed_by_programs]
    if len(guards) == 1:
        with guards[0].lock:
            return run()
    with Locks(guards):
        return run()


_private.intercept_execution(_takes_locks, _run_update)
