#include "ir/op_info.h"

#include <algorithm>
#include <unordered_map>

#include "ir/element_type.h"

namespace tenfold {
namespace {

constexpr unsigned bit(TypeKind kind) {
  return 1U << static_cast<unsigned>(kind);
}

constexpr unsigned kPred = bit(TypeKind::Pred);
constexpr unsigned kInteger = bit(TypeKind::Signed) | bit(TypeKind::Unsigned);
constexpr unsigned kFloat = bit(TypeKind::Float);
constexpr unsigned kBits = kPred | kInteger;
constexpr unsigned kReal = kInteger | kFloat;
constexpr unsigned kOrdered = kPred | kReal;
constexpr unsigned kInexact = kFloat | bit(TypeKind::Complex);
constexpr unsigned kNumeric = kInteger | kInexact;
constexpr unsigned kAnyArray = kPred | kNumeric;
constexpr unsigned kAnyType = kAnyArray | bit(TypeKind::Other);

constexpr OpInfo kOps[] = {
#define TENFOLD_OP(name, text, arity, regions, types, traits, rule) \
  {Op::name, text, arity, regions, types, traits},
#include "tenfold/ops.def"
#undef TENFOLD_OP
};

}  // namespace

const OpInfo& info(Op op) {
  return kOps[static_cast<size_t>(op)];
}

std::span<const OpInfo> all_ops() {
  return kOps;
}

std::optional<Op> op_named(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, Op> ops;
    for (const OpInfo& row : kOps) ops.emplace(row.name, row.op);
    ops.emplace("fma", Op::MultiplyAdd);  // its name in XLA and StableHLO
    return ops;
  }();
  const auto found = by_name.find(name);
  if (found == by_name.end()) return std::nullopt;
  return found->second;
}

std::string to_string(Op op) {
  return std::string(info(op).name);
}

bool accepts(Op op, ElementType type) {
  return (info(op).types & bit(info(type).kind)) != 0;
}

bool has_effects(const Node& node) {
  if (node.op == Op::Check) return true;
  if (has_trait(node.op, kDevice)) return node.op != Op::PartitionId && node.op != Op::ReplicaId;
  if (node.op == Op::CustomCall) return node.attributes.flag(Attr::SideEffect);
  return std::any_of(node.regions.begin(), node.regions.end(),
                     [](const FunctionPtr& region) { return region->has_effects; });
}

}  // namespace tenfold
