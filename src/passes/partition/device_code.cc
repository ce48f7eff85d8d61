#include "passes/partition/device_code.h"

#include "ir/patterns.h"
#include "passes/arrays.h"
#include "support/numbers.h"

namespace tenfold::passes::partition {

Value DeviceCode::position(const Digits& digits, int64_t scale) const {
  const Value id = b_.convert(b_.op(Op::PartitionId, {}), ElementType::S64);
  Value number = integers(b_, id.shape(), 0);
  for (const int64_t digit : digits) {
    const Value shifted = with_integer(b_, Op::Divide, id, mesh_.stride(digit));
    const Value own = with_integer(b_, Op::Remainder, shifted, mesh_.size(digit));
    number = b_.op(Op::Add, {with_integer(b_, Op::Multiply, number, mesh_.size(digit)), own});
  }
  return with_integer(b_, Op::Multiply, number, scale);
}

Value DeviceCode::look_up(const Dims& table) const {
  const Value entries = b_.constant(Literal::of(table));
  return b_.reshape(b_.dynamic_slice(entries, {b_.op(Op::PartitionId, {})}, {1}), {});
}

Value DeviceCode::only_at(Value position, int64_t chosen, Value x, Value otherwise) const {
  const Value is_here =
      b_.compare(Comparison::Eq, position, integers(b_, position.shape(), chosen));
  return b_.select(b_.broadcast(is_here, x.dims()), x, b_.broadcast(otherwise, x.dims()));
}

Value DeviceCode::no_term(ElementType type) const {
  return b_.constant(identity_of(Op::Add, type).value_or(Literal(Shape::scalar(type))));
}

Attributes DeviceCode::among(const Groups& partitions) const {
  Groups devices;
  for (int64_t replica = 0; replica < replicas_; ++replica) {
    for (Dims group : partitions) {
      for (int64_t& id : group) id += replica * mesh_.partitions();
      devices.push_back(std::move(group));
    }
  }
  return among_devices(devices);
}

Value DeviceCode::all_gather(Value x, int64_t axis, const Groups& partitions) const {
  Attributes attributes = among(partitions);
  attributes.set({Attr::Axis, axis});
  Dims dims = x.dims();
  dims[axis] *= std::ssize(partitions.front());
  return b_.add(Op::AllGather, {x}, std::move(attributes), {}, {x.shape().with_dims(dims)})[0];
}

Value DeviceCode::all_reduce(Value x, FunctionPtr combiner, const Digits& digits) const {
  return b_.add(Op::AllReduce, {x}, among(mesh_.groups(digits)), {std::move(combiner)})[0];
}

Value DeviceCode::shifted(Value x, const Digits& digits, int64_t step) const {
  Groups pairs;
  for (const Dims& group : mesh_.groups(digits)) {
    for (int64_t i = std::max<int64_t>(-step, 0);
         i < std::ssize(group) - std::max<int64_t>(step, 0); ++i)
      pairs.push_back({group[i], group[i + step]});
  }
  return b_.op(Op::CollectivePermute, {x}, among(pairs));
}

}  // namespace tenfold::passes::partition
