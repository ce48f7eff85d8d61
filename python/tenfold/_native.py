"""The library in src/python. Its functions take and return Python objects, with arrays as DLPack
capsules, and they let other threads run while they work."""

import ctypes
import enum
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NewType

Array = NewType("Array", object)
Program = NewType("Program", object)
Executable = NewType("Executable", object)
# Answers a custom-call, given its config and its operands. None ends the run.
Callback = Callable[[str, list[Array]], list[Array] | None]


class Code(enum.IntEnum):
    """As in tenfold/error.h."""

    INVALID_ARGUMENT = 0
    NOT_FOUND = 1
    UNIMPLEMENTED = 2
    RESOURCE_EXHAUSTED = 3
    CANCELLED = 4
    INTERNAL = 5


class Error(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = Code(code)


if "t" in sys.abiflags:
    raise ImportError(
        "this part of Tenfold needs a Python with the global interpreter lock, but this one is "
        "free-threaded: only the JAX backend and the command work here"
    )

_library = ctypes.PyDLL(str(Path(__file__).parent / "lib" / "libtenfold_python.so"))


def bind(name: str, argument_count: int, result: Any = ctypes.py_object) -> Any:
    return ctypes.PYFUNCTYPE(result, *[ctypes.py_object] * argument_count)((name, _library))


bind("tenfold_set_error_type", 1, None)(Error)

to_hlo: Callable[[Program, bool], str] = bind("tenfold_to_hlo", 2)
compile_program: Callable[[Program, str], Executable] = bind("tenfold_compile", 2)
run: Callable[[Executable, list[Array], Callback | None], list[Array]] = bind("tenfold_run", 3)
run_on_devices: Callable[[list[tuple[Executable, list[Array], Callback]]], list[list[Array]]]
run_on_devices = bind("tenfold_run_on_devices", 1)
