#include "accuracy/inputs.h"

#include <algorithm>

#include "accuracy/values.h"
#include "ir/element_type.h"
#include "support/fail.h"

namespace tenfold::accuracy {
namespace {

constexpr int kMaxExhaustiveBits = 32;
constexpr int64_t kDefaultSamples = 100'000;
constexpr int64_t kMaxSamples = int64_t{1} << 60;

ElementType checked(ElementType type) {
  if (info(type).kind != TypeKind::Other) return type;
  fail(Code::InvalidArgument, {}, "accuracy: the operands are of type {}, but must be numbers",
       to_string(type));
}

/// Writes the field at `shift` of consecutive indices.
template <typename Stored>
void count_up(uint32_t first, int64_t count, int shift, Literal& operand) {
  const uint32_t mask = ~uint32_t{0} >> (32 - info(operand.shape().type()).bits);
  auto* stored = reinterpret_cast<Stored*>(operand.mutable_bytes());
  const auto write = [&](int64_t length) {
    uint32_t index = first;
    for (int64_t i = 0; i < length; ++i) stored[i] = static_cast<Stored>((index++ >> shift) & mask);
  };
  // A loop of known length is vectorised.
  count == kBatch ? write(kBatch) : write(count);
}

void fill_with_bits(int64_t first, int64_t count, std::span<Literal> operands) {
  const TypeInfo& type = info(operands[0].shape().type());
  const auto fill = type.bytes == 1   ? count_up<uint8_t>
                    : type.bytes == 2 ? count_up<uint16_t>
                                      : count_up<uint32_t>;
  int shift = type.bits * static_cast<int>(operands.size());
  for (Literal& operand : operands) fill(first, count, shift -= type.bits, operand);
}

}  // namespace

Inputs::Inputs(ElementType type, int arity, const Options& options)
    : type_(checked(type)), arity_(arity), grid_(type), seed_(options.seed), begin_(options.begin) {
  const int64_t samples = options.samples.value_or(kDefaultSamples);
  if (samples < 0 || samples > kMaxSamples) {
    fail(Code::InvalidArgument, {}, "accuracy: {} samples were asked for, but the range is 0 to {}",
         samples, kMaxSamples);
  }
  int64_t total = 0;
  if (const int bits = arity * info(type).bits; bits <= kMaxExhaustiveBits && !options.samples) {
    total = int64_t{1} << bits;
  } else {
    const int parts = arity * (is_complex(type) ? 2 : 1);
    chosen_ = chosen_values(real_type(type), parts);
    for (int part = 0; part < parts; ++part) crossed_count_ *= std::ssize(chosen_);
    total = crossed_count_ + samples;
  }
  end_ = std::min(options.end, total);
  if (begin_ < 0 || begin_ >= end_) {
    fail(Code::InvalidArgument, {},
         "accuracy: the range from {} up to {} must hold some of the inputs 0 to {}", begin_, end_,
         total - 1);
  }
}

std::vector<Literal> Inputs::allocate(int64_t length) const {
  std::vector<Literal> operands;
  for (int i = 0; i < arity_; ++i) operands.emplace_back(Shape(type_, {length}));
  return operands;
}

void Inputs::fill(int64_t first, int64_t count, std::span<Literal> operands) const {
  if (chosen_.empty()) return fill_with_bits(first, count, operands);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t index = first + i;
    const Operands values = index < crossed_count_ ? crossed_operands(index)
                                                   : seeded_operands(type_, grid_, arity_, seed_,
                                                                     index - crossed_count_);
    for (int k = 0; k < arity_; ++k) set_number(operands[k], i, values[k]);
  }
}

Operands Inputs::crossed_operands(int64_t index) const {
  const auto next_digit = [&] {
    const Real value = chosen_[index % std::ssize(chosen_)];
    index /= std::ssize(chosen_);
    return value;
  };
  Operands operands;
  for (int k = 0; k < arity_; ++k) {
    operands[k] = {next_digit(), is_complex(type_) ? next_digit() : 0};
  }
  return operands;
}

}  // namespace tenfold::accuracy
