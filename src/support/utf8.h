#pragma once

#include <cstddef>
#include <string_view>

namespace tenfold {

/// The length of the UTF-8 character that starts `bytes`. It is 0 for malformed bytes and for what
/// XML does not allow, such as control characters.
size_t character_length(std::string_view bytes);

/// Whether it starts with that encoding's byte-order mark, as text does that PowerShell saves.
bool is_utf16(std::string_view bytes);

}  // namespace tenfold
