#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tenfold/program.h"

namespace tenfold {

using Values = std::vector<Value>;

std::vector<Shape> shapes_of(std::span<const Value> values);
Values results_of(const Node& node);

/// A value that may be a tuple: its shape and the graph values at its leaves.
struct Bundle {
  Shape shape;
  Values leaves;

  static Bundle of(Value value) { return {value.shape(), {value}}; }
  static Bundle tuple(std::span<const Bundle> elements);
  /// Throws at `location` if this is no tuple or has no such element.
  Bundle element(int64_t index, const Location& location) const;
};

/// Builds one function, node by node. Every node is checked as it is added.
class GraphBuilder {
 public:
  explicit GraphBuilder(std::string name);
  GraphBuilder(const GraphBuilder&) = delete;
  GraphBuilder& operator=(const GraphBuilder&) = delete;
  virtual ~GraphBuilder();

  /// The location that new nodes get.
  void set_location(Location location) { location_ = std::move(location); }
  const Location& location() const { return location_; }

  /// Adds any op and returns its results. `declared` is for ops that declare their shape or type.
  /// A parameter takes the next position. Where the region of a reduction or scatter
  /// works in a wider type than its operands have, they are converted first.
  Values add(Op op, Values operands, Attributes attributes = {},
             std::vector<FunctionPtr> regions = {}, std::vector<Shape> declared = {});
  /// For an op with one result.
  Value op(Op op, Values operands, Attributes attributes = {});
  /// Adds a node like `node`, with its location, on other operands.
  Values copy(const Node& node, Values operands);
  /// Adds the nodes of `callee`, with `arguments` for its parameters, and returns its results.
  Values inline_call(const Function& callee, std::span<const Value> arguments);

  /// The next parameter.
  Value parameter(Shape shape);
  Values parameters(std::span<const Shape> shapes);

  /// Ends the function. Nodes that neither a result nor an effect needs are dropped, parameters
  /// aside.
  FunctionPtr finish(Values results);

  // Shorthands. The ones that rearrange return their operand when they would change nothing.
  Value constant(Literal array);
  /// A scalar constant, broadcast.
  Value full(const Shape& shape, double value);
  Value full_like(Value like, double value) { return full(like.shape(), value); }
  Value iota(Shape shape, int64_t axis);
  Value convert(Value x, ElementType type);
  Value bitcast_convert(Value x, ElementType type);
  Value compare(Comparison direction, Value a, Value b, bool total_order = false);
  Value select(Value condition, Value if_true, Value if_false);
  /// Operand axis i becomes result axis `axes[i]`.
  Value broadcast(Value x, Dims dims, Dims axes = {});
  Value reshape(Value x, Dims dims);
  Value transpose(Value x, Dims permutation);
  Value reverse(Value x, Dims axes);
  /// Empty `strides` mean all ones.
  Value slice(Value x, Dims starts, Dims limits, Dims strides = {});
  Value slice_axis(Value x, int64_t axis, int64_t start, int64_t limit);
  /// Empty `interior` means all zeros.
  Value pad(Value x, Value fill, Dims low, Dims high, Dims interior = {});
  Value concatenate(Values pieces, int64_t axis);
  Value dynamic_slice(Value x, const Values& starts, Dims sizes);
  Value dynamic_update_slice(Value x, Value update, const Values& starts);
  /// Reduces with a binary elementwise op.
  Value reduce(Op combiner, Value x, Value initial, Dims axes);
  Value dot(Value lhs, Value rhs, Dims lhs_contracting, Dims rhs_contracting, Dims lhs_batch = {},
            Dims rhs_batch = {});

 protected:
  /// Every node passes through here once it is checked and has its shapes. The base appends it;
  /// a rewriting builder may return other values instead.
  virtual Values insert(std::unique_ptr<Node> node);

 private:
  void require_own(std::span<const Value> values) const;
  void promote_to_region_types(Node& node);

  std::string name_;
  std::vector<std::unique_ptr<Node>> nodes_;
  Values parameters_;
  Location location_;
};

/// The region `(a, b) -> combiner(a, b)` on scalars.
FunctionPtr binary_region(Op combiner, ElementType type);

}  // namespace tenfold
