#include "cpu/emit/sort/sorting_network.h"

#include <bit>
#include <limits>

#include "cpu/emit/lines.h"
#include "support/numbers.h"

// Every step pairs position i with i ^ mask, and leaves the smaller key at the lower position. Two
// sorted runs of n keys are merged by the mask 2n - 1, which mirrors them, and then n/2, ..., 2, 1.
// Keys beyond the end would be the largest and never move, so one block stands for them all.
namespace tenfold::cpu {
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
  for (int i = 0; i < std::ssize(block); ++i) {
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
      keys_(job, ElementType::S32, (blocks_ + 1) * block_) {}

void SortingNetwork::sort() const {
  const Element largest = {
      builder_.constant(kernel::Scalar::S32, std::numeric_limits<int32_t>::max())};
  for_each_vector(builder_, (blocks_ + 1) * block_ - count_, lanes_,
                  [&](const Index& i) { keys_.write(i + count_, largest); });
  update_blocks([&](Values& block) {
    for (int run = 1; run < block_; run *= 2) {
      exchange(block, 2 * run - 1);
      finish_merge(block, run / 2);
    }
  });
  const auto levels = static_cast<int64_t>(std::bit_width<uint64_t>(blocks_ - 1));
  for_each_index(builder_, 0, levels, [&](const Index& level) {
    const Value steps = level.emit(builder_);
    const Value run = builder_.index(1) << steps;
    exchange_blocks(run, Pass::Mirror);
    builder_.for_range(steps >> 1,
                       [&](Value pass) { exchange_blocks(run >> (pass * 2 + 2), Pass::TwoSteps); });
    builder_.if_then(equal(steps & 1, 1),
                     [&] { exchange_blocks(builder_.index(1), Pass::OneStep); });
    update_blocks([&](Values& block) { finish_merge(block, block_ / 2); });
  });
}

Index SortingNetwork::vector_at(Value block, int number) const {
  const Index first = Index::of(block, 0, blocks_) * block_ + int64_t{number} * lanes_;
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

// Each pass over the keys takes sets of two or four blocks, `distance` apart, through one or two
// steps. The distance is a power of two.
void SortingNetwork::exchange_blocks(Value distance, Pass pass) const {
  const int size = pass == Pass::TwoSteps ? 4 : 2;
  const bool is_mirrored = pass == Pass::Mirror;
  const Value mask = is_mirrored ? distance * 2 - 1 : distance;
  const Value rest = (distance * size - 1) & blocks_;
  builder_.for_range((blocks_ - rest) / size + min(rest, distance), [&](Value set) {
    const Value lowest = set + (set & -distance) * (size - 1);
    for (int i = 0; i < kBlockVectors; ++i) {
      std::vector<Index> places;
      Values keys;
      for (int member = 0; member < size; ++member) {
        const int number = is_mirrored && member > 0 ? kBlockVectors - 1 - i : i;
        places.push_back(vector_at(min(lowest ^ (mask * member), blocks_), number));
        keys.push_back(keys_.read(places.back()).re);
      }
      if (is_mirrored) exchange(keys, 2 * lanes_ - 1);
      for (int step = size / 2; !is_mirrored && step > 0; step /= 2) exchange(keys, step * lanes_);
      for (int member = 0; member < size; ++member) keys_.write(places[member], {keys[member]});
    }
  });
}

}  // namespace tenfold::cpu
