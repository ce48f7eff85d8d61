// A GraphDef with a Config as a program.

#include <algorithm>
#include <unordered_map>

#include "formats/numpy/files.h"
#include "formats/scanner.h"
#include "formats/tensorflow/files/arguments.h"
#include "formats/tensorflow/files/config.h"
#include "formats/tensorflow/files/graph_def.h"
#include "formats/tensorflow/models.h"
#include "formats/tensorflow/ops/table.h"
#include "support/file.h"
#include "support/file_content.h"

namespace tenfold {
namespace tensorflow {
namespace {

/// Ops whose result is not of their type `T`, even where no attribute says so.
constexpr std::pair<std::string_view, std::string_view> kUsualTypes[] = {
    {"Equal NotEqual Less LessEqual Greater GreaterEqual ApproximateEqual IsNan IsInf IsFinite "
     "LogicalAnd LogicalOr LogicalNot All Any InTopK InTopKV2",
     "DT_BOOL"},
    {"Shape ShapeN Size Rank VariableShape LowerBound UpperBound Bucketize", "DT_INT32"},
    {"ArgMax ArgMin Where", "DT_INT64"},
    {"Real Imag Angle ComplexAbs ResizeBilinear ResizeBicubic ResizeArea", "DT_FLOAT"},
    {"Complex", "DT_COMPLEX64"},
};

DataType type_in_attribute(const NodeDef& node, std::string_view name, int64_t index) {
  const std::vector<DataType>& types = node.attr[name].types;
  return types.empty() ? DataType::Invalid : types[std::min(index, std::ssize(types) - 1)];
}

/// Invalid where the node's attributes do not tell.
DataType output_type(const NodeDef& node, int64_t index) {
  const OpRow* row = find_op(node.op);
  const bool types_differ = row != nullptr && !row->outputs.empty() && node.op != "Switch";
  if (index > 0 && types_differ) return DataType::Invalid;
  for (const char* name : {"dtype", "out_type", "output_type", "DstT", "Tout", "Tparams"}) {
    if (node.attr.has(name)) return type_in_attribute(node, name, index);
  }
  for (const auto& [ops, type] : kUsualTypes) {
    if (std::ranges::count(split_words(ops), node.op) > 0) {
      return data_type_named(type).value_or(DataType::Invalid);
    }
  }
  return type_in_attribute(node, node.op == "Range" ? "Tidx" : "T", index);
}

std::string name_of(const ConfigItem& item) {
  if (!item.name.empty()) return item.name;
  return item.endpoint.index == 0 ? item.endpoint.node : item.endpoint.to_string();
}

class RequestMaker {
 public:
  RequestMaker(const GraphDef& graph, const TensorFlowOptions& options) : options_(options) {
    for (const NodeDef& node : graph.nodes) nodes_.emplace(node.name, &node);
  }

  ImportRequest make(const Config& config) {
    ImportRequest request;
    size_t position = 0;
    for (const ConfigItem& feed : config.feeds) {
      const DeclaredInput input = declare(feed, "feed");
      request.feeds.push_back(settle_feed(feed.endpoint, input, position++, options_));
    }
    for (const ConfigItem& variable : config.variables) {
      const DeclaredInput input = declare(variable, "variable");
      const Argument argument = settle_argument(input, position++, options_);
      request.variables.push_back({.node = variable.endpoint.node,
                                   .name = input.name,
                                   .shape = argument.shape,
                                   .value = argument.value,
                                   .is_read_only = variable.is_read_only});
    }
    for (const ConfigItem& fetch : config.fetches) {
      node_of(fetch, "fetch");
      request.fetches.push_back({fetch.endpoint, name_of(fetch)});
    }
    return request;
  }

 private:
  const NodeDef& node_of(const ConfigItem& item, std::string_view kind) const {
    const auto found = nodes_.find(item.endpoint.node);
    if (found != nodes_.end()) return *found->second;
    fail(Code::InvalidArgument, item.location, "the {} node {} is not in the graph", kind,
         excerpt(item.endpoint.node));
  }

  DeclaredInput declare(const ConfigItem& item, std::string_view kind) {
    const NodeDef& node = node_of(item, kind);
    const DataType type =
        item.type != DataType::Invalid ? item.type : output_type(node, item.endpoint.index);
    return {names_.take(name_of(item)), type, item.dims, item.location};
  }

  const TensorFlowOptions& options_;
  std::unordered_map<std::string_view, const NodeDef*> nodes_;
  UniqueNames names_;
};

/// A result goes by its position unless the Config names it.
std::vector<std::string> result_names(const Config& config, const Imported& imported) {
  std::vector<std::string> names;
  UniqueNames unique;
  const auto add = [&](const ConfigItem& item) {
    names.push_back(
        unique.take(item.name.empty() ? numpy::positional_name(names.size()) : item.name));
  };
  for (const ConfigItem& fetch : config.fetches) add(fetch);
  for (const int variable : imported.changed_variables) add(config.variables[variable]);
  return names;
}

Model import_configured(GraphDef graph, const Config& config, const TensorFlowOptions& options) {
  if (!options.signature.empty() || !options.tags.empty()) {
    fail(Code::InvalidArgument, graph.location,
         "a signature or tags are given, but this is a GraphDef, and only a SavedModel has those");
  }
  ImportRequest request = RequestMaker(graph, options).make(config);
  Imported imported = import_with_options(std::move(graph), std::move(request), options);
  imported.program.result_names = result_names(config, imported);
  return {std::move(imported.program), std::move(imported.variable_slots)};
}

Config read_config(const std::string& path) {
  return decode_config(read_file(path), Location::in_file(path));
}

}  // namespace

Model read_graph_def_model(const std::string& graph_path, const std::string& config_path,
                           const TensorFlowOptions& options) {
  GraphDef graph = decode_graph_def(FileContent(graph_path).bytes(), Location::in_file(graph_path));
  return import_configured(std::move(graph), read_config(config_path), options);
}

std::vector<std::string> fetched_nodes(const std::string& config_path) {
  std::set<std::string> nodes;
  for (const ConfigItem& fetch : read_config(config_path).fetches)
    nodes.insert(fetch.endpoint.node);
  return {nodes.begin(), nodes.end()};
}

}  // namespace tensorflow

Program parse_graph_def(std::string_view graph, std::string_view config,
                        const TensorFlowOptions& options) {
  using namespace tensorflow;
  GraphDef decoded = decode_graph_def(graph, Location::in_file("<graph>"));
  const Config settings = decode_config(config, Location::in_file("<config>"));
  return import_configured(std::move(decoded), settings, options).program;
}

Program read_graph_def(const std::string& graph_path, const std::string& config_path,
                       const TensorFlowOptions& options) {
  return tensorflow::read_graph_def_model(graph_path, config_path, options).program;
}

}  // namespace tenfold
