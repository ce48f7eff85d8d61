// Stencils on grids that are large enough for their shifts to fuse and their buffers to rotate.

#include "passes/arrays.h"
#include "programs/steps.h"
#include "support/numbers.h"

namespace tenfold::fuzz {
namespace {

Value rolled(Scope& s, Value x, int64_t axis) {
  const int64_t size = x.dims()[axis];
  const int64_t by = std::min(size - 1, s.choose.among<int64_t>({1, 1, 2, 8, 13}));
  const int64_t cut = s.choose.one_in(2) ? by : size - by;
  return s.b.concatenate({s.b.slice_axis(x, axis, cut, size), s.b.slice_axis(x, axis, 0, cut)},
                         axis);
}

/// A window of the grid's size on the grid and its halo.
Value slid(Scope& s, Value x, int64_t axis) {
  const int64_t size = x.dims()[axis];
  const int64_t width = std::min(size, s.choose.among<int64_t>({1, 2, 5}));
  Dims amounts(x.rank(), 0);
  amounts[axis] = width;
  const Value halo = s.choose.one_in(2)
                         ? s.b.pad(x, s.b.full(Shape::scalar(x.type()), 1), amounts, amounts)
                         : s.b.concatenate({s.b.reverse(s.b.slice_axis(x, axis, 0, width), {axis}),
                                            x, s.b.slice_axis(x, axis, 0, width)},
                                           axis);
  const int64_t start = s.choose.between(0, 2 * width);
  return s.b.slice_axis(halo, axis, start, start + size);
}

/// Changes one plane, or all but the border.
Value partly_updated(Scope& s, Value x) {
  Dims sizes = x.dims();
  if (s.choose.one_in(2)) {
    sizes[0] = 1;
  } else {
    for (int64_t& size : sizes) size -= size > 8 ? s.choose.below(3) : 0;
  }
  Values parts;
  Values starts;
  for (int part = 0; part < 2; ++part) {
    Dims first;
    Dims limits;
    starts.clear();
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      first.push_back(s.choose.between(0, x.dims()[axis] - sizes[axis]));
      limits.push_back(first.back() + sizes[axis]);
      starts.push_back(passes::integers(s.b, Shape::scalar(ElementType::S32), first.back()));
    }
    parts.push_back(s.b.slice(x, first, limits));
  }
  return s.b.dynamic_update_slice(x, s.b.op(Op::Subtract, parts), starts);
}

/// In a loop, it may be another time level as it is.
Value next_level(Scope& s, Term grid) {
  Values levels = {grid.value};
  for (const Term& other : s.parameters()) {
    if (other.shape() == grid.shape()) levels.push_back(other.value);
  }
  if (levels.size() > 2 && s.choose.one_in(2)) return s.choose.among(levels);
  for (int64_t left = s.choose.between(1, 5); left > 0; --left) {
    Value x = s.choose.one_in(2) ? levels.back() : s.choose.among(levels);
    const int64_t axis = s.choose.one_in(2) ? x.rank() - 1 : s.choose.below(x.rank());
    x = s.choose.one_in(4) ? partly_updated(s, x) : s.choose.among({rolled, slid})(s, x, axis);
    levels.push_back(s.choose.one_in(3) ? x : s.b.op(Op::Subtract, {x, s.choose.among(levels)}));
  }
  return levels.back();
}

void stencil(Scope& s) {
  using enum ElementType;
  if (!s.is_entry() || s.most_elements() < 5000) return;
  const int64_t row = s.choose.among({32, 33, 47, 64, 100, 130});
  const Dims dims = s.choose.among<Dims>({{70, row}, {3, 40, row}, {35 * row}, {4, 70, row}});
  const Shape shape(s.choose.among({F32, F64, S32, S8, C64}), dims);
  Terms levels;
  for (int64_t left = s.choose.between(1, 3); left > 0; --left)
    levels.push_back(s.finite(s.array(shape)));
  if (s.choose.one_in(3)) {
    s.keep(next_level(s, levels[0]));
  } else {
    add_loop(s, levels, next_level);
  }
}

constexpr Step kStencilSteps[] = {{stencil, 6}};

}  // namespace

std::span<const Step> stencil_steps() {
  return kStencilSteps;
}

}  // namespace tenfold::fuzz
