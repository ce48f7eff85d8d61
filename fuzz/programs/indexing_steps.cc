// The ops that take positions from their operands.

#include <algorithm>

#include "programs/steps.h"
#include "support/numbers.h"

namespace tenfold::fuzz {
namespace {

Dims any_window_in(Choices& choose, Dims dims) {
  for (int64_t& size : dims) {
    const int64_t way = choose.below(4);
    if (way == 1 || way == 2) size = std::min<int64_t>(size, 1);
    if (way == 3 && size > 0) size = choose.between(1, size);
  }
  return dims;
}

Values any_starts(Scope& s, const Dims& dims, const Dims& window) {
  const Shape scalar = Shape::scalar(index_type(s.choose));
  Values starts;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const bool is_zero = window[axis] == dims[axis] && !s.choose.one_in(4);
    starts.push_back(is_zero ? s.b.full(scalar, 0) : s.indices(scalar, dims[axis] - window[axis]));
  }
  return starts;
}

void dynamic_slice(Scope& s) {
  const Term x = s.any(1);
  const Dims window = any_window_in(s.choose, x.dims());
  s.keep(s.b.dynamic_slice(x.value, any_starts(s, x.dims(), window), window), x.bound);
}

struct AxisRoles {
  Dims batch, collapsed, indexed;
};

AxisRoles any_roles(Choices& choose, const Dims& dims, Dims& slice_sizes) {
  AxisRoles roles;
  for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
    if (dims[axis] > 0 && choose.one_in(7)) {
      roles.batch.push_back(axis);
      slice_sizes[axis] = 1;
      continue;
    }
    if (slice_sizes[axis] == 1 && !choose.one_in(4)) roles.collapsed.push_back(axis);
    if (choose.one_in(6) == (slice_sizes[axis] == dims[axis])) roles.indexed.push_back(axis);
  }
  roles.indexed = pick(roles.indexed, any_permutation(choose, std::ssize(roles.indexed)));
  return roles;
}

void gather(Scope& s) {
  const Term x = s.any(1);
  if (x.rank() > 6) return;
  Indexing indexing = any_indexing(s, x.dims());
  indexing.attributes.set({Attr::SliceSizes, indexing.slice_sizes});
  s.keep(s.b.op(Op::Gather, {x.value, indexing.indices}, indexing.attributes), x.bound);
}

FunctionPtr overwriting(ElementType type) {
  GraphBuilder b("overwrite");
  b.parameter(Shape::scalar(type));
  return b.finish({b.parameter(Shape::scalar(type))});
}

void update(Scope& s) {
  add_update(s, s.any(1));
}

void scatter(Scope& s) {
  add_scatter(s, s.any(1));
}

constexpr Step kSteps[] = {{dynamic_slice, 4}, {update, 5}, {gather, 5}, {scatter, 5}};

}  // namespace

Indexing any_indexing(Scope& s, const Dims& dims) {
  Choices& choose = s.choose;
  Dims slice_sizes = any_window_in(choose, dims);
  const AxisRoles roles = any_roles(choose, dims, slice_sizes);
  const Dims batch_sizes = pick(dims, roles.batch);
  const int64_t room = s.most_elements() / extent_of(joined(slice_sizes, batch_sizes));
  const Dims unordered =
      joined(batch_sizes, any_dims(choose, std::max<int64_t>(room, 2), choose.among({1, 1, 0, 2})));
  const Dims order = any_permutation(choose, std::ssize(unordered));
  const Dims positions = pick(unordered, order);

  const int64_t rank = std::ssize(positions);
  const int64_t vector_axis = choose.one_in(4) ? choose.between(0, rank) : rank;
  Dims index_dims = positions;
  if (vector_axis < rank || roles.indexed.size() != 1 || choose.one_in(2))
    index_dims.insert(index_dims.begin() + vector_axis, std::ssize(roles.indexed));
  Dims index_batch = inverse_permutation(order);
  index_batch.resize(roles.batch.size());
  for (int64_t& axis : index_batch) axis += axis >= vector_axis ? 1 : 0;

  const Dims window = pick(slice_sizes, other_axes(std::ssize(dims), roles.batch, roles.collapsed));
  Dims window_axes = sequence(std::ssize(window), rank);
  if (choose.one_in(3)) {
    window_axes = any_permutation(choose, rank + std::ssize(window));
    window_axes.resize(window.size());
    std::ranges::sort(window_axes);
  }
  Dims windows = positions;
  for (size_t i = 0; i < window.size(); ++i)
    windows.insert(windows.begin() + window_axes[i], window[i]);

  const int64_t most =
      roles.indexed.empty() ? 0 : dims[roles.indexed[0]] - slice_sizes[roles.indexed[0]];
  return {{{Attr::WindowDims, window_axes},
           {Attr::CollapsedDims, roles.collapsed},
           {Attr::IndexMap, roles.indexed},
           {Attr::OperandBatchDims, roles.batch},
           {Attr::IndexBatchDims, index_batch},
           {Attr::IndexVectorDim, vector_axis}},
          s.indices({index_type(choose), index_dims}, most),
          slice_sizes,
          windows};
}

Term add_update(Scope& s, Term x) {
  const Dims window = any_window_in(s.choose, x.dims());
  const Values starts = any_starts(s, x.dims(), window);
  Term piece;
  if (s.choose.one_in(2)) {
    const Values from = s.choose.one_in(2) ? any_starts(s, x.dims(), window) : starts;
    piece = add_arithmetic(s, {s.b.dynamic_slice(x.value, from, window), x.bound});
  } else {
    piece = s.array({x.type(), window});
  }
  Value updated = s.b.dynamic_update_slice(x.value, piece.value, starts);
  if (s.choose.one_in(5))
    updated = s.b.select(s.b.broadcast(s.array(Shape::scalar(ElementType::Pred)).value, x.dims()),
                         updated, x.value);
  return s.keep(updated, std::max(x.bound, piece.bound));
}

Term add_scatter(Scope& s, Term x) {
  const Indexing indexing = any_indexing(s, x.dims());
  const Term updates = s.array({x.type(), indexing.windows});
  if (s.choose.one_in(3)) {
    const Value result = s.b.add(Op::Scatter, {x.value, indexing.indices, updates.value},
                                 indexing.attributes, {overwriting(x.type())})[0];
    return s.keep(result, std::max(x.bound, updates.bound));
  }
  const Combination combined = any_combination(
      s, updates, indexing.indices.shape().element_count() + product(indexing.windows) + 1);
  if (combined.x.type() != x.type()) return x;
  const Term start = s.tame(x, combined.x.bound);
  return s.keep(s.b.add(Op::Scatter, {start.value, indexing.indices, combined.x.value},
                        indexing.attributes, {binary_region(combined.op, x.type())})[0],
                combined.bound);
}

std::span<const Step> indexing_steps() {
  return kSteps;
}

}  // namespace tenfold::fuzz
