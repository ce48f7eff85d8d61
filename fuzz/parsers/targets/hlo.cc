// HLO text.
#include "round_trip.h"
#include "target.h"
#include "tenfold/text.h"

namespace tenfold::fuzz {

void read_input(std::string_view input) {
  expect_round_trip(parse_hlo(input));
}

}  // namespace tenfold::fuzz
