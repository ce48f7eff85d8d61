#include "formats/tensorflow/import/list.h"

#include <algorithm>

#include "formats/tensorflow/import/importer.h"
#include "formats/tensorflow/ops/arrays.h"
#include "ir/elements.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

using Kind = AbstractValue::Kind;

/// What both say. `a` counts where they disagree.
PartialDims merged(PartialDims a, const PartialDims& b) {
  if (!a) return b;
  for (size_t i = 0; b && i < std::min(a->size(), b->size()); ++i) {
    if ((*a)[i] < 0) (*a)[i] = (*b)[i];
  }
  return a;
}

std::vector<Input> start_of_row(const Expr& buffer, const Expr& index) {
  std::vector<Input> starts(buffer.dims().size(), 0);
  starts[0] = index;
  return starts;
}

Dims without_first(const Dims& dims) {
  return {dims.begin() + 1, dims.end()};
}

void require_index(const Expr& index) {
  require(index.shape() == Shape::scalar(ElementType::S32), "the index is {}, but must be s32[]",
          index.shape().to_string());
}

}  // namespace

List::List(const Operation& op, const Tensor& tensor)
    : op_(&op), abstract_(tensor.abstract), items_(tensor.leaves) {
  if (tensor.kind() != Kind::List)
    refuse("takes {} where only a list can be compiled", tensor.abstract.to_string());
  if (abstract_.length) return;
  length_ = items_.front();
  items_.erase(items_.begin());
}

List::List(const Operation& op, DataType item_type, PartialDims item_dims, int64_t length,
           std::optional<int64_t> max_length)
    : op_(&op),
      abstract_{.kind = Kind::List,
                .parts = {AbstractValue()},
                .length = length,
                .capacity = length,
                .item_type = item_type,
                .item_dims = std::move(item_dims),
                .max_length = max_length} {
  require(length >= 0 && length <= INT32_MAX, "the length is {}, but must be from 0 to {}", length,
          INT32_MAX);
  if (item_type == DataType::String) refuse("makes a list of strings");
}

Tensor List::tensor() const {
  return Tensor(abstract_, length_ ? joined({*length_}, items_) : items_);
}

Expr List::length() const {
  return length_ ? *length_ : op_->builder().constant<int32_t>(abstract_.length.value_or(0));
}

int64_t List::static_length() const {
  const std::optional<Literal> known = op_->importer().known_values().insist(length());
  if (!known) refuse("the length of the list depends on data");
  return element_as_integer(*known, 0);
}

PartialDims List::item_dims(const PartialDims& hint) const {
  const Shape& written = abstract_.parts[0].shape;
  return written.is_array() ? written.dims() : merged(abstract_.item_dims, hint);
}

Shape List::unwritten_shape(const PartialDims& hint) const {
  const PartialDims dims = item_dims(hint);
  const std::optional<ElementType> type = element_type(abstract_.item_type);
  if (!type || !dims || !is_complete(dims)) {
    reject("TensorList is not initialized: nothing was written to it, and its items have {}",
           dims ? "the shape " + shown_partial(dims) : shown_partial(dims));
  }
  return {*type, *dims};
}

Tensor List::get(const Expr& index, const PartialDims& hint) const {
  require_index(index);
  op_->check((index >= 0) & (index < length()), "the index is out of range for the list");
  const AbstractValue& item = abstract_.parts[0];
  if (item.kind == Kind::Absent) {
    if (abstract_.item_type == DataType::Variant) return {};
    return op_->builder().full(unwritten_shape(hint), 0);
  }
  if (abstract_.capacity == 0) return conform(op_->importer(), Tensor(), item);
  Exprs leaves;
  for (const Expr& buffer : items_) {
    const Dims dims = without_first(buffer.dims());
    leaves.push_back(
        reshape(dynamic_slice(buffer, start_of_row(buffer, index), joined({1}, dims)), dims));
  }
  return Tensor(item, std::move(leaves));
}

void List::set(const Expr& index, const Tensor& item, bool may_grow) {
  require_index(index);
  if (may_grow) {
    grow_to_hold(index);
  } else {
    op_->check((index >= 0) & (index < length()), "the index is out of range for the list");
  }
  store(index, item.kind() == Kind::Constant ? op_->importer().array(item) : item);
}

// Gradients keep shapes in lists, and need them back as constants.
void List::push(const Tensor& item) {
  const Expr end = length();
  grow_to_hold(end);
  store(end, op_->importer().pinned(item));
}

void List::resize(const Expr& length) {
  require_index(length);
  const std::optional<Literal> known = op_->importer().known_values().insist(length);
  if (known) reserve(element_as_integer(*known, 0), {});
  op_->check((length >= 0) & (length <= abstract_.capacity),
             text("the length is negative, or more than the list's room for {} items",
                  abstract_.capacity));
  const Expr kept = minimum(length, this->length());
  for (Expr& buffer : items_) {
    const Expr row = op_->builder().iota(buffer.shape().with_type(ElementType::S32));
    buffer = select(row < kept, buffer, 0);
  }
  set_length(known ? op_->builder().constant(*known) : length);
}

Tensor List::pop(const PartialDims& hint) {
  const Expr last = length() - 1;
  Tensor item = get(last, hint);
  set_length(maximum(last, 0));
  return item;
}

Expr List::rows(const PartialDims& hint) const {
  const int64_t count = static_length();
  const AbstractValue& item = abstract_.parts[0];
  const bool is_unwritten = item.kind == Kind::Absent;
  const Shape shape = is_unwritten ? unwritten_shape(hint) : item.shape;
  if (!shape.is_array()) refuse("the list holds {}", item.to_string());
  const Dims dims = joined({count}, shape.dims());
  if (is_unwritten) return op_->builder().full(shape.with_dims(dims), 0);
  if (item.kind == Kind::Constant) return broadcast(op_->builder().constant(item.constant), dims);
  const Dims nothing(dims.size(), 0);
  Dims excess = nothing;
  excess[0] = count - abstract_.capacity;
  return pad(items_[0], 0, nothing, excess);
}

void List::set_rows(const Expr& rows) {
  require(rows.shape().rank() > 0, "a list cannot be made from the scalar {}",
          rows.shape().to_string());
  abstract_.parts[0] = {Kind::Array, rows.shape().with_dims(without_first(rows.dims()))};
  abstract_.length = abstract_.capacity = rows.dims()[0];
  length_.reset();
  items_ = {rows};
}

void List::reserve(int64_t capacity, const AbstractValue& item) {
  AbstractValue wider = abstract_;
  wider.capacity = std::max(abstract_.capacity, capacity);
  wider.parts[0] = join(op_->importer(), abstract_.parts[0], item);
  const Tensor widened = conform(op_->importer(), tensor(), wider);
  items_.assign(widened.leaves.begin() + (length_ ? 1 : 0), widened.leaves.end());
  abstract_ = std::move(wider);
}

void List::store(const Expr& index, const Tensor& item) {
  if (const Shape& shape = item.abstract.shape; shape.is_array()) {
    require(is_compatible(abstract_.item_dims, shape.dims()),
            "the item is {}, but the list's items have the shape {}", shape.to_string(),
            shown_partial(abstract_.item_dims));
  }
  reserve(1, item.abstract);
  const Tensor row = conform(op_->importer(), item, abstract_.parts[0]);
  for (size_t i = 0; i < items_.size(); ++i) {
    const Expr update = reshape(row.leaves[i], joined({1}, row.leaves[i].dims()));
    items_[i] = dynamic_update_slice(items_[i], update, start_of_row(items_[i], index));
  }
}

void List::grow_to_hold(const Expr& index) {
  const std::optional<Literal> known = op_->importer().known_values().insist(index);
  if (known) {
    reserve(element_as_integer(*known, 0) + 1, {});
  } else {
    reserve(1, {});
    abstract_.has_grown = true;
  }
  const int64_t room = std::min(abstract_.capacity, abstract_.max_length.value_or(INT32_MAX));
  op_->check((index >= 0) & (index < room),
             text("the index is negative, or the list outgrows its room for {} items; give it a "
                  "size, or give its loop maximum_iterations",
                  room));
  set_length(maximum(length(), (known ? op_->builder().constant(*known) : index) + 1));
}

void List::set_length(const Expr& length) {
  const std::optional<Literal> known = op_->known(length);
  abstract_.length = known ? std::optional(element_as_integer(*known, 0)) : std::nullopt;
  length_ = known ? std::nullopt : std::optional(length);
}

std::optional<int64_t> max_length_input(const Operation& op, int64_t index) {
  const int64_t limit = op.known(op.input(index)) ? op.integer(index) : -1;
  return limit >= 0 ? std::optional(limit) : std::nullopt;
}

// The shape only matters for unwritten items, so one that depends on data is taken as unknown.
PartialDims item_dims_input(const Operation& op, int64_t index) {
  const Expr sizes = op.input(index);
  if (sizes.shape().rank() == 0 || !op.importer().known_values().insist(sizes)) return std::nullopt;
  return op.integers(index);
}

}  // namespace tenfold::tensorflow
