#include <cstring>

#include "kernel/ir.h"
#include "support/fail.h"
#include "support/memory.h"

namespace tenfold::kernel {

void Data::write_to(ByteSink sink) const {
  if (generator) return (*generator)(sink);
  sink({reinterpret_cast<const char*>(bytes.get()), static_cast<size_t>(size)});
}

Data Data::in_memory() const {
  if (!generator) return *this;
  const std::shared_ptr<std::byte> memory = try_allocate(size, Contents::Anything);
  if (!memory) fail(Code::ResourceExhausted, {}, "cannot allocate {} bytes for a constant", size);
  std::byte* next = memory.get();
  write_to([&](std::string_view piece) {
    std::memcpy(next, piece.data(), piece.size());
    next += piece.size();
  });
  return {memory, size};
}

}  // namespace tenfold::kernel
