#include "formats/tensorflow/ops/arrays.h"

#include <algorithm>

#include "ir/builder/trace.h"
#include "ir/element_type.h"
#include "ir/elements.h"
#include "ir/patterns.h"
#include "support/join.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {

std::string shown_dims(const Dims& dims) {
  return text("[{}]", join_text(dims, ","));
}

int64_t normal_axis(int64_t axis, int64_t rank) {
  require(axis >= -rank && axis < rank, "the axis is {}, but must be in [{}, {})", axis, -rank,
          rank);
  return axis < 0 ? axis + rank : axis;
}

Dims broadcast_dims(const Dims& a, const Dims& b) {
  const Dims& shorter = a.size() < b.size() ? a : b;
  Dims dims = a.size() < b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& size = dims[dims.size() - shorter.size() + i];
    require(size == shorter[i] || size == 1 || shorter[i] == 1, "Incompatible shapes: {} vs. {}",
            shown_dims(a), shown_dims(b));
    if (size == 1) size = shorter[i];
  }
  return dims;
}

Exprs broadcast_inputs(const Operation& op, int64_t count) {
  Exprs arrays = op.inputs(0, count);
  Dims dims;
  for (const Expr& x : arrays) dims = broadcast_dims(dims, x.dims());
  for (Expr& x : arrays) x = broadcast(x, dims);
  return arrays;
}

Expr integer_array(const Operation& op, ElementType type, const Dims& values,
                   std::optional<Dims> dims) {
  require(is_integer(type), "the type is {}, but must be an integer", tenfold::to_string(type));
  Literal array(Shape(type, dims ? std::move(*dims) : Dims{std::ssize(values)}));
  TENFOLD_ASSERT(array.shape().element_count() == std::ssize(values));
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    set_element_bits(array, i, values[i]);
    require(element_as_integer(array, i) == values[i], "{} does not fit the type {}", values[i],
            tenfold::to_string(type));
  }
  return op.builder().constant(array);
}

Expr widened(const Expr& x) {
  return convert(x, accumulator_type(x.type()));
}

Expr reduce_with(const Operation& op, Op combiner, const Expr& x, Dims axes) {
  // TensorFlow's sums start from +0.
  std::optional<Literal> identity = identity_of(combiner, x.type());
  if (combiner == Op::Add) identity = Literal(Shape::scalar(x.type()));
  if (combiner == Op::Multiply) identity = Literal::full(Shape::scalar(x.type()), 1);
  if (!identity) reject("cannot reduce {}", x.shape().to_string());
  const Expr initial = op.builder().constant(*identity);
  const Site site(Op::Reduce, {x});
  return site.wrap(
      site.graph().reduce(combiner, site.array(x), site.array(initial), std::move(axes)));
}

Expr sum(const Operation& op, const Expr& x, Dims axes) {
  return convert(reduce_with(op, Op::Add, widened(x), std::move(axes)), x.type());
}

Expr is_index_below(const Expr& indices, int64_t limit) {
  require(is_integer(indices.type()), "the indices are {}, but must be integers",
          indices.shape().to_string());
  const bool is_narrow = indices.type() == ElementType::S32 && limit <= INT32_MAX;
  const Expr wide = is_narrow ? indices : convert(indices, ElementType::S64);
  return (wide >= 0) & (wide < limit);
}

std::vector<Input> as_inputs(const Exprs& arrays) {
  return {arrays.begin(), arrays.end()};
}

}  // namespace tenfold::tensorflow
