#include "passes/precompute.h"

#include <algorithm>
#include <limits>
#include <map>
#include <optional>

#include "ir/cost.h"
#include "passes/arrays.h"
#include "passes/invariants.h"
#include "passes/replace.h"
#include "passes/simplify/loops.h"

namespace tenfold::passes {
namespace {

// Work is counted in elements of a cheap elementwise op. The least is worth compiling a second
// function, and the most takes about a second.
constexpr double kLeastWork = 1 << 14;
constexpr double kMostWork = 1 << 30;
constexpr double kNever = std::numeric_limits<double>::infinity();
constexpr double kCostlyWork = 8;
constexpr double kOperationWork = 1.0 / 64;

double work_of_op(const Node& node) {
  if (is_free(node)) return 0;
  Shape largest = node.shape();
  for (Value operand : node.operands) {
    if (operand.shape().element_count() > largest.element_count()) largest = operand.shape();
  }
  const auto elements = static_cast<double>(largest.element_count());
  if (has_trait(node.op, kCostly)) return elements * kCostlyWork;
  // A pure call is a factorisation.
  const bool is_call = node.op == Op::CustomCall && largest.rank() > 0;
  const double operations =
      is_call ? 2 * elements * static_cast<double>(largest.dims().back()) : scalar_operations(node);
  return elements + operations * kOperationWork;
}

Ranges ranges_in(const Function& function) {
  Ranges ranges;
  for (const auto& node : function.nodes) ranges.record(*node);
  return ranges;
}

double result_bytes(const Node& node) {
  double bytes = 0;
  for (const Shape& shape : node.shapes) bytes += static_cast<double>(shape.byte_size());
  return bytes;
}

double constant_bytes(const Function& function) {
  double bytes = 0;
  for (const auto& node : function.nodes)
    bytes += node->op == Op::Constant ? result_bytes(*node) : 0;
  return bytes;
}

/// The results of as many nodes as `room` has the bytes for, the smallest first.
Values take_what_fits(Values frontier, double& room) {
  std::ranges::stable_sort(frontier, {}, [](Value value) { return result_bytes(*value.node); });
  Values taken;
  for (Value value : frontier) {
    const double bytes = value.index == 0 ? result_bytes(*value.node) : 0;
    if (bytes > room) break;
    room -= bytes;
    taken.push_back(value);
  }
  return taken;
}

/// For each parameter of a function, the constant that it is always given, if any.
using KnownArguments = std::vector<std::optional<Literal>>;

/// Replaces nodes of `function` itself, and none in its regions.
template <typename T, typename Build>
FunctionPtr replace_own(const FunctionPtr& function, const std::map<const Node*, T>& chosen,
                        const Build& build) {
  if (chosen.empty()) return function;
  return replace_nodes(
      function, [&](const Node& node) { return chosen.contains(&node); },
      [&](GraphBuilder& b, const Node& copy, const Values& operands) {
        return build(b, copy, operands, chosen.at(function->nodes[copy.id].get()));
      });
}

class Precomputation {
 public:
  explicit Precomputation(const Precomputer& precomputer)
      : precomputer_(precomputer), spare_bytes_(static_cast<double>(precomputer.spare_bytes)) {}

  FunctionPtr rewrite(const FunctionPtr& function, const KnownArguments& arguments) {
    return rewrite_regions(replace_own(
        function, compute(*function, arguments),
        [](GraphBuilder& b, const Node&, const Values&, const std::vector<Literal>& arrays) {
          Values constants;
          for (const Literal& array : arrays) constants.push_back(b.constant(array));
          return constants;
        }));
  }

 private:
  FunctionPtr rewrite_regions(const FunctionPtr& function) {
    std::map<const Node*, std::vector<FunctionPtr>> changed;
    for (const auto& node : function->nodes) {
      if (node->op != Op::While && node->op != Op::Conditional) continue;
      std::vector<FunctionPtr> regions = node->regions;
      auto operand = node->operands.begin() + (node->op == Op::Conditional ? 1 : 0);
      for (FunctionPtr& region : regions) {
        KnownArguments arguments(region->parameters.size());
        // A loop's constants have been moved into it.
        for (size_t i = 0; node->op == Op::Conditional && i < arguments.size(); ++i, ++operand) {
          if (operand->op() == Op::Constant)
            arguments[i] = operand->node->attributes.literal(Attr::Value);
        }
        region = rewrite(region, arguments);
      }
      if (regions != node->regions) changed[node.get()] = std::move(regions);
    }
    return replace_own(function, changed,
                       [](GraphBuilder& b, const Node& node, const Values& operands,
                          const std::vector<FunctionPtr>& regions) {
                         return b.add(node.op, operands, node.attributes, regions);
                       });
  }

  /// kNever for a node that has effects or may not end.
  double work_of(const Node& node, const Ranges& ranges) {
    if (node.shapes.empty()) return kNever;
    if (node.op == Op::While) {
      const std::optional<Wide> steps = most_steps(ranges, node);
      if (!steps || has_effects(node)) return kNever;
      return (static_cast<double>(*steps) + 1) *
             (work_of(node.regions[0]) + work_of(node.regions[1]));
    }
    const bool is_pure = node.op == Op::CustomCall
                             ? !has_effects(node) && precomputer_.is_pure_call(node)
                             : is_plain_computation(node);
    return is_pure ? work_of_op(node) : kNever;
  }

  double work_of(const FunctionPtr& function) {
    if (const auto found = work_by_function_.find(function); found != work_by_function_.end())
      return found->second;
    const Ranges ranges = ranges_in(*function);
    double work = 0;
    for (const auto& node : function->nodes) work += work_of(*node, ranges);
    return work_by_function_[function] = work;
  }

  /// The results of the nodes that are worth replacing.
  std::map<const Node*, std::vector<Literal>> compute(const Function& function,
                                                      const KnownArguments& arguments) {
    const Ranges ranges = ranges_in(function);
    double work = 0;
    const auto is_steady = [&](const Node& node) {
      if (node.op == Op::Parameter)
        return arguments[node.attributes.integer(Attr::Index)].has_value();
      const double more = work_of(node, ranges);
      if (work + more > spare_work_) return false;
      work += more;
      return true;
    };
    // Weights that are stored in few bits must not be widened, so nothing may grow much.
    const Invariants invariants(function, is_steady, {1, precomputer_.spare_bytes});
    if (work < kLeastWork) return {};

    const auto function_for = [&](const Values& wanted) {
      GraphBuilder b(function.name);
      ValueMap copies(function);
      for (size_t i = 0; i < arguments.size(); ++i) {
        if (const std::optional<Literal>& array = arguments[i])
          copies[function.parameters[i]] = b.constant(*array);
      }
      return b.finish(invariants.copy(b, std::move(copies), wanted));
    };
    const Values frontier = invariants.frontier();
    double room = constant_bytes(*function_for(frontier)) + spare_bytes_;
    const Values wanted = take_what_fits(frontier, room);
    const FunctionPtr part = function_for(wanted);
    work = work_of(part);
    if (work < kLeastWork) return {};
    spare_work_ -= work;
    spare_bytes_ = std::min(spare_bytes_, room);

    const std::vector<Literal> arrays = precomputer_.run(part);
    std::map<const Node*, std::vector<Literal>> results;
    for (size_t i = 0; i < wanted.size(); ++i) results[wanted[i].node].push_back(arrays[i]);
    return results;
  }

  const Precomputer& precomputer_;
  double spare_bytes_;
  double spare_work_ = kMostWork;
  std::map<FunctionPtr, double> work_by_function_;
};

}  // namespace

FunctionPtr precompute(const FunctionPtr& entry, const Precomputer& precomputer) {
  if (entry->parameters.empty()) return entry;
  return Precomputation(precomputer).rewrite(entry, KnownArguments(entry->parameters.size()));
}

}  // namespace tenfold::passes
