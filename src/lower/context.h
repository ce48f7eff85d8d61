#pragma once

#include <optional>
#include <span>
#include <vector>

#include "lower/storage.h"
#include "tenfold/program.h"

namespace tenfold::lower {

struct Probes;

/// What generated code can use where it stands.
struct Context {
  kernel::Builder& builder;
  Allocator& allocator;

  /// What only the entry function can use. Null within a task or a scalar region.
  struct Host {
    Arena& arena;
    kernel::Value runtime;
    int threads;
    /// Null unless the code is for a profile.
    Probes* probes = nullptr;
    /// The custom-calls and checks, by the numbers that the code knows them by.
    std::vector<const Node*> calls;
  };
  Host* host = nullptr;
};

/// The values of one function that are stored at this point of the code. Any other value is
/// computed wherever it is needed.
class Bindings {
 public:
  explicit Bindings(const Function& function) : storages_(function.nodes.size()) {}

  const Storage* find(Value value) const;
  const Storage& at(Value value) const;
  void bind(Value value, Storage storage);
  void unbind(Value value);

 private:
  std::vector<std::vector<std::optional<Storage>>> storages_;
};

}  // namespace tenfold::lower
