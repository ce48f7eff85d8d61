#pragma once

#include <span>

#include "cpu/frame.h"
#include "cpu/loops.h"
#include "ir/axes.h"
#include "ir/fusion.h"

// An emitter for each algorithm. All generate code for one thread: the tiles of a group are
// what runs in parallel.
namespace tenfold::cpu {

/// A stage, or one tile of it, to generate code for.
struct Job {
  const Context& context;
  const Bindings& bindings;
  const plan::Stage& stage;
  /// The part of the stage's space to compute. It is whole along all but the parallel axes.
  Box box;
  /// Where the stage's outputs go. They are in memory unless the stage is tiny, and are not
  /// necessarily row-major. For an in-place update or scatter they already hold the old contents.
  std::span<Storage> outputs;
  Arena& arena;
  const Frame& frame;

  kernel::Builder& builder() const { return context.builder; }
  const Node& node() const { return stage.node(); }
  /// Reads operands, with whatever is fused into them. Make a new one in each block.
  Evaluator evaluator() const { return {context, bindings}; }
  /// Memory that lasts as long as the reference to it.
  ScratchPtr scratch(int64_t bytes) const { return arena.allocate(bytes, node().location); }
};

/// Picks the emitter.
void emit_stage(const Job& job);

void emit_map(const Job& job);
void emit_reduce(const Job& job);
void emit_gemm(const Job& job);
void emit_gemv(const Job& job);
void emit_dynamic_update_slice(const Job& job);
void emit_scatter(const Job& job);
void emit_scan(const Job& job);
void emit_sort(const Job& job);
void emit_top_k(const Job& job);
void emit_fft(const Job& job);
void emit_cholesky(const Job& job);
void emit_triangular_solve(const Job& job);
void emit_lu(const Job& job);
void emit_qr(const Job& job);
void emit_householder_product(const Job& job);
void emit_eigh(const Job& job);
void emit_svd(const Job& job);

}  // namespace tenfold::cpu
