#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "support/function_ref.h"

// What the fuzzers share. Each of them is a file in targets/ that defines read_input.
namespace tenfold::fuzz {

/// Runs under `unless_refused`.
void read_input(std::string_view input);

/// Passes over a clean refusal, which is an Error other than Internal. Any other is a finding.
void unless_refused(FunctionRef<void()> action);

/// Ends the process with a finding, unless `holds`.
void expect(bool holds, std::string_view what);

/// An input that stands for `count` files has a line "-----" between them. Missing ones are empty.
std::vector<std::string_view> split_files(std::string_view input, size_t count);

}  // namespace tenfold::fuzz
