#include "lower/function.h"

#include <algorithm>
#include <unordered_map>

#include "lower/frame.h"
#include "lower/plan/early_release.h"
#include "lower/plan/tile_size.h"
#include "lower/probes.h"
#include "support/numbers.h"

namespace tenfold::lower {
namespace {

/// Moves all results to their destinations as if at once: one may be where another belongs.
void deliver(const Context& context, const Function& function, std::vector<Storage>& results,
             const std::vector<BufferPtr>& destinations) {
  kernel::Builder& builder = context.builder;
  std::vector<const Buffer*> overwritten;
  for (size_t i = 0; i < results.size(); ++i) {
    if (destinations[i] && destinations[i] != results[i].buffer)
      overwritten.push_back(destinations[i].get());
  }
  std::ranges::sort(overwritten);
  for (size_t i = 0; i < results.size(); ++i) {
    const Value value = function.results[i];
    Storage& result = results[i];
    if (destinations[i] && destinations[i] == result.buffer) continue;
    if (is_tiny(builder.target(), value.shape())) result = result.loaded(builder);
  }
  for (size_t i = 0; i < results.size(); ++i) {
    const Value value = function.results[i];
    Storage& result = results[i];
    if (destinations[i] && destinations[i] == result.buffer) continue;
    if (std::ranges::binary_search(overwritten, result.buffer.get())) {
      BufferPtr aside = context.allocator.allocate(value.shape().byte_size(), value.node->location);
      copy_array(builder, result, aside->pointer);
      result = Storage::in(std::move(aside), value.shape());
    }
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (destinations[i] && destinations[i] != results[i].buffer) {
      copy_array(builder, results[i], destinations[i]->pointer);
    }
  }
}

void emit_alias(Frame& frame, const Node& reshape) {
  Storage storage = frame.bindings().at(reshape.operands[0]);
  storage.dims = reshape.shape().dims();
  storage.strides = row_major_strides(storage.dims);
  frame.bindings().bind(reshape.result(), std::move(storage));
}

std::vector<Succession> find_successions(const Function& function,
                                         const std::vector<Storage>& arguments,
                                         const std::vector<BufferPtr>& destinations) {
  std::unordered_map<const Buffer*, Value> parameters;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].buffer) parameters.emplace(arguments[i].buffer.get(), function.parameters[i]);
  }
  std::vector<Succession> successions;
  for (size_t i = 0; i < destinations.size(); ++i) {
    const auto held = parameters.find(destinations[i].get());
    if (held != parameters.end()) successions.push_back({held->second, function.results[i]});
  }
  return successions;
}

}  // namespace

std::vector<Storage> lower_function(const Context& context, const Function& function,
                                    std::vector<Storage> arguments,
                                    std::vector<BufferPtr> destinations, Allocator* arrays) {
  destinations.resize(function.results.size());
  const std::vector<Stage> stages = plan_stages(function, context.builder.target());
  std::vector<Group> groups = release_early(function, plan_groups(function, stages),
                                            find_successions(function, arguments, destinations));
  for (Group& group : groups)
    fit_tile_to_threads(group, context.host != nullptr ? context.host->threads : 1);
  Frame frame(context, function, groups, destinations,
              arrays != nullptr ? *arrays : context.allocator);
  Bindings& bindings = frame.bindings();

  for (size_t i = 0; i < arguments.size(); ++i) {
    const Value parameter = function.parameters[i];
    if (frame.is_read(parameter)) bindings.bind(parameter, arguments[i].sealed());
  }
  arguments.clear();
  for (const auto& node : function.nodes) {
    if (node->op != Op::Constant) continue;
    bindings.bind(node->result(),
                  Storage::of_constant(context.builder, node->attributes.literal(Attr::Value)));
  }

  Prober prober(context);
  for (const Group& group : groups) {
    prober.before(group);
    const Stage& first = *group.members[0].stage;
    switch (first.kind) {
      case StageKind::Control: emit_control(frame, first); break;
      case StageKind::Alias: emit_alias(frame, first.node()); break;
      default: emit_group(frame, group);
    }
    frame.next_group();
  }

  std::vector<Storage> results;
  for (Value result : function.results) results.push_back(bindings.at(result));
  for (Value result : function.results) bindings.unbind(result);
  prober.before_delivery(function, results, destinations);
  deliver(context, function, results, destinations);
  return results;
}

}  // namespace tenfold::lower
