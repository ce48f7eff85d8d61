#include "ir/collectives.h"

#include <algorithm>

#include "ir/limits.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold {
namespace {

constexpr int64_t kEndOfGroup = -1;

enum class Listing : uint8_t { Devices, Replicas, ReplicasWithAllPartitions, Partitions };

bool may_span_both(Op op) {
  return op == Op::AllGather || op == Op::AllReduce || op == Op::ReduceScatter;
}

Listing listing_of(const Node& node, DeviceGrid grid) {
  if (node.attributes.flag(Attr::GlobalIds)) return Listing::Devices;
  if (node.attributes.integer(Attr::Channel) <= 0) return Listing::Replicas;
  // These always have a channel, so without partitions their pairs can only mean replicas.
  if ((node.op == Op::Send || node.op == Op::Recv) && grid.partitions == 1)
    return Listing::Replicas;
  return may_span_both(node.op) ? Listing::ReplicasWithAllPartitions : Listing::Partitions;
}

struct Ids {
  int64_t count;
  const char* name;
};

Ids ids_of(Listing listing, DeviceGrid grid) {
  if (listing == Listing::Devices) return {grid.count(), "device"};
  if (listing == Listing::Partitions) return {grid.partitions, "partition"};
  return {grid.replicas, "replica"};
}

[[noreturn]] void reject(const Node& node, const std::string& problem) {
  fail(Code::InvalidArgument, node.location, "{}: {}", to_string(node.op), problem);
}

void check_ids(const Node& node, const Groups& groups, Ids ids) {
  std::vector<bool> is_listed(ids.count);
  for (const Dims& group : groups) {
    for (const int64_t id : group) {
      if (id >= ids.count) {
        reject(node, text("lists {} {}, but the program runs on {}", ids.name, id, ids.count));
      }
      is_listed[id] = true;
    }
  }
  const auto missing = std::find(is_listed.begin(), is_listed.end(), false);
  if (missing == is_listed.end() || takes_pairs(node.op) || node.op == Op::CollectiveBroadcast)
    return;
  reject(node, text("{} {} is in no group, but each of the {} must be in one", ids.name,
                    missing - is_listed.begin(), ids.count));
}

void check_size(const Node& node, int64_t size) {
  if (node.op != Op::AllGather && node.op != Op::ReduceScatter && node.op != Op::AllToAll) return;
  const int64_t axis = node.attributes.integer(Attr::Axis);
  const int64_t given = node.operands[0].dims()[axis];
  const int64_t made = node.shape().dim(axis);
  const int64_t whole = std::max(given, made);
  const bool fits = node.op == Op::AllToAll || whole / size == std::min(given, made);
  if (fits && whole % size == 0) return;
  reject(node, text("a group of {} cannot make {} from {} along axis {}", size,
                    node.shape().to_string(), node.operands[0].shape().to_string(), axis));
}

Dims spaced(Dims ids, int64_t stride, int64_t offset) {
  for (int64_t& id : ids) id = id * stride + offset;
  return ids;
}

/// The groups of devices that one listed group stands for.
Groups expand(const Dims& ids, Listing listing, DeviceGrid grid) {
  if (listing == Listing::Devices) return {ids};
  Groups groups;
  if (listing == Listing::Partitions) {
    for (int64_t replica = 0; replica < grid.replicas; ++replica)
      groups.push_back(spaced(ids, 1, replica * grid.partitions));
    return groups;
  }
  for (int64_t partition = 0; partition < grid.partitions; ++partition)
    groups.push_back(spaced(ids, grid.partitions, partition));
  if (listing == Listing::Replicas) return groups;
  Dims all;
  for (const Dims& group : groups) all = joined(std::move(all), group);
  return {all};
}

}  // namespace

Dims recorded_groups(const Groups& groups) {
  Dims recorded;
  for (const Dims& group : groups) {
    recorded.insert(recorded.end(), group.begin(), group.end());
    recorded.push_back(kEndOfGroup);
  }
  return recorded;
}

Groups listed_groups(const Attributes& attributes) {
  Groups groups(1);
  for (const int64_t id : attributes.list(Attr::Groups)) {
    if (id != kEndOfGroup) {
      groups.back().push_back(id);
    } else if (!groups.back().empty()) {
      groups.emplace_back();
    }
  }
  if (groups.back().empty()) groups.pop_back();
  return groups;
}

Attributes among_devices(const Groups& groups, int64_t channel) {
  return {
      {Attr::Groups, recorded_groups(groups)}, {Attr::Channel, channel}, {Attr::GlobalIds, true}};
}

bool takes_pairs(Op op) {
  return op == Op::CollectivePermute || op == Op::Send || op == Op::Recv;
}

bool is_host_transfer(const Node& node) {
  return node.op == Op::Infeed || node.op == Op::Outfeed ||
         node.attributes.flag(Attr::HostTransfer);
}

Groups device_groups(const Node& node, DeviceGrid grid) {
  const Listing listing = listing_of(node, grid);
  const Ids ids = ids_of(listing, grid);
  Groups listed = listed_groups(node.attributes);
  if (listed.empty() && !takes_pairs(node.op)) listed = {sequence(ids.count)};
  check_ids(node, listed, ids);

  Groups groups;
  for (const Dims& group : listed) groups = joined(std::move(groups), expand(group, listing, grid));
  for (const Dims& group : groups) check_size(node, std::ssize(group));
  return groups;
}

void require_unsplit(const Node& manual_computation, DeviceGrid grid) {
  const Function& body = *manual_computation.regions[0];
  if (grid.partitions == 1 && shapes_of(body.results) == manual_computation.shapes &&
      shapes_of(body.parameters) == shapes_of(manual_computation.operands)) {
    return;
  }
  reject(manual_computation, "it splits arrays over devices, so the program must be partitioned");
}

DeviceGrid checked_grid(int64_t replicas, int64_t partitions, const Location& location) {
  if (replicas < 1 || partitions < 1 || replicas > kMaxDevices / partitions) {
    fail(Code::InvalidArgument, location,
         "the program has {} replicas of {} partitions, but must have from 1 to {} devices",
         replicas, partitions, kMaxDevices);
  }
  return {static_cast<int>(replicas), static_cast<int>(partitions)};
}

Value device_number(GraphBuilder& b, DeviceGrid grid) {
  if (grid.replicas == 1) return b.op(Op::PartitionId, {});
  const Value replica = b.op(Op::ReplicaId, {});
  if (grid.partitions == 1) return replica;
  const Value first = b.op(Op::Multiply, {replica, b.full_like(replica, grid.partitions)});
  return b.op(Op::Add, {first, b.op(Op::PartitionId, {})});
}

Value split_and_join(GraphBuilder& b, Value x, int64_t split_axis, int64_t join_axis, int64_t count,
                     Attributes participants) {
  TENFOLD_ASSERT(x.dims()[split_axis] % count == 0);
  Dims piece = x.dims();
  piece[split_axis] /= count;
  Dims cut = piece;
  cut.insert(cut.begin() + split_axis, count);
  const Dims pieces_first = joined({split_axis}, other_axes(x.rank() + 1, Dims{split_axis}));
  participants.set({Attr::Axis, 0});
  const Value arrived =
      b.op(Op::AllToAll, {b.transpose(b.reshape(x, cut), pieces_first)}, std::move(participants));

  Dims pieces_at_join = sequence(x.rank(), 1);
  pieces_at_join.insert(pieces_at_join.begin() + join_axis, 0);
  piece[join_axis] *= count;
  return b.reshape(b.transpose(arrived, pieces_at_join), piece);
}

}  // namespace tenfold
