// Comparisons, choices, and ops on truth values and bits.

#include <algorithm>
#include <functional>

#include "formats/tensorflow/ops/elementwise.h"
#include "ir/element_type.h"

namespace tenfold::tensorflow {
namespace {

bool can_broadcast(const Dims& a, const Dims& b) {
  const auto fit = [](int64_t m, int64_t n) { return m == n || m == 1 || n == 1; };
  const auto [in_a, in_b] = std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend(), fit);
  return in_a == a.rend() || in_b == b.rend();
}

template <Comparison Direction>
Results comparison(const Operation& op) {
  if (!op.attr.flag("incompatible_shape_error", true) &&
      !can_broadcast(op.input(0).dims(), op.input(1).dims())) {
    return op.builder().constant(Direction == Comparison::Ne);
  }
  const Exprs x = broadcast_inputs(op, 2);
  return compare(Direction, x[0], x[1]);
}

Results approximately_equal(const Operation& op) {
  require_same_dims(op, 2);
  return abs(op.input(0) - op.input(1)) <= op.attr.real("tolerance", 1e-5F);
}

Expr is_infinite(const Expr& x) {
  return abs(x) == kInfinity;
}

Results check_numerics(const Operation& op) {
  const Expr x = op.input(0);
  const auto forbid = [&](const Expr& found, std::string_view what) {
    op.check(~found, text("{} : Tensor had {} values", op.attr.text("message"), what));
  };
  forbid(is_nan(x), "NaN");
  if (op.node().op == "CheckNumerics") {
    forbid(is_infinite(x), "Inf");
  } else {
    forbid(x == -kInfinity, "-Inf");
    forbid(x == kInfinity, "+Inf");
  }
  return x;
}

/// A condition that is a vector picks whole rows.
Results select_rows(const Operation& op) {
  const Expr condition = op.input(0);
  const Expr x = op.input(1);
  const Expr y = op.input(2);
  require(x.dims() == y.dims(), "the choices must have the same shape, but have {} and {}",
          shown_dims(x.dims()), shown_dims(y.dims()));
  const bool picks_rows = x.shape().rank() > 0 && condition.dims() == Dims{x.dims()[0]};
  require(picks_rows || condition.dims().empty() || condition.dims() == x.dims(),
          "the condition is {}, but must be a scalar, or match {} or its first size",
          condition.shape().to_string(), shown_dims(x.dims()));
  return select(picks_rows ? broadcast(condition, x.dims(), {0}) : condition, x, y);
}

Results select_elements(const Operation& op) {
  const Exprs x = broadcast_inputs(op, 3);
  return select(x[0], x[1], x[2]);
}

/// Where the bounds cross, the lower one wins.
Results clip(const Operation& op) {
  const Expr x = op.input(0);
  if (is_complex(x.type())) refuse("complex numbers have no order to clip by");
  return maximum(minimum(x, op.input(2)), op.input(1));
}

Expr shift_distance(const Expr& y) {
  return clamp(0, y, bit_width(y.type()) - 1);
}

Expr shift_left(const Expr& x, const Expr& y) {
  return x << shift_distance(y);
}

Expr shift_right(const Expr& x, const Expr& y) {
  return x >> shift_distance(y);
}

Expr count_ones(const Expr& x) {
  return convert(population_count(x), ElementType::U8);
}

constexpr OpRow kLogicOps[] = {
    {"ApproximateEqual", approximately_equal},
    {"BitwiseAnd LogicalAnd", binary<std::bit_and{}>},
    {"BitwiseOr LogicalOr", binary<std::bit_or{}>},
    {"BitwiseXor", binary<std::bit_xor{}>},
    {"CheckNumerics CheckNumericsV2", check_numerics},
    {"ClipByValue", clip},
    {"Equal", comparison<Comparison::Eq>},
    {"Greater", comparison<Comparison::Gt>},
    {"GreaterEqual", comparison<Comparison::Ge>},
    {"Invert LogicalNot", unary<std::bit_not{}>},
    {"IsFinite", unary<is_finite>},
    {"IsInf", unary<is_infinite>},
    {"IsNan", unary<is_nan>},
    {"LeftShift", binary<shift_left>},
    {"Less", comparison<Comparison::Lt>},
    {"LessEqual", comparison<Comparison::Le>},
    {"NotEqual", comparison<Comparison::Ne>},
    {"PopulationCount", unary<count_ones>},
    {"RightShift", binary<shift_right>},
    {"Select", select_rows},
    {"SelectV2", select_elements},
};

}  // namespace

OpRows logic_ops() {
  return kLogicOps;
}

}  // namespace tenfold::tensorflow
