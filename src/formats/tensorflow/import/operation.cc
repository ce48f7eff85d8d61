#include "formats/tensorflow/import/operation.h"

#include "formats/tensorflow/import/importer.h"
#include "ir/element_type.h"
#include "ir/elements.h"

namespace tenfold::tensorflow {

Builder& Operation::builder() const {
  return importer_.builder();
}

const Tensor& Operation::tensor(int64_t index) const {
  require(index >= 0 && index < input_count(), "has {} inputs, but needs at least {}",
          input_count(), index + 1);
  return inputs_[index];
}

Expr Operation::input(int64_t index) const {
  return importer_.array(tensor(index));
}

Expr Operation::input_of_rank(int64_t index, int64_t rank) const {
  Expr x = input(index);
  require(x.shape().rank() == rank, "input {} is {}, but must have rank {}", index,
          x.shape().to_string(), rank);
  return x;
}

Exprs Operation::inputs(int64_t first, int64_t count) const {
  Exprs arrays;
  for (int64_t i = 0; i < count; ++i) arrays.push_back(input(first + i));
  return arrays;
}

Literal Operation::constant(int64_t index) const {
  const std::optional<Literal> value = importer_.known_values().insist(input(index));
  if (!value) refuse("input {} must be a compile-time constant, but depends on data", index);
  return *value;
}

Dims Operation::integers(int64_t index) const {
  const Literal value = constant(index);
  const Shape& shape = value.shape();
  require(is_integer(shape.type()) || shape.type() == ElementType::Pred,
          "input {} is {}, but must be of integers", index, shape.to_string());
  Dims list(shape.element_count());
  for (int64_t i = 0; i < std::ssize(list); ++i) list[i] = element_as_integer(value, i);
  return list;
}

int64_t Operation::integer(int64_t index) const {
  const Dims list = integers(index);
  require(list.size() == 1, "input {} has {} elements, but must have one", index, list.size());
  return list[0];
}

double Operation::number(int64_t index) const {
  const Literal value = constant(index);
  require(value.shape().element_count() == 1, "input {} is {}, but must have one element", index,
          value.shape().to_string());
  return element_as_double(value, 0);
}

std::optional<Literal> Operation::known(const Expr& x) const {
  return importer_.known_values().glance(x);
}

Expr Operation::read_variable(int64_t index) const {
  return importer_.array(importer_.variables().read(tensor(index)));
}

void Operation::write_variable(int64_t index, const Expr& value) const {
  importer_.assign(tensor(index), value);
}

void Operation::check(const Expr& condition, const std::string& message) const {
  importer_.check(condition, text("{}: {}", label(node_), message));
}

Precision Operation::precision(ElementType type) const {
  const bool is_exact = type == ElementType::F32 && !importer_.request().allow_tf32;
  return is_exact ? Precision::Highest : Precision::Default;
}

}  // namespace tenfold::tensorflow
