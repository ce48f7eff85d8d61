#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "tenfold/program.h"

namespace tenfold::passes {

/// How often each rule has fired, by name.
using RuleCounts = std::map<std::string_view, int64_t>;

struct PipelineOptions {
  /// When false, only inlining and expansion run.
  bool optimize = true;
  /// Whether the target has a fused multiply-add.
  bool fuse_multiply_add = true;
  /// How wide the lanes are that the members of an ensemble share.
  int vector_bytes = 16;
  DeviceGrid devices = {};
  /// Whether to verify the function after every pass.
  bool verify = false;
  /// Prints a program for dumps. The printer lives in a layer that the passes cannot see.
  std::string (*print)(const Program& program) = nullptr;
  /// If set, the rules that fire are counted here.
  RuleCounts* fired = nullptr;
};

/// Runs all graph passes. The result has the same parameters and results, in the core form that
/// the lowering takes, which holds in every region too:
///  - No call, fusion, map, copy, bitcast, add-dependency, convolution, reduce-window,
///    select-and-scatter, batch-norm or rng-bit-generator.
///  - An array without elements is a parameter, a constant or a result of a while, conditional,
///    custom-call or transfer, and is an operand of those alone.
///  - Collectives are as passes/collectives.h leaves them.
///  - A bitcast-convert keeps the element width, and involves no complex type.
///  - A dot's operands have its result's type, which is not f16, bf16 or pred.
///  - The regions of reduce, scatter, sort and prefix-scan take the arrays' own element types.
///
/// The environment variable TENFOLD_PASSES may list `verify`, `time` and `dump`, which then happen
/// after every pass. Reports go to standard error.
FunctionPtr run_pipeline(const FunctionPtr& entry, const PipelineOptions& options);

/// The name of every rule that a pass can fire.
std::set<std::string_view> rule_names();

}  // namespace tenfold::passes
