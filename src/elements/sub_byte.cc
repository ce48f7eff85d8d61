#include "elements/sub_byte.h"

#include "ir/element_type.h"

namespace tenfold::elements {

kernel::Value from_low_bits(kernel::Value byte, ElementType type) {
  if (!is_sub_byte(type)) return byte;
  const int unused = 8 - info(type).bits;
  return is_signed(type) ? (byte << unused) >> unused : to_low_bits(byte, type);
}

kernel::Value to_low_bits(kernel::Value x, ElementType type) {
  return is_sub_byte(type) ? x & ((1 << info(type).bits) - 1) : x;
}

}  // namespace tenfold::elements
