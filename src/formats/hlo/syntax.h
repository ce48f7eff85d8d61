#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "formats/hlo/shapes.h"
#include "formats/scanner.h"
#include "tenfold/program.h"

// An HLO module as it is written: names are not yet resolved, nor attributes interpreted. All of
// it points into the Source.
namespace tenfold::hlo {

struct Reference {
  std::string_view name;
  Scanner at;
  std::optional<Shape> shape;  ///< If the text repeats it.
  /// Of an instruction that is written inside the operand, and so has no name.
  std::optional<size_t> position;
};

struct Field {
  std::string_view name;
  Scanner at;
  Scanner value;
  size_t length = 0;  ///< Of the value.
};

struct Instruction {
  std::string_view name;
  Location location;
  std::optional<Shape> shape;
  Layout layout;
  std::string_view opcode;
  int64_t parameter_number = 0;
  Literal constant;
  std::vector<Reference> operands;
  std::vector<Reference> control_predecessors;
  std::vector<Field> fields;
  /// Of a call into or out of a shard_map: how each whole array is split.
  std::vector<std::string> manual_shardings;

  const Field* field(std::string_view field_name) const;
};

struct Computation {
  std::string_view name;
  Location location;
  std::optional<Shape> result_shape;  ///< From the signature, if there is one.
  std::vector<Instruction> instructions;
  std::optional<size_t> root;  ///< Without it, the last instruction is the root.
};

struct Module {
  std::string_view name;
  std::vector<Computation> computations;
  size_t entry = 0;
  DeviceGrid devices;
};

/// Instructions outside any computation form the entry.
Module read_module(const Source& source);

/// Reads one name, or a list of them in braces.
std::vector<Reference> read_references(Scanner in);

}  // namespace tenfold::hlo
