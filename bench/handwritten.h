#pragma once

#include <array>
#include <cstddef>
#include <span>

// Each handwritten program has its workload's name and takes its arguments and then its results. It
// returns false if their sizes are not the ones that it was written for.

struct Buffer {
  void* data;
  size_t bytes;

  template <typename T>
  std::span<T> as() const {
    return {static_cast<T*>(data), bytes / sizeof(T)};
  }

  /// Null unless the buffer is exactly one T.
  template <typename T>
  T* whole() const {
    return bytes == sizeof(T) ? static_cast<T*>(data) : nullptr;
  }
};

template <typename T, size_t Rows, size_t Columns>
using Grid = std::array<std::array<T, Columns>, Rows>;
