// Elementwise arithmetic and elementary functions.

#include <algorithm>
#include <functional>

#include "formats/tensorflow/ops/elementwise.h"
#include "formats/tensorflow/ops/list_gradients.h"
#include "ir/builder/trace.h"
#include "ir/element_type.h"
#include "ir/elements.h"

namespace tenfold::tensorflow {
namespace {

Expr square(const Expr& x) {
  return x * x;
}

Expr reciprocal(const Expr& x) {
  return 1 / x;
}

/// Both zeros give +0.
Expr signum(const Expr& x) {
  return is_float(x.type()) ? sign(x) + 0 : sign(x);
}

Expr nearest_whole(const Expr& x) {
  return is_integer(x.type()) ? x : round_nearest_even(x);
}

Expr angle(const Expr& z) {
  return atan2(imag(z), real(z));
}

Expr squared_difference(const Expr& x, const Expr& y) {
  const Expr difference = x - y;
  return difference * conjugate(difference);
}

Expr divide_no_nan(const Expr& x, const Expr& y) {
  return select(y == 0, 0, x / y);
}

Expr multiply_no_nan(const Expr& x, const Expr& y) {
  return select(y == 0, 0, x * y);
}

Expr x_over_y(const Expr& x, const Expr& y) {
  return select(x == 0, 0, x / y);
}

template <auto Logarithm>
Expr x_times(const Expr& x, const Expr& y) {
  return multiply_no_nan(Logarithm(y), x);
}

/// Whether a division that gave this remainder was rounded up.
Expr opposes(const Expr& remainder, const Expr& divisor) {
  return (remainder != 0) & ((remainder < 0) != (divisor < 0));
}

Expr floor_divide(const Expr& x, const Expr& y) {
  const Expr quotient = x / y;
  if (!is_integer(x.type())) return floor(quotient);
  return quotient - convert(opposes(x - quotient * y, y), x.type());
}

Expr floor_modulus(const Expr& x, const Expr& y) {
  const Expr remainder = x % y;
  return select(opposes(remainder, y), remainder + y, remainder);
}

Expr truncate_divide(const Expr& x, const Expr& y) {
  const Expr quotient = x / y;
  return is_integer(x.type()) ? quotient : select(quotient < 0, ceil(quotient), floor(quotient));
}

/// An integer op with no elements to compute does not look at its second input.
bool uses_integers(const Operation& op) {
  const Expr x = op.input(0);
  return is_integer(x.type()) && x.shape().element_count() > 0;
}

template <auto Function>
Results division(const Operation& op) {
  if (uses_integers(op)) op.check(op.input(1) != 0, "Integer division by zero");
  return binary<Function>(op);
}

Results power(const Operation& op) {
  if (uses_integers(op))
    op.check(op.input(1) >= 0, "Integers to negative integer powers are not allowed");
  return binary<pow>(op);
}

/// Whether `x` is a maximum with a constant of at least `limit`. Both are integer scalars.
bool is_raised_to(const Operation& op, const Expr& x, const Expr& limit) {
  const Site site(Op::Minimum, {x});
  const Node& producer = *site.array(x).node;
  const std::optional<Literal> known = producer.op == Op::Maximum ? op.known(limit) : std::nullopt;
  return known && std::ranges::any_of(producer.operands, [&](Value operand) {
           const std::optional<Literal> least = op.known(site.wrap(operand));
           return least && element_as_integer(*least, 0) >= element_as_integer(*known, 0);
         });
}

/// tf.math.bincount finds its size as min(maxlength, max(minlength, data)). Where those two are
/// equal the size must be seen to be constant.
Results smaller(const Operation& op) {
  const Exprs x = broadcast_inputs(op, 2);
  const bool is_size = is_signed(x[0].type()) && x[0].dims().empty();
  return is_size && is_raised_to(op, x[1], x[0]) ? x[0] : minimum(x[0], x[1]);
}

Results add_all_lists(const Operation& op) {
  Tensor total = op.tensor(0);
  for (int64_t i = 1; i < op.input_count(); ++i) total = add_lists(op, total, op.tensor(i));
  return total;
}

Results add_all(const Operation& op) {
  if (op.attr.has("T") && op.attr.data_type("T") == DataType::Variant) return add_all_lists(op);
  Expr total = widened(op.input(0));
  require_same_dims(op, op.input_count());
  for (const Expr& x : op.inputs(1, op.input_count() - 1)) total = total + widened(x);
  return convert(total, op.input(0).type());
}

Results cross(const Operation& op) {
  require_same_dims(op, 2);
  const Expr a = op.input(0);
  const Dims& dims = a.dims();
  require(!dims.empty() && dims.back() == 3, "the inputs are {}, but their last size must be 3",
          a.shape().to_string());
  const int64_t count = a.shape().element_count() / 3;
  const auto component = [&](int64_t input, int64_t i) {
    return slice(reshape(widened(op.input(input)), {count, 3}), {0, i % 3}, {count, i % 3 + 1});
  };
  std::vector<Input> columns;
  for (const int64_t i : {0, 1, 2}) {
    columns.emplace_back(component(0, i + 1) * component(1, i + 2) -
                         component(0, i + 2) * component(1, i + 1));
  }
  return convert(reshape(concatenate(columns, 1), dims), a.type());
}

// Gradients, from the function's result `y` and that result's gradient.

Expr reciprocal_gradient(const Expr& y, const Expr& dy) {
  return multiply_no_nan(-square(conjugate(y)), dy);
}

Expr sqrt_gradient(const Expr& y, const Expr& dy) {
  return select(dy == 0, 0, 0.5 * dy / conjugate(y));
}

Expr rsqrt_gradient(const Expr& y, const Expr& dy) {
  const Expr root = conjugate(y);
  return select(dy == 0, 0, -0.5 * (dy * root) * square(root));
}

constexpr OpRow kArithmeticOps[] = {
    {"Abs ComplexAbs", unary<abs>},
    {"Acos", unary<acos>},
    {"Acosh", unary<acosh>},
    {"Add AddV2", binary<std::plus{}>},
    {"AddN AccumulateNV2", add_all},
    {"Angle", unary<angle>},
    {"Asin", unary<asin>},
    {"Asinh", unary<asinh>},
    {"Atan", unary<atan>},
    {"Atan2", binary<atan2>},
    {"Atanh", unary<atanh>},
    {"Ceil", unary<ceil>},
    {"Complex", binary<make_complex>},
    {"Conj", unary<conjugate>},
    {"Cos", unary<cos>},
    {"Cosh", unary<cosh>},
    {"Cross", cross},
    {"Div RealDiv", division<std::divides{}>},
    {"DivNoNan", binary<divide_no_nan>},
    {"Exp", unary<exp>},
    {"Expm1", unary<expm1>},
    {"Floor", unary<floor>},
    {"FloorDiv", division<floor_divide>},
    {"FloorMod", division<floor_modulus>},
    {"Imag", unary<imag>},
    {"Log", unary<log>},
    {"Log1p", unary<log1p>},
    {"Maximum", binary<maximum>},
    {"Minimum", smaller},
    {"Mod TruncateMod", division<std::modulus{}>},
    {"Mul", binary<std::multiplies{}>},
    {"MulNoNan", binary<multiply_no_nan>},
    {"Neg", unary<std::negate{}>},
    {"NextAfter", binary<next_after>},
    {"Pow", power},
    {"Real", unary<real>},
    {"Reciprocal Inv", unary<reciprocal>},
    {"ReciprocalGrad InvGrad", gradient<reciprocal_gradient>},
    {"Round Rint", unary<nearest_whole>},
    {"Rsqrt", unary<rsqrt>},
    {"RsqrtGrad", gradient<rsqrt_gradient>},
    {"Sign", unary<signum>},
    {"Sin", unary<sin>},
    {"Sinh", unary<sinh>},
    {"Sqrt", unary<sqrt>},
    {"SqrtGrad", gradient<sqrt_gradient>},
    {"Square", unary<square>},
    {"SquaredDifference", binary_formula<squared_difference>},
    {"Sub", binary<std::minus{}>},
    {"Tan", unary<tan>},
    {"TruncateDiv", division<truncate_divide>},
    {"Xdivy", binary<x_over_y>},
    {"Xlog1py", binary_formula<x_times<log1p>>},
    {"Xlogy", binary_formula<x_times<log>>},
};

}  // namespace

OpRows arithmetic_ops() {
  return kArithmeticOps;
}

}  // namespace tenfold::tensorflow
