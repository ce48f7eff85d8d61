#include "ir/shape_rules/rules.h"
#include "support/numbers.h"

namespace tenfold {

Shapes infer_identity(const NodeCheck& check) {
  return check.operands();
}

Shapes infer_add_dependency(const NodeCheck& check) {
  check.require_operand(1, "the dependency", Shape::token());
  return {check.operand(0)};
}

Shapes infer_after_all(const NodeCheck& check) {
  for (int64_t i = 0; i < check.operand_count(); ++i) {
    check.require_operand(i, "a dependency", Shape::token());
  }
  return {Shape::token()};
}

Shapes infer_check(const NodeCheck& check) {
  check.require_operand(0, "the condition", Shape::scalar(ElementType::Pred));
  return {Shape::token()};
}

Shapes infer_call(const NodeCheck& check) {
  return check.call(0, "the computation", check.operands());
}

Shapes infer_conditional(const NodeCheck& check) {
  const std::vector<FunctionPtr>& branches = check.node().regions;
  check.require(!branches.empty(), "needs at least one branch");
  int64_t needed = 1;
  for (const FunctionPtr& branch : branches) needed += std::ssize(branch->parameters);
  check.require(check.operand_count() == needed,
                "was given {} values, but the selector and the branches' parameters are {}",
                check.operand_count(), needed);

  const Shape& selector = check.operand(0);
  const bool is_if = selector == Shape::scalar(ElementType::Pred);
  check.require(is_if || selector == Shape::scalar(ElementType::S32),
                "the selector is {}, but must be pred[] or s32[]", selector);
  check.require(!is_if || branches.size() == 2, "has {} branches, but a pred selects one of 2",
                branches.size());

  const Shapes operands = check.operands();
  auto next = operands.begin() + 1;
  Shapes results;
  for (int64_t i = 0; i < std::ssize(branches); ++i) {
    const Shapes arguments(next, next + std::ssize(branches[i]->parameters));
    next += std::ssize(arguments);
    if (i == 0) results = check.call(i, "branch", arguments);
    check.require_region(i, "branch", arguments, results);
  }
  return results;
}

Shapes infer_while(const NodeCheck& check) {
  Shapes state = check.operands();
  check.require_region(0, "the condition", state, {Shape::scalar(ElementType::Pred)});
  check.require_region(1, "the body", state, state);
  return state;
}

Shapes infer_tiles(const NodeCheck& check) {
  const Node& node = check.node();
  Shapes results =
      check.call(0, "the tile", joined({Shape::scalar(ElementType::S64)}, check.operands()));
  const Dims& axes = node.attributes.list(Attr::Dimensions);
  const int64_t members = node.attributes.integer(Attr::Count);
  check.require(!node.regions[0]->has_effects, "the tile has effects, but must be pure");
  const int64_t tile = node.attributes.integer(Attr::TileSize);
  check.require(tile > 0 && tile <= members,
                "has tiles of {}, but they must have from 1 to {} members", tile, members);
  check.require(axes.size() == results.size(), "lists {} axes, but the tile has {} results",
                axes.size(), results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    check.require(results[i].is_array() && axes[i] >= -1 && axes[i] < results[i].rank(),
                  "puts the members of {} on axis {}, which it lacks", results[i], axes[i]);
    if (axes[i] < 0) continue;
    Dims dims = results[i].dims();
    check.require(dims.back() == tile,
                  "the tile gives {}, but its last axis must be its {} members", results[i], tile);
    dims.pop_back();
    dims.insert(dims.begin() + axes[i], members);
    results[i] = results[i].with_dims(dims);
  }
  return results;
}

Shapes infer_structural(const NodeCheck& check) {
  check.fail("tuples exist only in signatures, so this op cannot be a node");
}

}  // namespace tenfold
