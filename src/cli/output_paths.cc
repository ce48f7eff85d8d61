#include "output_paths.h"

#include <filesystem>

#include "support/fail.h"
#include "support/file.h"

namespace tenfold::cli {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> input_paths(const Request& request) {
  const fs::path program = request.program;
  std::vector<fs::path> paths = {program, program / "saved_model.pb",
                                 program / "saved_model.pbtxt"};
  for (const char* folder : {"variables", "debug"}) {
    std::error_code unless_saved_model;
    for (const auto& entry : fs::directory_iterator(program / folder, unless_saved_model))
      paths.push_back(entry.path());
  }
  for (const auto& path :
       {request.config, request.inputs, request.infeed, request.accuracy.results}) {
    if (path) paths.emplace_back(*path);
  }
  return paths;
}

}  // namespace

void check_output_paths(const Request& request) {
  const CompileRequest& compile = request.compile;
  for (const auto& output : {request.outputs, request.accuracy.plot, request.accuracy.save_inputs,
                             compile.header, compile.object, compile.metadata_object}) {
    if (!output || !is_file(*output)) continue;
    for (const fs::path& input : input_paths(request)) {
      std::error_code if_absent;
      if (!fs::equivalent(input, *output, if_absent)) continue;
      fail(Code::InvalidArgument, Location::in_file(*output),
           "this file is an input, so it cannot be an output too");
    }
  }
}

}  // namespace tenfold::cli
