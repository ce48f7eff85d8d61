#pragma once

#include <cstddef>
#include <cstdint>

namespace tenfold::fuzz {

/// Memory between two pages that end the process when touched, since no sanitizer sees into
/// generated code. It starts out as junk.
class GuardedBuffer {
 public:
  enum class Side : uint8_t { Start, End };

  /// Only one side can lie against its guard page.
  GuardedBuffer(int64_t bytes, Side tight);
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;
  ~GuardedBuffer();

  std::byte* data() const { return data_; }
  void make_read_only() const;
  /// Whether the junk on the other side is as it was.
  bool is_margin_intact() const;

 private:
  int64_t bytes_;
  int64_t page_;
  int64_t room_;
  std::byte* first_;
  std::byte* data_;
};

}  // namespace tenfold::fuzz
