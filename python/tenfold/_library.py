"""Compiles a function ahead of time."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tenfold import _native


@dataclass(frozen=True)
class Staged:
    """A function as a program, with a name for each array that it takes and gives."""

    program: _native.Program
    parameter_names: list[str]
    result_names: list[str]


@dataclass(frozen=True)
class _Settings:
    """What src/python/libraries.cc reads."""

    name: str
    out: bytes
    target: str
    cpu: str
    threads: int
    cpp_class: str
    shared: bool
    weights_as_arguments: bool


_write_library = _native.bind("tenfold_write_library", 4)


def compile(
    fn: Any,
    /,
    *example_args: Any,
    name: str,
    out: str | os.PathLike[str] = ".",
    target: str = "",
    cpu: str = "",
    threads: int = 1,
    cpp_class: str = "",
    shared: bool = False,
    weights_as_arguments: bool = False,
) -> list[Path]:
    """Writes `fn` as NAME.h and NAME.o in the folder `out`, and returns the paths of its files.

    `fn` comes from `tenfold.jit`, or is a JAX function or a `jax.export` artifact, serialised or
    not. Only the shapes and types of `example_args` matter, and an artifact with fixed shapes needs
    none. Arrays that `fn` closes over become part of the object. The other options are those of the
    command `tenfold compile`.
    """
    settings = _Settings(
        name, os.fsencode(out), target, cpu, threads, cpp_class, shared, weights_as_arguments
    )
    staged = _stage(fn, example_args)
    files = _write_library(staged.program, staged.parameter_names, staged.result_names, settings)
    return [Path(os.fsdecode(file)) for file in files]


def _stage(fn: Any, example_args: tuple[Any, ...]) -> Staged:
    if hasattr(fn, "_stage"):  # It comes from tenfold.jit, and JAX need not be there.
        staged: Staged = fn._stage(example_args, {})
        return staged
    from tenfold._jax import staging

    return staging.stage(fn, example_args)
