#pragma once

#include <string>

#include "llvm/backend.h"

namespace tenfold::test {

/// Plans as for the vectors and registers of an x86 CPU, with only the instructions of `machine`.
inline kernel::Target with_vectors_of(const std::string& cpu, const backend::Machine& machine) {
  kernel::Target target = backend::find_machine(cpu, "x86_64-linux-gnu").target;
  target.features = machine.target.features;
  return target;
}

}  // namespace tenfold::test
