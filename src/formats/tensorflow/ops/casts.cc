// Changes of element type.

#include <cmath>

#include "formats/tensorflow/ops/elementwise.h"
#include "ir/element_type.h"

namespace tenfold::tensorflow {
namespace {

using enum ElementType;

/// TensorFlow leaves numbers out of range to the processor. These are x86's results for 32 and 64
/// bits. For fewer, its result depends on the element's position, and ours saturates.
Expr float_to_integer(const Expr& x, ElementType type) {
  Expr saturated = convert(x, type);
  if (bit_width(type) < 32) return saturated;
  if (is_unsigned(type)) return select(x < 0, convert(convert(x, S64), type), saturated);
  const double limit = std::ldexp(1.0, bit_width(type) - 1);
  return select(widened(x) < limit, saturated, -limit);
}

/// Clears the bits of the significand that `type` has no room for.
Expr truncated(const Expr& x, ElementType type) {
  const int surplus = info(x.type()).mantissa_bits - info(real_type(type)).mantissa_bits;
  // TensorFlow rounds to bfloat16 from any type but float.
  if (surplus <= 0 || (type == BF16 && x.type() != F32)) return x;
  const Expr bits = bitcast_convert(x, unsigned_type(byte_width(x.type())));
  return select(is_nan(x), x, bitcast_convert(bits >> surplus << surplus, x.type()));
}

Expr cast_real(Expr x, ElementType type, bool truncates) {
  if (x.type() == type) return x;
  if (is_float(x.type()) && is_integer(type)) return float_to_integer(x, type);
  if (truncates && is_float(x.type()) && is_float(type)) x = truncated(x, type);
  // TensorFlow rounds twice on the way to these.
  if (type == F16 || type == BF16) x = convert(x, F32);
  return convert(x, type);
}

Results cast(const Operation& op) {
  const Expr x = op.input(0);
  const ElementType type = op.attr.type("DstT");
  const auto cast_part = [&](const Expr& part) {
    return cast_real(part, real_type(type), op.attr.flag("Truncate"));
  };
  if (!is_complex(x.type())) return convert(cast_part(x), type);
  if (!is_complex(type)) return cast_part(real(x));
  return make_complex(cast_part(real(x)), cast_part(imag(x)));
}

/// The real numbers that lie in the array's memory, as a vector.
Expr flat_parts(const Expr& x) {
  const int64_t count = x.shape().element_count();
  if (!is_complex(x.type())) return reshape(x, {count});
  const Expr column = reshape(x, {count, 1});
  return reshape(concatenate({real(column), imag(column)}, 1), {2 * count});
}

Dims bitcast_dims(const Shape& shape, ElementType type) {
  const int from = byte_width(shape.type());
  const int to = byte_width(type);
  Dims dims = shape.dims();
  if (from > to) dims.push_back(from / to);
  if (from < to) {
    require(!dims.empty() && dims.back() == to / from,
            "Cannot bitcast from {} to {}: the last size must be {}", shape.to_string(),
            tenfold::to_string(type), to / from);
    dims.pop_back();
  }
  return dims;
}

Results reinterpret(const Operation& op) {
  const Expr x = op.input(0);
  const ElementType type = op.attr.type("type");
  const Dims dims = bitcast_dims(x.shape(), type);
  if (!is_complex(x.type()) && !is_complex(type)) return bitcast_convert(x, type);

  Expr parts = flat_parts(x);
  const int64_t merged = byte_width(real_type(type)) / byte_width(parts.type());
  if (merged > 1) parts = reshape(parts, {parts.dims()[0] / merged, merged});
  parts = flat_parts(bitcast_convert(parts, real_type(type)));
  if (!is_complex(type)) return reshape(parts, dims);
  const int64_t count = parts.dims()[0] / 2;
  const Expr pairs = reshape(parts, {count, 2});
  return reshape(make_complex(slice(pairs, {0, 0}, {count, 1}), slice(pairs, {0, 1}, {count, 2})),
                 dims);
}

constexpr OpRow kCastOps[] = {
    {"Bitcast", reinterpret},
    {"Cast", cast},
};

}  // namespace

OpRows cast_ops() {
  return kCastOps;
}

}  // namespace tenfold::tensorflow
