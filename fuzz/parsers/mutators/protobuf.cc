// Changes one field of a binary message, at any depth, and keeps the lengths around it right.
#include <algorithm>
#include <map>
#include <vector>

#include "formats/protobuf/wire.h"
#include "mutators/mutator.h"
#include "tenfold/error.h"

namespace tenfold::fuzz {
namespace {

using protobuf::WireType;

struct Field {
  uint64_t number = 0;
  WireType type = WireType::Varint;
  uint64_t value = 0;
  std::string bytes;
};

/// None if the bytes are no message.
std::vector<Field> fields_of(std::string_view bytes) {
  std::vector<Field> fields;
  try {
    const protobuf::Message well_formed(bytes);
  } catch (const Error&) {
    return fields;
  }
  while (!bytes.empty()) {
    const uint64_t key = protobuf::take_integer(bytes);
    Field& field = fields.emplace_back(Field{key >> 3, static_cast<WireType>(key & 7)});
    if (field.type == WireType::Bytes) {
      field.bytes = protobuf::take_bytes(bytes, protobuf::take_integer(bytes));
    } else {
      field.value = protobuf::take_integer(bytes, field.type);
    }
  }
  return fields;
}

std::string encode(const std::vector<Field>& fields) {
  std::string bytes;
  for (const Field& field : fields) {
    if (field.type == WireType::Bytes) {
      protobuf::append_field(bytes, field.number, field.bytes);
    } else {
      protobuf::append_field(bytes, field.number, field.type, field.value);
    }
  }
  return bytes;
}

bool is_name(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](char c) { return c >= ' '; });
}

/// The bytes may be the elements of a tensor, or a packed list of small integers.
std::string with_element_changed(std::string_view bytes, Random& random) {
  std::string element;
  protobuf::append_field(element, 1, WireType::Varint, telling_integer(random));
  size_t width = 1;
  if (bytes.size() % 4 == 0 && random() % 3 != 0) {
    width = bytes.size() % 8 == 0 && random() % 2 == 0 ? 8 : 4;
    element.clear();
    const WireType type = width == 8 ? WireType::Fixed64 : WireType::Fixed32;
    protobuf::append_field(element, 1, type, telling_integer(random));
  }
  return std::string(bytes).replace(random() % (bytes.size() / width) * width, width, element, 1);
}

/// Returns the bytes as they are if the way down ends at a name.
std::string with_number_changed(std::string_view bytes, Random& random) {
  if (is_name(bytes)) return std::string(bytes);
  std::vector<Field> fields = fields_of(bytes);
  if (fields.empty()) return with_element_changed(bytes, random);
  Field& field = fields[random() % fields.size()];
  field.bytes = with_number_changed(field.bytes, random);
  field.value = telling_integer(random);
  return encode(fields);
}

/// Trades the field for one that an earlier input had in a like place, such as another node's op.
void trade(Field& field, uint64_t place, Random& random) {
  constexpr size_t kKeptPerPlace = 256;
  static std::map<uint64_t, std::vector<Field>> kept;
  std::vector<Field>& others = kept[place];
  if (others.size() < kKeptPerPlace) others.push_back(field);
  std::swap(field, others[random() % others.size()]);
}

/// `place` stands for the numbers of the fields that lead to the message.
std::string mutated_message(std::string_view bytes, uint64_t place, Random& random) {
  std::vector<Field> fields = fields_of(bytes);
  if (fields.empty()) return with_bytes_mutated(bytes);
  const auto field = fields.begin() + static_cast<int>(random() % fields.size());
  place = (place * 32 + field->number) % 4093;
  const uint64_t choice = random() % 20;
  if (choice == 0) {
    fields.erase(field);
  } else if (choice == 1) {
    fields.insert(field, Field(*field));
  } else if (choice < 5) {
    trade(*field, place, random);
  } else {
    field->bytes = mutated_message(field->bytes, place, random);
  }
  return encode(fields);
}

}  // namespace

std::string mutated(std::string_view input, Random& random) {
  for (int tries = random() % 3 == 0 ? 0 : 8; tries > 0; --tries) {
    std::string result = with_number_changed(input, random);
    if (result != input) return result;
  }
  return mutated_message(input, 0, random);
}

}  // namespace tenfold::fuzz
