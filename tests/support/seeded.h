#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "ir/element_type.h"
#include "ir/elements.h"
#include "support/function_ref.h"
#include "support/split_mix.h"
#include "tenfold/program.h"

namespace tenfold::test {

/// Makes inputs that depend on the seed alone, on every platform. Any shape will do, tuples too,
/// and the two parts of a complex number are drawn apart.
class SeededInputs {
 public:
  explicit SeededInputs(uint64_t seed = 0) : random_(seed) {}

  /// Spread evenly from `low` to `high`. Integer types round down.
  Literal uniform(const Shape& shape, double low, double high) {
    return generate(shape, [&](ElementType type) { return encode(type, next_real(low, high)); });
  }

  /// Whole numbers from `low` to `high`, both included. Sums of small ones are exact in any order.
  Literal integers(const Shape& shape, int64_t low, int64_t high) {
    return generate(shape, [&](ElementType type) {
      const int64_t value = low + static_cast<int64_t>(random_.bits() % (high - low + 1));
      return encode(type, static_cast<double>(value));
    });
  }

  /// Any bit pattern, so floats of every magnitude, subnormal numbers and NaN among them.
  Literal bits(const Shape& shape) {
    return generate(shape,
                    [&](ElementType type) { return random_.bits() >> (64 - info(type).bits); });
  }

  /// Square matrices with a real, dominant diagonal. Either triangle is well conditioned, and
  /// positive definite when it is mirrored.
  Literal dominant_diagonal(const Shape& shape) {
    Literal matrices = uniform(shape, -1, 1);
    const int64_t size = shape.dims().back();
    for (int64_t row = 0; row * size < shape.element_count(); ++row) {
      const int64_t diagonal = row * size + row % size;
      const double value = next_real(2, 3) * static_cast<double>(size);
      set_element_bits(matrices, diagonal, encode(real_type(shape.type()), value));
      if (is_complex(shape.type())) set_element_bits(matrices, diagonal, 0, 1);
    }
    return matrices;
  }

  /// A literal for each parameter.
  std::vector<Literal> arguments(const Program& program, double low = -4, double high = 4) {
    std::vector<Literal> literals;
    for (const Shape& shape : program.parameter_shapes)
      literals.push_back(uniform(shape, low, high));
    return literals;
  }

 private:
  double next_real(double low, double high) { return low + (high - low) * random_.fraction(); }

  /// Integers wrap, and a pred is the lowest bit.
  static uint64_t encode(ElementType type, double value) {
    if (is_float(type)) return encode_float(type, value);
    const auto integer = static_cast<uint64_t>(static_cast<int64_t>(std::floor(value)));
    return integer & (~uint64_t{0} >> (64 - info(type).bits));
  }

  static Literal generate(const Shape& shape, FunctionRef<uint64_t(ElementType)> draw) {
    std::vector<Literal> leaves;
    for (const Shape& leaf : shape.leaves()) {
      Literal& array = leaves.emplace_back(leaf);
      const ElementType part = real_type(leaf.type());
      for (int64_t position = 0; position < leaf.element_count(); ++position) {
        set_element_bits(array, position, draw(part));
        if (is_complex(leaf.type())) set_element_bits(array, position, draw(part), 1);
      }
    }
    return Literal::from_leaves(shape, leaves);
  }

  SplitMix64 random_;
};

}  // namespace tenfold::test
