#pragma once

#include "formats/tensorflow/errors.h"
#include "formats/tensorflow/import/tensor.h"

namespace tenfold::tensorflow {

/// A node with its inputs, as its lowering sees it. Every accessor checks what it returns.
class Operation {
 public:
  Operation(Importer& importer, const NodeDef& node, Tensors inputs)
      : attr(node.attr), importer_(importer), node_(node), inputs_(std::move(inputs)) {}

  const AttrMap& attr;

  const NodeDef& node() const { return node_; }
  Importer& importer() const { return importer_; }
  Builder& builder() const;

  int64_t input_count() const { return std::ssize(inputs_); }
  /// An input of any kind.
  const Tensor& tensor(int64_t index) const;
  const Tensors& tensors() const { return inputs_; }
  /// An input that must be an array. Anything else, such as strings, refuses the op.
  Expr input(int64_t index) const;
  Expr input_of_rank(int64_t index, int64_t rank) const;
  Exprs inputs(int64_t first, int64_t count) const;

  // Inputs that decide a shape or an axis. These specialise the program on any fed value that they
  // come from, and refuse the op if they depend on other data.
  Literal constant(int64_t index) const;
  /// The elements of an array of any rank, in row-major order.
  Dims integers(int64_t index) const;
  /// Of an array with one element.
  int64_t integer(int64_t index) const;
  double number(int64_t index) const;

  /// The value, if it is small and follows from constants alone. For choosing quicker code.
  std::optional<Literal> known(const Expr& x) const;

  /// The variable that input `index` is a handle of, or a reference to.
  Expr read_variable(int64_t index) const;
  void write_variable(int64_t index, const Expr& value) const;

  /// Ends the run with this message, at this node, unless every element of `condition` is true.
  void check(const Expr& condition, const std::string& message) const;

  /// What products and convolutions of this type carry on both operands.
  Precision precision(ElementType type) const;

 private:
  Importer& importer_;
  const NodeDef& node_;
  Tensors inputs_;
};

}  // namespace tenfold::tensorflow
