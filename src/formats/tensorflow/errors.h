#pragma once

#include "support/fail.h"

// The importer adds the node's name and location to whatever is thrown while it is lowered.
namespace tenfold::tensorflow {

/// For what TensorFlow rejects too.
template <typename... Args>
[[noreturn]] void reject(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(Code::InvalidArgument, {}, format_arguments(format, fmt::make_format_args(args...)));
}

template <typename... Args>
void require(bool holds, fmt::format_string<Args...> format, Args&&... args) {
  if (!holds) reject(format, std::forward<Args>(args)...);
}

/// For what TensorFlow runs but cannot be compiled. The node goes to the host, or is listed among
/// the unsupported ones, so its lowering must not have had an effect yet.
template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(Code::Unimplemented, {}, format_arguments(format, fmt::make_format_args(args...)));
}

}  // namespace tenfold::tensorflow
