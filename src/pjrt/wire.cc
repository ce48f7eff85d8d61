#include "pjrt/wire.h"

#include "support/fail.h"

namespace tenfold::pjrt {
namespace {

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kLengthPrefixed = 2, kFixed32 = 5 };

[[noreturn]] void fail_malformed() {
  fail(Code::InvalidArgument, {}, "the serialised options or executable are damaged");
}

std::string_view take_bytes(std::string_view& rest, uint64_t count) {
  if (count > rest.size()) fail_malformed();
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

uint64_t take_varint(std::string_view& rest) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(take_bytes(rest, 1).front());
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  fail_malformed();
}

void append_varint(std::string& message, uint64_t value) {
  for (; value >= 0x80; value >>= 7) message += static_cast<char>(value | 0x80);
  message += static_cast<char>(value);
}

}  // namespace

WireMessage::WireMessage(std::string_view bytes) {
  while (!bytes.empty()) {
    const uint64_t key = take_varint(bytes);
    Field& next = fields_.emplace_back(Field{.number = key >> 3});
    switch (key & 7) {
      case kVarint: next.value = take_varint(bytes); break;
      case kFixed64: take_bytes(bytes, 8); break;
      case kLengthPrefixed: next.bytes = take_bytes(bytes, take_varint(bytes)); break;
      case kFixed32: take_bytes(bytes, 4); break;
      default: fail_malformed();
    }
  }
}

std::vector<WireMessage> WireMessage::messages(uint64_t number) const {
  std::vector<WireMessage> found;
  for (const Field& candidate : fields_) {
    if (candidate.number == number) found.emplace_back(candidate.bytes);
  }
  return found;
}

int64_t WireMessage::first_packed(uint64_t number) const {
  std::string_view packed = bytes(number);
  return packed.empty() ? 0 : static_cast<int64_t>(take_varint(packed));
}

WireMessage::Field WireMessage::field(uint64_t number) const {
  for (size_t i = fields_.size(); i-- > 0;) {
    if (fields_[i].number == number) return fields_[i];
  }
  return {};
}

void append_field(std::string& message, uint64_t number, std::string_view bytes) {
  append_varint(message, number << 3 | kLengthPrefixed);
  append_varint(message, bytes.size());
  message += bytes;
}

}  // namespace tenfold::pjrt
