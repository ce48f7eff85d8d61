#pragma once

#include "aot/library.h"
#include "cpu/lower.h"
#include "llvm/backend.h"

// All that a header says of its object.
namespace tenfold::aot {

struct Array {
  /// Its position among the program's parameters or results.
  int leaf = 0;
  Shape shape;
  /// As the model has it, so not safe in a header. Empty if it has none.
  std::string name = {};
  /// Safe at the end of an identifier, and unlike the others on its side. Empty if it has no name.
  std::string suffix = {};
  /// The C function's parameter.
  std::string parameter = {};
  /// For a variable and for its next value: the variable's position among the inputs.
  std::optional<int> variable = {};
  bool is_read_only = false;
  std::optional<Literal> initial = {};
  /// Where `initial` is in the file of weights.
  int64_t weights_offset = 0;
};

struct Interface {
  Options options;
  /// Such as "x86_64-pc-linux-gnu, znver3".
  std::string target;
  /// Without tokens. Variables come last.
  std::vector<Array> inputs;
  std::vector<Array> outputs;
  int64_t workspace_bytes = 0;
  int64_t weights_bytes = 0;
  /// By status, from cpu::kFirstCheckStatus on.
  std::vector<std::string> errors;

  /// The inputs, then the outputs.
  std::vector<Array> arrays() const;
  bool has_weights() const;
};

Interface describe(const Model& model, const Options& options, const backend::Machine& machine,
                   const cpu::Lowered& lowered);

/// The C type of an array's elements. Those that C lacks are integers of their size.
std::string c_type(ElementType type);

}  // namespace tenfold::aot
