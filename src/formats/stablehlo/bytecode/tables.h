#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "formats/stablehlo/bytecode/cursor.h"
#include "formats/stablehlo/mlir.h"

namespace tenfold::mlir {

enum class Dialect : uint8_t { Builtin, Vhlo, Stablehlo, Sdy, Other };

/// The strings, types, attributes and locations of a bytecode file, which ops name by index. Each
/// is decoded only when asked for. The methods that take a cursor read such an index from it.
class Tables {
 public:
  Tables(const BytecodeFile& file, Cursor strings);

  /// Finds each entry in `data`, from the list of their `sizes`.
  void index_entries(const std::vector<Dialect>& dialects, Cursor sizes, Cursor data);

  std::string_view string(Cursor& in) const { return string_at(in.number(), in); }
  std::string_view string_at(uint64_t index, const Cursor& in) const;
  Type type(Cursor& in) { return type_at(in.number(), in); }
  Type type_at(uint64_t index, const Cursor& in);
  Attribute attribute(Cursor& in) { return attribute_at(in.number(), in); }
  Attribute attribute_at(uint64_t index, const Cursor& in);
  /// The innermost frame of a call stack, with the op's name as its scope.
  Location location(Cursor& in);

 private:
  struct Entry {
    Cursor data;
    Dialect dialect;
    bool is_text;
  };
  class Descent;

  // types.cc
  Type builtin_type(Cursor in);
  Type vhlo_type(Cursor in);
  Type tensor_type(Cursor& in);
  Type function_type(Cursor& in);
  std::vector<Type> types(Cursor& in);

  // attributes.cc
  Attribute builtin_attribute(Cursor in);
  Attribute vhlo_attribute(Cursor in);
  Attribute vhlo_mesh_attribute(uint64_t code, Cursor& in);
  Attribute array(Cursor& in);
  Attribute dictionary(Cursor& in);
  Attribute number(Cursor& in);
  Attribute dense(Cursor& in);
  Attribute dense_array(Cursor& in);
  Attribute sdy_attribute(Cursor in);
  std::string sdy_list(Cursor& in);

  Location decode_location(Cursor in);
  std::shared_ptr<const std::string> shared_text(Cursor& in);

  const BytecodeFile& file_;
  std::vector<std::string_view> strings_;
  std::vector<Entry> attributes_;
  std::vector<Entry> types_;

  std::vector<std::optional<Type>> known_tensor_types_;
  std::vector<std::optional<Location>> known_locations_;
  std::unordered_map<uint64_t, Attribute> known_constants_;
  std::unordered_map<uint64_t, std::shared_ptr<const std::string>> known_texts_;

  int depth_ = 0;
  int64_t parts_ = 0;
};

}  // namespace tenfold::mlir
