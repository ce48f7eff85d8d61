#include "formats/hlo/shardings.h"

#include <algorithm>

#include "formats/hlo/attributes.h"
#include "ir/sharding_ops.h"
#include "ir/tiling.h"

namespace tenfold::hlo {
namespace {

constexpr std::string_view kUnknown = "{unknown}";

}  // namespace

std::vector<std::string> stated_shardings(const Instruction& instruction, size_t leaf_count) {
  const Field* field = instruction.field("sharding");
  if (!field || instruction.opcode == "sharding-constraint")
    return std::vector<std::string>(leaf_count);
  std::vector<std::string> leaves = leaf_shardings(field->value.rest().substr(0, field->length));
  if (leaves.size() == 1) leaves.resize(leaf_count, std::string(leaves[0]));
  if (leaves.size() != leaf_count) {
    field->at.fail("{}: has {} shardings, but {} arrays", instruction.opcode, leaves.size(),
                   leaf_count);
  }
  std::ranges::replace(leaves, kUnknown, "");
  return leaves;
}

Bundle with_stated_shardings(GraphBuilder& builder, const Instruction& instruction, Bundle value) {
  if (!instruction.field("sharding")) return value;
  const std::vector<std::string> shardings = stated_shardings(instruction, value.leaves.size());
  const Field* config = instruction.field("backend_config");
  const bool is_quoted = config && config->value.peek() == '"';
  const Dims open_axes = is_quoted ? unspecified_axes(Scanner(config->value).quoted()) : Dims();
  for (size_t i = 0; i < shardings.size(); ++i)
    value.leaves[i] = constrained(builder, value.leaves[i], shardings[i], open_axes);
  return value;
}

std::string sharding_field(const Shape& shape, std::span<const std::string> leaves) {
  if (std::ranges::all_of(leaves, &std::string::empty)) return {};
  std::vector<std::string> listed(leaves.begin(), leaves.end());
  std::ranges::replace(listed, "", kUnknown);
  return write_attributes(
      Op::ShardingConstraint,
      {{Attr::Sharding, shape.is_tuple() ? tuple_sharding(listed) : listed[0]}});
}

}  // namespace tenfold::hlo
