// Changes to small parts of a large array, which the compiler makes in place.

#include <algorithm>

#include "programs/steps.h"
#include "support/numbers.h"

namespace tenfold::fuzz {
namespace {

Dims small_window(Choices& choose, Dims dims) {
  const int64_t narrow_axis = choose.below(std::ssize(dims));
  for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
    if (axis == narrow_axis || choose.one_in(2))
      dims[axis] = choose.between(1, std::clamp<int64_t>(dims[axis] / 8, 1, 5));
  }
  return dims;
}

/// Near the start, where windows overlap.
Values near_starts(Scope& s, const Dims& dims) {
  const Shape scalar = Shape::scalar(index_type(s.choose));
  Values starts;
  for (const int64_t size : dims)
    starts.push_back(s.indices(scalar, s.choose.one_in(4) ? size : std::min<int64_t>(size, 4)));
  return starts;
}

Value updated(Scope& s, Value x) {
  const Dims window = small_window(s.choose, x.dims());
  const Value piece =
      s.choose.one_in(3)
          ? add_arithmetic(s, {s.b.dynamic_slice(x, near_starts(s, x.dims()), window)}).value
          : s.array({x.type(), window}).value;
  return s.b.dynamic_update_slice(x, piece, near_starts(s, x.dims()));
}

Value padded_with_zeros(Scope& s, const Shape& shape) {
  const Dims window = small_window(s.choose, shape.dims());
  Dims low, high;
  for (int64_t axis = 0; axis < shape.rank(); ++axis) {
    const int64_t room = shape.dim(axis) - window[axis];
    low.push_back(s.choose.between(0, s.choose.one_in(2) ? room : std::min<int64_t>(room, 4)));
    high.push_back(room - low.back());
  }
  const Value piece = s.array(shape.with_dims(window)).value;
  return s.b.pad(piece, s.b.full(Shape::scalar(shape.type()), 0), low, high);
}

/// As in the gradient of a table lookup.
Value rows_added_to_zeros(Scope& s, const Shape& shape) {
  Dims dims = shape.dims();
  dims[0] = s.choose.between(1, 3);
  const Value indices =
      s.indices({index_type(s.choose), {dims[0], 1}}, s.choose.among<int64_t>({1, shape.dim(0)}));
  const Value rows = s.tame(s.array(shape.with_dims(dims)), 3).value;
  const Attributes attributes = {{Attr::WindowDims, sequence(shape.rank() - 1, 1)},
                                 {Attr::CollapsedDims, Dims{0}},
                                 {Attr::IndexMap, Dims{0}},
                                 {Attr::IndexVectorDim, 1}};
  return s.b.add(Op::Scatter, {s.b.full(shape, 0), indices, rows}, attributes,
                 {binary_region(Op::Add, shape.type())})[0];
}

Value mostly_zeros(Scope& s, const Shape& shape) {
  switch (s.choose.below(5)) {
    case 0:
    case 1: return padded_with_zeros(s, shape);
    case 2: return updated(s, s.b.full(shape, 0));
    case 3: return rows_added_to_zeros(s, shape);
    default: return s.b.op(Op::Add, {padded_with_zeros(s, shape), updated(s, s.b.full(shape, 0))});
  }
}

Value with_sparse_terms(Scope& s, Value total) {
  for (int64_t left = s.choose.among({1, 1, 2, 3}); left > 0; --left) {
    const Value term = mostly_zeros(s, total.shape());
    total = s.b.op(Op::Add, s.choose.one_in(3) ? Values{term, total} : Values{total, term});
  }
  return total;
}

Value one_of_two_versions(Scope& s, Value x) {
  const Dims chosen_together = s.choose.one_in(4) ? x.dims() : Dims();
  const Value condition = s.array({ElementType::Pred, chosen_together}).value;
  Values versions = {x, x};
  for (int64_t left = s.choose.between(1, 4); left > 0; --left) {
    Value& version = versions[s.choose.below(2)];
    version = updated(s, version);
  }
  return s.b.select(s.b.broadcast(condition, x.dims(), sequence(condition.rank())), versions[0],
                    versions[1]);
}

Value sparse_successor(Scope& s, Term x) {
  return s.choose.one_in(3) ? one_of_two_versions(s, x.value) : with_sparse_terms(s, x.value);
}

Term large_array(Scope& s) {
  const Dims dims = s.choose.among<Dims>({{1024}, {1031}, {70, 16}, {33, 35}, {50, 3, 8}, {9, 9}});
  return s.array({summable_type(s.choose), dims});
}

void change(Scope& s) {
  if (s.depth() > 1) return;
  const Value x = large_array(s).value;
  s.keep(sparse_successor(s, {s.choose.one_in(4) ? padded_with_zeros(s, x.shape()) : x}));
}

void change_in_loop(Scope& s) {
  if (s.depth() > 1) return;
  const Value x = large_array(s).value;
  const Value start = s.choose.one_in(2) ? s.b.full_like(x, 0) : x;
  add_loop(s, {{start}}, sparse_successor);
}

constexpr Step kSteps[] = {{change, 3}, {change_in_loop, 3}};

}  // namespace

std::span<const Step> sparse_steps() {
  return kSteps;
}

}  // namespace tenfold::fuzz
