"""Registers the plugin and makes its client, which is all that a jitted function needs."""

import functools
import os
import re
from typing import Any, NoReturn

import jax
from jax.extend.backend import register_backend_factory

from tenfold import plugin_path
from tenfold._jax import PLATFORM, chosen_platforms, parts, private

OLDEST_JAX = (0, 10, 2)
# Below the CPU's, so that installing Tenfold leaves the default backend as it was.
_PRIORITY = -10

_CPU_DEVICE = parts.Feature("the CPU device that callbacks and DLPack use")
_JOBS = parts.Feature("several processes")


def register() -> bool:
    """Returns whether this JAX can have Tenfold. If not, only those who ask for it learn why."""
    if jax.__version_info__ < OLDEST_JAX:
        register_backend_factory(PLATFORM, _refuse_old_jax, priority=_PRIORITY)
        return False
    if all(name.exists for name in (private.load_plugin, private.start_plugin, private.new_client)):
        register_backend_factory(PLATFORM, _make_client, priority=_PRIORITY)
    else:
        # JAX's own way calls the platform experimental, and holds up the exit of a job.
        path = str(plugin_path())
        private.register_plugin(PLATFORM, priority=_PRIORITY, library_path=path, options=_prepare)
    return True


def _refuse_old_jax() -> NoReturn:
    oldest = ".".join(map(str, OLDEST_JAX))
    raise ImportError(f"Tenfold needs JAX {oldest} or later, but this is JAX {jax.__version__}")


def _make_client() -> Any:
    options = _prepare()
    _start_plugin()
    # Given JAX's coordinator, the client would watch it from a thread that holds up the exit.
    return private.new_client(PLATFORM, options)


@functools.cache
def _start_plugin() -> None:
    private.load_plugin(PLATFORM, str(plugin_path()))
    private.start_plugin(PLATFORM)


def _prepare() -> dict[str, int]:
    """Returns the client's options."""
    options = {"device_count": _asked_device_count(), **place_in_job()}
    chosen = chosen_platforms()
    # A job that merely has Tenfold installed must not find MPI started.
    if not chosen and options.get("num_nodes", 1) > 1:
        raise RuntimeError(f"in a job of several processes, JAX_PLATFORMS must name {PLATFORM}")
    # JAX puts the arguments of callbacks on a CPU device, which JAX_PLATFORMS=tenfold leaves out.
    if chosen and "cpu" not in chosen:
        with _CPU_DEVICE.installing():
            private.start_cpu_backend()
    return options


def place_in_job() -> dict[str, int]:
    if not jax.distributed.is_initialized():
        return {}
    with _JOBS.using():
        job = private.job.value
        return {"node_id": job.process_id, "num_nodes": job.num_processes}


def _asked_device_count() -> int:
    """As many as XLA's CPU backend would have. NumPyro asks for them through the flag."""
    count: int = jax.config.values.get("jax_num_cpu_devices", -1)
    flags = os.environ.get("XLA_FLAGS", "")
    flagged = re.findall(r"--xla_force_host_platform_device_count=(\d+)", flags)
    return count if count >= 0 else int(flagged[-1]) if flagged else 1
