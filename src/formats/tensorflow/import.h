#pragma once

#include <functional>

#include "formats/tensorflow/graph.h"
#include "ir/variable_slot.h"

// From a TensorFlow graph to a program. Config files, SavedModels and the Python package all come
// through here.
namespace tenfold::tensorflow {

struct AbstractValue;

/// Only values this small are specialised on.
constexpr int64_t kMostSpecializedElements = 64;

/// What a program holds in place of a tensor that only the host can: a number of the host's choice.
Shape handle_shape();

struct Feed {
  Endpoint endpoint;
  std::string name;
  /// Nothing for a tensor that the host keeps, such as strings or a table. It is fed as a handle.
  std::optional<Shape> shape;
  /// Used only if it decides a shape or an axis. The program then checks that it is fed this value.
  std::optional<Literal> value = {};
  /// If set, the tensor is a list or an optional that another program gave as its leaves. Those
  /// are parameters after the variables, and the feed's own is unused.
  std::shared_ptr<const AbstractValue> abstract = {};
};

struct Fetch {
  Endpoint endpoint;
  std::string name;
  /// Whether it is only for other programs. A list or an optional is then given as its leaves, in
  /// as many results, and a variable as its handle.
  bool is_internal = false;
};

struct VariableBinding {
  /// The VarHandleOp, VariableV2 or Placeholder that stands for it.
  std::string node;
  std::string name;
  /// If set, it is called when the variable is first needed, and gives a constant to start from, or
  /// an empty tuple for none. Otherwise the variable is a parameter, of which the next two tell as
  /// a feed's do.
  std::function<Literal()> load = {};
  Shape shape = {};
  std::optional<Literal> value = {};
  /// Changing it is an error.
  bool is_read_only = false;
};

struct ImportRequest {
  std::string name = "main";
  std::vector<Feed> feeds;
  std::vector<Fetch> fetches;
  /// Nodes to run for their effects.
  std::vector<std::string> targets;
  std::vector<VariableBinding> variables;
  bool allow_tf32 = true;
  /// Whether what cannot be compiled is left to the host. Every node must then list its outputs in
  /// the attributes `_output_types`, `_output_shapes` and `_output_names`.
  bool has_host = false;
  /// Whether the caller imports again, with the values of that call, when a run fails before its
  /// first host call. A fed value that only bounds a size is then a hint, not a constant.
  bool may_speculate = false;
};

/// The target of the custom-calls that run a node on the host. Their config is a position in
/// Imported::host_calls, in decimal.
constexpr std::string_view kHostTarget = "tenfold.tensorflow.host";

struct HostCall {
  /// Empty for the main graph.
  std::string function;
  /// If empty, the call returns its operand: an array as a handle, or a handle as an array.
  std::string node;
  std::vector<bool> operand_is_handle;
  std::vector<bool> result_is_handle;
  /// Whether the node may use variables by itself. The last operands are then the values of
  /// `stored_variables`, and the last results those of all variables afterwards. The handle of
  /// variable i is -1 - i.
  bool shares_variables = false;
  std::vector<int> stored_variables = {};
  /// A loop's condition cannot change variables, so there they are not among the results.
  bool is_in_condition = false;
};

/// Where a program checks what it has assumed from hints. In a loop, that may follow a host call.
enum class Speculation : uint8_t { None, AtTopLevel, InRegion };

struct Imported {
  /// It takes the feeds, then the variables that have no `load`. It returns a tuple of the fetches,
  /// then the changed variables.
  Program program;
  /// Positions among the request's variables.
  std::vector<int> changed_variables;
  /// The variables that are parameters.
  std::vector<VariableSlot> variable_slots;
  /// The parameters whose value the program depends on.
  std::vector<int> specialized;
  std::vector<bool> fetch_is_handle;
  std::vector<HostCall> host_calls;
  /// Null unless the fetch is given as its leaves.
  std::vector<std::shared_ptr<const AbstractValue>> abstract_fetches;
  Speculation speculation = Speculation::None;
};

/// Everything that cannot be compiled is listed in one error, of Code::Unimplemented.
Imported import_graph(GraphDef graph, const ImportRequest& request);

}  // namespace tenfold::tensorflow
