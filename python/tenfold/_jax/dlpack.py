"""DLPack in both directions. Tenfold's arrays are in host memory, so they pass as the CPU's."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from tenfold._jax import PLATFORM, parts, private

_EXPORT = parts.Feature("giving arrays through DLPack")
_IMPORT = parts.Feature("taking arrays through DLPack")


def install() -> None:
    with _EXPORT.installing():
        _EXPORT.patch(private.to_dlpack, _is_ours, _export)
        _EXPORT.patch(private.dlpack_device, _is_ours, lambda *_: (private.dlpack_cpu.value, 0))
    with _IMPORT.installing():
        _IMPORT.patch(private.place_dlpack_array, _is_array_for_us, _place_array)
        _IMPORT.patch(private.check_dlpack_device, _is_for_us, lambda *_, **__: None)


def _is_ours(array: Any, *_: Any, **__: Any) -> bool:
    return [device.platform for device in array.sharding.device_set] == [PLATFORM]


def _export(original: Callable[..., Any], array: jax.Array, **options: Any) -> Any:
    on_cpu = jax.device_put(np.asarray(array), jax.local_devices(backend="cpu")[0])
    return original(on_cpu, **options)


def _is_for_us(device: Any, source: Any, *_: Any, **__: Any) -> bool:
    platform = device.platform if device else jax.default_backend()
    return bool(source.platform == "cpu" and platform == PLATFORM)


def _is_array_for_us(array: jax.Array, *args: Any, **kwargs: Any) -> bool:
    return _is_for_us(*args, **kwargs)


def _place_array(
    original: Callable[..., Any], array: jax.Array, device: Any, _: Any, *args: Any, **kwargs: Any
) -> Any:
    """JAX has imported the array on its CPU device, where all work on it would then run."""
    array = jax.device_put(np.asarray(array), device)
    (source,) = array.devices()
    return original(array, device, source, *args, **kwargs)
