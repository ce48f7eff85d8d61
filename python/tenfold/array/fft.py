"""Discrete Fourier transforms of any length, after the array API standard's `fft` extension.

`n` and `s` give the signal's lengths, to which the input is cut or padded with zeros. `norm` says
which direction is divided by the number of points, or with "ortho" that each is by its root.
"""

import math
import operator
from collections.abc import Sequence
from typing import Literal

from tenfold.array._arithmetic import conj
from tenfold.array._array import Array, Operand
from tenfold.array._dtypes import converted, inexact, real_dtype
from tenfold.array._manipulation import moveaxis, roll
from tenfold.array._operands import operand
from tenfold.array._ops import op
from tenfold.array._reduction import divided
from tenfold.array._shapes import axes_of, filled, iota
from tenfold.array._tracing import emit
from tenfold.array._values import DTYPES, DType, canonical_dtype, check_device

__all__ = [
    "fft",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfftn",
    "rfft",
    "rfftfreq",
    "rfftn",
]

_Norm = Literal["backward", "ortho", "forward"]
_Ints = Sequence[int] | None

# The power of the number of points by which a forward transform is divided.
_FORWARD_POWERS = {"backward": 0.0, "ortho": 0.5, "forward": 1.0}
_MOST_AXES_AT_ONCE = 3


@op(within="fft")
def fft(
    x: Operand,
    *,
    n: int | None = None,
    axis: int = -1,
    norm: _Norm = "backward",
    name: str | None = None,
) -> Array:
    """The transform along one axis."""
    return _transform("FFT", x, _listed(n), [axis], _power(norm))


@op(within="fft")
def ifft(
    x: Operand,
    *,
    n: int | None = None,
    axis: int = -1,
    norm: _Norm = "backward",
    name: str | None = None,
) -> Array:
    """The inverse of `fft`."""
    return _transform("IFFT", x, _listed(n), [axis], _power(norm))


@op(within="fft")
def fftn(
    x: Operand,
    *,
    s: _Ints = None,
    axes: _Ints = None,
    norm: _Norm = "backward",
    name: str | None = None,
) -> Array:
    """The transform along several axes, by default all."""
    return _transform("FFT", x, s, axes, _power(norm))


@op(within="fft")
def ifftn(
    x: Operand,
    *,
    s: _Ints = None,
    axes: _Ints = None,
    norm: _Norm = "backward",
    name: str | None = None,
) -> Array:
    """The inverse of `fftn`."""
    return _transform("IFFT", x, s, axes, _power(norm))


@op(within="fft")
def rfft(
    x: Operand,
    *,
    n: int | None = None,
    axis: int = -1,
    norm: _Norm = "backward",
    name: str | None = None,
) -> Array:
    """The transform of real numbers, without its negative frequencies."""
    return _transform("RFFT", x, _listed(n), [axis], _power(norm))


@op(within="fft")
def irfft(
    x: Operand,
    *,
    n: int | None = None,
    axis: int = -1,
    norm: _Norm = "backward",
    name: str | None = None,
) -> Array:
    """The inverse of `rfft`. An odd length must be given as `n`."""
    return _transform("IRFFT", x, _listed(n), [axis], _power(norm))


@op(within="fft")
def rfftn(
    x: Operand,
    *,
    s: _Ints = None,
    axes: _Ints = None,
    norm: _Norm = "backward",
    name: str | None = None,
) -> Array:
    """`fftn` of real numbers, without the negative frequencies of the last of `axes`."""
    return _transform("RFFT", x, s, axes, _power(norm))


@op(within="fft")
def irfftn(
    x: Operand,
    *,
    s: _Ints = None,
    axes: _Ints = None,
    norm: _Norm = "backward",
    name: str | None = None,
) -> Array:
    """The inverse of `rfftn`."""
    return _transform("IRFFT", x, s, axes, _power(norm))


@op(within="fft")
def hfft(
    x: Operand,
    *,
    n: int | None = None,
    axis: int = -1,
    norm: _Norm = "backward",
    name: str | None = None,
) -> Array:
    """The real transform of a Hermitian signal, of which `x` is the first half."""
    return _transform("IRFFT", conj(inexact(operand(x))), _listed(n), [axis], 1 - _power(norm))


@op(within="fft")
def ihfft(
    x: Operand,
    *,
    n: int | None = None,
    axis: int = -1,
    norm: _Norm = "backward",
    name: str | None = None,
) -> Array:
    """The inverse of `hfft`."""
    return conj(_transform("RFFT", x, _listed(n), [axis], 1 - _power(norm)))


@op(within="fft")
def fftfreq(
    n: int,
    *,
    d: Operand = 1.0,
    dtype: DType | None = None,
    device: str | None = None,
    name: str | None = None,
) -> Array:
    """The frequency of each element of `fft`'s result, for `n` samples that are `d` apart."""
    check_device(device)
    _check_length(n)
    cycles = ifftshift(iota(DTYPES["s64"], (n,), 0) - n // 2)
    return _frequencies(cycles, n, d, dtype)


@op(within="fft")
def rfftfreq(
    n: int,
    *,
    d: Operand = 1.0,
    dtype: DType | None = None,
    device: str | None = None,
    name: str | None = None,
) -> Array:
    """The frequency of each element of `rfft`'s result, for `n` samples that are `d` apart."""
    check_device(device)
    _check_length(n)
    return _frequencies(iota(DTYPES["s64"], (n // 2 + 1,), 0), n, d, dtype)


@op(within="fft")
def fftshift(x: Operand, *, axes: int | _Ints = None, name: str | None = None) -> Array:
    """Moves the zero frequency to the middle of each of `axes`, by default all."""
    return _rolled_by_half(operand(x), axes, 1)


@op(within="fft")
def ifftshift(x: Operand, *, axes: int | _Ints = None, name: str | None = None) -> Array:
    """The inverse of `fftshift`."""
    return _rolled_by_half(operand(x), axes, -1)


def _listed(n: int | None) -> _Ints:
    if n is None:
        return None
    _check_length(n)
    return [n]


def _check_length(n: int) -> None:
    if operator.index(n) < 1:
        raise ValueError(f"a Fourier transform's length is {n}, but must be at least 1")


def _power(norm: str) -> float:
    if norm not in _FORWARD_POWERS:
        raise ValueError(f"norm is {norm!r}, but must be 'backward', 'ortho' or 'forward'")
    return _FORWARD_POWERS[norm]


def _transform(kind: str, x: Operand, s: _Ints, axes: _Ints, forward_power: float) -> Array:
    x = _input_for(kind, operand(x))
    if axes is None:
        axes = range(x.ndim) if s is None else range(-len(s), 0)
    axes = axes_of(axes, x.ndim)
    if not axes:
        raise ValueError(f"a Fourier transform of shape {x.shape} was given no axis, but needs one")
    lengths = _lengths(kind, [x.shape[axis] for axis in axes], s)

    last = tuple(range(x.ndim - len(axes), x.ndim))
    sizes = [*lengths[:-1], lengths[-1] // 2 + 1] if kind == "IRFFT" else lengths
    x = _along_last_axes(kind, _resized(moveaxis(x, axes, last), sizes), lengths)
    # The inverse ops divide by the number of points themselves.
    power = -forward_power if kind in ("IFFT", "IRFFT") else forward_power
    if power != 0:
        x = divided(x, math.prod(lengths) ** power)
    return moveaxis(x, last, axes)


def _input_for(kind: str, x: Array) -> Array:
    x = inexact(x)
    is_double = real_dtype(x.dtype) == DTYPES["f64"]
    if kind != "RFFT":
        return converted(x, DTYPES["c128" if is_double else "c64"])
    if x.dtype.kind == "c":
        raise TypeError(f"a real Fourier transform was given {x.dtype}, but needs real numbers")
    return converted(x, DTYPES["f64" if is_double else "f32"])


def _lengths(kind: str, sizes: list[int], s: _Ints) -> list[int]:
    """The signal's lengths, for an input of these sizes. In `s`, -1 stands for the whole input."""
    lengths = [*sizes[:-1], 2 * (sizes[-1] - 1)] if kind == "IRFFT" else sizes
    if s is not None:
        if len(s) != len(sizes):
            raise ValueError(f"s is {s}, but must give a length for each of the {len(sizes)} axes")
        lengths = [whole if given == -1 else given for given, whole in zip(s, lengths)]
    for length in lengths:
        _check_length(length)
    return lengths


def _resized(x: Array, last_sizes: list[int]) -> Array:
    """Cut, or padded with zeros, at the end of each of the last axes."""
    shape = (*x.shape[: -len(last_sizes)], *last_sizes)
    padding = "x".join(f"0_{new - old}" for new, old in zip(shape, x.shape))
    return x if shape == x.shape else emit("pad", x, filled(0, x.dtype), padding=padding)


def _along_last_axes(kind: str, x: Array, lengths: list[int]) -> Array:
    if len(lengths) <= _MOST_AXES_AT_ONCE:
        return emit("fft", x, fft_type=kind, fft_length=lengths)

    def along_first(kind: str, x: Array) -> Array:
        axis = x.ndim - len(lengths)
        return moveaxis(_along_last_axes(kind, moveaxis(x, axis, -1), lengths[:1]), -1, axis)

    # The step between real and complex numbers comes first going forward, and last going back.
    if kind in ("FFT", "RFFT"):
        return along_first("FFT", _along_last_axes(kind, x, lengths[1:]))
    return _along_last_axes(kind, along_first("IFFT", x), lengths[1:])


def _frequencies(cycles: Array, n: int, d: Operand, dtype: DType | None) -> Array:
    exact = DTYPES["f64"]
    dtype = exact if dtype is None else canonical_dtype(dtype)
    if dtype.kind != "f":
        raise TypeError(f"the frequencies' type is {dtype}, but must be a real floating-point one")
    return converted(converted(cycles, exact) / (n * converted(operand(d), exact)), dtype)


def _rolled_by_half(x: Array, axes: int | _Ints, sign: int) -> Array:
    for axis in axes_of(axes, x.ndim):
        x = roll(x, sign * (x.shape[axis] // 2), axis=axis)
    return x
