#include "formats/hlo/syntax.h"

#include "formats/hlo/literals.h"
#include "formats/hlo/shard_maps.h"
#include "ir/collectives.h"

namespace tenfold::hlo {
namespace {

constexpr int kMaxOperandDepth = 100;

std::string_view read_name(Scanner& in, std::string_view what) {
  in.accept("%");
  return in.word(what);
}

Reference read_reference(Scanner& in) {
  Reference reference{.at = in};
  if (at_shape(in)) reference.shape = read_shape(in).shape;
  reference.name = read_name(in, "a name");
  return reference;
}

/// Reads any number of `, name=value`.
std::vector<Field> read_fields(Scanner& in) {
  std::vector<Field> fields;
  while (in.accept(",")) {
    Field field{.at = in, .value = in};
    field.name = in.word("an attribute");
    in.expect("=");
    field.value = in;
    // Two values have spaces outside brackets.
    if (field.name == "literal") {
      read_literal(in);
    } else if (field.name == "replica_groups" && in.peek() == 'm') {
      in.skip_value();
      if (in.accept(",")) in.skip_value();
      in.skip_value();
      field.length = field.value.rest().size() - in.rest().size();
    } else {
      field.length = in.skip_value().size();
    }
    fields.push_back(field);
  }
  return fields;
}

/// The op_name in `{op_type="add" op_name="jit(f)/add" source_line=3}`.
std::shared_ptr<const std::string> read_scope(Scanner in) {
  in.expect("{");
  while (!in.accept("}")) {
    const std::string_view key = in.word("a metadata key");
    in.expect("=");
    if (key == "op_name") return std::make_shared<const std::string>(in.quoted());
    in.skip_value();
    in.accept(",");
  }
  return nullptr;
}

void read_operation(Scanner& in, Instruction& instruction, Computation& computation, int depth);

/// A name, or a whole instruction without one, such as `s32[] constant(2)`.
Reference read_operand(Scanner& in, Computation& computation, int depth) {
  const Scanner start = in;
  Reference reference = read_reference(in);
  if (in.peek() != '(') return reference;
  if (depth >= kMaxOperandDepth) in.fail("operands may nest at most {} deep", kMaxOperandDepth);
  in = start;
  Instruction nested{.location = in.location()};
  read_operation(in, nested, computation, depth + 1);
  reference.position = computation.instructions.size();
  computation.instructions.push_back(std::move(nested));
  return reference;
}

/// Reads from the shape to the closing parenthesis.
void read_operation(Scanner& in, Instruction& instruction, Computation& computation, int depth) {
  if (at_shape(in)) {
    DeclaredShape declared = read_shape(in);
    instruction.shape = std::move(declared.shape);
    instruction.layout = std::move(declared.layout);
  }
  instruction.opcode = in.word("an op");
  in.expect("(");
  if (instruction.opcode == "parameter") {
    instruction.parameter_number = in.integer();
    in.expect(")");
  } else if (instruction.opcode == "constant") {
    if (!instruction.shape) in.fail("constant: the shape must come before the op");
    instruction.constant = read_contents(in, *instruction.shape);
    in.expect(")");
  } else {
    in.list(")", [&] { instruction.operands.push_back(read_operand(in, computation, depth)); });
  }
}

void read_instruction(Scanner& in, Computation& computation) {
  Instruction instruction{.location = in.location()};
  const bool is_root = in.peek_word() == "ROOT";
  if (is_root) {
    if (computation.root) in.fail("{} already has a ROOT", excerpt(computation.name));
    in.expect("ROOT");
  }
  instruction.name = read_name(in, "an instruction");
  in.expect("=");
  read_operation(in, instruction, computation, 0);
  if (is_root) computation.root = computation.instructions.size();
  instruction.fields = read_fields(in);
  if (const Field* metadata = instruction.field("metadata")) {
    instruction.location.scope = read_scope(metadata->value);
  }
  if (const Field* predecessors = instruction.field("control-predecessors")) {
    instruction.control_predecessors = read_references(predecessors->value);
  }
  computation.instructions.push_back(std::move(instruction));
}

/// Reads what follows the parenthesis in `(x: f32[], y: f32[]) -> f32[]`, and returns the result.
Shape read_signature(Scanner& in) {
  in.list(")", [&] {
    read_name(in, "a parameter name");
    in.expect(":");
    read_shape(in);
  });
  in.expect("->");
  return read_shape(in).shape;
}

Computation read_computation(Scanner& in) {
  Computation computation{.location = in.location()};
  computation.name = read_name(in, "a computation or an instruction");
  if (in.accept("(")) computation.result_shape = read_signature(in);
  if (!in.accept("{")) in.fail_expected(text("'{{' or '=' after {}", excerpt(computation.name)));
  do {
    read_instruction(in, computation);
  } while (!in.accept("}"));
  read_fields(in);
  return computation;
}

struct Header {
  DeviceGrid devices;
  /// A scheduled module has been partitioned, and its shardings only recall how.
  bool is_sharded = false;
  std::optional<Field> frontend_attributes;
};

Header read_header(Scanner& in) {
  const Location location = in.location();
  int64_t replicas = 1;
  int64_t partitions = 1;
  bool is_scheduled = false;
  std::optional<Field> frontend_attributes;
  for (Field& field : read_fields(in)) {
    if (field.name == "replica_count") replicas = field.value.integer();
    if (field.name == "num_partitions") partitions = field.value.integer();
    if (field.name == "is_scheduled") is_scheduled = field.value.accept_word("true");
    if (field.name == "frontend_attributes") frontend_attributes = field;
  }
  return {checked_grid(replicas, partitions, location), partitions > 1 && !is_scheduled,
          frontend_attributes};
}

void forget_shardings(Module& module) {
  for (Computation& computation : module.computations) {
    for (Instruction& instruction : computation.instructions) {
      if (instruction.opcode == "sharding-constraint") continue;
      std::erase_if(instruction.fields,
                    [](const Field& field) { return field.name == "sharding"; });
    }
  }
}

bool at_instruction(Scanner in) {
  if (in.accept_word("ROOT")) return true;
  in.accept("%");
  in.advance(in.peek_word().size());
  return in.peek() == '=';
}

/// Skips one of the tables of Python stack frames that follow the module's header.
bool skip_table(Scanner& in) {
  Scanner ahead = in;
  const bool titled = ahead.accept_word("FileNames") || ahead.accept_word("FunctionNames") ||
                      ahead.accept_word("FileLocations") || ahead.accept_word("StackFrames");
  if (!titled || ahead.peek() == '{' || ahead.peek() == '(') return false;
  in = ahead;
  while (in.at_digit()) {
    in.integer();
    in.skip_value();
  }
  return true;
}

}  // namespace

const Field* Instruction::field(std::string_view field_name) const {
  for (const Field& candidate : fields) {
    if (candidate.name == field_name) return &candidate;
  }
  return nullptr;
}

Module read_module(const Source& source) {
  Scanner in(source);
  Module module;
  Header header;
  if (in.accept_word("HloModule")) {
    module.name = read_name(in, "the module's name");
    header = read_header(in);
  }

  Computation bare{.name = "main", .location = in.location()};
  std::optional<size_t> entry;
  while (!in.at_end()) {
    if (at_instruction(in)) {
      read_instruction(in, bare);
    } else if (!skip_table(in)) {
      if (in.accept_word("ENTRY")) {
        if (entry) in.fail("the module already has an ENTRY");
        entry = module.computations.size();
      }
      module.computations.push_back(read_computation(in));
    }
  }

  if (!bare.instructions.empty()) {
    if (entry) {
      fail(Code::InvalidArgument, bare.instructions.front().location,
           "this instruction is outside every computation, but the module has an ENTRY");
    }
    module.computations.push_back(std::move(bare));
  }
  if (module.computations.empty()) in.fail_expected("a computation or an instruction");
  module.entry = entry.value_or(module.computations.size() - 1);
  module.devices = header.devices;
  const bool has_shard_maps =
      header.frontend_attributes && read_shard_maps(module, *header.frontend_attributes);
  if (!header.is_sharded && !has_shard_maps) forget_shardings(module);
  return module;
}

std::vector<Reference> read_references(Scanner in) {
  if (!in.accept("{")) return {read_reference(in)};
  std::vector<Reference> references;
  in.list("}", [&] { references.push_back(read_reference(in)); });
  return references;
}

}  // namespace tenfold::hlo
