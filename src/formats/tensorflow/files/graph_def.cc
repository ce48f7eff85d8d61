#include "formats/tensorflow/files/graph_def.h"

#include <bit>

#include "formats/scanner.h"
#include "formats/tensorflow/errors.h"
#include "formats/tensorflow/files/debug_info.h"
#include "formats/tensorflow/files/messages.h"
#include "formats/tensorflow/files/tensors.h"

namespace tenfold::tensorflow {
namespace {

AttrValue decode_attr(const Message& attr) {
  const bool is_list = attr.has(AttrField::kList);
  const Message items = is_list ? attr.message(AttrField::kList) : attr;
  AttrValue value;
  for (const std::string_view item : items.strings(AttrField::kString)) {
    value.strings.emplace_back(item);
  }
  value.integers = items.integers(AttrField::kInteger);
  for (const int64_t flag : items.integers(AttrField::kFlag)) value.integers.push_back(flag != 0);
  for (const int64_t bits : items.integers(AttrField::kReal, WireType::Fixed32)) {
    value.reals.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  }
  for (const int64_t type : items.integers(AttrField::kType)) {
    value.types.push_back(decode_type(type));
  }
  for (const Message& shape : items.messages(AttrField::kShape)) {
    value.shapes.push_back(decode_shape(shape));
  }
  for (const Message& tensor : items.messages(AttrField::kTensor)) {
    value.tensors.push_back(decode_tensor(tensor));
  }
  const int function_field = is_list ? AttrField::kListedFunction : AttrField::kFunction;
  for (const Message& function : items.messages(function_field)) {
    value.strings.emplace_back(function.bytes(NamedField::kName));
    value.names_functions = true;
  }
  return value;
}

void decode_inputs_and_attrs(const Message& message, NodeDef& node) {
  for (const std::string_view input : message.strings(NodeField::kInput)) {
    if (input.starts_with('^')) {
      node.control_inputs.emplace_back(input.substr(1));
    } else {
      node.inputs.push_back(Endpoint::parse(input));
    }
  }
  for (const Message& entry : message.messages(NodeField::kAttr)) {
    node.attr.values[std::string(entry.bytes(kKey))] = decode_attr(entry.message(kValue));
  }
}

NodeDef decode_node(const Message& message, const Location& file) {
  NodeDef node{.name = std::string(message.bytes(NodeField::kName)),
               .op = std::string(message.bytes(NodeField::kOp)),
               .location = protobuf::location_of(message, file)};
  try {
    require(!node.name.empty() && !node.op.empty(), "a GraphDef's node needs a name and an op");
    decode_inputs_and_attrs(message, node);
  } catch (const Error& error) {
    fail(error.code(), node.location, "node {}: {}", excerpt(node.name), error.message());
  }
  return node;
}

std::vector<NodeDef> decode_nodes(const std::vector<std::string_view>& encoded,
                                  const Location& file) {
  std::vector<NodeDef> nodes;
  nodes.reserve(encoded.size());
  for (const std::string_view node : encoded) nodes.push_back(decode_node(Message(node), file));
  return nodes;
}

FunctionDef decode_function(const Message& message, const Location& file) {
  const Message signature = message.message(FunctionField::kSignature);
  FunctionDef function{.name = std::string(signature.bytes(OpField::kName)),
                       .nodes = decode_nodes(message.strings(FunctionField::kNode), file)};
  for (const Message& argument : signature.messages(OpField::kInput)) {
    function.parameters.push_back({std::string(argument.bytes(NamedField::kName))});
  }
  std::map<std::string_view, std::string_view> returned;
  for (const Message& entry : message.messages(FunctionField::kRet)) {
    returned[entry.bytes(kKey)] = entry.bytes(kValue);
  }
  for (const Message& output : signature.messages(OpField::kOutput)) {
    const std::string_view name = output.bytes(NamedField::kName);
    require(returned.contains(name), "the function {} has no 'ret' for its output {}",
            excerpt(function.name), excerpt(name));
    function.results.push_back(Endpoint::parse(returned[name]));
  }
  for (const Message& entry : message.messages(FunctionField::kControlRet)) {
    function.targets.emplace_back(entry.bytes(kValue));
  }
  return function;
}

/// By the function's name.
using OutputNames = std::map<std::string, std::vector<std::string>>;

std::vector<std::string> decode_output_names(const Message& function) {
  std::vector<std::string> names;
  const Message signature = function.message(FunctionField::kSignature);
  for (const Message& output : signature.messages(OpField::kOutput))
    names.emplace_back(output.bytes(NamedField::kName));
  return names;
}

/// A node whose op is a function has that function's outputs, which its users refer to by name.
void name_outputs_of_calls(FunctionLibrary& functions, const OutputNames& output_names) {
  for (auto& [name, function] : functions) {
    for (NodeDef& node : function.nodes) {
      if (const auto callee = output_names.find(node.op); callee != output_names.end())
        node.attr.values["_output_names"].strings = callee->second;
    }
  }
}

GraphDef decode_graph(const Message& message, const Location& file) {
  GraphDef graph{.nodes = decode_nodes(message.strings(GraphField::kNode), file), .location = file};
  OutputNames output_names;
  for (const Message& library : message.messages(GraphField::kLibrary)) {
    for (const Message& encoded : library.messages(LibraryField::kFunction)) {
      FunctionDef function = decode_function(encoded, file);
      const std::string name = function.name;
      graph.functions[name] = std::move(function);
      output_names[name] = decode_output_names(encoded);
    }
  }
  name_outputs_of_calls(graph.functions, output_names);
  apply_debug_info(message.bytes(GraphField::kDebugInfo), graph);
  return graph;
}

}  // namespace

GraphDef decode_graph_def(std::string_view bytes, const Location& file) {
  return located(file, [&] {
    std::string storage;
    return decode_graph(Message(protobuf::as_binary(bytes, kGraphDefSchema, file, storage)), file);
  });
}

bool is_graph_def(std::string_view bytes) {
  try {
    return !decode_graph_def(bytes, {}).nodes.empty();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace tenfold::tensorflow
