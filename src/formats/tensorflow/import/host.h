#pragma once

#include <utility>

#include "formats/tensorflow/import.h"
#include "formats/tensorflow/import/tensor.h"

namespace tenfold::tensorflow {

/// Adds the calls that run nodes in TensorFlow. They are effects, and so keep their order.
class Host {
 public:
  explicit Host(Importer& importer) : importer_(importer) {}

  /// Runs the current node. An output comes back as an array if its shape is static, and else
  /// stays with the host.
  Tensors run(const Tensors& inputs);
  /// The handle of an array, constant strings, a bound variable, or what the host holds already.
  Expr handle(const Tensor& tensor);
  /// What the host holds, as an array. The run fails if it has another shape.
  Expr array(const Tensor& tensor, const Shape& shape);

  const std::vector<HostCall>& calls() const { return calls_; }
  /// Sets whether a loop's condition is being imported. Returns the earlier setting.
  bool set_in_condition(bool is_in) { return std::exchange(is_in_condition_, is_in); }

 private:
  Exprs add_call(HostCall call, const Exprs& operands, const std::vector<Shape>& results,
                 bool has_effect);

  Importer& importer_;
  std::vector<HostCall> calls_;
  bool is_in_condition_ = false;
};

}  // namespace tenfold::tensorflow
