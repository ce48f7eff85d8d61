#include "cpu/emit/flat_array.h"

#include <utility>

#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold::cpu {
namespace {

/// Large arrays get an odd number of cache lines more, so that those which are walked in step do
/// not compete for the same sets of the cache.
int64_t staggered_bytes(int64_t bytes) {
  constexpr int64_t kLineBytes = 64;
  constexpr int64_t kPageBytes = 4096;
  constexpr int64_t kExtraLines = 17;
  return round_up(bytes, kLineBytes) + (bytes >= kPageBytes ? kExtraLines * kLineBytes : 0);
}

}  // namespace

FlatArray::FlatArray(const Job& job, ElementType type, int64_t count) {
  const Shape part(real_type(type), {count});
  re_ = Storage::in(job.scratch(staggered_bytes(part.byte_size())), part);
  if (is_complex(type)) im_ = Storage::in(job.scratch(staggered_bytes(part.byte_size())), part);
}

FlatArray::FlatArray(ElementType type, int64_t count, kernel::Value re, kernel::Value im)
    : re_(Storage::at(re, Shape(real_type(type), {count}))),
      im_(Storage::at(im, Shape(real_type(type), {count}))) {}

Element FlatArray::read(const Index& position) const {
  kernel::Builder& builder = re_.pointer.builder();
  Element element = re_.read(builder, {position});
  if (im_.in_memory()) element.im = im_.read(builder, {position}).re;
  return element;
}

void FlatArray::write(const Index& position, const Element& element) const {
  kernel::Builder& builder = re_.pointer.builder();
  Storage(re_).write(builder, {position}, {element.re});
  if (im_.in_memory()) Storage(im_).write(builder, {position}, {element.im});
}

FlatArray FlatArray::with_parts_swapped() const {
  FlatArray swapped = *this;
  std::swap(swapped.re_, swapped.im_);
  return swapped;
}

Element element_of(kernel::Builder& builder, ElementType type, double number, int lanes) {
  const kernel::Type part(held_as(type), lanes);
  return {builder.constant(part, number),
          is_complex(type) ? builder.constant(part, 0) : kernel::Value()};
}

}  // namespace tenfold::cpu
