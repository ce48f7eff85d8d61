#include "inputs.h"

#include <map>
#include <random>

#include "devices/team.h"
#include "formats/numpy/files.h"
#include "formats/numpy/npy.h"
#include "formats/scanner.h"
#include "ir/element_type.h"
#include "ir/elements.h"
#include "ir/graph_builder.h"
#include "support/numbers.h"

namespace tenfold::cli {
namespace {

using Arrays = std::map<std::string, Literal>;

std::string list_names(const Arrays& arrays) {
  constexpr int kMaxListed = 8;
  std::string names;
  int listed = 0;
  for (const auto& [name, array] : arrays) {
    if (listed++ == kMaxListed) return text("{} and {} more", names, arrays.size() - kMaxListed);
    names += (names.empty() ? "" : ", ") + excerpt(name);
  }
  return names.empty() ? "no arrays" : names;
}

/// The program's name for a parameter, unless it has none or the file goes by position.
std::string input_name(const Program& program, size_t leaf, size_t position, const Arrays& arrays) {
  std::string positional = numpy::positional_name(position);
  if (program.parameter_names.empty()) return positional;
  const std::string& name = program.parameter_names[leaf];
  return !arrays.contains(name) && arrays.contains(positional) ? positional : name;
}

struct Device {
  int number;
  int count;
};

Literal own_row(const Literal& input, const Shape& needed, Device device) {
  const bool has_rows = device.count > 1 && input.shape().type() == needed.type() &&
                        input.shape().dims() == joined({device.count}, needed.dims());
  return has_rows ? copy_of(needed, input.bytes() + device.number * needed.byte_size()) : input;
}

Literal find_input(const Arrays& arrays, const std::optional<std::string>& path,
                   const std::string& name, Value parameter, Device device) {
  const std::string needed = parameter.shape().to_string();
  const Location& declared = parameter.node->location;
  if (!path) {
    fail(Code::InvalidArgument, declared,
         "no --inputs were given, but this parameter needs {} as {}", needed, name);
  }
  const auto found = arrays.find(name);
  if (found == arrays.end()) {
    fail(Code::NotFound, Location::in_file(*path),
         "{} is missing: the parameter at {} needs it as {}, and the file has {}", name,
         declared.to_string(), needed, list_names(arrays));
  }
  Literal input = own_row(numpy::with_type_restored(found->second, parameter.type()),
                          parameter.shape(), device);
  if (input.shape() != parameter.shape()) {
    fail(Code::InvalidArgument, Location::in_file(*path),
         "{} is {}, but the parameter at {} needs {}", name, input.shape().to_string(),
         declared.to_string(), needed);
  }
  return input;
}

uint64_t random_bits(ElementType type, std::mt19937_64& random) {
  if (is_float(type)) return encode_float(type, static_cast<double>(random()) * 0x1p-64);
  const int value_bits = info(type).bits - (is_signed(type) ? 1 : 0);
  return random() % (value_bits < 4 ? 1 << value_bits : 10);
}

}  // namespace

InputFile read_input_file(const std::optional<std::string>& path) {
  InputFile file{path, {}};
  if (!path) return file;
  for (auto& [name, array] : numpy::read_arrays(*path)) {
    if (file.arrays.emplace(name, std::move(array)).second) continue;
    fail(Code::InvalidArgument, Location::in_file(*path), "two arrays are named {}", excerpt(name));
  }
  return file;
}

std::vector<Literal> match_inputs(const Program& program, const InputFile& file, int device) {
  std::vector<Literal> inputs;
  Arrays left_over = file.arrays;
  size_t used = 0;
  for (const Value parameter : program.entry->parameters) {
    if (parameter.shape().is_token()) {
      inputs.emplace_back(parameter.shape());
      continue;
    }
    const std::string name = input_name(program, inputs.size(), used++, file.arrays);
    inputs.push_back(
        find_input(file.arrays, file.path, name, parameter, {device, program.devices.count()}));
    left_over.erase(name);
  }
  // The whole output of one step may come back with the inputs of the next.
  for (const std::string& name : program.result_names) {
    if (!name.starts_with("arr_")) left_over.erase(name);
  }
  if (file.path && !left_over.empty()) {
    fail(Code::InvalidArgument, Location::in_file(*file.path),
         "the program takes {} array{}, but the file has {}: {}; it has no use for {}", used,
         used == 1 ? "" : "s", file.arrays.size(), list_names(file.arrays),
         excerpt(left_over.begin()->first));
  }
  return inputs;
}

std::vector<Literal> seeded_inputs(const Program& program) {
  std::mt19937_64 random;
  std::vector<Literal> inputs;
  for (const Shape& shape : shapes_of(program.entry->parameters)) {
    Literal& input = inputs.emplace_back(shape);
    const ElementType type = real_type(shape.type());
    const int parts = is_complex(shape.type()) ? 2 : 1;
    for (int64_t i = 0, count = shape.element_count(); i < count; ++i) {
      for (int part = 0; part < parts; ++part) {
        set_element_bits(input, i, random_bits(type, random), part);
      }
    }
  }
  return inputs;
}

int devices_per_row(const Program& program) {
  return is_sharded(program) ? program.devices.partitions : 1;
}

std::vector<std::vector<Literal>> inputs_by_device(const Program& program,
                                                   const Partitioned& partitioned,
                                                   const InputFile& file, bool may_seed) {
  devices::check_local_count(program.devices.count());  // Before each gets its arrays.
  const int parts = devices_per_row(program);
  Program by_rows = program;
  by_rows.devices.partitions /= parts;
  std::vector<std::vector<Literal>> by_device;
  for (int row = 0; row < by_rows.devices.count(); ++row) {
    const std::vector<Literal> leaves =
        may_seed && !file.path ? seeded_inputs(program) : match_inputs(by_rows, file, row);
    if (parts == 1) {
      by_device.push_back(leaves);
      continue;
    }
    const Literal whole = Literal::from_leaves(Shape::tuple(program.parameter_shapes), leaves);
    const std::vector<std::vector<Literal>> split = partitioned.split(whole.tuple_elements());
    for (int part = 0; part < parts; ++part)
      by_device.push_back(Literal::tuple(split[part]).leaves());
  }
  return by_device;
}

}  // namespace tenfold::cli
