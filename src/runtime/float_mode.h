#pragma once

#include <cstdint>

namespace tenfold::runtime {

enum class Subnormals : uint8_t { Kept, Flushed };

/// Until the end of the scope, this thread rounds to nearest and does not trap. A host thread may
/// be in any mode: loading a library built with -ffast-math is enough.
class FloatMode {
 public:
  explicit FloatMode(Subnormals subnormals = Subnormals::Kept);
  ~FloatMode();
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;

 private:
  uint64_t saved_;
  uint64_t wanted_;
};

}  // namespace tenfold::runtime
