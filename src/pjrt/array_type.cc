#include "pjrt/array_type.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "ir/element_type.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::pjrt {
namespace {

using enum ElementType;

/// In the order of the interface's codes, which start at 1.
constexpr std::array kCodedTypes = {
    Pred,       S8,         S16, S32,  S64,      U8,       U16,      U32,      U64,
    F16,        F32,        F64, BF16, C64,      C128,     F8E5M2,   F8E4M3FN, F8E4M3B11FNUZ,
    F8E5M2FNUZ, F8E4M3FNUZ, S4,  U4,   Token,    S2,       U2,       F8E4M3,   F8E3M4,
    F8E8M0FNU,  F4E2M1FN,   S1,  U1,   F6E2M3FN, F6E3M2FN, F8E5M3FNU};

std::string braced(const Dims& axes) {
  std::string result = "{";
  for (int64_t axis : axes) {
    if (result.size() > 1) result += ',';
    result += std::to_string(axis);
  }
  return result + "}";
}

struct Axis {
  int64_t size;
  int64_t stride;
};

/// The source's axes in the target's order, minor first. Those that it also walks as one are one.
std::vector<Axis> merged_axes(const ArrayType& type, const Dims& strides) {
  std::vector<Axis> axes;
  for (int64_t axis : type.layout.minor_to_major()) {
    const int64_t size = type.shape.dim(axis);
    if (size == 1) continue;
    if (!axes.empty() && axes.back().size * axes.back().stride == strides[axis]) {
      axes.back().size *= size;
    } else {
      axes.push_back({size, strides[axis]});
    }
  }
  if (axes.empty()) axes.push_back({1, byte_width(type.shape.type())});
  return axes;
}

template <int64_t kWidth>
void gather_row(std::byte* target, const std::byte* source, Axis row) {
  for (int64_t i = 0; i < row.size; ++i) {
    std::memcpy(target + i * kWidth, source + i * row.stride, kWidth);
  }
}

void copy_row(std::byte* target, const std::byte* source, Axis row, int64_t width) {
  if (row.stride == width) {
    std::memcpy(target, source, row.size * width);
    return;
  }
  switch (width) {
    case 1: return gather_row<1>(target, source, row);
    case 2: return gather_row<2>(target, source, row);
    case 4: return gather_row<4>(target, source, row);
    case 8: return gather_row<8>(target, source, row);
    case 16: return gather_row<16>(target, source, row);
    default: TENFOLD_UNREACHABLE();
  }
}

}  // namespace

TypeCode type_code(ElementType type) {
  const auto found = std::find(kCodedTypes.begin(), kCodedTypes.end(), type);
  TENFOLD_ASSERT(found != kCodedTypes.end());
  return static_cast<TypeCode>(found - kCodedTypes.begin() + 1);
}

ElementType element_type(TypeCode code) {
  const auto number = static_cast<int64_t>(code);
  if (number < 1 || number > std::ssize(kCodedTypes)) {
    fail(Code::Unimplemented, {}, "Tenfold does not have PJRT's element type number {}", number);
  }
  return kCodedTypes[number - 1];
}

Layout::Layout(Dims minor_to_major, int64_t rank) : minor_to_major_(std::move(minor_to_major)) {
  bool is_permutation = std::ssize(minor_to_major_) == rank;
  for (int64_t axis = 0; axis < rank; ++axis) is_permutation &= contains(minor_to_major_, axis);
  if (!is_permutation) {
    fail(Code::InvalidArgument, {}, "the layout is {}, but must list each of {} axes once",
         to_string(), rank);
  }
}

Layout Layout::row_major(int64_t rank) {
  Dims axes = sequence(rank);
  std::reverse(axes.begin(), axes.end());
  return {std::move(axes), rank};
}

Layout Layout::parse(std::string_view text, int64_t rank) {
  Dims axes;
  const char* end = text.data() + text.size();
  for (const char* next = text.data(); next != end && (*next == '{' || *next == ',');) {
    int64_t axis = 0;
    const auto parsed = std::from_chars(next + 1, end, axis);
    if (parsed.ec == std::errc()) axes.push_back(axis);
    next = parsed.ptr;
  }
  if (braced(axes) != text) {
    fail(Code::Unimplemented, {},
         "the layout is {}, but Tenfold takes only an order of axes, such as {{1,0}}", text);
  }
  return {std::move(axes), rank};
}

bool Layout::is_row_major() const {
  return std::is_sorted(minor_to_major_.rbegin(), minor_to_major_.rend());
}

std::string Layout::to_string() const {
  return braced(minor_to_major_);
}

ArrayType::ArrayType(Shape array_shape, Layout array_layout)
    : shape(std::move(array_shape)), layout(std::move(array_layout)), bytes(shape.byte_size()) {}

Dims ArrayType::strides() const {
  Dims result(shape.rank());
  int64_t stride = byte_width(shape.type());
  for (int64_t axis : layout.minor_to_major()) {
    result[axis] = stride;
    stride *= shape.dim(axis);
  }
  return result;
}

bool has_strides(const ArrayType& type, const Dims& strides) {
  int64_t expected = byte_width(type.shape.type());
  for (int64_t axis : type.layout.minor_to_major()) {
    if (type.shape.dim(axis) > 1 && strides[axis] != expected) return false;
    expected *= type.shape.dim(axis);
  }
  return true;
}

void copy_array(const ArrayType& type, std::byte* target, const std::byte* source,
                const Dims& source_strides) {
  if (type.bytes == 0) return;
  const int64_t width = byte_width(type.shape.type());
  const std::vector<Axis> axes = merged_axes(type, source_strides);
  const Axis row = axes.front();
  Dims index(axes.size());
  int64_t offset = 0;
  for (int64_t done = 0; done < type.bytes; done += row.size * width) {
    copy_row(target + done, source + offset, row, width);
    for (size_t axis = 1; axis < axes.size(); ++axis) {
      offset += axes[axis].stride;
      if (++index[axis] < axes[axis].size) break;
      offset -= axes[axis].size * axes[axis].stride;
      index[axis] = 0;
    }
  }
}

}  // namespace tenfold::pjrt
