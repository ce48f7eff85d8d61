#include "profile_text.h"

#include <algorithm>
#include <span>

#include "support/fail.h"
#include "support/join.h"
#include "support/utf8.h"

namespace tenfold::cli {
namespace {

/// The table sums up the kernels with less than this share in one row.
constexpr double kListedShare = 0.005;

int64_t total_samples(std::span<const KernelProfile> kernels) {
  int64_t total = 0;
  for (const KernelProfile& kernel : kernels) total += kernel.samples;
  return total;
}

double share_of(int64_t samples, int64_t total) {
  return total == 0 ? 0 : static_cast<double>(samples) / static_cast<double>(total);
}

/// Replaces control characters and malformed bytes.
std::string printable(std::string_view bytes) {
  std::string result;
  while (!bytes.empty()) {
    const size_t length = character_length(bytes);
    result += length == 0 ? "\uFFFD" : bytes.substr(0, length);
    bytes.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

std::string json_string(const std::string* bytes) {
  if (bytes == nullptr) return "null";
  std::string result = "\"";
  for (const char byte : printable(*bytes)) {
    if (byte == '"' || byte == '\\') result += '\\';
    result += byte;
  }
  return result + '"';
}

std::string kernel_text(const KernelProfile& kernel) {
  return text("{}{} {}", kernel.is_tiny ? "~" : "", kernel.op, kernel.shape);
}

std::string source_text(const Location& location) {
  std::string place = location.to_string();
  if (location.file && location.scope) place += "  " + *location.scope;
  return printable(place);
}

}  // namespace

std::string duration_text(double seconds) {
  if (seconds >= 1) return text("{:.2f} s", seconds);
  if (seconds >= 1e-3) return text("{:.2f} ms", seconds * 1e3);
  return text("{:.2f} us", seconds * 1e6);
}

std::string profile_table(const Profile& profile) {
  const int64_t total = total_samples(profile.kernels);
  std::string table =
      text("profiled   {} ({} samples)\n", duration_text(profile.run_seconds), total);
  if (total == 0) return table;

  const auto first_minor = std::ranges::find_if(profile.kernels, [&](const KernelProfile& kernel) {
    return share_of(kernel.samples, total) < kListedShare;
  });
  const std::span listed(profile.kernels.begin(), first_minor);
  const std::span minor(first_minor, profile.kernels.end());
  size_t width = std::string_view("kernel").size();
  for (const KernelProfile& kernel : listed) width = std::max(width, kernel_text(kernel).size());
  const auto time_columns = [&](int64_t samples) {
    const double share = share_of(samples, total);
    return text("{:5.1f}% {:>10}", 100 * share, duration_text(share * profile.run_seconds));
  };

  table +=
      text("\n{:>6} {:>10} {:>10}  {:{}}  source\n", "share", "time", "calls", "kernel", width);
  for (const KernelProfile& kernel : listed) {
    table += text("{} {:10}  {:{}}  {}\n", time_columns(kernel.samples), kernel.calls,
                  kernel_text(kernel), width, source_text(kernel.location));
  }
  if (minor.empty()) return table;
  return table + text("{} {:10}  {} more\n", time_columns(total_samples(minor)), "", minor.size());
}

std::string profile_json(const Profile& profile) {
  const int64_t total = total_samples(profile.kernels);
  const auto kernel_json = [&](const KernelProfile& kernel) {
    const double share = share_of(kernel.samples, total);
    const Location& at = kernel.location;
    return text(R"({{"share": {}, "seconds": {}, "calls": {}, "op": "{}", "shape": "{}", )"
                R"("tiny": {}, "file": {}, "line": {}, "column": {}, "scope": {}}})",
                share, share * profile.run_seconds, kernel.calls, kernel.op, kernel.shape,
                kernel.is_tiny, json_string(at.file.get()), at.line, at.column,
                json_string(at.scope.get()));
  };
  return text(R"({{"run_seconds": {}, "samples": {}, "kernels": [{}]}})", profile.run_seconds,
              total, join_text(profile.kernels, ", ", kernel_json));
}

}  // namespace tenfold::cli
