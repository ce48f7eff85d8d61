#pragma once

#include "cpu/emit/flat_array.h"

namespace tenfold::cpu {

/// Sorts s32 keys that carry nothing along, by Batcher's bitonic network. It works on whole
/// vectors, and no branch depends on the keys.
class SortingNetwork {
 public:
  SortingNetwork(const Job& job, int64_t count);

  /// To be filled before the sort, which leaves them in ascending order.
  const FlatArray& keys() const { return keys_; }
  void sort() const;

 private:
  enum class Pass : uint8_t { Mirror, OneStep, TwoSteps };

  Index vector_at(kernel::Value block, int number) const;
  void update_blocks(FunctionRef<void(kernel::Values&)> update) const;
  void exchange_blocks(kernel::Value distance, Pass pass) const;

  kernel::Builder& builder_;
  int64_t count_;
  int lanes_;
  /// How many keys are held in registers at a time.
  int block_;
  int64_t blocks_;
  FlatArray keys_;
};

}  // namespace tenfold::cpu
