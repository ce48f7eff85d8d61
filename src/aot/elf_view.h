#pragma once

#include <elf.h>

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace tenfold::aot {

template <typename T>
T read_at(std::string_view bytes, size_t offset) {
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

template <typename T>
void write_at(std::string& bytes, size_t offset, const T& value) {
  std::memcpy(bytes.data() + offset, &value, sizeof value);
}

/// A relocatable object that LLVM has just made, so nothing here checks it.
class ElfView {
 public:
  explicit ElfView(std::string_view bytes)
      : bytes_(bytes),
        header_(read_at<Elf64_Ehdr>(bytes, 0)),
        sections_(table<Elf64_Shdr>(header_.e_shoff, header_.e_shnum)) {}

  const Elf64_Ehdr& header() const { return header_; }
  const std::vector<Elf64_Shdr>& sections() const { return sections_; }

  std::string_view content(const Elf64_Shdr& section) const {
    return bytes_.substr(section.sh_offset, section.sh_size);
  }
  template <typename Entry>
  std::vector<Entry> entries(const Elf64_Shdr& section) const {
    return table<Entry>(section.sh_offset, section.sh_size / sizeof(Entry));
  }

  std::string_view string(size_t section, size_t offset) const {
    const std::string_view rest = content(sections_[section]).substr(offset);
    return rest.substr(0, rest.find('\0'));
  }
  std::string_view name(const Elf64_Shdr& section) const {
    return string(header_.e_shstrndx, section.sh_name);
  }

 private:
  template <typename Entry>
  std::vector<Entry> table(size_t offset, size_t count) const {
    std::vector<Entry> all(count);
    for (size_t i = 0; i < count; ++i) all[i] = read_at<Entry>(bytes_, offset + i * sizeof(Entry));
    return all;
  }

  std::string_view bytes_;
  Elf64_Ehdr header_;
  std::vector<Elf64_Shdr> sections_;
};

}  // namespace tenfold::aot
