#pragma once

#include <string>
#include <string_view>

#include "formats/protobuf/wire.h"
#include "formats/tensorflow/files/sorted_table.h"
#include "support/fail.h"

// Writes a checkpoint's index of one block, whose checksums are right whatever it holds. A block
// ends in the byte that says how it is compressed.
namespace tenfold::test {

inline std::string varint(uint64_t value) {
  std::string field;
  protobuf::append_field(field, 1, protobuf::WireType::Varint, value);
  return field.substr(1);
}

inline std::string to_block(const tensorflow::SortedTable& entries) {
  std::string block;
  for (const auto& [key, value] : entries)
    block += text("{}{}{}{}{}", varint(0), varint(key.size()), varint(value.size()), key, value);
  return block + std::string(5, '\0');  // No offsets for searching, and no compression.
}

/// Returns its offset and size.
inline std::string append_block(std::string& file, std::string_view block) {
  std::string handle = varint(file.size()) + varint(block.size() - 1);
  const uint32_t crc = tensorflow::masked_crc(block);
  file.append(block).append(reinterpret_cast<const char*>(&crc), sizeof crc);
  return handle;
}

inline std::string to_index(std::string_view block) {
  std::string file;
  const std::string handle = append_block(file, block);
  std::string footer = handle + append_block(file, to_block({{"", handle}}));
  footer.resize(40);
  return file + footer + "\x57\xFB\x80\x8B\x24\x75\x47\xDB";
}

}  // namespace tenfold::test
