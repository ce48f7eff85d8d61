#include <filesystem>

#include "aot/library.h"
#include "aot/names.h"
#include "aot/weights.h"
#include "commands.h"
#include "console.h"
#include "formats/tensorflow/models.h"
#include "load_program.h"
#include "support/file.h"
#include "support/join.h"

namespace tenfold::cli {
namespace {

Model load_model(const Request& request) {
  const InputFile inputs = read_input_file(request.inputs);
  TensorFlowOptions options = request.tensorflow;
  options.examples = inputs.arrays;
  const bool as_arguments = request.compile.weights_as_arguments;
  const bool is_saved_model = is_folder(request.program);
  if (is_saved_model && !request.config)
    return tensorflow::read_saved_model_with_variables(request.program, options, as_arguments);

  Model model = request.config && !is_saved_model
                    ? tensorflow::read_graph_def_model(request.program, *request.config, options)
                    : Model{load_program(request, inputs)};
  return as_arguments ? aot::with_weights_as_variables(std::move(model)) : model;
}

std::string default_name(const Request& request) {
  const std::string& cpp_class = request.compile.cpp_class;
  if (request.compile.graph && !cpp_class.empty())
    return aot::function_name_from("tenfold_" + cpp_class);
  std::filesystem::path path = std::filesystem::absolute(request.program).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  return aot::function_name_from(path.stem().string());
}

aot::Options options_of(const Request& request) {
  const CompileRequest& compile = request.compile;
  aot::Options options{.name = compile.name.value_or(default_name(request)),
                       .cpp_class = compile.cpp_class,
                       .has_signature_accessors = is_folder(request.program),
                       .triple = compile.triple,
                       .cpu = request.options.cpu,
                       .features = compile.features,
                       .threads = std::max(request.options.threads, 1),
                       .optimize = request.options.optimize,
                       .flush_subnormals = request.options.flush_subnormals};
  if (compile.graph && options.triple.empty()) options.triple = "x86_64-pc-linux";
  return options;
}

aot::Paths paths_of(const CompileRequest& compile, const std::string& name) {
  aot::Paths paths = aot::Paths::in_folder(compile.folder.value_or(""), name, compile.shared);
  if (compile.graph && !compile.folder) {
    paths.header = "out.h";
    paths.object = "out_model.o";
  }
  paths.header = compile.header.value_or(paths.header);
  paths.object = compile.object.value_or(paths.object);
  paths.empty_object = compile.metadata_object;
  return paths;
}

void print_fetched_nodes(const std::string& config) {
  print(join_text(tensorflow::fetched_nodes(config), ","));
}

}  // namespace

void compile_command(const Request& request) {
  if (request.compile.dump_fetch_nodes) return print_fetched_nodes(request.config.value_or(""));
  const aot::Options options = options_of(request);
  write_library(load_model(request), options, paths_of(request.compile, options.name));
}

}  // namespace tenfold::cli
