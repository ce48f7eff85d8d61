// Puts the constants in place of their stand-in.

#include "aot/binary_files.h"
#include "aot/elf_view.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::aot {
namespace {

/// A section may be anywhere in the file, so the constants just follow the rest.
void write_elf(const backend::StandaloneObject& object, kernel::ByteSink sink) {
  const ElfView elf(object.bytes);
  std::string bytes = object.bytes;
  bytes.resize(round_up(std::ssize(bytes), backend::kConstantAlignment));
  for (size_t i = 0; i < elf.sections().size(); ++i) {
    Elf64_Shdr section = elf.sections()[i];
    if (elf.name(section) != backend::kConstantsSection) continue;
    section.sh_flags = SHF_ALLOC;
    section.sh_offset = bytes.size();
    section.sh_size = object.constant_bytes();
    write_at(bytes, elf.header().e_shoff + i * sizeof section, section);
  }
  sink(bytes);
  object.write_constants(sink);
}

// WebAssembly's numbers are LEB128: seven bits to a byte, and the top bit says that more follow.
constexpr uint8_t kMoreBytes = 0x80;

uint64_t take_number(std::string_view& bytes) {
  uint64_t number = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    number |= uint64_t{byte} % kMoreBytes << shift;
    if (byte < kMoreBytes) return number;
  }
}

std::string encoded(uint64_t number) {
  std::string bytes;
  for (; number >= kMoreBytes; number >>= 7) bytes += static_cast<char>(number | kMoreBytes);
  return bytes + static_cast<char>(number);
}

/// After a header, each section is an id, a size and a content. That of the data has one segment.
void write_wasm(const backend::StandaloneObject& object, kernel::ByteSink sink) {
  constexpr size_t kHeaderBytes = 8;
  constexpr char kDataSection = 11;
  // One segment, for the first memory, at the address that `i32.const 0; end` gives.
  const std::string one_segment("\x01\x00\x41\x00\x0B", 5);

  const std::string_view all = object.bytes;
  std::string_view rest = all.substr(kHeaderBytes);
  while (true) {
    TENFOLD_ASSERT(!rest.empty());
    const char id = rest.front();
    rest.remove_prefix(1);
    const size_t size_offset = all.size() - rest.size();
    const uint64_t size = take_number(rest);
    if (id == kDataSection) {
      TENFOLD_ASSERT(rest.starts_with(one_segment));
      const std::string start = one_segment + encoded(object.constant_bytes());
      sink(all.substr(0, size_offset));
      sink(encoded(start.size() + object.constant_bytes()) + start);
      object.write_constants(sink);
      return sink(rest.substr(size));
    }
    rest.remove_prefix(size);
  }
}

}  // namespace

void write_object(const backend::StandaloneObject& object, kernel::ByteSink sink) {
  if (object.constants.empty()) return sink(object.bytes);
  if (object.format == backend::ObjectFormat::Wasm) return write_wasm(object, sink);
  write_elf(object, sink);
}

}  // namespace tenfold::aot
