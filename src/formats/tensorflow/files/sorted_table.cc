#include "formats/tensorflow/files/sorted_table.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "formats/protobuf/wire.h"
#include "formats/tensorflow/errors.h"

namespace tenfold::tensorflow {
namespace {

using protobuf::take_bytes;
using protobuf::take_integer;
using protobuf::WireType;

/// Row n holds the CRC of each byte with n zero bytes after it, so eight bytes take one step.
constexpr auto kCrcTables = [] {
  constexpr uint32_t kPolynomial = 0x82F63B78;
  std::array<std::array<uint32_t, 256>, 8> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * kPolynomial);
      table[byte] = crc;
    }
  }
  return tables;
}();

uint64_t take_little_endian(std::string_view& rest, uint64_t width) {
  uint64_t value = 0;
  std::memcpy(&value, take_bytes(rest, width).data(), width);
  return value;
}

void append_snappy_element(std::string_view& rest, std::string& output) {
  const uint64_t tag = take_little_endian(rest, 1);
  const uint64_t kind = tag & 3;
  uint64_t length = (tag >> 2) + 1;
  if (kind == 0) {
    constexpr uint64_t kLongestInTag = 60;
    if (length > kLongestInTag) length = take_little_endian(rest, length - kLongestInTag) + 1;
    output += take_bytes(rest, length);
    return;
  }
  uint64_t distance = take_little_endian(rest, uint64_t{1} << (kind - 1));
  if (kind == 1) {
    length = (tag >> 2 & 7) + 4;
    distance |= tag >> 5 << 8;
  }
  require(distance > 0 && distance <= output.size(),
          "a compressed block is damaged: it repeats what lies before its start");
  for (; length > 0; --length) output += output[output.size() - distance];
}

/// Takes a block's offset and size from `handle`, and returns its content.
std::string take_block(std::string_view& handle, std::string_view file) {
  enum Compression : uint8_t { kNone, kSnappy };
  take_bytes(file, take_integer(handle));
  const std::string_view stored = take_bytes(file, take_integer(handle));
  const uint64_t compression = take_little_endian(file, 1);
  const std::string_view checked(stored.begin(), file.begin());
  require(take_integer(file, WireType::Fixed32) == masked_crc(checked),
          "the checkpoint's index is damaged: a block has the wrong checksum");
  require(compression <= kSnappy, "a block has compression {}, but only Snappy (1) is known",
          compression);
  return compression == kSnappy ? decompress_snappy(stored) : std::string(stored);
}

void add_entries(std::string_view block, SortedTable& table) {
  // The entries are followed by a list of offsets for searching, and then by its length.
  constexpr uint64_t kWordSize = 4;
  std::string_view last_word = block.substr(block.size() - std::min(block.size(), kWordSize));
  const uint64_t tail_size = (take_integer(last_word, WireType::Fixed32) + 1) * kWordSize;
  require(tail_size <= block.size(), "the checkpoint's index is damaged: a block is too short");
  block.remove_suffix(tail_size);

  // Writers spell out every 16th key. Without a bound, memory could grow as the square of the size.
  uint64_t shared_bytes_left = 64 * block.size();
  std::string key;
  while (!block.empty()) {
    const uint64_t shared_size = take_integer(block);
    const uint64_t new_size = take_integer(block);
    const uint64_t value_size = take_integer(block);
    require(shared_size <= key.size(), "the checkpoint's index is damaged: a key is cut short");
    require(shared_size <= shared_bytes_left,
            "the checkpoint's index is damaged: its keys repeat too much of one another");
    shared_bytes_left -= shared_size;
    key.resize(shared_size);
    key += take_bytes(block, new_size);
    require(table.emplace(key, take_bytes(block, value_size)).second,
            "the checkpoint's index is damaged: a key occurs twice");
  }
}

}  // namespace

SortedTable decode_sorted_table(std::string_view bytes) {
  constexpr size_t kFooterSize = 48;
  constexpr std::string_view kMagic = "\x57\xFB\x80\x8B\x24\x75\x47\xDB";
  require(bytes.size() >= kFooterSize && bytes.ends_with(kMagic),
          "this is not a checkpoint's index, or it is cut short");
  std::string_view footer = bytes.substr(bytes.size() - kFooterSize);
  take_integer(footer);  // the offset and size of a block that checkpoints leave empty
  take_integer(footer);

  SortedTable handles;
  add_entries(take_block(footer, bytes), handles);
  SortedTable table;
  for (const auto& [last_key, encoded] : handles) {
    std::string_view handle = encoded;
    add_entries(take_block(handle, bytes), table);
  }
  return table;
}

std::string decompress_snappy(std::string_view compressed) {
  const uint64_t size = take_integer(compressed);
  std::string output;
  while (!compressed.empty()) append_snappy_element(compressed, output);
  require(output.size() == size, "a compressed block is damaged: it gives {} bytes, not {}",
          output.size(), size);
  return output;
}

uint32_t masked_crc(std::string_view bytes) {
  uint32_t crc = ~0U;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data(), 8);
    word ^= crc;
    crc = 0;
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) crc ^= kCrcTables[7 - i][word >> (8 * i) & 0xFF];
  }
  for (const unsigned char byte : bytes) crc = (crc >> 8) ^ kCrcTables[0][(crc ^ byte) & 0xFF];
  return std::rotr(~crc, 15) + 0xA282EAD8;
}

}  // namespace tenfold::tensorflow
