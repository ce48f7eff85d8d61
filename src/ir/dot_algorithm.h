#pragma once

#include <optional>
#include <string_view>

#include "ir/graph_builder.h"

namespace tenfold {

/// A way to compute a dot that a program may ask for, in place of a precision.
struct DotAlgorithm {
  /// As in HLO text.
  std::string_view name;
  /// What the operands are rounded to. None stands for tf32, or for any 8-bit float.
  std::optional<ElementType> operand;
  std::optional<ElementType> accumulator;
  /// With several, each operand is split into narrow parts whose products are added.
  int passes = 1;
};

/// Attr::DotAlgorithm is a position in this list.
// clang-format off
inline constexpr DotAlgorithm kDotAlgorithms[] = {
  {"unset"},
  {"dot_any_f8_any_f8_f32",            {},                ElementType::F32},
  {"dot_any_f8_any_f8_f32_fast_accum", {},                ElementType::F32},
  {"dot_f16_f16_f16",                  ElementType::F16,  ElementType::F16},
  {"dot_f16_f16_f32",                  ElementType::F16,  ElementType::F32},
  {"dot_bf16_bf16_bf16",               ElementType::BF16, ElementType::BF16},
  {"dot_bf16_bf16_f32",                ElementType::BF16, ElementType::F32},
  {"dot_bf16_bf16_f32_x3",             ElementType::BF16, ElementType::F32, 3},
  {"dot_bf16_bf16_f32_x6",             ElementType::BF16, ElementType::F32, 6},
  {"dot_bf16_bf16_f32_x9",             ElementType::BF16, ElementType::F32, 9},
  {"dot_tf32_tf32_f32",                {},                ElementType::F32},
  {"dot_tf32_tf32_f32_x3",             {},                ElementType::F32, 3},
  {"dot_f32_f32_f32",                  ElementType::F32,  ElementType::F32},
  {"dot_f64_f64_f64",                  ElementType::F64,  ElementType::F64},
};
// clang-format on

/// Adds a dot that keeps its Attr::DotAlgorithm, with the roundings that this implies as converts
/// around it. A target may be more precise than an algorithm of tf32 or of several passes.
Value add_dot(GraphBuilder& builder, Values operands, Attributes attributes, ElementType result);

}  // namespace tenfold
