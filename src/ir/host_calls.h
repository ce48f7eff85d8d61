#pragma once

#include <string_view>

#include "tenfold/custom_call.h"

namespace tenfold {

/// The target of a custom-call that needs no registering. It takes nothing and gives a u64[2] that
/// differs on every call, for ops that draw random numbers without a state.
constexpr std::string_view kFreshSeedTarget = "tenfold.fresh_seed";

/// Attr::OperandLayouts or Attr::ResultLayouts, from each buffer's axes in memory order.
Dims recorded_layouts(const std::vector<Dims>& major_to_minor);

/// Throws what a run that fails this check ends with.
[[noreturn]] void fail_check(const Node& check);

/// The function behind a custom-call or a transfer with the host. Throws if its target is unknown.
CustomCall find_host_call(const Node& node, const CustomCalls& registered);

}  // namespace tenfold
