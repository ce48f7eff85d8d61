#include "lower/emit/sort/sorting_network.h"

#include <bit>
#include <limits>

#include "lower/emit/lines.h"
#include "support/numbers.h"

// Every step pairs position i with i ^ mask, and leaves the smaller key at the lower position. Two
// sorted runs of n keys are merged by the mask 2n - 1, which mirrors them, and then n/2, ..., 2, 1.
// Keys beyond the end would be the largest and never move, so their pairs are left out.
namespace tenfold::lower {
namespace {

using kernel::Value;
using kernel::Values;

constexpr int kBlockVectors = 4;

/// Lane i of the result is lane i ^ mask.
Value partners(Value keys, int mask) {
  std::vector<int> lanes(keys.lanes());
  for (int lane = 0; lane < keys.lanes(); ++lane) lanes[lane] = lane ^ mask;
  return shuffle(keys, std::move(lanes));
}

void exchange_lanes(Value& keys, int mask) {
  const int count = keys.lanes();
  std::vector<int> lanes(count);
  for (int lane = 0; lane < count; ++lane) lanes[lane] = lane < (lane ^ mask) ? lane : count + lane;
  const Value others = partners(keys, mask);
  keys = shuffle(min(keys, others), max(keys, others), std::move(lanes));
}

void exchange_vectors(Value& lower, Value& upper, int lane_mask) {
  const Value others = partners(upper, lane_mask);
  upper = partners(max(lower, others), lane_mask);
  lower = min(lower, others);
}

void exchange(Values& block, int mask) {
  const int lanes = block[0].lanes();
  for (int i = 0; i < kBlockVectors; ++i) {
    const int other = i ^ (mask / lanes);
    if (other == i) exchange_lanes(block[i], mask);
    if (other > i) exchange_vectors(block[i], block[other], mask % lanes);
  }
}

void finish_merge(Values& block, int first_mask) {
  for (int mask = first_mask; mask > 0; mask /= 2) exchange(block, mask);
}

}  // namespace

SortingNetwork::SortingNetwork(const Job& job, int64_t count)
    : builder_(job.builder()),
      count_(count),
      lanes_(lanes_for(builder_, sizeof(int32_t))),
      block_(kBlockVectors * lanes_),
      blocks_(ceil_div(count, block_)),
      keys_(job, ElementType::S32, blocks_ * block_) {}

void SortingNetwork::sort() const {
  const Element largest = {
      builder_.constant(kernel::Scalar::S32, std::numeric_limits<int32_t>::max())};
  for_each_vector(builder_, blocks_ * block_ - count_, lanes_,
                  [&](const Index& i) { keys_.write(i + count_, largest); });
  update_blocks([&](Values& block) {
    for (int run = 1; run < block_; run *= 2) {
      exchange(block, 2 * run - 1);
      finish_merge(block, run / 2);
    }
  });
  const auto levels = static_cast<int64_t>(std::bit_width<uint64_t>(blocks_ - 1));
  for_each_index(builder_, 0, levels, [&](const Index& level) {
    const Value run = builder_.index(1) << level.emit(builder_);
    exchange_blocks(run, true);
    builder_.for_range(level.emit(builder_),
                       [&](Value step) { exchange_blocks(run >> (step + 1), false); });
    update_blocks([&](Values& block) { finish_merge(block, block_ / 2); });
  });
}

Index SortingNetwork::vector_at(Value block, int number) const {
  const Index first = Index::of(block, 0, blocks_ - 1) * block_ + int64_t{number} * lanes_;
  return first + Index::lane_numbers(lanes_);
}

void SortingNetwork::update_blocks(FunctionRef<void(Values&)> update) const {
  builder_.for_range(blocks_, [&](Value number) {
    Values block;
    for (int i = 0; i < kBlockVectors; ++i) block.push_back(keys_.read(vector_at(number, i)).re);
    update(block);
    for (int i = 0; i < kBlockVectors; ++i) keys_.write(vector_at(number, i), {block[i]});
  });
}

// `distance` is a power of two, in blocks. The upper block of a pair is the one with that bit set.
void SortingNetwork::exchange_blocks(Value distance, bool is_mirrored) const {
  const Value mask = is_mirrored ? distance * 2 - 1 : distance;
  const Value rest = (distance * 2 - 1) & blocks_;
  const Value pairs = ((blocks_ - rest) >> 1) + max(rest - distance, 0);
  builder_.for_range(pairs, [&](Value pair) {
    const Value upper_block = pair + (pair & -distance) + distance;
    for (int i = 0; i < kBlockVectors; ++i) {
      const Index low = vector_at(upper_block ^ mask, is_mirrored ? kBlockVectors - 1 - i : i);
      const Index high = vector_at(upper_block, i);
      Value lower = keys_.read(low).re;
      Value upper = keys_.read(high).re;
      exchange_vectors(lower, upper, is_mirrored ? lanes_ - 1 : 0);
      keys_.write(low, {lower});
      keys_.write(high, {upper});
    }
  });
}

}  // namespace tenfold::lower
