#include "elements/storage.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>

#include "elements/sub_byte.h"
#include "ir/element_type.h"
#include "ir/fusion.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::elements {
namespace {

using kernel::Builder;

constexpr int kBlockColumns = 4;
/// Loads with a lane stride up to this are one wide load and a shuffle.
constexpr int64_t kShuffledStride = 4;

/// The address of the element at a position that is the same in every lane.
kernel::Value address_of(Builder& builder, const Storage& storage, const Index& position) {
  const int bytes = byte_width(storage.type);
  kernel::Value pointer = storage.pointer;
  for (const Index::Term& term : position.terms()) {
    pointer = offset(pointer, convert(term.value, kernel::Scalar::S64) * (term.factor * bytes));
  }
  return offset(pointer, builder.index(position.constant() * bytes));
}

bool has_even_lane_steps(const Index& position) {
  return std::ranges::all_of(position.terms(),
                             [](const Index::Term& term) { return term.value.lanes() == 1; });
}

/// The address of each lane's element.
kernel::Values lane_addresses(Builder& builder, const Storage& storage, const Index& position) {
  const kernel::Value base = address_of(builder, storage, position.uniform_part());
  const kernel::Value distances = position.varying_part().emit(builder);
  kernel::Values addresses;
  for (int lane = 0; lane < position.lanes(); ++lane) {
    const kernel::Value distance = convert(extract(distances, lane), kernel::Scalar::S64);
    addresses.push_back(offset(base, distance * byte_width(storage.type)));
  }
  return addresses;
}

/// Loads everything from the first lane's element to the last one's, and picks the lanes out.
Element load_strided(Builder& builder, const Storage& storage, const Index& position) {
  const auto step = static_cast<int>(position.lane_step());
  const int lanes = position.lanes();
  int count = std::abs(step) * (lanes - 1) + 1;
  int first = step > 0 ? 0 : count - 1;
  if (step > 1 && storage.dims.back() == step && storage.strides.back() == 1) {
    // Loading whole rows lets the reads of the other columns share the load.
    const Index column = divide(builder, position, step).second;
    if (column.low() == column.high()) {
      first = static_cast<int>(column.low());
      count = step * lanes;
    }
  }
  const kernel::Value start = address_of(builder, storage, position.uniform_part() - first);
  return load_elements(storage.type, start, count).map([&](kernel::Value part) {
    return slice_lanes(part, first, lanes, step);
  });
}

/// A strided store as a read, blend and write of whole vectors. The last of them is moved back to
/// end at the last lane's element, beyond which the memory may be another's.
void store_blended(Builder& builder, const Storage& storage, const Index& position,
                   kernel::Value value) {
  const auto step = static_cast<int>(position.lane_step());
  const int lanes = position.lanes();
  const int last = (step - 1) * (lanes - 1);
  std::vector<std::pair<kernel::Value, kernel::Value>> stores;
  for (int next = 0; next < last + lanes; next += lanes) {
    const int first = std::min(next, last);
    std::vector<int> mask;
    for (int i = first; i < first + lanes; ++i)
      mask.push_back(i % step == 0 ? lanes + i / step : i - first);
    const kernel::Value address = address_of(builder, storage, position.uniform_part() + first);
    stores.emplace_back(address, shuffle(load(value.type(), address), value, std::move(mask)));
  }
  for (const auto& [address, blend] : stores) store(address, blend);
}

/// A strided read down a column can be a 4 by 4 transpose of four adjacent columns, whose loads the
/// reads of the other three then share. Gives the column's place among the four, if that is known.
std::optional<int> place_in_block(const Storage& storage, const Point& point,
                                  const Index& position) {
  if (storage.dims.empty() || storage.strides.back() != 1 || storage.origin != Index(0) ||
      is_complex(storage.type) || byte_width(storage.type) < 4) {
    return std::nullopt;
  }
  const Index& column = point.back();
  const auto keeps_place = [](const Index::Term& term) { return term.factor % kBlockColumns == 0; };
  if (position.lanes() % kBlockColumns != 0 || !has_even_lane_steps(position) ||
      std::abs(position.lane_step()) <= kShuffledStride || column.lanes() > 1 ||
      column.is_static() || !std::ranges::all_of(column.terms(), keeps_place)) {
    return std::nullopt;
  }
  const auto place = static_cast<int>(column.constant() & (kBlockColumns - 1));
  if (!(column - place).is_within(0, storage.dims.back() - kBlockColumns)) return std::nullopt;
  return place;
}

/// Shuffles each four lanes of `a` and `b` alike. The pattern numbers those of `b` from 4.
kernel::Value shuffle_fours(kernel::Value a, kernel::Value b, std::array<int, 4> pattern) {
  std::vector<int> mask;
  for (int first = 0; first < a.lanes(); first += 4) {
    for (int lane : pattern) mask.push_back(first + lane % 4 + lane / 4 * a.lanes());
  }
  return shuffle(a, b, std::move(mask));
}

/// One column of the transposes of 4 by 4 blocks, which lie side by side in the lanes.
Element load_transposed(Builder& builder, const Storage& storage, const Index& position,
                        int place) {
  const kernel::Value base = address_of(builder, storage, position.uniform_part() - place);
  const int64_t row_bytes = position.lane_step() * byte_width(storage.type);
  kernel::Values rows;
  for (int row = 0; row < kBlockColumns; ++row) {
    kernel::Values pieces;
    for (int lane = row; lane < position.lanes(); lane += kBlockColumns) {
      pieces.push_back(
          load_elements(storage.type, offset(base, lane * row_bytes), kBlockColumns).re);
    }
    rows.push_back(concat_lanes(pieces));
  }
  const int half = place & 2;
  const int pair = 2 * (place & 1);
  const std::array zip = {half, half + 4, half + 1, half + 5};
  return {shuffle_fours(shuffle_fours(rows[0], rows[1], zip), shuffle_fours(rows[2], rows[3], zip),
                        {pair, pair + 1, pair + 4, pair + 5})};
}

Element read_memory(Builder& builder, const Storage& storage, const Index& position) {
  if (has_even_lane_steps(position) && std::abs(position.lane_step()) <= kShuffledStride) {
    return load_strided(builder, storage, position);
  }
  std::vector<Element> lanes;
  for (kernel::Value address : lane_addresses(builder, storage, position)) {
    lanes.push_back(load_elements(storage.type, address));
  }
  return pack(lanes);
}

kernel::Value interleaved(const Element& element) {
  if (!element.is_complex()) return element.re;
  const int lanes = lanes_of(element);
  std::vector<int> mask;
  for (int lane = 0; lane < lanes; ++lane) mask.insert(mask.end(), {lane, lanes + lane});
  return shuffle(splat(element.re, lanes), splat(element.im, lanes), std::move(mask));
}

/// The element as memory holds it.
Element stored_form(const Element& element, ElementType type) {
  return element.map([&](kernel::Value part) { return to_low_bits(part, type); });
}

}  // namespace

Storage Storage::at(kernel::Value pointer, const Shape& shape) {
  return {shape.type(), shape.dims(), row_major_strides(shape.dims()), 0, pointer};
}

Storage Storage::in(ScratchPtr scratch, const Shape& shape) {
  Storage storage = at(scratch->pointer, shape);
  storage.scratch = std::move(scratch);
  return storage;
}

Storage Storage::of_box(ScratchPtr scratch, ElementType type, const Box& box) {
  Storage storage = in(std::move(scratch), Shape(type, box.dims));
  storage.origin = flatten(box.start, storage.strides);
  return storage;
}

Storage Storage::in_registers(const Shape& shape) {
  Storage storage = at({}, shape);
  storage.registers.resize(shape.element_count());
  return storage;
}

Storage Storage::of_scalar(ElementType type, const Element& element) {
  return {.type = type, .registers = {element}};
}

Storage Storage::of_constant(Builder& builder, const Literal& array) {
  const int64_t count = array.shape().element_count();
  Storage storage = at({}, array.shape());
  if (count > 1) {
    const std::shared_ptr<const std::byte> bytes(std::make_shared<Literal>(array), array.bytes());
    storage.pointer = builder.data({bytes, array.shape().byte_size()});
  }
  for (int64_t position = 0; count <= kTinyElements && position < count; ++position) {
    storage.registers.push_back(constant_element(builder, array, position));
  }
  return storage;
}

kernel::Value Storage::address(Builder& builder, const Point& point) const {
  return address_of(builder, *this, flatten(point, strides) - origin);
}

Element Storage::read(Builder& builder, const Point& point) const {
  if (registers.size() == 1) return registers[0];
  const Index position = flatten(point, strides) - origin;
  if (registers.empty()) {
    const std::optional<int> place = place_in_block(*this, point, position);
    return place ? load_transposed(builder, *this, position, *place)
                 : read_memory(builder, *this, position);
  }
  if (!position.is_static()) return read_memory(builder, spilled(builder), position);
  std::vector<Element> lanes;
  for (int lane = 0; lane < position.lanes(); ++lane) {
    lanes.push_back(registers.at(position.constant() + lane * position.lane_step()));
  }
  return pack(lanes);
}

void Storage::write(Builder& builder, const Point& point, const Element& element) {
  const Index position = flatten(point, strides) - origin;
  const int lanes = position.lanes();
  if (!in_memory()) {
    TENFOLD_ASSERT(position.is_static());
    for (int lane = 0; lane < lanes; ++lane) {
      registers.at(position.constant() + lane * position.lane_step()) = extract(element, lane);
    }
  } else if (lanes == 1 || (has_even_lane_steps(position) && position.lane_step() == 1)) {
    store_elements(address_of(builder, *this, position.uniform_part()),
                   splat(stored_form(element, type), lanes));
  } else if (owns_gaps && has_even_lane_steps(position) && position.lane_step() == strides.back() &&
             strides.back() <= kShuffledStride && !is_complex(type)) {
    store_blended(builder, *this, position, splat(stored_form(element, type).re, lanes));
  } else {
    const kernel::Values addresses = lane_addresses(builder, *this, position);
    for (int lane = 0; lane < lanes; ++lane)
      store_elements(addresses[lane], extract(stored_form(element, type), lane));
  }
}

Storage Storage::sealed() const {
  Storage result = *this;
  if (in_memory()) result.pointer = pointer.builder().seal(pointer);
  return result;
}

Storage Storage::loaded(Builder& builder) const {
  if (!in_memory() || !registers.empty()) return *this;
  Storage result = in_registers(Shape(type, dims));
  for (const Chunk& chunk : chunks_of(builder.target(), type, dims)) {
    result.write(builder, chunk.point, read(builder, chunk.point));
  }
  return result;
}

Storage Storage::spilled(Builder& builder) const {
  if (in_memory()) return *this;
  kernel::Values entries;
  for (const Chunk& chunk : chunks_of(builder.target(), type, dims)) {
    entries.push_back(
        interleaved(splat(stored_form(read(builder, chunk.point), type), chunk.lanes)));
  }
  return at(builder.table(entries), Shape(type, dims));
}

Element load_elements(ElementType type, kernel::Value pointer, int lanes) {
  if (!is_complex(type)) return {from_low_bits(load({held_as(type), lanes}, pointer), type)};
  const kernel::Value parts = load({held_as(type), 2 * lanes}, pointer);
  return {slice_lanes(parts, 0, lanes, 2), slice_lanes(parts, 1, lanes, 2)};
}

void store_elements(kernel::Value pointer, const Element& element) {
  store(pointer, interleaved(element));
}

}  // namespace tenfold::elements
