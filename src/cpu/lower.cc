#include "cpu/lower.h"

#include <array>

#include "cpu/frame.h"
#include "kernel/split.h"

namespace tenfold::cpu {

plan::Target planning_target(const kernel::Target& target, int threads) {
  return {.threads = threads, .vector_bytes = target.vector_bytes};
}

Lowered emit(const plan::Plan& plan, const kernel::Target& target, Probes* probes) {
  using kernel::Scalar;
  constexpr int64_t kPointerBytes = 8;
  constexpr int kWorkspace = 2;
  const std::array<kernel::Type, 4> signature = {Scalar::ConstPointer, Scalar::ConstPointer,
                                                 Scalar::Pointer, Scalar::ConstPointer};
  kernel::Builder builder(target, "entry", signature);
  const plan::Procedure& entry = plan.entry;
  Arena workspace(builder.parameter(kWorkspace));
  for (const plan::Buffer& buffer : entry.memory.buffers) {
    if (buffer.space == plan::Space::Workspace)
      workspace.reserve(buffer.offset, std::max<int64_t>(buffer.bytes, 1), buffer.user);
  }
  Emission emission{builder, plan};
  Frame frame{emission, entry, workspace, builder.parameter(3), {}, probes};

  const Function& function = *entry.body.function;
  std::vector<elements::Storage> arguments;
  for (Value parameter : function.parameters) {
    const kernel::Value slot = offset(builder.parameter(0), kPointerBytes * std::ssize(arguments));
    arguments.push_back(elements::Storage::at(load(Scalar::ConstPointer, slot), parameter.shape()));
  }
  for (int64_t i = 0; i < std::ssize(function.results); ++i)
    frame.results.push_back(load(Scalar::Pointer, offset(builder.parameter(1), kPointerBytes * i)));
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (entry.donations[i] != plan::kNoBuffer)
      arguments[i].pointer = frame.address(entry.donations[i]);
  }
  emit_block(frame, entry.body, arguments);

  kernel::Module module = builder.finish();
  const int64_t frame_bytes =
      split_long_functions(module, {.parameter = kWorkspace, .offset = workspace.peak_bytes()});
  return {std::move(module), workspace.peak_bytes() + frame_bytes, workspace.largest_user(),
          plan.host_calls};
}

Lowered lower(const Function& entry, const kernel::Target& target, int threads,
              std::span<const Alias> aliases, Probes* probes) {
  return emit(plan::make_plan(entry, planning_target(target, threads), aliases), target, probes);
}

}  // namespace tenfold::cpu
