#pragma once

#include <map>
#include <vector>

#include "cpu/arena.h"
#include "elements/evaluator.h"
#include "plan/plan.h"

// The walk over a plan, which decides nothing but the lanes of each loop.
namespace tenfold::cpu {

struct Probes;

/// What all the code of one plan shares.
struct Emission {
  kernel::Builder& builder;
  const plan::Plan& plan;
  /// By stage and panel width, the copies of a GEMM's constant operand, which its tiles share.
  std::map<std::pair<const plan::Stage*, int64_t>, kernel::Data> packed_weights = {};
};

/// One procedure, and where its memory is.
struct Frame {
  Emission& emission;
  const plan::Procedure& procedure;
  Arena& workspace;
  /// Unset in a scalar region.
  kernel::Value runtime = {};
  /// Only the entry has these. Its probes are null unless the code is for a profile.
  kernel::Values results = {};
  Probes* probes = nullptr;

  bool is_entry() const { return &procedure == &emission.plan.entry; }
  /// Of a buffer that is not a worker's.
  kernel::Value address(plan::BufferId buffer) const;
};

/// Generates a block's code in place, and returns where its results were before their delivery.
/// The tiny ones are in registers.
std::vector<elements::Storage> emit_block(const Frame& frame, const plan::Block& block,
                                          std::span<const elements::Storage> arguments);

/// Generates a kernel that starts at `time`, and binds its lasting outputs.
void emit_kernel(const Frame& frame, elements::Bindings& bindings, const plan::Kernel& kernel,
                 int64_t time);

/// The same for the tiles of an ensemble.
void emit_tiles(const Frame& frame, elements::Bindings& bindings, const plan::Tiles& tiles,
                int64_t time);

/// Runs `count` tasks, each with an arena above the buffers that are live at `time`.
void emit_tasks(const Frame& frame, int64_t time, const Node& node, int64_t count,
                FunctionRef<void(const elements::Index& task, Arena& arena)> body);

/// Writes a whole array to `pointer`, row-major.
void copy_array(kernel::Builder& builder, const elements::Storage& from, kernel::Value pointer);

/// Lets other functions read the value through one pointer, which is easier than many registers.
void spill(kernel::Builder& builder, elements::Bindings& bindings, Value value);

}  // namespace tenfold::cpu
