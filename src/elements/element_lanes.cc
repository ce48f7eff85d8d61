#include "elements/element_lanes.h"

#include <algorithm>

namespace tenfold::elements {

int lanes_of(const Element& element) {
  return std::max(element.re.lanes(), element.is_complex() ? element.im.lanes() : 1);
}

Element splat(const Element& element, int lanes) {
  return element.map([&](kernel::Value part) { return splat(part, lanes); });
}

Element extract(const Element& element, int lane) {
  return element.map([&](kernel::Value part) { return extract(part, lane); });
}

Element pack(std::span<const Element> scalars) {
  const auto pack_part = [&](kernel::Value Element::* part) {
    kernel::Values lanes;
    for (const Element& scalar : scalars) lanes.push_back(scalar.*part);
    const bool is_uniform =
        std::ranges::all_of(lanes, [&](kernel::Value lane) { return lane.is(lanes[0]); });
    return is_uniform ? lanes[0] : kernel::pack(lanes);
  };
  return {pack_part(&Element::re), pack_part(&Element::im)};
}

ElementVariable::ElementVariable(const Element& initial)
    : re_(initial.re), is_complex_(initial.is_complex()) {
  if (is_complex_) im_ = kernel::Variable(initial.im);
}

Element ElementVariable::get() const {
  return {re_.get(), is_complex_ ? im_.get() : kernel::Value()};
}

void ElementVariable::set(const Element& element) const {
  re_.set(element.re);
  if (is_complex_) im_.set(element.im);
}

}  // namespace tenfold::elements
