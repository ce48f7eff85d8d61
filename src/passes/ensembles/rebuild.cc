// Builds each op of a loop again, on arrays whose member axis is cut to a tile and stands last. Any
// op can do that between transposes, which fuse. The ops that would then store their results in the
// old order have a form of their own.

#include "passes/ensembles/rebuild.h"

#include <algorithm>

#include "passes/arrays.h"
#include "passes/ensembles/captures.h"
#include "passes/rules.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

constexpr Rule kSlicingRules[] = {{"compute-slices-in-loop", Op::While, compute_slices_in_loop}};

/// The axes in order, but with `axis` last. -1 moves none.
Dims with_last(int64_t rank, int64_t axis) {
  return axis < 0 ? sequence(rank) : joined(other_axes(rank, Dims{axis}), {axis});
}

Dims sorted(Dims values) {
  std::ranges::sort(values);
  return values;
}

/// What all the regions of one loop share.
struct Change {
  const LoopAxes& axes;
  const Rearrangement& how;

  int64_t member_axis(Value old) const { return axes.axis_in(how.axes, old); }
  int64_t moved_axis(Value old) const { return how.moves_last ? member_axis(old) : -1; }
  /// For each new axis, the old one.
  Dims order(Value old) const { return with_last(old.rank(), moved_axis(old)); }

  /// In the old order.
  Dims tile_dims(Value old) const {
    Dims dims = old.dims();
    if (const int64_t axis = member_axis(old); axis >= 0 && how.tile > 0) dims[axis] = how.tile;
    return dims;
  }
  Shape shape(Value old) const {
    return old.rank() == 0 ? old.shape() : old.shape().with_dims(pick(tile_dims(old), order(old)));
  }

  /// The tile of `whole` that begins at the member `start`, rearranged as `old` is.
  Value tile_of(GraphBuilder& b, Value whole, Value start, Value old) const {
    Values starts(whole.rank(), b.full(start.shape(), 0));
    starts[member_axis(old)] = start;
    return b.transpose(b.dynamic_slice(whole, starts, tile_dims(old)), order(old));
  }
};

/// Rebuilds one function. In a tile, every region has one more parameter, the tile's first member.
class RegionBuilder {
 public:
  RegionBuilder(const Change& change, Rewriter& b, const Function& function,
                const Values& arguments)
      : change_(change),
        b_(b),
        function_(function),
        start_(change.how.tile > 0 ? arguments.back() : Value()),
        built_(bind_parameters(
            function, {arguments.begin(), arguments.begin() + std::ssize(function.parameters)})) {}

  /// Gives each result the order of the value in the same position of `like`.
  Values build(const Values& like, const BatchedExit* exit = nullptr) {
    for (const auto& node : function_.nodes) {
      if (node->op == Op::Parameter || (exit != nullptr && exit->reduction.contains(node.get())))
        continue;
      b_.set_location(node->location);
      bind_results(built_, *node, build(*node));
    }
    if (exit != nullptr) return {any_true(b_, built(exit->active))};
    Values results;
    for (size_t i = 0; i < like.size(); ++i)
      results.push_back(in_order(function_.results[i], change_.order(like[i])));
    return results;
  }

  /// The condition and the body for `state`, which in a tile ends with its first member.
  static std::vector<FunctionPtr> loop_regions(const Change& change, Rewriter& b, const Node& loop,
                                               const Values& state) {
    const Function& condition = *loop.regions[0];
    const Function& body = *loop.regions[1];
    const auto goes_on = [&](Rewriter& inner, const Values& x) {
      return RegionBuilder(change, inner, condition, x)
          .build(condition.results, change.axes.exit_of(loop));
    };
    const auto trip = [&](Rewriter& inner, const Values& x) {
      const Values next = RegionBuilder(change, inner, body, x).build(body.parameters);
      return change.how.tile > 0 ? joined(next, {x.back()}) : next;
    };
    return {b.region(condition.name, shapes_of(state), goes_on),
            b.region(body.name, shapes_of(state), trip)};
  }

  /// `start` is null outside a tile.
  static Values add_loop(const Change& change, Rewriter& b, const Node& loop, Values state,
                         Value start) {
    if (start) state.push_back(start);
    Values results = b.add(Op::While, state, {}, loop_regions(change, b, loop, state));
    results.resize(loop.shapes.size());
    return results;
  }

 private:
  Value built(Value old) const { return built_[old].value(); }

  Value in_order(Value old, const Dims& order) {
    if (old.rank() == 0) return built(old);
    return b_.transpose(built(old), pick(inverse_permutation(change_.order(old)), order));
  }
  Value in_old_order(Value old) { return in_order(old, sequence(old.rank())); }

  /// For an array in the old order of `old`.
  Value rearranged(Value x, Value old) {
    return old.rank() == 0 ? x : b_.transpose(x, change_.order(old));
  }

  Values build(const Node& node) {
    const auto is_member = [&](Value x) { return change_.member_axis(x) >= 0; };
    const bool has_members =
        std::ranges::any_of(joined(node.operands, results_of(node)), is_member);
    switch (node.op) {
      case Op::While: return add_loop(change_, b_, node, look_up(built_, node.operands), start_);
      case Op::Conditional: return conditional(node);
      case Op::OptimizationBarrier: return b_.add(node.op, look_up(built_, node.operands));
      default: break;
    }
    if (!has_members) return b_.copy(node, look_up(built_, node.operands));
    if (node.operands.empty() && start_)
      return {change_.tile_of(b_, b_.copy(node, {})[0], start_, node.result())};
    if (change_.how.moves_last && !node.shapes.empty() && is_member(node.result())) {
      if (Values results = with_members_last(node); !results.empty()) return results;
    }
    return between_transposes(node);
  }

  /// Empty if the op has no such form.
  Values with_members_last(const Node& node) {
    if (has_trait(node.op, kElementwise)) return with_permuted_axes(node);
    switch (node.op) {
      case Op::BitcastConvert:
      case Op::Concatenate:
      case Op::DynamicSlice:
      case Op::DynamicUpdateSlice:
      case Op::Pad:
      case Op::Reverse:
      case Op::Scan:
      case Op::Slice: return with_permuted_axes(node);
      case Op::Dot: return {dot(node)};
      case Op::Gather: return {gather(node)};
      case Op::Reduce: return reduce(node);
      case Op::Reshape: return reshape(node);
      case Op::Scatter: return scatter(node);
      default: return {};
    }
  }

  /// The node's attributes, with the sizes of a tile.
  Attributes resized(const Node& node) const {
    Attributes attributes = node.attributes;
    const int64_t axis =
        start_ && !node.operands.empty() ? change_.member_axis(node.operands[0]) : -1;
    for (const Attr key : {Attr::Limits, Attr::SliceSizes}) {
      Dims sizes = attributes.list(key);
      if (axis < 0 || sizes.empty()) continue;
      sizes[axis] = std::min(sizes[axis], change_.how.tile);
      attributes.set({key, std::move(sizes)});
    }
    return attributes;
  }

  std::vector<Shape> shapes(const Node& node) const {
    std::vector<Shape> result;
    for (Value old : results_of(node)) result.push_back(change_.shape(old));
    return result;
  }

  Values between_transposes(const Node& node) {
    Values operands;
    for (Value operand : node.operands) operands.push_back(in_old_order(operand));
    std::vector<Shape> declared;
    for (Value old : results_of(node))
      declared.push_back(old.rank() == 0 ? old.shape()
                                         : old.shape().with_dims(change_.tile_dims(old)));
    Values results = b_.add(node.op, operands, resized(node), node.regions, declared);
    for (int i = 0; i < std::ssize(results); ++i)
      results[i] = rearranged(results[i], node.result(i));
    return results;
  }

  /// For an op whose arrays all have the same axes.
  Values with_permuted_axes(const Node& node) {
    const Dims order = change_.order(node.result());
    const Dims places = inverse_permutation(order);
    Attributes attributes = resized(node);
    for (const Attr key : {Attr::Starts, Attr::Limits, Attr::Strides, Attr::SliceSizes,
                           Attr::PadLow, Attr::PadHigh, Attr::PadInterior}) {
      if (!attributes.list(key).empty()) attributes.set({key, pick(attributes.list(key), order)});
    }
    if (node.op == Op::Reverse)
      attributes.set({Attr::Dimensions, pick(places, attributes.list(Attr::Dimensions))});
    if (node.op == Op::Concatenate || node.op == Op::Scan)
      attributes.set({Attr::Axis, places[attributes.integer(Attr::Axis)]});
    Values operands;
    for (Value operand : node.operands) operands.push_back(in_order(operand, order));
    if (node.op == Op::DynamicSlice || node.op == Op::DynamicUpdateSlice) {
      const auto first_start = operands.end() - std::ssize(order);
      std::ranges::copy(pick(Values(first_start, operands.end()), order), first_start);
    }
    return b_.add(node.op, operands, attributes, node.regions, shapes(node));
  }

  Values reshape(const Node& node) {
    const Value x = node.operands[0];
    const int64_t axis = change_.member_axis(x);
    if (axis < 0 ||
        reshaped_axis(x.dims(), axis, node.shape().dims()) != change_.member_axis(node.result()))
      return {};
    return {b_.reshape(built(x), change_.shape(node.result()).dims())};
  }

  Values reduce(const Node& node) {
    const Dims order = change_.order(node.operands[0]);
    Values operands;
    for (Value operand : node.operands) operands.push_back(in_order(operand, order));
    const Dims reduced = pick(inverse_permutation(order), node.attributes.list(Attr::Dimensions));
    return b_.add(Op::Reduce, operands, {{Attr::Dimensions, reduced}}, node.regions);
  }

  /// A dot's batch must come first, so it becomes elementwise products and their sum.
  Value dot(const Node& node) {
    const Shape shape = change_.shape(node.result());
    const Dims terms = reduced_dims(node);
    const Dims places = inverse_permutation(change_.order(node.result()));
    const int64_t first = std::ssize(terms);
    Values sides;
    int64_t next_free = std::ssize(node.attributes.list(Attr::LhsBatch));
    for (const bool is_lhs : {true, false}) {
      const Value x = node.operands[is_lhs ? 0 : 1];
      const Dims& batch = node.attributes.list(is_lhs ? Attr::LhsBatch : Attr::RhsBatch);
      const Dims& summed =
          node.attributes.list(is_lhs ? Attr::LhsContracting : Attr::RhsContracting);
      Dims axes(x.rank());
      for (int64_t axis = 0; axis < x.rank(); ++axis) {
        const int64_t in_batch = position_of(batch, axis);
        axes[axis] = contains(summed, axis)
                         ? position_of(summed, axis)
                         : first + places[in_batch >= 0 ? in_batch : next_free++];
      }
      sides.push_back(b_.broadcast(in_old_order(x), joined(terms, shape.dims()), axes));
    }
    if (product(terms) > kUnrolledDotTerms) {
      return b_.reduce(Op::Add, b_.op(Op::Multiply, sides), b_.full(Shape::scalar(shape.type()), 0),
                       sequence(first));
    }
    const bool fuses = change_.how.fuse_multiply_add &&
                       (shape.type() == ElementType::F32 || shape.type() == ElementType::F64);
    Value total = b_.full(shape, 0);
    const Dims strides = row_major_strides(terms);
    for (int64_t term = 0; term < product(terms); ++term) {
      Values factors = sides;
      for (Value& factor : factors) {
        for (int64_t axis = 0; axis < first; ++axis)
          factor = take(b_, factor, 0, term / strides[axis] % terms[axis]);
      }
      total = fuses ? b_.op(Op::MultiplyAdd, joined(factors, {total}))
                    : b_.op(Op::Add, {b_.op(Op::Multiply, factors), total});
    }
    return total;
  }

  /// With the windows first, members that come from the indices are last.
  Value gather(const Node& node) {
    const Dims& windows = node.attributes.list(Attr::WindowDims);
    const int64_t rank = node.shape().rank();
    if (contains(windows, change_.member_axis(node.result()))) return between_transposes(node)[0];
    Attributes attributes = resized(node);
    attributes.set({Attr::WindowDims, sequence(std::ssize(windows))});
    const Value x = b_.op(
        Op::Gather, {in_old_order(node.operands[0]), in_old_order(node.operands[1])}, attributes);
    const Dims order = joined(windows, other_axes(rank, windows));
    return b_.transpose(x, pick(inverse_permutation(order), change_.order(node.result())));
  }

  /// It must update its operands as they are stored.
  Values scatter(const Node& node) {
    const size_t count = node.shapes.size();
    const Dims order = change_.order(node.result());
    const Dims places = inverse_permutation(order);
    const auto list = [&](Attr key) -> const Dims& { return node.attributes.list(key); };
    // If the members are an axis of the windows, they become the last one in the updates too.
    const Dims window_axes =
        other_axes(std::ssize(order), list(Attr::CollapsedDims), list(Attr::OperandBatchDims));
    const int64_t window = position_of(window_axes, order.back());
    const Dims update_order =
        with_last(node.operands.back().rank(), window < 0 ? -1 : list(Attr::WindowDims)[window]);

    Attributes attributes = node.attributes;
    attributes.set({Attr::WindowDims,
                    sorted(pick(inverse_permutation(update_order), list(Attr::WindowDims)))});
    attributes.set({Attr::CollapsedDims, sorted(pick(places, list(Attr::CollapsedDims)))});
    attributes.set({Attr::IndexMap, pick(places, list(Attr::IndexMap))});
    const Dims& batch = list(Attr::OperandBatchDims);
    const Dims batch_order = with_last(std::ssize(batch), position_of(batch, order.back()));
    attributes.set({Attr::OperandBatchDims, pick(places, pick(batch, batch_order))});
    attributes.set({Attr::IndexBatchDims, pick(list(Attr::IndexBatchDims), batch_order)});
    Values operands;
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const Value x = node.operands[i];
      operands.push_back(i == count ? in_old_order(x)
                                    : in_order(x, i < count ? order : update_order));
    }
    return b_.add(Op::Scatter, operands, attributes, node.regions);
  }

  Values conditional(const Node& node) {
    Values operands = {built(node.operands[0])};
    std::vector<FunctionPtr> branches;
    for (const Values& given : branch_arguments(node)) {
      const Function& branch = *node.regions[branches.size()];
      Values arguments = look_up(built_, given);
      if (start_) arguments.push_back(start_);
      branches.push_back(
          b_.region(branch.name, shapes_of(arguments), [&](Rewriter& inner, const Values& x) {
            return RegionBuilder(change_, inner, branch, x).build(results_of(node));
          }));
      operands = joined(std::move(operands), arguments);
    }
    return b_.add(Op::Conditional, operands, {}, branches);
  }

  const Change& change_;
  Rewriter& b_;
  const Function& function_;
  Value start_;
  ValueMap built_;
};

Values add_tiles(GraphBuilder& b, Rewriter& regions, const Change& change, const Values& operands,
                 const Dims& wanted, FunctionRef<FunctionPtr(const FunctionPtr&)> finish) {
  const Node& loop = change.axes.loop();
  const Values& state = loop.regions[1]->parameters;
  const Captures captures(operands);
  const Values& sources = captures.sources();
  const Shape index = Shape::scalar(ElementType::S64);
  int64_t members = 0;
  Dims member_axes;
  const FunctionPtr tile = regions.region(
      "tile", joined({index}, shapes_of(sources)), [&](Rewriter& inner, const Values& given) {
        Values parts = captures.inside(inner, {given.begin() + 1, given.end()});
        for (size_t i = 0; i < state.size(); ++i) {
          Value& part = parts[i];
          const int64_t axis = change.member_axis(state[i]);
          if (axis < 0) continue;
          members = part.dims()[axis];
          part = change.tile_of(inner, part, given[0], state[i]);
        }
        Values results =
            pick(RegionBuilder::add_loop(change, inner, loop, parts, given[0]), wanted);
        for (size_t i = 0; i < wanted.size(); ++i) {
          const int64_t axis = change.member_axis(state[wanted[i]]);
          member_axes.push_back(axis);
          if (axis >= 0 && !change.how.moves_last)
            results[i] = inner.transpose(results[i], with_last(results[i].rank(), axis));
        }
        return results;
      });
  return b.add(
      Op::Tiles, sources,
      {{Attr::Count, members}, {Attr::TileSize, change.how.tile}, {Attr::Dimensions, member_axes}},
      {finish(tile)});
}

}  // namespace

Values rebuild_rearranged(GraphBuilder& b, const LoopAxes& axes, const Rearrangement& how,
                          const Values& operands, const Dims& wanted,
                          FunctionRef<FunctionPtr(const FunctionPtr&)> finish) {
  // Only the new regions are simplified, and only by rules that keep every bit.
  PassRun run({.name = "rearrange",
               .simplifications = {view_rules(), slice_rules(), elementwise_rules(),
                                   indexing_rules(), folding_rules(), kSlicingRules}});
  Rewriter regions(run, "regions");
  regions.set_location(b.location());
  const Change change{axes, how};
  if (how.tile > 0) return add_tiles(b, regions, change, operands, wanted, finish);
  const Values& old = axes.loop().regions[1]->parameters;
  Values state = operands;
  for (size_t i = 0; i < old.size(); ++i) {
    if (change.moved_axis(old[i]) >= 0) state[i] = b.transpose(state[i], change.order(old[i]));
  }
  const std::vector<FunctionPtr> parts =
      RegionBuilder::loop_regions(change, regions, axes.loop(), state);
  state = b.add(Op::While, state, {}, {finish(parts[0]), finish(parts[1])});
  for (size_t i = 0; i < old.size(); ++i) {
    if (change.moved_axis(old[i]) >= 0)
      state[i] = b.transpose(state[i], inverse_permutation(change.order(old[i])));
  }
  return pick(state, wanted);
}

}  // namespace tenfold::passes
