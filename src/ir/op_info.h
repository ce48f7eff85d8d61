#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "tenfold/program.h"

namespace tenfold {

enum Trait : uint8_t {
  kNoTraits = 0,
  kElementwise = 1 << 0,
  kCommutative = 1 << 1,
  kCostly = 1 << 2,         ///< An elementwise op that is worth a store to compute only once.
  kView = 1 << 3,           ///< Each element is one of the operand's, found from its index alone.
  kDeclaresShape = 1 << 4,  ///< The result shapes are given, and the shape rule checks them.
  kDeclaresType = 1 << 5,   ///< Only the result's element type is given.
  kStructural = 1 << 6,     ///< Resolved by the builder; never a node.
  kDevice = 1 << 7,         ///< It asks which device runs it, or communicates.
};

struct OpInfo {
  Op op;
  std::string_view name;
  int arity;
  int regions;
  unsigned types;  ///< A bit for each TypeKind that the first operand may have.
  unsigned traits;
};

const OpInfo& info(Op op);
std::span<const OpInfo> all_ops();
std::optional<Op> op_named(std::string_view name);

inline bool has_trait(Op op, Trait trait) {
  return (info(op).traits & trait) != 0;
}

/// Whether the first operand of `op` may have this type.
bool accepts(Op op, ElementType type);

/// Whether running the node, or any region in it, does more than compute its results.
bool has_effects(const Node& node);

}  // namespace tenfold
