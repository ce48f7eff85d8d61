#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "kernel/builder.h"
#include "tenfold/error.h"

namespace tenfold::lower {

/// Writable memory in the generated code. An allocator takes it back with its last reference.
struct Buffer {
  kernel::Value pointer;
  /// How many live values are kept in it.
  int occupants = 0;
};
using BufferPtr = std::shared_ptr<Buffer>;

/// Code is generated in the order in which it runs, so allocating and freeing as we go gives every
/// buffer a fixed place.
class Allocator {
 public:
  Allocator() = default;
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  virtual ~Allocator() = default;

  /// 64-byte aligned. `user` is named if the memory cannot be had.
  virtual BufferPtr allocate(int64_t bytes, const Location& user) = 0;
};

/// The workspace of a run.
class Arena : public Allocator {
 public:
  explicit Arena(kernel::Value base) : base_(base) {}

  BufferPtr allocate(int64_t bytes, const Location& user) override;

  /// The first byte above all live buffers.
  kernel::Value top() const { return offset(base_, top_); }
  /// Makes room for `bytes` at the top, for use until the next allocation.
  void reserve_at_top(int64_t bytes, const Location& user);

  int64_t peak_bytes() const { return peak_; }
  const Location& largest_user() const { return largest_user_; }

 private:
  void release(int64_t start, int64_t bytes);

  kernel::Value base_;
  /// Start to size, of the free ranges below the top.
  std::map<int64_t, int64_t> holes_;
  int64_t top_ = 0;
  int64_t peak_ = 0;
  int64_t largest_ = 0;
  Location largest_user_;
};

/// Memory within a parallel task: an arena for each worker, on pages of its own. Prefetchers run on
/// to the end of a page, and would take a neighbour's lines away from it.
class WorkerScratch : public Allocator {
 public:
  /// Must be made at the start of the task.
  WorkerScratch(kernel::Value base, kernel::Value worker, int workers);

  BufferPtr allocate(int64_t bytes, const Location& user) override {
    return arena_.allocate(bytes, user);
  }
  /// Must be called at the end of the task. Returns the bytes that all workers need together.
  int64_t finish();

 private:
  int workers_;
  /// Before each worker's arena.
  int64_t gap_;
  /// From one worker's arena to the next. It is opaque until `finish` makes it a constant.
  kernel::Value stride_;
  Arena arena_;
};

}  // namespace tenfold::lower
