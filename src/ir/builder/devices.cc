#include "tenfold/devices.h"

#include "ir/builder/trace.h"
#include "ir/collectives.h"
#include "ir/limits.h"
#include "support/fail.h"
#include "support/numbers.h"
#include "tenfold/partition.h"

namespace tenfold {
namespace {

Attributes attributes_of(const Site& site, const Participants& among, int64_t axis = 0) {
  for (const Dims& group : among.groups) {
    for (const int64_t id : group) {
      if (id < 0) site.fail(text("lists the id {}, but ids start at 0", id));
    }
  }
  return {{Attr::Groups, recorded_groups(among.groups)},
          {Attr::Channel, among.channel},
          {Attr::GlobalIds, among.use_global_device_ids},
          {Attr::Axis, axis}};
}

Attributes transfer_attributes(const Site& site, const Participants& among) {
  Attributes attributes = attributes_of(site, among);
  attributes.set({Attr::HostTransfer, among.groups.empty()});
  return attributes;
}

void check_pieces(const Site& site, Value x, int64_t axis, int64_t count) {
  if (axis < 0 || axis >= x.rank())
    site.fail(text("the axis is {}, but {} has {}", axis, x.shape().to_string(), x.rank()));
  if (count < 1 || count > kMaxDevices || x.dims()[axis] > kMaxArrayBytes / count)
    site.fail(text("the count is {}, but must be the size of a group", count));
}

Expr add_receive(const Site& site, Op op, const Shape& shape, const Input& token,
                 Attributes attributes) {
  const Shape result = Shape::tuple({shape, Shape::token()});
  return site.wrap({result, site.graph().add(op, site.read(token).leaves, std::move(attributes), {},
                                             result.leaves())});
}

Expr add_send(const Site& site, Op op, const Input& data, const Input& token,
              Attributes attributes) {
  const Values operands = joined(site.read(data).leaves, site.read(token).leaves);
  return site.wrap(site.graph().op(op, operands, std::move(attributes)));
}

Expr add_plain(Op op, const Input& x, const Participants& among, int64_t axis = 0) {
  const Site site(op, {x});
  return site.wrap(site.graph().op(op, {site.array(x)}, attributes_of(site, among, axis)));
}

}  // namespace

Expr all_gather(const Input& x, int64_t axis, int64_t count, const Participants& among) {
  const Site site(Op::AllGather, {x});
  const Value part = site.array(x);
  check_pieces(site, part, axis, count);
  Dims dims = part.dims();
  dims[axis] *= count;
  return site.wrap(site.graph().add(Op::AllGather, {part}, attributes_of(site, among, axis), {},
                                    {site.shape(part.type(), dims)})[0]);
}

Expr all_reduce(const Input& x, const BinaryFunction& combine, const Participants& among) {
  const Site site(Op::AllReduce, {x});
  const Value term = site.array(x);
  const FunctionPtr region = combiner(site, Bundle::of(term), combine);
  return site.wrap(
      site.graph().add(Op::AllReduce, {term}, attributes_of(site, among), {region})[0]);
}

Expr reduce_scatter(const Input& x, const BinaryFunction& combine, int64_t axis, int64_t count,
                    const Participants& among) {
  const Site site(Op::ReduceScatter, {x});
  const Value term = site.array(x);
  check_pieces(site, term, axis, count);
  Dims dims = term.dims();
  dims[axis] /= count;
  const FunctionPtr region = combiner(site, Bundle::of(term), combine);
  return site.wrap(site.graph().add(Op::ReduceScatter, {term}, attributes_of(site, among, axis),
                                    {region}, {site.shape(term.type(), dims)})[0]);
}

Expr all_to_all(const Input& x, int64_t axis, const Participants& among) {
  return add_plain(Op::AllToAll, x, among, axis);
}

Expr collective_broadcast(const Input& x, const Participants& among) {
  return add_plain(Op::CollectiveBroadcast, x, among);
}

Expr collective_permute(const Input& x, const Participants& among) {
  return add_plain(Op::CollectivePermute, x, among);
}

Expr with_sharding(const Input& x, const std::string& sharding) {
  const Site site(Op::ShardingConstraint, {x});
  return site.wrap(
      site.graph().op(Op::ShardingConstraint, {site.array(x)}, {{Attr::Sharding, sharding}}));
}

Expr replica_id(Builder& builder, Builder::Caller caller) {
  const Site site(Site::trace_of(builder), "replica-id", caller);
  return site.wrap(site.graph().op(Op::ReplicaId, {}));
}

Expr partition_id(Builder& builder, Builder::Caller caller) {
  const Site site(Site::trace_of(builder), "partition-id", caller);
  return site.wrap(site.graph().op(Op::PartitionId, {}));
}

Expr infeed(const Shape& shape, const Input& token) {
  return add_receive(Site(Op::Infeed, {token}), Op::Infeed, shape, token, {});
}

Expr outfeed(const Input& data, const Input& token) {
  return add_send(Site(Op::Outfeed, {data, token}), Op::Outfeed, data, token, {});
}

Expr recv(const Shape& shape, const Input& token, const Participants& among) {
  const Site site(Op::Recv, {token});
  return add_receive(site, Op::Recv, shape, token, transfer_attributes(site, among));
}

Expr send(const Input& data, const Input& token, const Participants& among) {
  const Site site(Op::Send, {data, token});
  return add_send(site, Op::Send, data, token, transfer_attributes(site, among));
}

}  // namespace tenfold
