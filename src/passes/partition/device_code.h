#pragma once

#include "passes/partition/mesh.h"

namespace tenfold::passes::partition {

/// What one device has of an array.
struct Part {
  Value value;
  Sharding sharding;
};

/// Builds the code that every device runs, where that depends on its place in the mesh.
class DeviceCode {
 public:
  DeviceCode(GraphBuilder& builder, const Mesh& mesh, int64_t replicas)
      : b_(builder), mesh_(mesh), replicas_(replicas) {}

  GraphBuilder& builder() const { return b_; }
  const Mesh& mesh() const { return mesh_; }

  /// The number that the digits spell on this device, times `scale`, as an s64[].
  Value position(const Digits& digits, int64_t scale = 1) const;
  /// This device's entry of a table that has one for each partition, as an s64[].
  Value look_up(const Dims& table) const;
  /// `x` where the s64[] `position` is `chosen`, and elsewhere the scalar `otherwise`.
  Value only_at(Value position, int64_t chosen, Value x, Value otherwise) const;
  /// The scalar that changes no sum. It is -0, which even keeps a zero's sign.
  Value no_term(ElementType type) const;

  /// The attributes of a collective among these partitions of every replica.
  Attributes among(const Groups& partitions) const;
  Value all_gather(Value x, int64_t axis, const Groups& partitions) const;
  Value all_reduce(Value x, FunctionPtr combiner, const Digits& digits) const;
  /// The `x` of the device whose position is less by `step`, or zeros if there is none.
  Value shifted(Value x, const Digits& digits, int64_t step) const;

 private:
  GraphBuilder& b_;
  const Mesh& mesh_;
  int64_t replicas_;
};

}  // namespace tenfold::passes::partition
