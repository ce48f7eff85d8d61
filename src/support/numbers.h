#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

// Small helpers on integers and lists of them.
namespace tenfold {

constexpr int64_t ceil_div(int64_t a, int64_t b) {
  return (a + b - 1) / b;
}

constexpr int64_t floor_div(int64_t a, int64_t b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

constexpr int64_t round_up(int64_t a, int64_t multiple) {
  return ceil_div(a, multiple) * multiple;
}

inline int64_t product(std::span<const int64_t> values) {
  int64_t result = 1;
  for (int64_t value : values) result *= value;
  return result;
}

inline bool contains(std::span<const int64_t> values, int64_t value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

/// The position of `value` in `values`, or -1.
inline int64_t position_of(std::span<const int64_t> values, int64_t value) {
  const auto found = std::find(values.begin(), values.end(), value);
  return found == values.end() ? -1 : found - values.begin();
}

/// {first, first + 1, ...}, `count` of them.
inline std::vector<int64_t> sequence(int64_t count, int64_t first = 0) {
  std::vector<int64_t> result(count);
  std::iota(result.begin(), result.end(), first);
  return result;
}

/// The axes below `rank` that are in neither list, in order.
inline std::vector<int64_t> other_axes(int64_t rank, std::span<const int64_t> axes,
                                       std::span<const int64_t> more_axes = {}) {
  std::vector<int64_t> result;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (!contains(axes, axis) && !contains(more_axes, axis)) result.push_back(axis);
  }
  return result;
}

/// The axes whose size is not 1.
inline std::vector<int64_t> long_axes(std::span<const int64_t> dims) {
  std::vector<int64_t> axes;
  for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
    if (dims[axis] != 1) axes.push_back(axis);
  }
  return axes;
}

/// {values[positions[0]], values[positions[1]], ...}.
template <typename T>
std::vector<T> pick(const std::vector<T>& values, std::span<const int64_t> positions) {
  std::vector<T> result;
  result.reserve(positions.size());
  for (int64_t position : positions) result.push_back(values[position]);
  return result;
}

template <typename T>
std::vector<T> joined(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline std::vector<int64_t> inverse_permutation(std::span<const int64_t> permutation) {
  std::vector<int64_t> result(permutation.size());
  for (size_t i = 0; i < permutation.size(); ++i) result[permutation[i]] = static_cast<int64_t>(i);
  return result;
}

/// In elements.
inline std::vector<int64_t> row_major_strides(std::span<const int64_t> dims) {
  std::vector<int64_t> strides(dims.size(), 1);
  for (size_t i = dims.size(); i-- > 1;) strides[i - 1] = strides[i] * dims[i];
  return strides;
}

constexpr size_t hash_combine(size_t seed, size_t value) {
  const size_t mixed = (seed ^ value) * 0x9E3779B97F4A7C15ULL;
  return mixed ^ (mixed >> 29);
}

}  // namespace tenfold
