#pragma once

#include "formats/tensorflow/import/list.h"

// Reading and writing many items at once, for both TensorLists and TensorArrays.
namespace tenfold::tensorflow {

/// The items at a vector of indices, along a new first axis.
Expr gather_rows(const Operation& op, const List& list, const Expr& indices,
                 const PartialDims& hint);

/// Writes, or adds, each row to the item at its index. The list first grows to `length`.
void scatter_rows(const Operation& op, List& list, const Expr& indices, const Expr& rows,
                  int64_t length, bool adds = false);

/// The length that a list needs for the indices in input `index`.
int64_t length_for_indices(const Operation& op, int64_t index);

/// The items joined along their first axis, and the size of each along it.
Exprs concatenate_rows(const Operation& op, const List& list, const PartialDims& hint);

/// The inverse, along a new first axis. Refuses the op unless the lengths are all equal.
Expr split_rows(const Expr& joined_items, const Dims& lengths);

}  // namespace tenfold::tensorflow
