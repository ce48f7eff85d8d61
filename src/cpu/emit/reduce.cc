#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <numeric>

#include "cpu/emit/emitters.h"
#include "cpu/emit/pairwise.h"
#include "cpu/tuning.h"
#include "elements/views.h"
#include "ir/element_type.h"
#include "ir/patterns.h"
#include "plan/tuning.h"
#include "support/numbers.h"

// Reductions, and the dots that are not worth a GEMM's packing. Lanes either run along an axis of
// the result, which keeps the order of the terms, or hold partial results along a reduced axis,
// which end in a horizontal reduction. Column sums of [1000, 64] suit the first, row sums of
// [64, 1000] the second.
namespace tenfold::cpu {
namespace {

/// The totals of several results, kept across a loop if there is one.
class Totals {
 public:
  Totals(std::vector<Elements> initial, bool in_loop) : values_(std::move(initial)) {
    if (!in_loop) return;
    for (const Elements& totals : values_) variables_.emplace_back(totals.begin(), totals.end());
  }

  Elements get(size_t slot) const {
    if (variables_.empty()) return values_[slot];
    Elements totals;
    for (const ElementVariable& variable : variables_[slot]) totals.push_back(variable.get());
    return totals;
  }

  void set(size_t slot, Elements totals) {
    if (variables_.empty()) {
      values_[slot] = std::move(totals);
      return;
    }
    for (size_t i = 0; i < totals.size(); ++i) variables_[slot][i].set(totals[i]);
  }

 private:
  std::vector<Elements> values_;
  std::vector<std::vector<ElementVariable>> variables_;
};

Element some_lanes(const Element& element, int first, int count) {
  return element.map([&](kernel::Value part) {
    return part.lanes() == 1 ? part : slice_lanes(part, first, count);
  });
}

/// `whole` with its first lanes replaced.
Element with_first_lanes(const Element& whole, int lanes, const Element& first, int count) {
  std::vector<int> mask(lanes);
  std::iota(mask.begin(), mask.end(), 0);
  std::iota(mask.begin(), mask.begin() + count, lanes);
  const auto blend = [&](kernel::Value a, kernel::Value b) {
    return shuffle(splat(a, lanes), splat(b, count), mask);
  };
  return {blend(whole.re, first.re),
          whole.is_complex() ? blend(whole.im, first.im) : kernel::Value()};
}

class ReduceEmitter {
 public:
  explicit ReduceEmitter(const Job& job)
      : job_(job),
        builder_(job.builder()),
        node_(job.node()),
        type_(node_.shape().type()),
        terms_(Box::whole(reduced_dims(node_))),
        lanes_(lanes_for(builder_, job.stage.lane_bytes)),
        combiner_(node_.op == Op::Dot ? Op::Add : commutative_combiner(*node_.regions[0])) {
    if (combiner_) identity_ = identity_of(*combiner_, type_);
    // Independent accumulators hide the latency of the combining op. Costly terms need fewer, since
    // computing them already fills the wait.
    const int registers = builder_.target().vector_registers;
    const int most =
        node_.op == Op::Dot ? registers * 3 / 4 : 8 / static_cast<int>(node_.shapes.size());
    total_budget_ = std::clamp(2 * tuning::kUnrolledBody / job.stage.cost, 1, std::max(most, 1));
  }

  void emit() {
    if (is_any() && job_.stage.is_tiny && job_.box.rank() == 0) return emit_any_of_registers();
    const std::vector<Schedule> schedules = result_schedules();
    Dims lane_axes;
    for (int64_t axis = terms_.rank() - 1; identity_ && axis >= 0; --axis) {
      if (terms_.dims[axis] >= tuning::kShortAxis) lane_axes.push_back(axis);
    }
    emit_cheapest(builder_, schedules.size() + lane_axes.size(), [&](size_t way) {
      if (way < schedules.size()) return emit_in_order(schedules[way]);
      emit_across_terms(lane_axes[way - schedules.size()]);
    });
  }

 private:
  bool is_any() const { return combiner_ == Op::Or && type_ == ElementType::Pred; }

  /// One test for each register, as the exit of a batched loop needs on every trip.
  void emit_any_of_registers() const {
    Evaluator evaluate = job_.evaluator();
    Element found = initial_values(evaluate)[0];
    for (const Chunk& chunk : chunks_of(builder_.target(), type_, node_.operands[0].dims()))
      found.re = found.re | any(evaluate(node_.operands[0], chunk.point).re);
    write({}, {found});
  }

  std::vector<Schedule> result_schedules() const {
    const Dims& dims = job_.box.dims;
    std::vector<Schedule> schedules =
        candidate_schedules(dims, lanes_, total_budget_, node_.op == Op::Dot);
    if (!job_.stage.is_tiny) return schedules;
    std::erase_if(schedules, [](const Schedule& way) {
      return way.first_vector_axis != way.last_vector_axis;
    });
    for (Schedule& schedule : schedules) schedule.unroll = dims;
    return schedules;
  }

  Elements initial_values(Evaluator& evaluate) const {
    if (node_.op == Op::Dot) return {constant_element(builder_, Literal(Shape::scalar(type_)))};
    Elements values;
    for (Value value : std::span(node_.operands).subspan(node_.shapes.size())) {
      values.push_back(evaluate(value, {}));
    }
    return values;
  }

  Elements add_term(Evaluator& evaluate, const Elements& totals, const Point& result,
                    const Point& term) const {
    if (node_.op == Op::Dot) {
      const Element lhs = evaluate(node_.operands[0], dot_operand_point(node_, 0, result, term));
      const Element rhs = evaluate(node_.operands[1], dot_operand_point(node_, 1, result, term));
      return {multiply_accumulate(type_, lhs, rhs, totals[0])};
    }
    return apply(totals, read_term(evaluate, result, term));
  }

  Elements read_term(Evaluator& evaluate, const Point& result, const Point& term) const {
    const Point source = reduced_point(node_, result, term);
    Elements elements;
    for (Value array : std::span(node_.operands).first(node_.shapes.size()))
      elements.push_back(evaluate(array, source));
    return elements;
  }

  Elements apply(const Elements& earlier, const Elements& later) const {
    return apply_region(job_.context, *node_.regions[0], joined(earlier, later));
  }

  Element combine(const Element& a, const Element& b) const {
    return emit_elementwise(combiner_.value_or(Op::Add), type_, std::array{a, b});
  }

  void write(const Point& result, const Elements& totals) const {
    for (size_t i = 0; i < totals.size(); ++i) job_.outputs[i].write(builder_, result, totals[i]);
  }

  /// Adds the terms in `box` to each result's totals, one after another.
  Totals add_terms(const Box& box, std::span<const Point> results,
                   std::vector<Elements> initial) const {
    const int64_t size = product(box.dims) * std::ssize(results) * job_.stage.cost;
    const bool is_unrolled = job_.stage.is_tiny || size <= int64_t{4} * tuning::kUnrolledBody;
    Totals totals(std::move(initial), !is_unrolled);
    const Schedule steps{.unroll = is_unrolled ? box.dims : Dims(box.rank(), 1)};
    for_each_block(builder_, box, steps, [&](std::span<const Point> terms) {
      Evaluator evaluate = job_.evaluator();
      for (const Point& term : terms) {
        for (size_t i = 0; i < results.size(); ++i) {
          totals.set(i, add_term(evaluate, totals.get(i), results[i], term));
        }
      }
    });
    return totals;
  }

  Totals add_terms_in_blocks(std::span<const Point> results, std::vector<Elements> initial) const {
    const Element zero = constant_element(builder_, identity_.value_or(Literal()));
    std::vector<Elements> zeros;
    for (const Point& result : results) zeros.push_back({splat(zero, lanes_of(result))});
    Totals totals(std::move(initial), true);
    const Dims block = contiguous_tile(terms_.dims, plan::tuning::kSequentialTerms);
    for_each_tile(builder_, terms_, block, [&](const Box& terms) {
      const Totals sums = add_terms(terms, results, zeros);
      for (size_t i = 0; i < results.size(); ++i) {
        totals.set(i, {combine(totals.get(i)[0], sums.get(i)[0])});
      }
    });
    return totals;
  }

  /// The initial values, which need not be an identity, count as the first block. Every other block
  /// starts from its first term.
  Totals add_terms_pairwise(std::span<const Point> results,
                            const std::vector<Elements>& initial) const {
    const Dims block = contiguous_tile(terms_.dims, tuning::kPairwiseBlockSteps);
    Dims counts = terms_.dims;
    for (size_t axis = 0; axis < block.size(); ++axis)
      counts[axis] = ceil_div(counts[axis], block[axis]);
    const int64_t blocks = product(counts);
    const auto place = [&](size_t i) -> Point {
      return {static_cast<int64_t>(i), Index::lane_numbers(lanes_of(results[i]))};
    };
    PairwiseTotals tree(job_, Box::whole({std::ssize(results), lanes_}), blocks + 1,
                        std::bind_front(&ReduceEmitter::apply, this));
    for (size_t i = 0; i < results.size(); ++i) tree.add(0, place(i), initial[i]);

    Totals totals(initial, true);
    const kernel::Variable finished(builder_.index(1));
    for_each_tile(builder_, terms_, block, [&](const Box& terms) {
      const kernel::Variable is_first(builder_.constant(kernel::Scalar::Bool, 1));
      for_each_point(builder_, terms, [&](const Point& term) {
        Evaluator evaluate = job_.evaluator();
        std::vector<Elements> next;
        for (const Point& result : results) next.push_back(read_term(evaluate, result, term));
        builder_.if_else(
            is_first.get(),
            [&] {
              for (size_t i = 0; i < next.size(); ++i) totals.set(i, next[i]);
            },
            [&] {
              for (size_t i = 0; i < next.size(); ++i) totals.set(i, apply(totals.get(i), next[i]));
            });
        is_first.set(0);
      });
      const Index number = Index::of(finished.get(), 1, blocks);
      for (size_t i = 0; i < results.size(); ++i)
        totals.set(i, tree.add(number, place(i), totals.get(i)));
      finished.set(finished.get() + 1);
    });
    return totals;
  }

  Totals add_all_terms(std::span<const Point> results, std::vector<Elements> initial) const {
    switch (job_.stage.summation) {
      case plan::Summation::Pairwise: return add_terms_pairwise(results, initial);
      case plan::Summation::Blocked: return add_terms_in_blocks(results, std::move(initial));
      default: return add_terms(terms_, results, std::move(initial));
    }
  }

  void emit_in_order(const Schedule& schedule) const {
    for_each_block(builder_, job_.box, schedule, [&](std::span<const Point> results) {
      Evaluator evaluate = job_.evaluator();
      std::vector<Elements> initial;
      for (const Point& result : results) {
        Elements& values = initial.emplace_back(initial_values(evaluate));
        for (Element& value : values) value = splat(value, lanes_of(result));
      }
      const Totals totals = add_all_terms(results, std::move(initial));
      for (size_t i = 0; i < results.size(); ++i) write(results[i], totals.get(i));
    });
  }

  /// How many results one trip handles: the short axes, whose results may share their terms, and
  /// for a dot a few rows, which share one operand.
  Dims results_per_trip() const {
    const Dims& dims = job_.box.dims;
    if (job_.stage.is_tiny) return dims;
    Dims unroll(dims.size(), 1);
    for (int64_t axis = std::ssize(dims) - 1; axis >= 0; --axis) {
      if (product(unroll) * dims[axis] <= tuning::kShortAxis) {
        unroll[axis] = dims[axis];
        continue;
      }
      if (node_.op == Op::Dot && product(unroll) == 1)
        unroll[axis] = even_tile(dims[axis], tuning::kShortAxis);
      break;
    }
    return unroll;
  }

  void emit_across_terms(int64_t axis) const {
    const int64_t extent = terms_.dims[axis];
    const auto lanes =
        static_cast<int>(std::min<uint64_t>(lanes_, std::bit_floor<uint64_t>(extent)));
    const Element identity = constant_element(builder_, identity_.value_or(Literal()));
    for_each_block(
        builder_, job_.box, {.unroll = results_per_trip()}, [&](std::span<const Point> results) {
          constexpr int64_t kMostPartials = 4;
          const int64_t partials = std::clamp<int64_t>(
              std::min(total_budget_ / std::ssize(results), extent / lanes / 2), 1, kMostPartials);
          Schedule steps{axis, axis, lanes,
                         job_.stage.is_tiny ? terms_.dims : Dims(terms_.rank(), 1)};
          if (!job_.stage.is_tiny) steps.unroll[axis] = partials;
          Totals totals(std::vector(results.size() * partials, Elements{splat(identity, lanes)}),
                        !job_.stage.is_tiny);

          for_each_block(builder_, terms_, steps, [&](std::span<const Point> terms) {
            Evaluator evaluate = job_.evaluator();
            for (size_t step = 0; step < terms.size(); ++step) {
              const int count = lanes_of(terms[step]);
              for (size_t i = 0; i < results.size(); ++i) {
                const size_t slot = i * partials + step % partials;
                const Element total = totals.get(slot)[0];
                const Element part =
                    add_term(evaluate, {some_lanes(total, 0, count)}, results[i], terms[step])[0];
                totals.set(slot, {with_first_lanes(total, lanes, part, count)});
              }
            }
          });

          Evaluator evaluate = job_.evaluator();
          for (size_t i = 0; i < results.size(); ++i) {
            Element total = totals.get(i * partials)[0];
            for (int64_t j = 1; j < partials; ++j)
              total = combine(total, totals.get(i * partials + j)[0]);
            if (is_any()) total.re = any(total.re);
            for (int half = is_any() ? 0 : lanes / 2; half > 0; half /= 2) {
              total = combine(some_lanes(total, 0, half), some_lanes(total, half, half));
            }
            write(results[i], {combine(initial_values(evaluate)[0], total)});
          }
        });
  }

  const Job& job_;
  kernel::Builder& builder_;
  const Node& node_;
  ElementType type_;
  Box terms_;
  int lanes_;
  std::optional<Op> combiner_;
  std::optional<Literal> identity_;
  int64_t total_budget_ = 1;
};

}  // namespace

void emit_reduce(const Job& job) {
  ReduceEmitter(job).emit();
}

}  // namespace tenfold::cpu
