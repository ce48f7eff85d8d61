#include "aot/relocations.h"

#include "aot/elf_view.h"
#include "support/fail.h"

namespace tenfold::aot {
namespace {

[[noreturn]] void fail_on_type(uint32_t type) {
  fail(Code::Internal, {}, "internal error: cannot link a relocation of type {}", type);
}

void set_field(std::string& image, uint64_t place, int lowest_bit, int bits, uint64_t value) {
  const uint32_t mask = ((uint32_t{1} << bits) - 1) << lowest_bit;
  const auto field = static_cast<uint32_t>(value << lowest_bit);
  write_at(image, place, (read_at<uint32_t>(image, place) & ~mask) | (field & mask));
}

void relocate_aarch64(uint32_t type, std::string& image, uint64_t place, uint64_t target) {
  constexpr uint64_t kPage = 4096;
  constexpr int64_t kBranchReach = 1 << 27;
  const auto set_offset_in_page = [&](uint64_t unit) {
    set_field(image, place, 10, 12, target % kPage / unit);
  };
  switch (type) {
    case R_AARCH64_CALL26:
    case R_AARCH64_JUMP26:
      TENFOLD_ASSERT(std::abs(static_cast<int64_t>(target - place)) < kBranchReach);
      return set_field(image, place, 0, 26, (target - place) >> 2);
    case R_AARCH64_ADR_PREL_PG_HI21: {
      const uint64_t pages = target / kPage - place / kPage;
      set_field(image, place, 29, 2, pages);
      return set_field(image, place, 5, 19, pages >> 2);
    }
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC: return set_offset_in_page(1);
    case R_AARCH64_LDST16_ABS_LO12_NC: return set_offset_in_page(2);
    case R_AARCH64_LDST32_ABS_LO12_NC: return set_offset_in_page(4);
    case R_AARCH64_LDST64_ABS_LO12_NC: return set_offset_in_page(8);
    case R_AARCH64_LDST128_ABS_LO12_NC: return set_offset_in_page(16);
    default: fail_on_type(type);
  }
}

}  // namespace

void relocate(int machine, uint32_t type, std::string& image, uint64_t place, uint64_t target) {
  if (machine == EM_AARCH64) return relocate_aarch64(type, image, place, target);
  if (type != R_X86_64_PC32 && type != R_X86_64_PLT32) fail_on_type(type);
  write_at(image, place, static_cast<uint32_t>(target - place));
}

void write_jump(int machine, std::string& image, uint64_t place, uint64_t slot) {
  if (machine == EM_AARCH64) {
    write_at(image, place, uint32_t{0x90000010});      // adrp x16, slot
    write_at(image, place + 4, uint32_t{0xF9400211});  // ldr x17, [x16, slot]
    write_at(image, place + 8, uint32_t{0xD61F0220});  // br x17
    relocate(machine, R_AARCH64_ADR_PREL_PG_HI21, image, place, slot);
    relocate(machine, R_AARCH64_LDST64_ABS_LO12_NC, image, place + 4, slot);
  } else {
    write_at(image, place, uint16_t{0x25FF});  // jmp *slot(%rip)
    relocate(machine, R_X86_64_PC32, image, place + 2, slot - 4);
  }
}

uint32_t address_relocation(int machine) {
  return machine == EM_AARCH64 ? R_AARCH64_GLOB_DAT : R_X86_64_GLOB_DAT;
}

uint64_t largest_page_bytes(int machine) {
  return machine == EM_AARCH64 ? 65'536 : 4096;
}

}  // namespace tenfold::aot
