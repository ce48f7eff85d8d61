#pragma once

#include <string>

#include "aot/interface.h"

namespace tenfold::aot {

/// Valid as C99 and as C++11.
std::string header_text(const Interface& interface);

/// The part of it that stands in for tfcompile's class.
std::string class_text(const Interface& interface);

}  // namespace tenfold::aot
