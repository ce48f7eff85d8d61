#include "array_text.h"

#include <algorithm>

#include "ir/elements.h"
#include "support/numbers.h"

namespace tenfold::cli {
namespace {

constexpr int64_t kMaxUnabridged = 1000;
constexpr int64_t kMaxShown = 10'000;
constexpr int64_t kEdgeItems = 3;
constexpr size_t kLineWidth = 100;
constexpr int64_t kGap = -1;

/// For each axis, the indices to show and the gaps between them.
std::vector<Dims> shown_indices(const Shape& shape) {
  const bool is_abridged = shape.element_count() > kMaxUnabridged;
  std::vector<Dims> shown(shape.rank());
  int64_t count = 1;
  for (int64_t axis = shape.rank() - 1; axis >= 0; --axis) {
    const int64_t size = shape.dim(axis);
    const int64_t items = is_abridged ? std::min(size, 2 * kEdgeItems) : size;
    if (count * items > kMaxShown) {
      shown[axis] = {0, kGap};
      continue;
    }
    count *= items;
    const Dims last = sequence(kEdgeItems, size - kEdgeItems);
    shown[axis] =
        items == size ? sequence(size) : joined(joined(sequence(kEdgeItems), {kGap}), last);
  }
  return shown;
}

class ArrayWriter {
 public:
  explicit ArrayWriter(const Literal& array)
      : array_(array), rank_(array.shape().rank()), shown_(shown_indices(array.shape())) {}

  std::string write() {
    // The first pass finds the widest element, to which the second pads them all.
    write_axis(0, 0);
    text_.clear();
    line_start_ = 0;
    write_axis(0, 0);
    return text_;
  }

 private:
  void write_axis(int64_t axis, int64_t position) {
    if (axis == rank_) return write_element(position);
    const int64_t size = array_.shape().dim(axis);
    text_ += '[';
    for (const int64_t index : shown_[axis]) {
      if (index != 0) write_separator(axis);
      if (index == kGap) {
        text_ += "...";
      } else {
        write_axis(axis + 1, position * size + index);
      }
    }
    text_ += ']';
  }

  void write_element(int64_t position) {
    const std::string element = element_to_string(array_, position);
    width_ = std::max(width_, element.size());
    text_.append(width_ - element.size(), ' ').append(element);
  }

  void write_separator(int64_t axis) {
    text_ += ',';
    const int64_t inner_axes = rank_ - 1 - axis;
    const size_t end_of_next = text_.size() - line_start_ + 1 + width_ + rank_;
    if (inner_axes == 0 && end_of_next < kLineWidth) {
      text_ += ' ';
      return;
    }
    text_.append(std::max<int64_t>(inner_axes, 1), '\n');
    line_start_ = text_.size();
    text_.append(axis + 1, ' ');
  }

  const Literal& array_;
  int64_t rank_;
  std::vector<Dims> shown_;
  size_t width_ = 0;
  std::string text_;
  size_t line_start_ = 0;
};

}  // namespace

std::string array_text(const Literal& array) {
  return array.shape().element_count() == 0 ? "[]" : ArrayWriter(array).write();
}

}  // namespace tenfold::cli
