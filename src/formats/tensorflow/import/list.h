#pragma once

#include "formats/tensorflow/import/operation.h"

namespace tenfold::tensorflow {

/// A TensorList, or the contents of a TensorArray, while one op works on it. Its items lie in
/// buffers with a row for each, which come into being at the first write.
class List {
 public:
  /// Refuses the op unless `tensor` is a list.
  List(const Operation& op, const Tensor& tensor);
  /// Its items are unwritten, and read as zeros.
  List(const Operation& op, DataType item_type, PartialDims item_dims, int64_t length,
       std::optional<int64_t> max_length = {});

  Tensor tensor() const;
  const AbstractValue& abstract() const { return abstract_; }

  /// An s32[].
  Expr length() const;
  /// Refuses the op if the length depends on data.
  int64_t static_length() const;
  /// As far as the list and `hint` tell.
  PartialDims item_dims(const PartialDims& hint = {}) const;

  Tensor get(const Expr& index, const PartialDims& hint = {}) const;
  /// With `may_grow`, an index beyond the end lengthens the list.
  void set(const Expr& index, const Tensor& item, bool may_grow = false);
  void push(const Tensor& item);
  /// Cuts the list short, or adds unwritten items.
  void resize(const Expr& length);
  Tensor pop(const PartialDims& hint = {});

  /// The items, which must be arrays, along a new first axis.
  Expr rows(const PartialDims& hint = {}) const;
  /// Replaces all items, and so the length.
  void set_rows(const Expr& rows);

 private:
  /// The shape that unwritten items read with.
  Shape unwritten_shape(const PartialDims& hint) const;
  /// Makes room for `capacity` items, and for ones like `item`.
  void reserve(int64_t capacity, const AbstractValue& item);
  void store(const Expr& index, const Tensor& item);
  void grow_to_hold(const Expr& index);
  void set_length(const Expr& length);

  const Operation* op_;
  AbstractValue abstract_;
  /// Set unless the abstract value has the length.
  std::optional<Expr> length_;
  Exprs items_;
};

/// An input that limits a list's length, unless it is negative or depends on data.
std::optional<int64_t> max_length_input(const Operation& op, int64_t index);
/// An input that gives an item's shape: a vector with -1 for unknown sizes, or a scalar -1.
PartialDims item_dims_input(const Operation& op, int64_t index);

}  // namespace tenfold::tensorflow
