#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>

#include "tenfold/program.h"

namespace tenfold {

/// Host code behind a custom-call op. It gets the node, for its shapes and attributes, and a
/// row-major buffer for each operand and result. An exception that it throws ends the run.
using CustomCall = std::function<void(const Node& node, std::span<const void* const> operands,
                                      std::span<void* const> results)>;

/// By target name. Transfers to and from the host call "infeed", "outfeed", "recv" and "send".
using CustomCalls = std::map<std::string, CustomCall, std::less<>>;

}  // namespace tenfold
