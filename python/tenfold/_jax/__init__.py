"""Makes Tenfold a JAX backend."""

import functools
from typing import NoReturn

PLATFORM = "tenfold"
# Below the CPU's, so that installing Tenfold leaves the default backend as it was.
PRIORITY = -10


def initialize() -> None:
    """JAX calls this once, before it creates its backends."""
    import jax

    chosen = jax.config.values["jax_platforms"]
    if chosen and PLATFORM not in chosen.split(","):
        return
    try:
        install()
    except Exception as error:
        _register_failure(error)


@functools.cache
def install() -> None:
    from tenfold import plugin_path
    from tenfold._jax import (
        callbacks,
        contexts,
        dlpack,
        host,
        linalg,
        lowering,
        private,
        processes,
        program_text,
        targets,
    )

    host.connect(plugin_path())
    private.register_plugin(plugin_path())
    for part in (targets, lowering, linalg, callbacks, dlpack, program_text, contexts, processes):
        part.install()


def _register_failure(error: Exception) -> None:
    """JAX only logs a plugin's exception. This raises it, and only to those who ask for Tenfold."""
    from jax.extend.backend import register_backend_factory

    def fail() -> NoReturn:
        raise error

    register_backend_factory(PLATFORM, fail, priority=PRIORITY, fail_quietly=True)
