#include "cpu/emit/gemm/microkernel.h"

#include <algorithm>
#include <array>

#include "cpu/loops.h"
#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold::cpu {
namespace {

using kernel::Builder;

/// The number as a value that the builder does not fold, so that it becomes an argument.
kernel::Value as_argument(Builder& builder, int64_t number) {
  return kernel::Variable(builder.index(number)).get();
}

struct Sum {
  int64_t row;
  Index columns;
  ElementVariable total;
};

std::vector<Sum> zero_sums(Builder& builder, ElementType type, const Storage& result) {
  const int lanes = lanes_for(builder, byte_width(real_type(type)));
  const Element zero = constant_element(builder, Literal(Shape::scalar(type)));
  std::vector<Sum> sums;
  for (int64_t row = 0; row < result.dims[0]; ++row) {
    for (int64_t column = 0; column < result.dims[1]; column += lanes) {
      const auto count = static_cast<int>(std::min<int64_t>(lanes, result.dims[1] - column));
      sums.push_back(
          {row, Index::lane_numbers(count) + column, ElementVariable(splat(zero, count))});
    }
  }
  return sums;
}

void store_sums(Builder& builder, ElementType type, const std::vector<Sum>& sums,
                std::vector<Storage>& rows, kernel::Value is_first) {
  std::vector<ElementVariable> totals;
  for (const Sum& sum : sums) totals.emplace_back(convert(sum.total.get(), type, rows[0].type));
  builder.if_then(~is_first, [&] {
    for (size_t i = 0; i < sums.size(); ++i) {
      const Storage& row = rows[sums[i].row];
      const std::array addends = {row.read(builder, {sums[i].columns}), totals[i].get()};
      totals[i].set(emit_elementwise(Op::Add, row.type, addends));
    }
  });
  for (size_t i = 0; i < sums.size(); ++i)
    rows[sums[i].row].write(builder, {sums[i].columns}, totals[i].get());
}

}  // namespace

RegisterTile choose_register_tile(const kernel::Target& target, ElementType type, int64_t columns) {
  constexpr int64_t kMostRows = 8;
  const int64_t lanes = target.vector_bytes / byte_width(real_type(type));
  // Three quarters of the registers hold sums.
  const int64_t sums = target.vector_registers * 3 / 4 / (is_complex(type) ? 3 : 1);
  const int64_t needed = ceil_div(columns, lanes);
  const int64_t vectors = std::min<int64_t>(needed, needed == 3 || sums > 12 ? 3 : 2);
  return {std::min(sums / vectors, kMostRows), vectors * lanes};
}

void multiply_panels(Builder& builder, const Storage& left, const Storage& right,
                     const Storage& result, kernel::Value is_first) {
  const ElementType type = left.type;
  const int64_t depth = left.dims[1];
  // The loop's own instructions would otherwise compete with the arithmetic for issue slots.
  const int64_t unroll = depth % 2 == 0 ? 2 : 1;
  const kernel::Value trips = as_argument(builder, depth / unroll);
  const kernel::Value row_bytes = as_argument(builder, result.strides[0] * byte_width(result.type));
  is_first = kernel::Variable(is_first).get();

  builder.outline("panels", [&] {
    const std::vector<Sum> sums = zero_sums(builder, type, result);
    std::vector<Storage> rows;
    for (kernel::Value start = result.pointer; std::ssize(rows) < result.dims[0];
         start = offset(start, row_bytes)) {
      rows.push_back(Storage::at(start, Shape(result.type, {result.dims[1]})));
      prefetch(start);
    }
    builder.for_range(trips, [&](kernel::Value trip) {
      for (int64_t step = 0; step < unroll; ++step) {
        const Index term = Index::of(trip, 0, depth) * unroll + step;
        for (const Sum& sum : sums) {
          sum.total.set(multiply_accumulate(type, left.read(builder, {sum.row, term}),
                                            right.read(builder, {term, sum.columns}),
                                            sum.total.get()));
        }
      }
    });
    store_sums(builder, type, sums, rows, is_first);
  });
}

}  // namespace tenfold::cpu
