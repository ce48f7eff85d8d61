"""Makes Tenfold a JAX backend."""

import functools
import importlib

PLATFORM = "tenfold"

# Each has an `install()`, in which every part stands or fails alone.
_MODULES = (
    "host",
    "targets",
    "lowering",
    "linalg",
    "callbacks",
    "dlpack",
    "platform_lists",
    "program_text",
    "contexts",
    "processes",
)


def chosen_platforms() -> list[str]:
    """Those that JAX_PLATFORMS names. Empty if JAX starts every backend that it finds."""
    import jax

    chosen = jax.config.values["jax_platforms"]
    return chosen.split(",") if chosen else []


def initialize() -> None:
    """JAX calls this once, before it creates its backends."""
    if PLATFORM in (chosen_platforms() or [PLATFORM]):
        install()


@functools.cache
def install() -> None:
    from tenfold._jax import backend, parts

    if not backend.register():
        return
    for name in _MODULES:
        with parts.Feature(name.replace("_", " ")).installing():
            importlib.import_module(f"{__name__}.{name}").install()
