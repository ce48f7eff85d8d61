"""Lists of ops, which keep the docstrings of the decorators that cover them up to date."""

import bisect
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from tenfold.dispatch._signatures import name_of, parameter_list

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)


class Catalog:
    def __init__(self) -> None:
        self.apis: list[Function] = []
        self._lines: list[str] = []
        self._decorator: Function | None = None
        self._introduction = ""

    def add(self, api: Function, signature: inspect.Signature) -> None:
        self.apis.append(api)
        bisect.insort(self._lines, f"* `{name_of(api)}{parameter_list(signature)}`")
        if self._decorator is not None:
            self._decorator.__doc__ = "\n".join([self._introduction, *self._lines])

    def listed_by(self, decorator: F) -> F:
        """Each op that is added from now on gets a line in the decorator's docstring."""
        self._decorator = decorator
        self._introduction = f"{inspect.getdoc(decorator) or ''}\n\nIt covers these ops:\n"
        return decorator
