#include "programs/values.h"

#include <cmath>

#include "cpu/tuning.h"
#include "ir/fusion.h"
#include "plan/target.h"
#include "plan/tuning.h"
#include "support/numbers.h"
#include "support/seeded.h"

namespace tenfold::fuzz {
namespace {

using enum ElementType;
constexpr int64_t kThresholds[] = {plan::tuning::kGemmRows,
                                   cpu::tuning::kLargestRadix,
                                   16,
                                   24,
                                   32,
                                   48,
                                   kTinyElements,
                                   96,
                                   plan::tuning::kSequentialTerms,
                                   cpu::tuning::kPanelDepth,
                                   plan::tuning::kUnrolledTerms,
                                   2 * cpu::tuning::kPanelDepth,
                                   512,
                                   1024,
                                   cpu::tuning::kScannedLines,
                                   cpu::tuning::kWideDigitKeys,
                                   8192,
                                   plan::Target().first_cache_bytes / 4,
                                   16'384,
                                   plan::tuning::kGemmTerms,
                                   plan::tuning::kGemmTileElements,
                                   131'072,
                                   plan::tuning::kFreeTileElements,
                                   plan::tuning::kFusedPadBytes / 4};

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
/// The first ones keep an array's bound.
constexpr double kSpecials[] = {
    0, 1, -1, 2,  -0.0, kInfinity, -kInfinity, kNan,   3,    0.5,           -0.25, 0.1,
    7, 8, 31, 32, 64,   255,       1e-40,      1e-310, 3e38, -2147483648.0, 1e19};
constexpr size_t kSmallSpecials = 9;

void sprinkle(Literal& array, uint64_t seed, size_t special_count) {
  SplitMix64 random(seed);
  const int64_t count = array.shape().element_count();
  // Few enough that most sums stay finite.
  for (int64_t left = std::min<int64_t>(count, 6); left > 0; --left) {
    const auto position = static_cast<int64_t>(random.bits() % count);
    const int part = is_complex(array.shape().type()) ? static_cast<int>(random.bits() % 2) : 0;
    set_element_from_double(array, position, kSpecials[random.bits() % special_count], part);
  }
}

}  // namespace

double exact_limit(ElementType type) {
  const TypeInfo& part = info(real_type(type));
  if (!is_float(part.type)) return kWild;
  return part.bytes == 1 ? 0 : std::ldexp(1.0, std::min(part.mantissa_bits, 23) + 1);
}

ElementType any_type(Choices& choose) {
  if (!choose.one_in(6)) return summable_type(choose);
  return array_types()[choose.below(std::ssize(array_types()))].type;
}

ElementType summable_type(Choices& choose) {
  if (!choose.one_in(2)) return choose.among({F32, S32, F32, F64});
  return choose.among({S8, U8, S16, U16, U32, S64, U64, F16, BF16, C64, C128, Pred});
}

ElementType index_type(Choices& choose) {
  return choose.among({S32, S32, S32, S64, U32, U8, S8, U64, S16});
}

int64_t any_size(Choices& choose, int64_t most) {
  if (most <= 9 || !choose.one_in(most > 1000 ? 2 : 3))
    return choose.between(1, std::min<int64_t>(most, 9));
  if (choose.one_in(4)) return choose.between(1, most);
  const auto count = std::ranges::count_if(kThresholds, [&](int64_t size) { return size < most; });
  return kThresholds[choose.below(count)] + choose.between(-1, 1);
}

Dims any_dims(Choices& choose, int64_t most) {
  return any_dims(
      choose, most,
      choose.one_in(12) ? choose.between(4, 8) : choose.among({0, 1, 1, 2, 2, 2, 2, 3, 3, 4}));
}

Dims any_dims(Choices& choose, int64_t most, int64_t rank) {
  Dims dims;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const int64_t room = std::max<int64_t>(most / product(dims), 1);
    // A large budget is there to be used.
    const bool fills = axis == rank - 1 && most > 10'000 && choose.one_in(2);
    dims.push_back(fills ? room : any_size(choose, rank > 4 ? std::min<int64_t>(room, 4) : room));
  }
  if (rank > 0 && choose.one_in(40)) dims[choose.below(rank)] = 0;
  return pick(dims, any_permutation(choose, rank));
}

int64_t extent_of(const Dims& dims) {
  int64_t extent = 1;
  for (const int64_t size : dims) extent *= std::max<int64_t>(size, 1);
  return extent;
}

Dims any_permutation(Choices& choose, int64_t rank) {
  Dims order = sequence(rank);
  for (int64_t i = 0; i < rank; ++i) std::swap(order[i], order[i + choose.below(rank - i)]);
  return order;
}

Dims any_axes(Choices& choose, int64_t rank) {
  Dims axes;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (choose.one_in(2)) axes.push_back(axis);
  }
  return axes;
}

Contents any_contents(Choices& choose, const Shape& shape) {
  constexpr int64_t kSeeds = 1000;
  const int64_t kind = choose.below(8);
  const uint64_t seed = choose.below(kSeeds);
  test::SeededInputs seeded(seed);
  if (kind == 7) return {seeded.bits(shape), kWild};
  const bool is_whole = kind < 4;
  const int64_t reach = kind == 3 ? 40 : 3;
  Literal array = is_whole ? seeded.integers(shape, -reach, reach) : seeded.uniform(shape, -4, 4);
  if (kind == 2) sprinkle(array, seed, kSmallSpecials);
  if (kind >= 5) sprinkle(array, seed, std::size(kSpecials));
  return {array, is_whole ? static_cast<double>(reach) : kWild};
}

Contents special_scalar(Choices& choose, ElementType type) {
  const size_t index = choose.below(choose.one_in(2) ? std::ssize(kSpecials) : kSmallSpecials);
  return {Literal::full(Shape::scalar(type), kSpecials[index]), index < kSmallSpecials ? 3 : kWild};
}

}  // namespace tenfold::fuzz
