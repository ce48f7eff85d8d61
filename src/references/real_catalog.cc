// The real functions, their references and their bounds.
#include <cmath>

#include "accuracy/numbers.h"
#include "references/catalog.h"
#include "references/narrow.h"
#include "references/wide.h"

namespace tenfold::references {
namespace {

using accuracy::Number;
using accuracy::Reference;
using accuracy::Tolerance;
using enum ElementType;

/// In ULP.
struct Bounds {
  double f32;
  double f64;
  double sixteen_bits = 0.501;
};
constexpr Bounds kRoundedOnce = {0.5, 0.5, 0.5};
constexpr Bounds kExact = {0, 0, 0};

/// Near its zeros below 0, a function is a difference, whose error goes with the terms' size.
struct Cancellation {
  const char* description;
  double (*term_size)(double x);
};
constexpr Cancellation kInLgamma = {"for x < 0, also an absolute error of 4 epsilon",
                                    [](double) { return 1.0; }};
constexpr Cancellation kInDigamma = {"for x < 0, also an absolute error of 4 epsilon log(2 - x)",
                                     [](double x) { return std::log(2 - x); }};

struct UnaryRow {
  const char* name;
  Expr (*op)(const Input&);
  double (*in_double)(double);
  wide::Unary in_mpfr;
  Bounds bounds;
  const Cancellation* cancellation = nullptr;
};

const UnaryRow kUnary[] = {
    {"abs", tenfold::abs, std::fabs, mpfr_abs, kExact},
    {"sqrt", tenfold::sqrt, narrow::sqrt, mpfr_sqrt, kRoundedOnce},
    {"rsqrt", tenfold::rsqrt, narrow::rsqrt, wide::rsqrt, {1, 3}},
    {"cbrt", tenfold::cbrt, std::cbrt, mpfr_cbrt, {1, 3}},
    {"exp", tenfold::exp, narrow::exp, mpfr_exp, {1, 1}},
    {"exp2", tenfold::exp2, narrow::exp2, mpfr_exp2, {1, 3}},
    {"expm1", tenfold::expm1, narrow::expm1, mpfr_expm1, {1, 3}},
    {"log", tenfold::log, narrow::log, mpfr_log, {1, 1}},
    {"log1p", tenfold::log1p, narrow::log1p, mpfr_log1p, {1, 3}},
    {"log2", tenfold::log2, narrow::log2, mpfr_log2, {1, 3}},
    {"logistic", tenfold::logistic, narrow::logistic, wide::logistic, {1, 3}},
    {"sin", tenfold::sin, narrow::sin, mpfr_sin, {1, 1}},
    {"cos", tenfold::cos, narrow::cos, mpfr_cos, {1, 1}},
    {"tan", tenfold::tan, narrow::tan, mpfr_tan, {1, 3}},
    {"asin", tenfold::asin, narrow::asin, mpfr_asin, {2, 3}},
    {"acos", tenfold::acos, narrow::acos, mpfr_acos, {2, 3}},
    {"atan", tenfold::atan, std::atan, mpfr_atan, {1, 3}},
    {"sinh", tenfold::sinh, narrow::sinh, mpfr_sinh, {2, 3}},
    {"cosh", tenfold::cosh, narrow::cosh, mpfr_cosh, {2, 3}},
    {"tanh", tenfold::tanh, std::tanh, mpfr_tanh, {1, 3}},
    {"asinh", tenfold::asinh, std::asinh, mpfr_asinh, {2, 3}},
    {"acosh", tenfold::acosh, narrow::acosh, mpfr_acosh, {2, 3}},
    {"atanh", tenfold::atanh, narrow::atanh, mpfr_atanh, {2, 3}},
    {"erf", tenfold::erf, std::erf, mpfr_erf, {1, 3}},
    {"erfc", tenfold::erfc, narrow::erfc, mpfr_erfc, {2, 3}},
    {"erf_inv", tenfold::erf_inv, narrow::erf_inv, wide::erf_inv, {2, 3}},
    {"lgamma", tenfold::lgamma, narrow::lgamma, wide::lgamma, {4, 4}, &kInLgamma},
    {"digamma", tenfold::digamma, narrow::digamma, mpfr_digamma, {4, 4}, &kInDigamma},
};

struct BinaryRow {
  const char* name;
  Expr (*op)(const Input&, const Input&);
  double (*in_double)(double, double);
  wide::Binary in_mpfr;
  Bounds bounds;
};

const BinaryRow kBinary[] = {
    {"multiply", operator*, [](double x, double y) { return x * y; }, mpfr_mul, kRoundedOnce},
    {"divide", operator/, [](double x, double y) { return x / y; }, mpfr_div, kRoundedOnce},
    {"remainder", operator%, std::fmod, mpfr_fmod, kExact},
    {"pow", tenfold::pow, std::pow, mpfr_pow, {1, 1}},
    {"atan2", tenfold::atan2, std::atan2, mpfr_atan2, {1, 3}},
};

double bound_for(ElementType type, const Bounds& bounds) {
  if (type == F64) return bounds.f64;
  return type == F32 ? bounds.f32 : bounds.sixteen_bits;
}

Exception exception_for(const UnaryRow& row, ElementType type) {
  if (row.cancellation == nullptr || (type != F32 && type != F64)) return {};
  const double relative = bound_for(type, row.bounds) * accuracy::Grid(type).epsilon;
  const auto tolerance = [&row, relative](Number operand, Number) {
    const auto x = static_cast<double>(operand.real());
    if (!std::isfinite(x) || x >= 0) return Tolerance();
    return Tolerance{.absolute = relative * row.cancellation->term_size(x)};
  };
  return {row.cancellation->description, tolerance};
}

Promise promise_of(const UnaryRow& row, ElementType type) {
  const auto precise = [&row](Number x, Number) { return wide::evaluate(row.in_mpfr, x.real()); };
  return {row.name,
          type,
          [&row](const Expr& x) { return row.op(x); },
          type == F64 ? Reference::in_long_double(precise) : Reference::in_double(row.in_double),
          bound_for(type, row.bounds),
          exception_for(row, type)};
}

Promise promise_of(const BinaryRow& row, ElementType type) {
  const auto precise = [&row](Number x, Number y) {
    return wide::evaluate(row.in_mpfr, x.real(), y.real());
  };
  return {row.name, type, [&row](const Expr& x, const Expr& y) { return row.op(x, y); },
          type == F64 ? Reference::in_long_double(precise) : Reference::in_double(row.in_double),
          bound_for(type, row.bounds)};
}

Promise conversion(ElementType from, ElementType to) {
  return {"to_" + to_string(to), from, [to](const Expr& x) { return convert(x, to); },
          Reference::in_double([](double x) { return x; }), bound_for(to, kRoundedOnce)};
}

}  // namespace

std::vector<Promise> real_promises() {
  std::vector<Promise> promises;
  for (const ElementType type : {F16, BF16, F32, F64}) {
    for (const UnaryRow& row : kUnary) promises.push_back(promise_of(row, type));
    for (const BinaryRow& row : kBinary) promises.push_back(promise_of(row, type));
    for (const ElementType target : {F16, BF16}) {
      if (target != type) promises.push_back(conversion(type, target));
    }
  }
  return promises;
}

}  // namespace tenfold::references
