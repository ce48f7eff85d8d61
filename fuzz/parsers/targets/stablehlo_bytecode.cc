// StableHLO bytecode, bare or in JAX's export, through the import.
#include "formats/stablehlo/bytecode.h"
#include "formats/stablehlo/importer.h"
#include "formats/stablehlo/jax_export.h"
#include "round_trip.h"
#include "target.h"

namespace tenfold::fuzz {

void read_input(std::string_view input) {
  const std::optional<Program> exported = read_jax_export(input, "input");
  expect_round_trip(exported ? *exported : import_module(mlir::read_bytecode(input, "input")));
}

}  // namespace tenfold::fuzz
