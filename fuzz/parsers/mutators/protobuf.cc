// Changes one field of a binary message, at any depth, and keeps the lengths around it right.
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

/// The bytes may be a name, or the elements of a tensor.
std::string with_content_mutated(std::string_view bytes, Random& random) {
  if (bytes.empty() || bytes.size() % 4 != 0 || random() % 2 == 0) return with_bytes_mutated(bytes);
  const int64_t value = telling_integer(random);
  const size_t width = bytes.size() % 8 == 0 && random() % 2 == 0 ? 8 : 4;
  return std::string(bytes).replace(random() % (bytes.size() / width) * width, width,
                                    reinterpret_cast<const char*>(&value), width);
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
  if (fields.empty()) return with_content_mutated(bytes, random);
  const auto field = fields.begin() + static_cast<int>(random() % fields.size());
  place = (place * 32 + field->number) % 4093;
  const uint64_t choice = random() % 20;
  if (choice == 0) {
    fields.erase(field);
  } else if (choice == 1) {
    fields.insert(field, Field(*field));
  } else if (choice < 5) {
    trade(*field, place, random);
  } else if (field->type == WireType::Bytes) {
    field->bytes = mutated_message(field->bytes, place, random);
  } else {
    field->value = telling_integer(random);
  }
  return encode(fields);
}

}  // namespace

std::string mutated(std::string_view input, Random& random) {
  return mutated_message(input, 0, random);
}

}  // namespace tenfold::fuzz
