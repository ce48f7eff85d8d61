#pragma once

#include <string>
#include <vector>

#include "formats/hlo/syntax.h"
#include "ir/graph_builder.h"

// The `sharding` that any instruction may have.
namespace tenfold::hlo {

/// One for each leaf of its value, or "" where it states none.
std::vector<std::string> stated_shardings(const Instruction& instruction, size_t leaf_count);

/// Its value, under the constraints that it states.
Bundle with_stated_shardings(GraphBuilder& builder, const Instruction& instruction, Bundle value);

/// The field for a value of this shape, with its comma, or "" if no leaf has a sharding.
std::string sharding_field(const Shape& shape, std::span<const std::string> leaves);

}  // namespace tenfold::hlo
