#pragma once

#include <span>
#include <string>
#include <vector>

#include "tenfold/builder.h"

// A program that is written on whole arrays becomes one that each device runs on its parts of them.
// Shardings are in HLO's notation, such as "{replicated}" or "{devices=[2,1]<=[2]}".
namespace tenfold {

/// Gives `x`, split over the partitions in this way.
Expr with_sharding(const Input& x, const std::string& sharding);

/// A place where devices had to collect an array, because an op cannot work on its parts.
struct Gathering {
  Location location;
  /// Such as "sort gathers operand 0, from f32[8] to f32[16]".
  std::string description;
};

struct Partitioned {
  /// What each device runs.
  Program program;
  /// The program on whole arrays, with a sharding for every leaf: its own, or the one chosen.
  Program whole;
  std::vector<Gathering> gatherings;

  /// Each device's arguments, from the whole ones. All replicas get the same.
  std::vector<std::vector<Literal>> split(std::span<const Literal> arguments) const;
  /// The whole result, from those of one replica's devices.
  Literal join(std::span<const Literal> results) const;
};

/// Whether the program has several partitions and states any sharding.
bool is_sharded(const Program& program);

/// Decides how each array is split over `program.devices.partitions`, and inserts collectives.
/// A program without shardings stays as it is, and all its leaves are replicated.
Partitioned partition(const Program& program);

}  // namespace tenfold
