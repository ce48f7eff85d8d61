#include "formats/expansions.h"

#include <algorithm>
#include <numbers>

#include "ir/element_type.h"
#include "ir/host_calls.h"

namespace tenfold {
namespace {

/// Doubles strictly between 0 and 1.
Value unit_interval(GraphBuilder& builder, Value bits) {
  const Value top = builder.op(Op::ShiftRightLogical, {bits, builder.full_like(bits, 12)});
  const Value whole = builder.convert(top, ElementType::F64);
  const Value centred = builder.op(Op::Add, {whole, builder.full_like(whole, 0.5)});
  return builder.op(Op::Multiply, {centred, builder.full_like(whole, 0x1p-52)});
}

/// offset + scale * x, in the type of x.
Value affine(GraphBuilder& builder, Value offset, Value scale, Value x) {
  const Value scaled = builder.op(Op::Multiply, {builder.convert(scale, x.type()), x});
  return builder.op(Op::Add, {builder.convert(offset, x.type()), scaled});
}

Value uniform(GraphBuilder& builder, Value low, Value high, Value bits) {
  const ElementType wide = is_float(low.type()) ? ElementType::F64 : ElementType::S64;
  const Value start = builder.convert(low, wide);
  const Value range = builder.op(Op::Subtract, {builder.convert(high, wide), start});
  if (!is_float(low.type())) {
    const Value step = builder.op(Op::Remainder, {bits, builder.convert(range, bits.type())});
    return builder.convert(builder.op(Op::Add, {start, builder.convert(step, wide)}), low.type());
  }
  const Value exact = affine(builder, start, range, unit_interval(builder, bits));
  const Value rounded = builder.convert(exact, low.type());
  return builder.select(builder.compare(Comparison::Lt, rounded, high), rounded, low);
}

Value normal(GraphBuilder& builder, Value mean, Value deviation, Value bits) {
  const Value unit = unit_interval(builder, bits);
  const Value centred =
      affine(builder, builder.full_like(unit, -1), builder.full_like(unit, 2), unit);
  const Value standard = builder.op(Op::Multiply, {builder.op(Op::ErfInv, {centred}),
                                                   builder.full_like(unit, std::numbers::sqrt2)});
  return builder.convert(affine(builder, mean, deviation, standard), mean.type());
}

struct BuiltinTarget {
  std::string_view name;
  Op op;
};

// Copy stands for the operands themselves, and Constant for memory that nothing has written yet.
constexpr BuiltinTarget kBuiltinTargets[] = {
    {"AllocateBuffer", Op::Constant},
    {"CreateBuffer", Op::Constant},
    {"Pin", Op::Copy},
    {"ProductOfElementaryHouseholderReflectors", Op::HouseholderProduct},
    {"Qr", Op::Qr},
    {"Sharding", Op::Copy},
    {"Unpin", Op::Copy},
    {"cpu_digamma_ffi", Op::Digamma},
    {"cpu_lgamma_ffi", Op::Lgamma},
};

}  // namespace

// The op has no state, yet must give other numbers each time, so it asks the host for a seed.
Value add_rng(GraphBuilder& builder, Distribution distribution, Value a, Value b,
              const Dims& dims) {
  const Attributes call = {{Attr::Target, std::string(kFreshSeedTarget)}, {Attr::SideEffect, true}};
  const Value state = builder.add(Op::CustomCall, {}, call, {}, {Shape(ElementType::U64, {2})})[0];
  const Value bits = builder.add(Op::RngBitGenerator, {state}, {}, {},
                                 {state.shape(), Shape(ElementType::U64, dims)})[1];
  const auto draw = distribution == Distribution::Normal ? normal : uniform;
  const Value first = builder.broadcast(a, dims);
  return draw(builder, first, builder.broadcast(b, dims), bits);
}

std::optional<Values> add_builtin_call(GraphBuilder& builder, std::string_view target,
                                       const Values& operands, std::span<const Shape> results) {
  const auto* row = std::ranges::find(kBuiltinTargets, target, &BuiltinTarget::name);
  if (row == std::end(kBuiltinTargets)) return std::nullopt;
  if (row->op == Op::Copy) return operands;
  if (row->op != Op::Constant) return builder.add(row->op, operands);
  Values zeros;
  for (const Shape& shape : results) zeros.push_back(builder.full(shape, 0));
  return zeros;
}

}  // namespace tenfold
