// Store-to-load forwarding in loops. An update that cannot overwrite its operand copies all of it,
// on every trip. Its readers can instead read the operand, and lay the update over what they get.

#include <algorithm>
#include <ranges>

#include "ir/patterns.h"
#include "passes/arrays.h"
#include "passes/simplify/patches.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

// Each read passes through every update before it, which must not become quadratic.
constexpr int64_t kMostForwardedUpdates = 16;

/// Whether a gather or scatter has one index vector for each member, with the members' axes first.
bool has_one_window_each(const Node& node) {
  const Attributes& attributes = node.attributes;
  const Dims members = sequence(std::ssize(attributes.list(Attr::OperandBatchDims)));
  const Value indices = node.operands[1];
  const int64_t length = std::ssize(attributes.list(Attr::IndexMap));
  const auto is_member_axis = [&](int64_t axis) { return contains(members, axis); };
  return attributes.list(Attr::OperandBatchDims) == members &&
         attributes.list(Attr::IndexBatchDims) == members &&
         std::ranges::none_of(attributes.list(Attr::WindowDims), is_member_axis) &&
         indices.shape().element_count() == product(pick(indices.dims(), members)) * length;
}

/// Whether `reader` reads an array in a way that can see through `update` of it.
bool can_forward(const Node& update, const Node& reader) {
  if (update.op == Op::DynamicUpdateSlice) return reader.op == Op::DynamicSlice;
  if (reader.op != Op::Gather || !has_one_window_each(update) || !has_one_window_each(reader))
    return false;
  // Two such windows are the same or disjoint.
  const Dims sizes = scatter_window_sizes(update);
  const auto agree = [&](Attr key) {
    return update.attributes.list(key) == reader.attributes.list(key);
  };
  return agree(Attr::IndexMap) && agree(Attr::OperandBatchDims) &&
         sizes == reader.attributes.list(Attr::SliceSizes) &&
         product(pick(sizes, update.attributes.list(Attr::IndexMap))) == 1;
}

/// What `gather` reads after `scatter`, given what it reads `before`.
Value gather_through(Rewriter& b, const Node& scatter, const Node& gather, Value before) {
  const Dims& index_map = scatter.attributes.list(Attr::IndexMap);
  const Dims member_axes = scatter.attributes.list(Attr::OperandBatchDims);
  const Dims members = pick(scatter.shape().dims(), member_axes);
  const auto component = [&](const Node& node, int64_t i) {
    const Value vectors = b.reshape(node.operands[1], joined(members, {std::ssize(index_map)}));
    return take(b, vectors, std::ssize(members), i);
  };
  // The gather clamps its index, so it never meets a window that the scatter skips.
  Value hits = b.full(Shape(ElementType::Pred, members), 1);
  for (int64_t i = 0; i < std::ssize(index_map); ++i) {
    const Value read =
        clamped_start(b, component(gather, i), scatter.shape().dim(index_map[i]) - 1);
    const Value written = b.convert(component(scatter, i), ElementType::S64);
    hits = b.op(Op::And, {hits, b.compare(Comparison::Eq, read, written)});
  }
  const Dims& dims = before.dims();
  const Value updates = b.reshape(scatter.operands[2], dims);
  const Value after = apply_elementwise(b, *scatter.regions[0], {before, updates}, dims)[0];
  return b.select(b.broadcast(hits, dims, member_axes), after, before);
}

bool is_forwardable(const Node& node) {
  return is_small_update(node) && is_worth_patching(node.shape());
}

/// Whether something reads an older version of the array at a place that depends on `update`.
bool is_overtaken(const Function& body, const Node& update) {
  Values older = {update.operands[0]};
  while (is_forwardable(*older.back().node) && std::ssize(older) < kMostForwardedUpdates)
    older.push_back(older.back().node->operands[0]);
  std::vector<bool> depends(body.nodes.size());
  depends[update.id] = true;
  for (const auto& node : body.nodes | std::views::drop(update.id + 1)) {
    depends[node->id] =
        std::ranges::any_of(node->operands, [&](Value x) { return depends[x.node->id]; });
    const bool is_read = node->op == Op::DynamicSlice || node->op == Op::Gather;
    if (is_read && depends[node->id] && std::ranges::count(older, node->operands[0]) > 0)
      return true;
  }
  return false;
}

/// By node: the updates that are only read, so need not be built, or that would have to copy.
std::vector<bool> find_forwarded(const Function& body) {
  const auto is_candidate = [](const auto& node) { return is_forwardable(*node); };
  std::vector<bool> forwarded(body.nodes.size());
  if (std::ranges::count_if(body.nodes, is_candidate) > 4 * kMostForwardedUpdates) return forwarded;

  std::vector<bool> is_needed(body.nodes.size());
  for (Value result : body.results) is_needed[result.node->id] = true;
  // The reads that reach each update, directly or through later ones that are not built.
  std::vector<std::vector<const Node*>> readers(body.nodes.size());
  int64_t count = 0;
  for (const auto& node : std::views::reverse(body.nodes)) {
    const auto sees_through = [&](const Node* reader) { return can_forward(*node, *reader); };
    std::vector<const Node*> passed_on = {node.get()};
    bool is_built = true;
    if (is_candidate(node)) {
      const std::vector<const Node*>& own = readers[node->id];
      is_built = is_needed[node->id] || !std::ranges::all_of(own, sees_through);
      forwarded[node->id] = count < kMostForwardedUpdates &&
                            std::ranges::any_of(own, sees_through) &&
                            (!is_built || is_overtaken(body, *node));
      if (forwarded[node->id]) {
        ++count;
        passed_on = is_built ? joined(passed_on, own) : own;
      }
    }
    for (size_t i = 0; i < node->operands.size(); ++i) {
      const Node& operand = *node->operands[i].node;
      if (i > 0) {
        is_needed[operand.id] = true;
      } else if (is_forwardable(operand)) {
        readers[operand.id].insert(readers[operand.id].end(), passed_on.begin(), passed_on.end());
      }
    }
  }
  return forwarded;
}

/// The forwarded updates that `node` reads through, from the last to the first.
std::vector<const Node*> updates_before(const Node& node, const std::vector<bool>& forwarded) {
  std::vector<const Node*> updates;
  for (const Node* next = &node; !next->operands.empty(); updates.push_back(next)) {
    next = next->operands[0].node;
    if (!forwarded[next->id] || !can_forward(*next, node)) break;
  }
  return updates;
}

Values build_forwarding(Rewriter& b, const Function& body, const std::vector<bool>& forwarded,
                        const Values& state) {
  ValueMap copies = bind_parameters(body, state);
  const auto on_copies = [&](Node node) {
    node.operands = look_up(copies, node.operands);
    return node;
  };
  for (const auto& node : body.nodes) {
    if (node->op == Op::Parameter) continue;
    Values operands = look_up(copies, node->operands);
    const std::vector<const Node*> updates = updates_before(*node, forwarded);
    if (!updates.empty()) operands[0] = *copies[updates.back()->operands[0]];
    Values results = b.copy(*node, operands);
    for (const Node* update : std::views::reverse(updates)) {
      const auto through = node->op == Op::Gather ? gather_through : slice_through;
      results[0] = through(b, on_copies(*update), on_copies(*node), results[0]);
    }
    bind_results(copies, *node, results);
  }
  return look_up(copies, body.results);
}

}  // namespace

Replacement forward_updates(Rewriter& b, const Node& loop) {
  const Function& old = *loop.regions[1];
  const std::vector<bool> forwarded = find_forwarded(old);
  if (std::ranges::count(forwarded, true) == 0) return {};
  const FunctionPtr body =
      b.region(old.name, shapes_of(loop.operands), [&](Rewriter& inner, const Values& state) {
        return build_forwarding(inner, old, forwarded, state);
      });
  return b.add(Op::While, loop.operands, loop.attributes, {loop.regions[0], body});
}

}  // namespace tenfold::passes
