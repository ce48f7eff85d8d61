// StableHLO text, through the import.
#include "formats/stablehlo/importer.h"
#include "formats/stablehlo/text.h"
#include "round_trip.h"
#include "target.h"

namespace tenfold::fuzz {

void read_input(std::string_view input) {
  expect_round_trip(import_module(mlir::parse_text(input, "input")));
}

}  // namespace tenfold::fuzz
