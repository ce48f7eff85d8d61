"""Answers the plugin's questions. The declarations mirror src/pjrt/host.h."""

import ctypes
import threading
import traceback
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_uint64, c_void_p
from typing import Any

from tenfold import plugin_path
from tenfold._jax import parts, targets

_Addresses = POINTER(c_void_p)
_Failure = POINTER(c_char_p)
_FindTarget = CFUNCTYPE(None, _Failure, c_char_p, POINTER(targets.Target))
_FindDeleter = CFUNCTYPE(None, _Failure, c_void_p, _Addresses)
_Call = CFUNCTYPE(None, _Failure, c_uint64, _Addresses, _Addresses)
_Notice = CFUNCTYPE(None, _Failure)


class _Host(ctypes.Structure):
    _fields_ = [
        ("find_target", _FindTarget),
        ("find_deleter", _FindDeleter),
        ("call", _Call),
        ("report_failures", _Notice),
        ("has_failed", POINTER(ctypes.c_bool)),
    ]


# Holds each thread's latest message for the plugin to copy. A threading.local would not do: Python
# forgets a device's thread as soon as a call from it returns.
_failures: dict[int, bytes] = {}


def _reporting_failure(function: Callable[..., None]) -> Callable[..., None]:
    def report(failure: Any, *arguments: Any) -> None:
        try:
            function(*arguments)
            failure[0] = None
        except BaseException as error:
            text = "".join(traceback.format_exception(error)).rstrip()
            failure[0] = _failures[threading.get_ident()] = text.encode(errors="backslashreplace")

    return report


def _find_target(name: bytes, target: Any) -> None:
    target[0] = targets.find_target(name.decode(errors="surrogateescape"))


def _find_deleter(type_id: int, deleter: Any) -> None:
    deleter[0] = targets.find_deleter(type_id)


def _call(callback_id: int, operands: Any, results: Any) -> None:
    from tenfold._jax import callbacks  # If that module is broken, the rest must work.

    callbacks.call(callback_id, operands, results)


_HOST = _Host(
    _FindTarget(_reporting_failure(_find_target)),
    _FindDeleter(_reporting_failure(_find_deleter)),
    _Call(_reporting_failure(_call)),
    _Notice(_reporting_failure(parts.report_failures)),
    ctypes.pointer(parts.has_failed),
)


def install() -> None:
    set_host = ctypes.CDLL(str(plugin_path())).tenfold_set_host
    set_host.restype = None
    set_host(ctypes.byref(_HOST))
