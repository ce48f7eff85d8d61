// The complex functions, their references, and their bounds.
#include <cmath>

#include "accuracy/numbers.h"
#include "references/catalog.h"
#include "references/complex.h"

namespace tenfold::references {
namespace {

using accuracy::Number;
using accuracy::Real;
using accuracy::Reference;
using accuracy::Tolerance;

constexpr double kUlps = 4;
constexpr Tolerance kAnything = {.absolute = HUGE_VAL};

bool is_finite(Number z) {
  return std::isfinite(z.real()) && std::isfinite(z.imag());
}

struct ComplexRow {
  const char* name;
  Expr (*op)(const Input&);
  Number (*exact)(Number);
};

const ComplexRow kComplexUnary[] = {
    {"abs", tenfold::abs, complex::abs},       {"sqrt", tenfold::sqrt, complex::sqrt},
    {"exp", tenfold::exp, complex::exp},       {"expm1", tenfold::expm1, complex::expm1},
    {"log", tenfold::log, complex::log},       {"log1p", tenfold::log1p, complex::log1p},
    {"sin", tenfold::sin, complex::sin},       {"cos", tenfold::cos, complex::cos},
    {"tan", tenfold::tan, complex::tan},       {"asin", tenfold::asin, complex::asin},
    {"acos", tenfold::acos, complex::acos},    {"atan", tenfold::atan, complex::atan},
    {"sinh", tenfold::sinh, complex::sinh},    {"cosh", tenfold::cosh, complex::cosh},
    {"tanh", tenfold::tanh, complex::tanh},    {"asinh", tenfold::asinh, complex::asinh},
    {"acosh", tenfold::acosh, complex::acosh}, {"atanh", tenfold::atanh, complex::atanh},
};

Promise promise_of(const ComplexRow& row, ElementType type) {
  return {row.name, type, [&row](const Expr& z) { return row.op(z); },
          Reference::in_long_double([&row](Number z, Number) { return row.exact(z); }), kUlps};
}

Promise product(ElementType type) {
  const auto tolerance = [](Number z, Number w) {
    return is_finite(z) && is_finite(w) ? Tolerance() : kAnything;
  };
  return {"multiply",
          type,
          [](const Expr& z, const Expr& w) { return z * w; },
          Reference::in_long_double(complex::multiply),
          kUlps,
          {"anything if an operand is not finite", tolerance}};
}

Promise quotient(ElementType type) {
  return {"divide", type, [](const Expr& z, const Expr& w) { return z / w; },
          Reference::in_long_double(complex::divide), kUlps};
}

// w log z is rounded to f64, and exp turns its absolute error into a relative one.
Promise power(ElementType type) {
  const double epsilon = accuracy::Grid(type).epsilon;
  const auto tolerance = [epsilon](Number z, Number w) {
    if (w == Real{0} || z == Real{1}) return Tolerance();
    if (z == Real{0} && w.real() > 0 && is_finite(w)) return Tolerance();
    const auto relative = static_cast<double>(5 * 0x1p-52 * std::abs(w) * std::abs(std::log(z)));
    if (!(relative < 1)) return kAnything;
    // Where the magnitude overflows, so may the error: the relative bound lets a part be infinite.
    const double ulps = kUlps + relative / epsilon;
    return Tolerance{.ulps = ulps, .relative = ulps * epsilon / 2};
  };
  return {"pow",
          type,
          [](const Expr& z, const Expr& w) { return pow(z, w); },
          Reference::in_long_double(complex::pow),
          kUlps,
          {"plus 5 |w log z| ULP of an f64; anything once that is all digits", tolerance},
          /*strict_signed_zeros=*/false};
}

}  // namespace

std::vector<Promise> complex_promises() {
  std::vector<Promise> promises;
  for (const ElementType type : {ElementType::C64, ElementType::C128}) {
    for (const ComplexRow& row : kComplexUnary) promises.push_back(promise_of(row, type));
    promises.insert(promises.end(), {product(type), quotient(type), power(type)});
  }
  return promises;
}

}  // namespace tenfold::references
