// A binary GraphDef and its Config, through the import. The Config is a field that the
// GraphDef passes over, so that the mutator reaches both.
#include "formats/protobuf/wire.h"
#include "round_trip.h"
#include "target.h"
#include "tenfold/tensorflow.h"

namespace tenfold::fuzz {

void read_input(std::string_view input) {
  constexpr uint64_t kConfigField = 15;
  expect_round_trip(parse_graph_def(input, protobuf::Message(input).bytes(kConfigField)));
}

}  // namespace tenfold::fuzz
