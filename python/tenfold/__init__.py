"""Tenfold, a tensor compiler. Set JAX_PLATFORMS=tenfold to run JAX on it."""

import importlib
from pathlib import Path
from typing import Any

__all__ = ["Error", "array", "compile", "dispatch", "jit", "name_scope", "plugin_path"]
__version__ = "0.1.0"

# JAX imports this package whichever backend it uses, so the rest is loaded when it is asked for.
_HOMES = {"Error": "_native", "compile": "_library", "jit": "array._jit", "name_scope": "_scopes"}
_PACKAGES = ("array", "dispatch", "tensorflow")


def plugin_path() -> Path:
    """The PJRT plugin: a shared library that exports GetPjrtApi."""
    return Path(__file__).parent / "lib" / "libtenfold_pjrt.so"


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f"tenfold.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'tenfold' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"tenfold.{_HOMES[name]}"), name)
    return value
