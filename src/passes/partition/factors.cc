#include "passes/partition/factors.h"

#include <algorithm>
#include <utility>

#include "support/numbers.h"

namespace tenfold::passes::partition {

bool Assignment::add(int64_t factor, int64_t digit) {
  const Factor& loop = rule_->factors[factor];
  const int64_t tiles = mesh_->size(digits_[factor]) * mesh_->size(digit);
  const auto has_it = [&](const Digits& digits) { return contains(digits, digit); };
  if (loop.size == 0 || loop.size % tiles != 0 || tiles > loop.most_tiles ||
      std::ranges::any_of(digits_, has_it)) {
    return false;
  }
  digits_[factor].push_back(digit);
  return true;
}

bool Assignment::is_used_up(int64_t factor) const {
  return mesh_->size(digits_[factor]) == rule_->factors[factor].size;
}

void Assignment::adopt(size_t array, const Sharding& sharding, Factor::Kind kind) {
  for (size_t axis = 0; axis < sharding.axes.size(); ++axis) {
    const Digits& given = sharding.axes[axis];
    auto next = given.begin();
    for (const int64_t factor : rule_->arrays[array][axis]) {
      if (!starts_with(Digits(next, given.end()), digits_[factor])) break;
      next += std::ssize(digits_[factor]);
      while (rule_->factors[factor].kind == kind && next != given.end() && add(factor, *next))
        ++next;
      if (!is_used_up(factor)) break;
    }
  }
}

void Assignment::place(size_t array, const Digits& digits) {
  for (const int64_t digit : digits) {
    for (const Dims& axis : rule_->arrays[array]) {
      if (!axis.empty() && rule_->factors[axis[0]].kind == Factor::Kind::Parallel)
        add(axis[0], digit);
    }
  }
}

void Assignment::drop_gaps() {
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const std::vector<Dims>& array : rule_->arrays) {
      for (const Dims& axis : array) {
        bool has_gap = false;
        for (const int64_t factor : axis) {
          if (has_gap && !std::exchange(digits_[factor], {}).empty()) has_changed = true;
          has_gap = has_gap || !is_used_up(factor);
        }
      }
    }
  }
}

Sharding Assignment::sharding(size_t array) const {
  Sharding sharding;
  for (const Dims& axis : rule_->arrays[array]) {
    Digits& digits = sharding.axes.emplace_back();
    for (const int64_t factor : axis) digits = joined(std::move(digits), digits_[factor]);
  }
  return sharding;
}

Digits Assignment::reduced() const {
  Digits digits;
  for (size_t factor = 0; factor < digits_.size(); ++factor) {
    if (rule_->factors[factor].kind == Factor::Kind::Reduced)
      digits = joined(std::move(digits), digits_[factor]);
  }
  std::ranges::sort(digits);
  return digits;
}

double Assignment::work() const {
  double trips = 1;
  for (size_t factor = 0; factor < digits_.size(); ++factor) {
    const int64_t own = rule_->factors[factor].size / mesh_->size(digits_[factor]);
    trips *= static_cast<double>(own);
  }
  return trips;
}

}  // namespace tenfold::passes::partition
