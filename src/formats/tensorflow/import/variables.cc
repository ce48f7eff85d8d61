#include "formats/tensorflow/import/variables.h"

#include "formats/scanner.h"
#include "formats/tensorflow/errors.h"
#include "formats/tensorflow/import/importer.h"

namespace tenfold::tensorflow {

std::string shared_name(const NodeDef& node) {
  const std::string name = node.attr.text("shared_name", "");
  return name.empty() ? node.name : name;
}

Tensor Variables::bind(const VariableBinding& binding, const NodeDef& node, Tensor initial) {
  by_shared_name_.emplace(shared_name(node), variables_.size());
  variables_.push_back(
      {&binding, binding.load ? std::nullopt : std::optional(std::move(initial)), state_.size()});
  state_.emplace_back();
  return handle(static_cast<int>(state_.size()) - 1);
}

Tensor Variables::find(const NodeDef& node) {
  const auto found = by_shared_name_.find(shared_name(node));
  require(found != by_shared_name_.end(), "Variable: {} not configured", printable(node.name));
  return handle(found->second);
}

Tensor Variables::create(Tensor initial, Traits traits) {
  variables_.push_back({nullptr, std::move(initial), state_.size(), traits});
  state_.emplace_back();
  return handle(static_cast<int>(state_.size()) - 1);
}

Tensor Variables::gradient_of(const Tensor& handle, const std::string& source, Tensor initial) {
  const int primal = number_of(handle);
  const auto [gradient, is_new] = gradients_.try_emplace({primal, source}, state_.size());
  if (is_new) {
    create(std::move(initial), {.accumulates = true});
    variables_.back().owner = variables_[primal].owner;
  }
  return Variables::handle(gradient->second);
}

Tensor Variables::handle(int number) {
  return Tensor({.kind = AbstractValue::Kind::Variable, .variable = number});
}

int Variables::number_of(const Tensor& handle) const {
  if (handle.kind() != AbstractValue::Kind::Variable)
    refuse("takes {} where only a variable can be compiled", handle.abstract.to_string());
  return handle.abstract.variable;
}

Tensor Variables::read(const Tensor& handle) {
  const int number = number_of(handle);
  if (state_[number]) return *state_[number];
  Variable& variable = variables_[number];
  if (!variable.initial) {
    const Literal value = variable.binding->load();
    variable.initial = value.shape().is_array() ? Tensor::constant(value) : Tensor();
  }
  return *variable.initial;
}

void Variables::write(const Tensor& handle, Tensor value) {
  const int number = number_of(handle);
  if (const VariableBinding* binding = variables_[number].binding) {
    require(!binding->is_read_only, "changes the variable {}, which is marked as readonly",
            excerpt(binding->node));
  }
  state_[number] = std::make_shared<const Tensor>(std::move(value));
}

void Variables::restore(State state) {
  state_ = std::move(state);
  state_.resize(variables_.size());
}

std::vector<int> Variables::written_since(const State& earlier) const {
  std::vector<int> numbers;
  for (int i = 0; i < std::ssize(state_); ++i) {
    const Tensor* before = i < std::ssize(earlier) ? earlier[i].get() : nullptr;
    if (variables_[i].owner < earlier.size() && state_[i].get() != before) numbers.push_back(i);
  }
  return numbers;
}

}  // namespace tenfold::tensorflow
