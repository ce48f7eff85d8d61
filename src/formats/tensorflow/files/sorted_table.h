#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

// LevelDB's table format, which a checkpoint's index has. What is thrown has no location.
namespace tenfold::tensorflow {

using SortedTable = std::map<std::string, std::string, std::less<>>;

SortedTable decode_sorted_table(std::string_view bytes);

/// Snappy's raw format.
std::string decompress_snappy(std::string_view compressed);

/// CRC-32C, rotated and offset as tables and checkpoints store it.
uint32_t masked_crc(std::string_view bytes);

}  // namespace tenfold::tensorflow
