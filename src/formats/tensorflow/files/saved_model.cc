// A signature of a SavedModel as a program.

#include "formats/scanner.h"
#include "formats/tensorflow/errors.h"
#include "formats/tensorflow/files/arguments.h"
#include "formats/tensorflow/files/debug_info.h"
#include "formats/tensorflow/files/graph_def.h"
#include "formats/tensorflow/files/init_op.h"
#include "formats/tensorflow/files/messages.h"
#include "formats/tensorflow/files/restore.h"
#include "formats/tensorflow/files/tensors.h"
#include "formats/tensorflow/models.h"
#include "support/file.h"
#include "support/file_content.h"
#include "support/function_ref.h"
#include "support/join.h"

namespace tenfold {
namespace tensorflow {
namespace {

constexpr char kInitOpKey[] = "__saved_model_init_op";

using MessageMap = std::map<std::string, Message>;

MessageMap decode_map(const Message& message, uint64_t number) {
  MessageMap map;
  for (const Message& entry : message.messages(number)) {
    map.insert_or_assign(std::string(entry.bytes(kKey)), entry.message(kValue));
  }
  return map;
}

/// The choice named `wanted`. If that is empty: the one named `usual`, or else the only one.
Message choose(const MessageMap& choices, const std::string& wanted, const std::string& usual,
               std::string_view kind) {
  if (wanted.empty() && choices.size() == 1) return choices.begin()->second;
  const std::string& name = wanted.empty() ? usual : wanted;
  if (const auto found = choices.find(name); found != choices.end()) return found->second;
  std::vector<std::string> names;
  for (const auto& [other, choice] : choices) names.push_back(other);
  reject("the SavedModel has no {} {}: it has {}", kind, excerpt(name), quoted_list(names));
}

/// Such as "gpu,serve".
template <typename Tags>
std::string tag_set_name(const Tags& tags) {
  return join_text(std::set<std::string>(tags.begin(), tags.end()), ",");
}

Message choose_meta_graph(const Message& saved_model, const std::vector<std::string>& tags) {
  MessageMap graphs;
  for (const Message& graph : saved_model.messages(SavedModelField::kMetaGraph)) {
    const Message info = graph.message(MetaGraphField::kInfo);
    graphs.emplace(tag_set_name(info.strings(MetaInfoField::kTag)), graph);
  }
  return choose(graphs, tag_set_name(tags), "serve", "graph with the tags");
}

Message choose_signature(const Message& meta_graph, const std::string& name) {
  MessageMap signatures = decode_map(meta_graph, MetaGraphField::kSignature);
  // These name nodes for a loader to run, and cannot be called.
  signatures.erase(kInitOpKey);
  signatures.erase("__saved_model_train_op");
  return choose(signatures, name, "serving_default", "signature");
}

/// Empty if there is none. Older versions of TensorFlow name it in a collection.
std::string init_op_name(const Message& meta_graph) {
  const MessageMap signatures = decode_map(meta_graph, MetaGraphField::kSignature);
  if (const auto signature = signatures.find(kInitOpKey); signature != signatures.end()) {
    const MessageMap outputs = decode_map(signature->second, SignatureField::kOutput);
    if (const auto op = outputs.find(kInitOpKey); op != outputs.end())
      return Endpoint::parse(op->second.bytes(TensorInfoField::kName)).node;
  }
  const MessageMap collections = decode_map(meta_graph, MetaGraphField::kCollection);
  for (const char* key : {"saved_model_main_op", "legacy_init_op"}) {
    const auto found = collections.find(key);
    if (found == collections.end()) continue;
    const Message nodes = found->second.message(CollectionField::kNodes);
    return Endpoint::parse(nodes.bytes(NodeListField::kName)).node;
  }
  return "";
}

Endpoint endpoint_of(const std::string& key, const Message& tensor_info) {
  const std::string_view name = tensor_info.bytes(TensorInfoField::kName);
  if (name.empty())
    refuse("the signature's {} is sparse or ragged, but must be dense", excerpt(key));
  return Endpoint::parse(name);
}

class SavedModelReader {
 public:
  SavedModelReader(const std::string& folder, const TensorFlowOptions& options)
      : folder_(folder.empty() || folder.ends_with('/') ? folder : folder + '/'),
        options_(options) {
    for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
      if (!file_.file && is_file(folder_ + name)) file_ = Location::in_file(folder_ + name);
    }
    if (file_.file) return;
    fail(Code::NotFound, Location::in_file(folder),
         "cannot read the file saved_model.pb, which a SavedModel's folder must hold");
  }

  Imported read() {
    GraphDef graph = located(file_, [&] { return read_meta_graph(); });
    const std::string debug_info = folder_ + "debug/saved_model_debug_info.pb";
    if (is_file(debug_info)) {
      located(Location::in_file(debug_info),
              [&] { apply_debug_info(read_file(debug_info), graph); });
    }
    return import_with_options(std::move(graph), request_, options_);
  }

  // After reading, these give the values that the variables start with, by name.
  const std::map<std::string, Literal>& variables_read() const { return loaded_; }
  std::map<std::string, Literal> variables_changed(const Imported& imported) const {
    std::map<std::string, Literal> values;
    for (const int number : imported.changed_variables) {
      const VariableBinding& variable = request_.variables[number];
      if (variable.load) values.emplace(variable.name, variable.load());
    }
    return values;
  }

 private:
  GraphDef read_meta_graph() {
    const FileContent content(*file_.file);
    std::string storage;
    const Message saved_model(
        protobuf::as_binary(content.bytes(), kSavedModelSchema, file_, storage));
    const Message meta_graph = choose_meta_graph(saved_model, options_.tags);
    add_signature(choose_signature(meta_graph, options_.signature));
    GraphDef graph = decode_graph_def(meta_graph.bytes(MetaGraphField::kGraph), file_);
    const Message saver = meta_graph.message(MetaGraphField::kSaver);
    add_variables(graph, find_saved_values(graph, std::string(saver.bytes(SaverField::kRestoreOp))),
                  init_op_name(meta_graph));
    return graph;
  }

  void add_signature(const Message& signature) {
    for (const auto& [key, info] : decode_map(signature, SignatureField::kInput)) {
      const DeclaredInput input{key, decode_type(info.integer(TensorInfoField::kType)),
                                decode_shape(info.message(TensorInfoField::kShape)), file_};
      request_.feeds.push_back(
          settle_feed(endpoint_of(key, info), input, request_.feeds.size(), options_));
      variable_names_.take(key);
    }
    for (const auto& [key, info] : decode_map(signature, SignatureField::kOutput)) {
      request_.fetches.push_back({endpoint_of(key, info), key});
      variable_names_.take(key);
    }
  }

  void add_variables(const GraphDef& graph, const SavedValues& saved_values,
                     const std::string& init_name) {
    std::shared_ptr<const Checkpoint> checkpoint;
    if (!saved_values.empty())
      checkpoint = std::make_shared<const Checkpoint>(folder_ + "variables/variables");
    std::vector<VariableBinding> restored;
    for (const auto& [node, saved] : saved_values) {
      restored.push_back(
          {node, node, [checkpoint, at = saved] { return checkpoint->read(at.key, at.box); }});
    }

    const auto init = std::make_shared<const InitOp>(graph, init_name, restored);
    for (const VariableBinding& variable : restored) {
      if (init->assigned().contains(variable.node)) continue;
      const SavedValue& saved = saved_values.at(variable.node);
      add_variable(variable.node, variable.load,
                   [&] { return checkpoint->shape(saved.key, saved.box); });
    }
    for (const std::string& node : init->assigned()) {
      const auto load = [init, node] { return init->value_of(node); };
      add_variable(node, load, [&] { return load().shape(); });
    }
  }

  /// With an example, it is a parameter.
  void add_variable(const std::string& node, const std::function<Literal()>& load,
                    FunctionRef<Shape()> find_shape) {
    VariableBinding variable{.node = node, .name = variable_names_.take(node)};
    if (const auto example = options_.examples.find(variable.name);
        example != options_.examples.end()) {
      const Shape shape = find_shape();
      const Argument argument =
          from_example(variable.name, shape.type(), shape.dims(), example->second);
      variable.shape = argument.shape;
      variable.value = argument.value;
    } else {
      variable.load = [this, load, name = variable.name] {
        if (!loaded_.contains(name)) loaded_.emplace(name, load());
        return loaded_.at(name);
      };
    }
    request_.variables.push_back(std::move(variable));
  }

  /// With its final slash.
  std::string folder_;
  const TensorFlowOptions& options_;
  Location file_;
  ImportRequest request_;
  UniqueNames variable_names_;
  std::map<std::string, Literal> loaded_;
};

}  // namespace

// Only an import tells which of a checkpoint's variables a signature uses.
Model read_saved_model_with_variables(const std::string& folder, TensorFlowOptions options,
                                      bool all_as_parameters) {
  Imported imported;
  std::map<std::string, Literal> parameters;
  {
    SavedModelReader reader(folder, options);
    imported = reader.read();
    parameters = reader.variables_changed(imported);
    if (all_as_parameters)
      parameters.insert(reader.variables_read().begin(), reader.variables_read().end());
  }
  if (!parameters.empty()) {
    imported = {};
    options.examples.merge(parameters);
    imported = SavedModelReader(folder, options).read();
  }
  for (VariableSlot& slot : imported.variable_slots) {
    slot.initial = options.examples.at(imported.program.parameter_names[slot.parameter]);
  }
  return {std::move(imported.program), std::move(imported.variable_slots)};
}

}  // namespace tensorflow

Program read_saved_model(const std::string& folder, const TensorFlowOptions& options) {
  return tensorflow::SavedModelReader(folder, options).read().program;
}

}  // namespace tenfold
