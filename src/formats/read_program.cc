#include "formats/scanner.h"
#include "formats/stablehlo/bytecode.h"
#include "formats/stablehlo/importer.h"
#include "formats/stablehlo/jax_export.h"
#include "formats/stablehlo/text.h"
#include "formats/tensorflow/files/graph_def.h"
#include "support/fail.h"
#include "support/file.h"
#include "support/file_content.h"
#include "support/utf8.h"
#include "tenfold/tensorflow.h"
#include "tenfold/text.h"

namespace tenfold {
namespace {

bool is_mlir_text(std::string_view content, const std::string& path) {
  const Source source(content, path);
  const std::string_view start = Scanner(source).rest();
  for (const char* opening : {"#", "!", "\"", "func.func", "module @", "module attributes"}) {
    if (start.starts_with(opening)) return true;
  }
  // An HLO computation may be named "module" too.
  return start.starts_with("module") && start.find("func.func") != start.npos;
}

}  // namespace

Program parse_stablehlo(std::string_view content, const std::string& file_name) {
  if (std::optional<Program> exported = read_jax_export(content, file_name)) return *exported;
  return import_module(mlir::is_bytecode(content) ? mlir::read_bytecode(content, file_name)
                                                  : mlir::parse_text(content, file_name));
}

Program read_program(const std::string& path) {
  if (is_folder(path)) return read_saved_model(path);
  const FileContent file(path);
  const std::string_view content = file.bytes();
  if (mlir::is_bytecode(content)) return parse_stablehlo(content, path);
  if (std::optional<Program> exported = read_jax_export(content, path)) return *exported;
  const Location location = Location::in_file(path);
  if (content.starts_with("PK\3\4") || content.starts_with("\x93NUMPY")) {
    fail(Code::InvalidArgument, location,
         "expected a program in HLO or StableHLO, but found NumPy arrays");
  }
  if (tensorflow::is_graph_def(content)) {
    fail(Code::InvalidArgument, location,
         "this is a TensorFlow GraphDef, which needs a Config of its feeds and fetches (--config)");
  }
  if (path.ends_with("saved_model.pb") || path.ends_with("saved_model.pbtxt")) {
    fail(Code::InvalidArgument, location, "this is one file of a SavedModel: give its folder");
  }
  if (content.find('\0') != std::string::npos && !is_utf16(content)) {
    fail(Code::InvalidArgument, location,
         "expected a program in HLO or StableHLO, but found other binary data");
  }
  return is_mlir_text(content, path) ? parse_stablehlo(content, path) : parse_hlo(content, path);
}

}  // namespace tenfold
