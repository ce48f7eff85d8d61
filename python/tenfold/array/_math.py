"""Elementwise roots, exponentials, logarithms and trigonometry."""

import math

from tenfold.array._arithmetic import maximum, round
from tenfold.array._array import Array
from tenfold.array._dtypes import converted, float32, result_type
from tenfold.array._elementwise_ops import FLOAT, INEXACT, binary, unary
from tenfold.array._logic import where
from tenfold.array._tracing import emit


@unary(INEXACT)
def sqrt(x: Array) -> Array:
    """The square root."""
    return emit("sqrt", x)


@unary(INEXACT)
def exp(x: Array) -> Array:
    """e to the power `x`."""
    return emit("exponential", x)


@unary(INEXACT)
def expm1(x: Array) -> Array:
    """`exp(x) - 1`, accurate near 0."""
    if x.dtype.kind == "c":  # The standard wants a real part of +0 for either zero.
        x = emit("complex", x.real + 0, x.imag)
    return emit("exponential-minus-one", x)


@unary(INEXACT)
def log(x: Array) -> Array:
    """The natural logarithm."""
    return emit("log", x)


@unary(INEXACT)
def log1p(x: Array) -> Array:
    """`log(1 + x)`, accurate near 0."""
    return emit("log-plus-one", x)


@unary(INEXACT)
def sin(x: Array) -> Array:
    """The sine."""
    return emit("sine", x)


@unary(INEXACT)
def cos(x: Array) -> Array:
    """The cosine."""
    return emit("cosine", x)


@unary(INEXACT)
def tan(x: Array) -> Array:
    """The tangent."""
    return emit("tan", x)


@unary(INEXACT)
def asin(x: Array) -> Array:
    """The inverse sine."""
    return emit("asin", x)


@unary(INEXACT)
def acos(x: Array) -> Array:
    """The inverse cosine."""
    return emit("acos", x)


@unary(INEXACT)
def atan(x: Array) -> Array:
    """The inverse tangent."""
    return emit("atan", x)


@unary(INEXACT)
def sinh(x: Array) -> Array:
    """The hyperbolic sine."""
    return emit("sinh", x)


@unary(INEXACT)
def cosh(x: Array) -> Array:
    """The hyperbolic cosine."""
    return emit("cosh", x)


@unary(INEXACT)
def tanh(x: Array) -> Array:
    """The hyperbolic tangent."""
    return emit("tanh", x)


@unary(INEXACT)
def asinh(x: Array) -> Array:
    """The inverse hyperbolic sine."""
    return emit("asinh", x)


@unary(INEXACT)
def acosh(x: Array) -> Array:
    """The inverse hyperbolic cosine."""
    return emit("acosh", x)


@unary(INEXACT)
def atanh(x: Array) -> Array:
    """The inverse hyperbolic tangent."""
    return emit("atanh", x)


@binary(FLOAT)
def atan2(x1: Array, x2: Array) -> Array:
    """The angle of the point whose height is `x1` and whose abscissa is `x2`."""
    return emit("atan2", x1, x2)


def _logarithm(x: Array, base: int) -> Array:
    natural = log(x)
    if x.dtype.kind == "c":
        return emit("complex", natural.real / math.log(base), natural.imag / math.log(base))
    # The quotient can miss a whole power by its last bit, which floor and ceil would magnify.
    quotient = natural / math.log(base)
    whole = round(quotient)
    return where((base**whole == x) & (abs(quotient - whole) < 2**-7), whole, quotient)


@unary(INEXACT)
def log2(x: Array) -> Array:
    """The logarithm to base 2."""
    return _logarithm(x, 2)


@unary(INEXACT)
def log10(x: Array) -> Array:
    """The logarithm to base 10."""
    return _logarithm(x, 10)


@binary(FLOAT)
def logaddexp(x1: Array, x2: Array) -> Array:
    """`log(exp(x1) + exp(x2))`, without overflow."""
    distance = where(x1 == x2, 0, abs(x1 - x2))
    return maximum(x1, x2) + log1p(exp(-distance))


@binary(FLOAT)
def hypot(x1: Array, x2: Array) -> Array:
    """`sqrt(x1**2 + x2**2)`, without overflow."""
    part = result_type(x1.dtype, float32)
    return converted(abs(emit("complex", converted(x1, part), converted(x2, part))), x1.dtype)
