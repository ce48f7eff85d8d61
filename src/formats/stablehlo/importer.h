#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/stablehlo/mlir.h"
#include "ir/graph_builder.h"

// From StableHLO, CHLO and Shardy operations to a program.
//
// A custom call that is not one of our ops becomes a custom-call node:
// - Its operands and results are transposed so that their row-major buffers have the layouts that
//   the call asked for. Attr::OperandLayouts and Attr::ResultLayouts hold those layouts one after
//   another, each minor to major, or nothing if all are row-major. So axis i of a buffer of rank n
//   is the call's axis layout[n - 1 - i].
// - Attr::Config holds a backend_config string as it is, and a dictionary as MLIR text.
namespace tenfold {

struct ImportOptions {
  /// By default main, or else the only public function.
  std::string entry = {};
  /// By default, what the module's attributes say.
  std::optional<DeviceGrid> devices;

  /// Sees each op first, with a bundle for each operand. It either adds nodes and returns a bundle
  /// for each result, or returns nothing and leaves the op to the importer.
  std::function<std::optional<std::vector<Bundle>>(
      const mlir::Operation& op, std::span<const Bundle> operands, GraphBuilder& builder)>
      intercept;

  /// If set, the constants of the entry, and of the functions that it calls outside any region,
  /// become further parameters, so that no pass can fold them. Their values are appended here.
  /// They still serve as shape operands.
  std::vector<Literal>* hidden_constants = nullptr;
};

/// The program's result is the entry's only result, or else a tuple of them all.
Program import_module(const mlir::Module& module, const ImportOptions& options = {});

/// A list for each argument and each result of the entry, with such attributes as
/// tf.aliasing_output, jax.buffer_donor, mhlo.layout_mode, mhlo.memory_kind and sdy.sharding.
struct SignatureAttributes {
  std::vector<mlir::NamedAttributes> arguments;
  std::vector<mlir::NamedAttributes> results;
};

SignatureAttributes signature_attributes(const mlir::Module& module);

}  // namespace tenfold
