"""Makes `compiled.as_text()` show the program that Tenfold generated code from."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

from tenfold import plugin_path
from tenfold._jax import PLATFORM, parts, private

_Receiver = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_char), ctypes.c_size_t)
_TEXT = parts.Feature("compiled.as_text()")


def install() -> None:
    with _TEXT.installing():
        _TEXT.patch(private.executable_text, _is_ours, _as_text)


def _is_ours(executable: Any) -> bool:
    return bool(executable.xla_extension_executable().client.platform == PLATFORM)


@functools.cache
def _optimized_text() -> Any:
    function = ctypes.CDLL(str(plugin_path())).tenfold_optimized_text
    function.argtypes = [ctypes.c_char_p, _Receiver]
    function.restype = ctypes.c_bool
    return function


def _as_text(original: Callable[[Any], str], executable: Any) -> str:
    loaded = executable.xla_extension_executable()
    received: list[bytes] = []
    receive = _Receiver(lambda text, size: received.append(text[:size]))
    if _optimized_text()(loaded.fingerprint, receive):
        return received[0].decode(errors="backslashreplace")
    return original(executable)
