#pragma once

#include "formats/tensorflow/import/tensor.h"
#include "ir/collectives.h"

namespace tenfold::tensorflow {

/// What the import has learnt of the devices that are to run the program.
class Devices {
 public:
  explicit Devices(int64_t partitions) : partitions_(partitions) {}

  /// Notes that `key` is the group key which CollectiveAssignGroupV2 made for these groups.
  void assign(const Expr& key, Groups groups);
  /// The groups of a collective. A key without an assignment stands for all replicas.
  Groups groups_of(const Tensor& key, int64_t group_size);
  /// Each call gives another. Among partitions there is none, since it would join them too.
  int64_t new_channel() { return partitions_ == 1 ? ++last_channel_ : 0; }

  DeviceGrid grid() const { return checked_grid(replicas_.value_or(1), partitions_); }

 private:
  void expect_replicas(int64_t count);

  std::optional<int64_t> replicas_;
  int64_t partitions_;
  int64_t last_channel_ = 0;
  std::vector<std::pair<Expr, Groups>> assignments_;
};

}  // namespace tenfold::tensorflow
