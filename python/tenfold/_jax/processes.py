"""Leaves a job of several processes in a way that lets none of the others wait for ever."""

import contextlib
import ctypes
import sys
import traceback
from collections.abc import Callable

from tenfold import plugin_path
from tenfold._jax import backend, chosen_platforms, parts, private

_LEAVING = parts.Feature("leaving a job of several processes")


def install() -> None:
    if chosen_platforms() and backend.place_in_job().get("num_nodes", 1) > 1:
        with _LEAVING.installing():
            _LEAVING.patch(private.leave_job, lambda: True, _shut_down)


def _shut_down(original: Callable[[], None]) -> None:
    """JAX calls this at exit. Its barrier would not notice that a peer waits in a collective."""
    _say_last_words()
    leave_job = ctypes.CDLL(str(plugin_path())).tenfold_leave_job
    leave_job.restype = None
    has_failed = hasattr(sys, "last_value")  # Python sets it when an exception is not caught.
    leave_job(ctypes.c_bool(has_failed))
    original()


def _say_last_words() -> None:
    """Leaving may end the process, also in a `finally` that an exception is passing through."""
    if isinstance(sys.exception(), Exception):
        traceback.print_exc()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):  # It is absent or closed.
            stream.flush()
