#include "passes/partition/reshard.h"

#include <algorithm>

#include "passes/arrays.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::passes::partition {
namespace {

/// Each step returns whether it applied. They add and remove digits at the low end of an axis.
class Resharding {
 public:
  Resharding(const DeviceCode& code, Part part, const Sharding& wanted)
      : code_(code),
        b_(code.builder()),
        mesh_(code.mesh()),
        x_(part.value),
        now_(std::move(part.sharding)),
        wanted_(wanted) {}

  Value finish() {
    while (slice() || reduce_scatter() || all_reduce() || permute() || all_to_all() || gather()) {
    }
    TENFOLD_ASSERT(now_.axes == wanted_.axes);
    const Digits new_terms = without(wanted_.unreduced, now_.unreduced);
    if (new_terms.empty()) return x_;
    return code_.only_at(code_.position(new_terms), 0, x_, code_.no_term(x_.type()));
  }

 private:
  /// The digits that the axis is to gain next, as far as they are among the given ones.
  Digits next_wanted(int64_t axis, const Digits& among) const {
    const Digits& wanted = wanted_.axes[axis];
    if (!starts_with(wanted, now_.axes[axis])) return {};
    const auto first = wanted.begin() + std::ssize(now_.axes[axis]);
    return {first,
            std::find_if(first, wanted.end(), [&](int64_t d) { return !contains(among, d); })};
  }

  /// The digits that the axis has to lose.
  Digits surplus(int64_t axis) const {
    const Digits& now = now_.axes[axis];
    return {std::ranges::mismatch(now, wanted_.axes[axis]).in1, now.end()};
  }

  Dims dims_after_gaining(int64_t axis, const Digits& digits) {
    now_.axes[axis] = joined(now_.axes[axis], digits);
    Dims dims = x_.dims();
    dims[axis] /= mesh_.size(digits);
    return dims;
  }

  Values tile_start(int64_t axis, const Digits& digits, int64_t tile_size) const {
    Values starts(x_.rank(), integers(b_, Shape::scalar(ElementType::S64), 0));
    starts[axis] = code_.position(digits, tile_size);
    return starts;
  }

  bool slice() {
    for (int64_t axis = 0; axis < x_.rank(); ++axis) {
      const Digits digits = next_wanted(axis, without(mesh_.all(), now_.used()));
      if (digits.empty()) continue;
      const Dims dims = dims_after_gaining(axis, digits);
      x_ = b_.dynamic_slice(x_, tile_start(axis, digits, dims[axis]), dims);
      return true;
    }
    return false;
  }

  bool reduce_scatter() {
    for (int64_t axis = 0; axis < x_.rank(); ++axis) {
      const Digits digits = next_wanted(axis, now_.unreduced);
      if (digits.empty()) continue;
      Attributes attributes = code_.among(mesh_.groups(digits));
      attributes.set({Attr::Axis, axis});
      const Shape tile = x_.shape().with_dims(dims_after_gaining(axis, digits));
      x_ = b_.add(Op::ReduceScatter, {x_}, attributes, {binary_region(Op::Add, x_.type())},
                  {tile})[0];
      now_.unreduced = without(now_.unreduced, digits);
      return true;
    }
    return false;
  }

  bool all_reduce() {
    const Digits digits = without(now_.unreduced, wanted_.unreduced);
    if (digits.empty()) return false;
    x_ = code_.all_reduce(x_, binary_region(Op::Add, x_.type()), digits);
    now_.unreduced = without(now_.unreduced, digits);
    return true;
  }

  /// The tiles are the right ones, on the wrong devices.
  bool permute() {
    if (now_.axes == wanted_.axes) return false;
    for (int64_t axis = 0; axis < x_.rank(); ++axis) {
      if (mesh_.size(now_.axes[axis]) != mesh_.size(wanted_.axes[axis])) return false;
    }
    const Digits from = now_.tiled();
    const Digits to = wanted_.tiled();
    const Digits kept = without(mesh_.all(), joined(from, to));
    const Dims sources = mesh_.ids_in_order(joined(joined(kept, from), without(to, from)));
    const Dims targets = mesh_.ids_in_order(joined(joined(kept, to), without(from, to)));
    Groups pairs;
    for (size_t i = 0; i < sources.size(); ++i) pairs.push_back({sources[i], targets[i]});
    x_ = b_.op(Op::CollectivePermute, {x_}, code_.among(pairs));
    now_.axes = wanted_.axes;
    return true;
  }

  bool all_to_all() {
    for (int64_t from = 0; from < x_.rank(); ++from) {
      for (Digits digits = surplus(from); !digits.empty(); digits.erase(digits.begin())) {
        for (int64_t to = 0; to < x_.rank(); ++to) {
          if (next_wanted(to, digits) != digits) continue;
          x_ = split_and_join(b_, x_, to, from, mesh_.size(digits),
                              code_.among(mesh_.groups(digits)));
          now_.axes[from] = without(now_.axes[from], digits);
          now_.axes[to] = joined(now_.axes[to], digits);
          return true;
        }
      }
    }
    return false;
  }

  bool gather() {
    const Digits unwanted = without(mesh_.all(), wanted_.used());
    return lose(wanted_.unreduced, &Resharding::pad_to_term) ||
           lose(unwanted, &Resharding::all_gather) || lose_one();
  }

  /// Takes from some axis the lowest of its surplus digits, as far as they are among the given
  /// ones.
  bool lose(const Digits& among, void (Resharding::*step)(int64_t, const Digits&)) {
    for (int64_t axis = 0; axis < x_.rank(); ++axis) {
      Digits digits = surplus(axis);
      while (!without(digits, among).empty()) digits.erase(digits.begin());
      if (digits.empty()) continue;
      (this->*step)(axis, digits);
      now_.axes[axis] = without(now_.axes[axis], digits);
      return true;
    }
    return false;
  }

  /// Two axes wait for each other's digits.
  bool lose_one() {
    for (int64_t axis = 0; axis < x_.rank(); ++axis) {
      if (!surplus(axis).empty()) return lose({now_.axes[axis].back()}, &Resharding::all_gather);
    }
    return false;
  }

  void all_gather(int64_t axis, const Digits& digits) {
    x_ = code_.all_gather(x_, axis, mesh_.groups(digits));
  }

  void pad_to_term(int64_t axis, const Digits& digits) {
    Dims dims = x_.dims();
    dims[axis] *= mesh_.size(digits);
    const Value zeros = b_.full(x_.shape().with_dims(dims), 0);
    x_ = b_.dynamic_update_slice(zeros, x_, tile_start(axis, digits, x_.dims()[axis]));
    now_.unreduced = joined(now_.unreduced, digits);
  }

  const DeviceCode& code_;
  GraphBuilder& b_;
  const Mesh& mesh_;
  Value x_;
  Sharding now_;
  const Sharding& wanted_;
};

}  // namespace

Value reshard(const DeviceCode& code, Part part, const Sharding& wanted) {
  if (part.sharding == wanted) return part.value;
  return Resharding(code, std::move(part), wanted).finish();
}

double reshard_cost(const Mesh& mesh, const Shape& whole, const Sharding& from,
                    const Sharding& to) {
  const auto bytes_per = [&](const Digits& digits) {
    return static_cast<double>(whole.byte_size()) / static_cast<double>(mesh.size(digits));
  };
  double cost = 0;
  if (const Digits summed = without(from.unreduced, to.unreduced); !summed.empty())
    cost += bytes_per(from.tiled()) * (without(summed, to.tiled()).empty() ? 1 : 2);
  for (size_t axis = 0; axis < from.axes.size(); ++axis) {
    if (!starts_with(to.axes[axis], from.axes[axis])) return cost + bytes_per(to.tiled());
  }
  return cost;
}

Value whole_from_tile(const DeviceCode& code, Value tile, const Tiling& tiling, const Dims& whole) {
  GraphBuilder& b = code.builder();
  Groups groups(tiling.copies);
  for (int64_t i = 0; i < std::ssize(tiling.partitions); ++i)
    groups[i % tiling.copies].push_back(tiling.partitions[i]);
  const int64_t count = tile.shape().element_count();
  const Value all = code.all_gather(b.reshape(tile, {count}), 0, groups);
  const Value terms = b.reshape(all, {product(tiling.tiles), tiling.terms, count});
  Value sum = take(b, terms, 1, 0);
  for (int64_t i = 1; i < tiling.terms; ++i) sum = b.op(Op::Add, {sum, take(b, terms, 1, i)});

  Dims order;
  Dims padded;
  for (int64_t axis = 0; axis < tile.rank(); ++axis) {
    order.insert(order.end(), {axis, tile.rank() + axis});
    padded.push_back(tiling.tiles[axis] * tile.dims()[axis]);
  }
  const Value arranged = b.transpose(b.reshape(sum, joined(tiling.tiles, tile.dims())), order);
  return b.slice(b.reshape(arranged, padded), Dims(whole.size(), 0), whole);
}

Value tile_from_whole(const DeviceCode& code, Value whole, const Tiling& tiling) {
  GraphBuilder& b = code.builder();
  const Dims dims = tiling.tile_dims(whole.dims());
  // A table for each axis, and one for the term.
  std::vector<Dims> tables(dims.size() + 1);
  for (int64_t partition = 0; partition < std::ssize(tiling.partitions); ++partition) {
    const Dims position = tiling.position_of(partition);
    for (size_t axis = 0; axis < dims.size(); ++axis)
      tables[axis].push_back(position[axis] * dims[axis]);
    tables.back().push_back(position[dims.size()]);
  }
  Dims padding;
  Values starts;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    padding.push_back(dims[axis] * tiling.tiles[axis] - whole.dims()[axis]);
    starts.push_back(code.look_up(tables[axis]));
  }
  const Value zero = b.full(Shape::scalar(whole.type()), 0);
  const Value tile =
      b.dynamic_slice(b.pad(whole, zero, Dims(dims.size(), 0), padding), starts, dims);
  return tiling.terms == 1 ? tile : code.only_at(code.look_up(tables.back()), 0, tile, zero);
}

}  // namespace tenfold::passes::partition
