#pragma once

#include <cstdint>

#include "ir/fusion.h"

namespace tenfold::plan {

/// What the planner knows of a machine. Work is counted in vector instructions, roughly three to a
/// cycle. The defaults are a CPU's. Only `threads` is sure to leave the bits of the results alone.
struct Target {
  /// The workers that share a kernel's tiles, and the lanes that each has.
  int threads = 1;
  int vector_bytes = 16;

  /// A tiny array has at most this many elements and registers. A costly op gets a loop sooner.
  int64_t tiny_elements = kTinyElements;
  int64_t tiny_registers = 12;
  int64_t costly_registers = 4;

  /// A tile is at least this long along an axis that is contiguous in memory.
  int64_t line_bytes = 128;
  /// The intermediates of one tile should fit the first cache, and must fit the second.
  int64_t first_cache_bytes = 48 << 10;
  int64_t second_cache_bytes = 1 << 20;
  /// A GEMM's tile may outgrow the second cache up to this, if that saves much packing.
  int64_t gemm_tile_bytes = 3 << 20;
  int64_t last_cache_bytes = 16 << 20;

  /// The work of writing a byte and reading it back, beyond the second cache and beyond the last.
  double spill_work = 0.25;
  double memory_work = 2;
  /// The least work that is worth a task, and enough tasks to balance the load.
  double task_work = 30'000;
  int64_t most_tasks = 64;

  int64_t register_count(const Shape& shape) const;
  /// Whether such an array can live in registers.
  bool is_tiny(const Shape& shape) const;
};

}  // namespace tenfold::plan
