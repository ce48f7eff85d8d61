#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "ir/graph_builder.h"

// What HLO and StableHLO both have, and our graphs spell with other ops.
namespace tenfold {

enum class Distribution : uint8_t { Uniform, Normal };

/// The rng op. `a` and `b` are scalars: the bounds, or the mean and the standard deviation.
Value add_rng(GraphBuilder& builder, Distribution distribution, Value a, Value b, const Dims& dims);

/// The results of a custom call whose target XLA or jaxlib defines, or nothing for another target.
std::optional<Values> add_builtin_call(GraphBuilder& builder, std::string_view target,
                                       const Values& operands, std::span<const Shape> results);

}  // namespace tenfold
