// The CHLO ops that are not simply one of our elementwise ops.

#include <algorithm>
#include <limits>

#include "formats/stablehlo/import/handlers.h"
#include "ir/element_type.h"
#include "ir/elements.h"
#include "support/numbers.h"

namespace tenfold::mlir {
namespace {

/// As in NumPy, unless broadcast_dimensions says where the axes of the lesser operand go.
Values broadcast_together(const Site& site) {
  Values operands = site.arrays();
  int64_t rank = 0;
  for (const Value x : operands) rank = std::max(rank, x.rank());
  const Dims listed = site.integers("broadcast_dimensions");
  const auto axes_of = [&](Value x) {
    const bool is_listed = x.rank() < rank && std::ssize(listed) == x.rank();
    return is_listed ? listed : sequence(x.rank(), rank - x.rank());
  };
  Dims dims(rank, 1);
  for (const Value x : operands) {
    const Dims axes = axes_of(x);
    for (int64_t i = 0; i < x.rank(); ++i) {
      if (x.dims()[i] != 1 && axes[i] >= 0 && axes[i] < rank) dims[axes[i]] = x.dims()[i];
    }
  }
  for (Value& x : operands) x = site.builder().broadcast(x, dims, axes_of(x));
  return operands;
}

template <Op Which>
Bundles broadcasting(const Site& site) {
  return add_op(site, Which, broadcast_together(site),
                Which == Op::Compare ? compare_attributes(site) : Attributes());
}

Bundles import_constant_like(const Site& site) {
  const Value like = site.operand(0);
  const Attribute& value = site.attribute("value");
  if (value.kind == Attribute::Kind::Float) return one(site.builder().full_like(like, value.real));
  const Literal scalar = full_integer(Shape::scalar(ElementType::S64), site.integer("value"));
  const Value converted = site.builder().convert(site.builder().constant(scalar), like.type());
  return one(site.builder().broadcast(converted, like.dims()));
}

Bundles import_conjugate(const Site& site) {
  GraphBuilder& builder = site.builder();
  const Value z = site.operand(0);
  if (!is_complex(z.type())) return one(z);
  const Value negated = builder.op(Op::Negate, {builder.op(Op::Imag, {z})});
  return one(builder.op(Op::Complex, {builder.op(Op::Real, {z}), negated}));
}

/// The real part of (x + iy)^2 is taken as (x - y)(x + y), which does not cancel. It is 0 where
/// |x| = |y| is finite, even if one factor overflows.
Bundles import_square(const Site& site) {
  GraphBuilder& builder = site.builder();
  const Value z = site.operand(0);
  if (!is_complex(z.type())) return one(builder.op(Op::Multiply, {z, z}));
  const Value x = builder.op(Op::Real, {z});
  const Value y = builder.op(Op::Imag, {z});
  const Value is_diagonal =
      builder.compare(Comparison::Eq, builder.op(Op::Abs, {x}), builder.op(Op::Abs, {y}));
  const Value vanishes = builder.op(Op::And, {is_diagonal, builder.op(Op::IsFinite, {x})});
  const Value real =
      builder.op(Op::Multiply, {builder.op(Op::Subtract, {x, y}), builder.op(Op::Add, {x, y})});
  const Value imaginary =
      builder.op(Op::Multiply, {builder.op(Op::Multiply, {x, y}), builder.full_like(x, 2)});
  return one(builder.op(Op::Complex,
                        {builder.select(vanishes, builder.full_like(x, 0), real), imaginary}));
}

/// A sign of 0 stands for either.
template <int Sign>
Bundles is_infinite(const Site& site) {
  GraphBuilder& builder = site.builder();
  Value x = site.operand(0);
  x = builder.convert(x, accumulator_type(x.type()));  // a narrow type may have no infinity
  if (Sign <= 0) x = builder.op(Sign == 0 ? Op::Abs : Op::Negate, {x});
  const Value infinity = builder.full_like(x, std::numeric_limits<double>::infinity());
  return one(builder.compare(Comparison::Eq, x, infinity));
}

Bundles import_top_k(const Site& site) {
  return add_op(site, Op::TopK, site.arrays(),
                {{Attr::Count, site.integer("k")}, {Attr::Largest, true}});
}

constexpr Handler kChloHandlers[] = {
    {"chlo.broadcast_add", broadcasting<Op::Add>},
    {"chlo.broadcast_and", broadcasting<Op::And>},
    {"chlo.broadcast_atan2", broadcasting<Op::Atan2>},
    {"chlo.broadcast_compare", broadcasting<Op::Compare>},
    {"chlo.broadcast_complex", broadcasting<Op::Complex>},
    {"chlo.broadcast_divide", broadcasting<Op::Divide>},
    {"chlo.broadcast_maximum", broadcasting<Op::Maximum>},
    {"chlo.broadcast_minimum", broadcasting<Op::Minimum>},
    {"chlo.broadcast_multiply", broadcasting<Op::Multiply>},
    {"chlo.broadcast_next_after", broadcasting<Op::NextAfter>},
    {"chlo.broadcast_or", broadcasting<Op::Or>},
    {"chlo.broadcast_polygamma", broadcasting<Op::Polygamma>},
    {"chlo.broadcast_power", broadcasting<Op::Power>},
    {"chlo.broadcast_remainder", broadcasting<Op::Remainder>},
    {"chlo.broadcast_select", broadcasting<Op::Select>},
    {"chlo.broadcast_shift_left", broadcasting<Op::ShiftLeft>},
    {"chlo.broadcast_shift_right_arithmetic", broadcasting<Op::ShiftRightArithmetic>},
    {"chlo.broadcast_shift_right_logical", broadcasting<Op::ShiftRightLogical>},
    {"chlo.broadcast_subtract", broadcasting<Op::Subtract>},
    {"chlo.broadcast_xor", broadcasting<Op::Xor>},
    {"chlo.broadcast_zeta", broadcasting<Op::Zeta>},
    {"chlo.conj", import_conjugate},
    {"chlo.constant", import_constant},
    {"chlo.constant_like", import_constant_like},
    {"chlo.is_inf", is_infinite<0>},
    {"chlo.is_neg_inf", is_infinite<-1>},
    {"chlo.is_pos_inf", is_infinite<1>},
    {"chlo.square", import_square},
    {"chlo.top_k", import_top_k},
};

}  // namespace

std::span<const Handler> chlo_handlers() {
  return kChloHandlers;
}

}  // namespace tenfold::mlir
