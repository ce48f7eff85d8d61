#include "algorithms/arrays.h"

#include <algorithm>
#include <limits>

#include "ir/builder/trace.h"
#include "support/numbers.h"

namespace tenfold::algorithms {
namespace {

/// Clears the mantissa, as the bits of an infinity are those of the exponent.
template <typename Float>
Expr binade_of(const Expr& magnitudes, ElementType bits) {
  using Limits = std::numeric_limits<Float>;
  const Expr mask = bitcast_convert(full_like(magnitudes, Limits::infinity()), bits);
  const Expr power = bitcast_convert(bitcast_convert(magnitudes, bits) & mask, magnitudes.type());
  return clamp(Limits::min(), power, 1 / Limits::min());
}

}  // namespace

Dims batch_dims(const Expr& matrices) {
  return {matrices.dims().begin(), matrices.dims().end() - 2};
}

Expr adjoint(const Expr& matrices) {
  const int64_t rows = matrices.shape().rank() - 2;
  return conjugate(transpose(matrices, joined(sequence(rows), {rows + 1, rows})));
}

Expr diagonal(const Expr& matrices) {
  const Dims batch = batch_dims(matrices);
  const int64_t height = matrices.dims().end()[-2];
  const int64_t width = matrices.dims().back();
  return slice(reshape(matrices, joined(batch, {height * width})), Dims(batch.size() + 1, 0),
               joined(batch, {std::min(height, width) * width}),
               joined(Dims(batch.size(), 1), {width + 1}));
}

Expr full(const Expr& sibling, const Shape& shape, const Input& value) {
  const Site site(Op::Broadcast, {sibling});
  return site.wrap(site.graph().broadcast(site.array(value, shape.type()), shape.dims()));
}

Expr positions(const Expr& like, int64_t axis) {
  const Site site(Op::Iota, {like});
  return site.wrap(site.graph().iota(like.shape().with_type(ElementType::S32), axis));
}

Expr broadcast_leading(const Expr& x, const Dims& dims) {
  return broadcast(x, dims, sequence(x.shape().rank()));
}

Expr take(const Expr& x, const Expr& indices, int64_t axis, int64_t batch_rank) {
  const Dims picked(indices.dims().begin() + batch_rank, indices.dims().end());
  Dims dims = x.dims();
  dims.insert(dims.erase(dims.begin() + axis), picked.begin(), picked.end());
  const Shape result(x.type(), dims);
  if (result.element_count() == 0 || x.shape().element_count() == 0) return full(x, result, 0);

  Dims sizes = x.dims();
  sizes[axis] = 1;
  std::fill_n(sizes.begin(), batch_rank, 1);
  const Dims batch = sequence(batch_rank);
  const IndexAxes axes = {
      .window = other_axes(result.rank(), batch, sequence(std::ssize(picked), axis)),
      .collapsed = {axis},
      .index_map = {axis},
      .operand_batch = batch,
      .index_batch = batch,
      .index_vector = indices.shape().rank()};
  return gather(x, indices, axes, sizes);
}

Expr sum(const Expr& x, Dims axes) {
  return reduce(x, 0, std::move(axes), std::plus{});
}

Expr largest(const Expr& x, Dims axes) {
  return reduce(x, 0, std::move(axes), [](const Expr& a, const Expr& b) { return maximum(a, b); });
}

Expr all_true(const Expr& flags, Dims axes) {
  return reduce(flags, true, std::move(axes), std::bit_and{});
}

Expr first_true(const Expr& flags, int64_t axis) {
  const int64_t length = flags.dims()[axis];
  return reduce(select(flags, positions(flags, axis), length), length, {axis},
                [](const Expr& a, const Expr& b) { return minimum(a, b); });
}

Expr for_range(const Input& first, const Input& stop, const Expr& state,
               const BinaryFunction& step) {
  const auto is_unfinished = [&](const Expr& all) { return all[0] < stop; };
  const auto body = [&](const Expr& all) { return tuple({all[0] + 1, step(all[0], all[1])}); };
  return while_loop(tuple({first, state}), is_unfinished, body)[1];
}

Expr rough_abs(const Expr& x) {
  return is_complex(x.type()) ? maximum(abs(real(x)), abs(imag(x))) : abs(x);
}

Expr binade(const Expr& magnitudes) {
  return magnitudes.type() == ElementType::F32 ? binade_of<float>(magnitudes, ElementType::S32)
                                               : binade_of<double>(magnitudes, ElementType::S64);
}

Expr unit_scale(const Expr& x, Dims axes) {
  return 1 / binade(largest(rough_abs(x), std::move(axes)));
}

Expr scaled(const Expr& x, const Expr& factors) {
  const Expr each = broadcast(factors, x.dims());
  return is_complex(x.type()) ? make_complex(real(x) * each, imag(x) * each) : x * each;
}

}  // namespace tenfold::algorithms
