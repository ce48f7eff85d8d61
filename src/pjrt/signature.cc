#include "pjrt/signature.h"

#include <algorithm>
#include <deque>
#include <map>

#include "ir/graph_builder.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::pjrt {
namespace {

using AttributeLists = std::vector<mlir::NamedAttributes>;

Layout requested_layout(const mlir::NamedAttributes& attributes, int64_t rank) {
  const mlir::Attribute* mode = mlir::find(attributes, "mhlo.layout_mode");
  if (mode == nullptr || mode->text == "default" || mode->text == "auto") {
    return Layout::row_major(rank);
  }
  return Layout::parse(mode->text, rank);
}

MemoryKind requested_memory(const mlir::NamedAttributes& attributes) {
  const mlir::Attribute* kind = mlir::find(attributes, "mhlo.memory_kind");
  if (kind == nullptr) return MemoryKind::Device;
  const auto found = std::find(kMemoryKindNames.begin(), kMemoryKindNames.end(), kind->text);
  if (found == kMemoryKindNames.end()) {
    fail(Code::InvalidArgument, {},
         "the memory kind is '{}', but must be device, pinned_host or unpinned_host", kind->text);
  }
  return static_cast<MemoryKind>(found - kMemoryKindNames.begin());
}

std::vector<Port> read_ports(const Values& values, const AttributeLists& attributes) {
  if (values.size() != attributes.size()) {
    fail(Code::Unimplemented, {}, "the entry takes or gives a tuple, but buffers hold arrays only");
  }
  std::vector<Port> ports;
  for (size_t i = 0; i < values.size(); ++i) {
    Layout layout = requested_layout(attributes[i], values[i].rank());
    ports.push_back({std::make_shared<ArrayType>(values[i].shape(), std::move(layout)),
                     requested_memory(attributes[i])});
  }
  return ports;
}

/// Pairs each donor with the first result of its size that has no storage yet.
void match_donors(Signature& signature, const std::vector<int>& donors) {
  std::vector<bool> taken(signature.results.size());
  for (const Alias& alias : signature.aliases) taken[alias.result] = true;
  std::map<int64_t, std::deque<int>> free_results;
  for (int result = 0; result < std::ssize(taken); ++result) {
    if (!taken[result]) free_results[signature.results[result].type->bytes].push_back(result);
  }
  for (int donor : donors) {
    std::deque<int>& candidates = free_results[signature.parameters[donor].type->bytes];
    if (candidates.empty()) continue;
    signature.aliases.push_back({donor, candidates.front()});
    candidates.pop_front();
  }
}

void read_donations(Signature& signature, const AttributeLists& attributes) {
  std::vector<int> donors;
  for (int parameter = 0; parameter < std::ssize(attributes); ++parameter) {
    const mlir::Attribute* output = mlir::find(attributes[parameter], "tf.aliasing_output");
    const mlir::Attribute* donor = mlir::find(attributes[parameter], "jax.buffer_donor");
    if (output != nullptr) {
      if (output->integer < 0 || output->integer >= std::ssize(signature.results)) {
        fail(Code::InvalidArgument, {}, "parameter {} is donated to result {}, but there are {}",
             parameter, output->integer, signature.results.size());
      }
      // The partitioner may have split the two differently.
      const auto result = static_cast<int>(output->integer);
      if (signature.parameters[parameter].type->bytes == signature.results[result].type->bytes) {
        signature.aliases.push_back({parameter, result});
      } else {
        donors.push_back(parameter);
      }
    } else if (donor != nullptr && donor->integer != 0) {
      donors.push_back(parameter);
    }
  }
  if (!donors.empty()) match_donors(signature, donors);
}

bool all_row_major(const std::vector<Port>& ports) {
  return std::all_of(ports.begin(), ports.end(),
                     [](const Port& port) { return port.type->layout.is_row_major(); });
}

}  // namespace

Signature read_signature(const Program& program, const SignatureAttributes& attributes) {
  Signature signature = {read_ports(program.entry->parameters, attributes.arguments),
                         read_ports(program.entry->results, attributes.results)};
  read_donations(signature, attributes.arguments);
  return signature;
}

Program with_layouts(const Program& program, const Signature& signature) {
  if (all_row_major(signature.parameters) && all_row_major(signature.results)) return program;
  GraphBuilder builder(program.entry->name);
  Values arguments;
  for (const Port& port : signature.parameters) {
    const Dims order = port.type->layout.major_to_minor();
    const Shape& shape = port.type->shape;
    const Value stored = builder.parameter(shape.with_dims(pick(shape.dims(), order)));
    arguments.push_back(builder.transpose(stored, inverse_permutation(order)));
  }
  Values results = builder.inline_call(*program.entry, arguments);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = builder.transpose(results[i], signature.results[i].type->layout.major_to_minor());
  }
  const FunctionPtr entry = builder.finish(std::move(results));
  return {.name = program.name,
          .entry = entry,
          .parameter_shapes = shapes_of(entry->parameters),
          .result_shape = Shape::tuple(shapes_of(entry->results)),
          .devices = program.devices};
}

}  // namespace tenfold::pjrt
