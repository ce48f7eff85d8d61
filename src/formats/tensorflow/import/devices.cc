#include "formats/tensorflow/import/devices.h"

#include "formats/tensorflow/errors.h"
#include "ir/builder/trace.h"
#include "ir/limits.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {

void Devices::assign(const Expr& key, Groups groups) {
  expect_replicas(std::ssize(groups) * std::ssize(groups[0]));
  assignments_.emplace_back(key, std::move(groups));
}

Groups Devices::groups_of(const Tensor& key, int64_t group_size) {
  for (const auto& [assigned, groups] : assignments_) {
    if (key.kind() != Tensor::Kind::Array) break;
    if (&Site::state_of(assigned) != &Site::state_of(key.leaves[0])) continue;
    require(group_size == std::ssize(groups[0]),
            "the group size is {}, but the group key is for groups of {}", group_size,
            groups[0].size());
    return groups;
  }
  expect_replicas(group_size);
  return {sequence(group_size)};
}

void Devices::expect_replicas(int64_t count) {
  require(count >= 1 && count <= kMaxDevices, "is among {} replicas, but must have from 1 to {}",
          count, kMaxDevices);
  require(count == replicas_.value_or(count),
          "is among {} replicas, but an earlier collective is among {}; a smaller group needs the "
          "key that CollectiveAssignGroupV2 gives",
          count, replicas_.value_or(count));
  replicas_ = count;
}

}  // namespace tenfold::tensorflow
