#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "formats/protobuf/wire.h"
#include "tenfold/error.h"

// The text form of Protocol Buffers. It is translated to the binary form, so each kind of message
// needs only one decoder.
namespace tenfold::protobuf {

enum class FieldKind : uint8_t { Integer, Fixed64, Flag, Float, Double, Enum, Bytes, Nested };

struct Schema;

struct FieldRow {
  std::string_view name;
  uint64_t number;
  FieldKind kind;
  /// Of a nested message.
  const Schema* schema = nullptr;
  /// Of an enum: the number that a name stands for.
  std::optional<int64_t> (*number_named)(std::string_view) = nullptr;
};

struct Schema {
  std::span<const FieldRow> fields = {};
  /// Whether a field that is not listed is a mistake. Otherwise it is passed over.
  bool is_complete = false;
  /// Whether location_of can tell where such a message was in the text.
  bool keeps_location = false;
};

/// The message in binary, whichever form `content` has. That is a view of `content` or `storage`.
std::string_view as_binary(std::string_view content, const Schema& schema, const Location& file,
                           std::string& storage);

/// The file, with the line and column where the message has kept them.
Location location_of(const Message& message, const Location& file);

}  // namespace tenfold::protobuf
