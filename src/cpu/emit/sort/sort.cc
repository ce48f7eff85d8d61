// Sort. If the comparator is `f(a) < f(b)` or `f(a) > f(b)`, f's values become integer keys for a
// radix sort, a rank sort or a bitonic network. Any other comparator gets a merge sort.

#include <bit>
#include <optional>
#include <set>
#include <tuple>

#include "cpu/emit/lines.h"
#include "cpu/emit/sort/key_sorter.h"
#include "cpu/emit/sort/operand_line.h"
#include "cpu/emit/sort/sorting_network.h"
#include "ir/element_type.h"
#include "math/arithmetic.h"

namespace tenfold::cpu {
namespace {

using kernel::Builder;
using kernel::Scalar;

/// Whether `first` depends on the comparator's first element only, and `second` is the same
/// function of its second element. The parameters alternate between the two elements.
bool is_same_function_of_each(Value first, Value second) {
  std::vector<std::pair<Value, Value>> pending = {{first, second}};
  std::set<std::pair<int, int>> seen;
  while (!pending.empty()) {
    const auto [x, y] = pending.back();
    pending.pop_back();
    const Node& a = *x.node;
    const Node& b = *y.node;
    if (a.op != b.op || x.index != y.index) return false;
    if (!seen.emplace(a.id, b.id).second) continue;
    if (a.op == Op::Parameter) {
      const int64_t position = a.attributes.integer(Attr::Index);
      if (position % 2 != 0 || b.attributes.integer(Attr::Index) != position + 1) return false;
      continue;
    }
    if (std::tie(a.attributes, a.shapes, a.regions) !=
            std::tie(b.attributes, b.shapes, b.regions) ||
        a.operands.size() != b.operands.size()) {
      return false;
    }
    for (size_t i = 0; i < a.operands.size(); ++i) {
      pending.emplace_back(a.operands[i], b.operands[i]);
    }
  }
  return true;
}

/// A value in the comparator that orders the elements by itself.
struct SortKey {
  Value value;
  KeyOrder order;
};

std::optional<SortKey> find_key(const Function& comparator) {
  const Node& root = *comparator.results[0].node;
  if (root.op != Op::Compare || !is_expression(comparator)) return std::nullopt;
  const auto direction = root.attributes.choice<Comparison>(Attr::Direction);
  const Value left = root.operands[0];
  const Value right = root.operands[1];
  if (direction != Comparison::Lt && direction != Comparison::Gt) return std::nullopt;
  if (is_complex(left.type())) return std::nullopt;
  const bool is_swapped = !is_same_function_of_each(left, right);
  if (is_swapped && !is_same_function_of_each(right, left)) return std::nullopt;
  const bool is_descending = (direction == Comparison::Gt) != is_swapped;
  return SortKey{left, {left.type(), is_descending, root.attributes.flag(Attr::TotalOrder)}};
}

Elements comparator_arguments(const Elements& first, const Elements& second) {
  Elements arguments;
  for (size_t i = 0; i < first.size(); ++i)
    arguments.insert(arguments.end(), {first[i], second[i]});
  return arguments;
}

Element key_value(const Job& job, const SortKey& key, const Elements& elements) {
  return apply_expression(job.context, *job.node().regions[0],
                          comparator_arguments(elements, elements), {&key.value, 1})[0];
}

void sort_by_key(const Job& job, const Point& start, int64_t axis, const SortKey& key) {
  const int64_t length = job.box.dims[axis];
  const OperandLine line(job, start, axis);
  KeySorter sorter(job, key.order, length);
  for_each_vector(job.builder(), length, sorter.lanes(), [&](const Index& position) {
    sorter.keys().write(position, key.order.key(key_value(job, key, line.read_first(position))));
  });
  sorter.sort(length);
  for_each_index(job.builder(), 0, length, [&](const Index& rank) {
    write_results(job, moved_to(start, axis, rank), line.read_again(sorter.position(rank)));
  });
}

bool suits_network(const Node& sort, const KeyOrder& order, int64_t length) {
  // The bitonic network takes n log^2 n steps, so the radix sort wins on long lines.
  constexpr int64_t kFewestKeys = 16;
  constexpr int64_t kMostKeys = 1 << 17;
  return sort.operands.size() == 1 && sort.shape().type() == order.type && order.bits() == 32 &&
         (order.is_total || !is_float(order.type)) && length >= kFewestKeys && length <= kMostKeys;
}

/// Where every element is its own key, equal keys cannot be told apart and sorting the keys alone
/// is enough. A line with any other element, such as a -0 that is to tie with 0, needs positions.
void sort_values(const Job& job, const Point& start, int64_t axis, const SortKey& key) {
  Builder& builder = job.builder();
  const int64_t length = job.box.dims[axis];
  const int lanes = lanes_for(builder, byte_width(key.order.type));
  const SortingNetwork network(job, length);
  const kernel::Variable has_others(builder.constant(Scalar::Bool, 0));
  for_each_vector(builder, length, lanes, [&](const Index& i) {
    const Elements elements = evaluate_all(job, job.node().operands, moved_to(start, axis, i));
    const Element value = key_value(job, key, elements);
    network.keys().write(i, key.order.key(value));
    const kernel::Value differs = not_equal(math::to_bits(value.re), math::to_bits(elements[0].re));
    has_others.set(has_others.get() | any(differs));
  });
  const auto sort_keys = [&] {
    network.sort();
    for_each_vector(builder, length, lanes, [&](const Index& i) {
      write_results(job, moved_to(start, axis, i), {key.order.element(network.keys().read(i))});
    });
  };
  builder.if_else(has_others.get(), [&] { sort_by_key(job, start, axis, key); }, sort_keys);
}

/// A bottom-up merge sort, back and forth between the two halves of its arrays. Whatever the
/// comparator answers, the result is a permutation.
class MergeSort {
 public:
  MergeSort(const Job& job, int64_t axis)
      : job_(job), builder_(job.builder()), axis_(axis), length_(job.box.dims[axis]) {
    for (Value operand : job.node().operands)
      arrays_.emplace_back(job, operand.type(), 2 * length_);
  }

  void emit(const Point& start) const {
    const int lanes = lanes_for_region(job_);
    for_each_vector(builder_, length_, lanes, [&](const Index& i) {
      write(i, evaluate_all(job_, job_.node().operands, moved_to(start, axis_, i)));
    });
    const auto levels = static_cast<int64_t>(std::bit_width<uint64_t>(length_ - 1));
    for_each_index(builder_, 0, levels, [&](const Index& level) { merge_level(level); });
    for_each_vector(builder_, length_, lanes, [&](const Index& i) {
      write_results(job_, moved_to(start, axis_, i), read(i + levels % 2 * length_));
    });
  }

 private:
  Index in_arrays(kernel::Value position) const { return Index::of(position, 0, 2 * length_ - 1); }

  Elements read(const Index& position) const {
    Elements elements;
    for (const FlatArray& array : arrays_) elements.push_back(array.read(position));
    return elements;
  }

  void write(const Index& position, const Elements& elements) const {
    for (size_t i = 0; i < arrays_.size(); ++i) arrays_[i].write(position, elements[i]);
  }

  void merge_level(const Index& level) const {
    const kernel::Value shift = level.emit(builder_);
    const kernel::Value run = builder_.index(1) << shift;
    const kernel::Value from = (shift & 1) * length_;
    const kernel::Value pairs = (builder_.index(length_ - 1) >> (shift + 1)) + 1;
    builder_.for_range(pairs, [&](kernel::Value pair) {
      const kernel::Value begin = from + pair * (run * 2);
      merge(begin, min(begin + run, from + length_), min(begin + run * 2, from + length_),
            length_ - from * 2);
    });
  }

  /// The only branch is the loop's, which does not depend on the elements.
  void merge(kernel::Value begin, kernel::Value middle, kernel::Value end,
             kernel::Value distance) const {
    const kernel::Variable next_left(begin);
    const kernel::Variable next_right(middle);
    builder_.for_range(begin + distance, end + distance, 1, [&](kernel::Value target) {
      const kernel::Value left = next_left.get();
      const kernel::Value right = next_right.get();
      const kernel::Value has_right = right < end;
      const kernel::Value safe_right = right - convert(~has_right, Scalar::S64);
      const Elements arguments =
          comparator_arguments(read(in_arrays(safe_right)), read(in_arrays(left)));
      const kernel::Value precedes =
          apply_region(job_.context, *job_.node().regions[0], arguments)[0].re;
      const kernel::Value takes_right =
          convert((left >= middle) | (has_right & precedes), Scalar::S64);
      write(in_arrays(target), read(in_arrays(left + takes_right * (right - left))));
      next_left.set(left + 1 - takes_right);
      next_right.set(right + takes_right);
    });
  }

  const Job& job_;
  Builder& builder_;
  int64_t axis_;
  int64_t length_;
  std::vector<FlatArray> arrays_;
};

}  // namespace

void emit_sort(const Job& job) {
  const int64_t axis = job.node().attributes.integer(Attr::Axis);
  const std::optional<SortKey> key = find_key(*job.node().regions[0]);
  for_each_line(job.builder(), job.box, axis, [&](const Point& start) {
    if (key && suits_network(job.node(), key->order, job.box.dims[axis])) {
      return sort_values(job, start, axis, *key);
    }
    if (key) return sort_by_key(job, start, axis, *key);
    MergeSort(job, axis).emit(start);
  });
}

}  // namespace tenfold::cpu
