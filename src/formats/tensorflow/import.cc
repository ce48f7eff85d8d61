#include "formats/tensorflow/import.h"

#include <algorithm>
#include <unordered_map>

#include "formats/scanner.h"
#include "formats/tensorflow/import/frames.h"
#include "formats/tensorflow/import/importer.h"
#include "formats/tensorflow/import/sharding.h"
#include "formats/tensorflow/ops/table.h"
#include "ir/builder/trace.h"
#include "ir/element_type.h"

namespace tenfold::tensorflow {
namespace {

using Kind = AbstractValue::Kind;

/// As far as that can be told without lowering the node.
std::optional<int64_t> output_count(const NodeDef& node) {
  const OpRow* row = find_op(node.op);
  if (row == nullptr) return std::nullopt;
  if (!row->outputs.empty()) return std::ssize(split_words(row->outputs));
  if (node.op == "ShapeN" || node.op == "ConcatOffset") return std::ssize(node.inputs);
  for (const char* name : {"num_split", "num", "num_partitions"}) {
    if (node.attr.has(name)) return node.attr.integer(name);
  }
  return std::max({std::ssize(node.attr["Tout"].types), std::ssize(node.attr["T"].types), 1L});
}

/// Makes the main graph a function, whose arguments cut off what the feeds and variables replace.
class MainFunction {
 public:
  MainFunction(GraphDef& graph, const ImportRequest& request) {
    function_.nodes = std::move(graph.nodes);
    for (const NodeDef& node : function_.nodes) by_name_.emplace(node.name, &node);
    std::set<std::string> fed;
    for (const Feed& feed : request.feeds) {
      const Endpoint& endpoint = feed.endpoint;
      const std::optional<int64_t> count = output_count(node(endpoint.node, "feed"));
      require(endpoint.index >= 0 && endpoint.index < count.value_or(INT64_MAX),
              "Invalid output_index {} for feed node {}", endpoint.index, printable(endpoint.node));
      require(fed.insert(endpoint.to_string()).second, "the tensor {} is fed twice",
              excerpt(endpoint.to_string()));
      function_.parameters.push_back(endpoint);
    }
    for (const VariableBinding& variable : request.variables) {
      node(variable.node, "variable");
      require(fed.insert(Endpoint{variable.node}.to_string()).second,
              "the variable {} is configured twice", excerpt(variable.node));
      function_.parameters.push_back({variable.node});
    }
    for (const Fetch& fetch : request.fetches) {
      node(fetch.endpoint.node, "fetch");
      function_.results.push_back(fetch.endpoint);
    }
    function_.targets = request.targets;
  }

  FunctionDef& function() { return function_; }

  const NodeDef& node(const std::string& name, std::string_view role) const {
    const auto found = by_name_.find(name);
    require(found != by_name_.end(), "the {} node '{}' is not in the graph", role, printable(name));
    return *found->second;
  }

 private:
  FunctionDef function_;
  std::unordered_map<std::string_view, const NodeDef*> by_name_;
};

/// Whether its leaves mean the same in another program.
bool is_self_contained(const AbstractValue& abstract) {
  const Kind kind = abstract.kind;
  return kind != Kind::Host && kind != Kind::Strings && kind != Kind::Variable &&
         std::ranges::all_of(abstract.parts, is_self_contained);
}

class GraphImport {
 public:
  GraphImport(GraphDef& graph, const ImportRequest& request, int64_t partitions)
      : request_(request), main_(graph, request), importer_(graph, request, partitions) {}

  Imported run() {
    Tensors arguments;
    for (const Feed& feed : request_.feeds) {
      const Expr value = add_parameter(feed.endpoint.node, feed.name,
                                       feed.shape.value_or(handle_shape()), feed.value);
      arguments.push_back(feed.shape ? Tensor(value) : Tensor({Kind::Host}, {value}));
    }
    for (const VariableBinding& variable : request_.variables) arguments.push_back(bind(variable));
    importer_.move_to({});
    for (size_t i = 0; i < request_.feeds.size(); ++i) {
      if (request_.feeds[i].abstract) arguments[i] = add_leaves(request_.feeds[i]);
    }

    const Variables::State at_start = importer_.variables().state();
    const Tensors fetched = importer_.call(main_.function(), arguments);
    for (size_t i = 0; i < fetched.size(); ++i) add_fetch(request_.fetches[i], fetched[i]);
    importer_.report_refusals();
    imported_.changed_variables = importer_.variables().written_since(at_start);
    std::erase_if(imported_.changed_variables,
                  [&](int number) { return !importer_.variables().is_assigned(number); });
    for (int number : imported_.changed_variables) add_changed(number);
    add_variable_slots();
    check_specialized();
    return finish();
  }

 private:
  struct Parameter {
    const NodeDef* node;
    std::string name;
    Expr expr;
    std::optional<Literal> value;
  };

  Expr add_parameter(const std::string& node_name, const std::string& name, const Shape& shape,
                     const std::optional<Literal>& value) {
    const NodeDef& node = main_.node(node_name, "fed");
    importer_.move_to({&main_.function(), &node});
    if (value && value->shape() == shape)
      importer_.known_values().offer(static_cast<int>(parameters_.size()), *value);
    parameters_.push_back({&node, name, importer_.builder().parameter(shape), value});
    return parameters_.back().expr;
  }

  Tensor add_leaves(const Feed& feed) {
    Exprs leaves;
    for (const Shape& shape : feed.abstract->leaf_shapes()) {
      const std::string name = text("{}.{}", feed.name, leaves.size());
      leaves.push_back(add_parameter(feed.endpoint.node, name, shape, {}));
    }
    return Tensor(*feed.abstract, std::move(leaves));
  }

  Tensor bind(const VariableBinding& variable) {
    const Tensor initial =
        variable.load ? Tensor()
                      : add_parameter(variable.node, variable.name, variable.shape, variable.value);
    const NodeDef& node = main_.node(variable.node, "variable");
    Tensor handle = importer_.variables().bind(variable, node, initial);
    handle.abstract.is_reference = node.op == "VariableV2" || node.op == "Variable";
    return handle;
  }

  void add_fetch(const Fetch& fetch, const Tensor& tensor) {
    if (tensor.kind() == Kind::Refused) return;
    const NodeDef& node = main_.node(fetch.endpoint.node, "fetch");
    importer_.move_to({&main_.function(), &node});
    const bool is_variant = tensor.kind() == Kind::List || tensor.kind() == Kind::Group ||
                            tensor.kind() == Kind::Absent;
    if (is_variant && fetch.is_internal && is_self_contained(tensor.abstract)) {
      for (size_t i = 0; i < tensor.leaves.size(); ++i) {
        results_.push_back(tensor.leaves[i]);
        result_names_.push_back(text("{}.{}", fetch.name, i));
      }
      imported_.fetch_is_handle.push_back(false);
      imported_.abstract_fetches.push_back(std::make_shared<const AbstractValue>(tensor.abstract));
      return;
    }
    if (fetch.is_internal && tensor.kind() == Kind::Variable &&
        tensor.abstract.variable < std::ssize(request_.variables)) {
      return add_fetch(fetch, Tensor({Kind::Host}, {importer_.host().handle(tensor)}));
    }
    const bool is_handle = tensor.kind() == Kind::Host || tensor.kind() == Kind::Strings;
    if (is_handle ? !request_.has_host && !fetch.is_internal : !tensor.abstract.shape.is_array()) {
      return importer_.add_refusal(
          node, text("is fetched, but holds {} and not an array", tensor.abstract.to_string()));
    }
    results_.push_back(is_handle ? importer_.host().handle(tensor) : importer_.array(tensor));
    result_names_.push_back(fetch.name);
    imported_.fetch_is_handle.push_back(is_handle);
    imported_.abstract_fetches.emplace_back();
  }

  void add_changed(int number) {
    results_.push_back(importer_.array(importer_.variables().read(Variables::handle(number))));
    result_names_.push_back(request_.variables[number].name);
  }

  void add_variable_slots() {
    std::vector<std::optional<int>> results(request_.variables.size());
    auto result = static_cast<int>(results_.size() - imported_.changed_variables.size());
    for (const int number : imported_.changed_variables) results[number] = result++;
    auto parameter = static_cast<int>(request_.feeds.size());
    for (size_t i = 0; i < results.size(); ++i) {
      const VariableBinding& variable = request_.variables[i];
      if (variable.load) continue;
      imported_.variable_slots.push_back({parameter++, results[i], variable.is_read_only});
    }
  }

  void check_specialized() {
    for (int position : importer_.known_values().specialized()) {
      const Parameter& parameter = parameters_[position];
      const Literal value = parameter.value.value_or(Literal());
      importer_.move_to({&main_.function(), parameter.node});
      const Expr is_same =
          compare(Comparison::Eq, parameter.expr, importer_.builder().constant(value),
                  is_float(value.shape().type()));
      importer_.check(is_same,
                      text("{} decides a shape, and the program was compiled for the value {}",
                           label(*parameter.node), value.to_string()));
      imported_.specialized.push_back(position);
    }
  }

  Imported finish() {
    importer_.move_to({});
    Program& program = imported_.program;
    program = importer_.builder().build(tuple_of(importer_.builder(), results_));
    for (const Parameter& parameter : parameters_)
      program.parameter_names.push_back(parameter.name);
    program.result_names = result_names_;
    program.devices = importer_.devices().grid();
    for (std::vector<std::string>* names : {&program.parameter_names, &program.result_names}) {
      if (std::ranges::all_of(*names, &std::string::empty)) names->clear();
    }
    imported_.host_calls = importer_.host().calls();
    imported_.speculation = importer_.speculation();
    return std::move(imported_);
  }

  const ImportRequest& request_;
  MainFunction main_;
  Importer importer_;
  std::vector<Parameter> parameters_;
  Exprs results_;
  std::vector<std::string> result_names_;
  Imported imported_;
};

void name_locations(std::vector<NodeDef>& nodes, const Location& file) {
  for (NodeDef& node : nodes) {
    if (!node.location.file) node.location.file = file.file;
    node.location.scope = std::make_shared<const std::string>(node.name);
  }
}

}  // namespace

Imported import_graph(GraphDef graph, const ImportRequest& request) {
  name_locations(graph.nodes, graph.location);
  for (auto& [name, function] : graph.functions) name_locations(function.nodes, graph.location);
  try {
    rebuild_loops(graph.nodes, graph.functions);
    return GraphImport(graph, request, partition_count(graph)).run();
  } catch (const Error& error) {
    throw Error(error.code(), error.location().file ? error.location() : graph.location,
                error.message());
  }
}

}  // namespace tenfold::tensorflow
