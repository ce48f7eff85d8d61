#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/hlo/syntax.h"
#include "tenfold/program.h"

// What follows an instruction's operands, for the parser and the printer alike.
namespace tenfold::hlo {

/// Throws if a field is unknown, repeated, malformed or missing.
Attributes read_attributes(Op op, const Instruction& instruction);

/// The same from names and values that stand in no file. Errors have no location.
Attributes read_attributes(Op op, std::span<const std::pair<std::string, std::string>> fields);

/// Such as ", dimensions={0}, is_stable=true". Leaves out what has its default value.
std::string write_attributes(Op op, const Attributes& attributes);

/// The fields that name an op's regions, in order. A conditional has two spellings.
std::vector<std::string_view> region_fields(Op op, bool has_branch_list);

inline constexpr std::string_view kBranchList = "branch_computations";

}  // namespace tenfold::hlo
