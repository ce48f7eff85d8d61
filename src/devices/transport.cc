#include "devices/transport.h"

#include "support/numbers.h"

namespace tenfold::devices {

Label Label::of(const Node& node) {
  const auto channel = static_cast<uint64_t>(node.attributes.integer(Attr::Channel));
  if (node.op == Op::Send || node.op == Op::Recv) return {channel, true};
  size_t hash = hash_combine(static_cast<size_t>(node.op), channel);
  hash = hash_combine(hash, static_cast<size_t>(node.shape().type()));
  for (const int64_t size : node.shape().dims()) hash = hash_combine(hash, size);
  return {hash, false};
}

}  // namespace tenfold::devices
