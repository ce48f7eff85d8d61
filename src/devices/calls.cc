#include "devices/calls.h"

#include <cstdlib>
#include <cstring>

#include "ir/collectives.h"
#include "ir/communicator.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::devices {
namespace {

using Operands = std::span<const void* const>;
using Results = std::span<void* const>;

/// Whom one device sends to and hears from. Where a buffer is cut into pieces, these are in order.
struct Peers {
  Dims targets;
  Dims sources;
};

Peers peers_of(Op op, const Groups& groups, int64_t device) {
  Peers peers;
  for (const Dims& group : groups) {
    if (takes_pairs(op)) {
      if (group[0] == device) peers.targets.push_back(group[1]);
      if (group[1] == device) peers.sources.push_back(group[0]);
    } else if (contains(group, device)) {
      if (op != Op::CollectiveBroadcast) return {group, group};
      return {group[0] == device ? group : Dims(), {group[0]}};
    }
  }
  return peers;
}

void collective(const Node& node, Communicator& self, const Peers& peers, const void* operand,
                void* result) {
  const int64_t result_bytes = node.shape().byte_size();
  if (peers.sources.empty()) std::memset(result, 0, result_bytes);
  const int64_t bytes = result_bytes / std::max<int64_t>(std::ssize(peers.sources), 1);
  const int64_t stride = node.op == Op::AllToAll ? bytes : 0;

  std::vector<Outgoing> outgoing;
  std::vector<Incoming> incoming;
  outgoing.reserve(peers.targets.size());
  incoming.reserve(peers.sources.size());
  for (int64_t i = 0; i < std::ssize(peers.targets); ++i)
    outgoing.push_back(
        {peers.targets[i], static_cast<const std::byte*>(operand) + i * stride, bytes});
  for (int64_t i = 0; i < std::ssize(peers.sources); ++i)
    incoming.push_back({peers.sources[i], static_cast<std::byte*>(result) + i * bytes, bytes});
  self.exchange(node, outgoing, incoming);
}

void send(const Node& node, Communicator& self, const Peers& peers, Operands operands) {
  for (const int64_t target : peers.targets) {
    for (size_t i = 0; i + 1 < operands.size(); ++i)
      self.post(node, {target, operands[i], node.operands[i].shape().byte_size()});
  }
}

void receive(const Node& node, Communicator& self, const Peers& peers, Results results) {
  std::vector<Incoming> incoming;
  for (size_t i = 0; i + 1 < results.size(); ++i) {
    const int64_t bytes = node.shapes[i].byte_size();
    if (!peers.sources.empty()) {
      incoming.push_back({peers.sources[0], results[i], bytes});
    } else if (bytes > 0) {
      std::memset(results[i], 0, bytes);
    }
  }
  self.exchange(node, {}, incoming);
}

void device_id(const Node& node, Operands /*operands*/, Results results) {
  const Communicator& self = communicator_for(node);
  const auto [replica, partition] = std::div(self.device(), self.grid().partitions);
  *static_cast<uint32_t*>(results[0]) = node.op == Op::ReplicaId ? replica : partition;
}

}  // namespace

CustomCall call_for(const Node& node) {
  if (node.op == Op::PartitionId || node.op == Op::ReplicaId) return device_id;
  return [groups = listed_groups(node.attributes)](const Node& op, Operands operands,
                                                   Results results) {
    Communicator& self = communicator_for(op);
    const Peers peers = peers_of(op.op, groups, self.device());
    if (op.op == Op::Send) return send(op, self, peers, operands);
    if (op.op == Op::Recv) return receive(op, self, peers, results);
    collective(op, self, peers, operands[0], results[0]);
  };
}

}  // namespace tenfold::devices
