#include "algorithms/lapack/routines.h"
#include "cpu/lower.h"
#include "driver/lapack_calls.h"
#include "driver/profile.h"
#include "driver/stages.h"
#include "driver/state.h"
#include "ir/graph_builder.h"
#include "passes/ensembles/ensembles.h"
#include "passes/pipeline.h"
#include "passes/precompute.h"
#include "runtime/float_mode.h"
#include "support/fail.h"
#include "tenfold/text.h"

namespace tenfold {
namespace {

// What precomputing may add to the constants. An object file's size counts for more.
constexpr int64_t kSpareBytesInProcess = 4 << 20;
constexpr int64_t kSpareBytesInObject = 64 << 10;

/// `entry` is the state's program in the core form.
Executable generate_code(std::shared_ptr<Executable::State> state, const FunctionPtr& entry,
                         const CustomCalls& custom_calls, const backend::Machine& machine,
                         cpu::Probes* probes) {
  const cpu::Lowered lowered =
      cpu::lower(*entry, machine.target, state->threads, state->aliases, probes);
  for (const Node* node : lowered.host_calls) state->add_host_call(*node, custom_calls);
  if (!lowered.host_calls.empty()) state->functions = {entry};
  state->workspace_bytes = lowered.workspace_bytes;
  state->largest_user = lowered.largest_user;
  state->code = std::make_unique<backend::LoadedCode>(
      backend::compile_objects(lowered.module, machine, state->threads));
  return Executable(std::move(state));
}

FunctionPtr precompute(const FunctionPtr& entry, const CompileOptions& options,
                       const backend::Machine& machine, int64_t spare_bytes) {
  const auto is_lapack_call = [](const Node& call) {
    return lapack::find_routine(call.attributes.text(Attr::Target)).has_value();
  };
  const auto run = [&](const FunctionPtr& function) {
    const Program program = {
        function->name, function, {}, Shape::tuple(shapes_of(function->results))};
    auto state = std::make_shared<Executable::State>(
        program,
        CompileOptions{.threads = options.threads, .flush_subnormals = options.flush_subnormals});
    const Executable executable =
        generate_code(std::move(state), function, options.custom_calls,
                      machine.runs_here ? machine : backend::find_machine(), nullptr);
    const Literal results = executable.run(std::span<const Literal>());
    return std::vector(results.tuple_elements());
  };
  try {
    return passes::precompute(entry, {spare_bytes, is_lapack_call, run});
  } catch (const Error& error) {
    // The program may run where there is more memory.
    if (error.code() != Code::ResourceExhausted) throw;
    return entry;
  }
}

FunctionPtr core_form(const Program& program, const CompileOptions& options,
                      const backend::Machine& machine, int64_t spare_bytes = kSpareBytesInProcess) {
  const passes::PipelineOptions pipeline = {.optimize = options.optimize,
                                            .fuse_multiply_add = machine.target.features.fma,
                                            .vector_bytes = machine.target.vector_bytes,
                                            .devices = program.devices,
                                            .print = to_hlo};
  FunctionPtr entry =
      passes::run_pipeline(replace_lapack_calls(program.entry, options.custom_calls), pipeline);
  if (!options.optimize) return entry;
  return passes::rearrange_loops(precompute(entry, options, machine, spare_bytes), pipeline);
}

}  // namespace

FunctionPtr run_passes(const Program& program, const CompileOptions& options,
                       const backend::Machine& machine) {
  return core_form(program, options, machine, kSpareBytesInObject);
}

Executable compile(const Program& program, const CompileOptions& options) {
  return compile_with_probes(program, options, nullptr);
}

Executable compile_with_probes(const Program& program, const CompileOptions& options,
                               cpu::Probes* probes) {
  const runtime::FloatMode float_mode;  // Constants are folded on this thread.
  auto state = std::make_shared<Executable::State>(program, options);
  const backend::Machine machine = backend::find_machine(options.cpu);
  if (!machine.runs_here) {
    fail(Code::InvalidArgument, {}, "code for the CPU '{}' needs features that this one lacks",
         machine.cpu);
  }

  return generate_code(std::move(state), core_form(program, options, machine), options.custom_calls,
                       machine, probes);
}

Program optimized(const Program& program, const CompileOptions& options) {
  const runtime::FloatMode float_mode;
  Program result = program;
  result.entry = core_form(program, options, backend::find_machine(options.cpu));
  return result;
}

std::string show(const Program& program, Stage stage, const CompileOptions& options) {
  const Executable::State checked(program, options);
  const backend::Machine machine = backend::find_machine(options.cpu);
  const FunctionPtr entry = core_form(program, options, machine);
  const plan::Plan plan = plan::make_plan(
      *entry, cpu::planning_target(machine.target, checked.threads), checked.aliases);
  const auto module = [&] { return cpu::emit(plan, machine.target).module; };
  switch (stage) {
    case Stage::Plan: return to_string(plan);
    case Stage::Kernel: return to_string(module());
    case Stage::Llvm: return backend::llvm_text(module(), machine);
    case Stage::Assembly: return backend::assembly_text(module(), machine);
  }
  TENFOLD_UNREACHABLE();
}

}  // namespace tenfold
