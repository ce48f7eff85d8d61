// The ops that rearrange elements in a way that is known at compile time.

#include <algorithm>

#include "programs/steps.h"
#include "support/numbers.h"

namespace tenfold::fuzz {
namespace {

/// By how much an array may still grow.
int64_t room_for(const Scope& s, Term x) {
  return std::max<int64_t>(s.most_elements() / extent_of(x.dims()), 1);
}

bool is_too_large(const Scope& s, Value x) {
  return extent_of(x.dims()) > 3 * s.most_elements();
}

void broadcast(Scope& s) {
  const Term x = s.any();
  Dims dims = joined(x.dims(), any_dims(s.choose, room_for(s, x), s.choose.between(1, 2)));
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (dims[axis] == 1 && s.choose.one_in(2)) dims[axis] = 2;
  }
  const Dims order = any_permutation(s.choose, std::ssize(dims));
  Dims axes = inverse_permutation(order);
  axes.resize(x.rank());
  const Value result = s.b.broadcast(x.value, pick(dims, order), axes);
  if (!is_too_large(s, result) && result.rank() <= 8) s.keep(result, x.bound);
}

void reshape(Scope& s) {
  const Term x = s.any();
  Dims dims;
  int64_t left = x.shape().element_count();
  for (int64_t axis = s.choose.below(4); axis > 0; --axis) {
    Dims divisors;
    for (const int64_t size : joined(sequence(17, 1), x.dims())) {
      if (size > 0 && left % size == 0) divisors.push_back(size);
    }
    dims.push_back(s.choose.among(divisors));
    left /= dims.back();
  }
  dims.insert(dims.begin() + s.choose.below(std::ssize(dims) + 1), left);
  s.keep(s.b.add(s.choose.one_in(20) ? Op::Bitcast : Op::Reshape, {x.value}, {}, {},
                 {x.shape().with_dims(dims)})[0],
         x.bound);
}

void transpose(Scope& s) {
  const Term x = s.any(2);
  s.keep(s.b.transpose(x.value, any_permutation(s.choose, x.rank())), x.bound);
}

void reverse(Scope& s) {
  const Term x = s.any(1);
  s.keep(s.b.reverse(x.value, any_axes(s.choose, x.rank())), x.bound);
}

void slice(Scope& s) {
  const Term x = s.any(1);
  Dims starts(x.rank(), 0);
  Dims limits = x.dims();
  Dims strides(x.rank(), 1);
  for (const int64_t axis : any_axes(s.choose, x.rank())) {
    const int64_t most_cut =
        s.choose.one_in(2) ? limits[axis] / 2 : std::min<int64_t>(limits[axis] / 2, 2);
    starts[axis] = s.choose.between(0, most_cut);
    limits[axis] -= s.choose.between(0, most_cut);
    strides[axis] = s.choose.among({1, 1, 1, 2, 3, 4, 5});
  }
  s.keep(s.b.slice(x.value, starts, limits, strides), x.bound);
}

Term padded(Scope& s, Term x, Term fill) {
  Dims low(x.rank(), 0);
  Dims high = low;
  Dims interior = low;
  for (const int64_t axis : any_axes(s.choose, std::min<int64_t>(x.rank(), 4))) {
    const int64_t least = x.dims()[axis] >= 2 ? -1 : 0;
    low[axis] = s.choose.among<int64_t>({0, 1, 2, least, 5});
    high[axis] = s.choose.among<int64_t>({1, 0, 3, least, 8});
    interior[axis] = s.choose.among({0, 0, 0, 1, 2});
  }
  return {s.b.pad(x.value, fill.value, low, high, interior), std::max(x.bound, fill.bound)};
}

void pad(Scope& s) {
  const Term x = s.any(1);
  const Shape scalar = Shape::scalar(x.type());
  const Term result =
      padded(s, x, s.choose.one_in(2) ? s.array(scalar) : Term{s.b.full(scalar, 0), 0});
  if (!is_too_large(s, result.value)) s.keep(result.value, result.bound);
}

void concatenate(Scope& s) {
  const Term x = s.any(1);
  const int64_t axis = s.choose.below(x.rank());
  Values pieces = {x.value};
  double bound = x.bound;
  for (int64_t left = s.choose.among({1, 1, 2, 3}); left > 0; --left) {
    Dims dims = x.dims();
    if (s.choose.one_in(2)) dims[axis] = s.choose.between(0, dims[axis] + 1);
    const Term piece = s.array({x.type(), dims});
    pieces.insert(pieces.begin() + s.choose.below(std::ssize(pieces) + 1), piece.value);
    bound = std::max(bound, piece.bound);
  }
  const Value result = s.b.concatenate(pieces, axis);
  if (!is_too_large(s, result)) s.keep(result, bound);
}

/// Very many pieces are joined in groups.
void concatenate_slices(Scope& s) {
  const Term x = s.any(1);
  const int64_t axis = s.choose.below(x.rank());
  const int64_t size = x.dims()[axis];
  if (size == 0) return;
  const int64_t wanted =
      s.choose.one_in(25) ? s.choose.between(1020, 1030) : any_size(s.choose, 50);
  const int64_t count = std::min(wanted, 3 * size * room_for(s, x));
  const int64_t stride = s.choose.among({1, 1, 2, 7});
  Values pieces;
  for (int64_t i = 0; i < count; ++i)
    pieces.push_back(s.b.slice_axis(x.value, axis, i * stride % size, i * stride % size + 1));
  s.keep(s.b.concatenate(pieces, axis), x.bound);
}

void reinterpret(Scope& s) {
  using enum ElementType;
  const Term any = s.any();
  const Value x = s.without_nan(s.convert(any, s.choose.among({C64, F64, S64}))).value;
  const Shape same_bytes = s.choose.among<Shape>({{C64, x.dims()}, {F32, joined(x.dims(), {2})}});
  s.keep(s.b.add(Op::Bitcast, {x}, {}, {}, {same_bytes})[0]);
}

void windows(Scope& s) {
  const Term x = s.any(1);
  if (x.rank() > 3) return;
  const Attributes window = any_window(s.choose, x.dims(), 2 * room_for(s, x), false);
  s.keep(s.b.op(Op::Windows, {x.value},
                {{Attr::WindowSize, window.list(Attr::WindowSize)},
                 {Attr::Strides, window.list(Attr::Strides)},
                 {Attr::WindowDilation, window.list(Attr::WindowDilation)}}),
         x.bound);
}

constexpr Step kSteps[] = {{broadcast, 6},   {reshape, 7},
                           {transpose, 7},   {reverse, 3},
                           {slice, 7},       {pad, 5},

                           {concatenate, 5}, {concatenate_slices, 1},
                           {reinterpret, 1}, {windows, 1}};

}  // namespace

std::span<const Step> movement_steps() {
  return kSteps;
}

}  // namespace tenfold::fuzz
