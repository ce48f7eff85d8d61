// Cholesky factorisation as A = U^H U, a panel of U's columns at a time. The lower factor is the
// transpose of the upper factor of the transpose.

#include <limits>

#include "cpu/emit/lines.h"
#include "cpu/emit/triangular/panels.h"
#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold::cpu {
namespace {

using kernel::Builder;
using kernel::Scalar;

/// Replaces the upper triangle by its factor, and says whether every pivot was positive.
kernel::Value factor_in_place(Builder& builder, const PanelMatrix& matrix, ElementType type,
                              int64_t order) {
  const int width = matrix.width();
  const kernel::Variable is_definite(builder.constant(Scalar::Bool, 1));
  const auto coefficient = [&](const Index& k, const Index& row) {
    return conjugated(matrix.read(k, row));
  };
  for_each_index(builder, 0, ceil_div(order, width), [&](const Index& panel) {
    const Index first = panel * width;
    const auto divide_by_pivot = [&](const Index& row, const Element& rest) {
      const auto divided = [&](kernel::Value pivot) {
        return rest.map([&](kernel::Value part) { return part / pivot; });
      };
      const ElementVariable result(rest);
      const auto meet_diagonal = [&] {
        const Index columns = first + Index::lane_numbers(width);
        matrix.write(row, columns, rest);
        const kernel::Value square = matrix.read(row, row).re;
        is_definite.set(is_definite.get() & (square > 0));
        const Element pivot = convert({sqrt(square)}, real_type(type), type);
        result.set(select((columns - row).emit_is_within(builder, 0, 0), pivot, divided(pivot.re)));
      };
      builder.if_else(
          row.emit(builder) < first.emit(builder),
          [&] { result.set(divided(matrix.read(row, row).re)); }, meet_diagonal);
      return result.get();
    };
    matrix.substitute(first, smaller_of(builder, first + width, order), coefficient,
                      divide_by_pivot);
  });
  return is_definite.get();
}

void factor_matrix(const Job& job, const Point& corner) {
  Builder& builder = job.builder();
  const Node& node = job.node();
  const ElementType given_type = node.shape().type();
  const ElementType type = accumulator_type(given_type);
  const int64_t order = node.shape().dims().back();
  const bool is_lower = node.attributes.flag(Attr::Lower);

  const PanelMatrix matrix(job, type, order, order);
  matrix.load_upper_triangle([&](const Index& row, const Index& column) {
    const Point point = matrix_point(corner, row, column, is_lower);
    return convert(job.evaluator()(node.operands[0], point), given_type, type);
  });
  const kernel::Value is_definite = factor_in_place(builder, matrix, type, order);

  const Element zero = element_of(builder, type, 0);
  const Element nan = zero.map([&](kernel::Value part) {
    return builder.constant(part.type(), std::numeric_limits<double>::quiet_NaN());
  });
  const int lanes = lanes_for(builder, byte_width(real_type(type)));
  for_each_index(builder, 0, order, [&](const Index& i) {
    for_each_vector(builder, order, lanes, [&](const Index& j) {
      const Index& row = is_lower ? j : i;
      const Index& column = is_lower ? i : j;
      const kernel::Value is_in_factor = (column - row).emit_is_within(builder, 0, order);
      const Element element =
          select(is_in_factor, select(is_definite, matrix.read(row, column), nan), zero);
      job.outputs[0].write(builder, matrix_point(corner, i, j, false),
                           convert(element, type, given_type));
    });
  });
}

}  // namespace

void emit_cholesky(const Job& job) {
  for_each_matrix(job, [&](const Point& corner) { factor_matrix(job, corner); });
}

}  // namespace tenfold::cpu
