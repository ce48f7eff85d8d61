// Calls of the host, checks, and ops among devices.

#include "ir/collectives.h"
#include "passes/arrays.h"
#include "programs/steps.h"
#include "support/custom_calls.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::fuzz {
namespace {

/// The first operand tells this call from others in the record of a run.
Values call_host(Scope& s, const Values& arrays, bool has_effect) {
  const Value tag = passes::integers(s.b, Shape::scalar(ElementType::S32), s.choose.below(1000));
  const Values operands = joined({tag}, arrays);
  const std::vector<Shape> shapes = shapes_of(arrays);
  return s.b.add(
      Op::CustomCall, operands,
      {{Attr::Target, std::string(test::kReverseOperands)}, {Attr::SideEffect, has_effect}}, {},
      {shapes.rbegin(), shapes.rend()});
}

void host_call(Scope& s) {
  const Values arrays = values_of(s.several(1, 2));
  s.keep_all(call_host(s, arrays, !s.choose.one_in(3)));
}

void check(Scope& s) {
  const Term x = s.any();
  const Value number = s.array(Shape::scalar(ElementType::U8)).value;
  // How far the other devices get after a failure depends on timing.
  const bool may_fail = s.devices().count() == 1 && s.choose.one_in(4);
  const Value bits = may_fail ? passes::with_integer(s.b, Op::And, number, 2)
                              : passes::with_integer(s.b, Op::Or, number, 1);
  const Value holds = s.b.compare(Comparison::Ne, bits, s.b.full_like(bits, 2));
  const std::string message = text("{}{}", kCheckMessage, s.choose.below(1000));
  const Value token = s.b.op(Op::Check, {holds}, {{Attr::Message, message}});
  if (s.choose.one_in(2)) return;
  s.keep(s.b.op(Op::AddDependency, {x.value, s.b.op(Op::AfterAll, {token})}), x.bound);
}

void device_id(Scope& s) {
  s.keep(s.b.op(s.choose.among({Op::ReplicaId, Op::PartitionId}), {}));
}

/// All devices have the same arguments, so this is what makes their arrays differ.
Term by_device(Scope& s, Term x) {
  if (s.devices().count() == 1 || s.choose.one_in(4)) return x;
  const Term other = s.array(x.shape());
  const Value number = device_number(s.b, s.devices());
  const Value limit =
      passes::integers(s.b, number.shape(), s.choose.between(1, s.devices().count() - 1));
  const Value is_low = s.b.broadcast(s.b.compare(Comparison::Lt, number, limit), x.dims());
  return {s.b.select(is_low, x.value, other.value), std::max(x.bound, other.bound)};
}

/// Of one size. Devices that are not in lockstep are each on their own.
Groups any_groups(Scope& s) {
  const int64_t count = s.devices().count();
  int64_t size = s.is_in_lockstep() ? count / s.choose.among({1, 1, 2}) : 1;
  if (size == 0 || count % size != 0) size = count;
  const Dims order = any_permutation(s.choose, count);
  Groups groups;
  for (auto first = order.begin(); first != order.end(); first += size)
    groups.emplace_back(first, first + size);
  return groups;
}

/// A ring in each group, now and then with a link missing.
Groups any_pairs(Scope& s) {
  Groups pairs;
  for (const Dims& group : any_groups(s)) {
    for (size_t i = 0; i < group.size(); ++i)
      pairs.push_back({group[i], group[(i + 1) % group.size()]});
  }
  if (pairs.size() > 1 && s.choose.one_in(4)) pairs.pop_back();
  return pairs;
}

Term permuted(Scope& s, Term x) {
  return s.keep(s.b.op(Op::CollectivePermute, {x.value}, among_devices(any_pairs(s))), x.bound);
}

void permute(Scope& s) {
  permuted(s, by_device(s, s.any()));
}

void send_and_receive(Scope& s) {
  const Term x = by_device(s, s.any());
  const Attributes pairs = among_devices(any_pairs(s), 1);
  const Value sent = s.b.op(Op::Send, {x.value, s.b.op(Op::AfterAll, {})}, pairs);
  s.keep(s.b.add(Op::Recv, {sent}, pairs, {}, {x.shape(), Shape::token()})[0], x.bound);
}

void collective(Scope& s) {
  using enum Op;
  const Op op = s.choose.among(
      {AllReduce, AllReduce, AllGather, AllToAll, CollectiveBroadcast, ReduceScatter});
  const Groups groups = any_groups(s);
  const int64_t size = std::ssize(groups[0]);
  Attributes attributes = among_devices(groups);
  const bool has_axis = op != AllReduce && op != CollectiveBroadcast;
  Term x = s.any(has_axis ? 1 : 0);
  Dims given = x.dims();
  Dims made = x.dims();
  if (has_axis) {
    const int64_t axis = s.choose.below(x.rank());
    attributes.set({Attr::Axis, axis});
    const int64_t part = ceil_div(given[axis], size);
    given[axis] = op == AllGather ? part : part * size;
    made[axis] = op == ReduceScatter ? part : part * size;
  }
  x = by_device(s, given == x.dims() ? x : s.array({x.type(), given}));
  std::vector<FunctionPtr> regions;
  if (op == AllReduce || op == ReduceScatter) {
    const Combination combination = any_combination(s, x, size);
    x = {combination.x.value, combination.bound};
    regions = {binary_region(combination.op, x.type())};
  }
  s.keep_all(s.b.add(op, {x.value}, attributes, regions, {Shape(x.type(), made)}), x.bound);
}

Value through_effect(Scope& s, Term x) {
  return s.choose.one_in(2) ? permuted(s, x).value : call_host(s, {x.value}, true)[0];
}

/// Nothing but the order of two effects lies between the maker of an array and its reader.
void around_effects(Scope& s) {
  const Term x = add_arithmetic(s, s.any());
  through_effect(s, x);
  const Value flag = through_effect(s, {s.b.full(Shape::scalar(ElementType::Pred), 1)});
  s.keep(s.b.select(s.b.broadcast(flag, x.dims()), x.value, s.array(x.shape()).value));
}

constexpr Step kSteps[] = {{host_call, 3},  {check, 2},   {around_effects, 2},  {device_id, 1},
                           {collective, 2}, {permute, 1}, {send_and_receive, 1}};

}  // namespace

void add_communication(Scope& s) {
  s.choose.among({collective, collective, permute, send_and_receive, around_effects})(s);
}

Value agreed(Scope& s, Value scalar) {
  return s.b.add(Op::AllReduce, {scalar}, among_devices({sequence(s.devices().count())}),
                 {binary_region(Op::Minimum, scalar.type())})[0];
}

std::span<const Step> effect_steps() {
  return kSteps;
}

}  // namespace tenfold::fuzz
