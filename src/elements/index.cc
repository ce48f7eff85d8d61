#include "elements/index.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "support/numbers.h"

namespace tenfold::elements {
namespace {

using kernel::Scalar;

/// Bounds saturate here, so that summing two of them cannot overflow.
constexpr int64_t kHuge = std::numeric_limits<int64_t>::max() / 2;

int64_t saturated(__int128 number) {
  return static_cast<int64_t>(std::clamp<__int128>(number, -kHuge, kHuge));
}

Index::Bounds scaled(Index::Bounds bounds, int64_t factor) {
  const int64_t a = saturated(static_cast<__int128>(bounds.low) * factor);
  const int64_t b = saturated(static_cast<__int128>(bounds.high) * factor);
  return {std::min(a, b), std::max(a, b)};
}

Index::Bounds sum(Index::Bounds a, Index::Bounds b) {
  return {saturated(static_cast<__int128>(a.low) + b.low),
          saturated(static_cast<__int128>(a.high) + b.high)};
}

/// Terms from outer loops come first, so that their partial sums are loop-invariant and hoisted.
bool comes_before(const Index::Term& a, const Index::Term& b) {
  const kernel::Instruction* x = a.value.instruction();
  const kernel::Instruction* y = b.value.instruction();
  return std::pair(x->depth, x->id) < std::pair(y->depth, y->id);
}

int64_t largest_of(kernel::Type type) {
  const int value_bits = type.is_signed() ? type.bits() - 1 : type.bits();
  return value_bits >= 63 ? std::numeric_limits<int64_t>::max() : (int64_t{1} << value_bits) - 1;
}

}  // namespace

Index Index::of(kernel::Value value, int64_t low, int64_t high) {
  if (low == high) return low;
  if (const std::optional<int64_t> known = value.integer_constant()) return *known;
  Index index;
  index.bounds_ = {low, high};
  index.terms_.push_back({value, 1, index.bounds_});
  return index;
}

Index Index::lane_numbers(int count) {
  Index index;
  index.lane_step_ = count > 1 ? 1 : 0;
  index.stepped_lanes_ = count;
  index.bounds_ = {0, count - 1};
  return index;
}

Index Index::clamped(kernel::Value value, int64_t high) {
  if (value.type().is_signed()) value = max(value, 0);
  const int64_t largest = largest_of(value.type());
  if (high < largest) value = min(value, high);
  return of(value, 0, std::min(high, largest));
}

int Index::lanes() const {
  int count = stepped_lanes_;
  for (const Term& term : terms_) count = std::max(count, term.value.lanes());
  return count;
}

Index::Bounds Index::bounds_of_parts() const {
  Bounds bounds = sum({constant_, constant_}, scaled({0, stepped_lanes_ - 1}, lane_step_));
  for (const Term& term : terms_) bounds = sum(bounds, scaled(term.bounds, term.factor));
  return bounds;
}

void Index::narrow(Bounds bounds) {
  bounds_ = {std::max(bounds_.low, bounds.low), std::min(bounds_.high, bounds.high)};
}

Index Index::lane(int number) const {
  Index result(constant_ + lane_step_ * number);
  for (const Term& term : terms_) {
    result =
        result + of(extract(term.value, number), term.bounds.low, term.bounds.high) * term.factor;
  }
  result.narrow(bounds_);
  return result;
}

Index Index::uniform_part() const {
  if (lanes() == 1) return *this;
  Index result(constant_);
  for (const Term& term : terms_) {
    if (term.value.lanes() == 1) result.terms_.push_back(term);
  }
  result.bounds_ = result.bounds_of_parts();
  return result;
}

Index Index::varying_part() const {
  return *this - uniform_part();
}

Index operator+(const Index& a, const Index& b) {
  Index result = a;
  result.constant_ += b.constant_;
  result.lane_step_ += b.lane_step_;
  result.stepped_lanes_ = result.lane_step_ == 0 ? 1 : std::max(a.stepped_lanes_, b.stepped_lanes_);
  for (const Index::Term& term : b.terms_) {
    std::vector<Index::Term>& terms = result.terms_;
    const auto same = std::ranges::find_if(
        terms, [&](const Index::Term& other) { return other.value.is(term.value); });
    if (same == terms.end()) {
      terms.insert(std::ranges::upper_bound(terms, term, comes_before), term);
    } else {
      same->factor += term.factor;
      if (same->factor == 0) terms.erase(same);
    }
  }
  result.bounds_ = result.bounds_of_parts();
  result.narrow(sum(a.bounds_, b.bounds_));
  return result;
}

Index operator*(const Index& a, int64_t factor) {
  if (factor == 0 || (a.is_static() && a.lane_step_ == 0)) return a.constant_ * factor;
  Index result = a;
  result.constant_ *= factor;
  result.lane_step_ *= factor;
  for (Index::Term& term : result.terms_) term.factor *= factor;
  result.bounds_ = scaled(a.bounds_, factor);
  return result;
}

// Splits x into divisor * whole + rest, and emits a division only for a rest that needs one.
Index Index::quotient(kernel::Builder& builder, int64_t divisor) const {
  if (floor_div(low(), divisor) == floor_div(high(), divisor)) return floor_div(low(), divisor);
  Index whole;
  for (const Term& term : terms_) {
    if (term.factor % divisor != 0) continue;
    whole = whole + of(term.value, term.bounds.low, term.bounds.high) * (term.factor / divisor);
  }
  if (lane_step_ % divisor == 0)
    whole = whole + lane_numbers(stepped_lanes_) * (lane_step_ / divisor);
  whole = whole + floor_div((*this - whole * divisor).low(), divisor);
  Index rest = *this - whole * divisor;
  if (rest.high() < divisor) return whole;

  // The lanes share one quotient if they cannot straddle a multiple of the divisor: with 4 lanes,
  // (4 * i + lane) / 8 is the scalar 4 * i / 8.
  int64_t step = divisor;
  for (const Term& term : rest.terms_) step = std::gcd(step, term.factor);
  const Index lanes = lane_numbers(rest.stepped_lanes_) * rest.lane_step_ + rest.constant_;
  if (floor_div(lanes.low(), step) == floor_div(lanes.high(), step)) {
    const Bounds bounds = {0, rest.high()};
    rest = rest - lanes + floor_div(lanes.low(), step) * step;
    rest.narrow(bounds);
  }
  const kernel::Value dividend = rest.emit(builder);
  const kernel::Value divided = convert(dividend, dividend.type().as_unsigned().scalar) / divisor;
  return whole + of(divided, 0, rest.high() / divisor);
}

std::pair<Index, Index> divide(kernel::Builder& builder, const Index& x, int64_t divisor) {
  // Remainders of remainders have terms that mostly cancel, and whose factors would overflow.
  const int64_t limit = std::max<int64_t>(x.high() - x.low(), 1 << 16);
  if (std::ranges::any_of(x.terms_,
                          [&](const Index::Term& term) { return std::abs(term.factor) > limit; })) {
    return divide(builder, Index::of(x.emit(builder), x.low(), x.high()), divisor);
  }
  Index quotient = x.quotient(builder, divisor);
  quotient.narrow({floor_div(x.low(), divisor), floor_div(x.high(), divisor)});
  Index remainder = x - quotient * divisor;
  remainder.narrow({0, divisor - 1});
  return {std::move(quotient), std::move(remainder)};
}

kernel::Value Index::emit(kernel::Builder& builder, Scalar type) const {
  kernel::Value total = builder.constant(type, 0);
  for (const Term& term : terms_) total = total + convert(term.value, type) * term.factor;
  if (lane_step_ == 0) return total + constant_;
  kernel::Values steps;
  for (int lane = 0; lane < stepped_lanes_; ++lane) {
    steps.push_back(builder.constant(type, constant_ + lane * lane_step_));
  }
  return total + pack(steps);
}

kernel::Value Index::emit(kernel::Builder& builder) const {
  constexpr int64_t kLimit = std::numeric_limits<int32_t>::max();
  return emit(builder, lanes() > 1 && is_within(-kLimit, kLimit) ? Scalar::S32 : Scalar::S64);
}

kernel::Value Index::emit_is_within(kernel::Builder& builder, int64_t low, int64_t high) const {
  if (this->high() < low || this->low() > high) return builder.constant(Scalar::Bool, 0);
  kernel::Value inside = builder.constant(Scalar::Bool, 1);
  if (this->low() < low) inside = inside & (emit(builder) >= low);
  if (this->high() > high) inside = inside & (emit(builder) <= high);
  return inside;
}

bool Index::operator==(const Index& other) const {
  const auto same = [](const Term& a, const Term& b) {
    return a.value.is(b.value) && a.factor == b.factor;
  };
  return constant_ == other.constant_ && lane_step_ == other.lane_step_ &&
         stepped_lanes_ == other.stepped_lanes_ && std::ranges::equal(terms_, other.terms_, same);
}

size_t Index::hash() const {
  size_t hash = hash_combine(constant_, lane_step_ + 1);
  for (const Term& term : terms_) {
    hash = hash_combine(hash_combine(hash, term.value.instruction()->id), term.factor);
  }
  return hash;
}

Index clamp(kernel::Builder& builder, const Index& x, int64_t low, int64_t high) {
  if (x.is_within(low, high)) return x;
  if (x.high() <= low) return low;
  if (x.low() >= high) return high;
  kernel::Value value = x.emit(builder);
  if (x.low() < low) value = max(value, low);
  if (x.high() > high) value = min(value, high);
  return Index::of(value, std::max(x.low(), low), std::min(x.high(), high));
}

int lanes_of(const Point& point) {
  int lanes = 1;
  for (const Index& index : point) lanes = std::max(lanes, index.lanes());
  return lanes;
}

Point lane_of(const Point& point, int number) {
  Point result;
  for (const Index& index : point) result.push_back(index.lane(number));
  return result;
}

Index flatten(std::span<const Index> point, std::span<const int64_t> strides) {
  Index position;
  for (size_t axis = 0; axis < point.size(); ++axis)
    position = position + point[axis] * strides[axis];
  return position;
}

Point unflatten(kernel::Builder& builder, Index position, std::span<const int64_t> dims) {
  Point point(dims.size());
  const auto first_long = std::ranges::find_if(dims, [](int64_t dim) { return dim > 1; });
  const int64_t outermost = first_long - dims.begin();
  for (int64_t axis = std::ssize(dims) - 1; axis > outermost; --axis) {
    if (dims[axis] > 1) std::tie(position, point[axis]) = divide(builder, position, dims[axis]);
  }
  if (first_long != dims.end()) point[outermost] = std::move(position);
  return point;
}

Box Box::along(std::span<const int64_t> axes) const {
  return {pick(start, axes), pick(dims, axes)};
}

}  // namespace tenfold::elements
