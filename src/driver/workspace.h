#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/spare_blocks.h"
#include "tenfold/error.h"

namespace tenfold {

/// The temporary memory of one run, which is kept for the next run of any executable. A small block
/// stays with its thread, which then needs no lock. Large ones are shared, so that memory grows
/// with the runs that go on at once and not with the threads that ever made one.
class Workspace {
 public:
  /// `peers` is how many such runs go on together, one for each device.
  Workspace(int64_t bytes, int peers, const Location& largest_user);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  std::byte* memory() const { return block_.memory.get(); }

 private:
  runtime::Block block_;
  int peers_;
};

}  // namespace tenfold
