"""Lets small programs share an MLIR context, which takes longer to set up than they to compile.

A context never frees what was made in it, so it serves a limited number of programs, and none that
holds an array constant. It serves the next only once the last is compiled: the first compile loads
dialects, which no other thread may do while this one lowers.
"""

import threading
from collections.abc import Callable
from typing import Any

from jax.extend.core import Jaxpr, Literal, jaxprs_in_params

from tenfold._jax import PLATFORM, parts, private

_SHARING = parts.SpeedUp("shared MLIR contexts")
_MOST_PROGRAMS = 64
_MOST_EQUATIONS = 200


class _Shared(threading.local):
    context: Any = None
    programs = 0
    is_free = False
    is_wanted = False


_shared = _Shared()


def install() -> None:
    if private.own_shared_context.exists:  # Later JAX does so itself.
        return
    with _SHARING.installing():
        _SHARING.patch(private.compile_module, _is_in_shared_context, _compile)
        _SHARING.patch(private.make_context, lambda *_, **__: _shared.is_wanted, _make_context)
        _SHARING.patch(private.lower_to_module, _is_for_us, _lower)


def _is_for_us(*_: Any, platforms: Any, **__: Any) -> bool:
    return tuple(platforms) == (PLATFORM,)


def _is_in_shared_context(backend: Any, module: Any, *_: Any, **__: Any) -> bool:
    return backend.platform == PLATFORM and module.context is _shared.context


def _is_small(jaxpr: Jaxpr) -> bool:
    equations, pending = 0, [jaxpr]
    while pending:
        jaxpr = pending.pop()
        equations += len(jaxpr.eqns)
        if equations > _MOST_EQUATIONS or jaxpr.constvars:
            return False
        for equation in jaxpr.eqns:
            if any(isinstance(x, Literal) and getattr(x.aval, "ndim", 0) for x in equation.invars):
                return False
            pending.extend(jaxprs_in_params(equation.params))
    return True


def _lower(original: Callable[..., Any], name: str, jaxpr: Any, **options: Any) -> Any:
    _shared.is_wanted = _is_small(jaxpr.jaxpr)
    try:
        return original(name, jaxpr, **options)
    finally:
        _shared.is_wanted = False


def _make_context(original: Callable[[], Any]) -> Any:
    if not _shared.is_free or _shared.programs == _MOST_PROGRAMS:
        _shared.context, _shared.programs = original(), 0
    _shared.programs += 1
    _shared.is_free = _shared.is_wanted = False
    return _shared.context


def _compile(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    executable = original(*args, **kwargs)
    _shared.is_free = True
    return executable
