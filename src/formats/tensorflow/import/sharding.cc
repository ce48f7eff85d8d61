#include "formats/tensorflow/import/sharding.h"

#include <algorithm>

#include "formats/tensorflow/errors.h"
#include "formats/tensorflow/files/messages.h"
#include "formats/tensorflow/ops/arrays.h"
#include "ir/limits.h"
#include "support/join.h"

namespace tenfold::tensorflow {
namespace {

enum class ShardingType : uint8_t { Replicated = 0, Maximal = 1, Tiled = 3 };

Sharding tiled(const Message& proto) {
  const Dims tiles = proto.integers(ShardingField::kTiles);
  const Dims devices = proto.integers(ShardingField::kDevices);
  if (devices.empty() || proto.has(ShardingField::kSubgroups))
    refuse("its sharding must list its devices, and have no subgroups");
  require(std::ssize(devices) <= kMaxDevices, "the sharding lists {} devices, but may have {}",
          devices.size(), kMaxDevices);
  const bool has_copies = proto.integer(ShardingField::kLastTileReplicates) != 0;
  return {text("{{devices={}{}{}}}", shown_dims(tiles), join_text(devices, ","),
               has_copies ? " last_tile_dim_replicate" : ""),
          std::ssize(devices)};
}

int64_t partition_count(const std::vector<NodeDef>& nodes) {
  int64_t count = 1;
  for (const NodeDef& node : nodes) {
    if (node.op != "XlaSharding") continue;
    try {
      count = std::max(count, sharding_of(node).partitions);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): lowering the node reports it.
    }
  }
  return count;
}

}  // namespace

Sharding sharding_of(const NodeDef& node) {
  const std::string bytes = node.attr.text("_XlaSharding", node.attr.text("sharding", ""));
  const Message proto(bytes);
  const int64_t type = proto.integer(ShardingField::kType);
  if (type == static_cast<int64_t>(ShardingType::Replicated)) return {"{replicated}"};
  if (type == static_cast<int64_t>(ShardingType::Maximal)) return {};
  if (type == static_cast<int64_t>(ShardingType::Tiled)) return tiled(proto);
  refuse("its sharding is of type {}, but must be replicated, maximal or tiled", type);
}

int64_t partition_count(const GraphDef& graph) {
  int64_t count = partition_count(graph.nodes);
  for (const auto& [name, function] : graph.functions)
    count = std::max(count, partition_count(function.nodes));
  return count;
}

}  // namespace tenfold::tensorflow
