#include "lower/lower.h"

#include <array>

#include "kernel/split.h"
#include "lower/function.h"
#include "lower/nesting.h"

namespace tenfold::lower {

Lowered lower(const Function& entry, const kernel::Target& target, int threads,
              std::span<const Alias> aliases, Probes* probes) {
  check_combiner_nesting(entry);
  using kernel::Scalar;
  constexpr int64_t kPointerBytes = 8;
  constexpr int kWorkspace = 2;
  const std::array<kernel::Type, 4> signature = {Scalar::ConstPointer, Scalar::ConstPointer,
                                                 Scalar::Pointer, Scalar::ConstPointer};
  kernel::Builder builder(target, "entry", signature);
  Arena arena(builder.parameter(kWorkspace));
  Context::Host host{arena, builder.parameter(3), threads, probes};

  std::vector<Storage> arguments;
  for (Value parameter : entry.parameters) {
    const kernel::Value slot = offset(builder.parameter(0), kPointerBytes * std::ssize(arguments));
    arguments.push_back(Storage::at(load(Scalar::ConstPointer, slot), parameter.shape()));
  }
  std::vector<BufferPtr> results;
  while (results.size() < entry.results.size()) {
    const kernel::Value slot = offset(builder.parameter(1), kPointerBytes * std::ssize(results));
    results.push_back(std::make_shared<Buffer>(Buffer{load(Scalar::Pointer, slot)}));
  }
  for (const Alias& alias : aliases) {
    arguments[alias.parameter] =
        Storage::in(results[alias.result], entry.parameters[alias.parameter].shape());
  }
  lower_function({builder, arena, &host}, entry, std::move(arguments), std::move(results));
  kernel::Module module = builder.finish();
  const int64_t frame_bytes =
      split_long_functions(module, {.parameter = kWorkspace, .offset = arena.peak_bytes()});
  return {std::move(module), arena.peak_bytes() + frame_bytes, arena.largest_user(),
          std::move(host.calls)};
}

}  // namespace tenfold::lower
