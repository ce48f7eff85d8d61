#include "llvm/codegen.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "kernel/analysis.h"
#include "llvm/backend.h"
#include "llvm/machine.h"
#include "llvm/translate.h"
#include "support/fail.h"

namespace tenfold::backend {
namespace {

/// Functions that are compiled together, on one thread.
struct Unit {
  std::vector<const kernel::Function*> functions;
  Effort effort = Effort::Full;
  int64_t size = 0;
};

/// Each unit pays for setting up LLVM's passes, so small functions share one.
constexpr int64_t kUnitInstructions = 500;

std::vector<Unit> split_into_units(const kernel::Module& module) {
  Unit quick{.effort = Effort::Quick};
  std::vector<Unit> units(1);
  for (const auto& function : module.functions) {
    const int64_t size = instruction_count(*function);
    const bool is_quick = function->is_cold || size > kOptimizedInstructions;
    const bool is_full = units.back().size > 0 && units.back().size + size > kUnitInstructions;
    if (!is_quick && is_full) units.emplace_back();
    Unit& unit = is_quick ? quick : units.back();
    unit.functions.push_back(function.get());
    unit.size += size;
  }
  std::ranges::sort(units, std::greater(), &Unit::size);
  if (!quick.functions.empty()) units.push_back(std::move(quick));
  return units;
}

std::string compile(const Unit& unit, const Machine& machine, Output output) {
  const auto target_machine = borrow_target_machine(machine, unit.effort);
  llvm::LLVMContext context;
  context.setDiscardValueNames(output == Output::Object);
  llvm::Module module("tenfold", context);
  module.setTargetTriple(machine.triple);
  module.setDataLayout(target_machine->createDataLayout());
  translate(unit.functions, machine.target, module);
  return emit(module, *target_machine, output);
}

std::string compile_to_text(const kernel::Module& module, const Machine& machine, Output output) {
  std::string all;
  for (const Unit& unit : split_into_units(module)) all += compile(unit, machine, output);
  return all;
}

}  // namespace

int64_t instruction_count(const kernel::Function& function) {
  int64_t count = 0;
  kernel::for_each_instruction(function.body, [&](const kernel::Instruction&) { ++count; });
  return count;
}

std::string emit(llvm::Module& module, llvm::TargetMachine& machine, Output output) {
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  // LLVM is built without assertions, so malformed IR would crash it or be miscompiled.
  if (llvm::verifyModule(module, &stream)) {
    fail(Code::Internal, {}, "internal error: malformed LLVM IR: {}", bytes.c_str());
  }
  if (output == Output::LlvmText) {
    module.print(stream, nullptr);
    return std::string(bytes);
  }
  {
    llvm::legacy::PassManager passes;  // Flushes its output when it is destroyed.
    const auto file_type = output == Output::Object ? llvm::CodeGenFileType::ObjectFile
                                                    : llvm::CodeGenFileType::AssemblyFile;
    const bool failed = machine.addPassesToEmitFile(passes, stream, nullptr, file_type);
    TENFOLD_ASSERT(!failed);
    passes.run(module);
  }
  return std::string(bytes);
}

ObjectCode compile_objects(const kernel::Module& module, const Machine& machine, int threads) {
  const std::vector<Unit> units = split_into_units(module);
  std::vector<std::string> objects(units.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < units.size(); i = next++) {
      objects[i] = compile(units[i], machine, Output::Object);
    }
  };
  std::vector<std::future<void>> helpers;
  while (std::ssize(helpers) + 1 < std::min<int64_t>(threads, std::ssize(units))) {
    // The work is deferred when no thread can be started.
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, work));
  }
  work();
  for (std::future<void>& helper : helpers) helper.get();
  std::vector<kernel::Data> data = module.data;
  for (kernel::Data& constant : data) constant = constant.in_memory();
  return {std::move(objects), std::move(data), module.functions.back()->name};
}

std::string llvm_text(const kernel::Module& module, const Machine& machine) {
  return compile_to_text(module, machine, Output::LlvmText);
}

std::string assembly_text(const kernel::Module& module, const Machine& machine) {
  return compile_to_text(module, machine, Output::Assembly);
}

}  // namespace tenfold::backend
