// Ops that make an array from a few numbers.

#include <cmath>

#include "formats/tensorflow/ops/indexing.h"
#include "formats/tensorflow/ops/list_gradients.h"
#include "ir/element_type.h"
#include "ir/limits.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

using enum ElementType;

/// Old graphs have vectors of one element for scalars.
Expr scalar_input(const Operation& op, int64_t index) {
  const Expr x = op.input(index);
  require(x.dims().empty() || x.dims() == Dims{1}, "input {} is {}, but must be a scalar", index,
          x.shape().to_string());
  return reshape(x, {});
}

Results lower_fill(const Operation& op) {
  require(op.input(0).shape().rank() <= 1, "the sizes are {}, but must be a vector",
          op.input(0).shape().to_string());
  return broadcast(scalar_input(op, 1), op.integers(0));
}

Results lower_zeros_like(const Operation& op) {
  const Tensor& x = op.tensor(0);
  const bool is_variant = op.attr["T"].types == std::vector{DataType::Variant};
  return is_variant ? zeros_like_variant(op, x) : Tensor(full_like(op.input(0), 0));
}

Results lower_ones_like(const Operation& op) {
  return full_like(op.input(0), 1);
}

Results lower_empty(const Operation& op) {
  return op.builder().full({op.attr.type("dtype"), integer_vector(op, 0)}, 0);
}

template <typename Number>
void require_direction(Number start, Number limit, Number delta) {
  require(delta != 0, "Requires delta != 0");
  require(delta > 0 ? start <= limit : start >= limit, "a step of {} does not lead from {} to {}",
          delta, start, limit);
}

int64_t integer_range_length(int64_t start, int64_t limit, int64_t delta) {
  require_direction(start, limit, delta);
  if (start == limit) return 0;
  const uint64_t distance =
      static_cast<uint64_t>(std::max(start, limit)) - static_cast<uint64_t>(std::min(start, limit));
  const uint64_t step = delta > 0 ? delta : -static_cast<uint64_t>(delta);
  const uint64_t length = (distance - 1) / step + 1;
  require(length <= kMaxArrayBytes, "a range of {} numbers is too long", length);
  return static_cast<int64_t>(length);
}

/// The length depends on rounding, so each step is rounded to the range's own type.
int64_t float_range_length(ElementType type, double start, double limit, double delta) {
  require_direction(start, limit, delta);
  const auto rounded = [&](double x) { return decode_float(type, encode_float(type, x)); };
  const double length = std::ceil(std::abs(rounded(rounded(limit - start) / delta)));
  require(length <= kMaxArrayBytes, "a range of {} numbers is too long", length);
  return static_cast<int64_t>(length);
}

Results lower_range(const Operation& op) {
  const Expr start = scalar_input(op, 0);
  const ElementType type = start.type();
  const int64_t length = is_float(type)
                             ? float_range_length(type, op.number(0), op.number(1), op.number(2))
                             : integer_range_length(op.integer(0), op.integer(1), op.integer(2));
  return start + op.builder().iota({type, {length}}) * scalar_input(op, 2);
}

Results lower_lin_space(const Operation& op) {
  const Expr start = op.input_of_rank(0, 0);
  const Expr stop = op.input_of_rank(1, 0);
  const int64_t count = op.integer(2);
  require(count > 0, "Requires num > 0: {}", count);
  if (count == 1) return reshape(start, {1});
  const Expr step = (stop - start) / (count - 1);
  const Expr before_stop = start + step * op.builder().iota({start.type(), {count - 1}});
  return concatenate({before_stop, reshape(stop, {1})}, 0);
}

Results lower_one_hot(const Operation& op) {
  const Expr indices = op.input(0);
  const int64_t rank = indices.shape().rank() + 1;
  const int64_t given_axis = op.attr.integer("axis", -1);
  require(given_axis >= -1, "the axis is {}, but must be -1 or in [0, {})", given_axis, rank);
  const int64_t axis = normal_axis(given_axis, rank);
  const int64_t depth = op.integer(1);
  require(depth >= 0, "the depth is {}, but must not be negative", depth);

  const Dims dims = with_new_axis(indices.dims(), axis, depth);
  const ElementType type = byte_width(indices.type()) <= 4 && depth <= INT32_MAX ? S32 : S64;
  const Expr wanted = broadcast(convert(indices, type), dims, other_axes(rank, Dims{axis}));
  return select(wanted == op.builder().iota({type, dims}, axis), op.input_of_rank(2, 0),
                op.input_of_rank(3, 0));
}

constexpr OpRow kSourceOps[] = {
    {"Fill", lower_fill},      {"ZerosLike", lower_zeros_like}, {"OnesLike", lower_ones_like},
    {"Empty", lower_empty},    {"Range", lower_range},          {"LinSpace", lower_lin_space},
    {"OneHot", lower_one_hot},
};

}  // namespace

OpRows source_ops() {
  return kSourceOps;
}

}  // namespace tenfold::tensorflow
