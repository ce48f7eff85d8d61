"""Lets other types work through the ops and operators of tenfold.array, eagerly and under jit."""

import importlib
from typing import TYPE_CHECKING, Any

from tenfold.dispatch._checkers import TensorLike, make_type_checker
from tenfold.dispatch._elementwise import (
    binary_elementwise_apis,
    dispatch_for_binary_elementwise_apis,
    dispatch_for_unary_elementwise_apis,
    register_binary_elementwise_api,
    register_unary_elementwise_api,
    unary_elementwise_apis,
)
from tenfold.dispatch._fallbacks import dispatch_for_types
from tenfold.dispatch._global import GlobalOpDispatcher
from tenfold.dispatch._handlers import (
    apis_with_type_based_dispatch,
    dispatch_for_api,
    register_dispatchable_type,
    type_based_dispatch_signatures_for,
    unregister_dispatch_for,
)
from tenfold.dispatch._op import add_dispatch_support

if TYPE_CHECKING:
    from tenfold.array._operators import Operators
    from tenfold.dispatch._extension_type import ExtensionType

__all__ = [
    "ExtensionType",
    "GlobalOpDispatcher",
    "Operators",
    "TensorLike",
    "add_dispatch_support",
    "apis_with_type_based_dispatch",
    "binary_elementwise_apis",
    "dispatch_for_api",
    "dispatch_for_binary_elementwise_apis",
    "dispatch_for_types",
    "dispatch_for_unary_elementwise_apis",
    "make_type_checker",
    "register_binary_elementwise_api",
    "register_dispatchable_type",
    "register_unary_elementwise_api",
    "type_based_dispatch_signatures_for",
    "unary_elementwise_apis",
    "unregister_dispatch_for",
]

# These build on tenfold.array, which needs the rest of this package while it loads.
_HOMES = {"ExtensionType": "dispatch._extension_type", "Operators": "array._operators"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tenfold.dispatch' has no attribute {name!r}")
    return getattr(importlib.import_module(f"tenfold.{_HOMES[name]}"), name)


# The look-ups and the docstrings list its ops, whichever package is imported first.
importlib.import_module("tenfold.array")
