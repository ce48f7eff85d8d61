#pragma once

#include "tenfold/program.h"

namespace tenfold::passes::partition {

/// How far the windows of a tile's results reach into its neighbours. Negative if they stop short.
struct Halo {
  int64_t low;
  int64_t high;
};

/// For one entry of a window op's lists.
inline Halo halo_of(const Node& node, size_t entry) {
  const auto of = [&](Attr key) { return node.attributes.list(key)[entry]; };
  const int64_t extent = (of(Attr::WindowSize) - 1) * of(Attr::WindowDilation) + 1;
  return {of(Attr::PadLow), extent - of(Attr::Strides) - of(Attr::PadLow)};
}

/// Where a convolution's kernel is split instead of its result, the two swap roles.
inline Halo halo_of_split_kernel(const Node& node, size_t entry) {
  const auto of = [&](Attr key) { return node.attributes.list(key)[entry]; };
  const int64_t count = node.shape().dim(node.attributes.list(Attr::OutputAxes)[entry + 2]);
  const int64_t extent = (count - 1) * of(Attr::Strides) + 1;
  return {of(Attr::PadLow), extent - of(Attr::WindowDilation) - of(Attr::PadLow)};
}

}  // namespace tenfold::passes::partition
