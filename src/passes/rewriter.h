#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/graph_builder.h"
#include "ir/value_table.h"
#include "passes/equality.h"
#include "passes/pipeline.h"
#include "passes/ranges.h"
#include "passes/rule.h"
#include "passes/zero_signs.h"
#include "support/function_ref.h"

// The rewrite engine. A pass copies a function into a Rewriter, which offers each node to the
// rules before it adds it. Operands are final by then, so one walk reaches a fixed point.
namespace tenfold::passes {

struct Pass {
  std::string_view name;
  /// Tried first, and always. Each must lead to simpler ops.
  std::vector<Rules> expansions;
  /// Tried in order, unless rules are already nested too deeply.
  std::vector<Rules> simplifications;
  /// Whether equal nodes and equal regions become one. Rules that ask about users need
  /// this off, since equal nodes can have different users.
  bool merge = true;
};

/// One run of a pass over a function and all the regions in it.
class PassRun {
 public:
  explicit PassRun(const Pass& pass);

  /// A function that many nodes share is rewritten once.
  FunctionPtr rewrite(const FunctionPtr& function);

  const RuleCounts& fired() const { return fired_; }

 private:
  friend class Rewriter;

  struct Candidate {
    const Rule* rule;
    bool required;
  };

  const std::vector<Candidate>& candidates(Op op) const {
    return candidates_[static_cast<size_t>(op)];
  }
  bool may_change(const Function& function);
  /// Marks a function as rewritten, and returns an earlier one if that is equal.
  FunctionPtr adopt(FunctionPtr function);

  bool merge_;
  std::vector<std::vector<Candidate>> candidates_;  ///< By op.
  std::unordered_map<FunctionPtr, FunctionPtr> rewritten_;
  std::unordered_multimap<size_t, FunctionPtr> distinct_;
  RuleCounts fired_;
  int64_t work_ = 0;
};

/// What stands for the values of one function in another, as far as that is known.
using ValueMap = ValueTable<std::optional<Value>>;

/// A map that holds only the parameters.
ValueMap bind_parameters(const Function& function, const Values& arguments);
/// Gives `b` the parameters of `function`, and returns a map that holds only those.
ValueMap copy_parameters(GraphBuilder& b, const Function& function);
Values look_up(const ValueMap& map, const Values& values);
void bind_results(ValueMap& map, const Node& node, const Values& values);

class Rewriter final : public GraphBuilder {
 public:
  Rewriter(PassRun& run, std::string name) : GraphBuilder(std::move(name)), run_(run) {}

  /// Adds the nodes of `function` that `known` lacks, and returns its results. A value in `known`
  /// may be null; whatever depends on it is then left out, and is null too.
  Values splice(const Function& function, ValueMap known);
  Values splice(const Function& function, const Values& arguments) {
    return splice(function, bind_parameters(function, arguments));
  }

  /// A new region, built under the same rules. `body` gets the parameters and returns the results.
  FunctionPtr region(std::string name, const std::vector<Shape>& parameters,
                     FunctionRef<Values(Rewriter&, const Values&)> body);

  /// Adds `node` as it is, without asking the rules.
  Values keep(const Node& node);

  // The users of the current rule's node are not built yet, so these two ask the function that it
  // is being copied from. For a node that another rule made, they assume the worst.
  /// The indices of the results that something reads.
  Dims used_results(const Node& node);
  /// Whether nothing else reads the operand at `index`.
  bool is_only_user(int index);

  Ranges& ranges() { return ranges_; }
  const ZeroSigns& zero_signs() const { return zero_signs_; }

  /// Adds `amount` to the work that this pass has done at compile time, unless that would exceed
  /// `budget`.
  bool spend(int64_t amount, int64_t budget);

 protected:
  Values insert(std::unique_ptr<Node> node) override;

 private:
  struct Walk {
    const Function& function;
    std::optional<ValueTable<int>> uses;  ///< Counted on demand.
  };

  Values rewrite(std::unique_ptr<Node> node, const Node* source);
  Replacement apply_rules(const Node& node, const Node* source);
  int source_uses(Value value);
  bool is_mergeable(const Node& node) const;
  Values append(std::unique_ptr<Node> node);

  PassRun& run_;
  NodeSet distinct_;
  Ranges ranges_;
  ZeroSigns zero_signs_;
  Walk* walk_ = nullptr;
  const Node* source_ = nullptr;  ///< What the current rule's node is a copy of.
  int depth_ = 0;
};

}  // namespace tenfold::passes
