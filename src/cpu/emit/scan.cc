// Prefix scans. Lines that lie side by side in memory advance together, one in each lane. A line
// that is itself contiguous advances by a vector at a time, whose prefixes are formed in registers.

#include <algorithm>
#include <functional>
#include <optional>

#include "cpu/emit/flat_array.h"
#include "cpu/emit/lines.h"
#include "cpu/emit/pairwise.h"
#include "cpu/tuning.h"
#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold::cpu {
namespace {

using kernel::Builder;

/// An element of each result for every point of a box: in variables if the box is one vector.
class LineTotals {
 public:
  LineTotals(const Job& job, const Box& box, int lanes) : builder_(job.builder()) {
    const int64_t count = product(box.dims);
    const bool is_one_vector = count <= lanes && contains(box.dims, count);
    for (const Shape& shape : job.node().shapes) {
      const ElementType type = shape.type();
      if (is_one_vector) {
        variables_.emplace_back(element_of(builder_, type, 0, static_cast<int>(count)));
      } else {
        arrays_.push_back(Storage::of_box(job.scratch(count * byte_width(type)), type, box));
      }
    }
  }

  Elements get(const Point& point) const {
    Elements elements;
    for (const ElementVariable& variable : variables_) elements.push_back(variable.get());
    for (const Storage& array : arrays_) elements.push_back(array.read(builder_, point));
    return elements;
  }

  void set(const Point& point, const Elements& elements) {
    for (size_t i = 0; i < variables_.size(); ++i) variables_[i].set(elements[i]);
    for (size_t i = 0; i < arrays_.size(); ++i) arrays_[i].write(builder_, point, elements[i]);
  }

 private:
  Builder& builder_;
  std::vector<ElementVariable> variables_;
  std::vector<Storage> arrays_;
};

Elements shuffled(const Elements& a, const Elements& b, const std::vector<int>& mask) {
  const int lanes = static_cast<int>(mask.size());
  Elements result;
  for (size_t i = 0; i < a.size(); ++i) {
    const Element x = splat(a[i], lanes);
    const Element y = splat(b[i], lanes);
    result.push_back(
        {shuffle(x.re, y.re, mask), x.is_complex() ? shuffle(x.im, y.im, mask) : kernel::Value()});
  }
  return result;
}

/// Scans the lines that begin at the points of `starts`.
class Scan {
 public:
  Scan(const Job& job, const Box& starts)
      : job_(job),
        builder_(job.builder()),
        starts_(starts),
        axis_(job.node().attributes.integer(Attr::Axis)),
        length_(job.box.dims[axis_]),
        is_backward_(job.node().attributes.flag(Attr::Backward)),
        lanes_(lanes_for_region(job)),
        step_(product(starts.dims) > 1 ? 1 : static_cast<int>(std::min<int64_t>(lanes_, length_))),
        totals_(job, starts, lanes_) {}

  void emit() {
    const int64_t steps = length_ / step_;
    const int64_t block = block_steps();
    advance(0, step_, true);
    if (steps > block) {
      advance_in_blocks(steps, block);
    } else {
      advance_through(1, steps);
    }
    const auto rest = static_cast<int>(length_ % step_);
    if (rest > 0) advance(steps * step_, rest, steps > block);
  }

 private:
  const Function& region() const { return *job_.node().regions[0]; }

  /// How many steps may be taken one after another, before rounding errors pile up.
  int64_t block_steps() const {
    switch (job_.stage.summation) {
      case plan::Summation::Pairwise: return tuning::kPairwiseBlockSteps;
      case plan::Summation::Blocked: return tuning::kScanBlockSteps;
      default: return length_;
    }
  }

  /// `earlier` is what the scan reaches first.
  Elements combine(const Elements& earlier, const Elements& later) const {
    return apply_region(job_.context, region(),
                        is_backward_ ? joined(later, earlier) : joined(earlier, later));
  }

  void for_each_start(FunctionRef<void(const Point&)> body) const {
    for_each_vector(builder_, starts_, lanes_, 1, body);
  }

  /// Each block is scanned afresh, and combined with the total of all the blocks before it. The
  /// first step, which is done, counts as a block.
  void advance_in_blocks(int64_t steps, int64_t block_steps) {
    const int64_t blocks = ceil_div(steps - 1, block_steps);
    PairwiseTotals tree(job_, starts_, blocks + 1, std::bind_front(&Scan::combine, this));
    LineTotals& finished = finished_blocks_.emplace(job_, starts_, lanes_);
    const auto finish_block = [&](const Index& number) {
      for_each_start([&](const Point& start) {
        finished.set(start, tree.add(number, start, totals_.get(start)));
      });
    };
    finish_block(0);
    for_each_index(builder_, 0, blocks, [&](const Index& block) {
      const Index first = block * block_steps + 1;
      advance(first * step_, step_, true);
      advance_through(first + 1, smaller_of(builder_, first + block_steps, steps));
      finish_block(block + 1);
    });
  }

  void advance_through(const Index& first_step, const Index& end_step) {
    for_each_index(builder_, first_step, end_step,
                   [&](const Index& step) { advance(step * step_, step_, false); });
  }

  /// Scans `count` more elements of each line, after `done` of them.
  void advance(const Index& done, int count, bool starts_block) {
    const Index position = is_backward_ ? Index(length_ - count) - done : done;
    for_each_start([&](const Point& start) {
      const Point point = moved_to(start, axis_, position + Index::lane_numbers(count));
      Elements results = prefixes(evaluate_all(job_, job_.node().operands, point), count);
      Elements total = results;
      if (count > 1) {
        for (Element& element : total) element = extract(element, is_backward_ ? 0 : count - 1);
      }
      // Updating the total apart from the prefixes leaves one combine on the loop-carried path.
      if (!starts_block) {
        const Elements before = totals_.get(start);
        results = combine(before, results);
        total = count > 1 ? combine(before, total) : results;
      }
      totals_.set(start, total);
      if (finished_blocks_) results = combine(finished_blocks_->get(start), results);
      write_results(job_, point, results);
    });
  }

  /// Sklansky's scan across `count` lanes: in each round, every second run of lanes takes in the
  /// total of the run before it.
  Elements prefixes(Elements x, int count) const {
    const auto lane_at = [&](int place) { return is_backward_ ? count - 1 - place : place; };
    for (int run = 1; run < count; run *= 2) {
      std::vector<int> sources(count);
      std::vector<int> blend(count);
      for (int place = 0; place < count; ++place) {
        const int end_of_first_run = std::min(place / (2 * run) * (2 * run) + run, count);
        const int lane = lane_at(place);
        sources[lane] = lane_at(end_of_first_run - 1);
        blend[lane] = place < end_of_first_run ? lane : count + lane;
      }
      x = shuffled(x, combine(shuffled(x, x, sources), x), blend);
    }
    return x;
  }

  const Job& job_;
  Builder& builder_;
  const Box& starts_;
  int64_t axis_;
  int64_t length_;
  bool is_backward_;
  int lanes_;
  /// The elements of one line in a vector.
  int step_;
  LineTotals totals_;
  std::optional<LineTotals> finished_blocks_;
};

}  // namespace

void emit_scan(const Job& job) {
  const int64_t axis = job.node().attributes.integer(Attr::Axis);
  Box starts = job.box;
  starts.dims[axis] = 1;
  Dims together(starts.rank(), 1);
  for (int64_t inner = starts.rank() - 1; inner > axis; --inner) {
    const int64_t room = std::max<int64_t>(1, tuning::kScannedLines / product(together));
    const int granule = inner == starts.rank() - 1 ? lanes_for_region(job) : 1;
    together[inner] = even_tile(starts.dims[inner], room, granule);
  }
  for_each_tile(job.builder(), starts, together, [&](const Box& tile) { Scan(job, tile).emit(); });
}

}  // namespace tenfold::cpu
