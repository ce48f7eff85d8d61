#include "formats/protobuf/wire.h"

#include "support/fail.h"

namespace tenfold::protobuf {
namespace {

[[noreturn]] void fail_damaged(std::string_view how) {
  fail(Code::InvalidArgument, {}, "the binary data is damaged: {}", how);
}

int width_of(WireType fixed) {
  return fixed == WireType::Fixed32 ? 4 : 8;
}

uint64_t take_varint(std::string_view& rest) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(take_bytes(rest, 1).front());
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  fail_damaged("an integer has more than 64 bits");
}

void append_varint(std::string& message, uint64_t value) {
  for (; value >= 0x80; value >>= 7) message += static_cast<char>(value | 0x80);
  message += static_cast<char>(value);
}

void append_key(std::string& message, uint64_t number, WireType type) {
  append_varint(message, number << 3 | static_cast<uint64_t>(type));
}

}  // namespace

std::string_view take_bytes(std::string_view& rest, uint64_t count) {
  if (count > rest.size()) {
    fail_damaged(text("a field needs {} bytes, but {} remain", count, rest.size()));
  }
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

uint64_t take_integer(std::string_view& rest, WireType type) {
  if (type == WireType::Varint) return take_varint(rest);
  uint64_t value = 0;
  int shift = 0;
  for (const char byte : take_bytes(rest, width_of(type))) {
    value |= uint64_t{static_cast<uint8_t>(byte)} << shift;
    shift += 8;
  }
  return value;
}

Message::Message(std::string_view bytes) {
  while (!bytes.empty()) {
    const uint64_t key = take_varint(bytes);
    Field& next = fields_.emplace_back(Field{key >> 3, static_cast<WireType>(key & 7)});
    if (next.number == 0) fail_damaged("a field has the number 0");
    switch (next.type) {
      case WireType::Varint:
      case WireType::Fixed32:
      case WireType::Fixed64: next.value = take_integer(bytes, next.type); break;
      case WireType::Bytes: next.bytes = take_bytes(bytes, take_varint(bytes)); break;
      default: fail_damaged("a field is of no known type");
    }
  }
}

std::vector<int64_t> Message::integers(uint64_t number, WireType type) const {
  std::vector<int64_t> found;
  for (const Field& candidate : fields_) {
    if (candidate.number != number) continue;
    if (candidate.type == type) found.push_back(static_cast<int64_t>(candidate.value));
    for (std::string_view packed = candidate.bytes; !packed.empty();) {
      found.push_back(static_cast<int64_t>(take_integer(packed, type)));
    }
  }
  return found;
}

std::vector<std::string_view> Message::strings(uint64_t number) const {
  std::vector<std::string_view> found;
  for (const Field& candidate : fields_) {
    if (candidate.number == number) found.push_back(candidate.bytes);
  }
  return found;
}

std::vector<Message> Message::messages(uint64_t number) const {
  std::vector<Message> found;
  for (const std::string_view bytes : strings(number)) found.emplace_back(bytes);
  return found;
}

Message::Field Message::field(uint64_t number) const {
  for (size_t i = fields_.size(); i-- > 0;) {
    if (fields_[i].number == number) return fields_[i];
  }
  return {};
}

void append_field(std::string& message, uint64_t number, std::string_view bytes) {
  append_key(message, number, WireType::Bytes);
  append_varint(message, bytes.size());
  message += bytes;
}

void append_field(std::string& message, uint64_t number, WireType type, uint64_t value) {
  append_key(message, number, type);
  if (type == WireType::Varint) return append_varint(message, value);
  for (int i = 0; i < width_of(type); ++i) message += static_cast<char>(value >> (8 * i));
}

}  // namespace tenfold::protobuf
