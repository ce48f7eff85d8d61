#pragma once

#include <span>

#include "formats/tensorflow/graph.h"
#include "tenfold/builder.h"

namespace tenfold::tensorflow {

using Exprs = std::vector<Expr>;

/// All that is known of a tensor before the program runs, as in abstract interpretation.
struct AbstractValue {
  enum class Kind : uint8_t {
    Absent,    ///< Never read, or zeros of a shape that is yet to be seen. No leaves.
    Array,     ///< One leaf.
    Constant,  ///< An array that stays known across loops and branches. No leaves.
    Strings,   ///< A constant. No leaves.
    Variable,  ///< No leaves.
    Host,      ///< One leaf: the host's handle.
    Group,     ///< The leaves of each part in turn. An optional is a flag and its values.
    List,      ///< The length unless that is known, then one item's leaves, `capacity` deep.
    Refused,   ///< Comes from an unsupported op, so that the import is going to fail.
  };

  Kind kind = Kind::Absent;
  Shape shape = {};       ///< Array, Constant.
  Literal constant = {};  ///< Constant.
  /// Strings: the Const node and the function that holds it.
  const NodeDef* node = nullptr;
  std::string function = {};
  int variable = 0;  ///< Variable: its number.
  /// Variable: whether it is of version 1, and so is read by any op that takes an array.
  bool is_reference = false;
  /// Group: its parts. List: one, for any item.
  std::vector<AbstractValue> parts = {};

  // List.
  std::optional<int64_t> length = {};
  int64_t capacity = 0;
  /// Whether it has grown at a length that was not known, so that its loop must make room.
  bool has_grown = false;
  /// As the graph declares them.
  DataType item_type = DataType::Invalid;
  PartialDims item_dims = {};
  std::optional<int64_t> max_length = {};

  bool operator==(const AbstractValue& other) const = default;

  std::vector<Shape> leaf_shapes() const;
  /// For messages.
  std::string to_string() const;
};

/// What flows along an edge of the graph.
struct Tensor {
  using Kind = AbstractValue::Kind;

  Tensor() = default;
  Tensor(const Expr& array) : abstract{Kind::Array, array.shape()}, leaves{array} {}
  explicit Tensor(AbstractValue known, Exprs rest = {})
      : abstract(std::move(known)), leaves(std::move(rest)) {}

  static Tensor constant(const Literal& array);
  static Tensor group(std::span<const Tensor> parts);

  Kind kind() const { return abstract.kind; }
  /// Of a group.
  std::vector<Tensor> parts() const;

  AbstractValue abstract;
  Exprs leaves;
};

using Tensors = std::vector<Tensor>;

class Importer;

/// The most specific abstract value that can hold a tensor of either. Where two paths meet, such as
/// a loop's entry and its end, both are brought to it. Refuses the op if there is none.
AbstractValue join(const Importer& importer, const AbstractValue& a, const AbstractValue& b);

/// Widens `tensor` to an abstract value that its own has been joined into. `batch` lists the
/// leading axes that the leaves have from being in lists.
Tensor conform(Importer& importer, const Tensor& tensor, const AbstractValue& abstract,
               const Dims& batch = {});

}  // namespace tenfold::tensorflow
