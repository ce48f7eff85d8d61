#include "load_program.h"

#include "ir/collectives.h"
#include "support/fail.h"
#include "support/file.h"
#include "tenfold/text.h"

namespace tenfold::cli {
namespace {

bool is_default(const TensorFlowOptions& options) {
  return options.signature.empty() && options.tags.empty() && options.shapes.empty() &&
         !options.batch_size && options.allow_tf32;
}

Program read_any_format(const Request& request, const InputFile& inputs) {
  const Location location = Location::in_file(request.program);
  TensorFlowOptions options = request.tensorflow;
  options.examples = inputs.arrays;
  options.replicas = request.replicas.value_or(1);
  if (is_folder(request.program)) {
    if (!request.config) return read_saved_model(request.program, options);
    fail(Code::InvalidArgument, location,
         "--config is for a GraphDef, but this is a folder: a SavedModel takes --signature");
  }
  if (request.config) return read_graph_def(request.program, *request.config, options);

  Program program = read_program(request.program);
  if (!is_default(options)) {
    fail(Code::InvalidArgument, location,
         "an option for TensorFlow's files was given, but this program is HLO or StableHLO");
  }
  return program;
}

}  // namespace

Program load_program(const Request& request, const InputFile& inputs) {
  Program program = read_any_format(request, inputs);
  program.devices = checked_grid(request.replicas.value_or(program.devices.replicas),
                                 request.partitions.value_or(program.devices.partitions),
                                 Location::in_file(request.program));
  return program;
}

}  // namespace tenfold::cli
