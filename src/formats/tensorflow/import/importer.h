#pragma once

#include <set>

#include "formats/tensorflow/import.h"
#include "formats/tensorflow/import/devices.h"
#include "formats/tensorflow/import/host.h"
#include "formats/tensorflow/import/known_values.h"
#include "formats/tensorflow/import/variables.h"

namespace tenfold::tensorflow {

/// With escapes, but whole and without quotes.
std::string printable(std::string_view name);
/// Such as "node 'dense/MatMul' (MatMul)".
std::string label(const NodeDef& node);

/// When a node of a version 1 conditional runs. Both its branches are computed, and only the
/// effects and the Merge ask which one is live.
struct Liveness {
  bool is_dead = false;
  /// A pred[], or null for always.
  std::shared_ptr<const Expr> condition = nullptr;
};

Liveness both(const Liveness& a, const Liveness& b);

/// The state of one import. Functions are inlined as they are called, so every shape is static.
class Importer {
 public:
  Importer(const GraphDef& graph, const ImportRequest& request, int64_t partitions);

  const ImportRequest& request() const { return request_; }
  Builder& builder() { return builder_; }
  KnownValues& known_values() { return known_values_; }
  /// Whether the current node may assume what the fed values suggest, and check it at run time.
  bool speculate();
  Speculation speculation() const { return speculation_; }
  Variables& variables() { return variables_; }
  Host& host() { return host_; }
  Devices& devices() { return devices_; }

  const FunctionDef& function(std::string_view name) const;
  std::vector<std::string> functions_named_by(const NodeDef& node) const;
  /// Adds the nodes that the function's results and targets need.
  Tensors call(const FunctionDef& function, const Tensors& arguments);

  /// Refuses the op if the tensor is no array.
  Expr array(const Tensor& tensor);
  /// The same, but takes what the host holds as an array of `expected`.
  Expr array(const Tensor& tensor, const Shape& expected);
  /// The present value of a reference variable, and any other tensor itself.
  Tensor snapshot(const Tensor& tensor);
  Tensors snapshots(Tensors tensors);
  /// A few known integers as a Constant, and any other tensor itself.
  Tensor pinned(const Tensor& tensor);

  // Effects. They happen only if the node is live.
  void check(const Expr& condition, const std::string& message);
  void assign(const Tensor& handle, const Tensor& value);

  /// Chooses by a pred[].
  Tensor choose(const Expr& condition, const Tensor& if_true, const Tensor& if_false);

  /// The node that is being lowered.
  struct Position {
    const FunctionDef* function = nullptr;
    const NodeDef* node = nullptr;
    Liveness liveness = {};
  };
  const Position& position() const { return position_; }
  void move_to(Position position);

  using Refusals = std::vector<std::pair<const NodeDef*, std::string>>;
  /// Notes a node that cannot be compiled. The import goes on, to find the others.
  void add_refusal(const NodeDef& node, const std::string& reason);
  /// Notes the unknown ops in the functions that a node names, which are not going to be run.
  void add_refusals_within(const NodeDef& node);
  bool has_refusals() const { return !refusals_.empty(); }
  /// Replaces the notes and returns the old ones, so that another way can be tried.
  Refusals exchange_refusals(Refusals refusals);
  /// Throws the one error that lists them, if there are any.
  void report_refusals() const;

 private:
  const GraphDef& graph_;
  const ImportRequest& request_;
  Builder builder_;
  KnownValues known_values_;
  Speculation speculation_ = Speculation::None;
  Variables variables_;
  Host host_;
  Devices devices_;
  Position position_;
  int depth_ = 0;
  int64_t visited_nodes_ = 0;
  Refusals refusals_;
  std::set<const NodeDef*> refused_;
  std::set<std::string, std::less<>> searched_functions_;
};

}  // namespace tenfold::tensorflow
