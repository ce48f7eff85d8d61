#include "driver/lapack_calls.h"
#include "driver/profile.h"
#include "driver/stages.h"
#include "driver/state.h"
#include "lower/lower.h"
#include "passes/pipeline.h"
#include "runtime/float_mode.h"
#include "support/fail.h"
#include "tenfold/text.h"

namespace tenfold {

FunctionPtr run_passes(const Program& program, const CompileOptions& options,
                       const backend::Machine& machine) {
  const FunctionPtr entry = replace_lapack_calls(program.entry, options.custom_calls);
  return passes::run_pipeline(entry, {.optimize = options.optimize,
                                      .fuse_multiply_add = machine.target.features.fma,
                                      .devices = program.devices,
                                      .print = to_hlo});
}

Executable compile(const Program& program, const CompileOptions& options) {
  return compile_with_probes(program, options, nullptr);
}

Executable compile_with_probes(const Program& program, const CompileOptions& options,
                               lower::Probes* probes) {
  const runtime::FloatMode float_mode;  // Constants are folded on this thread.
  auto state = std::make_shared<Executable::State>(program, options);
  const backend::Machine machine = backend::find_machine(options.cpu);
  if (!machine.runs_here) {
    fail(Code::InvalidArgument, {}, "code for the CPU '{}' needs features that this one lacks",
         machine.cpu);
  }

  const FunctionPtr entry = run_passes(program, options, machine);
  const lower::Lowered lowered =
      lower::lower(*entry, machine.target, state->threads, state->aliases, probes);
  for (const Node* node : lowered.host_calls) state->add_host_call(*node, options.custom_calls);
  if (!lowered.host_calls.empty()) state->functions = {entry};
  state->workspace_bytes = lowered.workspace_bytes;
  state->largest_user = lowered.largest_user;
  state->code = std::make_unique<backend::LoadedCode>(
      backend::compile_objects(lowered.module, machine, state->threads));
  return Executable(std::move(state));
}

Program optimized(const Program& program, const CompileOptions& options) {
  const runtime::FloatMode float_mode;
  Program result = program;
  result.entry = run_passes(program, options, backend::find_machine(options.cpu));
  return result;
}

std::string show(const Program& program, Stage stage, const CompileOptions& options) {
  const Executable::State checked(program, options);
  const backend::Machine machine = backend::find_machine(options.cpu);
  const FunctionPtr entry = run_passes(program, options, machine);
  const kernel::Module module =
      lower::lower(*entry, machine.target, checked.threads, checked.aliases).module;
  switch (stage) {
    case Stage::Kernel: return to_string(module);
    case Stage::Llvm: return backend::llvm_text(module, machine);
    case Stage::Assembly: return backend::assembly_text(module, machine);
  }
  TENFOLD_UNREACHABLE();
}

}  // namespace tenfold
