#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "formats/stablehlo/mlir.h"

// StableHLO's portable artifacts: MLIR bytecode that holds the VHLO, builtin and sdy dialects.
namespace tenfold::mlir {

/// The newest version whose ops `read_bytecode` knows: major, minor and patch. It reads a newer
/// file too, if that uses no newer op.
inline constexpr std::array<int64_t, 3> kNewestStablehloVersion = {1, 27, 4};

bool is_bytecode(std::string_view content);

/// The result does not refer to `content`. `file_name` locates errors, and ops that have no
/// location of their own.
Module read_bytecode(std::string_view content, const std::string& file_name);

}  // namespace tenfold::mlir
