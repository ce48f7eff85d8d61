#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Just enough of the Protocol Buffers wire format.
namespace tenfold::pjrt {

/// A message's fields by number. An absent field reads as zero or empty, and of a repeated one the
/// last counts.
class WireMessage {
 public:
  /// Keeps views of `bytes`. Throws if they are malformed.
  explicit WireMessage(std::string_view bytes);

  int64_t integer(uint64_t number) const { return static_cast<int64_t>(field(number).value); }
  std::string_view bytes(uint64_t number) const { return field(number).bytes; }
  WireMessage message(uint64_t number) const { return WireMessage(bytes(number)); }
  /// Every occurrence of a repeated message, or every entry of a map.
  std::vector<WireMessage> messages(uint64_t number) const;
  bool has(uint64_t number) const { return field(number).number == number; }
  /// The first of a packed list of integers.
  int64_t first_packed(uint64_t number) const;

 private:
  struct Field {
    uint64_t number = 0;
    uint64_t value = 0;
    std::string_view bytes;
  };

  Field field(uint64_t number) const;

  std::vector<Field> fields_;
};

void append_field(std::string& message, uint64_t number, std::string_view bytes);

}  // namespace tenfold::pjrt
