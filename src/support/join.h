#pragma once

#include <string>
#include <string_view>

#include "support/fail.h"

namespace tenfold {

/// `to_text` of each item, with the separator between them.
template <typename Items, typename ToText>
std::string join_text(const Items& items, std::string_view separator, const ToText& to_text) {
  std::string result;
  std::string_view gap;
  for (const auto& item : items) {
    result.append(gap).append(to_text(item));
    gap = separator;
  }
  return result;
}

/// The same for numbers and strings.
template <typename Items>
std::string join_text(const Items& items, std::string_view separator) {
  return join_text(items, separator, [](const auto& item) { return text("{}", item); });
}

}  // namespace tenfold
