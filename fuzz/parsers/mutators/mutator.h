#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>

// What the mutators share. One of them is linked into a fuzzer, and defines `mutated`.
namespace tenfold::fuzz {

using Random = std::minstd_rand;

std::string mutated(std::string_view input, Random& random);

/// By libFuzzer's own mutations, which know no format.
std::string with_bytes_mutated(std::string_view input);

/// Mostly a small one, or else one at the edge of some type.
int64_t telling_integer(Random& random);

}  // namespace tenfold::fuzz
