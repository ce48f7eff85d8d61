#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tenfold {

/// A whole file, for as long as it is being parsed on this thread. A large one is mapped, so that
/// a model's weights need not be in memory both here and in their arrays.
class FileContent {
 public:
  explicit FileContent(const std::string& path);
  FileContent(const FileContent&) = delete;
  FileContent& operator=(const FileContent&) = delete;
  ~FileContent();

  std::string_view bytes() const { return mapping_.empty() ? read_ : mapping_; }

 private:
  std::string read_;
  std::string_view mapping_;
  std::string_view outer_mapping_;
};

/// Like memcpy. If the bytes are those of a mapped file, their memory is given back on the way.
/// They can still be read.
void copy_from_input(std::byte* destination, std::string_view bytes);

}  // namespace tenfold
