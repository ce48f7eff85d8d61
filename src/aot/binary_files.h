#pragma once

#include "llvm/standalone.h"

// These take the constants a piece at a time, and never hold them.
namespace tenfold::aot {

void write_object(const backend::StandaloneObject& object, kernel::ByteSink sink);

/// For ELF. One object with three possible imports needs so little of a linker that we do without.
void write_shared_library(const backend::StandaloneObject& object, kernel::ByteSink sink);

}  // namespace tenfold::aot
