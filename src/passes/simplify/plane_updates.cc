// A grid of several fields is often written with a short axis for them, and one field then changed
// by `q.at[k].add(p)`. As an update that stores the grid; as a select it fuses with its users.

#include <algorithm>

#include "ir/op_info.h"
#include "passes/arrays.h"
#include "passes/rules.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

constexpr int64_t kMostPlanes = 8;
// The select's condition is then the same along a row of several vectors.
constexpr int64_t kLeastPlaneRun = 32;
constexpr int64_t kLeastPlaneElements = 1024;

Value without_reshapes(Value x) {
  while (x.op() == Op::Reshape) x = x.node->operands[0];
  return x;
}

// Applies where the grid is computed elementwise, and so need not be stored at all.
Replacement select_updated_plane(Rewriter& b, const Node& node) {
  const Value grid = node.operands[0];
  const Dims& dims = grid.dims();
  const Dims& plane_dims = node.operands[1].dims();
  const int64_t axis = std::ranges::mismatch(dims, plane_dims).in1 - dims.begin();
  if (!has_trait(grid.op(), kElementwise) || axis == grid.rank() || dims[axis] > kMostPlanes ||
      product(plane_dims) * dims[axis] != product(dims) || plane_dims[axis] != 1 ||
      product(plane_dims) < kLeastPlaneElements || dims.back() < kLeastPlaneRun) {
    return {};
  }
  const Range start = b.ranges().of(node.operands[2 + axis]);
  if (!start.is_point()) return {};
  const auto plane = static_cast<int64_t>(std::clamp<Wide>(start.low, 0, dims[axis] - 1));

  const auto is_old_plane = [&](Value x) {
    x = without_reshapes(x);
    return x.op() == Op::Slice && x.node->operands[0] == grid && x.dims() == plane_dims &&
           x.node->attributes.list(Attr::Starts)[axis] == plane;
  };
  const Dims others = other_axes(grid.rank(), Dims{axis});
  const auto on_all_planes = [&](Value x) {
    return is_old_plane(x) ? grid : b.broadcast(b.reshape(x, pick(dims, others)), dims, others);
  };
  // A change to the old plane is made to all of them, so that only the select reads the grid.
  const Node& change = *without_reshapes(node.operands[1]).node;
  const auto is_array = [](Value x) { return x.rank() > 0; };
  Value changed;
  if (has_trait(change.op, kElementwise) && !has_trait(change.op, kCostly) &&
      std::ranges::any_of(change.operands, is_old_plane) &&
      std::ranges::all_of(change.operands, is_array)) {
    Values operands;
    for (Value operand : change.operands) operands.push_back(on_all_planes(operand));
    changed = b.add(change.op, operands, change.attributes, {}, {grid.shape()})[0];
  } else {
    changed = on_all_planes(node.operands[1]);
  }
  const Shape positions(ElementType::S32, dims);
  const Value is_plane =
      b.compare(Comparison::Eq, b.iota(positions, axis), integers(b, positions, plane));
  return b.select(is_plane, changed, grid);
}

constexpr Rule kPlaneUpdateRules[] = {
    {"select-updated-plane", Op::DynamicUpdateSlice, select_updated_plane},
};

}  // namespace

Rules plane_update_rules() {
  return kPlaneUpdateRules;
}

}  // namespace tenfold::passes
