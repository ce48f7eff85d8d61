#pragma once

#include <memory>

#include "formats/tensorflow/import.h"
#include "formats/tensorflow/import/tensor.h"

namespace tenfold::tensorflow {

/// Every variable's value at the point that the import has reached. A write adds no op: it only
/// changes what later reads see.
class Variables {
 public:
  /// By number. A write replaces the pointer, so comparing two states tells what was written
  /// between them. Null stands for the value that the variable started with.
  using State = std::vector<std::shared_ptr<const Tensor>>;

  /// The bindings get the first numbers. `initial` is ignored if the binding loads its value.
  Tensor bind(const VariableBinding& binding, const NodeDef& node, Tensor initial);
  /// The handle of the bound variable that has the same `shared_name` as this node.
  Tensor find(const NodeDef& node);
  /// A new resource that lasts until the end of the current loop body, branch or program.
  Tensor create(Tensor initial);
  static Tensor handle(int number);

  Tensor read(const Tensor& handle);
  void write(const Tensor& handle, Tensor value);

  const State& state() const { return state_; }
  /// Also ends the resources that were created since.
  void restore(State state);
  /// The variables of `earlier` that have been written since.
  std::vector<int> written_since(const State& earlier) const;

 private:
  struct Variable {
    const VariableBinding* binding;
    std::optional<Tensor> initial;
  };

  int number_of(const Tensor& handle) const;

  std::vector<Variable> variables_;
  State state_;
  std::map<std::string, int, std::less<>> by_shared_name_;
};

}  // namespace tenfold::tensorflow
