#include "round_trip.h"

#include "support/fail.h"
#include "target.h"
#include "tenfold/text.h"

namespace tenfold::fuzz {

void expect_round_trip(const Program& program) {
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
