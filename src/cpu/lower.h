#pragma once

#include <vector>

#include "kernel/ir.h"
#include "plan/plan.h"

namespace tenfold::cpu {

struct Probes;

/// The entry returns this plus a check's number if that check fails. 1 stands for any other end.
constexpr int32_t kFirstCheckStatus = 2;

struct Lowered {
  /// Its entry is `status(arguments, results, workspace, runtime)`.
  kernel::Module module;
  int64_t workspace_bytes = 0;
  /// The op that needs the most of the workspace.
  Location largest_user;
  /// The custom-calls and checks, by the numbers that the code knows them by.
  std::vector<const Node*> host_calls;
};

/// What the planner needs to know of a CPU.
plan::Target planning_target(const kernel::Target& target, int threads);

/// Generates the code of a plan that was made for this CPU.
Lowered emit(const plan::Plan& plan, const kernel::Target& target, Probes* probes = nullptr);

/// Plans a function in the core form that the passes leave, and generates its code.
Lowered lower(const Function& entry, const kernel::Target& target, int threads,
              std::span<const Alias> aliases = {}, Probes* probes = nullptr);

}  // namespace tenfold::cpu
