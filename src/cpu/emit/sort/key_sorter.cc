#include "cpu/emit/sort/key_sorter.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "cpu/emit/lines.h"
#include "cpu/tuning.h"
#include "ir/element_type.h"
#include "math/conversion.h"
#include "support/numbers.h"

namespace tenfold::cpu {
namespace {

using kernel::Scalar;

/// Ranks are counted for this many vectors of keys at once.
constexpr int kRankedVectors = 2;

Index position_field(const Index& record) {
  return record * 2;
}

Index key_field(const Index& record) {
  return record * 2 + 1;
}

Index both_fields(const Index& record) {
  return record * 2 + Index::lane_numbers(2);
}

/// Steps a counter in memory, and gives what it held before.
kernel::Value take_next(const FlatArray& counters, const Index& position) {
  const kernel::Value before = counters.read(position).re;
  counters.write(position, {before + 1});
  return before;
}

kernel::Values read_each(const FlatArray& array, std::span<const Index> positions) {
  kernel::Values values;
  for (const Index& position : positions) values.push_back(array.read(position).re);
  return values;
}

Index digit_of(kernel::Value key, kernel::Operand shift, int64_t values) {
  return Index::of((convert(key, key.type().as_unsigned().scalar) >> shift) & (values - 1), 0,
                   values - 1);
}

}  // namespace

int KeyOrder::bits() const {
  return 8 * byte_width(type);
}

ElementType KeyOrder::key_type() const {
  return bits() <= 32 ? ElementType::S32 : ElementType::S64;
}

Element KeyOrder::key(const Element& element) const {
  const kernel::Value x = type == ElementType::Pred ? convert(element.re, Scalar::U8) : element.re;
  const uint64_t sign_bit = uint64_t{1} << (bits() - 1);
  kernel::Value key = bitcast(x, x.type().as_signed().scalar);
  if (is_unsigned(type)) key = key ^ sign_bit;
  if (is_float(type)) {
    const FloatFormat format = info(type).float_format();
    key = math::total_order_key(x, format);
    // Negative numbers count down from -1, or from 0 if the two zeros are to tie.
    if (!is_total && format.has_negative_zero()) key = key - (key >> (bits() - 1));
  }
  return {convert(is_descending ? ~key : key, held_as(key_type()))};
}

Element KeyOrder::element(const Element& key) const {
  // Flipping the bits that made an ascending key flips them back.
  const KeyOrder ascending{type, false, is_total};
  const kernel::Value bits = bitcast(is_descending ? ~key.re : key.re, held_as(type));
  return {bitcast(ascending.key({bits}).re, held_as(type))};
}

KeySorter::KeySorter(const Job& job, const KeyOrder& order, int64_t capacity)
    : job_(job),
      builder_(job.builder()),
      order_(order),
      capacity_(capacity),
      lanes_(lanes_for(builder_, byte_width(order.key_type()))),
      word_(2 * capacity <= std::numeric_limits<int32_t>::max() ? order.key_type()
                                                                : ElementType::S64),
      keys_(job, order.key_type(), round_up(capacity, int64_t{kRankedVectors} * lanes_)),
      records_(job, word_, 4 * capacity) {}

void KeySorter::sort(const Index& count) {
  sorted_run_ = 0;
  if (count.high() <= tuning::kRankedKeys) return sort_by_ranks(count);
  if (count.low() > tuning::kRankedKeys) {
    sorted_run_ = sort_by_digits(count);
    return;
  }
  const kernel::Value number = count.emit(builder_);
  const kernel::Variable run(builder_.index(0));
  builder_.if_else(
      number <= tuning::kRankedKeys,
      [&] { sort_by_ranks(Index::of(number, count.low(), tuning::kRankedKeys)); },
      [&] { run.set(sort_by_digits(count).emit(builder_)); });
  sorted_run_ = Index::of(run.get(), 0, capacity_);
}

Index KeySorter::position(const Index& rank) const {
  return Index::of(records_.read(position_field(sorted_run_ + rank)).re, 0, capacity_ - 1);
}

// A rank sort, which counts the keys that belong before each key. It is quadratic, but all in
// vectors and without a branch that depends on the keys.
void KeySorter::sort_by_ranks(const Index& count) {
  const int most = static_cast<int>(count.high());
  const int lanes = std::min<int>(kRankedVectors * lanes_, std::bit_ceil<unsigned>(most));
  const FlatArray ranks(job_, order_.key_type(), round_up(most, lanes));
  for_each_index(builder_, 0, divide(builder_, count + (lanes - 1), lanes).first,
                 [&](const Index& block) {
                   const Index first = block * lanes;
                   ranks.write(first + Index::lane_numbers(lanes), {ranks_of(first, lanes, count)});
                 });
  for_each_batch(builder_, count, [&](std::span<const Index> batch) {
    const kernel::Values slots = read_each(ranks, batch);
    for (size_t i = 0; i < batch.size(); ++i) {
      records_.write(position_field(Index::of(slots[i], 0, most - 1)),
                     {batch[i].emit(builder_, held_as(word_))});
    }
  });
}

// A key moves back past each larger key before it, and forward past each smaller one after it.
kernel::Value KeySorter::ranks_of(const Index& first, int lanes, const Index& count) const {
  const Index own_positions = first + Index::lane_numbers(lanes);
  const kernel::Value own = keys_.read(own_positions).re;
  const Scalar type = own.type().scalar;
  const kernel::Variable rank(own_positions.emit(builder_, type));
  for_each_index(builder_, 0, first, [&](const Index& i) {
    rank.set(rank.get() - convert(own < keys_.read(i).re, type));
  });
  for_each_index(builder_, first, smaller_of(builder_, first + lanes, count), [&](const Index& i) {
    // All ones in the lanes whose key comes after key i. There it reverses the comparison and
    // negates the step, so one loop serves earlier and later keys.
    const kernel::Value flip = (i - own_positions).emit(builder_, type) >> (own.type().bits() - 1);
    const kernel::Value step = convert((keys_.read(i).re ^ flip) < (own ^ flip), type);
    rank.set(rank.get() + ((step ^ flip) - flip));
  });
  for_each_index(builder_, first + lanes, count, [&](const Index& i) {
    rank.set(rank.get() + convert(keys_.read(i).re < own, type));
  });
  return rank.get();
}

// Builds the histograms of all digits in one pass. Also writes the first run of records, with the
// keys biased to be unsigned.
void KeySorter::count_digits(const Index& count, Digits digits, const FlatArray& counts) {
  for_each_vector(builder_, digits.count * digits.values(), lanes_,
                  [&](const Index& i) { counts.write(i, element_of(builder_, word_, 0)); });
  for_each_batch(builder_, count, [&](std::span<const Index> batch) {
    const kernel::Values keys = read_each(keys_, batch);
    for (size_t i = 0; i < batch.size(); ++i) {
      const kernel::Value key =
          convert(keys[i], held_as(word_)) + (uint64_t{1} << (order_.bits() - 1));
      records_.write(position_field(batch[i]), {batch[i].emit(builder_, held_as(word_))});
      records_.write(key_field(batch[i]), {key});
      for (int place = 0; place < digits.count; ++place) {
        const Index digit = digit_of(key, place * digits.bits, digits.values());
        take_next(counts, digit + place * digits.values());
      }
    }
  });
}

// Moves each record to the slot that its counter names.
void KeySorter::distribute(const Index& from, const Index& count, const FlatArray& counters,
                           FunctionRef<Index(const Index&)> counter_of) {
  for_each_batch(builder_, count, [&](std::span<const Index> batch) {
    Elements records;
    std::vector<Index> slots;
    for (const Index& i : batch) {
      records.push_back(records_.read(both_fields(from + i)));
      slots.push_back(counter_of(from + i));
    }
    for (Index& slot : slots) slot = Index::of(take_next(counters, slot), 0, 2 * capacity_ - 1);
    for (size_t i = 0; i < batch.size(); ++i) records_.write(both_fields(slots[i]), records[i]);
  });
}

// An LSD radix sort, back and forth between the two runs. It skips a digit that all keys share.
Index KeySorter::sort_by_digits(const Index& count) {
  const bool is_wide = order_.bits() >= 32 && count.low() >= tuning::kWideDigitKeys;
  const int bits = is_wide ? tuning::kWideDigitBits : tuning::kNarrowDigitBits;
  const Digits digits{bits, static_cast<int>(ceil_div(order_.bits(), bits))};
  const FlatArray counts(job_, word_, digits.count * digits.values());
  count_digits(count, digits, counts);

  const kernel::Type word = held_as(word_);
  const kernel::Variable run(builder_.index(0));
  for_each_index(builder_, 0, digits.count, [&](const Index& place) {
    const Index from = Index::of(run.get(), 0, capacity_);
    const Index to = Index(capacity_) - from;
    const Index table = place * digits.values();
    const kernel::Value shift = (place * bits).emit(builder_, word.as_unsigned().scalar);
    const auto counter_of = [&](const Index& record) {
      return table + digit_of(records_.read(key_field(record)).re, shift, digits.values());
    };
    const kernel::Value like_first = counts.read(counter_of(from)).re;
    builder_.if_then(like_first < count.emit(builder_, word.scalar), [&] {
      const kernel::Variable next(to.emit(builder_, word.scalar));
      for_each_index(builder_, table, table + digits.values(), [&](const Index& counter) {
        const kernel::Value start = next.get();
        next.set(start + counts.read(counter).re);
        counts.write(counter, {start});
      });
      distribute(from, count, counts, counter_of);
      run.set(to.emit(builder_));
    });
  });
  return Index::of(run.get(), 0, capacity_);
}

}  // namespace tenfold::cpu
