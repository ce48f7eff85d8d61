"""Adds Tenfold where JAX lists the platforms that may do a thing."""

from collections.abc import Callable
from typing import Any

from tenfold._jax import PLATFORM, parts, private

_DONATION = parts.SpeedUp("donation")
_CACHE = parts.SpeedUp("the persistent cache")
_DEFAULT_DEVICE = parts.Feature(f"jax.default_device({PLATFORM!r})")
_NO_COPY = parts.Feature("jnp.asarray(copy=False)")


def install() -> None:
    with _DONATION.installing():
        private.platforms_with_donation.value.append(PLATFORM)
    with _CACHE.installing():
        _CACHE.patch(private.is_cache_used, _is_our_backend, _is_cache_used)
    with _DEFAULT_DEVICE.installing():
        _DEFAULT_DEVICE.patch(private.parse_default_device, _is_our_name, lambda _, name: name)
    with _NO_COPY.installing():
        platform_of = private.platform_of_new_array.value
        _NO_COPY.patch(
            private.platform_of_new_array,
            lambda device: platform_of(device) == PLATFORM,
            lambda *_: "cpu",
        )


def _is_our_backend(backend: Any) -> bool:
    return bool(backend.platform == PLATFORM)


def _is_our_name(device: Any) -> bool:
    return isinstance(device, str) and device == PLATFORM


class _NamedCpu:
    platform = "cpu"

    def __init__(self, backend: Any) -> None:
        self._backend = backend

    def __getattr__(self, name: str) -> Any:
        return getattr(self._backend, name)


def _is_cache_used(original: Callable[[Any], bool], backend: Any) -> bool:
    return original(_NamedCpu(backend))
