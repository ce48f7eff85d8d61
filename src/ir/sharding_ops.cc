#include "ir/sharding_ops.h"

#include <charconv>

#include "ir/tiling.h"
#include "support/fail.h"

namespace tenfold {
namespace {

constexpr const char* kReplicated = "{replicated}";

Value cross(GraphBuilder& b, Value x, const Shape& part, const Shape& result,
            const std::string& before, const std::string& after) {
  GraphBuilder body("manual");
  const Attributes shardings = {{Attr::OperandShardings, before}, {Attr::Sharding, after}};
  return b.add(Op::ManualComputation, {x}, shardings, {body.finish({body.parameter(part)})},
               {result})[0];
}

}  // namespace

Value constrained(GraphBuilder& b, Value x, const std::string& sharding, Dims open_axes) {
  const bool is_trivial = x.rank() == 0 && sharding.find("unreduced") == std::string::npos;
  if (is_trivial || sharding.empty() || sharding.starts_with("{manual") ||
      sharding.starts_with("{unknown") || only_device(sharding) >= 0) {
    return x;
  }
  return b.op(Op::ShardingConstraint, {x},
              {{Attr::Sharding, sharding}, {Attr::OpenAxes, std::move(open_axes)}});
}

Dims unspecified_axes(std::string_view config) {
  constexpr std::string_view kPrefix = "unspecified_dims=[";
  Dims axes;
  if (!config.starts_with(kPrefix)) return axes;
  const char* end = config.data() + config.size();
  for (const char* next = config.data() + kPrefix.size(); next < end; ++next) {
    int64_t axis = 0;
    const auto [after, error] = std::from_chars(next, end, axis);
    if (error != std::errc()) continue;
    axes.push_back(axis);
    next = after - 1;
  }
  return axes;
}

Value enter_manual(GraphBuilder& b, Value whole, const Shape& part, const std::string& sharding) {
  if (!sharding.starts_with("{manual")) {
    fail(Code::Unimplemented, b.location(),
         "SPMDFullToShardShape is manual along some axes only, which needs Shardy's "
         "sdy.manual_computation");
  }
  const bool is_stated = whole.op() == Op::ShardingConstraint;
  return cross(b, whole, part, part,
               is_stated ? whole.node->attributes.text(Attr::Sharding) : kReplicated, kReplicated);
}

Value leave_manual(GraphBuilder& b, Value part, const Shape& whole, const std::string& sharding) {
  return cross(b, part, part.shape(), whole, kReplicated,
               sharding.empty() ? kReplicated : sharding);
}

}  // namespace tenfold
