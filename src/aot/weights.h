#pragma once

#include <span>

#include "ir/variable_slot.h"

// Moves weights between a program's parameters and its constants.
namespace tenfold::aot {

/// The program with these values in place of its first parameters, which must be arrays.
Program with_constants(const Program& program, std::span<const Literal> values);

/// Makes a read-only variable of each large constant outside the program's loops and branches.
Model with_weights_as_variables(Model model);

}  // namespace tenfold::aot
