#pragma once

#include "aot/interface.h"

namespace tenfold::aot {

/// Tells the files of an earlier compilation from others of the same name, such as the model.h and
/// model.o of a program's own model.c. Each check throws if its path holds such another.
class OldFiles {
 public:
  /// Checks the header.
  OldFiles(const Interface& interface, const std::string& header);

  /// An object file or a shared library.
  void check_code(const std::string& path) const;
  void check_pool_header(const std::string& path) const;
  void check_weights(const std::string& path) const;

 private:
  const Interface& interface_;
  /// Empty if there is none.
  std::string header_;
};

}  // namespace tenfold::aot
