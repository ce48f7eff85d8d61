"""Names for the nodes of a program."""

import contextlib
import threading
from collections.abc import Iterator


class _Names(threading.local):
    path: tuple[str, ...] = ()


_names = _Names()


@contextlib.contextmanager
def name_scope(name: str | None) -> Iterator[None]:
    """Puts `name` in front of the names of the ops traced inside, in the IR and in profiles.

    It is a context manager and a decorator, and has no effect on ops that run eagerly. None adds
    no name, so that a function can pass on its own optional one.
    """
    if not isinstance(name, str | None):
        raise TypeError(f"a name must be a str, but got {type(name).__name__}")
    outer = _names.path
    _names.path = outer if name is None else (*outer, name)
    try:
        yield
    finally:
        _names.path = outer


def current_scope() -> str:
    return "/".join(_names.path)


@contextlib.contextmanager
def outermost_scope() -> Iterator[None]:
    """A compiled function is shared by all its callers, so it takes no names from the first."""
    outer, _names.path = _names.path, ()
    try:
        yield
    finally:
        _names.path = outer
