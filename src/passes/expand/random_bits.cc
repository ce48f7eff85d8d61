// The counter-based generators of Salmon et al., "Parallel random numbers: as easy as 1, 2, 3"
// (2011). Counters and outputs are laid out so that the bits equal those of XLA's CPU back end.

#include <algorithm>
#include <array>

#include "ir/element_type.h"
#include "passes/arrays.h"
#include "passes/rules.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

using Words = std::array<Value, 2>;  // The low and the high half of a u64.

struct Generated {
  Values state;  ///< Scalars.
  Value bits;    ///< u32 or u64, in the result's dimensions.
};

Words split(Rewriter& b, Value x) {
  return {b.convert(x, ElementType::U32),
          b.convert(with_integer(b, Op::ShiftRightLogical, x, 32), ElementType::U32)};
}

Value join(Rewriter& b, Value low, Value high) {
  const Value shifted = with_integer(b, Op::ShiftLeft, b.convert(high, ElementType::U64), 32);
  return b.op(Op::Or, {b.convert(low, ElementType::U64), shifted});
}

// first, first + 1, ... in row-major order.
Value counters(Rewriter& b, Value first, const Dims& dims) {
  const Value offsets = b.reshape(b.iota({ElementType::U64, {product(dims)}}, 0), dims);
  return b.op(Op::Add, {b.broadcast(first, dims), offsets});
}

// Threefry-2x32 with 20 rounds.
Words threefry(Rewriter& b, Value key, Value counter) {
  constexpr int kRotations[2][4] = {{13, 15, 26, 6}, {17, 29, 16, 24}};
  constexpr int64_t kParity = 0x1BD11BDA;
  const auto [key0, key1] = split(b, key);
  const Value keys[] = {key0, key1, with_integer(b, Op::Xor, b.op(Op::Xor, {key0, key1}), kParity)};

  Words x = split(b, counter);
  const auto inject = [&](int n) {
    const Value numbered = with_integer(b, Op::Add, keys[(n + 1) % 3], n);
    x[0] = b.op(Op::Add, {x[0], b.broadcast(keys[n % 3], counter.dims())});
    x[1] = b.op(Op::Add, {x[1], b.broadcast(numbered, counter.dims())});
  };
  inject(0);
  for (int group = 0; group < 5; ++group) {
    for (int rotation : kRotations[group % 2]) {
      x[0] = b.op(Op::Add, {x[0], x[1]});
      const Value rotated =
          b.op(Op::Or, {with_integer(b, Op::ShiftLeft, x[1], rotation),
                        with_integer(b, Op::ShiftRightLogical, x[1], 32 - rotation)});
      x[1] = b.op(Op::Xor, {x[0], rotated});
    }
    inject(group + 1);
  }
  return x;
}

// The first axis of even size, or else the first of the longest.
int64_t axis_to_halve(const Dims& dims) {
  const auto even = std::ranges::find_if(dims, [](int64_t size) { return size % 2 == 0; });
  return (even != dims.end() ? even : std::ranges::max_element(dims)) - dims.begin();
}

// The state is the key and the counter.
Generated generate_threefry(Rewriter& b, Values state, const Shape& shape) {
  const bool wide = byte_width(shape.type()) == 8;
  const Dims dims = shape.rank() == 0 ? Dims{1} : shape.dims();
  const int64_t axis = axis_to_halve(dims);
  Dims blocks = dims;
  if (!wide) blocks[axis] = ceil_div(dims[axis], 2);

  const auto [first, second] = threefry(b, state[0], counters(b, state[1], blocks));
  const Value bits =
      wide ? join(b, first, second) : interleave(b, {first, second}, axis, dims[axis]);
  state[1] = with_integer(b, Op::Add, state[1], product(blocks));
  return {state, b.reshape(bits, shape.dims())};
}

// Philox-4x32 with 10 rounds.
Values philox(Rewriter& b, Value key, Value counter_low, Value counter_high) {
  constexpr int64_t kMultipliers[] = {0xD2511F53, 0xCD9E8D57};
  constexpr int64_t kKeySteps[] = {0x9E3779B9, 0xBB67AE85};
  const Words keys = split(b, key);
  const Words low = split(b, counter_low);
  const Words high = split(b, counter_high);

  Values x = {low[0], low[1], high[0], high[1]};
  for (int64_t round = 0; round < 10; ++round) {
    Values next;
    for (size_t half = 0; half < 2; ++half) {
      const Value factor = x[2 * (1 - half)];
      const int64_t multiplier = kMultipliers[1 - half];
      const Value round_key = with_integer(b, Op::Add, keys[half], round * kKeySteps[half]);
      const Value mask = b.op(Op::Xor, {x[2 * half + 1], b.broadcast(round_key, factor.dims())});
      next.push_back(b.op(Op::Xor, {with_integer(b, Op::MultiplyHigh, factor, multiplier), mask}));
      next.push_back(with_integer(b, Op::Multiply, factor, multiplier));
    }
    x = std::move(next);
  }
  return x;
}

// The high half of a 128-bit counter whose low half went from `low` to `new_low`.
Value carry_into(Rewriter& b, Value high, Value low, Value new_low) {
  const Value wrapped = b.compare(Comparison::Lt, new_low, b.broadcast(low, new_low.dims()));
  return b.op(Op::Add, {b.broadcast(high, new_low.dims()), b.convert(wrapped, ElementType::U64)});
}

// The state is the key and the two halves of the counter. In a state of two words, the key
// doubles as the high half.
Generated generate_philox(Rewriter& b, Values state, const Shape& shape) {
  const bool wide = byte_width(shape.type()) == 8;
  const int64_t count = shape.element_count();
  const int64_t blocks = ceil_div(count, wide ? 2 : 4);
  const Value low = state[1];
  const Value high = state.size() > 2 ? state[2] : state[0];

  const Value lows = counters(b, low, {blocks});
  Values lanes = philox(b, state[0], lows, carry_into(b, high, low, lows));
  if (wide) lanes = {join(b, lanes[0], lanes[1]), join(b, lanes[2], lanes[3])};
  state[1] = with_integer(b, Op::Add, low, blocks);
  if (state.size() > 2) state[2] = carry_into(b, high, low, state[1]);
  return {state, b.reshape(interleave(b, lanes, 0, count), shape.dims())};
}

Replacement expand_random_bits(Rewriter& b, const Node& node) {
  const Value given = node.operands[0];
  Values state;
  for (int64_t i = 0; i < given.dims()[0]; ++i) state.push_back(take(b, given, 0, i));

  const Shape& shape = node.shapes[1];
  const Generated generated =
      node.attributes.choice<RngAlgorithm>(Attr::Algorithm) == RngAlgorithm::ThreeFry
          ? generate_threefry(b, state, shape)
          : generate_philox(b, state, shape);
  // Narrow types keep the low bits of a u32.
  const std::optional<ElementType> word = unsigned_type_of_bits(bit_width(shape.type()));
  const Value bits = b.convert(generated.bits, word.value_or(shape.type()));
  return Values{stack(b, generated.state, 0), b.bitcast_convert(bits, shape.type())};
}

constexpr Rule kRandomBitsRules[] = {
    {"expand-random-bits", Op::RngBitGenerator, expand_random_bits}};

}  // namespace

Rules random_bits_rules() {
  return kRandomBitsRules;
}

}  // namespace tenfold::passes
