#include "passes/partition/choose.h"

#include <algorithm>

#include "passes/partition/factors.h"
#include "passes/partition/reshard.h"
#include "support/numbers.h"

namespace tenfold::passes::partition {
namespace {

/// How many trips of an op's innermost loop take as long as a byte takes between devices.
constexpr double kTripsPerByte = 16;
/// Each candidate lets one of the largest arrays have its way first.
constexpr size_t kMostCandidates = 4;

class Chooser {
 public:
  Chooser(const Mesh& mesh, const Node& node, std::vector<Sharding> shardings)
      : mesh_(mesh),
        rule_(axis_rule(node)),
        shapes_(joined(shapes_of(node.operands), node.shapes)),
        shardings_(std::move(shardings)),
        operand_count_(node.operands.size()) {
    for (int64_t array = std::ssize(shapes_); array-- > 0;) {
      if (!shardings_[array].tiled().empty()) by_size_.push_back(array);
    }
    std::ranges::stable_sort(by_size_, std::greater(),
                             [&](int64_t array) { return shapes_[array].element_count(); });
  }

  Split choose() const {
    std::vector<Assignment> candidates;
    for (size_t i = 0; i < std::min(by_size_.size(), kMostCandidates); ++i)
      candidates.push_back(led_by(by_size_[i]));
    if (candidates.empty()) candidates.emplace_back(mesh_, rule_);
    const Assignment best =
        std::ranges::min(candidates, {}, [&](const Assignment& each) { return cost(each); });

    Split split = {.reduced = best.reduced()};
    for (size_t array = 0; array < shapes_.size(); ++array)
      (array < operand_count_ ? split.operands : split.results).push_back(best.sharding(array));
    return split;
  }

 private:
  Assignment led_by(int64_t leader) const {
    Assignment assignment(mesh_, rule_);
    for (const int64_t array : joined({leader}, by_size_)) {
      assignment.adopt(array, shardings_[array], Factor::Kind::Parallel);
      assignment.adopt(array, shardings_[array], Factor::Kind::Reduced);
    }
    assignment.drop_gaps();
    for (const int64_t array : by_size_) assignment.place(array, shardings_[array].tiled());
    assignment.drop_gaps();
    return assignment;
  }

  double cost(const Assignment& assignment) const {
    double bytes = assignment.work() / kTripsPerByte;
    for (size_t array = 0; array < operand_count_; ++array)
      bytes += reshard_cost(mesh_, shapes_[array], shardings_[array], assignment.sharding(array));
    for (size_t array = operand_count_; array < shapes_.size(); ++array) {
      const Sharding made = {assignment.sharding(array).axes, assignment.reduced()};
      const bool has_preference = !shardings_[array].used().empty();
      bytes += reshard_cost(mesh_, shapes_[array], made,
                            has_preference ? shardings_[array] : Sharding{made.axes});
    }
    return bytes;
  }

  const Mesh& mesh_;
  AxisRule rule_;
  std::vector<Shape> shapes_;
  std::vector<Sharding> shardings_;
  size_t operand_count_;
  /// The arrays that are split. Among equals, results come first.
  Dims by_size_;
};

bool is_linear(Op op) {
  return op == Op::Add || op == Op::Subtract || op == Op::Negate || op == Op::Broadcast ||
         op == Op::Concatenate || op == Op::Reshape || op == Op::Slice || op == Op::Transpose;
}

/// Where the program asks for an unreduced result, a linear op works on each term.
void keep_terms_apart(Split& split, const std::vector<Sharding>& operands, const Sharding& result) {
  Digits terms = without(result.unreduced, split.results[0].tiled());
  for (const Sharding& operand : operands) terms = common(terms, operand.unreduced);
  for (Sharding& operand : split.operands) operand.unreduced = terms;
  split.results[0].unreduced = terms;
}

}  // namespace

Split choose_split(const Mesh& mesh, const Node& node, const std::vector<Sharding>& operands,
                   const std::vector<Sharding>& results) {
  Split split = Chooser(mesh, node, joined(operands, results)).choose();
  if (is_linear(node.op)) keep_terms_apart(split, operands, results[0]);
  return split;
}

}  // namespace tenfold::passes::partition
