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
#include <new>
#include <tuple>

#include "kernel/analysis.h"
#include "kernel/split.h"
#include "llvm/backend.h"
#include "llvm/machine.h"
#include "llvm/translate.h"
#include "support/fail.h"
#include "support/numbers.h"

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

std::vector<Unit> units_of(const kernel::Module& module, Effort effort, int64_t most_instructions) {
  std::vector<Unit> units;
  for (const auto& function : module.functions) {
    if (is_optimized(*function) != (effort == Effort::Full)) continue;
    const int64_t size = instruction_count(function->body);
    if (units.empty() || units.back().size + size > most_instructions)
      units.push_back({.effort = effort});
    units.back().functions.push_back(function.get());
    units.back().size += size;
  }
  std::ranges::sort(units, std::greater(), &Unit::size);
  return units;
}

std::vector<Unit> split_into_units(const kernel::Module& module) {
  return joined(units_of(module, Effort::Full, kUnitInstructions),
                units_of(module, Effort::Quick, kernel::kLongFunction));
}

/// LLVM is built without exceptions, so running out of memory leaves its objects half changed.
/// They are abandoned then, since not even their destructors are safe.
template <typename Objects>
void abandon_if_out_of_memory(std::unique_ptr<Objects> objects, FunctionRef<void(Objects&)> work) {
  try {
    work(*objects);
  } catch (const std::bad_alloc&) {
    std::ignore = objects.release();
    throw;
  }
}

std::string compile(const Unit& unit, const Machine& machine, Output output) {
  return with_new_module(machine, unit.effort,
                         [&](llvm::Module& module, llvm::TargetMachine& target) {
                           module.getContext().setDiscardValueNames(output == Output::Object);
                           translate(unit.functions, machine.target, module);
                           return emit(module, target, output);
                         });
}

std::string compile_to_text(const kernel::Module& module, const Machine& machine, Output output) {
  std::string all;
  for (const Unit& unit : split_into_units(module)) all += compile(unit, machine, output);
  return all;
}

}  // namespace

bool is_optimized(const kernel::Function& function) {
  return !function.is_cold && instruction_count(function.body) <= kernel::kLongFunction;
}

std::string with_new_module(const Machine& machine, Effort effort, ModuleUser use) {
  struct Objects {
    std::shared_ptr<llvm::TargetMachine> target;
    llvm::LLVMContext context;
    llvm::Module module{"tenfold", context};
  };
  std::string result;
  abandon_if_out_of_memory<Objects>(std::make_unique<Objects>(), [&](Objects& objects) {
    objects.target = borrow_target_machine(machine, effort);
    objects.module.setTargetTriple(machine.triple);
    objects.module.setDataLayout(objects.target->createDataLayout());
    result = use(objects.module, *objects.target);
  });
  return result;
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
  using Passes = llvm::legacy::PassManager;  // They flush their output when they are destroyed.
  abandon_if_out_of_memory<Passes>(std::make_unique<Passes>(), [&](Passes& passes) {
    const auto file_type = output == Output::Object ? llvm::CodeGenFileType::ObjectFile
                                                    : llvm::CodeGenFileType::AssemblyFile;
    const bool failed = machine.addPassesToEmitFile(passes, stream, nullptr, file_type);
    TENFOLD_ASSERT(!failed);
    passes.run(module);
  });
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
