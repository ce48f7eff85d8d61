#include "runtime/float_mode.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace tenfold::runtime {
namespace {

#if defined(__x86_64__)

// A mode is the x87 control word, which governs long double, above the control bits of MXCSR.
constexpr uint64_t kIeeeMode = (uint64_t{0x037F} << 32) | 0x1F80;
constexpr uint64_t kFlushBits = 0x8040;  // One for results and one for operands.
constexpr uint32_t kStatusFlags = 0x3F;

uint64_t read_mode() {
  uint16_t x87 = 0;
  asm volatile("fnstcw %0" : "=m"(x87));
  return (uint64_t{x87} << 32) | (_mm_getcsr() & ~kStatusFlags);
}

void write_mode(uint64_t mode) {
  const auto x87 = static_cast<uint16_t>(mode >> 32);
  // A flag that was raised while its exception was masked would trap once that is unmasked.
  asm volatile("fnclex\n\tfldcw %0" : : "m"(x87));
  _mm_setcsr(static_cast<uint32_t>(mode) | (_mm_getcsr() & kStatusFlags));
}

#elif defined(__aarch64__)

// Every bit of FPCR asks for some departure from the standard's defaults.
constexpr uint64_t kIeeeMode = 0;
constexpr uint64_t kFlushBits = uint64_t{1} << 24;

uint64_t read_mode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}

void write_mode(uint64_t mode) {
  asm volatile("msr fpcr, %0" : : "r"(mode));
}

#else
#error "Tenfold runs on x86-64 and AArch64"
#endif

}  // namespace

// Reading the mode is cheap; writing it stalls the pipeline.
FloatMode::FloatMode(Subnormals subnormals)
    : saved_(read_mode()),
      wanted_(kIeeeMode | (subnormals == Subnormals::Flushed ? kFlushBits : 0)) {
  if (saved_ != wanted_) write_mode(wanted_);
}

FloatMode::~FloatMode() {
  if (saved_ != wanted_) write_mode(saved_);
}

}  // namespace tenfold::runtime
