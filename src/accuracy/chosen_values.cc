#include <algorithm>
#include <cmath>
#include <numbers>

#include "accuracy/values.h"
#include "ir/element_type.h"

namespace tenfold::accuracy {
namespace {

constexpr Real kHalfPi = std::numbers::pi_v<Real> / 2;

std::vector<Real> integer_magnitudes(ElementType type) {
  std::vector<Real> values;
  for (int exponent = 0; exponent <= info(type).bits; ++exponent) {
    const Real power = std::ldexp(Real{1}, exponent);
    values.insert(values.end(), {power - 1, power, power + 1});
  }
  return values;
}

/// Where results overflow, underflow, have a zero or a pole, or change their formula.
std::vector<Real> landmarks(const Grid& grid) {
  std::vector<Real> values = {0x1.f37c8ap+95, 0x1.6ac5b262ca1ffp+849};  // closest to k pi/2
  for (const Real limit : {grid.least_ulp, grid.least_normal, grid.epsilon, grid.greatest}) {
    values.insert(values.end(), {limit, 1 / limit, std::sqrt(limit), std::cbrt(limit)});
    for (const Real near : {limit / 2, limit, limit * 2}) {
      values.insert(values.end(), {std::abs(std::log(near)), std::abs(std::log2(near))});
    }
  }
  for (int k = 1; k <= 16; ++k) {
    values.insert(values.end(), {k * kHalfPi / 2, std::ldexp(kHalfPi, 2 * k), k / Real{4}});
  }
  return values;
}

std::vector<Real> float_magnitudes(ElementType type, int parts) {
  const Grid grid(type);
  std::vector<Real> values = {0, grid.least_ulp, 1, 3, grid.greatest, HUGE_VALL};
  if (parts > 2) return values;

  const Real epsilon = grid.epsilon;
  values.insert(values.end(), {grid.least_normal - grid.least_ulp, grid.least_normal, epsilon, 0.5,
                               1 - epsilon / 2, 1 + epsilon, kHalfPi, 2, 2.5, 2 * kHalfPi,
                               std::log(grid.greatest), 1 / epsilon + 1, std::sqrt(grid.greatest)});
  if (parts > 1) return values;

  for (const Real landmark : landmarks(grid)) {
    for (int steps = -2; steps <= 2; ++steps) {
      values.push_back(std::abs(landmark + steps * grid.ulp_at(landmark)));
    }
  }
  return values;
}

}  // namespace

std::vector<Real> chosen_values(ElementType type, int parts) {
  std::vector<Real> values;
  for (const Real magnitude :
       is_float(type) ? float_magnitudes(type, parts) : integer_magnitudes(type)) {
    for (const Real value : {magnitude, -magnitude}) {
      const Real rounded = number_at(scalar_of(type, value), 0).real();
      const auto is_same = [&](Real other) {
        return other == rounded && std::signbit(other) == std::signbit(rounded);
      };
      if (!std::isnan(rounded) && std::ranges::none_of(values, is_same)) values.push_back(rounded);
    }
  }
  if (is_float(type)) values.push_back(NAN);
  return values;
}

}  // namespace tenfold::accuracy
