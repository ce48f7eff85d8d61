// Constants, and the ops that only pass tensors on.

#include "formats/tensorflow/import/importer.h"
#include "formats/tensorflow/import/optionals.h"
#include "formats/tensorflow/ops/arrays.h"
#include "ir/elements.h"
#include "support/join.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

using Kind = AbstractValue::Kind;

/// `stored` has all the elements, or the first ones, of which the last repeats.
Expr filled_out(const Expr& stored, const Dims& dims) {
  if (stored.dims().empty() || stored.dims() == dims) return broadcast(stored, dims);
  const int64_t listed = stored.dims()[0];
  const Expr last = reshape(slice(stored, {listed - 1}, {listed}), {});
  return reshape(pad(stored, last, {0}, {product(dims) - listed}), dims);
}

Results constant(const Operation& op) {
  const std::vector<TensorProto>& values = op.attr["value"].tensors;
  require(values.size() == 1, "the attribute 'value' must be a tensor");
  const TensorProto& value = values[0];
  if (value.array) return filled_out(op.builder().constant(*value.array), value.dims);
  if (value.type != DataType::String) refuse("is a constant of {}", to_string(value.type));
  return Tensor({.kind = Kind::Strings,
                 .node = &op.node(),
                 .function = op.importer().position().function->name});
}

Results placeholder(const Operation& /*op*/) {
  reject("is needed, but is not fed");
}

Results identity(const Operation& op) {
  return op.importer().snapshot(op.tensor(0));
}

Results identities(const Operation& op) {
  return op.importer().snapshots(op.tensors());
}

Results same_reference(const Operation& op) {
  return op.tensor(0);
}

Results nothing(const Operation& /*op*/) {
  return {};
}

Results ensure_shape(const Operation& op) {
  const Expr x = op.input(0);
  require(is_compatible(op.attr.shape("shape"), x.dims()),
          "the tensor is {}, which is not compatible with the expected shape {}",
          x.shape().to_string(), shown_partial(op.attr.shape("shape")));
  return x;
}

/// What is known of an assertion's data before the run.
std::string shown_datum(const Operation& op, const Tensor& datum) {
  if (datum.kind() == Kind::Strings) {
    return join_text(datum.abstract.node->attr["value"].tensors[0].strings, " ", printable);
  }
  if (!datum.abstract.shape.is_array()) return "...";
  const AbstractValue pinned = op.importer().pinned(datum).abstract;
  return pinned.kind == Kind::Constant ? pinned.constant.to_string() : pinned.shape.to_string();
}

Results assertion(const Operation& op) {
  std::string message = "assertion failed:";
  for (int64_t i = 1; i < op.input_count(); ++i)
    message += text(" [{}]", shown_datum(op, op.tensor(i)));
  op.check(op.input(0), message);
  return {};
}

Results optional_from_value(const Operation& op) {
  return make_optional(op.importer(), op.tensors());
}

Results absent(const Operation& /*op*/) {
  return Tensor();
}

Results optional_has_value(const Operation& op) {
  return has_value(op.importer(), op.tensor(0));
}

Results optional_get_value(const Operation& op) {
  if (is_choice(op.tensor(0))) refuse("the shape of the optional's value depends on data");
  op.check(has_value(op.importer(), op.tensor(0)), "the optional has no value");
  Tensors parts = op.tensor(0).parts();
  if (!parts.empty()) parts.erase(parts.begin());
  // Where there never is one, the code that follows is not reached, but must still be built.
  const std::vector<DataType>& types = op.attr["output_types"].types;
  const std::vector<PartialDims>& shapes = op.attr["output_shapes"].shapes;
  for (size_t i = parts.size(); i < std::min(types.size(), shapes.size()); ++i) {
    const std::optional<ElementType> type = element_type(types[i]);
    const PartialDims& dims = shapes[i];
    const bool is_array = type && dims && is_complete(dims);
    parts.push_back(is_array ? Tensor(op.builder().full({*type, *dims}, 0)) : Tensor());
  }
  return parts;
}

constexpr OpRow kBasicOps[] = {
    {"Assert", assertion},
    {"Const", constant},
    {"ControlTrigger DisableCopyOnRead NoOp", nothing},
    {"EnsureShape", ensure_shape},
    {"FakeParam OptionalNone", absent},
    {"DebugGradientIdentity DeepCopy GuaranteeConst Identity", identity},
    {"IdentityN", identities},
    {"OptionalFromValue", optional_from_value},
    {"OptionalGetValue", optional_get_value},
    {"OptionalHasValue", optional_has_value},
    {"Placeholder", placeholder},
    {"PlaceholderWithDefault PreventGradient Snapshot StopGradient", identity},
    {"RefIdentity", same_reference},
};

}  // namespace

OpRows basic_ops() {
  return kBasicOps;
}

}  // namespace tenfold::tensorflow
