// The structure of a bytecode file: its header, its sections and the tree of operations.

#include <utility>

#include "formats/scanner.h"
#include "formats/stablehlo/bytecode.h"
#include "formats/stablehlo/bytecode/op_table.h"
#include "formats/stablehlo/bytecode/tables.h"
#include "support/fail.h"
#include "support/join.h"

namespace tenfold::mlir {
namespace {

constexpr std::string_view kMagic = "ML\xEFR";
constexpr std::string_view kModule = "builtin.module";

/// The versions of MLIR's format, by what each brought. StableHLO 0.9.0 is in the first.
enum Format : uint8_t {
  kDialectVersions = 1,
  kRegionSections = 2,
  kUseOrders = 3,
  kOptionalLocations = 4,
  kPropertyLists = 5,
  kNewestFormat = 6,
};

enum SectionId : uint8_t {
  kStrings = 0,
  kDialects = 1,
  kEntryData = 2,
  kEntrySizes = 3,
  kOperations = 4,
  kProperties = 8,
  kSectionCount,
};

/// The parts that an operation may have.
enum Part : uint8_t {
  kHasAttributes = 0x01,
  kHasResults = 0x02,
  kHasOperands = 0x04,
  kHasSuccessors = 0x08,
  kHasRegions = 0x10,
  kHasUseOrders = 0x20,
  kHasProperties = 0x40,
};

Format read_header(Cursor& in, const Location& location) {
  if (in.bytes(kMagic.size()) != kMagic) in.fail("it does not start as MLIR bytecode does");
  const uint64_t format = in.number();
  const std::string_view producer = in.terminated_text();
  if (!producer.starts_with("StableHLO_v")) {
    fail(Code::Unimplemented, location,
         "the MLIR bytecode was written by {}, but must be a StableHLO portable artifact",
         excerpt(producer));
  }
  if (format > kNewestFormat) {
    fail(Code::Unimplemented, location,
         "the MLIR bytecode has format {}, but Tenfold reads those up to {}", format,
         static_cast<int>(kNewestFormat));
  }
  return static_cast<Format>(format);
}

[[noreturn]] void fail_unknown(const OpKind& kind, const Operation& op) {
  fail(Code::Unimplemented, op.location,
       "the op {} is newer than the StableHLO that Tenfold knows; serialize the program for {} "
       "or earlier",
       excerpt(kind.versioned_name), join_text(kNewestStablehloVersion, "."));
}

class Sections {
 public:
  explicit Sections(Cursor in) : end_(in) {
    while (!end_.at_end()) {
      uint8_t id = 0;
      const Cursor section = end_.section(id);
      if (id < kSectionCount) sections_[id] = section;
    }
  }

  Cursor operator[](SectionId id) const {
    const std::optional<Cursor>& section = sections_[id];
    if (!section) end_.fail(text("section {} is missing", static_cast<int>(id)));
    return *section;
  }

 private:
  Cursor end_;
  std::optional<Cursor> sections_[kSectionCount];
};

Dialect dialect_named(std::string_view name) {
  if (name == "builtin") return Dialect::Builtin;
  if (name == "vhlo") return Dialect::Vhlo;
  if (name == "stablehlo") return Dialect::Stablehlo;
  return name == "sdy" ? Dialect::Sdy : Dialect::Other;
}

/// The order of a value's uses means nothing to us.
void skip_use_orders(Cursor& in, size_t value_count) {
  for (size_t left = value_count > 1 ? in.count() : 1; left > 0; --left) {
    if (value_count > 1) in.number();
    for (uint64_t uses = in.flagged().value; uses > 0; --uses) in.number();
  }
}

/// VHLO spells an absent attribute as the type `none`, and a symbol as a string.
void add_attribute(Operation& op, std::string_view name, Attribute value) {
  if (value.kind == Attribute::Kind::Type && value.type.text == "none") return;
  if (name == "callee" || name == "decomposition") value.kind = Attribute::Kind::Symbol;
  if (name == "called_computations") {
    for (Attribute& callee : value.elements) callee.kind = Attribute::Kind::Symbol;
  }
  op.attributes.push_back({std::string(name), std::move(value)});
}

class Reader {
 public:
  Reader(const BytecodeFile& file, Format format, const Sections& sections)
      : file_(file), format_(format), tables_(file, sections[kStrings]) {
    tables_.index_entries(read_dialects(sections[kDialects]), sections[kEntrySizes],
                          sections[kEntryData]);
    if (format < kPropertyLists) return;
    Cursor properties = sections[kProperties];
    for (size_t left = properties.count(); left > 0; --left) {
      properties_.push_back(properties.part(properties.number()));
    }
  }

  Module read_module(Cursor in) {
    Numbering numbering;
    Region top = read_block(in, numbering, 0);
    if (top.operations.size() != 1 || top.operations[0].name != kModule ||
        top.operations[0].regions.size() != 1) {
      in.fail("it does not hold one module");
    }
    Operation& op = top.operations[0];
    const Attribute* name = op.find("sym_name");
    return {name ? name->text : "", std::move(op.attributes), std::move(op.regions[0].operations),
            file_.location};
  }

 private:
  /// Operands count the values of the regions around them, up to the nearest isolated one. A
  /// region announces how many it has, and those within it number on from there.
  struct Numbering {
    std::vector<ValueId> ids;
    size_t next = 0;
  };
  static constexpr ValueId kNotYetDefined = -1;

  /// A number that carries a flag from the format `since` on.
  Flagged flagged(Cursor& in, Format since) const {
    return format_ >= since ? in.flagged() : Flagged{in.number()};
  }

  std::vector<Dialect> read_dialects(Cursor in) {
    std::vector<std::string_view> names(in.count());
    std::vector<Dialect> dialects;
    for (std::string_view& name : names) {
      const auto [index, has_version] = flagged(in, kDialectVersions);
      name = tables_.string_at(index, in);
      dialects.push_back(dialect_named(name));
      uint8_t id = 0;
      if (has_version) in.section(id);
    }
    if (format_ >= kOptionalLocations) in.number();  // how many op names follow
    while (!in.at_end()) {
      const std::string_view dialect = in.entry(names, in.number(), "dialect");
      for (size_t left = in.count(); left > 0; --left) {
        kinds_.push_back(
            op_kind(dialect, tables_.string_at(flagged(in, kPropertyLists).value, in)));
      }
    }
    return dialects;
  }

  Definition define(Type type, Numbering& numbering, const Cursor& in) {
    in.entry(numbering.ids, numbering.next, "value");
    numbering.ids[numbering.next++] = next_id_;
    return {next_id_++, std::move(type)};
  }

  Region read_region(Cursor& in, Numbering& numbering, int depth) {
    if (depth > kMaxNesting) in.fail("regions nest too deeply");
    const uint64_t block_count = in.number();
    if (block_count == 0) return {};
    if (block_count > 1) in.fail("a region has several blocks");
    const size_t outer_count = numbering.ids.size();
    const size_t outer_next = std::exchange(numbering.next, outer_count);
    numbering.ids.resize(outer_count + in.count(), kNotYetDefined);
    Region region = read_block(in, numbering, depth);
    numbering.ids.resize(outer_count);
    numbering.next = outer_next;
    return region;
  }

  Region read_block(Cursor& in, Numbering& numbering, int depth) {
    Region region;
    const auto [op_count, has_arguments] = in.flagged();
    if (has_arguments) {
      for (size_t left = in.count(); left > 0; --left) {
        const auto [type, has_location] = flagged(in, kOptionalLocations);
        if (has_location || format_ < kOptionalLocations) in.number();
        region.arguments.push_back(define(tables_.type_at(type, in), numbering, in));
      }
      if (format_ >= kUseOrders && in.byte() != 0) skip_use_orders(in, region.arguments.size());
    }
    for (uint64_t left = op_count; left > 0; --left) {
      region.operations.push_back(read_operation(in, numbering, depth));
    }
    return region;
  }

  Operation read_operation(Cursor& in, Numbering& numbering, int depth) {
    const OpKind& kind = in.entry(kinds_, in.number(), "op");
    const uint8_t parts = in.byte();
    Operation op;
    op.name = kind.name;
    op.location = tables_.location(in);
    if (!op.location.file) op.location.file = file_.location.file;
    if (!kind.is_known) fail_unknown(kind, op);
    if (parts & kHasAttributes) {
      Attribute dictionary = tables_.attribute(in);
      for (NamedAttribute& field : dictionary.fields)
        add_attribute(op, field.name, std::move(field.value));
    }
    if (parts & kHasProperties) {
      read_properties(in.entry(properties_, in.number(), "property list"), kind, op);
    }
    for (size_t left = parts & kHasResults ? in.count() : 0; left > 0; --left) {
      op.results.push_back(define(tables_.type(in), numbering, in));
    }
    for (size_t left = parts & kHasOperands ? in.count() : 0; left > 0; --left) {
      op.operands.push_back(in.entry(numbering.ids, in.number(), "value"));
      if (op.operands.back() == kNotYetDefined) in.fail("a value is used before it is defined");
    }
    if (parts & kHasSuccessors) in.fail("an op branches to another block");
    if (parts & kHasUseOrders) skip_use_orders(in, op.results.size());
    if (parts & kHasRegions) op.regions = read_regions(in, numbering, depth + 1);
    return op;
  }

  void read_properties(Cursor in, const OpKind& kind, Operation& op) {
    if (kind.name == kModule) {
      const auto [name, has_name] = in.flagged();
      if (has_name) add_attribute(op, "sym_name", tables_.attribute_at(name, in));
    }
    op.attributes.reserve(op.attributes.size() + kind.properties.size());
    for (const std::string_view name : kind.properties) {
      add_attribute(op, name, tables_.attribute(in));
    }
    if (!in.at_end() && !kind.versioned_name.empty()) fail_unknown(kind, op);
  }

  std::vector<Region> read_regions(Cursor& in, Numbering& outer, int depth) {
    const auto [count, is_isolated] = in.flagged();
    const bool has_section = is_isolated && format_ >= kRegionSections;
    uint8_t id = 0;
    Cursor section = has_section ? in.section(id) : in;
    Numbering own;
    std::vector<Region> regions;
    for (uint64_t left = count; left > 0; --left)
      regions.push_back(read_region(has_section ? section : in, is_isolated ? own : outer, depth));
    return regions;
  }

  const BytecodeFile& file_;
  Format format_;
  Tables tables_;
  std::vector<OpKind> kinds_;
  std::vector<Cursor> properties_;
  ValueId next_id_ = 0;
};

}  // namespace

bool is_bytecode(std::string_view content) {
  return content.starts_with(kMagic);
}

Module read_bytecode(std::string_view content, const std::string& file_name) {
  const BytecodeFile file{content, Location::in_file(file_name)};
  Cursor in(file, content);
  const Format format = read_header(in, file.location);
  const Sections sections(in);
  return Reader(file, format, sections).read_module(sections[kOperations]);
}

}  // namespace tenfold::mlir
