#include "formats/stablehlo/import/shardings.h"

#include <algorithm>

#include "formats/stablehlo/import/handlers.h"
#include "formats/stablehlo/import/shardy.h"
#include "ir/sharding_ops.h"
#include "ir/tiling.h"

namespace tenfold::mlir {
namespace {

bool is_split(const Site& site) {
  return site.scope().module().devices().partitions > 1;
}

std::vector<StatedSharding> stated_in(const ModuleImport& module, const NamedAttributes& attributes,
                                      const Operation& user) {
  if (const Attribute* shardy = find(attributes, "sdy.sharding"))
    return read_shardings(module, *shardy, user);
  std::vector<StatedSharding> stated;
  const Attribute* notation = find(attributes, "mhlo.sharding");
  if (!notation) return stated;
  const Attribute* config = find(attributes, "backend_config");
  for (std::string& leaf : leaf_shardings(notation->text))
    stated.push_back({std::move(leaf), config ? unspecified_axes(config->text) : Dims()});
  return stated;
}

std::vector<StatedSharding> stated_on(const Site& site) {
  return stated_in(site.scope().module(), site.op().attributes, site.op());
}

std::string first_stated_on(const Site& site) {
  const std::vector<StatedSharding> stated = stated_on(site);
  return stated.empty() ? "" : stated[0].text;
}

std::vector<StatedSharding> shardings_in(const Site& site, std::string_view attribute) {
  return read_shardings(site.scope().module(), site.attribute(attribute), site.op());
}

Bundles import_constraint(const Site& site) {
  if (!is_split(site)) return site.operands();
  const std::vector<StatedSharding> stated = shardings_in(site, "sharding");
  if (stated.size() != 1) site.reject("has {} shardings, but needs one", stated.size());
  return one(constrained(site.builder(), site.operand(0), stated[0].text, stated[0].open_axes));
}

std::string listed_shardings(const Site& site, std::string_view attribute) {
  std::vector<std::string> leaves;
  for (StatedSharding& stated : shardings_in(site, attribute))
    leaves.push_back(std::move(stated.text));
  return tuple_sharding(leaves);
}

Bundles import_manual_computation(const Site& site) {
  if (!is_split(site)) return import_inline(site);
  site.expect_regions(1);
  const Captures captures = site.scope().captures(site.op());
  if (!captures.passed.empty())
    site.reject("its region uses a value that is not among its operands");
  const FunctionPtr body = site.scope().import_region(site.op(), site.op().regions[0], captures);
  const Attributes attributes = {
      {Attr::OperandShardings, listed_shardings(site, "in_shardings")},
      {Attr::Sharding, listed_shardings(site, "out_shardings")},
      {Attr::ManualAxes, read_manual_axes(site.scope().module(), site.op())}};
  return site.as_results(site.builder().add(Op::ManualComputation, site.arrays(), attributes,
                                            {body}, site.result_leaves()));
}

constexpr Handler kShardingHandlers[] = {
    {"sdy.all_gather", import_identity},
    {"sdy.all_reduce", import_identity},
    {"sdy.all_slice", import_identity},
    {"sdy.all_to_all", import_identity},
    {"sdy.collective_permute", import_identity},
    {"sdy.constant", import_constant},
    {"sdy.data_flow_edge", import_identity},
    {"sdy.manual_computation", import_manual_computation},
    {"sdy.named_computation", import_inline},
    {"sdy.propagation_barrier", import_identity},
    {"sdy.reduce_scatter", import_identity},
    {"sdy.replicated_to_unreduced", import_identity},
    {"sdy.reshard", import_constraint},
    {"sdy.sharded_to_unreduced", import_identity},
    {"sdy.sharding_constraint", import_constraint},
    {"sdy.sharding_group", import_nothing},
};

}  // namespace

std::span<const Handler> sharding_handlers() {
  return kShardingHandlers;
}

Bundles with_stated_shardings(const Site& site, Bundles results) {
  if (!site.op().find("sdy.sharding") && !site.op().find("mhlo.sharding")) return results;
  if (!is_split(site)) return results;
  const std::vector<StatedSharding> stated = stated_on(site);
  if (stated.size() != leaves_of(results).size()) return results;
  auto next = stated.begin();
  for (Bundle& result : results) {
    for (Value& leaf : result.leaves) {
      leaf = constrained(site.builder(), leaf, next->text, next->open_axes);
      ++next;
    }
  }
  return results;
}

std::string placement_of(const Site& site) {
  if (!is_split(site)) return "";
  const std::string sharding = first_stated_on(site);
  return only_device(sharding) >= 0 || sharding == "{manual}" ? sharding : "";
}

std::vector<std::string> signature_shardings(const ModuleImport& module, const Operation& function,
                                             std::string_view attributes, const Bundles& values) {
  const Attribute* list = function.find(attributes);
  std::vector<std::string> shardings;
  if (!list || list->elements.size() != values.size() || module.devices().partitions == 1)
    return shardings;
  for (size_t i = 0; i < values.size(); ++i) {
    const std::vector<StatedSharding> stated =
        stated_in(module, list->elements[i].fields, function);
    const size_t leaves = values[i].leaves.size();
    for (size_t leaf = 0; leaf < leaves; ++leaf) {
      const bool is_free = stated.size() != leaves || stated[leaf].text.starts_with("{unknown") ||
                           (stated[leaf].text == "{replicated}" && !stated[leaf].open_axes.empty());
      shardings.push_back(is_free ? "" : stated[leaf].text);
    }
  }
  if (std::ranges::all_of(shardings, &std::string::empty)) shardings.clear();
  return shardings;
}

Bundles import_full_to_shard(const Site& site) {
  if (!is_split(site)) return site.operands();
  return one(
      enter_manual(site.builder(), site.operand(0), site.result_shape(), first_stated_on(site)));
}

Bundles import_shard_to_full(const Site& site) {
  if (!is_split(site)) return site.operands();
  return one(
      leave_manual(site.builder(), site.operand(0), site.result_shape(), first_stated_on(site)));
}

}  // namespace tenfold::mlir
