#pragma once

#include <memory>
#include <vector>

#include "llvm/backend.h"
#include "runtime/float_mode.h"
#include "tenfold/executable.h"

namespace tenfold {

struct Executable::State {
  struct HostCall {
    const Node* node;
    CustomCall function;  ///< Null for a check, which ends the run without a call.
  };

  Program program;
  /// Own the nodes of the host calls.
  std::vector<FunctionPtr> functions;
  std::vector<HostCall> host_calls;
  /// Whether any of those asks for the device's id or communicates with another.
  bool needs_devices = false;
  std::unique_ptr<backend::LoadedCode> code;
  std::string cpu;
  std::vector<Alias> aliases;
  int threads = 1;
  runtime::Subnormals subnormals;
  int64_t workspace_bytes = 0;
  /// The op to name if the workspace cannot be had.
  Location largest_user;

  /// Checks the options and keeps those that a run needs.
  State(Program source, const CompileOptions& options);
  /// Throws if no function is registered for the node's target.
  void add_host_call(const Node& node, const CustomCalls& registered);
};

}  // namespace tenfold
