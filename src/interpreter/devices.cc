// In a collective, each device gets the operands of its whole group and computes its own result.

#include "interpreter/array_ops.h"
#include "interpreter/indexing.h"
#include "ir/collectives.h"
#include "ir/communicator.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::interpreter {
namespace {

Dims own_group(const Node& node, const Communicator& self) {
  for (Dims& group : device_groups(node, self.grid())) {
    if (contains(group, self.device())) return group;
  }
  return {};
}

Literals operands_of_group(const Node& node, Communicator& self, const Dims& group,
                           const Literal& own) {
  const int64_t bytes = own.shape().byte_size();
  Literals operands;
  std::vector<Outgoing> outgoing;
  std::vector<Incoming> incoming;
  for (const int64_t member : group) {
    outgoing.push_back({member, own.bytes(), bytes});
    incoming.push_back({member, operands.emplace_back(own.shape()).mutable_bytes(), bytes});
  }
  self.exchange(node, outgoing, incoming);
  return operands;
}

/// Piece `index` of each array, which is cut into as many as there are arrays.
Literals pieces(const Node& node, Literals arrays, int64_t index) {
  const int64_t axis = node.attributes.integer(Attr::Axis);
  const Dims whole = arrays[0].shape().dims();
  Dims dims = whole;
  dims[axis] /= std::ssize(arrays);
  Dims corner(dims.size());
  corner[axis] = index * dims[axis];
  for (Literal& array : arrays) array = extract_block(dims, array, Placement::in(whole, corner));
  return arrays;
}

Literal combined(const Node& node, const Literals& terms, const CustomCalls& custom_calls) {
  Literal result = terms[0];
  for (size_t i = 1; i < terms.size(); ++i)
    result = map(node, Literals{result, terms[i]}, custom_calls)[0];
  return result;
}

Literal permute(const Node& node, Communicator& self, const Literal& operand) {
  const int64_t bytes = operand.shape().byte_size();
  Literal result(node.shape());
  std::vector<Outgoing> outgoing;
  std::vector<Incoming> incoming;
  for (const Dims& pair : device_groups(node, self.grid())) {
    if (pair[0] == self.device()) outgoing.push_back({pair[1], operand.bytes(), bytes});
    if (pair[1] == self.device()) incoming.push_back({pair[0], result.mutable_bytes(), bytes});
  }
  self.exchange(node, outgoing, incoming);
  return result;
}

}  // namespace

Literal device_id(const Node& node) {
  const Communicator& self = communicator_for(node);
  const int partitions = self.grid().partitions;
  return Literal::of<uint32_t>(node.op == Op::ReplicaId ? self.device() / partitions
                                                        : self.device() % partitions);
}

Literal collective(const Node& node, const Literal& operand, const CustomCalls& custom_calls) {
  Communicator& self = communicator_for(node);
  if (node.op == Op::CollectivePermute) return permute(node, self, operand);
  const Dims group = own_group(node, self);
  if (group.empty()) return Literal(node.shape());

  const Literals all = operands_of_group(node, self, group, operand);
  const int64_t position = position_of(group, self.device());
  switch (node.op) {
    case Op::AllGather: return concatenate(node, all);
    case Op::AllReduce: return combined(node, all, custom_calls);
    case Op::AllToAll: return concatenate(node, pieces(node, all, position));
    case Op::CollectiveBroadcast: return all[0];
    case Op::ReduceScatter: return combined(node, pieces(node, all, position), custom_calls);
    default: TENFOLD_UNREACHABLE();
  }
}

Literals send_to_device(const Node& node, Operands operands) {
  Communicator& self = communicator_for(node);
  for (const Dims& pair : device_groups(node, self.grid())) {
    if (pair[0] != self.device()) continue;
    for (const Literal& array : operands.first(operands.size() - 1))
      self.post(node, {pair[1], array.bytes(), array.shape().byte_size()});
  }
  return zeroed_results(node);
}

Literals receive_from_device(const Node& node) {
  Communicator& self = communicator_for(node);
  Literals results = zeroed_results(node);
  std::vector<Incoming> incoming;
  for (const Dims& pair : device_groups(node, self.grid())) {
    if (pair[1] != self.device()) continue;
    for (Literal& array : std::span(results).first(results.size() - 1))
      incoming.push_back({pair[0], array.mutable_bytes(), array.shape().byte_size()});
  }
  self.exchange(node, {}, incoming);
  return results;
}

}  // namespace tenfold::interpreter
