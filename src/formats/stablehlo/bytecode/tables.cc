#include "formats/stablehlo/bytecode/tables.h"

#include <algorithm>
#include <limits>

namespace tenfold::mlir {
namespace {

enum LocationCode : uint8_t {
  kCallSite = 10,
  kFileLineColumn = 11,
  kFused = 12,
  kFusedWithMetadata = 13,
  kName = 14,
  kFileRange = 22,
};

int position(Cursor& in) {
  return static_cast<int>(std::min<uint64_t>(in.number(), std::numeric_limits<int>::max()));
}

}  // namespace

/// Entries name each other, so a damaged file could describe a cycle, or a tree of any size.
class Tables::Descent {
 public:
  Descent(Tables& tables, const Cursor& in) : depth_(tables.depth_) {
    constexpr int64_t kMaxParts = 1 << 20;
    if (depth_ == 0) tables.parts_ = 0;
    if (depth_ >= kMaxNesting) in.fail("an attribute or type nests too deeply");
    if (++tables.parts_ > kMaxParts) in.fail("an attribute or type has too many parts");
    ++depth_;
  }
  ~Descent() { --depth_; }

 private:
  int& depth_;
};

Tables::Tables(const BytecodeFile& file, Cursor strings) : file_(file) {
  std::vector<uint64_t> lengths(strings.count());
  for (size_t i = lengths.size(); i-- > 0;) lengths[i] = strings.number();
  strings_.reserve(lengths.size());
  for (const uint64_t length : lengths) {
    const std::string_view terminated = strings.bytes(length);
    strings_.push_back(terminated.substr(0, length - 1));
  }
}

void Tables::index_entries(const std::vector<Dialect>& dialects, Cursor sizes, Cursor data) {
  const size_t attribute_count = sizes.count();
  const size_t type_count = sizes.count();
  while (!sizes.at_end()) {
    const Dialect dialect = sizes.entry(dialects, sizes.number(), "dialect");
    for (size_t left = sizes.count(); left > 0; --left) {
      const auto [size, is_binary] = sizes.flagged();
      std::vector<Entry>& table = attributes_.size() < attribute_count ? attributes_ : types_;
      table.push_back({data.part(size), dialect, !is_binary});
    }
  }
  if (types_.size() != type_count) sizes.fail("the list of types is not as long as announced");
  known_tensor_types_.resize(types_.size());
  known_locations_.resize(attributes_.size());
}

std::string_view Tables::string_at(uint64_t index, const Cursor& in) const {
  return in.entry(strings_, index, "string");
}

Type Tables::type_at(uint64_t index, const Cursor& in) {
  Entry entry = in.entry(types_, index, "type");
  const Descent descent(*this, in);
  std::optional<Type>& known = known_tensor_types_[index];
  if (known) return *known;
  if (entry.is_text) {
    const std::string_view name = entry.data.terminated_text();
    const std::optional<ElementType> scalar = scalar_type_named(name);
    return scalar ? Type::scalar(*scalar) : Type::unsupported(std::string(name));
  }
  // Shardy's ops keep StableHLO's own token, which is that dialect's type number 0.
  if (entry.dialect == Dialect::Stablehlo && entry.data.number() == 0) return Type::token();
  Type type = entry.dialect == Dialect::Vhlo      ? vhlo_type(entry.data)
              : entry.dialect == Dialect::Builtin ? builtin_type(entry.data)
                                                  : Type::unsupported("a type of another dialect");
  if (type.kind == Type::Kind::Tensor) known = type;
  return type;
}

Attribute Tables::attribute_at(uint64_t index, const Cursor& in) {
  Entry entry = in.entry(attributes_, index, "attribute");
  const Descent descent(*this, in);
  if (entry.is_text) return Attribute::opaque(std::string(entry.data.terminated_text()));
  if (entry.dialect == Dialect::Sdy) return sdy_attribute(entry.data);
  if (entry.dialect != Dialect::Vhlo && entry.dialect != Dialect::Builtin) {
    return Attribute::opaque("#unknown<>");
  }

  // All uses of a constant share its elements.
  const auto known = known_constants_.find(index);
  if (known != known_constants_.end()) return known->second;
  Attribute attribute =
      entry.dialect == Dialect::Vhlo ? vhlo_attribute(entry.data) : builtin_attribute(entry.data);
  if (attribute.kind == Attribute::Kind::Dense) known_constants_.emplace(index, attribute);
  return attribute;
}

Location Tables::location(Cursor& in) {
  const uint64_t index = in.number();
  const Entry& entry = in.entry(attributes_, index, "location");
  if (entry.dialect != Dialect::Builtin || entry.is_text) return {};
  std::optional<Location>& known = known_locations_[index];
  if (known) return *known;
  const Descent descent(*this, in);
  return known.emplace(decode_location(entry.data));
}

Location Tables::decode_location(Cursor in) {
  const uint64_t code = in.number();
  Location result;
  switch (code) {
    case kCallSite: return location(in);  // the callee comes first
    case kFileLineColumn:
    case kFileRange: {
      result.file = shared_text(in);
      const uint64_t numbers = code == kFileRange ? in.number() : 2;
      if (numbers >= 1) result.line = position(in);
      if (numbers >= 2) result.column = position(in);
      return result;
    }
    case kFused:
    case kFusedWithMetadata:
      for (size_t left = in.count(); left > 0 && !result.file; --left) result = location(in);
      return result;
    case kName: {
      // The outermost name is the op's, but for a label of its kind, such as "add:".
      std::shared_ptr<const std::string> name = shared_text(in);
      result = location(in);
      if (!name->ends_with(':')) result.scope = std::move(name);
      return result;
    }
    default: return result;
  }
}

std::shared_ptr<const std::string> Tables::shared_text(Cursor& in) {
  const uint64_t index = in.number();
  std::shared_ptr<const std::string>& known = known_texts_[index];
  if (!known) known = std::make_shared<const std::string>(attribute_at(index, in).text);
  return known;
}

}  // namespace tenfold::mlir
