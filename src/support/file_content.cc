#include "support/file_content.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <functional>

#include "support/file.h"
#include "support/input_limits.h"

namespace tenfold {
namespace {

constexpr off_t kSmallestMappedBytes = 16 << 20;
constexpr size_t kPieceBytes = 4 << 20;

thread_local std::string_view current_mapping;

/// Empty if the file is small, or cannot be mapped for whatever reason.
std::string_view try_to_map(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || status.st_size < kSmallestMappedBytes) return {};
  if (status.st_size > kMaxFileBytes) return {};  // Reading it is the error.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return {};
  void* start = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  if (start == MAP_FAILED) return {};
  return {static_cast<const char*>(start), static_cast<size_t>(status.st_size)};
}

void give_back_if_mapped(std::string_view bytes) {
  const std::less<> is_before;
  if (is_before(bytes.begin(), current_mapping.begin()) ||
      is_before(current_mapping.end(), bytes.end()))
    return;
  const size_t into_page = (bytes.begin() - current_mapping.begin()) % getpagesize();
  madvise(const_cast<char*>(bytes.begin()) - into_page, bytes.size() + into_page, MADV_DONTNEED);
}

}  // namespace

FileContent::FileContent(const std::string& path)
    : mapping_(try_to_map(path)), outer_mapping_(current_mapping) {
  if (mapping_.empty()) {
    read_ = read_file(path);
  } else {
    current_mapping = mapping_;
  }
}

FileContent::~FileContent() {
  current_mapping = outer_mapping_;
  if (!mapping_.empty()) munmap(const_cast<char*>(mapping_.begin()), mapping_.size());
}

void copy_from_input(std::byte* destination, std::string_view bytes) {
  constexpr size_t kWorthGivingBack = 1 << 16;
  for (size_t done = 0; done < bytes.size(); done += kPieceBytes) {
    const std::string_view piece = bytes.substr(done, kPieceBytes);
    std::memcpy(destination + done, piece.data(), piece.size());
    if (piece.size() >= kWorthGivingBack) give_back_if_mapped(piece);
  }
}

}  // namespace tenfold
