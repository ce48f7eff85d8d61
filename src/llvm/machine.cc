#include "llvm/machine.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>
#include <sys/auxv.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "support/fail.h"
#include "support/join.h"

namespace tenfold::backend {
namespace {

/// The kernel builder has hoisted and merged already. LLVM would hoist constants too, until the
/// registers overflow. Its strength reduction takes a third of the time of a product's code, and
/// translate.cc does the part that matters. These options are global, but this copy of LLVM is ours
/// alone.
void switch_off_passes() {
  for (const char* name :
       {"disable-machine-licm", "disable-postra-machine-licm", "disable-machine-cse",
        "disable-machine-sink", "disable-post-ra", "disable-lsr"}) {
    if (llvm::cl::Option* option = llvm::cl::getRegisteredOptions().lookup(name)) {
      option->addOccurrence(0, name, "true");
    }
  }
}

const llvm::Target& find_target(const std::string& triple) {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser();  // for cpuid, which has no intrinsic
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    LLVMInitializeWebAssemblyTargetInfo();
    LLVMInitializeWebAssemblyTarget();
    LLVMInitializeWebAssemblyTargetMC();
    LLVMInitializeWebAssemblyAsmPrinter();
    switch_off_passes();
    // LLVM would end the process.
    llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { throw std::bad_alloc(); });
  });
  std::string problem;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, problem);
  const llvm::Triple::ArchType architecture = llvm::Triple(triple).getArch();
  if (architecture != llvm::Triple::x86_64 && architecture != llvm::Triple::aarch64 &&
      architecture != llvm::Triple::wasm32) {
    fail(Code::InvalidArgument, {}, "the target is '{}', but must be x86-64, AArch64 or wasm32",
         triple);
  }
  TENFOLD_ASSERT(target != nullptr);
  return *target;
}

std::unique_ptr<llvm::MCSubtargetInfo> subtarget_of(const Machine& machine) {
  return std::unique_ptr<llvm::MCSubtargetInfo>(
      find_target(machine.triple)
          .createMCSubtargetInfo(machine.triple, machine.cpu, machine.features));
}

kernel::Target describe(const Machine& machine) {
  if (llvm::Triple(machine.triple).isAArch64()) {
    return {.features = {true, true, true}, .vector_bytes = 16, .vector_registers = 32};
  }
  if (llvm::Triple(machine.triple).isWasm()) return {.features = {.rounding = true}};
  const auto subtarget = subtarget_of(machine);
  const auto has = [&](const char* feature) { return subtarget->checkFeatures(feature); };
  kernel::Target target{.features = {has("+fma"), has("+sse4.1"), has("+f16c")}};
  if (has("+avx2")) target.vector_bytes = 32;
  if (has("+avx512bw") && has("+avx512vl")) {
    target.vector_bytes = 64;
    target.vector_registers = 32;
  }
  return target;
}

/// On AArch64 LLVM's own report names only a few features, and none that is absent.
FeatureReport ask_system() {
  if (llvm::Triple(llvm::sys::getProcessTriple()).isAArch64())
    return aarch64_report(getauxval(AT_HWCAP), getauxval(AT_HWCAP2));
  FeatureReport report;
  for (const auto& feature : llvm::sys::getHostCPUFeatures())
    report.emplace(feature.getKey(), feature.getValue());
  return report;
}

const FeatureReport& host_report() {
  static const FeatureReport& report = *new FeatureReport(ask_system());  // Outlives all threads.
  return report;
}

Machine find_host() {
  Machine host = reported_machine(llvm::sys::getProcessTriple(), llvm::sys::getHostCPUName().str(),
                                  host_report());
  host.runs_here = true;
  return host;
}

Machine named_machine(const std::string& cpu, const std::string& triple) {
  Machine machine{llvm::Triple::normalize(triple)};
  const llvm::Triple parsed(machine.triple);
  machine.cpu = parsed.isX86() ? "x86-64" : "generic";
  if (parsed.isWasm()) machine.features = "+simd128,+bulk-memory,+nontrapping-fptoint,+sign-ext";
  if (!cpu.empty()) {
    const bool is_known = subtarget_of(machine)->isCPUStringValid(cpu);
    machine.cpu = cpu;
    if (!is_known || (parsed.isX86() && !subtarget_of(machine)->checkFeatures("+64bit"))) {
      fail(Code::InvalidArgument, {},
           "the CPU is '{}', but must be a 64-bit one for {}, such as {}", cpu, machine.triple,
           parsed.isX86() ? "x86-64-v3" : (parsed.isWasm() ? "generic" : "neoverse-n1"));
    }
  }
  return machine;
}

void add_features(Machine& machine, llvm::StringRef features) {
  llvm::SmallVector<llvm::StringRef> changes;
  features.split(changes, ',', -1, /*KeepEmpty=*/false);
  const auto subtarget = subtarget_of(machine);
  for (const llvm::StringRef change : changes) {
    const auto is_meant = [&](const auto& feature) { return change.drop_front() == feature.Key; };
    if ((change[0] != '+' && change[0] != '-') ||
        std::ranges::none_of(subtarget->getAllProcessorFeatures(), is_meant)) {
      fail(Code::InvalidArgument, {},
           "the feature '{}' must be + or - and then a name that LLVM knows for {}", change.str(),
           machine.triple);
    }
    machine.features += (machine.features.empty() ? "" : ",") + change.str();
  }
  if (llvm::Triple(machine.triple).isX86() &&
      !subtarget_of(machine)->checkFeatures("+64bit,+sse2,-soft-float")) {
    fail(Code::InvalidArgument, {}, "the features '{}' must leave all that any x86-64 has",
         features.str());
  }
}

}  // namespace

FeatureReport aarch64_report(uint64_t hwcap, uint64_t hwcap2) {
  const auto first = [&](int bit) { return (hwcap >> bit & 1) != 0; };
  const auto second = [&](int bit) { return (hwcap2 >> bit & 1) != 0; };
  // The extensions from which LLVM picks instructions unasked. Without one, it also drops those
  // that build on it.
  return {{"lse", first(8)},      {"fullfp16", first(9) && first(10)},
          {"rdm", first(12)},     {"complxnum", first(14)},
          {"rcpc", first(15)},    {"sha3", first(17) && first(21)},
          {"dotprod", first(20)}, {"sve", first(22)},
          {"fp16fml", first(23)}, {"rcpc-immo", first(26)},
          {"sve2", second(1)},    {"sve2-bitperm", second(4)},
          {"fptoint", second(8)}, {"i8mm", second(13)},
          {"bf16", second(14)},   {"sme", second(23)},
          {"cssc", second(34)},   {"sve2p1", second(36)},
          {"mops", second(43)}};
}

Machine reported_machine(const std::string& triple, const std::string& cpu,
                         const FeatureReport& report) {
  std::vector<std::string> changes;
  for (const auto& [name, is_allowed] : report) changes.push_back((is_allowed ? "+" : "-") + name);
  // Removals sort last, so that no addition brings back what it builds on.
  std::ranges::sort(changes);
  Machine machine{triple, cpu, join_text(changes, ",")};
  machine.target = describe(machine);
  return machine;
}

bool is_allowed_by(const FeatureReport& report, const Machine& machine) {
  const auto is_denied = [&](const llvm::SubtargetFeatureKV& feature) {
    const auto found = report.find(feature.Key);
    return found != report.end() && !found->second;
  };
  return std::ranges::none_of(subtarget_of(machine)->getEnabledProcessorFeatures(), is_denied);
}

Machine find_machine(const std::string& cpu, const std::string& triple,
                     const std::string& features) {
  static const Machine host = find_host();
  const bool is_host = cpu.empty() && triple.empty();
  if (is_host && features.empty()) return host;

  Machine machine = is_host ? host : named_machine(cpu, triple.empty() ? host.triple : triple);
  add_features(machine, features);
  machine.target = describe(machine);
  machine.runs_here = machine.triple == host.triple && is_allowed_by(host_report(), machine);
  return machine;
}

std::shared_ptr<llvm::TargetMachine> borrow_target_machine(const Machine& machine, Effort effort) {
  struct Idle {
    std::mutex mutex;
    std::multimap<std::string, llvm::TargetMachine*> machines;
  };
  static Idle& idle = *new Idle;  // Never destroyed: other threads may compile during exit.

  const std::string key =
      text("{} {} {} {}", machine.triple, machine.cpu, machine.features, static_cast<int>(effort));
  const auto give_back = [key](llvm::TargetMachine* borrowed) {
    const std::lock_guard lock(idle.mutex);
    idle.machines.emplace(key, borrowed);
  };
  {
    const std::lock_guard lock(idle.mutex);
    if (auto entry = idle.machines.extract(key)) return {entry.mapped(), give_back};
  }
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  const auto level =
      effort == Effort::Quick ? llvm::CodeGenOptLevel::None : llvm::CodeGenOptLevel::Less;
  const auto relocation =
      llvm::Triple(machine.triple).isWasm() ? llvm::Reloc::Static : llvm::Reloc::PIC_;
  return {find_target(machine.triple)
              .createTargetMachine(machine.triple, machine.cpu, machine.features, options,
                                   relocation, llvm::CodeModel::Small, level),
          give_back};
}

}  // namespace tenfold::backend
