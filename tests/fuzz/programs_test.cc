#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <set>

#include "driver/stages.h"
#include "ir/collectives.h"
#include "ir/element_type.h"
#include "ir/op_info.h"
#include "ops/case_file.h"
#include "passes/replace.h"
#include "programs/campaign.h"
#include "programs/outcome.h"
#include "support/file.h"
#include "support/numbers.h"
#include "tenfold/text.h"

namespace tenfold::fuzz {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

TEST(ProgramFuzzer, FindsNothing) {
  const std::optional<Finding> finding = first_failure(0, 500);
  EXPECT_EQ(finding ? to_test_file(shrink(*finding, 100)) : "", "");
}

void note_contents(const Function& function, std::set<Op>& ops, std::set<ElementType>& types) {
  for (const auto& node : function.nodes) {
    ops.insert(node->op);
    for (const Shape& shape : node->shapes) types.insert(shape.type());
    for (const FunctionPtr& region : node->regions) note_contents(*region, ops, types);
  }
}

TEST(ProgramFuzzer, ReachesEveryTypeAndEveryOpThatComputes) {
  using enum Op;
  // These need a host's queues or partitioning, never stand in a graph, or come from a pass.
  const std::set<Op> left_out = {
      Infeed, Outfeed, ShardingConstraint, ManualComputation, GetTupleElement, Tuple, Tiles};
  std::set<Op> ops;
  std::set<ElementType> types;
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    Choices choices(seed);
    note_contents(*generate(choices).program.entry, ops, types);
  }
  for (const OpInfo& row : all_ops())
    EXPECT_NE(ops.contains(row.op), left_out.contains(row.op)) << row.name;
  for (const TypeInfo& row : array_types()) EXPECT_TRUE(types.contains(row.type)) << row.name;
}

TEST(ProgramFuzzer, MakesLoopsThatRunInTiles) {
  int tiled = 0;
  int skipping = 0;
  for (uint64_t seed = 0; seed < 500; ++seed) {
    Choices choices(seed);
    const std::string text =
        to_hlo(optimized(generate(choices).program, {.custom_calls = recording_calls()}));
    tiled += text.find(" tiles(") != std::string::npos ? 1 : 0;
    skipping += text.find("skipped") != std::string::npos ? 1 : 0;
  }
  EXPECT_GE(tiled, 20);
  EXPECT_GE(skipping, 2);
}

/// A slice that has a stride forgets where it starts.
FunctionPtr with_wrong_slices(const FunctionPtr& entry) {
  const auto has_stride = [](const Node& node) {
    return node.op == Op::Slice && product(node.attributes.list(Attr::Strides)) > 1;
  };
  return passes::replace_nodes(
      entry, has_stride, [](GraphBuilder& b, const Node& node, const Values& x) -> Values {
        Dims limits = node.attributes.list(Attr::Limits);
        for (size_t axis = 0; axis < limits.size(); ++axis)
          limits[axis] -= node.attributes.list(Attr::Starts)[axis];
        return {b.slice(x[0], Dims(limits.size(), 0), limits, node.attributes.list(Attr::Strides))};
      });
}

TEST(ProgramFuzzer, FindsAPlantedMiscompileAndShrinksItToATestCase) {
  // Only a program for one device is written as a case.
  std::optional<Finding> found = first_failure(0, 1000, with_wrong_slices);
  while (found && to_test_file(*found).find("\ncase ") == std::string::npos)
    found = first_failure(found->seed + 1, 1000, with_wrong_slices);
  if (!found) FAIL();
  const Finding small = shrink(*found, 200, with_wrong_slices);
  EXPECT_THAT(small.problem, StartsWith("compiled: result"));
  EXPECT_LE(small.record.size(), found->record.size());

  const std::string folder = testing::TempDir() + "planted";
  std::filesystem::create_directories(folder);
  write_file(folder + "/case.hlo", to_test_file(small));
  const test::Case written = test::read_cases(folder).at(0);
  std::filesystem::remove_all(folder);
  EXPECT_THAT(written.hlo, HasSubstr(" slice("));
  EXPECT_LE(parse_hlo(written.hlo).entry->nodes.size(), 12) << written.hlo;
}

/// Each call of the host is made twice, which changes no result.
FunctionPtr with_repeated_effects(const FunctionPtr& entry) {
  return passes::replace_nodes(
      entry, [](const Node& node) { return node.op == Op::CustomCall; },
      [](GraphBuilder& b, const Node& node, const Values& operands) {
        b.copy(node, operands);
        return b.copy(node, operands);
      });
}

TEST(ProgramFuzzer, FindsAnEffectThatIsRepeated) {
  const std::optional<Finding> found = first_failure(0, 200, with_repeated_effects);
  EXPECT_THAT(found ? found->problem : "", HasSubstr("recorded operands"));
}

/// Data goes round the ring the wrong way.
FunctionPtr with_reversed_pairs(const FunctionPtr& entry) {
  return passes::replace_nodes(
      entry, [](const Node& node) { return node.op == Op::CollectivePermute; },
      [](GraphBuilder& b, const Node& node, const Values& operands) {
        Groups pairs = listed_groups(node.attributes);
        for (Dims& pair : pairs) std::ranges::reverse(pair);
        return b.add(node.op, operands, among_devices(pairs));
      });
}

TEST(ProgramFuzzer, FindsAMessageToTheWrongDevice) {
  const std::optional<Finding> found = first_failure(0, 1000, with_reversed_pairs);
  EXPECT_THAT(found ? found->problem : "", HasSubstr("of device"));
}

/// The code takes its first argument to start one element later.
FunctionPtr with_overrun(const FunctionPtr& entry) {
  if (entry->parameters.empty()) return entry;
  GraphBuilder b(entry->name);
  const Shape& first = entry->parameters[0].shape();
  const int64_t count = first.element_count();
  const Value longer = b.parameter(first.with_dims({count + 1}));
  Values arguments = {b.reshape(b.slice(longer, {1}, {count + 1}), first.dims())};
  for (size_t i = 1; i < entry->parameters.size(); ++i)
    arguments.push_back(b.parameter(entry->parameters[i].shape()));
  return b.finish(b.inline_call(*entry, arguments));
}

TEST(ProgramFuzzer, FindsAReadPastTheEndOfABuffer) {
  const std::optional<Finding> found = first_failure(0, 100, with_overrun);
  EXPECT_EQ(found ? found->problem : "", "compiled: Segmentation fault");
}

}  // namespace
}  // namespace tenfold::fuzz
