#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tenfold/program.h"

// The bytes of saved code. Nothing here maps or runs any.
namespace tenfold {

/// `content`, behind the format's version, the build and a checksum.
std::string seal(std::string_view content, std::string_view build);

/// Takes what `seal` made from the front of `rest`, and returns its content. Throws unless it is
/// whole, and of this format and build.
std::string_view take_sealed(std::string_view& rest, std::string_view build);

struct SavedImage {
  /// All that the code was compiled from.
  std::string_view description;
  int threads = 1;
  int64_t workspace_bytes = 0;
  /// The last node of each is the call.
  std::vector<FunctionPtr> host_calls;
  std::string_view entry_name;
  std::vector<std::string_view> objects;
  std::vector<std::string_view> data;
};

/// A function of that one op.
FunctionPtr isolate_host_call(const Node& call, const Location& location);

std::string encode_image(const SavedImage& image);

/// The result has views of `bytes`.
SavedImage decode_image(std::string_view bytes);

}  // namespace tenfold
