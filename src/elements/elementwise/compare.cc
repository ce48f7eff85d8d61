#include "elements/elementwise/families.h"
#include "support/fail.h"

namespace tenfold::elements {
namespace {

kernel::Value ordered(kernel::Value x) {
  return x.type().scalar == kernel::Scalar::Bool ? convert(x, kernel::Scalar::U8) : x;
}

kernel::Value compare_reals(Comparison direction, kernel::Value a, kernel::Value b) {
  switch (direction) {
    case Comparison::Eq: return equal(a, b);
    case Comparison::Ne: return not_equal(a, b);
    case Comparison::Lt: return ordered(a) < ordered(b);
    case Comparison::Le: return ordered(a) <= ordered(b);
    case Comparison::Gt: return ordered(a) > ordered(b);
    case Comparison::Ge: return ordered(a) >= ordered(b);
  }
  TENFOLD_UNREACHABLE();
}

}  // namespace

kernel::Value compare(Comparison direction, const Element& a, const Element& b) {
  const kernel::Value by_real_parts = compare_reals(direction, a.re, b.re);
  if (!a.is_complex()) return by_real_parts;
  return kernel::select(equal(a.re, b.re), compare_reals(direction, a.im, b.im), by_real_parts);
}

}  // namespace tenfold::elements
