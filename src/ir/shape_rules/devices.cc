#include <set>

#include "ir/collectives.h"
#include "ir/limits.h"
#include "ir/shape_rules/rules.h"

namespace tenfold {
namespace {

/// What holds on any number of devices. The rest is checked once that is known.
void check_groups(const NodeCheck& check) {
  const bool are_pairs = takes_pairs(check.node().op);
  std::set<int64_t> seen[2];
  for (const Dims& group : listed_groups(check.node().attributes)) {
    check.require(!are_pairs || group.size() == 2, "lists {}, but needs a source and a target",
                  group);
    for (size_t i = 0; i < group.size(); ++i) {
      check.require(group[i] >= 0 && group[i] < kMaxDevices,
                    "lists the id {}, but ids are from 0 to {}", group[i], kMaxDevices - 1);
      check.require(seen[are_pairs ? i : 0].insert(group[i]).second, "lists the id {} twice{}",
                    group[i],
                    !are_pairs ? ""
                    : i == 0   ? " as a source"
                               : " as a target");
    }
  }
}

/// One of the operand and the result is the `whole`, and the other one device's `part` of it.
void check_part(const NodeCheck& check, const Shape& whole, const Shape& part) {
  check_groups(check);
  const int64_t axis = check.axis(check.operand(0));
  bool fits = whole.rank() == part.rank() && whole.type() == part.type();
  for (int64_t i = 0; fits && i < whole.rank(); ++i) {
    const bool is_multiple = i == axis && part.dim(i) > 0 && whole.dim(i) > 0;
    fits = is_multiple ? whole.dim(i) % part.dim(i) == 0 : whole.dim(i) == part.dim(i);
  }
  check.require(fits, "{} must be several of {}, joined along axis {}", whole, part, axis);
}

void check_transfer(const NodeCheck& check, const Shapes& arrays_and_token) {
  check_groups(check);
  check.require(!arrays_and_token.empty() && arrays_and_token.back().is_token(),
                "transfers {}, but the last must be a token", arrays_and_token);
  for (size_t i = 0; i + 1 < arrays_and_token.size(); ++i) {
    check.require(arrays_and_token[i].is_array(), "transfers {}, but needs arrays",
                  arrays_and_token[i]);
  }
}

}  // namespace

Shapes infer_all_gather(const NodeCheck& check) {
  check_part(check, check.declared(), check.operand(0));
  return {check.declared()};
}

Shapes infer_all_reduce(const NodeCheck& check) {
  check_groups(check);
  require_combiner(check, 0, check.scalars(1));
  return check.operands();
}

Shapes infer_all_to_all(const NodeCheck& check) {
  check_groups(check);
  check.axis(check.operand(0));
  return check.operands();
}

Shapes infer_collective_copy(const NodeCheck& check) {
  check_groups(check);
  return check.operands();
}

Shapes infer_reduce_scatter(const NodeCheck& check) {
  check_part(check, check.operand(0), check.declared());
  require_combiner(check, 0, check.scalars(1));
  return {check.declared()};
}

Shapes infer_device_id(const NodeCheck& /*check*/) {
  return {Shape::scalar(ElementType::U32)};
}

Shapes infer_receive(const NodeCheck& check) {
  check.require_operand(0, "the dependency", Shape::token());
  check_transfer(check, check.node().shapes);
  return check.node().shapes;
}

Shapes infer_send(const NodeCheck& check) {
  check_transfer(check, check.operands());
  return {Shape::token()};
}

}  // namespace tenfold
