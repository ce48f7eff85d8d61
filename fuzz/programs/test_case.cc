#include <sstream>

#include "programs/sample.h"
#include "support/fail.h"
#include "tenfold/text.h"

namespace tenfold::fuzz {
namespace {

/// A line of the entry, as a case has it.
std::string case_line(const Sample& sample, std::string line) {
  line.erase(0, 2);
  if (line.starts_with("ROOT ")) return line.substr(line.find(' ') + 1) + " => interpreted";
  constexpr std::string_view kParameter = " parameter(";
  const size_t op = line.find(kParameter);
  if (op == std::string::npos) return line;
  const Literal& argument = sample.arguments[std::stoi(line.substr(op + kParameter.size()))];
  return text("{} input({})", line.substr(0, op), argument.to_string());
}

std::string with_arguments(const Sample& sample) {
  std::string result;
  for (const Literal& argument : sample.arguments)
    result += text("// argument: {}\n", argument.to_string());
  return result + to_hlo(sample.program);
}

}  // namespace

std::string to_test_case(const Sample& sample, const std::string& name) {
  if (sample.program.devices.count() > 1) return with_arguments(sample);
  std::string result = text("case {}\n", name);
  const test::Tolerance widest = std::ranges::max(sample.tolerances, {}, &test::Tolerance::ulps);
  if (widest.ulps > 0)
    result += text("ulps {}{}\n", widest.ulps, widest.of_largest ? " of largest" : "");
  std::istringstream module(to_hlo(sample.program));
  bool is_in_entry = false;
  for (std::string line; std::getline(module, line);) {
    is_in_entry = is_in_entry || line.starts_with("ENTRY");
    if (line.empty() || line.starts_with("HloModule") || (is_in_entry && line[0] != ' ')) continue;
    result += (is_in_entry ? case_line(sample, line) : line) + "\n";
  }
  return result;
}

}  // namespace tenfold::fuzz
