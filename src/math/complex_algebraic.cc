// Complex arithmetic and roots.
#include <cmath>

#include "math/complex_parts.h"
#include "math/power.h"
#include "math/real.h"

namespace tenfold::math {
namespace {

Complex scaled(const Complex& z, Value factor) {
  return {z.re * factor, z.im * factor};
}

// ab + cd with one large rounding error. A zero has the sign that the plain sum gives.
Value sum_of_products(Value a, Value b, Value c, Value d) {
  const Pair sum = exact_product(a, b) + exact_product(c, d);
  return select(equal(sum.low, 0.0), sum.high, sum.rounded());
}

// For operands whose squares are safe in f64, as those of all f32 numbers are.
Complex moderate_quotient(const Complex& z, const Complex& w) {
  const auto dot = [](Value a, Value b, Value c, Value d) {
    if (is_f32(a)) return multiply_add(widen(a), widen(b), widen(c) * widen(d));
    return sum_of_products(a, b, c, d);
  };
  const Value norm = dot(w.re, w.re, w.im, w.im);
  const Scalar type = z.re.type().scalar;
  return {convert(dot(z.re, w.re, z.im, w.im) / norm, type),
          convert(dot(z.im, w.re, -z.re, w.im) / norm, type)};
}

// The direction of an infinite number, with parts of 0 and 1.
Complex direction(const Complex& z) {
  const auto part = [](Value x) {
    return copy_sign(select(is_infinite(x), constant_like(x, 1), 0.0), x);
  };
  return {part(z.re), part(z.im)};
}

Complex any_quotient(const Complex& z, const Complex& w) {
  const Value z_scale = scale_for_squares(z.re, z.im);
  const Value w_scale = scale_for_squares(w.re, w.im);
  const Value z_is_infinite = is_infinite(z);
  const Value w_is_infinite = is_infinite(w);
  const Complex quotient =
      moderate_quotient(choose(z_is_infinite, direction(z), scaled(z, z_scale)),
                        choose(w_is_infinite, direction(w), scaled(w, w_scale)));

  // The ratio of the scales may be out of range, so its root is applied twice.
  const Value limit = select(w_is_infinite, 0.0, sqrt(w_scale) / sqrt(z_scale));
  const Value root = select(z_is_infinite, limit * INFINITY, limit);
  return choose(is_zero(w), scaled(z, copy_sign(INFINITY, w.re)),
                scaled(scaled(quotient, root), root));
}

// Not fused, so that a number times its conjugate is real.
Complex schoolbook_product(const Complex& a, const Complex& b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

// For finite operands, of which no partial product then overflows.
Complex rescaled_product(const Complex& z, const Complex& w) {
  const auto scale_of = [](const Complex& u) { return min(scale_for_squares(u.re, u.im), 1.0); };
  const Complex a = scaled(z, scale_of(z));
  const Complex b = scaled(w, scale_of(w));
  const Complex product = {sum_of_products(a.re, b.re, -a.im, b.im),
                           sum_of_products(a.re, b.im, a.im, b.re)};
  return scaled(scaled(product, 1.0 / scale_of(z)), 1.0 / scale_of(w));
}

Value is_extreme(const Complex& z) {
  const Value size = abs(z.re) + abs(z.im);
  return is_f32(size) ? is_outside(size, 0x1p-149, INFINITY) : is_outside(size, 0x1p-400, 0x1p400);
}

Complex sqrt_f64(const Complex& z) {
  const Value scale = scale_for_squares(z.re, z.im);
  const Complex safe = scaled(z, scale);
  const Value larger =
      sqrt(0.5 * (abs(safe.re) + hypot(safe.re, safe.im))) * scale_for_squares(z.re, z.im, -0.5);
  const Value smaller = select(is_zero(z), 0.0, abs(z.im) / (larger + larger));
  const Complex root = choose(z.re < 0.0, {smaller, larger}, {larger, smaller});
  return choose(is_infinite(z.im), {abs(z.im), z.im}, {root.re, copy_sign(root.im, z.im)});
}

}  // namespace

Complex operator+(const Complex& a, const Complex& b) {
  return {a.re + b.re, a.im + b.im};
}

Complex operator-(const Complex& a, const Complex& b) {
  return {a.re - b.re, a.im - b.im};
}

Complex operator-(const Complex& z) {
  return {-z.re, -z.im};
}

Complex operator*(const Complex& a, const Complex& b) {
  const auto is_rare = [](const Values& in) { return ~is_finite(in[4] + in[5]); };
  const auto careful = [](const Values& in) {
    const Complex product =
        call_in_f64("complex.multiply", {in[0], in[1]}, {in[2], in[3]}, rescaled_product);
    const Value overflowed =
        is_finite(in[0]) & is_finite(in[1]) & is_finite(in[2]) & is_finite(in[3]);
    return Values{select(overflowed & ~is_finite(in[4]), product.re, in[4]),
                  select(overflowed & ~is_finite(in[5]), product.im, in[5])};
  };
  const Complex usual = schoolbook_product(a, b);
  const Values parts = with_equal_lanes({a.re, a.im, b.re, b.im, usual.re, usual.im});
  const Values result =
      patch({parts[4], parts[5]}, parts, {"complex.multiply.rare", is_rare, careful});
  return {result[0], result[1]};
}

Complex operator/(const Complex& a, const Complex& b) {
  const auto is_rare = [](const Values& in) {
    const Complex dividend = {in[0], in[1]};
    return (is_extreme(dividend) & ~is_zero(dividend)) | is_extreme({in[2], in[3]});
  };
  const auto careful = [](const Values& in) {
    const Complex q = call_in_f64("complex.divide", {in[0], in[1]}, {in[2], in[3]}, any_quotient);
    return Values{q.re, q.im};
  };
  const Values parts = with_equal_lanes({a.re, a.im, b.re, b.im});
  const Complex usual = moderate_quotient({parts[0], parts[1]}, {parts[2], parts[3]});
  const Values result =
      patch({usual.re, usual.im}, parts, {"complex.divide.rare", is_rare, careful});
  return {result[0], result[1]};
}

Complex sign(const Complex& z) {
  if (is_f32(z.re)) {
    return call_in_f64("complex.sign", z, [](const Complex& u) {
      return scaled(u, select(is_infinite(u), 0.0, rsqrt_for_f32(u.re * u.re + u.im * u.im)));
    });
  }
  return call_in_f64("complex.sign", z, [](const Complex& u) {
    const Complex safe = scaled(u, scale_for_squares(u.re, u.im));
    const Value length = hypot(safe.re, safe.im);
    return choose(is_zero(u), u, {safe.re / length, safe.im / length});
  });
}

Complex sqrt(const Complex& z) {
  return call_in_f64("complex.sqrt", z, sqrt_f64);
}

Complex rsqrt(const Complex& z) {
  return call_in_f64("complex.rsqrt", z, [](const Complex& u) {
    return Complex{constant_like(u.re, 1), constant_like(u.re, 0)} / sqrt(u);
  });
}

Complex cbrt(const Complex& z) {
  return call_in_f64("complex.cbrt", z, [](const Complex& u) {
    const Value scale = scale_for_squares(u.re, u.im);
    const Value radius = cbrt(hypot(u.re * scale, u.im * scale)) / cbrt(scale);
    const Value angle = atan2(u.im, u.re) / 3.0;
    return Complex{radius * cos(angle), absorbing_product(radius, sin(angle))};
  });
}

}  // namespace tenfold::math
