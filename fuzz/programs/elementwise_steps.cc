// The elementwise ops whose results are exact, or rounded in only one way.

#include <algorithm>
#include <bit>

#include "ir/op_info.h"
#include "passes/arrays.h"
#include "programs/steps.h"
#include "support/numbers.h"

namespace tenfold::fuzz {
namespace {

Op any_op_for(Scope& s, ElementType type, std::vector<Op> ops) {
  std::erase_if(ops, [&](Op op) { return !accepts(op, type); });
  return ops.empty() ? Op::Copy : s.choose.among(ops);
}

Term partner(Scope& s, Term x) {
  if (!s.choose.one_in(4)) return s.array(x.shape());
  const Contents scalar = special_scalar(s.choose, x.type());
  return {s.b.broadcast(s.b.constant(scalar.literal), x.dims()), scalar.bound};
}

void unary(Scope& s) {
  using enum Op;
  const Term x = s.any();
  const Op op =
      is_complex(x.type())
          ? s.choose.among({Negate, Real, Imag})
          : any_op_for(s, x.type(),
                       {Negate, Abs, Sign, Floor, Ceil, RoundNearestAfz, RoundNearestEven, Sqrt,
                        IsFinite, Not, PopulationCount, CountLeadingZeros, Real, Imag});
  s.keep(s.b.op(op, {x.value}), op == Sqrt ? kWild : std::max(x.bound, 1.0));
}

Term multiply(Scope& s, Term x, Term y) {
  if (is_complex(x.type()) || (exact_limit(x.type()) > 0 && s.choose.one_in(2))) {
    x = s.tame(x, 40);
    y = s.tame(y, 3);
  }
  const Value product = s.b.op(Op::Multiply, {x.value, y.value});
  const double bound = x.bound * y.bound * (is_complex(x.type()) ? 2 : 1);
  return bound <= exact_limit(x.type()) ? s.keep(product, bound) : s.keep(s.fence(product));
}

void arithmetic(Scope& s) {
  add_arithmetic(s, s.any());
}

void binary(Scope& s) {
  using enum Op;
  const Term x = s.any();
  const Op op = is_complex(x.type())
                    ? Subtract
                    : any_op_for(s, x.type(),
                                 {Divide, Remainder, And, Or, Xor, ShiftLeft, ShiftRightArithmetic,
                                  ShiftRightLogical, MultiplyHigh, NextAfter,
                                  is_float(x.type()) ? Divide : Power});
  const Value result = s.b.op(op, {x.value, partner(s, x).value});
  s.keep(op == Divide ? s.fence(result) : result);
}

Value comparison(Scope& s, Term x) {
  const Term y = partner(s, x);
  if (is_float(x.type()) && s.choose.one_in(5)) {
    const Value left = s.with_one_nan(x).value;
    return s.b.compare(Comparison(s.choose.below(6)), left, s.with_one_nan(y).value, true);
  }
  return s.b.compare(Comparison(s.choose.below(is_complex(x.type()) ? 2 : 6)), x.value, y.value);
}

void compare(Scope& s) {
  s.keep(comparison(s, s.any()));
}

void select(Scope& s) {
  const Term x = s.any();
  const Term y = partner(s, x);
  Value condition =
      s.choose.one_in(2) ? comparison(s, x) : s.array({ElementType::Pred, x.dims()}).value;
  if (s.choose.one_in(8)) condition = s.b.op(Op::Not, {condition});
  s.keep(s.b.select(condition, x.value, y.value), std::max(x.bound, y.bound));
}

void clamp(Scope& s) {
  const Term x = s.any();
  const Term low = partner(s, x);
  const Term high = partner(s, x);
  s.keep(s.b.op(Op::Clamp, {low.value, x.value, high.value}),
         std::max({low.bound, x.bound, high.bound}));
}

void convert(Scope& s) {
  const Term x = s.any();
  const Term converted = s.convert(x, any_type(s.choose));
  s.keep(converted.value, converted.bound);
}

void bitcast_convert(Scope& s) {
  const Term x = s.with_one_nan(s.any());
  const ElementType type = any_type(s.choose);
  if (x.type() == ElementType::Pred || type == ElementType::Pred ||
      is_complex(x.type()) != is_complex(type))
    return;
  const int from = bit_width(x.type());
  const int to = bit_width(type);
  if (from != to && !std::has_single_bit(static_cast<unsigned>(from * to))) return;
  if (from >= to && x.shape().element_count() * (from / to) > 8 * s.most_elements()) return;
  const Value source =
      from >= to ? x.value
                 : s.without_nan(s.array({x.type(), joined(x.dims(), {to / from})})).value;
  s.keep(s.b.bitcast_convert(source, type));
}

void complex(Scope& s) {
  const Term any = s.any();
  const Term real = s.convert(any, s.choose.among({ElementType::F32, ElementType::F64}));
  const Term imaginary = s.array(real.shape());
  s.keep(s.b.op(Op::Complex, {real.value, imaginary.value}), std::max(real.bound, imaginary.bound));
}

void reduce_precision(Scope& s) {
  const Term x = s.with_one_nan(s.any());
  if (!is_float(x.type())) return;
  s.keep(s.b.op(Op::ReducePrecision, {x.value},
                {{Attr::ExponentBits, s.choose.between(1, 11)},
                 {Attr::MantissaBits, s.choose.between(0, 24)}}));
}

void multiply_add(Scope& s) {
  const Term x = s.any();
  if (x.type() != ElementType::F32 && x.type() != ElementType::F64) return;
  s.keep(s.b.op(Op::MultiplyAdd, {x.value, s.array(x.shape()).value, s.array(x.shape()).value}));
}

/// Of a small whole number, such a function is nowhere near where it would round differently.
void rounded_function(Scope& s) {
  using enum Op;
  const Term any = s.any();
  const Term x = s.tame(s.convert(any, s.choose.among({ElementType::F32, ElementType::F64})), 3);
  const Value y = s.b.op(
      s.choose.among({Exp, Tanh, Sin, Cos, Log, Logistic, Erf, Rsqrt, Expm1, Atan}), {x.value});
  s.keep(s.b.op(Floor, {s.b.op(Add, {y, s.b.full_like(y, 0.37)})}), 21);
}

/// On integers whose range the compiler knows, so that it may decide ops by that.
void index_arithmetic(Scope& s) {
  using enum Op;
  const Dims dims = s.choose.one_in(2) ? Dims() : Dims{any_size(s.choose, 40)};
  Value x = s.indices({index_type(s.choose), dims}, s.choose.among({3, 10, 200}));
  const auto number = [&] {
    const int64_t value = s.choose.among({0, 1, 2, 3, 7, -1, -4, 64, 127, 255});
    return passes::integers(s.b, x.shape(), value);
  };
  for (int64_t left = s.choose.between(1, 5); left > 0; --left) {
    const Op op = s.choose.among({Add, Subtract, Multiply, Divide, Remainder, Maximum, Minimum, And,
                                  Or, ShiftLeft, ShiftRightLogical, ShiftRightArithmetic, Select,
                                  Select, Convert, Negate, Abs, Sign});
    if (op == Convert) {
      x = s.b.convert(x, index_type(s.choose));
    } else if (op == Select) {
      const auto direction = static_cast<Comparison>(s.choose.below(6));
      const Value holds = s.b.compare(direction, x, number());
      x = s.b.select(holds, x, number());
    } else if (info(op).arity == 1) {
      x = s.b.op(op, {x});
    } else {
      x = s.choose.one_in(4) ? s.b.op(op, {number(), x}) : s.b.op(op, {x, number()});
    }
  }
  s.keep(x);
}

constexpr Step kSteps[] = {{index_arithmetic, 3},
                           {arithmetic, 22},
                           {unary, 6},
                           {binary, 7},
                           {compare, 3},
                           {select, 6},
                           {clamp, 1},
                           {convert, 6},
                           {bitcast_convert, 2},
                           {complex, 1},
                           {reduce_precision, 1},
                           {multiply_add, 1},
                           {rounded_function, 3}};

}  // namespace

Term add_arithmetic(Scope& s, Term x) {
  Term y = partner(s, x);
  if (s.choose.one_in(3)) std::swap(x, y);
  const Op op = any_op_for(
      s, x.type(),
      {Op::Add, Op::Multiply, Op::Add, Op::Subtract, Op::Multiply, Op::Maximum, Op::Minimum});
  if (op == Op::Multiply) return multiply(s, x, y);
  return s.keep(s.b.op(op, {x.value, y.value}), x.bound + y.bound);
}

std::span<const Step> elementwise_steps() {
  return kSteps;
}

}  // namespace tenfold::fuzz
