#include "ir/tiling.h"

#include <algorithm>
#include <charconv>

#include "ir/limits.h"
#include "support/fail.h"
#include "support/join.h"
#include "support/numbers.h"

namespace tenfold {
namespace {

class Reader {
 public:
  Reader(std::string_view text, Location location)
      : text_(text), rest_(text), location_(std::move(location)) {}

  [[noreturn]] void reject(const std::string& problem) const {
    constexpr size_t kShown = 80;
    fail(Code::InvalidArgument, location_, "the sharding {:?} {}", text_.substr(0, kShown),
         problem);
  }

  bool accept(std::string_view symbol) {
    skip_space();
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(symbol.size());
    return true;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) reject(text("needs '{}' at character {}", symbol, position()));
  }

  int64_t integer() {
    skip_space();
    int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc() || value < 0 || value > kMaxDevices)
      reject(text("needs a number up to {} at character {}", kMaxDevices, position()));
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  Dims integers(std::string_view close) {
    Dims values = {integer()};
    while (accept(",")) values.push_back(integer());
    expect(close);
    return values;
  }

 private:
  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }
  size_t position() const { return text_.size() - rest_.size() + 1; }

  std::string_view text_;
  std::string_view rest_;
  Location location_;
};

void require_count(const Reader& in, const Dims& dims, int64_t partition_count) {
  int64_t count = 1;
  for (const int64_t size : dims) count = std::min<int64_t>(count * size, kMaxDevices + 1);
  if (count != partition_count)
    in.reject(text("is for {} partitions, but the program has {}", count, partition_count));
}

bool is_permutation_of(Dims values, int64_t count) {
  std::ranges::sort(values);
  return values == sequence(count);
}

/// Either a list, or `<=[2,4]T(1,0)`: all in order, reshaped and then transposed.
Dims read_partitions(Reader& in, int64_t partition_count) {
  if (!in.accept("<=[")) {
    Dims listed = in.integers("");
    if (!is_permutation_of(listed, partition_count))
      in.reject(text("must list each of the {} partitions once", partition_count));
    return listed;
  }
  const Dims dims = in.integers("]");
  require_count(in, dims, partition_count);
  const Dims order = in.accept("T(") ? in.integers(")") : sequence(std::ssize(dims));
  if (!is_permutation_of(order, std::ssize(dims)))
    in.reject(text("must transpose each of its {} axes once", dims.size()));
  return transposed_positions(dims, order);
}

/// For each axis of the device list that follows the array's: whether it counts terms, not copies.
std::vector<bool> read_extra_axes(Reader& in) {
  if (in.accept("last_tile_dim_replicate")) return {false};
  std::vector<bool> are_terms;
  if (!in.accept("last_tile_dims={")) return are_terms;
  do {
    are_terms.push_back(in.accept("unreduced"));
    if (!are_terms.back() && !in.accept("manual")) in.expect("replicated");
  } while (in.accept(","));
  in.expect("}");
  return are_terms;
}

Tiling read_tiles(Reader& in, int64_t rank, int64_t partition_count) {
  in.expect("devices=[");
  const Dims dims = in.integers("]");
  require_count(in, dims, partition_count);
  const Dims partitions = read_partitions(in, partition_count);
  const std::vector<bool> are_terms = read_extra_axes(in);
  if (const int64_t cut = std::ssize(dims) - std::ssize(are_terms); cut != rank)
    in.reject(text("cuts {} axes, but the array has {}", cut, rank));

  Dims term_axes;
  for (int64_t i = 0; i < std::ssize(are_terms); ++i) {
    if (are_terms[i]) term_axes.push_back(rank + i);
  }
  const Dims leading = joined(sequence(rank), term_axes);
  const Dims copy_axes = other_axes(std::ssize(dims), leading);
  Tiling tiling{
      .tiles = pick(dims, sequence(rank)),
      .terms = product(pick(dims, term_axes)),
      .copies = product(pick(dims, copy_axes)),
      .partitions = pick(partitions, transposed_positions(dims, joined(leading, copy_axes)))};
  tiling.sort_copies();
  return tiling;
}

}  // namespace

Dims transposed_positions(const Dims& dims, const Dims& order) {
  return strided_offsets(pick(dims, order), pick(row_major_strides(dims), order));
}

Dims strided_offsets(const Dims& sizes, const Dims& strides) {
  Dims offsets = {0};
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    Dims finer;
    finer.reserve(offsets.size() * sizes[axis]);
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < sizes[axis]; ++i) finer.push_back(offset + i * strides[axis]);
    }
    offsets = std::move(finer);
  }
  return offsets;
}

Tiling Tiling::replicated(int64_t rank, int64_t partition_count) {
  return {Dims(rank, 1), 1, partition_count, sequence(partition_count)};
}

Tiling Tiling::parse(std::string_view text, int64_t rank, int64_t partition_count,
                     const Location& location) {
  Reader in(text, location);
  Tiling tiling = replicated(rank, partition_count);
  in.expect("{");
  if (in.accept("unreduced")) {
    std::swap(tiling.terms, tiling.copies);
  } else if (in.accept("maximal device=")) {
    // With one partition, the number is only where a framework happened to place the program.
    if (const int64_t device = in.integer(); partition_count > 1 && device >= partition_count)
      in.reject(
          tenfold::text("names partition {}, but the program has {}", device, partition_count));
  } else if (!in.accept("replicated") && !in.accept("manual")) {
    tiling = read_tiles(in, rank, partition_count);
  }
  if (!in.accept("metadata=")) in.expect("}");
  return tiling;
}

std::string Tiling::to_string() const {
  if (is_replicated()) return "{replicated}";
  Dims dims = tiles;
  if (terms > 1) dims.push_back(terms);
  if (copies > 1) dims.push_back(copies);
  std::string extra_axes = copies > 1 ? " last_tile_dim_replicate" : "";
  if (terms > 1)
    extra_axes = text(" last_tile_dims={{unreduced{}}}", copies > 1 ? ", replicated" : "");
  const std::string list = std::ranges::is_sorted(partitions) ? text("<=[{}]", partitions.size())
                                                              : join_text(partitions, ",");
  return text("{{devices=[{}]{}{}}}", join_text(dims, ","), list, extra_axes);
}

void Tiling::sort_copies() {
  for (auto first = partitions.begin(); first != partitions.end(); first += copies)
    std::sort(first, first + copies);
}

Dims Tiling::tile_dims(const Dims& whole) const {
  Dims dims = whole;
  for (size_t axis = 0; axis < dims.size(); ++axis) dims[axis] = ceil_div(dims[axis], tiles[axis]);
  return dims;
}

Dims Tiling::position_of(int64_t partition) const {
  Dims position = joined(tiles, {terms, copies});
  int64_t rest = tenfold::position_of(partitions, partition);
  for (size_t axis = position.size(); axis-- > 0;) {
    const int64_t size = position[axis];
    position[axis] = rest % size;
    rest /= size;
  }
  return position;
}

std::vector<std::string> leaf_shardings(std::string_view text) {
  const size_t second = text.find_first_not_of(" \t\r\n", 1);
  if (second == std::string_view::npos ||
      (text[second] != '{' && text[second] != '}' && text[second] != '/'))
    return {std::string(text)};
  std::vector<std::string> leaves;
  size_t start = 0;
  int64_t depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '{' && ++depth == 2) start = i;
    if (text[i] == '}' && depth-- == 2) leaves.emplace_back(text.substr(start, i + 1 - start));
  }
  return leaves;
}

std::string tuple_sharding(const std::vector<std::string>& leaves) {
  return text("{{{}}}", join_text(leaves, ", "));
}

int64_t only_device(std::string_view sharding) {
  Reader in(sharding, {});
  return in.accept("{") && in.accept("maximal device=") ? in.integer() : -1;
}

}  // namespace tenfold
