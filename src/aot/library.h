#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/variable_slot.h"

// Ahead of time: a program as an object file and a header. docs/standalone.md describes both.
namespace tenfold::aot {

struct Options {
  /// Of the C function.
  std::string name;
  /// Such as "ns::Name". Without one the header has no class.
  std::string cpp_class = {};
  /// Gives the class the accessors of saved_model_cli too, such as arg_feed_x and result_fetch_y.
  bool has_signature_accessors = false;

  // As for backend::find_machine.
  std::string triple = {};
  std::string cpu = {};
  std::string features = {};

  /// With more than one there is a second entry point, which uses up to so many.
  int threads = 1;
  bool optimize = true;
  bool flush_subnormals = false;
};

/// Where to write. The pool's header and the weights go beside the header.
struct Paths {
  std::string header;
  std::string object;
  std::optional<std::string> shared_library = {};
  /// For build rules that expect tfcompile's second object.
  std::optional<std::string> empty_object = {};

  /// NAME.h, NAME.o and perhaps libNAME.so.
  static Paths in_folder(const std::string& folder, const std::string& name, bool shared);
};

/// Makes any missing folders. No file is replaced until all have been written, and none that an
/// earlier compilation did not write. Returns their paths.
std::vector<std::string> write_library(const Model& model, const Options& options,
                                       const Paths& paths);

}  // namespace tenfold::aot
