#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The binary form of Protocol Buffers. What is thrown has no location.
namespace tenfold::protobuf {

enum class WireType : uint8_t { Varint = 0, Fixed64 = 1, Bytes = 2, Fixed32 = 5 };

/// The fields of a map's entry.
enum EntryField : uint8_t { kKey = 1, kValue };

/// A message's fields by number. An absent field reads as zero or empty, and of a repeated one the
/// last counts.
class Message {
 public:
  /// Keeps views of `bytes`. Throws if they are malformed.
  explicit Message(std::string_view bytes);

  bool has(uint64_t number) const { return field(number).number == number; }
  /// Of a float, its bits.
  int64_t integer(uint64_t number) const { return static_cast<int64_t>(field(number).value); }
  std::string_view bytes(uint64_t number) const { return field(number).bytes; }
  Message message(uint64_t number) const { return Message(bytes(number)); }

  // Every occurrence of a repeated field, or every entry of a map.
  /// Packed or not.
  std::vector<int64_t> integers(uint64_t number, WireType type = WireType::Varint) const;
  std::vector<std::string_view> strings(uint64_t number) const;
  std::vector<Message> messages(uint64_t number) const;

 private:
  struct Field {
    uint64_t number = 0;
    WireType type = WireType::Varint;
    uint64_t value = 0;
    std::string_view bytes;
  };

  Field field(uint64_t number) const;

  std::vector<Field> fields_;
};

// These take from the front of `rest`, and throw if it runs out.
std::string_view take_bytes(std::string_view& rest, uint64_t count);
uint64_t take_integer(std::string_view& rest, WireType type = WireType::Varint);

void append_field(std::string& message, uint64_t number, std::string_view bytes);
void append_field(std::string& message, uint64_t number, WireType type, uint64_t value);

}  // namespace tenfold::protobuf
