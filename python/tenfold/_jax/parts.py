"""Keeps a change in JAX from costing more than the one part of Tenfold that it touches.

JAX offers a new platform no public way to many things, so Tenfold patches it. A speed-up that
breaks is done without, after one warning. A feature that breaks fails with an error that names it.
With TENFOLD_STRICT=1 either is an error.
"""

import contextlib
import ctypes
import functools
import os
import traceback
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax

from tenfold._jax import PLATFORM, chosen_platforms, private

Function = Callable[..., Any]

# The failures that nobody has been told of. Those who use other backends never are.
unreported: list["BrokenPart"] = []
# Once this is set, the plugin calls `report_failures` before it compiles.
has_failed = ctypes.c_bool(False)


class BrokenPart(RuntimeError):
    pass


def is_strict() -> bool:
    return os.environ.get("TENFOLD_STRICT", "") not in ("", "0")


def report_failures() -> None:
    """Called when Tenfold is known to be in use."""
    if unreported and is_strict():
        raise unreported[0]
    while unreported:
        warnings.warn(str(unreported.pop(0)), RuntimeWarning, stacklevel=2)


class _Part:
    _consequence: str

    def __init__(self, name: str) -> None:
        self.name = name
        self.failure: BrokenPart | None = None

    def _break(self, cause: Exception) -> BrokenPart:
        if self.failure is None:
            self.failure = BrokenPart(
                f"Tenfold's support for {self.name} does not work with JAX {jax.__version__}"
                f" ({type(cause).__name__}: {cause}). {self._consequence}"
                " A newer Tenfold or an older JAX may bring it back."
            )
            self.failure.__cause__ = cause
            unreported.append(self.failure)
            has_failed.value = True
        return self.failure

    @contextlib.contextmanager
    def installing(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._break(error)

    def guarded(self, ours: Function, plain: Function) -> Function:
        """`ours`, where `plain` is what JAX would do without Tenfold."""
        raise NotImplementedError

    def patch(self, name: private.Name, is_for_us: Callable[..., bool], wrapper: Function) -> None:
        """Sends the calls of a function that concern Tenfold to `wrapper(original, ...)`."""
        original = name.value
        ours = self.guarded(functools.partial(wrapper, original), original)

        @functools.wraps(original)
        def patched(*args: Any, **kwargs: Any) -> Any:
            try:
                function = ours if is_for_us(*args, **kwargs) else original
            except Exception as error:
                cause = error
            else:
                return function(*args, **kwargs)
            result = original(*args, **kwargs)  # If this fails too, the arguments were bad.
            self._break(cause)
            if chosen_platforms()[:1] == [PLATFORM]:
                report_failures()
            return result

        name.replace(patched)


class SpeedUp(_Part):
    _consequence = "Programs run without it."

    def guarded(self, ours: Function, plain: Function) -> Function:
        def call(*args: Any, **kwargs: Any) -> Any:
            if self.failure is not None:
                return plain(*args, **kwargs)
            try:
                return ours(*args, **kwargs)
            except Exception as error:
                cause = error
            result = plain(*args, **kwargs)  # If this fails too, the fault was not ours.
            self._break(cause)
            report_failures()
            return result

        return call


class Feature(_Part):
    _consequence = "Programs that need it will fail."

    def guarded(self, ours: Function, plain: Function | None = None) -> Function:
        def call(*args: Any, **kwargs: Any) -> Any:
            with self.using():
                return ours(*args, **kwargs)

        return call

    @contextlib.contextmanager
    def using(self) -> Iterator[None]:
        try:
            yield
        except (AttributeError, ImportError, LookupError, TypeError) as error:
            if not _arose_here(error):
                raise
            failure = self._break(error)
            if failure in unreported and not is_strict():
                unreported.remove(failure)
            raise BrokenPart(*failure.args) from error


def _arose_here(error: Exception) -> bool:
    """Whether this package failed to use JAX, rather than JAX refusing the user's program."""
    frames = traceback.walk_tb(error.__traceback__)
    files = [Path(frame.f_code.co_filename) for frame, _ in frames]
    return files[-1].parent == Path(__file__).parent or Path(private.__file__) in files
