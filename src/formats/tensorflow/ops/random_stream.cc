#include "formats/tensorflow/ops/random_stream.h"

#include <numbers>

#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

using enum ElementType;

/// The four u32 words of the block at each of an array of counters. rng-bit-generator gives the
/// same words, but only for counters that follow one another.
Exprs philox_blocks(const RandomStream& stream) {
  constexpr uint32_t kMultipliers[] = {0xD2511F53, 0xCD9E8D57};
  constexpr uint32_t kKeySteps[] = {0x9E3779B9, 0xBB67AE85};
  const auto half = [](const Expr& x, int which) { return convert(x >> (32 * which), U32); };
  Exprs x = {half(stream.counter_low, 0), half(stream.counter_low, 1), half(stream.counter_high, 0),
             half(stream.counter_high, 1)};
  for (uint32_t round = 0; round < 10; ++round) {
    const auto key = [&](int which) { return half(stream.key, which) + round * kKeySteps[which]; };
    x = {multiply_high(x[2], kMultipliers[1]) ^ x[1] ^ key(0), x[2] * kMultipliers[1],
         multiply_high(x[0], kMultipliers[0]) ^ x[3] ^ key(1), x[0] * kMultipliers[0]};
  }
  return x;
}

/// The low bits of each integer, as the fraction of a float in [0, 1).
Expr fraction_from(const Expr& bits, ElementType type) {
  const TypeInfo& format = info(type);
  const uint64_t mask = (uint64_t{1} << format.mantissa_bits) - 1;
  const Expr one_to_two = convert(bits & mask, unsigned_type(format.bytes)) | encode_float(type, 1);
  return bitcast_convert(one_to_two, type) - 1;
}

/// Two normal numbers from two uniform ones, by the method of Box and Muller.
Exprs normal_pair(const Expr& first, const Expr& second) {
  const Expr radius = sqrt(-2 * log(maximum(first, 1e-7)));
  const Expr angle = convert(2 * std::numbers::pi * convert(second, F64), second.type());
  return {sin(angle) * radius, cos(angle) * radius};
}

int64_t numbers_per_block(ElementType type) {
  return type == F64 ? 2 : 4;
}

/// The normal numbers in the block at each counter. They are f32 unless the type is f64.
Exprs normal_blocks(const RandomStream& stream, ElementType type) {
  const Exprs words = philox_blocks(stream);
  if (type == F64) {
    const auto uniform = [&](int i) {
      return fraction_from(convert(words[i], U64) << 32 | convert(words[i + 1], U64), F64);
    };
    return normal_pair(uniform(0), uniform(2));
  }
  const auto uniform = [&](int i) { return fraction_from(words[i], F32); };
  return joined(normal_pair(uniform(0), uniform(1)), normal_pair(uniform(2), uniform(3)));
}

/// Takes from each of the columns in turn.
Expr interleave(const Exprs& columns, ElementType type, int64_t count) {
  const Expr rows = concatenate(as_inputs(columns), 1);
  return convert(slice(reshape(rows, {rows.shape().element_count()}), {0}, {count}), type);
}

/// A column of 0, 1, 2, ..., with a row for each block that so many numbers fill.
Expr block_numbers(const Operation& op, ElementType type, int64_t count) {
  return op.builder().iota({U64, {ceil_div(count, numbers_per_block(type)), 1}});
}

}  // namespace

RandomStream RandomStream::skipped(const Expr& blocks) const {
  const Expr low = counter_low + blocks;
  return {key, low, counter_high + convert(low < blocks, U64)};
}

Expr random_bits(const RandomStream& stream, ElementType type, int64_t count) {
  const Expr state = concatenate({reshape(stream.key, {1}), reshape(stream.counter_low, {1}),
                                  reshape(stream.counter_high, {1})},
                                 0);
  return rng_bit_generator(RngAlgorithm::Philox, state, {type, {count}})[1];
}

Expr random_uniform(const RandomStream& stream, ElementType type, int64_t count) {
  if (type != F64) return fraction_from(random_bits(stream, U32, count), type);
  // The first word is the high half.
  const Expr bits = random_bits(stream, U64, count);
  return fraction_from(bits << 32 | bits >> 32, type);
}

Expr random_normal(const Operation& op, const RandomStream& stream, ElementType type,
                   int64_t count) {
  const Expr blocks = block_numbers(op, type, count);
  return interleave(normal_blocks(stream.skipped(blocks), type), type, count);
}

// Each group of one block's worth of results has a stretch of the stream to itself, and takes the
// first numbers there that are small enough. All groups draw together until the last is full.
Expr random_truncated_normal(const Operation& op, const RandomStream& stream, ElementType type,
                             int64_t count) {
  constexpr int64_t kBlocksPerResult = 64;
  enum Slot : uint8_t { Counters, Taken, FirstColumn };
  const int64_t width = numbers_per_block(type);
  const auto columns_of = [&](const Expr& state) {
    Exprs columns;
    for (int64_t i = 0; i < width; ++i) columns.push_back(state[FirstColumn + i]);
    return columns;
  };
  const auto any_has_room = [&](const Expr& state) {
    return reduce_with(op, Op::Or, state[Taken] < width, {0, 1});
  };
  const auto draw = [&](const Expr& state) {
    Expr taken = state[Taken];
    Exprs columns = columns_of(state);
    for (const Expr& number : normal_blocks(stream.skipped(state[Counters]), type)) {
      // A number that is too large is overwritten by the next.
      for (int64_t i = 0; i < width; ++i) columns[i] = select(taken == i, number, columns[i]);
      taken = taken + convert(abs(number) < 2, S32);
    }
    return tuple(as_inputs(joined({state[Counters] + 1, taken}, columns)));
  };

  const Expr starts = block_numbers(op, type, count) * (width * kBlocksPerResult);
  const Expr none = op.builder().full({S32, starts.dims()}, 0);
  const Exprs blank(width, convert(none, accumulator_type(type)));
  const Expr end = while_loop(tuple(as_inputs(joined({starts, none}, blank))), any_has_room, draw);
  return interleave(columns_of(end), type, count);
}

}  // namespace tenfold::tensorflow
