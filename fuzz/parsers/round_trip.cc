#include "round_trip.h"

#include <set>

#include "support/fail.h"
#include "target.h"
#include "tenfold/text.h"

namespace tenfold::fuzz {
namespace {

/// A resize, for one, makes a table with a row for each pixel.
bool has_large_constant(const Function& function, std::set<const Function*>& seen) {
  constexpr int64_t kMostElements = 1 << 14;
  if (!seen.insert(&function).second) return false;
  for (const auto& node : function.nodes) {
    if (node->op == Op::Constant && node->shape().element_count() > kMostElements) return true;
    for (const FunctionPtr& region : node->regions) {
      if (has_large_constant(*region, seen)) return true;
    }
  }
  return false;
}

}  // namespace

void expect_round_trip(const Program& program) {
  std::set<const Function*> seen;
  if (has_large_constant(*program.entry, seen)) return;
  const std::string printed = to_hlo(program);
  std::string again;
  try {
    again = to_hlo(parse_hlo(printed));
  } catch (const Error& error) {
    expect(false, text("{}\nThis printed program does not parse: {}", printed, error.what()));
  }
  if (again == printed) return;
  expect(false, text("{}\nThat program, parsed and printed again, is:\n{}", printed, again));
}

}  // namespace tenfold::fuzz
