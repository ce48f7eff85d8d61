"""Lets other types work through the ops and operators of tenfold.array, eagerly and under jit."""

from tenfold.array._operands import TensorLike
from tenfold.array._operators import Operators
from tenfold.dispatch._checkers import make_type_checker
from tenfold.dispatch._elementwise import (
    binary_elementwise_apis,
    dispatch_for_binary_elementwise_apis,
    dispatch_for_unary_elementwise_apis,
    register_binary_elementwise_api,
    register_unary_elementwise_api,
    unary_elementwise_apis,
)
from tenfold.dispatch._extension_type import ExtensionType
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
