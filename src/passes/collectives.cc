#include "passes/collectives.h"

#include <algorithm>
#include <map>

#include "ir/collectives.h"
#include "ir/patterns.h"
#include "passes/arrays.h"
#include "passes/replace.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

/// Up to this, one round of messages is quicker than two rounds that move less.
constexpr int64_t kMostGatheredBytes = 64 << 10;

/// Builds one collective among groups of one size.
class Expansion {
 public:
  Expansion(GraphBuilder& b, const Node& node, Groups groups)
      : b_(b),
        node_(node),
        axis_(node.attributes.integer(Attr::Axis)),
        size_(std::ssize(groups.front())),
        groups_(std::move(groups)) {}

  Value of(Value x) {
    if (size_ == 1) return x;
    switch (node_.op) {
      case Op::AllGather: return joined_along_axis(gathered(x));
      case Op::AllReduce: return all_reduce(x);
      case Op::AllToAll: return split_and_join(b_, x, axis_, axis_, size_, among(groups_));
      case Op::ReduceScatter: return reduce_scatter(x, axis_);
      default: TENFOLD_UNREACHABLE();
    }
  }

 private:
  Attributes among(const Groups& groups) const {
    return among_devices(groups, node_.attributes.integer(Attr::Channel));
  }

  /// Each member's `x`, along a new first axis.
  Value gathered(Value x) {
    const Shape all = x.shape().with_dims(joined({size_}, x.dims()));
    return b_.add(Op::AllGather, {b_.reshape(x, joined({1}, x.dims()))}, among(groups_), {},
                  {all})[0];
  }

  Value joined_along_axis(Value stacked) {
    Dims order = sequence(stacked.rank() - 1, 1);
    order.insert(order.begin() + axis_, 0);
    return b_.reshape(b_.transpose(stacked, order), node_.shape().dims());
  }

  Value combine(Value earlier, Value later) {
    return b_.add(Op::Map, {earlier, later}, {}, node_.regions)[0];
  }

  /// In the members' order, so the bits depend neither on timing nor on who computes them.
  Value folded(Value stacked) {
    Value result = take(b_, stacked, 0, 0);
    for (int64_t i = 1; i < size_; ++i) result = combine(result, take(b_, stacked, 0, i));
    return result;
  }

  Value reduce_scatter(Value x, int64_t axis) {
    const Value rows = b_.reshape(x, joined({1}, x.dims()));
    return folded(split_and_join(b_, rows, axis + 1, 0, size_, among(groups_)));
  }

  Value swapped(Value x) {
    Groups pairs = groups_;
    for (const Dims& pair : groups_) pairs.push_back({pair[1], pair[0]});
    return b_.op(Op::CollectivePermute, {x}, among(pairs));
  }

  Value all_reduce(Value x) {
    // Both must get the same bits, so no rule may look into the term that only one has.
    if (size_ == 2 && commutative_combiner(*node_.regions[0])) {
      const Value own = b_.op(Op::OptimizationBarrier, {x});
      return combine(own, swapped(own));
    }
    if (x.shape().byte_size() <= kMostGatheredBytes / size_) return folded(gathered(x));

    const int64_t count = x.shape().element_count();
    const int64_t padded = round_up(count, size_);
    const Value zero = b_.constant(Literal(Shape::scalar(x.type())));
    const Value flat = b_.pad(b_.reshape(x, {count}), zero, {0}, {padded - count});
    const Value sums = b_.reshape(gathered(reduce_scatter(flat, 0)), {padded});
    return b_.reshape(b_.slice(sums, {0}, {count}), x.dims());
  }

  GraphBuilder& b_;
  const Node& node_;
  int64_t axis_;
  int64_t size_;
  Groups groups_;
};

/// `inside` on the devices of the groups, and `outside` on the others.
Value select_by_device(GraphBuilder& b, DeviceGrid grid, const Groups& groups, Value inside,
                       Value outside) {
  Literal table(Shape(ElementType::Pred, {grid.count()}));
  for (const Dims& group : groups) {
    for (const int64_t device : group) table.mutable_values<bool>()[device] = true;
  }
  const Value entry = b.dynamic_slice(b.constant(table), {device_number(b, grid)}, {1});
  return b.select(b.broadcast(b.reshape(entry, {}), inside.dims()), inside, outside);
}

/// Groups of different sizes take turns, since each size has its own shapes.
Value expand_by_size(GraphBuilder& b, const Node& node, Value x, DeviceGrid grid,
                     const Groups& groups) {
  std::map<size_t, Groups> by_size;
  for (const Dims& group : groups) by_size[group.size()].push_back(group);
  Value result;
  for (const auto& [size, alike] : by_size) {
    const Value own = Expansion(b, node, alike).of(x);
    result = result ? select_by_device(b, grid, alike, own, result) : own;
  }
  return result;
}

bool each_keeps_its_own(const Groups& groups, DeviceGrid grid) {
  const auto is_loop = [](const Dims& group) { return group.front() == group.back(); };
  return std::ssize(groups) == grid.count() && std::ranges::all_of(groups, is_loop);
}

Values expand_communication(GraphBuilder& b, const Node& node, const Values& operands,
                            DeviceGrid grid) {
  const Groups groups = device_groups(node, grid);
  const Attributes among = among_devices(groups, node.attributes.integer(Attr::Channel));
  if (node.op == Op::Send || node.op == Op::Recv)
    return b.add(node.op, operands, among, {}, node.shapes);
  if (groups.empty() || node.shape().element_count() == 0)
    return {
        b.broadcast(b.constant(Literal(Shape::scalar(node.shape().type()))), node.shape().dims())};
  if (each_keeps_its_own(groups, grid)) return operands;
  if (node.op == Op::CollectiveBroadcast || node.op == Op::CollectivePermute)
    return b.add(node.op, operands, among);
  return {expand_by_size(b, node, operands[0], grid, groups)};
}

Values expand(GraphBuilder& b, const Node& node, const Values& operands, DeviceGrid grid) {
  switch (node.op) {
    case Op::ShardingConstraint: return operands;
    case Op::ManualComputation:
      require_unsplit(node, grid);
      return b.add(Op::Call, operands, {}, node.regions);
    case Op::PartitionId:
    case Op::ReplicaId:
      if ((node.op == Op::ReplicaId ? grid.replicas : grid.partitions) > 1) return b.copy(node, {});
      return {b.full(node.shape(), 0)};
    default: return expand_communication(b, node, operands, grid);
  }
}

bool is_about_devices(const Node& node) {
  return node.op == Op::ShardingConstraint || node.op == Op::ManualComputation ||
         (has_trait(node.op, kDevice) && !is_host_transfer(node));
}

}  // namespace

FunctionPtr expand_collectives(const FunctionPtr& entry, DeviceGrid grid) {
  return replace_nodes(
      entry, [](const Node& node) { return is_about_devices(node); },
      [&](GraphBuilder& b, const Node& node, const Values& operands) {
        return expand(b, node, operands, grid);
      });
}

}  // namespace tenfold::passes
