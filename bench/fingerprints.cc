// Prints a hash of the kernel IR, and the size of the workspace, of many programs on several CPUs
// and thread counts. A change that should leave generated code alone leaves this output alone.

#include <CLI/CLI.hpp>
#include <iostream>

#include "cpu/lower.h"
#include "driver/stages.h"
#include "llvm/backend.h"
#include "ops/case_file.h"
#include "programs/outcome.h"
#include "programs/sample.h"
#include "support/fail.h"
#include "tenfold/partition.h"
#include "tenfold/text.h"

namespace tenfold {
namespace {

std::string fingerprint(const Function& entry, const kernel::Target& target, int threads) {
  // Every result takes the place of the parameter in its position, if that fits.
  std::vector<Alias> aliases;
  const int pairs = static_cast<int>(std::min(entry.parameters.size(), entry.results.size()));
  for (int i = 0; threads == 1 && i < pairs; ++i) {
    if (entry.parameters[i].shape() == entry.results[i].shape()) aliases.push_back({i, i});
  }
  const cpu::Lowered lowered = cpu::lower(entry, target, threads, aliases);
  return text("{:016x} {}", std::hash<std::string>()(to_string(lowered.module)),
              lowered.workspace_bytes);
}

void report(const std::string& name, FunctionRef<Program()> make) try {
  static const backend::Machine kMachines[] = {
      backend::find_machine("x86-64-v2", "x86_64-linux-gnu"),
      backend::find_machine("x86-64-v3", "x86_64-linux-gnu"),
      backend::find_machine("x86-64-v4", "x86_64-linux-gnu"),
      backend::find_machine("neoverse-n1", "aarch64-linux-gnu")};
  const FunctionPtr entry = run_passes(partition(make()).program,
                                       {.custom_calls = fuzz::recording_calls()}, kMachines[1]);
  for (const backend::Machine& machine : kMachines) {
    for (const int threads : {1, 2, 64}) {
      std::cout << text("{} {} {} {}\n", name, machine.cpu, threads,
                        fingerprint(*entry, machine.target, threads));
    }
  }
} catch (const Error& error) {
  std::cout << text("{} is refused: {}\n", name, error.message());
}

}  // namespace
}  // namespace tenfold

int main(int argc, char** argv) try {
  using namespace tenfold;
  std::vector<std::string> files;
  std::string cases;
  uint64_t seeds = 0;
  CLI::App app("Prints a hash of the generated code, and the workspace, of each program");
  app.add_option("files", files, "Programs in any format");
  app.add_option("--cases", cases, "A folder of op tests");
  app.add_option("--seeds", seeds, "How many of the fuzzer's programs");
  CLI11_PARSE(app, argc, argv);

  for (const std::string& file : files) report(file, [&] { return read_program(file); });
  for (const test::Case& one : cases.empty() ? std::vector<test::Case>() : test::read_cases(cases))
    report(one.file + "/" + one.name, [&] { return parse_hlo(one.hlo, one.name); });
  for (uint64_t seed = 0; seed < seeds; ++seed) {
    fuzz::Choices choices(seed);
    report(text("seed_{}", seed), [&] { return fuzz::generate(choices).program; });
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
