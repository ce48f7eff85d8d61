#pragma once

#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "plan/buffers.h"
#include "plan/group.h"
#include "tenfold/executable.h"

// Everything that is decided about a program before any code is generated: what is fused, tiled
// and stored, in what order, and where. A plan points into its function, which must outlive it.
namespace tenfold::plan {

/// How an array's elements lie in its buffer.
struct Layout {
  /// The axes from the outermost to the contiguous one. None stands for row-major.
  Dims order;

  /// In elements.
  Dims strides(const Dims& dims) const;
  bool operator==(const Layout& other) const = default;
};

/// Where a kernel puts one of its outputs.
struct Placement {
  /// None for registers.
  BufferId buffer = kNoBuffer;
  /// The buffer holds one tile at a time, and nothing once the kernel has run.
  bool is_tile = false;
  Layout layout = {};
};

enum class Launch : uint8_t {
  Inline,    ///< In its block's own code.
  Outlined,  ///< A function that equal kernels share, which runs the tiles in order.
  Parallel,  ///< The same, with each tile a task.
};

/// A group of stages. Each takes a unit of time.
struct Kernel {
  Group group;
  Launch launch = Launch::Inline;
  /// For each member and each of its outputs. An update's already holds its operand.
  std::vector<std::vector<Placement>> outputs;
};

/// Writes a whole row-major array to a buffer.
struct Copy {
  Value value;
  BufferId to = kNoBuffer;
  /// If set, it is read from here: an earlier copy has put it aside.
  BufferId from = kNoBuffer;
};

/// Takes no code. Result i is operand i in another shape, or is a token.
struct View {
  const Stage* stage;
};

struct Step;

/// One function's steps, in the order in which they run. Its parameters are wherever the operands
/// of its loop or branch are.
struct Block {
  const Function* function = nullptr;
  /// By node.
  std::vector<Reason> reasons;
  /// Owns what the steps point to.
  std::shared_ptr<const std::vector<Stage>> stages;
  std::vector<Step> steps;
  /// For each result, where it must end, if not in registers.
  std::vector<BufferId> destinations;
  /// At the end the tiny results are read into registers, and then these move the results that are
  /// not yet in their destinations.
  std::vector<Copy> deliveries;
  int64_t end_time = 0;
};

/// The body's destinations carry the state, and hold its first value when the loop starts. State
/// without one is in registers, or never changes and stays where it is.
struct Loop {
  const Stage* stage;
  Block condition;
  Block body;
};

/// All cases have the same destinations.
struct Branch {
  const Stage* stage;
  std::vector<Block> cases;
};

/// A custom-call, a transfer or a collective, which the runtime carries out.
struct HostCall {
  const Stage* stage;
  /// Its position in Plan::host_calls.
  int64_t number;
  std::vector<BufferId> results;
};

/// Ends the run unless its operand is true.
struct Check {
  const Stage* stage;
  int64_t number;
};

struct Procedure;

/// Runs a procedure, with its loops and branches, for each tile of an ensemble's members, and
/// copies what it gives into the results. Its memory is a worker's.
struct Tiles {
  const Stage* stage;
  Launch launch;
  std::shared_ptr<const Procedure> tile;
  std::vector<BufferId> results;
};

struct Step {
  int64_t time;
  std::variant<Kernel, Copy, View, Loop, Branch, Tiles, HostCall, Check> action;
};

/// A block with memory of its own.
struct Procedure {
  Target target;
  Block body;
  /// For each parameter, the buffer that the caller gives up with it, if any.
  std::vector<BufferId> donations;
  BufferPlan memory;
};

struct Plan {
  Procedure entry;
  /// The combiners and comparators that are more than one expression. They run on one thread, in
  /// the scratch memory of the stage that applies them.
  std::vector<Procedure> scalar_regions;
  /// The host calls and checks, by the numbers that the code knows them by.
  std::vector<const Node*> host_calls;

  const Procedure& procedure_of(const Function& scalar_region) const;
};

/// Plans a function in the core form that the passes leave, and verifies the plan.
Plan make_plan(const Function& entry, const Target& target, std::span<const Alias> aliases = {});

/// Throws an internal error unless the plan computes its function: values are made before they are
/// read, effects keep their order, nothing overwrites a value that is still needed, and tiles are
/// independent.
void verify(const Plan& plan);

std::string to_string(const Plan& plan);

}  // namespace tenfold::plan
