#include "support/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <memory>
#include <optional>
#include <system_error>
#include <utility>

#include "support/fail.h"
#include "support/input_limits.h"
#include "support/memory.h"

namespace tenfold {
namespace {

[[noreturn]] void fail_on_file(const std::string& path, std::string_view action) {
  const int error = errno;
  Code code = Code::InvalidArgument;
  if (error == ENOENT) code = Code::NotFound;
  if (error == ENOSPC || error == EDQUOT || error == EFBIG) code = Code::ResourceExhausted;
  fail(code, Location::in_file(path), "cannot {} the file: {}", action,
       std::generic_category().message(error));
}

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

/// With its final slash; empty for a bare name.
std::string folder_of(const std::string& path) {
  return path.substr(0, path.rfind('/') + 1);
}

/// Where a chain of links ends, whether or not a file is there. Nothing if it leads to an open
/// descriptor, as /dev/stdout does, or never ends.
std::optional<std::string> follow_links(std::string path) {
  constexpr int kMaxLinks = 40;
  for (int links = 0; links < kMaxLinks; ++links) {
    if (path.starts_with("/proc/") || path.starts_with("/dev/fd/")) return std::nullopt;
    std::array<char, PATH_MAX> buffer{};
    const ssize_t size = readlink(path.c_str(), buffer.data(), buffer.size());
    if (size <= 0) return path;
    const std::string target(buffer.data(), size);
    path = target.starts_with('/') ? target : folder_of(path).append(target);
  }
  return std::nullopt;
}

/// 0 for what is not a regular file.
int64_t checked_size(std::FILE* file, const std::string& path) {
  struct stat status{};
  if (fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode)) return 0;
  if (status.st_size > kMaxFileBytes) {
    fail(Code::ResourceExhausted, Location::in_file(path),
         "the file has {} bytes, but may have at most {}", status.st_size, kMaxFileBytes);
  }
  if (!fits_in_memory(status.st_size)) {
    fail(Code::ResourceExhausted, Location::in_file(path), "out of memory: the file has {} bytes",
         status.st_size);
  }
  return status.st_size;
}

}  // namespace

std::string read_file(const std::string& path) {
  const std::unique_ptr<std::FILE, FileCloser> file(std::fopen(path.c_str(), "rbe"));
  if (!file) fail_on_file(path, "read");

  std::string content(checked_size(file.get(), path), '\0');
  content.resize(std::fread(content.data(), 1, content.size(), file.get()));
  std::array<char, BUFSIZ> piece{};
  int64_t streamed = 0;
  while (const size_t size = std::fread(piece.data(), 1, piece.size(), file.get())) {
    streamed += static_cast<int64_t>(size);
    if (streamed > kMaxStreamBytes) {
      fail(Code::ResourceExhausted, Location::in_file(path),
           "a pipe or a device may give at most {} bytes: save more as a file", kMaxStreamBytes);
    }
    content.append(piece.data(), size);
  }
  if (std::ferror(file.get()) != 0) fail_on_file(path, "read");
  return content;
}

void read_file_part(const std::string& path, int64_t offset, std::span<char> bytes) {
  const std::unique_ptr<std::FILE, FileCloser> file(std::fopen(path.c_str(), "rbe"));
  if (!file || fseeko(file.get(), offset, SEEK_SET) != 0) fail_on_file(path, "read");
  if (bytes.empty() || std::fread(bytes.data(), bytes.size(), 1, file.get()) == 1) return;
  if (std::ferror(file.get()) != 0) fail_on_file(path, "read");
  fail(Code::InvalidArgument, Location::in_file(path),
       "the file is cut short: {} bytes are needed from offset {}", bytes.size(), offset);
}

bool is_file(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

bool is_folder(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  struct stat existing{};
  const bool exists = stat(path_.c_str(), &existing) == 0;
  const std::optional<std::string> target = follow_links(path_);
  if (!target || (exists && !S_ISREG(existing.st_mode))) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor_ < 0) fail_with_errno();
    return;
  }

  // Renaming needs no right to write the file itself, but its owner may have denied that.
  if (exists && access(path_.c_str(), W_OK) != 0) fail_with_errno();
  target_ = *target;
  open_temporary();
  if (exists) fchmod(descriptor_, existing.st_mode & ACCESSPERMS);
}

// Unlike mkstemp, this leaves a new file's permissions to the umask.
void OutputFile::open_temporary() {
  for (int attempt = 0; descriptor_ < 0; ++attempt) {
    temporary_ = text("{}.tenfold-{}-{}.tmp", folder_of(target_), getpid(), attempt);
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    if (descriptor_ < 0 && errno != EEXIST) fail_with_errno();
  }
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail_with_errno();
    bytes.remove_prefix(written);
  }
}

void OutputFile::commit() {
  if (close(std::exchange(descriptor_, -1)) != 0) fail_with_errno();
  if (temporary_.empty()) return;
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) fail_with_errno();
  temporary_.clear();
}

void OutputFile::fail_with_errno() const {
  fail_on_file(path_, "write");
}

void write_file(const std::string& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace tenfold
