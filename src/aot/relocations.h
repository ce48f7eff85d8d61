#pragma once

#include <cstdint>
#include <string>

// What a linker must know of a machine, which is EM_X86_64 or EM_AARCH64. `image` is a library as
// it lies in memory, so an address is a position in it.
namespace tenfold::aot {

/// Makes the instruction or the number at `place` refer to `target`.
void relocate(int machine, uint32_t type, std::string& image, uint64_t place, uint64_t target);

inline constexpr uint64_t kJumpBytes = 16;

/// Writes code at `place` that jumps to the address that is stored at `slot`.
void write_jump(int machine, std::string& image, uint64_t place, uint64_t slot);

/// The relocation that makes the loader store a symbol's address.
uint32_t address_relocation(int machine);

uint64_t largest_page_bytes(int machine);

}  // namespace tenfold::aot
