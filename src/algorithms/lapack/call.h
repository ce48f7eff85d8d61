#pragma once

#include <map>
#include <string>
#include <string_view>

#include "algorithms/arrays.h"

namespace tenfold::lapack {

using algorithms::Exprs;

/// The integer attributes in a call's backend_config.
using Config = std::map<std::string, int64_t, std::less<>>;

/// A call of one of jaxlib's handlers, and the function that is being built to replace it.
/// Routines see all batch axes as one: a matrix has the axes batch, row and column, a vector has
/// two axes, and `info` has one. Whatever does not fit the routine is an Error.
class Call {
 public:
  Call(const Node& node, ElementType type, Config config);

  size_t operand_count() const { return operands_.size(); }
  void expect_operands(size_t count) const;
  Expr matrix(size_t index) const;
  Expr vector(size_t index) const { return vector(index, type_); }
  Expr vector(size_t index, ElementType type) const;
  Expr scalar(size_t index) const;

  /// An attribute that holds the code of one of the letters in `allowed`.
  char letter(std::string_view name, std::string_view allowed) const;
  bool flag(std::string_view name) const;

  /// Zeros, for a result that is a matrix of any size which the routine does not write.
  Expr unwritten_matrix(size_t index);

  /// The function from the node's operands to its results.
  FunctionPtr finish(const Exprs& results);

 private:
  Expr operand(size_t index, ElementType type, size_t own_rank) const;
  int64_t integer(std::string_view name) const;

  const Node& node_;
  ElementType type_;
  Config config_;
  Builder builder_;
  Exprs operands_;  ///< As they lie in memory.
  Dims batch_;
};

}  // namespace tenfold::lapack
