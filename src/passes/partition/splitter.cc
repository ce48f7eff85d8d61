#include "passes/partition/splitter.h"

#include <algorithm>

#include "ir/op_info.h"
#include "passes/partition/annotations.h"
#include "passes/partition/choose.h"
#include "passes/partition/reshard.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::passes::partition {
namespace {

std::vector<Part> as_parts(const Values& values, const std::vector<Sharding>& shardings) {
  std::vector<Part> parts;
  parts.reserve(values.size());
  for (size_t i = 0; i < values.size(); ++i) parts.push_back({values[i], shardings[i]});
  return parts;
}

bool is_replicated(const Sharding& sharding) {
  return sharding.used().empty();
}

/// The partition that alone runs an op on whole arrays, or -1 if all do.
int64_t placement_of(const Node& node) {
  if (is_host_transfer(node)) return 0;
  if (node.op != Op::CustomCall) return -1;
  const std::string& sharding = node.attributes.text(Attr::Sharding);
  if (!sharding.empty()) return only_device(sharding);
  return has_effects(node) ? 0 : -1;
}

/// With a channel it would join all partitions, but these now hold different parts.
Node among_replicas(Node node) {
  node.attributes.set({Attr::Channel, 0});
  return node;
}

bool joins_replicas(const Node& node) {
  return (node.op == Op::AllGather || node.op == Op::AllReduce || node.op == Op::ReduceScatter) &&
         !node.attributes.flag(Attr::GlobalIds);
}

}  // namespace

Splitter::Splitter(const Context& context, GraphBuilder& builder, const Function& function,
                   bool is_manual)
    : context_(context),
      b_(builder),
      code_(builder, context.mesh, context.replicas),
      function_(function),
      is_manual_(is_manual),
      versions_(function),
      sums_(function) {}

void Splitter::add_nodes(const std::vector<Part>& parameters) {
  for (size_t i = 0; i < parameters.size(); ++i)
    versions_[function_.parameters[i]] = {parameters[i]};
  for (const auto& node : function_.nodes) {
    if (node->op == Op::Parameter) continue;
    b_.set_location(node->location);
    const std::vector<Part> results = add_node(*node);
    for (int i = 0; i < std::ssize(results); ++i) versions_[node->result(i)] = {results[i]};
  }
}

Value Splitter::part(Value value, const Sharding& wanted) {
  if (value.shape().is_token()) return versions_[value].front().value;
  if (value.shape().element_count() == 0)
    return b_.constant(Literal(context_.mesh.tile_shape(value.shape(), wanted)));
  std::vector<Part>& versions = versions_[value];
  auto nearest = std::ranges::find(versions, wanted, &Part::sharding);
  if (nearest != versions.end()) return b_.convert(nearest->value, value.type());
  nearest = std::ranges::min_element(versions, {}, [&](const Part& version) {
    return reshard_cost(context_.mesh, value.shape(), version.sharding, wanted);
  });
  const Value moved = b_.convert(reshard(code_, *nearest, wanted), value.type());
  versions.push_back({moved, wanted});
  return moved;
}

Value Splitter::tile(Value value, const Tiling& tiling) {
  if (const std::optional<Sharding> sharding =
          context_.mesh.exact_sharding_of(tiling, value.dims()))
    return part(value, *sharding);
  return tile_from_whole(code_, part(value, Sharding::replicated(value.rank())), tiling);
}

Part Splitter::from_tile(Value tile, const Tiling& tiling, const Dims& whole) const {
  if (const std::optional<Sharding> sharding = context_.mesh.exact_sharding_of(tiling, whole))
    return {tile, *sharding};
  context_.gatherings.push_back(
      {b_.location(), text("{} is gathered, since its sharding {} is uneven or out of order",
                           tile.shape().with_dims(whole).to_string(), tiling.to_string())});
  return {whole_from_tile(code_, tile, tiling, whole), Sharding::replicated(tile.rank())};
}

Values Splitter::parts(const Values& values, const std::vector<Sharding>& wanted) {
  Values parts;
  parts.reserve(values.size());
  for (size_t i = 0; i < values.size(); ++i) parts.push_back(part(values[i], wanted[i]));
  return parts;
}

std::vector<Sharding> Splitter::preferred(const Values& values) const {
  std::vector<Sharding> shardings;
  shardings.reserve(values.size());
  for (const Value value : values) shardings.push_back(context_.preferences.of(value));
  return shardings;
}

std::vector<Part> Splitter::add_node(const Node& node) {
  const std::vector<Sharding> results = preferred(results_of(node));
  switch (node.op) {
    case Op::ShardingConstraint: return as_parts(parts(node.operands, results), results);
    case Op::OptimizationBarrier:
      return as_parts(b_.copy(node, parts(node.operands, results)), results);
    case Op::While: return add_loop(node);
    case Op::Conditional: return add_branches(node);
    case Op::ManualComputation: return add_manual(node);
    default: return add_op(node);
  }
}

Sharding Splitter::offered(Value operand) const {
  const Sharding& made = as_made(operand);
  const Sharding& wished = context_.preferences.of(operand);
  // Terms are summed on their way here, and can land on any axis for the same price.
  const bool can_scatter = !common(made.unreduced, wished.tiled()).empty();
  // Digits that made way for one op go back, or the next would gather its weights to suit them.
  const bool has_moved = made.axes != wished.axes &&
                         context_.mesh.size(made.tiled()) == context_.mesh.size(wished.tiled());
  return can_scatter || has_moved ? wished : made;
}

std::vector<Part> Splitter::add_op(const Node& node) {
  std::vector<Sharding> operands;
  operands.reserve(node.operands.size());
  for (const Value operand : node.operands) operands.push_back(offered(operand));
  const Split split = choose_split(context_.mesh, node, operands, preferred(results_of(node)));
  if (const std::optional<Part> terms = add_before_summing(node, split)) return {*terms};
  for (size_t i = 0; i < operands.size(); ++i) note_gathering(node, i, split.operands[i]);
  const Values own = parts(node.operands, split.operands);
  if (!is_manual_ && joins_replicas(node))
    return add_local_op(code_, among_replicas(node), split, own);
  if (!std::ranges::all_of(joined(split.operands, split.results), is_replicated))
    return add_local_op(code_, node, split, own);
  return as_parts(add_whole_op(node, own), split.results);
}

std::optional<Part> Splitter::add_before_summing(const Node& node, const Split& split) {
  if (!sums_.can_pass(node)) return std::nullopt;
  Values terms;
  for (size_t i = 0; i < node.operands.size(); ++i) {
    if (as_made(node.operands[i]).axes != split.operands[i].axes) return std::nullopt;
    terms.push_back(versions_[node.operands[i]].front().value);
  }
  Digits& first = versions_[node.operands.front()].front().sharding.unreduced;
  Digits& last = versions_[node.operands.back()].front().sharding.unreduced;
  // A loop's state cannot become wider, so it would round each device's terms on their own.
  if (terms.front().type() == terms.back().type()) {
    if (accumulators_.contains(node.operands.front().node)) first = last;
    if (accumulators_.contains(node.operands.back().node)) last = first;
  }
  if (first.empty() || first != last) return std::nullopt;
  const Sharding sharding = {split.results[0].axes, first};
  const Shape tile = context_.mesh.tile_shape(node.shape(), sharding);
  return Part{add_on_terms(b_, node, terms, tile.dims()), sharding};
}

Values Splitter::add_whole_op(const Node& node, const Values& operands) {
  const int64_t partition = is_manual_ ? -1 : placement_of(node);
  return partition < 0 ? b_.copy(node, operands)
                       : add_on_one_partition(code_, node, operands, partition);
}

void Splitter::note_gathering(const Node& node, size_t operand, const Sharding& wanted) {
  const Value value = node.operands[operand];
  const Mesh& mesh = context_.mesh;
  const Sharding& made = as_made(value);
  if (mesh.size(wanted.tiled()) >= mesh.size(made.tiled())) return;
  const std::string name =
      node.op == Op::CustomCall ? node.attributes.text(Attr::Target) : to_string(node.op);
  context_.gatherings.push_back(
      {node.location, text("{} gathers operand {}, from {} to {}", name, operand,
                           mesh.tile_shape(value.shape(), made).to_string(),
                           mesh.tile_shape(value.shape(), wanted).to_string())});
}

void Splitter::add_as_region() {
  std::vector<Part> parameters;
  for (const Value parameter : function_.parameters) {
    const Sharding& sharding = context_.preferences.of(parameter);
    parameters.push_back(
        {b_.parameter(context_.mesh.tile_shape(parameter.shape(), sharding)), sharding});
  }
  add_nodes(parameters);
}

FunctionPtr Splitter::split_region(const Function& region,
                                   const std::vector<Sharding>& results) const {
  GraphBuilder b(region.name);
  Splitter inner(context_, b, region, is_manual_);
  inner.add_as_region();
  return b.finish(inner.parts(region.results, results));
}

FunctionPtr Splitter::split_body(const Node& loop, std::vector<Sharding>& state) const {
  const Function& body = *loop.regions[1];
  GraphBuilder b(body.name);
  Splitter inner(context_, b, body, is_manual_);
  const DeferredSums condition(*loop.regions[0]);
  for (size_t i = 0; i < state.size(); ++i) {
    if (state[i].unreduced.empty() && inner.sums_.only_accumulates(i, condition))
      inner.accumulators_.insert(body.parameters[i].node);
  }
  inner.add_as_region();
  for (size_t i = 0; i < state.size(); ++i) state[i] = inner.as_made(body.parameters[i]);
  return b.finish(inner.parts(body.results, state));
}

std::vector<Part> Splitter::add_loop(const Node& node) {
  std::vector<Sharding> state = preferred(results_of(node));
  const FunctionPtr condition = split_region(*node.regions[0], {Sharding()});
  const FunctionPtr body = split_body(node, state);
  return as_parts(
      b_.add(Op::While, parts(node.operands, state), node.attributes, {condition, body}), state);
}

std::vector<Part> Splitter::add_branches(const Node& node) {
  const std::vector<Sharding> results = preferred(results_of(node));
  std::vector<Sharding> operands = {Sharding()};
  std::vector<FunctionPtr> branches;
  for (const FunctionPtr& branch : node.regions) {
    operands = joined(std::move(operands), preferred(branch->parameters));
    branches.push_back(split_region(*branch, results));
  }
  return as_parts(
      b_.add(Op::Conditional, parts(node.operands, operands), node.attributes, branches), results);
}

// A device's part of an array is the same inside and outside, so the region is simply inlined.
std::vector<Part> Splitter::add_manual(const Node& node) {
  const ManualRegion region(context_.mesh, node);
  const Function& body = *node.regions[0];
  std::vector<Part> parameters;
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const auto& [tiling, declared] = region.operands[i];
    const Sharding& inner = context_.preferences.of(body.parameters[i]);
    const Value whole = node.operands[i];
    parameters.push_back(
        {declared ? part(whole, region.outside(*declared, inner)) : tile(whole, tiling), inner});
  }
  Splitter inside(context_, b_, body, true);
  inside.add_nodes(parameters);

  b_.set_location(node.location);
  std::vector<Part> results;
  for (size_t i = 0; i < node.shapes.size(); ++i) {
    const auto& [tiling, declared] = region.results[i];
    const Sharding inner = inside.as_made(body.results[i]);
    const Value own = inside.part(body.results[i], inner);
    results.push_back(declared ? Part{own, region.outside(*declared, inner)}
                               : from_tile(own, tiling, node.shapes[i].dims()));
  }
  return results;
}

}  // namespace tenfold::passes::partition
