#pragma once

#include "formats/tensorflow/graph.h"

namespace tenfold::tensorflow {

/// What an XlaSharding node asks for.
struct Sharding {
  /// In HLO's notation. Empty if it names a single device, and so neither splits nor copies.
  std::string text;
  /// How many partitions it spreads the array over. One if it fits any number.
  int64_t partitions = 1;
};

Sharding sharding_of(const NodeDef& node);

/// The most that any of the graph's nodes asks for.
int64_t partition_count(const GraphDef& graph);

}  // namespace tenfold::tensorflow
