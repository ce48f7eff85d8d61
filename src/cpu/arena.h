#pragma once

#include <cstdint>

#include "elements/storage.h"
#include "plan/heap.h"

namespace tenfold::cpu {

/// One memory of the generated code. It gives out what the plan leaves free as scratch, and
/// measures how large it must be.
class Arena {
 public:
  explicit Arena(kernel::Value base) : base_(base) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  kernel::Value at(int64_t start) const { return offset(base_, start); }
  /// Counts these bytes as used. `user` is named if the memory cannot be had.
  void reserve(int64_t start, int64_t bytes, const Location& user);

  /// Starts a stage, with the memory that is free during it.
  void begin(const plan::Heap& free);
  /// 64-byte aligned. It is free again with its last reference, which must go within the stage.
  elements::ScratchPtr allocate(int64_t bytes, const Location& user);
  /// The first byte above all that is in use.
  int64_t top() const { return free_.top(); }

  int64_t peak_bytes() const { return peak_; }
  const Location& largest_user() const { return largest_user_; }

 private:
  kernel::Value base_;
  plan::Heap free_;
  int64_t peak_ = 0;
  int64_t largest_ = 0;
  Location largest_user_;
};

/// Memory within a parallel task: an arena for each worker, on pages of its own. Prefetchers run on
/// to the end of a page, and would take a neighbour's lines away from it.
class WorkerArenas {
 public:
  /// Must be made at the start of the task.
  WorkerArenas(kernel::Value base, kernel::Value worker, int64_t workers);

  Arena& own() { return arena_; }
  /// Must be called at the end of the task. Returns the bytes that all workers need together.
  int64_t finish();

 private:
  static constexpr int64_t kPageBytes = 4096;

  int64_t workers_;
  /// Before each worker's arena.
  int64_t gap_;
  /// From one worker's arena to the next. It is opaque until `finish` makes it a constant.
  kernel::Value stride_;
  Arena arena_;
};

}  // namespace tenfold::cpu
