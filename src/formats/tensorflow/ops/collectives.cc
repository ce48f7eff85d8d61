// Collectives among replicas, and shardings over a replica's partitions.

#include <algorithm>

#include "formats/tensorflow/import/importer.h"
#include "formats/tensorflow/import/sharding.h"
#include "formats/tensorflow/ops/arrays.h"
#include "support/numbers.h"
#include "tenfold/devices.h"
#include "tenfold/partition.h"

namespace tenfold::tensorflow {
namespace {

Groups listed_assignment(const Operation& op) {
  const Dims dims = op.input_of_rank(0, 2).dims();
  const Dims ids = op.integers(0);
  Dims ascending = ids;
  std::ranges::sort(ascending);
  require(!ids.empty() && ascending == sequence(std::ssize(ids)),
          "the group assignment is {}, but must list each device once, from 0", shown_dims(ids));
  Groups groups;
  for (auto first = ids.begin(); first != ids.end(); first += dims[1])
    groups.emplace_back(first, first + dims[1]);
  return groups;
}

Results assign_group(const Operation& op) {
  const Groups groups = listed_assignment(op);
  const Expr device = op.input_of_rank(1, 0);
  Dims group_by_device(groups.size() * groups[0].size());
  for (int64_t group = 0; group < std::ssize(groups); ++group) {
    for (const int64_t member : groups[group]) group_by_device[member] = group;
  }
  op.check(is_index_below(device, std::ssize(group_by_device)),
           "the device index is not found in the group assignment");
  const Expr table = integer_array(op, ElementType::S32, group_by_device);
  const Expr key = op.input_of_rank(2, 0) + reshape(dynamic_slice(table, {device}, {1}), {});
  op.importer().devices().assign(key, groups);
  return Exprs{integer_array(op, ElementType::S32, {std::ssize(groups[0])}, Dims()), key};
}

int64_t group_size(const Operation& op) {
  return op.integer(1);
}

Groups groups_of(const Operation& op) {
  if (op.importer().position().liveness.condition)
    refuse("cannot communicate from within a version 1 conditional");
  return op.importer().devices().groups_of(op.tensor(2), group_size(op));
}

/// Where the order of the members shows in the result, TensorFlow goes by their devices' numbers.
Groups ranked_groups_of(const Operation& op) {
  Groups groups = groups_of(op);
  for (Dims& group : groups) std::ranges::sort(group);
  return groups;
}

Participants on_own_channel(const Operation& op, Groups groups) {
  return {std::move(groups), op.importer().devices().new_channel()};
}

BinaryFunction merge_function(const Operation& op) {
  const std::string name = op.attr.text("merge_op");
  if (name == "Add") return [](const Expr& a, const Expr& b) { return a + b; };
  if (name == "Mul") return [](const Expr& a, const Expr& b) { return a * b; };
  if (name == "Max") return [](const Expr& a, const Expr& b) { return maximum(a, b); };
  if (name == "Min") return [](const Expr& a, const Expr& b) { return minimum(a, b); };
  reject("the merge_op is '{}', but must be Add, Mul, Max or Min", printable(name));
}

Expr finished(const Operation& op, const Expr& merged) {
  const std::string name = op.attr.text("final_op");
  require(name == "Id" || name == "Div", "the final_op is '{}', but must be Id or Div",
          printable(name));
  return name == "Id" ? merged : merged / group_size(op);
}

/// The first input, if its first axis can be cut into a piece for each member.
Expr divisible_input(const Operation& op) {
  Expr x = op.input(0);
  require(x.shape().rank() > 0 && x.dims()[0] % group_size(op) == 0,
          "the input is {}, but its first axis must be a multiple of the group size, {}",
          x.shape().to_string(), group_size(op));
  return x;
}

Results lower_reduce(const Operation& op) {
  const Participants among = on_own_channel(op, groups_of(op));
  return finished(op, all_reduce(op.input(0), merge_function(op), among));
}

Results lower_collective_gather(const Operation& op) {
  const Participants among = on_own_channel(op, ranked_groups_of(op));
  return all_gather(op.input(0), 0, group_size(op), among);
}

Results lower_reduce_scatter(const Operation& op) {
  const Participants among = on_own_channel(op, ranked_groups_of(op));
  const Expr x = divisible_input(op);
  return finished(op, reduce_scatter(x, merge_function(op), 0, group_size(op), among));
}

// With a channel, the groups of an all-to-all would list partitions.
Results lower_all_to_all(const Operation& op) {
  const Participants among = {ranked_groups_of(op)};
  return all_to_all(divisible_input(op), 0, among);
}

Results lower_sharding(const Operation& op) {
  const Sharding sharding = sharding_of(op.node());
  const bool is_alone = op.importer().devices().grid().partitions == 1;
  if (sharding.text.empty() || is_alone) return op.importer().snapshot(op.tensor(0));
  return with_sharding(op.input(0), sharding.text);
}

constexpr OpRow kCollectiveOps[] = {
    {"CollectiveAllToAllV2", lower_all_to_all},
    {"CollectiveAssignGroupV2", assign_group, "group_size group_key"},
    {"CollectiveGatherV2", lower_collective_gather},
    {"CollectiveReduceScatterV2", lower_reduce_scatter},
    {"CollectiveReduceV2", lower_reduce},
    {"XlaSharding", lower_sharding},
};

}  // namespace

OpRows collective_ops() {
  return kCollectiveOps;
}

bool needs_other_devices(std::string_view name) {
  return std::ranges::find(kCollectiveOps, name, &OpRow::names) != std::end(kCollectiveOps);
}

}  // namespace tenfold::tensorflow
