#include "programs/guarded_buffer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::fuzz {
namespace {

/// NaN as a float, and -1 or out of range as an index.
constexpr std::byte kJunk{0xFF};

}  // namespace

GuardedBuffer::GuardedBuffer(int64_t bytes, Side tight)
    : bytes_(bytes), page_(sysconf(_SC_PAGESIZE)), room_(round_up(bytes, page_)) {
  void* mapped = mmap(nullptr, room_ + 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) fail(Code::ResourceExhausted, {}, "cannot map {} bytes", bytes);
  first_ = static_cast<std::byte*>(mapped) + page_;
  data_ = tight == Side::Start ? first_ : first_ + room_ - bytes;
  mprotect(first_, room_, PROT_READ | PROT_WRITE);
  std::fill_n(first_, room_, kJunk);
}

GuardedBuffer::~GuardedBuffer() {
  munmap(first_ - page_, room_ + 2 * page_);
}

void GuardedBuffer::make_read_only() const {
  mprotect(first_, room_, PROT_READ);
}

bool GuardedBuffer::is_margin_intact() const {
  const auto is_junk = [](std::byte value) { return value == kJunk; };
  return std::all_of(first_, data_, is_junk) &&
         std::all_of(data_ + bytes_, first_ + room_, is_junk);
}

}  // namespace tenfold::fuzz
