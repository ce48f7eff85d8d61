#include "formats/tensorflow/ops/list_rows.h"

#include <algorithm>

#include "formats/tensorflow/ops/arrays.h"
#include "ir/elements.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

/// Whether the indices are known to be those of all `length` items, in order.
bool names_all(const Operation& op, const Expr& indices, int64_t length) {
  if (indices.dims() != Dims{length}) return false;
  const std::optional<Literal> known = op.known(indices);
  for (int64_t i = 0; known && i < length; ++i) {
    if (element_as_integer(*known, i) != i) return false;
  }
  return known.has_value();
}

IndexAxes row_axes(const Operation& op, const Expr& indices, const Expr& rows) {
  require(indices.shape().rank() == 1, "the indices are {}, but must be a vector",
          indices.shape().to_string());
  op.check(is_index_below(indices, rows.dims()[0]), "an index is out of range for the list");
  return {.window = sequence(rows.shape().rank() - 1, 1),
          .collapsed = {0},
          .index_map = {0},
          .index_vector = 1};
}

}  // namespace

Expr gather_rows(const Operation& op, const List& list, const Expr& indices,
                 const PartialDims& hint) {
  Expr rows = list.rows(hint);
  if (names_all(op, indices, rows.dims()[0])) return rows;
  Dims sizes = rows.dims();
  sizes[0] = 1;
  return gather(rows, indices, row_axes(op, indices, rows), sizes);
}

void scatter_rows(const Operation& op, List& list, const Expr& indices, const Expr& rows,
                  int64_t length, bool adds) {
  require(rows.shape().rank() > 0, "the rows are {}, but must not be a scalar",
          rows.shape().to_string());
  if (length > list.static_length())
    list.resize(integer_array(op, ElementType::S32, {length}, Dims()));
  const Expr before = list.rows(Dims(rows.dims().begin() + 1, rows.dims().end()));
  const auto combine = [&](const Expr& old, const Expr& row) { return adds ? old + row : row; };
  list.set_rows(names_all(op, indices, before.dims()[0])
                    ? combine(before, rows)
                    : scatter(before, indices, rows, row_axes(op, indices, before), combine));
}

int64_t length_for_indices(const Operation& op, int64_t index) {
  const Dims indices = op.integers(index);
  return indices.empty() ? 0 : std::min<int64_t>(std::ranges::max(indices), INT32_MAX) + 1;
}

Exprs concatenate_rows(const Operation& op, const List& list, const PartialDims& hint) {
  const Expr rows = list.rows(hint);
  require(rows.shape().rank() >= 2, "cannot concatenate scalars");
  const int64_t count = rows.dims()[0];
  Dims dims(rows.dims().begin() + 1, rows.dims().end());
  const Expr lengths = op.builder().full({ElementType::S64, {count}}, dims[0]);
  dims[0] *= count;
  return {reshape(rows, dims), lengths};
}

Expr split_rows(const Expr& joined_items, const Dims& lengths) {
  Dims dims = joined_items.dims();
  require(!dims.empty(), "cannot split a scalar");
  dims[0] = lengths.empty() ? 0 : lengths[0];
  if (std::ranges::count(lengths, dims[0]) != std::ssize(lengths))
    refuse("the items of a list differ in shape");
  return reshape(joined_items, joined({std::ssize(lengths)}, dims));
}

}  // namespace tenfold::tensorflow
