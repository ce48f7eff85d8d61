#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenfold::mlir {

/// What the bytecode leaves unsaid about an op.
struct OpKind {
  /// Such as "stablehlo.gather" for "vhlo.gather_v2".
  std::string name;
  /// Empty outside VHLO.
  std::string versioned_name = {};
  /// The attributes that it stores without their names, in order.
  std::vector<std::string_view> properties = {};
  /// False for a later version of an op, whose attributes and meaning may differ.
  bool is_known = true;
};

OpKind op_kind(std::string_view dialect, std::string_view name);

}  // namespace tenfold::mlir
