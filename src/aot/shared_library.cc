// Links one object into an ELF shared library. An address in it equals its offset in the file.

#include <array>

#include "aot/binary_files.h"
#include "aot/elf_view.h"
#include "aot/relocations.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::aot {
namespace {

/// In the order in which they lie. The constants end the last one.
enum Section : uint8_t { None, Names, Hash, Symbols, Strings, Imports, Text, Dynamic, Slots, Data };

struct SectionKind {
  std::string_view name;
  uint32_t type;
  uint64_t flags;
  uint64_t entry_bytes = 0;
  Section link = None;
};

constexpr SectionKind kKinds[] = {
    {"", SHT_NULL, 0},
    {".shstrtab", SHT_STRTAB, 0},
    {".hash", SHT_HASH, SHF_ALLOC, sizeof(uint32_t), Symbols},
    {".dynsym", SHT_DYNSYM, SHF_ALLOC, sizeof(Elf64_Sym), Strings},
    {".dynstr", SHT_STRTAB, SHF_ALLOC},
    {".rela.dyn", SHT_RELA, SHF_ALLOC, sizeof(Elf64_Rela), Symbols},
    {".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR},
    {".dynamic", SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, sizeof(Elf64_Dyn), Strings},
    {".got", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, sizeof(uint64_t)},
    {".rodata", SHT_PROGBITS, SHF_ALLOC},
};

constexpr size_t kSegmentCount = 7;
constexpr size_t kDynamicEntries = 9;
constexpr uint64_t kAlignment = backend::kConstantAlignment;

template <typename Entries>
std::string bytes_of(const Entries& entries) {
  return {reinterpret_cast<const char*>(entries.data()), entries.size() * sizeof entries[0]};
}

/// Returns its offset in the table.
uint32_t add_string(std::string& table, std::string_view string) {
  const auto offset = static_cast<uint32_t>(table.size());
  (table += string) += '\0';
  return offset;
}

class Linker {
 public:
  explicit Linker(const backend::StandaloneObject& object)
      : object_(object),
        elf_(object.bytes),
        machine_(elf_.header().e_machine),
        page_bytes_(largest_page_bytes(machine_)),
        addresses_(elf_.sections().size()) {}

  void write(kernel::ByteSink sink) {
    read_symbols();
    lay_out();
    link();
    write_dynamic();
    write_headers();
    sink(image_);
    object_.write_constants(sink);
  }

 private:
  void read_symbols() {
    for (const Elf64_Shdr& section : elf_.sections()) {
      if (section.sh_type != SHT_SYMTAB) continue;
      symbols_ = elf_.entries<Elf64_Sym>(section);
      first_global_ = section.sh_info;
      for (size_t i = first_global_; i < symbols_.size(); ++i) {
        const std::string_view name = elf_.string(section.sh_link, symbols_[i].st_name);
        // Without a version, memcpy would be glibc's oldest, which is slow.
        symbols_[i].st_name = add_string(strings_, name == "memcpy" ? "memmove" : name);
        if (symbols_[i].st_shndx == SHN_UNDEF) imports_.push_back(i);
      }
    }
  }

  /// The position of a global symbol among the dynamic ones, of which the first is null.
  size_t dynamic_index(size_t symbol) const { return symbol - first_global_ + 1; }
  size_t dynamic_count() const { return dynamic_index(symbols_.size()); }

  uint64_t append(std::string_view bytes, uint64_t alignment = kAlignment) {
    image_.resize(round_up(std::ssize(image_), static_cast<int64_t>(alignment)));
    const uint64_t address = image_.size();
    image_ += bytes;
    return address;
  }

  void begin(Section section) {
    const bool starts_segment = section == Text || section == Dynamic || section == Data;
    sections_[section].sh_offset = append("", starts_segment ? page_bytes_ : kAlignment);
  }
  void end(Section section) { sections_[section].sh_size = image_.size() - start_of(section); }
  uint64_t start_of(Section section) const { return sections_[section].sh_offset; }
  uint64_t end_of(Section section) const { return start_of(section) + sections_[section].sh_size; }

  void add(Section section, std::string_view content) {
    begin(section);
    image_ += content;
    end(section);
  }
  void reserve(Section section, size_t count) {
    add(section, std::string(count * kKinds[section].entry_bytes, '\0'));
  }
  void fill(Section section, const std::string& content) {
    image_.replace(start_of(section), content.size(), content);
  }

  void add_object_sections(bool executable) {
    for (size_t i = 0; i < addresses_.size(); ++i) {
      const Elf64_Shdr& section = elf_.sections()[i];
      if ((section.sh_flags & SHF_ALLOC) == 0 || holds_constants(section)) continue;
      TENFOLD_ASSERT((section.sh_flags & SHF_WRITE) == 0);
      if (((section.sh_flags & SHF_EXECINSTR) != 0) == executable)
        addresses_[i] = append(elf_.content(section), std::max(section.sh_addralign, kAlignment));
    }
  }

  bool holds_constants(const Elf64_Shdr& section) const {
    return elf_.name(section) == backend::kConstantsSection;
  }

  /// One bucket, whose chain runs through all the symbols.
  std::string hash_table() const {
    const auto count = static_cast<uint32_t>(dynamic_count());
    std::vector<uint32_t> words = {1, count, count - 1, 0};
    for (uint32_t symbol = 1; symbol < count; ++symbol) words.push_back(symbol - 1);
    return bytes_of(words);
  }

  void lay_out() {
    image_.resize(sizeof(Elf64_Ehdr) + kSegmentCount * sizeof(Elf64_Phdr) + sizeof sections_);
    std::string names;
    for (size_t i = 0; i < sections_.size(); ++i)
      sections_[i].sh_name = add_string(names, kKinds[i].name);
    add(Names, names);
    add(Hash, hash_table());
    reserve(Symbols, dynamic_count());
    add(Strings, strings_);
    reserve(Imports, imports_.size());

    begin(Text);
    append(std::string(imports_.size() * kJumpBytes, '\0'));
    add_object_sections(/*executable=*/true);
    end(Text);

    reserve(Dynamic, kDynamicEntries);
    reserve(Slots, imports_.size());

    begin(Data);
    append(std::string(1, '\0'));  // Some loaders refuse an empty segment.
    add_object_sections(/*executable=*/false);
    for (size_t i = 0; i < addresses_.size(); ++i) {
      if (holds_constants(elf_.sections()[i])) addresses_[i] = append("");
    }
    end(Data);
    sections_[Data].sh_size += object_.constant_bytes();
  }

  void link() {
    std::vector<uint64_t> targets;
    std::vector<Elf64_Sym> dynamic(1);
    for (Elf64_Sym symbol : symbols_) {
      if (symbol.st_shndx != SHN_UNDEF && symbol.st_shndx < addresses_.size()) {
        symbol.st_value += addresses_[symbol.st_shndx];
        symbol.st_shndx = Text;
      }
      if (targets.size() >= first_global_) dynamic.push_back(symbol);
      targets.push_back(symbol.st_value);
    }
    fill(Symbols, bytes_of(dynamic));

    std::vector<Elf64_Rela> loads;
    for (const size_t symbol : imports_) {
      const uint64_t slot = start_of(Slots) + loads.size() * sizeof(uint64_t);
      targets[symbol] = start_of(Text) + loads.size() * kJumpBytes;
      write_jump(machine_, image_, targets[symbol], slot);
      loads.push_back({slot, ELF64_R_INFO(dynamic_index(symbol), address_relocation(machine_)), 0});
    }
    fill(Imports, bytes_of(loads));

    for (const Elf64_Shdr& section : elf_.sections()) {
      if (section.sh_type != SHT_RELA) continue;
      for (const Elf64_Rela& use : elf_.entries<Elf64_Rela>(section)) {
        relocate(machine_, ELF64_R_TYPE(use.r_info), image_,
                 addresses_[section.sh_info] + use.r_offset,
                 targets[ELF64_R_SYM(use.r_info)] + use.r_addend);
      }
    }
  }

  void write_dynamic() {
    const std::array<Elf64_Dyn, kDynamicEntries> entries = {{
        {DT_HASH, {start_of(Hash)}},
        {DT_SYMTAB, {start_of(Symbols)}},
        {DT_SYMENT, {sizeof(Elf64_Sym)}},
        {DT_STRTAB, {start_of(Strings)}},
        {DT_STRSZ, {strings_.size()}},
        {DT_RELA, {start_of(Imports)}},
        {DT_RELASZ, {sections_[Imports].sh_size}},
        {DT_RELAENT, {sizeof(Elf64_Rela)}},
        {DT_NULL, {0}},
    }};
    fill(Dynamic, bytes_of(entries));
  }

  void write_headers() {
    const auto segment = [&](uint32_t type, uint32_t flags, uint64_t start, uint64_t end) {
      const uint64_t alignment = type == PT_LOAD ? page_bytes_ : sizeof(uint64_t);
      return Elf64_Phdr{type, flags, start, start, start, end - start, end - start, alignment};
    };
    const std::array<Elf64_Phdr, kSegmentCount> segments = {
        segment(PT_LOAD, PF_R, 0, end_of(Imports)),
        segment(PT_LOAD, PF_R | PF_X, start_of(Text), end_of(Text)),
        segment(PT_LOAD, PF_R | PF_W, start_of(Dynamic), start_of(Data)),
        segment(PT_LOAD, PF_R, start_of(Data), end_of(Data)),
        segment(PT_DYNAMIC, PF_R | PF_W, start_of(Dynamic), end_of(Dynamic)),
        segment(PT_GNU_RELRO, PF_R, start_of(Dynamic), start_of(Data)),
        segment(PT_GNU_STACK, PF_R | PF_W, 0, 0)};

    for (size_t i = Names; i < sections_.size(); ++i) {
      Elf64_Shdr& section = sections_[i];
      section.sh_type = kKinds[i].type;
      section.sh_flags = kKinds[i].flags;
      section.sh_addr = section.sh_flags != 0 ? section.sh_offset : 0;
      section.sh_link = kKinds[i].link;
      section.sh_addralign = kAlignment;
      section.sh_entsize = kKinds[i].entry_bytes;
    }
    sections_[Symbols].sh_info = 1;  // the first that is not local

    Elf64_Ehdr header = elf_.header();
    header.e_type = ET_DYN;
    header.e_phoff = sizeof header;
    header.e_phentsize = sizeof(Elf64_Phdr);
    header.e_phnum = kSegmentCount;
    header.e_shoff = header.e_phoff + sizeof segments;
    header.e_shnum = sections_.size();
    header.e_shstrndx = Names;
    write_at(image_, 0, header);
    write_at(image_, header.e_phoff, segments);
    write_at(image_, header.e_shoff, sections_);
  }

  const backend::StandaloneObject& object_;
  ElfView elf_;
  int machine_;
  uint64_t page_bytes_;

  std::vector<Elf64_Sym> symbols_;
  size_t first_global_ = 0;
  std::vector<size_t> imports_;
  std::string strings_ = std::string(1, '\0');
  /// Of the object's sections.
  std::vector<uint64_t> addresses_;

  std::array<Elf64_Shdr, std::size(kKinds)> sections_ = {};
  /// The library, up to its constants.
  std::string image_;
};

}  // namespace

void write_shared_library(const backend::StandaloneObject& object, kernel::ByteSink sink) {
  Linker(object).write(sink);
}

}  // namespace tenfold::aot
