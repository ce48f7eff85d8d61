#pragma once

#include <cstdint>
#include <vector>

#include "support/function_ref.h"
#include "tenfold/program.h"

namespace tenfold::passes {

struct Precomputer {
  /// By how much the new constants may outgrow those that they are made from.
  int64_t spare_bytes;
  /// Whether a custom-call's results depend on its operands alone, and it may run early.
  FunctionRef<bool(const Node&)> is_pure_call;
  /// Runs a function in the core form that has no parameters.
  FunctionRef<std::vector<Literal>(const FunctionPtr&)> run;
};

/// Replaces by its results the work on constants that is too much for the interpreter to fold.
/// Takes and gives the core form. A function without parameters stays as it is, since all its work
/// would only move into the compiler.
FunctionPtr precompute(const FunctionPtr& entry, const Precomputer& precomputer);

}  // namespace tenfold::passes
