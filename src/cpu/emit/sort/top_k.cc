// Top-k by filtering: finds a threshold that at least k elements reach, and usually few more, and
// sorts only those.

#include "cpu/emit/lines.h"
#include "cpu/emit/sort/key_sorter.h"
#include "cpu/emit/sort/operand_line.h"
#include "cpu/tuning.h"
#include "support/numbers.h"

namespace tenfold::cpu {
namespace {

using kernel::Builder;

/// Selects from one line. Smaller keys are better.
class TopK {
 public:
  TopK(const Job& job, const Point& start)
      : job_(job),
        builder_(job.builder()),
        start_(start),
        axis_(job.box.rank() - 1),
        length_(job.node().operands[0].dims().back()),
        count_(job.node().attributes.integer(Attr::Count)),
        order_{job.node().shape().type(), job.node().attributes.flag(Attr::Largest), true},
        line_(job, start, axis_),
        sorter_(job, order_, length_),
        groups_(round_up(tuning::kTopKGroups * count_, sorter_.lanes())) {}

  void emit() {
    if (length_ < tuning::kTopKGroupSize * groups_) {
      compute_keys(sorter_.keys());
      sorter_.sort(length_);
      return write_best([](const Index& position) { return position; });
    }
    const FlatArray keys(job_, order_.key_type(), length_);
    const FlatArray positions(job_, ElementType::S32, length_);
    compute_keys(keys);
    sorter_.sort(collect_candidates(keys, find_threshold(keys), positions));
    write_best([&](const Index& candidate) {
      return Index::of(positions.read(candidate).re, 0, length_ - 1);
    });
  }

 private:
  void compute_keys(const FlatArray& keys) const {
    for_each_vector(builder_, length_, sorter_.lanes(),
                    [&](const Index& i) { keys.write(i, order_.key(line_.read_first(i)[0])); });
  }

  /// Deals the keys round-robin into groups, and gives the kth best of the groups' best keys. At
  /// least k keys are that good, one in each of k groups.
  kernel::Value find_threshold(const FlatArray& keys) {
    for_each_vector(builder_, groups_, sorter_.lanes(), [&](const Index& group) {
      const kernel::Variable best(keys.read(group).re);
      for_each_index(builder_, 1, length_ / groups_, [&](const Index& round) {
        best.set(min(best.get(), keys.read(round * groups_ + group).re));
      });
      sorter_.keys().write(group, {best.get()});
    });
    sorter_.sort(groups_);
    return sorter_.keys().read(sorter_.position(count_ - 1)).re;
  }

  /// Gives the sorter the keys that reach the threshold, and says how many they are.
  Index collect_candidates(const FlatArray& keys, kernel::Value threshold,
                           const FlatArray& positions) const {
    const uint64_t least_key = uint64_t{1} << (threshold.type().bits() - 1);
    const kernel::Value beyond_threshold = max(threshold, least_key + 1) - 1;
    const kernel::Variable limit(threshold);
    const kernel::Variable found(builder_.index(0));
    const auto consider = [&](const Index& i) {
      const Element key = keys.read(i);
      const kernel::Value slot = found.get();
      sorter_.keys().write(Index::of(slot, 0, length_ - 1), key);
      positions.write(Index::of(slot, 0, length_ - 1), {i.emit(builder_, kernel::Scalar::S32)});
      found.set(slot + convert(key.re <= limit.get(), kernel::Scalar::S64));
    };
    for_each_piece(builder_, length_, sorter_.lanes(), [&](const Index& first, int size) {
      builder_.if_then(any(keys.read(first + Index::lane_numbers(size)).re <= limit.get()), [&] {
        for_each_index(builder_, first, first + size, consider);
        // Once there are enough, a later key that only ties with the threshold cannot win.
        limit.set(select(found.get() < count_, threshold, beyond_threshold));
      });
    });
    return Index::of(found.get(), count_, length_);
  }

  void write_best(FunctionRef<Index(const Index&)> position_in_line) const {
    for_each_index(builder_, 0, count_, [&](const Index& rank) {
      const Index position = position_in_line(sorter_.position(rank));
      write_results(
          job_, moved_to(start_, axis_, rank),
          {line_.read_again(position)[0], {position.emit(builder_, kernel::Scalar::S32)}});
    });
  }

  const Job& job_;
  Builder& builder_;
  const Point& start_;
  int64_t axis_;
  int64_t length_;
  int64_t count_;
  KeyOrder order_;
  OperandLine line_;
  KeySorter sorter_;
  int64_t groups_;
};

}  // namespace

void emit_top_k(const Job& job) {
  for_each_line(job.builder(), job.box, job.box.rank() - 1,
                [&](const Point& start) { TopK(job, start).emit(); });
}

}  // namespace tenfold::cpu
