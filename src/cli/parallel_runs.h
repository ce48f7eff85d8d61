#pragma once

#include <optional>
#include <vector>

#include "formats/stablehlo/importer.h"
#include "tenfold/executable.h"

namespace tenfold::cli {

/// The `interpreter.run_parallel` ops of one test case. Each becomes a call to the host, which runs
/// the op's functions, one on each device.
class ParallelRuns {
 public:
  explicit ParallelRuns(const mlir::Module& module) : module_(module) {}

  /// For ImportOptions::intercept.
  std::optional<std::vector<Bundle>> import(const mlir::Operation& op,
                                            std::span<const Bundle> operands,
                                            GraphBuilder& builder);
  bool empty() const { return runs_.empty(); }

  /// These count each run in `count`. Without options, the functions are interpreted.
  CustomCalls custom_calls(int64_t& count, const std::optional<CompileOptions>& options) const;

  struct Run {
    std::vector<Program> programs;  ///< By device.
    std::vector<Literal> infeed;
  };

 private:
  Run read(const mlir::Operation& op) const;

  const mlir::Module& module_;
  std::vector<Run> runs_;
};

}  // namespace tenfold::cli
