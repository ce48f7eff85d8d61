#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernel/builder.h"
#include "tenfold/shape.h"

namespace tenfold::elements {

/// A position along one axis as an affine expression, `constant + lane_step * lane + sum of terms`,
/// with known bounds. Keeping positions symbolic lets views compose without any code, and tells a
/// contiguous load from a gather.
class Index {
 public:
  struct Bounds {
    int64_t low = 0;
    int64_t high = 0;  ///< Inclusive.
  };
  struct Term {
    kernel::Value value;  ///< An integer, which may itself have lanes.
    int64_t factor;
    Bounds bounds;  ///< Of the value.
  };

  Index(int64_t constant = 0) : constant_(constant), bounds_{constant, constant} {}
  /// A value that is known to lie within the bounds.
  static Index of(kernel::Value value, int64_t low, int64_t high);
  /// {0, 1, ..., count - 1} across the lanes.
  static Index lane_numbers(int count);
  /// An integer of any type, moved into [0, high].
  static Index clamped(kernel::Value value, int64_t high);

  int64_t constant() const { return constant_; }
  int64_t lane_step() const { return lane_step_; }
  const std::vector<Term>& terms() const { return terms_; }
  int64_t low() const { return bounds_.low; }
  int64_t high() const { return bounds_.high; }
  int lanes() const;

  /// Known at compile time, in every lane.
  bool is_static() const { return terms_.empty(); }
  bool is_within(int64_t low, int64_t high) const {
    return this->low() >= low && this->high() <= high;
  }

  Index lane(int number) const;
  /// The part that is the same in every lane, and the rest.
  Index uniform_part() const;
  Index varying_part() const;

  /// An s64 if it is the same in every lane, else an s32 vector if that is wide enough.
  kernel::Value emit(kernel::Builder& builder) const;
  kernel::Value emit(kernel::Builder& builder, kernel::Scalar type) const;
  /// Whether it lies in [low, high], as a Bool.
  kernel::Value emit_is_within(kernel::Builder& builder, int64_t low, int64_t high) const;

  friend Index operator+(const Index& a, const Index& b);
  friend Index operator*(const Index& a, int64_t factor);
  friend Index operator-(const Index& a, const Index& b) { return a + b * -1; }
  /// Rounds down. The remainder is kept as `x - divisor * quotient`, so that flattening an
  /// unflattened position cancels the division again.
  friend std::pair<Index, Index> divide(kernel::Builder& builder, const Index& x, int64_t divisor);

  bool operator==(const Index& other) const;
  size_t hash() const;

 private:
  Bounds bounds_of_parts() const;
  void narrow(Bounds bounds);
  Index quotient(kernel::Builder& builder, int64_t divisor) const;

  int64_t constant_ = 0;
  int64_t lane_step_ = 0;
  int stepped_lanes_ = 1;
  std::vector<Term> terms_;
  Bounds bounds_;
};

Index clamp(kernel::Builder& builder, const Index& x, int64_t low, int64_t high);

/// A position in an array: an index for each axis.
using Point = std::vector<Index>;

int lanes_of(const Point& point);
Point lane_of(const Point& point, int number);
Index flatten(std::span<const Index> point, std::span<const int64_t> strides);
/// The inverse of flattening row-major.
Point unflatten(kernel::Builder& builder, Index position, std::span<const int64_t> dims);

/// A part of an array, at a place known at run time and of a size known at compile time.
struct Box {
  Point start;
  Dims dims;

  static Box whole(Dims dims) { return {Point(dims.size()), std::move(dims)}; }
  int64_t rank() const { return std::ssize(dims); }
  Box along(std::span<const int64_t> axes) const;
};

}  // namespace tenfold::elements
