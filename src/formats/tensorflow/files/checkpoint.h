#pragma once

#include "formats/protobuf/wire.h"
#include "formats/tensorflow/files/sorted_table.h"
#include "formats/tensorflow/graph.h"

namespace tenfold::tensorflow {

/// Some of a tensor's elements.
struct Box {
  Dims starts;
  /// -1 stands for a whole axis.
  Dims sizes;
};

/// The tensors in the files PREFIX.index and PREFIX.data-*. Only the index is held in memory.
class Checkpoint {
 public:
  explicit Checkpoint(std::string prefix);

  /// Without a box, the whole tensor.
  Literal read(const std::string& key, const std::optional<Box>& box) const;
  /// What read() would return.
  Shape shape(const std::string& key, const std::optional<Box>& box) const;

 private:
  struct Piece {
    Box box;
    protobuf::Message entry;
  };

  protobuf::Message entry(const std::string& key) const;
  /// Throws unless that data file holds all of the entry's bytes, before memory is set aside.
  std::string file_of(const protobuf::Message& entry, const std::string& key) const;
  /// The stored slices that together cover `wanted`.
  std::vector<Piece> pieces_of(const std::string& key, const Box& wanted) const;
  /// The array that one entry has in a data file.
  Literal read_stored(const protobuf::Message& entry, const std::string& key) const;
  Literal read_pieces(const std::string& key, const Box& wanted) const;

  std::string prefix_;
  Location location_;
  SortedTable entries_;
  int64_t shard_count_ = 0;
};

}  // namespace tenfold::tensorflow
