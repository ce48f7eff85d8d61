"""The XLA FFI handlers and types that have been registered with JAX, as machine addresses."""

import ctypes
from collections.abc import Callable
from ctypes import c_char_p, c_size_t, c_void_p, py_object
from typing import Any

from tenfold._jax import PLATFORM, parts, private

_STAGES = ("instantiate", "prepare", "initialize", "execute")
_TARGETS = parts.Feature("FFI targets")
_TYPES = parts.Feature("FFI types")


class Target(ctypes.Structure):
    """A handler for each stage, or one untyped function. All are null if the name is unknown."""

    _fields_ = [(name, c_void_p) for name in (*_STAGES, "untyped")]


class _TypeInfo(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("extensions", c_void_p), ("deleter", c_void_p)]


# By platform, in order of preference, then by name: the capsules and their API version. XLA calls
# the CPU "Host".
_handlers: dict[str, dict[str, tuple[Any, int]]] = {PLATFORM: {}, "Host": {}}
_types: list[Any] = []

_capsule_name = ctypes.PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def install() -> None:
    """Notes what was registered before JAX started its backends, and all that comes later."""
    with _TARGETS.installing():
        for platform, known in _handlers.items():
            for name, handler, api_version, *_ in private.waiting_targets.value.get(platform, ()):
                known[name] = handler, api_version
        _watch(_TARGETS, private.register_target, _note_target)
    with _TYPES.installing():
        for waiting in private.waiting_types.value.values():
            _types.extend(registration for _, registration in waiting)
        _watch(_TYPES, private.register_type, _note_type)


def _watch(part: parts.Feature, name: private.Name, note: Callable[..., None]) -> None:
    """Registrations for other backends pass here too, so a failure to note one must not show."""
    original = name.value

    def register(*args: Any, **kwargs: Any) -> None:
        original(*args, **kwargs)
        with part.installing():
            note(*args, **kwargs)

    name.replace(register)


def _note_target(
    name: str, fn: Any, platform: str = "cpu", api_version: int = 0, *_: Any, **__: Any
) -> None:
    known = _handlers.get("Host" if platform == "cpu" else platform, {})
    known[name] = fn, api_version


def _note_type(type_name: str, type_id: Any, *_: Any, **__: Any) -> None:
    _types.append(type_id)


def _address(capsule: Any) -> int:
    return int(_capsule_pointer(capsule, _capsule_name(capsule)))


def find_target(name: str) -> Target:
    found = next((known[name] for known in _handlers.values() if name in known), None)
    if found is None:
        # Those named after Tenfold are the compiler's own.
        if _TARGETS.failure and not name.startswith(f"{PLATFORM}."):
            raise _TARGETS.failure
        return Target()
    if name.startswith("lapack_"):
        with _TARGETS.using():
            private.initialize_lapack()  # Lowering does this too, but a saved program skips that.
    handler, api_version = found
    if api_version == 0:
        return Target(untyped=_address(handler))
    stages = handler if isinstance(handler, dict) else {"execute": handler}
    return Target(**{stage: _address(stages[stage]) for stage in _STAGES if stage in stages})


def find_deleter(type_id: int) -> int:
    """The function that destroys a state of the type whose id is stored at this address."""
    for registration in _types:
        if _address(registration["type_id"]) == type_id and "type_info" in registration:
            return int(_TypeInfo.from_address(_address(registration["type_info"])).deleter or 0)
    raise _TYPES.failure or LookupError(
        "the type of its state was not registered with jax.ffi.register_ffi_type"
    )
