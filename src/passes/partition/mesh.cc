#include "passes/partition/mesh.h"

#include <algorithm>

#include "support/numbers.h"

namespace tenfold::passes::partition {
namespace {

/// The ids 0, stride, 2 * stride and so on.
struct Run {
  int64_t stride;
  int64_t size;
};

/// For each axis of the tiling and then its terms: the runs, highest first, that its ids would be
/// sums of if they are regular.
std::vector<std::vector<Run>> runs_of(const Tiling& tiling) {
  const Dims dims = joined(tiling.tiles, {tiling.terms, tiling.copies});
  const Dims steps = row_major_strides(dims);
  std::vector<std::vector<Run>> runs(dims.size() - 1);
  for (size_t axis = 0; axis < runs.size(); ++axis) {
    int64_t step = steps[axis];
    for (int64_t left = dims[axis]; left > 1;) {
      Run run = {tiling.partitions[step], 2};
      while (run.size < left && tiling.partitions[run.size * step] == run.size * run.stride)
        ++run.size;
      runs[axis].insert(runs[axis].begin(), run);
      step *= run.size;
      left /= run.size;
    }
  }
  return runs;
}

int64_t smallest_factor(int64_t number) {
  int64_t factor = 2;
  while (number % factor != 0) ++factor;
  return factor;
}

}  // namespace

bool starts_with(const Digits& whole, const Digits& prefix) {
  return prefix.size() <= whole.size() && std::equal(prefix.begin(), prefix.end(), whole.begin());
}

Digits without(Digits digits, const Digits& unwanted) {
  std::erase_if(digits, [&](int64_t digit) { return contains(unwanted, digit); });
  return digits;
}

Digits common(const Digits& digits, const Digits& others) {
  return without(digits, without(digits, others));
}

Digits Sharding::tiled() const {
  Digits digits;
  for (const Digits& axis : axes) digits = joined(std::move(digits), axis);
  return digits;
}

Digits Sharding::used() const {
  return joined(tiled(), unreduced);
}

Dims cuts_of(const Tiling& tiling) {
  Dims cuts;
  for (const std::vector<Run>& axis : runs_of(tiling)) {
    for (const Run run : axis) cuts.insert(cuts.end(), {run.stride, run.stride * run.size});
  }
  return cuts;
}

Mesh::Mesh(int64_t partitions, const Dims& cuts) : partitions_(partitions), cuts_{partitions, 1} {
  for (const int64_t cut : cuts) {
    const auto agrees = [&](int64_t other) {
      return std::max(cut, other) % std::min(cut, other) == 0;
    };
    if (cut > 1 && cut < partitions && !contains(cuts_, cut) && std::ranges::all_of(cuts_, agrees))
      cuts_.push_back(cut);
  }
  std::ranges::sort(cuts_, std::greater());
  int64_t stride = partitions;
  for (const int64_t cut : cuts_) {
    while (stride > cut) {
      sizes_.push_back(smallest_factor(stride / cut));
      stride /= sizes_.back();
      strides_.push_back(stride);
    }
  }
}

Digits Mesh::all() const {
  return sequence(std::ssize(sizes_));
}

int64_t Mesh::size(const Digits& digits) const {
  return product(pick(sizes_, digits));
}

std::optional<Digits> Mesh::digits_of(int64_t stride, int64_t size) const {
  Digits digits;
  for (const int64_t digit : all()) {
    if (strides_[digit] >= stride && strides_[digit] < stride * size) digits.push_back(digit);
  }
  if (this->size(digits) != size || (size > 1 && strides_[digits.back()] != stride))
    return std::nullopt;
  return digits;
}

Dims Mesh::ids_in_order(const Digits& order) const {
  return strided_offsets(pick(sizes_, order), pick(strides_, order));
}

Groups Mesh::groups(const Digits& digits) const {
  const Dims ids = ids_in_order(joined(without(all(), digits), digits));
  const int64_t members = size(digits);
  Groups groups;
  for (auto first = ids.begin(); first != ids.end(); first += members)
    groups.emplace_back(first, first + members);
  return groups;
}

std::optional<Sharding> Mesh::sharding_of(const Tiling& tiling) const {
  Sharding sharding;
  for (const std::vector<Run>& runs : runs_of(tiling)) {
    Digits& axis = sharding.axes.emplace_back();
    for (const Run run : runs) {
      const std::optional<Digits> digits = digits_of(run.stride, run.size);
      if (!digits || !common(*digits, sharding.tiled()).empty()) return std::nullopt;
      axis = joined(std::move(axis), *digits);
    }
  }
  sharding.unreduced = std::move(sharding.axes.back());
  sharding.axes.pop_back();
  const Tiling spelled = tiling_of(sharding);
  if (spelled.tiles != tiling.tiles || spelled.terms != tiling.terms ||
      spelled.partitions != tiling.partitions) {
    return std::nullopt;
  }
  std::ranges::sort(sharding.unreduced);
  return sharding;
}

std::optional<Sharding> Mesh::exact_sharding_of(const Tiling& tiling, const Dims& whole) const {
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    if (whole[axis] % tiling.tiles[axis] != 0) return std::nullopt;
  }
  return sharding_of(tiling);
}

Tiling Mesh::tiling_of(const Sharding& sharding) const {
  const Digits used = sharding.used();
  const Digits spare = without(all(), used);
  Tiling tiling{.terms = size(sharding.unreduced),
                .copies = size(spare),
                .partitions = ids_in_order(joined(used, spare))};
  for (const Digits& axis : sharding.axes) tiling.tiles.push_back(size(axis));
  return tiling;
}

Shape Mesh::tile_shape(const Shape& whole, const Sharding& sharding) const {
  if (whole.rank() == 0) return whole;
  Dims dims = whole.dims();
  for (size_t axis = 0; axis < dims.size(); ++axis) dims[axis] /= size(sharding.axes[axis]);
  return whole.with_dims(dims);
}

Sharding Mesh::in_whole_axes(Sharding sharding) const {
  for (Digits& axis : sharding.axes) {
    size_t kept = 0;
    for (size_t i = 0; i < axis.size(); ++i) {
      const int64_t digit = axis[i];
      const bool follows =
          i == kept ? contains(cuts_, strides_[digit] * sizes_[digit]) : digit == axis[i - 1] + 1;
      if (!follows) break;
      if (contains(cuts_, strides_[digit])) kept = i + 1;
    }
    axis.resize(kept);
  }
  return sharding;
}

}  // namespace tenfold::passes::partition
