#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Triple.h>

#include "llvm/codegen.h"
#include "llvm/machine.h"
#include "llvm/standalone/parts.h"
#include "llvm/translate.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::backend {
namespace {

/// Code reaches its constants by offsets of 32 bits, and the program around it needs room too.
constexpr int64_t kMostConstantBytes = 2'000'000'000;

/// The code gains nothing from AArch64's extensions, and WebAssembly has no way to ask for its own.
/// So on those two the CPU only tunes the code, which runs on any.
Machine with_checkable_features(const Machine& machine) {
  return llvm::Triple(machine.triple).isX86() ? machine : find_machine("", machine.triple);
}

/// Returns the entry.
llvm::Function& add_functions(const kernel::Module& source, const Machine& machine,
                              const std::string& name, llvm::Module& module) {
  std::vector<const kernel::Function*> functions;
  functions.reserve(source.functions.size());
  for (const auto& function : source.functions) functions.push_back(function.get());
  translate(functions, machine.target, module);

  llvm::Function* added = nullptr;
  for (const kernel::Function* function : functions) {
    added = module.getFunction(function->name);
    added->setName(name + "." + function->name);
    added->setLinkage(llvm::Function::InternalLinkage);
    added->setAlignment(llvm::Align(64));  // so that speed does not depend on the linker's luck
    if (llvm::Triple(machine.triple).isAArch64()) added->addFnAttr("tune-cpu", machine.cpu);
    if (!is_optimized(*function)) {
      added->addFnAttr(llvm::Attribute::NoInline);
      added->addFnAttr(llvm::Attribute::OptimizeNone);
    }
  }
  TENFOLD_ASSERT(added != nullptr);
  return *added;
}

llvm::GlobalVariable* add_stand_in(llvm::Module& module, const std::string& name) {
  llvm::Constant* byte = llvm::ConstantInt::get(llvm::Type::getInt8Ty(module.getContext()), 1);
  auto* global = llvm::cast<llvm::GlobalVariable>(module.getOrInsertGlobal(name, byte->getType()));
  global->setInitializer(byte);
  global->setExternallyInitialized(true);
  global->setConstant(true);
  global->setLinkage(llvm::GlobalValue::InternalLinkage);
  global->setAlignment(llvm::Align(kConstantAlignment));
  global->setSection(kConstantsSection);
  return global;
}

/// Points each use of the module's data into one section, and returns what that must hold.
std::vector<kernel::Data> join_constants(const kernel::Module& source, const std::string& name,
                                         llvm::Module& module) {
  llvm::IRBuilder<> b(module.getContext());
  std::vector<kernel::Data> constants;
  llvm::GlobalVariable* start = nullptr;
  int64_t offset = 0;
  for (int64_t i = 0; i < std::ssize(source.data); ++i) {
    llvm::GlobalVariable* symbol = module.getNamedGlobal(data_symbol(i));
    if (symbol == nullptr) continue;
    if (start == nullptr) start = add_stand_in(module, name + ".constants");
    symbol->replaceAllUsesWith(b.CreatePtrAdd(start, b.getInt64(offset)));
    symbol->eraseFromParent();
    constants.push_back(source.data[i]);
    offset += round_up(source.data[i].size, kConstantAlignment);
  }
  if (offset > kMostConstantBytes) {
    fail(Code::ResourceExhausted, {},
         "the constants take {} bytes, but an object holds at most {}: make the weights arguments",
         offset, kMostConstantBytes);
  }
  return constants;
}

void check_self_contained(const std::string& object) {
  for (const std::string& symbol : undefined_symbols({{object}})) {
    // A WebAssembly linker provides the last two.
    if (symbol == "memcpy" || symbol == "memmove" || symbol == "memset" ||
        symbol == "__stack_pointer" || symbol == "__indirect_function_table") {
      continue;
    }
    fail(Code::Internal, {}, "internal error: the compiled code needs the symbol {}", symbol);
  }
}

}  // namespace

llvm::Function* define_function(llvm::IRBuilder<>& b, llvm::Module& module, const std::string& name,
                                llvm::Type* result, llvm::ArrayRef<llvm::Type*> parameters,
                                llvm::GlobalValue::LinkageTypes linkage) {
  llvm::Function* function = llvm::Function::Create(
      llvm::FunctionType::get(result, parameters, false), linkage, name, module);
  function->addFnAttr(llvm::Attribute::NoUnwind);
  function->addFnAttr("probe-stack", "inline-asm");
  b.SetInsertPoint(llvm::BasicBlock::Create(b.getContext(), "", function));
  return function;
}

ObjectFormat object_format(const Machine& machine) {
  const llvm::Triple triple(machine.triple);
  const bool has_narrow_pointers =
      triple.isX32() || triple.getEnvironment() == llvm::Triple::GNUILP32;
  if (triple.isWasm() && triple.isOSBinFormatWasm()) return ObjectFormat::Wasm;
  if (triple.isOSBinFormatELF() && !triple.isWasm() && !triple.isOSWindows() &&
      !has_narrow_pointers) {
    return ObjectFormat::Elf;
  }
  fail(Code::Unimplemented, {}, "the target is '{}', but must use 64-bit ELF or WebAssembly",
       machine.triple);
}

int64_t StandaloneObject::constant_bytes() const {
  int64_t total = 0;
  for (const kernel::Data& constant : constants)
    total += round_up(constant.size, kConstantAlignment);
  return total;
}

void StandaloneObject::write_constants(kernel::ByteSink sink) const {
  for (const kernel::Data& constant : constants) {
    constant.write_to(sink);
    sink(std::string(round_up(constant.size, kConstantAlignment) - constant.size, '\0'));
  }
}

StandaloneObject compile_standalone(const kernel::Module& module, const Machine& machine,
                                    const EntryPoints& entry_points) {
  StandaloneObject object{object_format(machine)};
  const auto fill_and_emit = [&](llvm::Module& code, llvm::TargetMachine& target) {
    code.getContext().setDiscardValueNames(true);
    llvm::Function& program = add_functions(module, machine, entry_points.name, code);
    object.constants = join_constants(module, entry_points.name, code);
    add_entry_points(program, entry_points);
    add_cpu_check(code, entry_points.name + "_supported", target);
    return emit(code, target, Output::Object);
  };
  object.bytes = with_new_module(with_checkable_features(machine), Effort::Full, fill_and_emit);
  check_self_contained(object.bytes);
  return object;
}

std::string empty_object(const Machine& machine) {
  return with_new_module(machine, Effort::Quick,
                         [](llvm::Module& code, llvm::TargetMachine& target) {
                           return emit(code, target, Output::Object);
                         });
}

}  // namespace tenfold::backend
