// A GraphDef and its Config as text, through the import.
#include "round_trip.h"
#include "target.h"
#include "tenfold/tensorflow.h"

namespace tenfold::fuzz {

void read_input(std::string_view input) {
  const std::vector<std::string_view> files = split_files(input, 2);
  expect_round_trip(parse_graph_def(files[0], files[1]));
}

}  // namespace tenfold::fuzz
