#pragma once

#include <memory>

#include "formats/tensorflow/import.h"
#include "formats/tensorflow/import/tensor.h"

namespace tenfold::tensorflow {

/// Nodes with the same one stand for the same variable.
std::string shared_name(const NodeDef& node);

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

  /// How a TensorArray takes writes.
  struct Traits {
    bool may_grow = false;
    bool accumulates = false;
  };
  /// A new resource, of use until the end of the current loop body or branch. `initial` must have
  /// no leaves.
  Tensor create(Tensor initial, Traits traits);
  /// The resource that collects another's gradients for `source`. It lasts as long as that one.
  Tensor gradient_of(const Tensor& handle, const std::string& source, Tensor initial);
  Traits traits(const Tensor& handle) const { return variables_[number_of(handle)].traits; }
  static Tensor handle(int number);

  Tensor read(const Tensor& handle);
  void write(const Tensor& handle, Tensor value);

  /// Notes that a node changes it, unlike a write that hands it on or reloads it from the host.
  void mark_assigned(const Tensor& handle) { variables_[number_of(handle)].is_assigned = true; }
  bool is_assigned(int number) const { return variables_[number].is_assigned; }

  const State& state() const { return state_; }
  void restore(State state);
  /// Those that have been written since `earlier`, and that did not begin after it.
  std::vector<int> written_since(const State& earlier) const;

 private:
  struct Variable {
    const VariableBinding* binding;
    std::optional<Tensor> initial;
    /// Its own number, or that of the resource which it lasts as long as.
    size_t owner;
    Traits traits = {};
    bool is_assigned = false;
  };

  int number_of(const Tensor& handle) const;

  std::vector<Variable> variables_;
  State state_;
  std::map<std::string, int, std::less<>> by_shared_name_;
  std::map<std::pair<int, std::string>, int> gradients_;
};

}  // namespace tenfold::tensorflow
