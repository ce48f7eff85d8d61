#!/usr/bin/env python3
"""Derives the polynomials and constants of src/math, and writes src/math/coefficients.h.

Needs mpmath. With --check, only tells whether the checked-in header is up to date.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from mpmath import mp  # type: ignore[import-untyped, unused-ignore]

from minimax import Curve, Fit, Real, rounded, solve

mp.prec = 400

HEADER = Path(__file__).resolve().parent.parent / "src" / "math" / "coefficients.h"
F32, F64 = 24, 53
DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.5)


def correction(
    function: Curve,
    leading: Curve,
    power: int,
    interval: tuple[float, float],
    terms: int,
    bits: int,
) -> Fit:
    """function(x) = leading(x) + x^power P(x), to a relative error."""
    return Fit(
        lambda x: (function(x) - leading(x)) / x**power,
        lambda x: x**power / function(x),
        interval,
        terms,
        bits,
    )


def symmetric(
    function: Curve, leading: Curve, power: int, limit: float, terms: int, bits: int
) -> Fit:
    """function(x) = leading(x) + x^power P(x^2) for |x| <= limit, to a relative error."""
    in_x = correction(function, leading, power, (0, limit), terms, bits)
    return Fit(
        lambda z: in_x.target(mp.sqrt(z)),
        lambda z: in_x.weight(mp.sqrt(z)),
        (0, limit**2),
        terms,
        bits,
    )


def identity(x: Real) -> Real:
    return x


def odd(function: Curve, limit: float, terms: int, bits: int) -> Fit:
    return symmetric(function, identity, 3, limit, terms, bits)


def exp(terms: int, bits: int) -> Fit:
    return correction(mp.exp, lambda x: 1 + x, 2, (-0.3467, 0.3467), terms, bits)


def expm1(terms: int, bits: int) -> Fit:
    return correction(mp.expm1, identity, 2, (-0.3467, 0.3467), terms, bits)


def cos(terms: int, bits: int) -> Fit:
    return symmetric(mp.cos, lambda x: 1 - x * x / 2, 4, 0.79, terms, bits)


def log_ratio(leading_terms: int, terms: int) -> Fit:
    def leading(s: Real) -> Real:
        return mp.fsum(2 * s**k / k for k in range(1, 2 * leading_terms, 2))

    return symmetric(lambda s: 2 * mp.atanh(s), leading, 2 * leading_terms + 1, 0.2, terms, F64)


def erfc_root(limit: float, terms: int, bits: int) -> Fit:
    def root(t: Real) -> Real:
        return mp.sqrt(mp.erfc(t + 0.875))

    return Fit(root, lambda t: 2 * root(t), (0, limit - 0.875), terms, bits)


def factor(
    function: Curve,
    leading: Curve,
    scale: Curve,
    interval: tuple[float, float],
    terms: int,
    centre: float = 0,
    bits: int = F64,
) -> Fit:
    """function(x) = leading(x) + scale(x) P(x - centre), to a relative error."""
    return Fit(
        lambda t: (function(t + centre) - leading(t + centre)) / scale(t + centre),
        lambda t: scale(t + centre) / function(t + centre),
        (interval[0] - centre, interval[1] - centre),
        terms,
        bits,
    )


def zero(_: Real) -> Real:
    return 0


def one(_: Real) -> Real:
    return 1


def exp2(terms: int, bits: int) -> Fit:
    return correction(lambda x: 2**x, one, 1, (-0.5, 0.5), terms, bits)


def scaled_erfc(limit: float, terms: int) -> Fit:
    def function(q: Real) -> Real:
        x = 3 * (1 + q) / (1 - q)
        return mp.erfc(x) * mp.exp(x * x) * (1 + 2 * x)

    return factor(function, one, one, (-1, (limit - 3) / (limit + 3)), terms)


def scaled_erfc_from_zero(limit: float, terms: int) -> Fit:
    def function(u: Real) -> Real:
        x = 3 * u / (1 - u)
        return mp.erfc(x) * mp.exp(x * x) * (1 + 2 * x)

    return factor(function, one, identity, (0, limit / (limit + 3)), terms, 0.5, F32)


def erf_inv(terms: int, bits: int) -> Fit:
    def ratio(w: Real) -> Real:
        x = mp.sqrt(-mp.expm1(-w))
        return mp.erfinv(x) / x

    return factor(ratio, lambda _: mp.sqrt(mp.pi) / 2, identity, (0, 7.83), terms, 4, bits)


def erf_inv_tail(terms: int) -> Fit:
    def function(s: Real) -> Real:
        return mp.erfinv(mp.sqrt(-mp.expm1(-s * s)))

    return factor(function, identity, one, (2.79, 6.01), terms, 4.5)


def lgamma(terms: int) -> Fit:
    def function(t: Real) -> Real:
        return mp.loggamma(2 + t)

    return factor(function, zero, lambda t: t * (t + 1), (-0.75, 0.25), terms)


def lgamma_tail(terms: int) -> Fit:
    def stirling(u: Real) -> Real:
        return (1 / u - 0.5) * -mp.log(u) - 1 / u + mp.log(2 * mp.pi) / 2

    return factor(lambda u: mp.loggamma(1 / u), stirling, identity, (0, 0.445), terms)


def digamma(terms: int) -> Fit:
    return factor(mp.digamma, zero, lambda x: (x - DIGAMMA_ROOT) / x, (0, 2.25), terms, 1)


def digamma_tail(terms: int) -> Fit:
    def leading(u: Real) -> Real:
        return -mp.log(u) - u / 2

    return correction(lambda u: mp.digamma(1 / u), leading, 2, (0, 0.445), terms, F64)


def cot_pi(terms: int) -> Fit:
    def function(x: Real) -> Real:
        return mp.pi * x * mp.cot(mp.pi * x) / (1 - 4 * x * x)

    return symmetric(function, one, 2, 0.5, terms, F64)


def i1e(x: Real) -> Real:
    return mp.besseli(1, x) * mp.exp(-x)


def bessel(terms: int) -> Fit:
    return factor(i1e, zero, lambda x: x / (x + 2) ** 2, (0, 8), terms, 4)


def bessel_tail(terms: int) -> Fit:
    return factor(lambda u: i1e(1 / u), zero, mp.sqrt, (0, 0.125), terms, 0.0625)


# Name, meaning, and the fits for f32 and for f64 results.
POLYNOMIALS: list[tuple[str, str, Fit | None, Fit | None]] = [
    ("Exp", "exp(x) = 1 + x + x^2 P(x) for |x| <= log(2)/2", exp(5, F32), exp(10, F64)),
    (
        "Expm1",
        "expm1(x) = x + x^2 P(x) for |x| <= log(2)/2",
        expm1(6, F32),
        expm1(11, F64),
    ),
    (
        "Log1p",
        "log1p(x) = x + x^2 P(x) for -1/4 <= x <= 1/2",
        correction(mp.log1p, identity, 2, (-0.25, 0.5), 10, F32),
        None,
    ),
    (
        "LogRatio",
        "log((1 + s)/(1 - s)) = 2s + s^3 P(s^2) for |s| <= 1/5, evaluated in f64",
        log_ratio(1, 4),
        log_ratio(1, 8),
    ),
    (
        "LogRatioTail",
        "log((1 + s)/(1 - s)) = 2s + 2/3 s^3 + 2/5 s^5 + s^7 P(s^2) for |s| <= 1/5",
        None,
        log_ratio(3, 7),
    ),
    (
        "Sin",
        "sin(x) = x + x^3 P(x^2) for |x| <= 0.79",
        odd(mp.sin, 0.79, 3, F32),
        odd(mp.sin, 0.79, 6, F64),
    ),
    (
        "Cos",
        "cos(x) = 1 - x^2/2 + x^4 P(x^2) for |x| <= 0.79",
        cos(3, F32),
        cos(6, F64),
    ),
    (
        "Asin",
        "asin(x) = x + x^3 P(x^2) for |x| <= 1/2",
        odd(mp.asin, 0.5, 5, F32),
        odd(mp.asin, 0.5, 12, F64),
    ),
    (
        "Atan",
        "atan(x) = x + x^3 P(x^2) for |x| <= 1, evaluated in f64",
        odd(mp.atan, 1, 9, F64),
        odd(mp.atan, 1, 20, F64),
    ),
    (
        "ShortAtan",
        "atan(x) = x + x^3 P(x^2) for |x| <= 0.6",
        odd(mp.atan, 0.6, 6, F32),
        odd(mp.atan, 0.6, 14, F64),
    ),
    (
        "Sinh",
        "sinh(x) = x + x^3 P(x^2) for |x| <= 1",
        odd(mp.sinh, 1, 4, F32),
        odd(mp.sinh, 1, 7, F64),
    ),
    (
        "Tanh",
        "tanh(x) = x + x^3 P(x^2) for |x| <= 1",
        odd(mp.tanh, 1, 7, F32),
        None,
    ),
    (
        "Erf",
        "erf(x) = x + x P(x^2) for |x| <= 7/8",
        symmetric(mp.erf, identity, 1, 0.875, 7, F32),
        symmetric(mp.erf, identity, 1, 0.875, 12, F64),
    ),
    (
        "ErfcRoot",
        "erfc(x) = P(x - 7/8)^2 from 7/8 to 4 (f32) or 6 (f64), to an absolute error",
        erfc_root(4, 12, F32),
        erfc_root(6, 26, F64),
    ),
    ("Exp2", "2^x = 1 + x P(x) for |x| <= 1/2", exp2(6, F32), exp2(11, F64)),
    (
        "Erfc",
        "erfc(x) = exp(-x^2) (1 + P((x - 3)/(x + 3))) / (1 + 2x) for x >= 0",
        None,
        scaled_erfc(27.3, 24),
    ),
    (
        "ErfcFromZero",
        "erfc(x) = exp(-x^2) (1 + u P(u - 1/2)) / (1 + 2x) for u = x/(x + 3) and x >= 0",
        scaled_erfc_from_zero(10.1, 10),
        None,
    ),
    (
        "ErfInv",
        "erf_inv(x) = x (sqrt(pi)/2 + w P(w - 4)) for w = -log(1 - x^2) <= 7.83",
        erf_inv(12, F32),
        erf_inv(27, F64),
    ),
    (
        "ErfInvTail",
        "erf_inv(x) = s + P(s - 4.5) for s = sqrt(-log(1 - x^2)) from 2.79 to 6.01",
        None,
        erf_inv_tail(22),
    ),
    (
        "Lgamma",
        "lgamma(2 + t) = t (t + 1) P(t) for -3/4 <= t <= 1/4, evaluated in f64",
        lgamma(10),
        lgamma(20),
    ),
    (
        "LgammaTail",
        "lgamma(x) = (x - 1/2) log(x) - x + log(2 pi)/2 + P(1/x)/x for x >= 9/4, evaluated in f64",
        lgamma_tail(6),
        lgamma_tail(16),
    ),
    (
        "Digamma",
        "digamma(x) = (x - root) P(x - 1) / x for 0 < x <= 9/4, evaluated in f64",
        digamma(14),
        digamma(30),
    ),
    (
        "DigammaTail",
        "digamma(x) = log(x) - 1/(2x) + P(1/x)/x^2 for x >= 9/4, evaluated in f64",
        digamma_tail(5),
        digamma_tail(15),
    ),
    (
        "SinPi",
        "sin(pi x)/pi = x + x^3 P(x^2) for |x| <= 1/2",
        None,
        odd(lambda x: mp.sinpi(x) / mp.pi, 0.5, 8, F64),
    ),
    (
        "CotPi",
        "pi cot(pi x) = (1 - 4x^2) (1 + x^2 P(x^2)) / x for |x| <= 1/2",
        None,
        cot_pi(14),
    ),
    (
        "Bessel",
        "exp(-x) I1(x) = x P(x - 4) / (x + 2)^2 for 0 <= x <= 8, evaluated in f64",
        bessel(18),
        bessel(30),
    ),
    (
        "BesselTail",
        "exp(-x) I1(x) = P(1/x - 1/16) / sqrt(x) for x >= 8, evaluated in f64",
        bessel_tail(6),
        bessel_tail(23),
    ),
]


def literal(x: Real) -> str:
    mantissa, exponent = float(x).hex().split("p")
    return f"{mantissa.rstrip('0').rstrip('.')}p{exponent}"


def array(element_type: str, name: str, items: Sequence[str]) -> list[str]:
    rows = [", ".join(items[i : i + 3]) for i in range(0, len(items), 3)]
    opening = f"inline constexpr {element_type} {name}[] = {{"
    return [opening, *(f"    {row}," for row in rows), "};"]


def series(name: str, meaning: str, columns: Sequence[Sequence[Real]]) -> list[str]:
    lines = [f"// {meaning}"]
    names = []
    for suffix, numbers in zip(("F32", "F64"), columns, strict=True):
        names.append(f"k{name}{suffix}" if numbers else "{}")
        if numbers:
            lines += array("double", names[-1], [literal(x) for x in numbers])
    return [*lines, f"inline constexpr Series k{name} = {{{', '.join(names)}}};", ""]


def polynomial(name: str, meaning: str, *fits: Fit | None) -> list[str]:
    solutions = [solve(fit) if fit else ([], None) for fit in fits]
    errors = " and ".join(f"2^{float(mp.log(e, 2)):.1f}" for _, e in solutions if e)
    return series(name, f"{meaning}.\n// Error: {errors}.", [c for c, _ in solutions])


def truncated(x: Real, bits: int) -> Real:
    mantissa, exponent = mp.frexp(x)
    return mp.ldexp(mp.floor(mp.ldexp(mantissa, bits)), exponent - bits)


def pieces(x: Real, widths: Sequence[int]) -> list[Real]:
    """Positive numbers of the given widths in bits, whose sum is close to x."""
    result: list[Real] = []
    for width in widths[:-1]:
        result.append(truncated(x - mp.fsum(result), width))
    return [*result, rounded(x - mp.fsum(result), widths[-1])]


def constants() -> list[str]:
    log2 = [pieces(mp.ln2, [16, F32]), pieces(mp.ln2, [41, F64])]
    half_pi = [pieces(mp.pi / 2, [bits] * 3) for bits in (F32, F64)]
    stirling = pieces((mp.log(2 * mp.pi) - 1) / 2, [F64, F64])
    root = pieces(DIGAMMA_ROOT, [F64, F64])
    bernoulli = [mp.bernoulli(k) / mp.factorial(k) for k in range(2, 26, 2)]
    with mp.workprec(1400):
        words = [int(mp.ldexp(2 / mp.pi, 64 * i)) % 2**64 for i in range(20)]
    return [
        *series("Ln2", "log(2) as a sum. The first piece times any exponent is exact.", log2),
        *series("HalfPi", "pi/2 as a sum of positive pieces.", half_pi),
        *series("ErfInvSlope", "sqrt(pi)/2 - 1.", [[], [mp.sqrt(mp.pi) / 2 - 1]]),
        *series("Stirling", "(log(2 pi) - 1)/2 as a sum.", [[], stirling]),
        *series("DigammaRoot", "The positive zero of digamma as a sum.", [[], root]),
        *series("Bernoulli", "B(k)/k! for k = 2, 4, 6, ...", [[], bernoulli]),
        "// The bits of 2/pi, most significant first. The first word is the integer part.",
        *array("uint64_t", "kTwoOverPiBits", [f"0x{word:016X}" for word in words]),
        "",
    ]


PROLOGUE = """\
// Generated by tools/derive_coefficients.py. Edit that script, not this file.
// clang-format off
#pragma once

#include <cstdint>

#include "math/arithmetic.h"

namespace tenfold::math {
"""


def header() -> str:
    lines = [PROLOGUE]
    for row in POLYNOMIALS:
        lines += polynomial(*row)
    return "\n".join([*lines, *constants(), "}  // namespace tenfold::math", ""])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="compare instead of writing")
    check = parser.parse_args().check
    text = header()
    if not check:
        HEADER.write_text(text)
    elif HEADER.read_text() != text:
        print(f"{HEADER} differs from what this script derives", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
