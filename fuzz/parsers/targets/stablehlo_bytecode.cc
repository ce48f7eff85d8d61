// StableHLO bytecode, through the import.
#include "formats/stablehlo/bytecode.h"
#include "formats/stablehlo/importer.h"
#include "round_trip.h"
#include "target.h"

namespace tenfold::fuzz {

void read_input(std::string_view input) {
  expect_round_trip(import_module(mlir::read_bytecode(input, "input")));
}

}  // namespace tenfold::fuzz
