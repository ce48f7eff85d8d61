// Triangular solves. Every variant is read as L X = B with L lower triangular: X A = B is
// A^T X^T = B^T, and an upper triangle is a lower one with the unknowns numbered backwards.

#include <array>

#include "cpu/emit/lines.h"
#include "cpu/emit/triangular/panels.h"
#include "cpu/tuning.h"
#include "ir/element_type.h"

namespace tenfold::cpu {
namespace {

using kernel::Builder;

/// One system of a batch, in that form and in the type that it is solved in.
class System {
 public:
  System(const Job& job, const Point& corner)
      : job_(job),
        node_(job.node()),
        corner_(corner),
        is_from_right_(!node_.attributes.flag(Attr::LeftSide)),
        transposition_(node_.attributes.choice<Transposition>(Attr::Transposition)),
        is_transposed_((transposition_ != Transposition::None) != is_from_right_),
        is_backward_(node_.attributes.flag(Attr::Lower) == is_transposed_),
        sides_axis_(job.box.rank() - (is_from_right_ ? 2 : 1)) {}

  ElementType type() const { return accumulator_type(node_.shape().type()); }
  int64_t order() const { return node_.operands[0].dims().back(); }
  int64_t sides() const { return job_.box.dims[sides_axis_]; }
  bool has_unit_diagonal() const { return node_.attributes.flag(Attr::UnitDiagonal); }
  /// Whether L's rows are contiguous, rather than its columns.
  bool is_row_major() const { return !is_transposed_; }

  Element coefficient(const Index& row, const Index& column) const {
    const Element element =
        read(0, matrix_point(corner_, unknown(row), unknown(column), is_transposed_));
    return transposition_ == Transposition::Adjoint ? conjugated(element) : element;
  }

  Element given(const Index& row, const Index& side) const { return read(1, point_of(row, side)); }

  void write_solution(const Index& row, const Index& side, const Element& element) const {
    job_.outputs[0].write(job_.builder(), point_of(row, side),
                          convert(element, type(), node_.shape().type()));
  }

 private:
  Index unknown(const Index& i) const { return is_backward_ ? Index(order() - 1) - i : i; }

  Point point_of(const Index& row, const Index& side) const {
    return matrix_point(corner_, unknown(row), corner_[sides_axis_] + side, is_from_right_);
  }

  Element read(int operand, const Point& point) const {
    return convert(job_.evaluator()(node_.operands[operand], point), node_.shape().type(), type());
  }

  const Job& job_;
  const Node& node_;
  const Point& corner_;
  bool is_from_right_;
  Transposition transposition_;
  bool is_transposed_;
  bool is_backward_;
  int64_t sides_axis_;
};

Element quotient_of(ElementType type, const Element& a, const Element& b) {
  return emit_elementwise(Op::Divide, type, std::array{a, b});
}

/// TRSM: packs L, and solves for a panel of right-hand sides at a time.
void solve_by_panels(const Job& job, const System& system) {
  Builder& builder = job.builder();
  const ElementType type = system.type();
  const int64_t order = system.order();
  const PanelMatrix transposed(job, type, order, order);
  transposed.load_upper_triangle(
      [&](const Index& k, const Index& row) { return system.coefficient(row, k); });
  const auto coefficient = [&](const Index& k, const Index& row) {
    return transposed.read(k, row);
  };
  const auto divide_by_diagonal = [&](const Index& row, const Element& rest) {
    return system.has_unit_diagonal() ? rest : quotient_of(type, rest, transposed.read(row, row));
  };

  const PanelMatrix panel(job, type, order, transposed.width());
  for_each_piece(builder, system.sides(), panel.width(), [&](const Index& first, int count) {
    panel.load_panel(0, count, order, [&](const Index& row, const Index& column) {
      return system.given(row, first + column);
    });
    builder.outline("substitute",
                    [&] { panel.substitute(0, order, coefficient, divide_by_diagonal); });
    const Index columns = Index::lane_numbers(count);
    for_each_index(builder, 0, order, [&](const Index& row) {
      system.write_solution(row, first + columns, panel.read(row, columns));
    });
  });
}

/// TRSV: solves for one right-hand side in square blocks, reading L once and without packing it.
class VectorSolve {
 public:
  VectorSolve(const Job& job, const System& system)
      : builder_(job.builder()),
        system_(system),
        type_(system.type()),
        order_(system.order()),
        lanes_(lanes_for(builder_, byte_width(type_))),
        x_(job, type_, order_) {}

  void emit(const Index& side) const {
    for_each_vector(builder_, order_, lanes_,
                    [&](const Index& row) { x_.write(row, system_.given(row, side)); });
    for_each_piece(builder_, order_, lanes_, [&](const Index& first, int count) {
      if (system_.is_row_major()) subtract_earlier_unknowns(first, count);
      solve_block(first, count, side);
      if (!system_.is_row_major() && count == lanes_) subtract_from_later_rows(first);
    });
  }

 private:
  Element minus_term(const Element& rest, const Index& row, const Index& k) const {
    return multiply_accumulate(type_, system_.coefficient(row, k), negated(x_.read(k)), rest);
  }

  Index block_number(const Index& row) const { return divide(builder_, row, lanes_).first; }

  static kernel::Value sum_of_lanes(kernel::Value x) {
    for (int half = x.lanes() / 2; half > 0; half /= 2) {
      x = slice_lanes(x, 0, half) + slice_lanes(x, half, half);
    }
    return x;
  }

  void subtract_earlier_unknowns(const Index& first, int count) const {
    std::vector<ElementVariable> sums;
    sums.reserve(count);
    for (int i = 0; i < count; ++i) sums.emplace_back(element_of(builder_, type_, 0, lanes_));
    for_each_index(builder_, 0, block_number(first), [&](const Index& block) {
      const Index k = block * lanes_ + Index::lane_numbers(lanes_);
      for (int i = 0; i < count; ++i) sums[i].set(minus_term(sums[i].get(), first + i, k));
    });
    for (int i = 0; i < count; ++i) {
      const std::array terms{x_.read(first + i), sums[i].get().map(sum_of_lanes)};
      x_.write(first + i, emit_elementwise(Op::Add, type_, terms));
    }
  }

  void solve_block(const Index& first, int count, const Index& side) const {
    for_each_index(builder_, first, first + count, [&](const Index& row) {
      const ElementVariable rest(x_.read(row));
      for_each_index(builder_, first, row,
                     [&](const Index& k) { rest.set(minus_term(rest.get(), row, k)); });
      Element solved = rest.get();
      if (!system_.has_unit_diagonal()) {
        solved = quotient_of(type_, solved, system_.coefficient(row, row));
      }
      x_.write(row, solved);
      system_.write_solution(row, side, solved);
    });
  }

  void subtract_from_later_rows(const Index& first) const {
    const auto subtract_from = [&](const Index& rows) {
      Element rest = x_.read(rows);
      for (int i = 0; i < lanes_; ++i) rest = minus_term(rest, rows, first + i);
      x_.write(rows, rest);
    };
    for_each_index(builder_, block_number(first) + 1, order_ / lanes_, [&](const Index& block) {
      subtract_from(block * lanes_ + Index::lane_numbers(lanes_));
    });
    const int left_over = static_cast<int>(order_ % lanes_);
    if (left_over > 0) subtract_from(Index::lane_numbers(left_over) + (order_ - left_over));
  }

  Builder& builder_;
  const System& system_;
  ElementType type_;
  int64_t order_;
  int lanes_;
  FlatArray x_;
};

}  // namespace

void emit_triangular_solve(const Job& job) {
  for_each_matrix(job, [&](const Point& corner) {
    const System system(job, corner);
    if (system.sides() >= tuning::kPackedRightSides) return solve_by_panels(job, system);
    const VectorSolve solve(job, system);
    for_each_index(job.builder(), 0, system.sides(), [&](const Index& side) { solve.emit(side); });
  });
}

}  // namespace tenfold::cpu
