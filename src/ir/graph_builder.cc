#include "ir/graph_builder.h"

#include <algorithm>
#include <utility>

#include "ir/element_type.h"
#include "ir/limits.h"
#include "ir/op_info.h"
#include "ir/verifier.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold {
namespace {

int64_t leaf_count(const Shape& shape) {
  int64_t count = shape.is_tuple() ? 0 : 1;
  for (const Shape& element : shape.tuple_elements()) count += leaf_count(element);
  return count;
}

bool is_promotable(ElementType from, ElementType to) {
  const bool same_family = info(from).kind == info(to).kind || (is_integer(from) && is_integer(to));
  return same_family && info(from).bits <= info(to).bits;
}

/// Gives new nodes another location until the end of the scope.
class LocationScope {
 public:
  LocationScope(Location& current, const Location& location) : current_(current), saved_(current) {
    if (location.file || location.scope) current = location;
  }
  ~LocationScope() { current_ = std::move(saved_); }

 private:
  Location& current_;
  Location saved_;
};

}  // namespace

std::vector<Shape> shapes_of(std::span<const Value> values) {
  std::vector<Shape> shapes;
  shapes.reserve(values.size());
  for (Value value : values) shapes.push_back(value.shape());
  return shapes;
}

Values results_of(const Node& node) {
  Values results(node.shapes.size());
  for (int i = 0; i < std::ssize(results); ++i) results[i] = node.result(i);
  return results;
}

Bundle Bundle::tuple(std::span<const Bundle> elements) {
  std::vector<Shape> shapes;
  Values leaves;
  for (const Bundle& element : elements) {
    shapes.push_back(element.shape);
    leaves.insert(leaves.end(), element.leaves.begin(), element.leaves.end());
  }
  return {Shape::tuple(std::move(shapes)), std::move(leaves)};
}

Bundle Bundle::element(int64_t index, const Location& location) const {
  if (!shape.is_tuple()) {
    fail(Code::InvalidArgument, location,
         "get-tuple-element: the operand is {}, but must be a tuple", shape.to_string());
  }
  const std::vector<Shape>& elements = shape.tuple_elements();
  if (index < 0 || index >= std::ssize(elements)) {
    fail(Code::InvalidArgument, location,
         "get-tuple-element: index {} is out of range for {}, which has {} elements", index,
         shape.to_string(), elements.size());
  }
  auto first = leaves.begin();
  for (int64_t i = 0; i < index; ++i) first += leaf_count(elements[i]);
  return {elements[index], Values(first, first + leaf_count(elements[index]))};
}

GraphBuilder::GraphBuilder(std::string name) : name_(std::move(name)) {}

GraphBuilder::~GraphBuilder() = default;

Values GraphBuilder::add(Op op, Values operands, Attributes attributes,
                         std::vector<FunctionPtr> regions, std::vector<Shape> declared) {
  require_own(operands);
  if (op == Op::Parameter) attributes.set({Attr::Index, parameters_.size()});
  auto node = std::make_unique<Node>(Node{op, std::move(operands), std::move(attributes),
                                          std::move(regions), std::move(declared), location_});
  promote_to_region_types(*node);
  node->shapes = infer_shapes(*node);
  Values results = insert(std::move(node));
  if (op == Op::Parameter) parameters_.push_back(results[0]);
  return results;
}

void GraphBuilder::require_own(std::span<const Value> values) const {
  for (Value value : values) {
    TENFOLD_ASSERT(value && value.index < std::ssize(value.node->shapes));
    TENFOLD_ASSERT(value.node->id < std::ssize(nodes_) &&
                   nodes_[value.node->id].get() == value.node);
  }
}

// Converting here means that every layer above sees operands of exactly the region's types.
void GraphBuilder::promote_to_region_types(Node& node) {
  const bool is_collective = node.op == Op::AllReduce || node.op == Op::ReduceScatter;
  if (!is_collective && node.op != Op::Reduce && node.op != Op::ReduceWindow &&
      node.op != Op::Scatter) {
    return;
  }
  const size_t count = node.operands.size() / (is_collective ? 1 : 2);
  if (node.regions.size() != 1 || node.regions[0]->results.size() != count) return;
  const size_t second_half = node.operands.size() - count;
  for (size_t i = 0; i < count; ++i) {
    const ElementType type = node.regions[0]->results[i].type();
    for (Value* operand : {&node.operands[i], &node.operands[second_half + i]}) {
      if (is_promotable(operand->type(), type)) *operand = convert(*operand, type);
    }
  }
}

Values GraphBuilder::insert(std::unique_ptr<Node> node) {
  if (std::ssize(nodes_) == kMaxOps) {
    fail(Code::ResourceExhausted, node->location,
         "a function may have at most {} operations, but {} has more", kMaxOps, name_);
  }
  node->id = static_cast<int>(nodes_.size());
  nodes_.push_back(std::move(node));
  return results_of(*nodes_.back());
}

Value GraphBuilder::op(Op op, Values operands, Attributes attributes) {
  const Values results = add(op, std::move(operands), std::move(attributes));
  TENFOLD_ASSERT(results.size() == 1);
  return results[0];
}

Values GraphBuilder::copy(const Node& node, Values operands) {
  const LocationScope scope(location_, node.location);
  return add(node.op, std::move(operands), node.attributes, node.regions, node.shapes);
}

Values GraphBuilder::inline_call(const Function& callee, std::span<const Value> arguments) {
  TENFOLD_ASSERT(arguments.size() == callee.parameters.size());
  std::vector<Values> copies(callee.nodes.size());
  const auto copies_of = [&](const Values& originals) {
    Values values;
    values.reserve(originals.size());
    for (Value original : originals) values.push_back(copies[original.node->id][original.index]);
    return values;
  };
  for (const auto& node : callee.nodes) {
    if (node->op == Op::Parameter) {
      copies[node->id] = {arguments[node->attributes.integer(Attr::Index)]};
    } else {
      copies[node->id] = copy(*node, copies_of(node->operands));
    }
  }
  return copies_of(callee.results);
}

Value GraphBuilder::parameter(Shape shape) {
  return add(Op::Parameter, {}, {}, {}, {std::move(shape)})[0];
}

Values GraphBuilder::parameters(std::span<const Shape> shapes) {
  Values values;
  values.reserve(shapes.size());
  for (const Shape& shape : shapes) values.push_back(parameter(shape));
  return values;
}

FunctionPtr GraphBuilder::finish(Values results) {
  require_own(results);
  std::vector<bool> needed(nodes_.size());
  for (Value result : results) needed[result.node->id] = true;
  for (size_t id = nodes_.size(); id-- > 0;) {
    const Node& node = *nodes_[id];
    if (node.op == Op::Parameter || has_effects(node)) needed[id] = true;
    if (!needed[id]) continue;
    for (Value operand : node.operands) needed[operand.node->id] = true;
  }

  auto function = std::make_shared<Function>();
  function->name = name_;
  function->parameters = std::exchange(parameters_, {});
  function->results = std::move(results);
  for (std::unique_ptr<Node>& node : nodes_) {
    if (!needed[node->id]) continue;
    node->id = static_cast<int>(function->nodes.size());
    function->has_effects = function->has_effects || has_effects(*node);
    for (const FunctionPtr& region : node->regions) {
      function->region_depth = std::max(function->region_depth, region->region_depth + 1);
    }
    function->nodes.push_back(std::move(node));
  }
  nodes_.clear();
  return function;
}

Value GraphBuilder::constant(Literal array) {
  Attributes attributes;
  attributes.set({Attr::Value, std::move(array)});
  return op(Op::Constant, {}, std::move(attributes));
}

Value GraphBuilder::full(const Shape& shape, double value) {
  return broadcast(constant(Literal::full(Shape::scalar(shape.type()), value)), shape.dims());
}

Value GraphBuilder::iota(Shape shape, int64_t axis) {
  return add(Op::Iota, {}, {{Attr::Axis, axis}}, {}, {std::move(shape)})[0];
}

Value GraphBuilder::convert(Value x, ElementType type) {
  if (x.type() == type) return x;
  return add(Op::Convert, {x}, {}, {}, {Shape::scalar(type)})[0];
}

Value GraphBuilder::bitcast_convert(Value x, ElementType type) {
  if (x.type() == type) return x;
  return add(Op::BitcastConvert, {x}, {}, {}, {Shape::scalar(type)})[0];
}

Value GraphBuilder::compare(Comparison direction, Value a, Value b, bool total_order) {
  return op(Op::Compare, {a, b}, {{Attr::Direction, direction}, {Attr::TotalOrder, total_order}});
}

Value GraphBuilder::select(Value condition, Value if_true, Value if_false) {
  return op(Op::Select, {condition, if_true, if_false});
}

Value GraphBuilder::broadcast(Value x, Dims dims, Dims axes) {
  if (dims == x.dims() && axes == sequence(x.rank())) return x;
  return add(Op::Broadcast, {x}, {{Attr::Dimensions, std::move(axes)}}, {},
             {x.shape().with_dims(std::move(dims))})[0];
}

Value GraphBuilder::reshape(Value x, Dims dims) {
  if (dims == x.dims()) return x;
  return add(Op::Reshape, {x}, {}, {}, {x.shape().with_dims(std::move(dims))})[0];
}

Value GraphBuilder::transpose(Value x, Dims permutation) {
  if (permutation == sequence(x.rank())) return x;
  return op(Op::Transpose, {x}, {{Attr::Dimensions, std::move(permutation)}});
}

Value GraphBuilder::reverse(Value x, Dims axes) {
  if (axes.empty()) return x;
  return op(Op::Reverse, {x}, {{Attr::Dimensions, std::move(axes)}});
}

Value GraphBuilder::slice(Value x, Dims starts, Dims limits, Dims strides) {
  const Dims ones(x.rank(), 1);
  if (strides.empty()) strides = ones;
  if (starts == Dims(x.rank(), 0) && limits == x.dims() && strides == ones) return x;
  return op(Op::Slice, {x},
            {{Attr::Starts, std::move(starts)},
             {Attr::Limits, std::move(limits)},
             {Attr::Strides, std::move(strides)}});
}

Value GraphBuilder::slice_axis(Value x, int64_t axis, int64_t start, int64_t limit) {
  TENFOLD_ASSERT(axis >= 0 && axis < x.rank());
  Dims starts(x.rank(), 0);
  Dims limits = x.dims();
  starts[axis] = start;
  limits[axis] = limit;
  return slice(x, std::move(starts), std::move(limits));
}

Value GraphBuilder::pad(Value x, Value fill, Dims low, Dims high, Dims interior) {
  const Dims zeros(x.rank(), 0);
  if (interior.empty()) interior = zeros;
  if (low == zeros && high == zeros && interior == zeros) return x;
  return op(Op::Pad, {x, fill},
            {{Attr::PadLow, std::move(low)},
             {Attr::PadHigh, std::move(high)},
             {Attr::PadInterior, std::move(interior)}});
}

Value GraphBuilder::concatenate(Values pieces, int64_t axis) {
  if (pieces.size() == 1 && axis >= 0 && axis < pieces[0].rank()) return pieces[0];
  return op(Op::Concatenate, std::move(pieces), {{Attr::Axis, axis}});
}

Value GraphBuilder::dynamic_slice(Value x, const Values& starts, Dims sizes) {
  if (sizes == x.dims() && starts.size() == sizes.size()) return x;
  return op(Op::DynamicSlice, joined({x}, starts), {{Attr::SliceSizes, std::move(sizes)}});
}

Value GraphBuilder::dynamic_update_slice(Value x, Value update, const Values& starts) {
  return op(Op::DynamicUpdateSlice, joined({x, update}, starts));
}

Value GraphBuilder::reduce(Op combiner, Value x, Value initial, Dims axes) {
  return add(Op::Reduce, {x, initial}, {{Attr::Dimensions, std::move(axes)}},
             {binary_region(combiner, initial.type())})[0];
}

Value GraphBuilder::dot(Value lhs, Value rhs, Dims lhs_contracting, Dims rhs_contracting,
                        Dims lhs_batch, Dims rhs_batch) {
  return op(Op::Dot, {lhs, rhs},
            {{Attr::LhsContracting, std::move(lhs_contracting)},
             {Attr::RhsContracting, std::move(rhs_contracting)},
             {Attr::LhsBatch, std::move(lhs_batch)},
             {Attr::RhsBatch, std::move(rhs_batch)}});
}

FunctionPtr binary_region(Op combiner, ElementType type) {
  GraphBuilder builder(text("{}_{}", info(combiner).name, info(type).name));
  const Value a = builder.parameter(Shape::scalar(type));
  const Value b = builder.parameter(Shape::scalar(type));
  return builder.finish({builder.op(combiner, {a, b})});
}

}  // namespace tenfold
