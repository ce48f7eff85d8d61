#include <unordered_map>

#include "kernel/constants.h"
#include "kernel/ir.h"
#include "support/fail.h"
#include "support/join.h"
#include "support/numbers.h"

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
  return opcode == Opcode::Extract || opcode == Opcode::Local || opcode == Opcode::For ||
         opcode == Opcode::Result || opcode == Opcode::HostCall;
}

/// Values and data are numbered as they appear, so the text shows no trace of discarded code.
class Printer {
 public:
  std::string print(const Module& module) {
    for (const auto& function : module.functions) print(*function);
    for (size_t number = 0; number < data_.size(); ++number) {
      const Data data = module.data[data_[number]].in_memory();
      const std::string_view bytes(reinterpret_cast<const char*>(data.bytes.get()), data.size);
      out_ += text("data #{}: {} bytes, hash {:016x}\n", number, data.size,
                   std::hash<std::string_view>()(bytes));
    }
    return std::move(out_);
  }

 private:
  void print(const Function& function) {
    values_.clear();
    const auto declare = [&](const Instruction* parameter) { return declaration(parameter); };
    out_ += text("{} @{}({}) {{\n", function.is_task ? "task" : "function", function.name,
                 join_text(function.parameters, ", ", declare));
    print(function.body, "  ");
    out_ += "  Return" + references(function.results) + "\n}\n\n";
  }

  void print(const Block& block, const std::string& indent) {
    for (const Instruction* instruction : block) {
      if (is_constant(instruction)) continue;
      out_ += indent;
      if (instruction->type.scalar != Scalar::Void) out_ += declaration(instruction) + " = ";
      out_ += name_of(instruction->opcode);
      if (instruction->callee != nullptr) out_ += " @" + instruction->callee->name;
      out_ += references(instruction->operands);
      if (shows_immediate(instruction->opcode)) out_ += text(" #{}", instruction->immediate);
      if (instruction->opcode == Opcode::Data) out_ += text(" #{}", data_number(*instruction));
      for (int lane : instruction->mask) out_ += text(" #{}", lane);
      for (const Block& nested : instruction->blocks) {
        out_ += &nested == instruction->blocks.data() ? " {\n" : " else {\n";
        print(nested, indent + "  ");
        out_ += indent + "}";
      }
      out_ += "\n";
    }
  }

  std::string declaration(const Instruction* value) {
    return text("{}: {}", reference(value), to_string(value->type));
  }

  std::string reference(const Instruction* value) {
    if (!is_constant(value))
      return text("%{}", values_.try_emplace(value, values_.size()).first->second);
    return value->type.is_float() ? text("{:#}", float_value(value)) : text("{}", value->immediate);
  }

  std::string references(const std::vector<Instruction*>& values) {
    const auto refer = [&](const Instruction* value) { return reference(value); };
    return values.empty() ? "" : " " + join_text(values, ", ", refer);
  }

  int64_t data_number(const Instruction& data) {
    if (!contains(data_, data.immediate)) data_.push_back(data.immediate);
    return position_of(data_, data.immediate);
  }

  std::string out_;
  std::unordered_map<const Instruction*, size_t> values_;
  /// Positions in the module, by number.
  std::vector<int64_t> data_;
};

}  // namespace

std::string to_string(Type type) {
  static constexpr const char* kNames[] = {"void", "bool", "s8",  "s16", "s32", "s64", "u8",
                                           "u16",  "u32",  "u64", "f32", "f64", "ptr", "const_ptr"};
  const char* name = kNames[static_cast<int>(type.scalar)];
  return type.lanes == 1 ? name : text("{}x{}", name, type.lanes);
}

std::string to_string(const Module& module) {
  return Printer().print(module);
}

}  // namespace tenfold::kernel
