"""Makes a private name of JAX act as if a new release had renamed it: only JAX still finds it."""

import importlib
import sys
from pathlib import Path
from types import ModuleType

import tenfold

PACKAGE = str(Path(tenfold.__file__).parent)


def is_asked_by_tenfold():
    frame = sys._getframe(2)
    while frame.f_globals["__name__"] == "pkgutil":
        frame = frame.f_back
    return frame.f_code.co_filename.startswith(PACKAGE)


def hide(path):
    """Takes `module:attribute`."""
    module_name, attributes = path.split(":")
    hidden = attributes.split(".")[0]

    class WithoutIt(ModuleType):
        def __getattribute__(self, name):
            if name == hidden and is_asked_by_tenfold():
                raise AttributeError(name)
            return super().__getattribute__(name)

    importlib.import_module(module_name).__class__ = WithoutIt


def rename_fields(dataclass):
    """Its method `replace` no longer takes the names that Tenfold gives."""
    original = dataclass.replace

    def replace(self, **changes):
        return original(self, **({"unknown": 0} if is_asked_by_tenfold() else changes))

    dataclass.replace = replace
