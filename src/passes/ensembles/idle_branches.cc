#include "passes/ensembles/idle_branches.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "ir/cost.h"
#include "passes/arrays.h"
#include "passes/ensembles/batched_loop.h"
#include "passes/ensembles/captures.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

/// The instructions for each member that repay a test and a jump.
constexpr double kSkippedCost = 64;

/// The nodes that nothing needs but one side of the selects on one mask.
struct Branch {
  Value mask;
  bool is_true_side;
  /// The first of those selects. The branch runs just before it.
  const Node* select;
  std::vector<const Node*> nodes = {};
  /// What the selects read.
  Values results = {};
};

class BranchFinder {
 public:
  /// The selects that are the results of a batched loop's body have a mask that is never all false.
  BranchFinder(const Function& function, bool is_batched_body)
      : owners_(function.nodes.size(), kUnused) {
    for (Value result : function.results) claim(result, kNeeded);
    for (const auto& node : std::views::reverse(function.nodes)) {
      const int owner = owners_[node->id];
      if (owner >= 0 && !node->operands.empty()) branches_[owner].nodes.push_back(node.get());
      const bool splits =
          node->op == Op::Select && owner == kNeeded &&
          !(is_batched_body && std::ranges::count(function.results, node->result()) > 0);
      for (size_t i = 0; i < node->operands.size(); ++i)
        claim(node->operands[i], splits && i > 0 ? branch_of(*node, i) : std::max(owner, kNeeded));
    }
  }

  std::vector<Branch> costly_branches() && {
    for (size_t i = 0; i < branches_.size(); ++i) {
      Branch& branch = branches_[i];
      std::ranges::reverse(branch.nodes);
      std::erase_if(branch.results, [&](Value x) {
        return std::cmp_not_equal(owners_[x.node->id], i) || x.node->operands.empty();
      });
    }
    std::erase_if(branches_, [](const Branch& branch) {
      return cost_of(branch) < kSkippedCost || branch.nodes.back()->id > branch.select->id;
    });
    return std::move(branches_);
  }

 private:
  static constexpr int kUnused = -2;
  static constexpr int kNeeded = -1;

  static double cost_of(const Branch& branch) {
    double cost = 0;
    for (const Node* node : branch.nodes)
      cost += node->op == Op::While ? kSkippedCost : instructions_per_step(node->op);
    return cost;
  }

  void claim(Value x, int user) {
    int& owner = owners_[x.node->id];
    owner = owner == kUnused || owner == user ? user : kNeeded;
  }

  int branch_of(const Node& select, size_t operand) {
    Value mask = select.operands[0];
    while (mask.op() == Op::Broadcast || mask.op() == Op::Reshape) mask = mask.node->operands[0];
    const auto [entry, is_new] =
        numbers_.try_emplace({mask.node->id, mask.index, operand}, branches_.size());
    if (is_new) branches_.push_back({mask, operand == 1});
    Branch& branch = branches_[entry->second];
    branch.select = &select;
    if (std::ranges::count(branch.results, select.operands[operand]) == 0)
      branch.results.push_back(select.operands[operand]);
    return entry->second;
  }

  /// By node, its branch.
  std::vector<int> owners_;
  std::vector<Branch> branches_;
  std::map<std::tuple<int, int, size_t>, int> numbers_;
};

FunctionPtr guard_branches(const FunctionPtr& function, bool is_batched_body);

std::vector<FunctionPtr> guarded_regions(const Node& node) {
  std::vector<FunctionPtr> regions = node.regions;
  if (node.op == Op::While) regions[1] = guard_branches(regions[1], batched_exit(node).has_value());
  for (size_t i = 0; node.op == Op::Conditional && i < regions.size(); ++i)
    regions[i] = guard_branches(regions[i], false);
  return regions;
}

void copy_node(GraphBuilder& b, const Node& node, ValueMap& built) {
  Node copy = node;
  copy.regions = guarded_regions(node);
  bind_results(built, node, b.copy(copy, look_up(built, node.operands)));
}

/// Where it is skipped, the selects ignore its results, which are then zeros.
void add_branch(GraphBuilder& b, const Function& function, const Branch& branch, ValueMap& built) {
  Values inputs;
  for (const Node* node : branch.nodes) {
    std::ranges::copy_if(node->operands, std::back_inserter(inputs),
                         [&](Value x) { return built[x].has_value(); });
  }
  const Captures captures(look_up(built, inputs));
  GraphBuilder taken("taken");
  taken.set_location(b.location());
  const Values given = captures.inside(taken, taken.parameters(shapes_of(captures.sources())));
  ValueMap inside(function);
  for (size_t i = 0; i < inputs.size(); ++i) inside[inputs[i]] = given[i];
  for (const Node* node : branch.nodes) copy_node(taken, *node, inside);

  GraphBuilder skipped("skipped");
  skipped.set_location(b.location());
  Values zeros;
  for (Value result : branch.results) zeros.push_back(skipped.full(result.shape(), 0));
  Value mask = built[branch.mask].value();
  if (!branch.is_true_side) mask = b.op(Op::Not, {mask});
  if (mask.rank() > 0) mask = any_true(b, mask);
  const Values results =
      b.add(Op::Conditional, joined({mask}, captures.sources()), {},
            {taken.finish(look_up(inside, branch.results)), skipped.finish(zeros)});
  for (size_t i = 0; i < results.size(); ++i) built[branch.results[i]] = results[i];
}

FunctionPtr guard_branches(const FunctionPtr& function, bool is_batched_body) {
  const std::vector<Branch> branches = BranchFinder(*function, is_batched_body).costly_branches();
  if (branches.empty() && function->region_depth == 0) return function;
  std::vector<bool> is_guarded(function->nodes.size());
  std::multimap<const Node*, const Branch*> by_select;
  for (const Branch& branch : branches) {
    by_select.emplace(branch.select, &branch);
    for (const Node* node : branch.nodes) is_guarded[node->id] = true;
  }
  GraphBuilder b(function->name);
  ValueMap built = copy_parameters(b, *function);
  for (const auto& node : function->nodes) {
    b.set_location(node->location);
    for (auto [entry, end] = by_select.equal_range(node.get()); entry != end; ++entry)
      add_branch(b, *function, *entry->second, built);
    if (node->op != Op::Parameter && !is_guarded[node->id]) copy_node(b, *node, built);
  }
  return b.finish(look_up(built, function->results));
}

}  // namespace

FunctionPtr skip_idle_branches(const FunctionPtr& tile) {
  return guard_branches(tile, false);
}

}  // namespace tenfold::passes
