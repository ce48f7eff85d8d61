#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tenfold/partition.h"

// A program's arguments, one for each leaf of its parameters.
namespace tenfold::cli {

/// What --inputs gives.
struct InputFile {
  std::optional<std::string> path;
  std::map<std::string, Literal> arrays;
};

InputFile read_input_file(const std::optional<std::string>& path);

/// Takes arrays by the program's names, or else as arr_0, arr_1 and so on; tokens need no array.
/// Throws if an array is missing, left over or of the wrong shape. On several devices, an array
/// with one more axis in front has a row for each, and any other is shared.
std::vector<Literal> match_inputs(const Program& program, const InputFile& file, int device = 0);

/// The same on every call: floats in [0, 1], integers from 0 to 9.
std::vector<Literal> seeded_inputs(const Program& program);

/// How many devices share one row of a file's arrays.
int devices_per_row(const Program& program);

/// The leaves that each device takes. A sharded program is given whole arrays, with at most a row
/// for each replica. With `may_seed`, no file stands for seeded inputs.
std::vector<std::vector<Literal>> inputs_by_device(const Program& program,
                                                   const Partitioned& partitioned,
                                                   const InputFile& file, bool may_seed = false);

}  // namespace tenfold::cli
