#pragma once

#include <span>

#include "tenfold/literal.h"
#include "tenfold/program.h"

// Runs programs as they are compiled for machines other than the host.
namespace tenfold::test {

/// Links the AArch64 objects with aarch64_start.s and runs them under QEMU.
Literal run_on_aarch64(const Program& program, std::span<const Literal> arguments);

/// Links the x86-64-v4 objects with x86_start.s and runs them under Bochs.
Literal run_on_avx512(const Program& program, std::span<const Literal> arguments);

/// Runs the kernel IR that is made for AVX-512, in the host's own instructions.
Literal run_with_wide_vectors(const Program& program, std::span<const Literal> arguments);

}  // namespace tenfold::test
