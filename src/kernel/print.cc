#include "kernel/constants.h"
#include "kernel/ir.h"
#include "support/fail.h"
#include "support/join.h"

namespace tenfold::kernel {
namespace {

const char* name_of(Opcode opcode) {
  static constexpr const char* kNames[] = {
#define TENFOLD_OPCODE(name, ...) #name,
#include "kernel/opcodes.def"
#undef TENFOLD_OPCODE
  };
  return kNames[static_cast<int>(opcode)];
}

bool shows_immediate(Opcode opcode) {
  return opcode == Opcode::Data || opcode == Opcode::Extract || opcode == Opcode::Local ||
         opcode == Opcode::For || opcode == Opcode::Result || opcode == Opcode::HostCall;
}

std::string reference(const Instruction* value) {
  if (!is_constant(value)) return text("%{}", value->id);
  return value->type.is_float() ? text("{:#}", float_value(value)) : text("{}", value->immediate);
}

std::string references(const std::vector<Instruction*>& values) {
  return values.empty() ? "" : " " + join_text(values, ", ", reference);
}

void print(std::string& out, const Block& block, const std::string& indent) {
  for (const Instruction* instruction : block) {
    if (is_constant(instruction)) continue;
    out += indent;
    if (instruction->type.scalar != Scalar::Void) {
      out += text("%{}: {} = ", instruction->id, to_string(instruction->type));
    }
    out += name_of(instruction->opcode);
    if (instruction->callee != nullptr) out += " @" + instruction->callee->name;
    out += references(instruction->operands);
    if (shows_immediate(instruction->opcode)) out += text(" #{}", instruction->immediate);
    for (int lane : instruction->mask) out += text(" #{}", lane);
    for (const Block& nested : instruction->blocks) {
      out += &nested == instruction->blocks.data() ? " {\n" : " else {\n";
      print(out, nested, indent + "  ");
      out += indent + "}";
    }
    out += "\n";
  }
}

}  // namespace

std::string to_string(Type type) {
  static constexpr const char* kNames[] = {"void", "bool", "s8",  "s16", "s32", "s64", "u8",
                                           "u16",  "u32",  "u64", "f32", "f64", "ptr", "const_ptr"};
  const char* name = kNames[static_cast<int>(type.scalar)];
  return type.lanes == 1 ? name : text("{}x{}", name, type.lanes);
}

std::string to_string(const Module& module) {
  std::string out;
  for (const auto& function : module.functions) {
    std::string parameters;
    for (const Instruction* parameter : function->parameters) {
      if (!parameters.empty()) parameters += ", ";
      parameters += text("%{}: {}", parameter->id, to_string(parameter->type));
    }
    out += text("{} @{}({}) {{\n", function->is_task ? "task" : "function", function->name,
                parameters);
    print(out, function->body, "  ");
    out += "  Return" + references(function->results) + "\n}\n\n";
  }
  return out;
}

}  // namespace tenfold::kernel
