#include "pjrt/shardings.h"

#include "formats/protobuf/wire.h"
#include "ir/tiling.h"
#include "support/fail.h"

namespace tenfold::pjrt {
namespace {

// OpSharding's fields, and the values of its type.
enum Field : uint8_t { kType = 1, kTiles = 3, kDevices, kLastAxisHoldsCopies = 6, kLastAxes = 8 };
enum Type : uint8_t { kReplicated = 0, kTiled = 3, kUnreduced = 6 };

std::string to_message(const Tiling& tiling) {
  std::string message;
  const auto append = [&](Field field, int64_t value) {
    protobuf::append_field(message, field, protobuf::WireType::Varint, value);
  };
  if (tiling.is_replicated() || tiling.terms == std::ssize(tiling.partitions)) {
    append(kType, tiling.is_replicated() ? kReplicated : kUnreduced);
    return message;
  }
  append(kType, kTiled);
  for (const int64_t count : tiling.tiles) append(kTiles, count);
  for (const int64_t partition : tiling.partitions) append(kDevices, partition);
  if (tiling.terms > 1) {
    append(kTiles, tiling.terms);
    append(kLastAxes, kUnreduced);
  }
  if (tiling.copies > 1) {
    append(kTiles, tiling.copies);
    if (tiling.terms > 1) {
      append(kLastAxes, kReplicated);
    } else {
      append(kLastAxisHoldsCopies, 1);
    }
  }
  return message;
}

}  // namespace

ShardingList::ShardingList(const std::vector<std::string>& shardings,
                           const std::vector<Value>& leaves, int partitions) {
  TENFOLD_ASSERT(shardings.size() == leaves.size());
  for (size_t i = 0; i < leaves.size(); ++i) {
    messages_.push_back(to_message(Tiling::parse(shardings[i], leaves[i].rank(), partitions)));
  }
  for (const std::string& message : messages_) {
    starts_.push_back(message.data());
    sizes_.push_back(message.size());
  }
}

}  // namespace tenfold::pjrt
