#include "formats/tensorflow/files/checkpoint.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <filesystem>
#include <set>

#include "formats/scanner.h"
#include "formats/tensorflow/errors.h"
#include "formats/tensorflow/files/messages.h"
#include "formats/tensorflow/files/tensors.h"
#include "ir/element_type.h"
#include "support/file.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

Shape shape_of(const Message& entry, const std::string& key) {
  const DataType stored = decode_type(entry.integer(BundleEntryField::kType));
  const std::optional<ElementType> type = element_type(stored);
  if (!type)
    refuse("the checkpoint holds {} as {}, not as numbers", excerpt(key), to_string(stored));
  return {*type, decode_dims(entry.message(BundleEntryField::kShape))};
}

/// The box with every size spelt out, and sure to lie within `dims`.
Box within(const Dims& dims, const std::optional<Box>& given, const std::string& key) {
  Box box = given.value_or(Box{Dims(dims.size(), 0), dims});
  bool fits = box.sizes.size() == dims.size();
  for (size_t axis = 0; fits && axis < dims.size(); ++axis) {
    int64_t& size = box.sizes[axis];
    if (size == -1) size = dims[axis];
    fits = size >= 0 && box.starts[axis] >= 0 && box.starts[axis] <= dims[axis] - size;
  }
  require(fits, "a slice of {} lies outside its shape {}", excerpt(key), shown_partial(dims));
  return box;
}

Box decode_slice(const Message& slice) {
  Box box;
  for (const Message& extent : slice.messages(SliceField::kExtent)) {
    box.starts.push_back(extent.integer(ExtentField::kStart));
    box.sizes.push_back(extent.has(ExtentField::kLength) ? extent.integer(ExtentField::kLength)
                                                         : -1);
  }
  return box;
}

/// A code that sorts as the numbers do: big-endian, with as many leading bits flipped as it has
/// bytes.
void append_ordered(std::string& key, int64_t value) {
  const auto magnitude = static_cast<uint64_t>(value < 0 ? ~value : value);
  const int length = static_cast<int>(std::bit_width(magnitude)) / 7 + 1;
  for (int i = 0; i < length; ++i) {
    const int flipped = std::clamp(length - 8 * i, 0, 8);
    const int64_t byte = value >> std::min(8 * (length - 1 - i), 63);
    key += static_cast<char>(byte ^ (0xFF00 >> flipped));
  }
}

/// The key of the entry that holds one slice of a partitioned tensor.
std::string slice_key(const std::string& name, const Box& slice) {
  std::string key(1, '\0');
  for (const char c : name) {
    key += c;
    if (c == '\0' || c == '\xFF') key += static_cast<char>(~c);
  }
  key += {'\0', '\1'};
  key += slice.sizes.empty() ? std::string(1, '\0')
                             : std::string{'\1', static_cast<char>(slice.sizes.size())};
  for (size_t axis = 0; axis < slice.sizes.size(); ++axis) {
    append_ordered(key, slice.starts[axis]);
    append_ordered(key, slice.sizes[axis]);
  }
  return key;
}

Box intersection(const Box& a, const Box& b) {
  Box common;
  for (size_t axis = 0; axis < a.sizes.size(); ++axis) {
    const int64_t start = std::max(a.starts[axis], b.starts[axis]);
    const int64_t end = std::min(a.starts[axis] + a.sizes[axis], b.starts[axis] + b.sizes[axis]);
    common.starts.push_back(start);
    common.sizes.push_back(std::max<int64_t>(end - start, 0));
  }
  return common;
}

/// Where the element at row-major `position` of `inner` lies in `outer`.
int64_t position_in(const Box& outer, const Box& inner, int64_t position) {
  int64_t result = 0;
  int64_t stride = 1;
  for (size_t axis = inner.sizes.size(); axis-- > 0;) {
    result += (inner.starts[axis] - outer.starts[axis] + position % inner.sizes[axis]) * stride;
    position /= inner.sizes[axis];
    stride *= outer.sizes[axis];
  }
  return result;
}

/// Each array holds the elements of its box.
void copy_common(const Literal& source, const Box& from, Literal& target, const Box& to) {
  const Box common = intersection(from, to);
  const int64_t width = byte_width(source.shape().type());
  const int64_t row = common.sizes.empty() ? 1 : common.sizes.back();
  for (int64_t i = 0, count = product(common.sizes); i < count; i += row) {
    std::memcpy(target.mutable_bytes() + position_in(to, common, i) * width,
                source.bytes() + position_in(from, common, i) * width, row * width);
  }
}

}  // namespace

Checkpoint::Checkpoint(std::string prefix)
    : prefix_(std::move(prefix)), location_(Location::in_file(prefix_ + ".index")) {
  located(location_, [&] {
    entries_ = decode_sorted_table(read_file(prefix_ + ".index"));
    require(entries_.contains(""), "the checkpoint's index has no header");
    const Message header = entry("");
    require(header.integer(BundleHeaderField::kBigEndian) == 0,
            "the checkpoint is big-endian, but must be little-endian");
    shard_count_ = header.integer(BundleHeaderField::kShards);
  });
}

Shape Checkpoint::shape(const std::string& key, const std::optional<Box>& box) const {
  return located(location_, [&] {
    const Shape whole = shape_of(entry(key), key);
    return whole.with_dims(within(whole.dims(), box, key).sizes);
  });
}

Literal Checkpoint::read(const std::string& key, const std::optional<Box>& box) const {
  return located(location_, [&] {
    const Message whole = entry(key);
    const Dims dims = shape_of(whole, key).dims();
    const Box wanted = within(dims, box, key);
    if (whole.has(BundleEntryField::kSlice)) return read_pieces(key, wanted);
    Literal stored = read_stored(whole, key);
    if (wanted.sizes == dims) return stored;
    Literal part(stored.shape().with_dims(wanted.sizes));
    copy_common(stored, within(dims, std::nullopt, key), part, wanted);
    return part;
  });
}

Message Checkpoint::entry(const std::string& key) const {
  const auto found = entries_.find(key);
  require(found != entries_.end(), "the checkpoint has no tensor {}", excerpt(key));
  return Message(found->second);
}

std::string Checkpoint::file_of(const Message& entry, const std::string& key) const {
  const Shape shape = shape_of(entry, key);
  const int64_t size = entry.integer(BundleEntryField::kSize);
  require(size == shape.byte_size(), "{} is {} and needs {} bytes, but has {}", excerpt(key),
          shape.to_string(), shape.byte_size(), size);
  const int64_t shard = entry.integer(BundleEntryField::kShard);
  require(shard >= 0 && shard < shard_count_, "{} is in shard {}, but the checkpoint has {}",
          excerpt(key), shard, shard_count_);

  std::string path = text("{}.data-{:05}-of-{:05}", prefix_, shard, shard_count_);
  std::error_code unreadable;
  const auto file_size = static_cast<int64_t>(std::filesystem::file_size(path, unreadable));
  const int64_t offset = entry.integer(BundleEntryField::kOffset);
  if (unreadable) {
    fail(Code::NotFound, Location::in_file(path), "cannot read the file: {}", unreadable.message());
  }
  if (offset < 0 || offset > file_size - size) {
    fail(Code::InvalidArgument, Location::in_file(path),
         "the file is cut short: {} needs {} bytes from offset {}", excerpt(key), size, offset);
  }
  return path;
}

Literal Checkpoint::read_stored(const Message& entry, const std::string& key) const {
  const std::string path = file_of(entry, key);
  Literal array(shape_of(entry, key));
  const std::span bytes(reinterpret_cast<char*>(array.mutable_bytes()), array.shape().byte_size());
  read_file_part(path, entry.integer(BundleEntryField::kOffset), bytes);
  if (masked_crc({bytes.data(), bytes.size()}) != entry.integer(BundleEntryField::kCrc)) {
    fail(Code::InvalidArgument, Location::in_file(path),
         "the checkpoint is damaged: {} has the wrong checksum", excerpt(key));
  }
  clear_unused_bits(array);
  return array;
}

std::vector<Checkpoint::Piece> Checkpoint::pieces_of(const std::string& key,
                                                     const Box& wanted) const {
  const Message whole = entry(key);
  const Shape shape = shape_of(whole, key);
  std::vector<Piece> pieces;
  std::set<Dims> starts;
  int64_t missing = product(wanted.sizes);
  for (const Message& slice : whole.messages(BundleEntryField::kSlice)) {
    const Box saved = decode_slice(slice);
    const Box box = within(shape.dims(), saved, key);
    const int64_t common = product(intersection(box, wanted).sizes);
    if (common == 0) continue;
    const Message stored = entry(slice_key(key, saved));
    const Shape needed = shape.with_dims(box.sizes);
    require(shape_of(stored, key) == needed, "a slice of {} is {}, but must be {}", excerpt(key),
            shape_of(stored, key).to_string(), needed.to_string());
    require(starts.insert(box.starts).second && common <= missing, "the slices of {} overlap",
            excerpt(key));
    file_of(stored, key);
    pieces.push_back({box, stored});
    missing -= common;
  }
  require(missing == 0, "the slices of {} do not add up to its shape {}", excerpt(key),
          shape.to_string());
  return pieces;
}

Literal Checkpoint::read_pieces(const std::string& key, const Box& wanted) const {
  const std::vector<Piece> pieces = pieces_of(key, wanted);
  if (pieces.size() == 1 && pieces[0].box.sizes == wanted.sizes)
    return read_stored(pieces[0].entry, key);
  Literal result(shape_of(entry(key), key).with_dims(wanted.sizes));
  for (const Piece& piece : pieces)
    copy_common(read_stored(piece.entry, key), piece.box, result, wanted);
  return result;
}

}  // namespace tenfold::tensorflow
