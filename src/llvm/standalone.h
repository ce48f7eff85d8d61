#pragma once

#include <optional>
#include <string>
#include <vector>

#include "llvm/backend.h"

// A module as one relocatable object, with C entry points and no need of a runtime.
namespace tenfold::backend {

/// The functions that the object exports. docs/standalone.md describes them.
struct EntryPoints {
  /// A result that starts as a copy of an argument, unless the two are the same memory.
  struct Update {
    int from;
    int to;
    int64_t bytes;
  };

  std::string name;
  /// How many pointers to arrays come before the workspace.
  int array_count = 0;
  /// For each of the module's arguments and results, which of those it gets. A token gets none.
  std::vector<std::optional<int>> arguments;
  std::vector<std::optional<int>> results;
  std::vector<Update> updates;
  /// With more than one there is also NAME_parallel.
  int threads = 1;
  bool flush_subnormals = false;
};

enum class ObjectFormat : uint8_t { Elf, Wasm };

/// Throws unless the machine's is one of the two.
ObjectFormat object_format(const Machine& machine);

inline constexpr std::string_view kConstantsSection = ".rodata.tenfold";
inline constexpr int64_t kConstantAlignment = 64;

/// LLVM would hold several copies of large constants, so it never sees them. If there are any, the
/// object has a short stand-in in kConstantsSection, which is to be replaced as it is written.
struct StandaloneObject {
  ObjectFormat format;
  std::string bytes;
  std::vector<kernel::Data> constants;

  int64_t constant_bytes() const;
  /// Each is padded to kConstantAlignment.
  void write_constants(kernel::ByteSink sink) const;
};

StandaloneObject compile_standalone(const kernel::Module& module, const Machine& machine,
                                    const EntryPoints& entry_points);

/// An object that defines nothing.
std::string empty_object(const Machine& machine);

}  // namespace tenfold::backend
