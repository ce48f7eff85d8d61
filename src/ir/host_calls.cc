#include "ir/host_calls.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <random>

#include "support/fail.h"

namespace tenfold {
namespace {

// The count is the generator's key, so each call has a stream of its own. Each process starts anew.
void fresh_seed(const Node& /*node*/, std::span<const void* const> /*operands*/,
                std::span<void* const> results) {
  static std::atomic<uint64_t> calls = uint64_t{std::random_device()()} << 32;
  const uint64_t state[] = {calls++, 0};
  std::memcpy(results[0], state, sizeof state);
}

}  // namespace

Dims recorded_layouts(const std::vector<Dims>& major_to_minor) {
  Dims recorded;
  bool is_row_major = true;
  for (const Dims& axes : major_to_minor) {
    recorded.insert(recorded.end(), axes.rbegin(), axes.rend());
    is_row_major = is_row_major && std::ranges::is_sorted(axes);
  }
  return is_row_major ? Dims() : recorded;
}

void fail_check(const Node& check) {
  fail(Code::InvalidArgument, check.location, "{}", check.attributes.text(Attr::Message));
}

CustomCall find_host_call(const Node& node, const CustomCalls& registered) {
  const std::string target =
      node.op == Op::CustomCall ? node.attributes.text(Attr::Target) : to_string(node.op);
  if (target == kFreshSeedTarget && node.shapes == std::vector{Shape(ElementType::U64, {2})}) {
    return fresh_seed;
  }
  const auto found = registered.find(target);
  if (found == registered.end()) {
    fail(Code::NotFound, node.location, "{}: no function is registered for the target '{}'",
         to_string(node.op), target);
  }
  return found->second;
}

}  // namespace tenfold
