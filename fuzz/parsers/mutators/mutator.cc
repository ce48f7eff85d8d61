#include "mutators/mutator.h"

#include <algorithm>
#include <array>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

namespace tenfold::fuzz {

std::string with_bytes_mutated(std::string_view input) {
  constexpr size_t kRoomToGrow = 64;
  std::string bytes(input);
  bytes.resize(input.size() + kRoomToGrow);
  auto* data = reinterpret_cast<uint8_t*>(bytes.data());
  bytes.resize(LLVMFuzzerMutate(data, input.size(), bytes.size()));
  return bytes;
}

int64_t telling_integer(Random& random) {
  if (random() % 3 != 0) return static_cast<int64_t>(random() % 9) - 2;
  constexpr std::array kWidths = {6, 8, 16, 31, 32, 40, 55, 62, 63};
  const uint64_t edge = (uint64_t{1} << kWidths[random() % kWidths.size()]) - random() % 2;
  return static_cast<int64_t>(random() % 4 == 0 ? -edge : edge);
}

}  // namespace tenfold::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity,
                                          unsigned seed) {
  tenfold::fuzz::Random random(seed);
  if (size > 0 && random() % 5 != 0) {
    const std::string result =
        tenfold::fuzz::mutated({reinterpret_cast<char*>(data), size}, random);
    if (!result.empty() && result.size() <= capacity)
      return std::ranges::copy(result, data).out - data;
  }
  return LLVMFuzzerMutate(data, size, capacity);
}
