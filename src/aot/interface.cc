#include "aot/interface.h"

#include <algorithm>

#include "aot/names.h"
#include "formats/numpy/files.h"
#include "ir/element_type.h"
#include "llvm/standalone.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::aot {
namespace {

/// By leaf, with nothing for a token.
using Positions = std::vector<std::optional<int>>;

std::vector<Array> arrays_of(const std::vector<Value>& leaves,
                             const std::vector<std::string>& names, const std::string& prefix,
                             Positions& positions) {
  std::vector<Array> arrays;
  Suffixes suffixes(std::vector<std::string>(kAccessorEndings.begin(), kAccessorEndings.end()));
  positions.resize(leaves.size());
  for (int leaf = 0; leaf < std::ssize(leaves); ++leaf) {
    if (leaves[leaf].shape().is_token()) continue;
    Array array{leaf, leaves[leaf].shape()};
    if (leaf < std::ssize(names) && names[leaf] != numpy::positional_name(leaf))
      array.name = names[leaf];
    array.suffix = suffixes.take(array.name);
    array.parameter =
        array.suffix.empty() ? text("{}{}", prefix, arrays.size()) : prefix + "_" + array.suffix;
    positions[leaf] = static_cast<int>(arrays.size());
    arrays.push_back(std::move(array));
  }
  return arrays;
}

std::string error_text(const Node& check) {
  const std::string place = check.location.to_string();
  const std::string& message = check.attributes.text(Attr::Message);
  return place.empty() ? message : place + ": " + message;
}

}  // namespace

std::vector<Array> Interface::arrays() const {
  std::vector<Array> all = inputs;
  all.insert(all.end(), outputs.begin(), outputs.end());
  return all;
}

bool Interface::has_weights() const {
  return std::ranges::any_of(inputs, [](const Array& input) { return input.initial.has_value(); });
}

Interface describe(const Model& model, const Options& options, const backend::Machine& machine,
                   const cpu::Lowered& lowered) {
  const Program& program = model.program;
  Positions inputs;
  Positions outputs;
  Interface interface{options, machine.triple + ", " + machine.cpu,
                      arrays_of(program.entry->parameters, program.parameter_names, "in", inputs),
                      arrays_of(program.entry->results, program.result_names, "out", outputs),
                      lowered.workspace_bytes};
  for (const VariableSlot& slot : model.variables) {
    const int position = inputs[slot.parameter].value_or(0);
    Array& input = interface.inputs[position];
    input.variable = position;
    input.is_read_only = slot.is_read_only;
    input.initial = slot.initial;
    input.weights_offset = interface.weights_bytes;
    if (slot.initial)
      interface.weights_bytes += round_up(input.shape.byte_size(), backend::kConstantAlignment);
    if (slot.result) interface.outputs[outputs[*slot.result].value_or(0)].variable = position;
  }
  for (const Node* check : lowered.host_calls) interface.errors.push_back(error_text(*check));
  return interface;
}

std::string c_type(ElementType type) {
  switch (type) {
    case ElementType::Pred: return "bool";
    case ElementType::F32: return "float";
    case ElementType::F64: return "double";
    case ElementType::C64: return "tenfold_c64";
    case ElementType::C128: return "tenfold_c128";
    default: return text("{}int{}_t", is_signed(type) ? "" : "u", 8 * byte_width(type));
  }
}

}  // namespace tenfold::aot
