#include "target.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>

#include "tenfold/error.h"

namespace tenfold::fuzz {

void unless_refused(FunctionRef<void()> action) {
  try {
    action();
  } catch (const Error& error) {
    expect(error.code() != Code::Internal, error.what());
  }
}

void expect(bool holds, std::string_view what) {
  if (holds) return;
  std::cerr << "Finding: " << what << '\n';
  std::abort();
}

std::vector<std::string_view> split_files(std::string_view input, size_t count) {
  constexpr std::string_view kSeparator = "\n-----\n";
  std::vector<std::string_view> files;
  while (files.size() + 1 < count) {
    files.push_back(input.substr(0, input.find(kSeparator)));
    input.remove_prefix(std::min(input.size(), files.back().size() + kSeparator.size()));
  }
  files.push_back(input);
  return files;
}

}  // namespace tenfold::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  tenfold::fuzz::unless_refused([&] { tenfold::fuzz::read_input(input); });
  return 0;
}
