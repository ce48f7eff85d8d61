"""Dispatchers that see every op that rejects its arguments."""

from collections.abc import Callable
from typing import Any, ClassVar, Self


class GlobalOpDispatcher:
    """Subclass it, write `handle`, and `register` an instance or use it in a `with` statement."""

    NOT_SUPPORTED: ClassVar[Any] = NotImplemented

    def handle(self, op: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """The result of a call that raised TypeError or ValueError, or `NOT_SUPPORTED`.

        `op.__qualname__` is the op's canonical name, such as `add` or `linalg.solve`.
        """
        return self.NOT_SUPPORTED

    def register(self) -> None:
        """For all threads. Dispatchers are asked in the order of their registration."""
        if id(self) in global_dispatchers:
            raise ValueError(f"this {type(self).__qualname__} is already registered")
        global_dispatchers[id(self)] = self

    def unregister(self) -> None:
        if global_dispatchers.pop(id(self), None) is None:
            raise ValueError(f"this {type(self).__qualname__} was never registered")

    def __enter__(self) -> Self:
        self.register()
        return self

    def __exit__(self, *exception: object) -> None:
        self.unregister()


global_dispatchers: dict[int, GlobalOpDispatcher] = {}
