#include <cmath>

#include "ir/element_type.h"
#include "ir/elements.h"
#include "support/fail.h"
#include "support/join.h"
#include "tenfold/accuracy.h"

namespace tenfold::accuracy {
namespace {

/// Such as "1.5 [0x3fc00000]".
std::string digits_and_bits(const Literal& scalar) {
  const ElementType type = scalar.shape().type();
  const int digits = 2 * byte_width(real_type(type));
  std::string bits = text("0x{:0{}x}", element_bits(scalar, 0), digits);
  if (is_complex(type)) bits += text(" 0x{:0{}x}", element_bits(scalar, 0, 1), digits);
  return text("{} [{}]", element_to_string(scalar, 0), bits);
}

std::string digits_and_bits(const std::vector<Literal>& scalars) {
  return join_text(scalars, ", ", [](const Literal& scalar) { return digits_and_bits(scalar); });
}

}  // namespace

std::string Sample::to_string() const {
  std::string lines = text("input {}: {}\n", index, digits_and_bits(operands));
  lines += text("  expected {}\n", digits_and_bits(expected));
  for (const Substitute& substitute : substitutes) {
    lines += text("  or       {}, as for {}\n", digits_and_bits(substitute.expected),
                  digits_and_bits(substitute.operands));
  }
  const std::string error =
      std::isinf(ulps) ? "a wrong special value" : text("{:.6g} ULP off", ulps);
  return lines + text("  actual   {}, {}\n", digits_and_bits(actual), error);
}

}  // namespace tenfold::accuracy
