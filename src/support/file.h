#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace tenfold {

/// The whole content of a file or pipe.
std::string read_file(const std::string& path);

/// Fills `bytes` from `offset` on. Throws if the file ends sooner.
void read_file_part(const std::string& path, int64_t offset, std::span<char> bytes);

bool is_file(const std::string& path);
bool is_folder(const std::string& path);

/// A file that appears whole or not at all. The bytes go to a temporary file beside it, which
/// commit() renames. A symbolic link is followed, and a replaced file's permissions are kept.
/// What cannot be replaced, such as a pipe or /dev/stdout, is written directly.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Discards the bytes unless they were committed.
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

 private:
  void open_temporary();
  [[noreturn]] void fail_with_errno() const;

  std::string path_;
  std::string target_;     ///< `path_` with its links followed.
  std::string temporary_;  ///< Empty when writing directly.
  int descriptor_ = -1;
};

void write_file(const std::string& path, std::string_view bytes);

}  // namespace tenfold
