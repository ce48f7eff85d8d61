// Collectives and transfers.

#include "formats/stablehlo/import/handlers.h"
#include "formats/stablehlo/import/shardy.h"
#include "ir/collectives.h"
#include "ir/limits.h"
#include "support/numbers.h"

namespace tenfold::mlir {
namespace {

bool flag(const Site& site, std::string_view name) {
  const Attribute* value = site.find(name);
  return value != nullptr && (value->kind == Attribute::Kind::Unit || value->integer != 0);
}

/// A row for each group. Shorter groups end in -1.
Groups rows_of(const Site& site, std::string_view name) {
  if (const Attribute* axes = site.find(name); axes && axes->kind == Attribute::Kind::Struct)
    return read_mesh_groups(site.scope().module(), *axes, site.op());
  const Dims ids = site.integers(name);
  if (ids.empty()) return {};
  const Dims& dims = site.attribute(name).type.dims;
  if (dims.size() != 2) site.reject("{} has {} axes, but must have 2", name, dims.size());
  Groups groups;
  for (auto row = ids.begin(); row != ids.end(); row += dims[1])
    std::erase(groups.emplace_back(row, row + dims[1]), -1);
  return groups;
}

Attributes participants(const Site& site, std::string_view list = "replica_groups") {
  const int64_t channel = site.integer("handle", site.integer("channel_id", 0));
  return {{Attr::Groups, recorded_groups(rows_of(site, list))},
          {Attr::Channel, channel},
          {Attr::GlobalIds, flag(site, "use_global_device_ids")}};
}

Bundles on_each_array(const Site& site, Op op, const Attributes& attributes) {
  const std::vector<FunctionPtr> regions = site.scalar_regions();
  Values values = site.arrays();
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = site.builder().add(op, {values[i]}, attributes, regions, {site.result_shape(i)})[0];
  return bundles_of(values);
}

Bundles along_axis(const Site& site, Op op, std::string_view axis) {
  Attributes attributes = participants(site);
  attributes.set({Attr::Axis, site.integer(axis)});
  return on_each_array(site, op, attributes);
}

Bundles import_all_gather(const Site& site) {
  return along_axis(site, Op::AllGather, "all_gather_dim");
}

Bundles import_reduce_scatter(const Site& site) {
  return along_axis(site, Op::ReduceScatter, "scatter_dimension");
}

Bundles import_all_reduce(const Site& site) {
  return on_each_array(site, Op::AllReduce, participants(site));
}

Bundles import_cross_replica_sum(const Site& site) {
  const Value x = site.operand(0);
  return bundles_of(site.builder().add(Op::AllReduce, {x}, participants(site),
                                       {binary_region(Op::Add, x.type())}));
}

Bundles import_all_to_all(const Site& site) {
  const int64_t split = site.integer("split_dimension");
  const int64_t join = site.integer("concat_dimension");
  const int64_t count = site.integer("split_count");
  const Attributes among = participants(site);
  for (const Dims& group : listed_groups(among)) {
    if (std::ssize(group) != count)
      site.reject("split_count is {}, but a group has {} members", count, group.size());
  }
  Values values = site.arrays();
  for (Value& x : values) {
    if (std::min(split, join) < 0 || std::max(split, join) >= x.rank() || count < 1 ||
        count > kMaxDevices || x.dims()[split] % count != 0) {
      site.reject("cannot cut {} into {} along axis {} and join those along axis {}",
                  x.shape().to_string(), count, split, join);
    }
    x = split_and_join(site.builder(), x, split, join, count, among);
  }
  return bundles_of(values);
}

/// Each member's `x`, along a new first axis.
Value of_all_members(const Site& site, Value x, const Attributes& among) {
  const Groups groups = listed_groups(among);
  if (groups.empty()) site.reject("replica_groups is empty, but must list the members");
  const Dims dims = joined({std::ssize(groups[0])}, x.dims());
  GraphBuilder& b = site.builder();
  return b.op(Op::AllToAll, {b.broadcast(x, dims, sequence(x.rank(), 1))}, among);
}

/// The last operand holds, for each of the others, its source's position in the group.
Bundles import_collective_broadcast(const Site& site) {
  const Attributes among = participants(site);
  if (!flag(site, "has_dynamic_root")) return on_each_array(site, Op::CollectiveBroadcast, among);
  GraphBuilder& b = site.builder();
  Values values = site.arrays();
  const Value roots = site.operand(values.size() - 1);
  values.pop_back();
  if (roots.dims() != Dims{std::ssize(values)}) {
    site.reject("the roots are {}, but must be one for each of the {} arrays",
                roots.shape().to_string(), values.size());
  }
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const Dims dims = values[i].dims();
    Values corner(dims.size() + 1, b.full(Shape::scalar(roots.type()), 0));
    corner[0] = b.reshape(b.slice_axis(roots, 0, i, i + 1), {});
    const Value all = of_all_members(site, values[i], among);
    values[i] = b.reshape(b.dynamic_slice(all, corner, joined({1}, dims)), dims);
  }
  return bundles_of(values);
}

/// The first member gets the result, and the others zeros.
Bundles import_reduce_to_first(const Site& site) {
  if (flag(site, "has_dynamic_root")) site.unsupported("a dynamic root is not supported");
  GraphBuilder& b = site.builder();
  const Attributes among = participants(site);
  GraphBuilder keep_first("first");
  const Values pair = keep_first.parameters(std::vector(2, Shape::scalar(ElementType::U32)));
  const Value own = device_number(b, site.scope().module().devices());
  const Value first = b.add(Op::AllReduce, {own}, among, {keep_first.finish({pair[0]})})[0];
  const Value is_first = b.compare(Comparison::Eq, own, first);

  Values values = leaves_of(on_each_array(site, Op::AllReduce, among));
  for (Value& x : values) x = b.select(b.broadcast(is_first, x.dims()), x, b.full_like(x, 0));
  return bundles_of(values);
}

Bundles import_permute(const Site& site) {
  return on_each_array(site, Op::CollectivePermute, participants(site, "source_target_pairs"));
}

template <Op Which>
Bundles import_id(const Site& site) {
  return add_op(site, Which, site.arrays());
}

template <Op Which>
Bundles import_transfer(const Site& site) {
  Attributes attributes;
  if (Which == Op::Send || Which == Op::Recv) {
    attributes = participants(site, "source_target_pairs");
    attributes.set({Attr::HostTransfer, flag(site, "is_host_transfer")});
  }
  return site.as_results(
      site.builder().add(Which, leaves_of(site.operands()), attributes, {}, site.result_leaves()));
}

constexpr Handler kDeviceHandlers[] = {
    {"stablehlo.all_gather", import_all_gather},
    {"stablehlo.all_reduce", import_all_reduce},
    {"stablehlo.all_to_all", import_all_to_all},
    {"stablehlo.async_done", import_identity},
    {"stablehlo.async_start", import_inline},
    {"stablehlo.collective_broadcast", import_collective_broadcast},
    {"stablehlo.collective_permute", import_permute},
    {"stablehlo.collective_reduce", import_reduce_to_first},
    {"stablehlo.cross-replica-sum", import_cross_replica_sum},
    {"stablehlo.infeed", import_transfer<Op::Infeed>},
    {"stablehlo.outfeed", import_transfer<Op::Outfeed>},
    {"stablehlo.partition_id", import_id<Op::PartitionId>},
    {"stablehlo.recv", import_transfer<Op::Recv>},
    {"stablehlo.reduce_scatter", import_reduce_scatter},
    {"stablehlo.replica_id", import_id<Op::ReplicaId>},
    {"stablehlo.send", import_transfer<Op::Send>},
};

}  // namespace

std::span<const Handler> device_handlers() {
  return kDeviceHandlers;
}

}  // namespace tenfold::mlir
