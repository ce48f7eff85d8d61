// Ops that fold elements with a region.

#include "interpreter/array_ops.h"
#include "interpreter/indexing.h"
#include "interpreter/scalar_region.h"
#include "ir/patterns.h"
#include "support/numbers.h"

namespace tenfold::interpreter {
namespace {

/// Folds from left to right, or from right to left if it is backward. So that a long fold is
/// accurate, a plain sum of floats is kept wide and rounded only when it is read, and other regions
/// that round join runs of equal length.
class Accumulator {
 public:
  Accumulator(const Function& region, const CustomCalls& custom_calls, int64_t terms,
              bool is_backward = false)
      : region_(region, custom_calls),
        type_(info(region.results.front().type())),
        is_wide_sum_((is_float(type_.type) || is_complex(type_.type)) &&
                     commutative_combiner(region) == Op::Add),
        is_pairwise_(needs_pairwise_order(region, terms)),
        is_backward_(is_backward) {}

  void start(const Elements& first) {
    runs_.assign(1, {first, 1});
    if (is_wide_sum_) sum_ = to_complex(type_, first.front());
  }

  void add(const Elements& next) {
    if (is_wide_sum_) {
      sum_ += to_complex(type_, next.front());
      return;
    }
    Run last = {next, 1};
    for (; !runs_.empty() && (!is_pairwise_ || runs_.back().terms == last.terms); runs_.pop_back())
      last = {combine(runs_.back().total, last.total), runs_.back().terms + last.terms};
    runs_.push_back(std::move(last));
  }

  Elements value() {
    if (is_wide_sum_) return {from_complex(type_, sum_)};
    Elements total = runs_.back().total;
    for (size_t i = runs_.size() - 1; i-- > 0;) total = combine(runs_[i].total, total);
    return total;
  }

 private:
  struct Run {
    Elements total;
    int64_t terms;
  };

  Elements combine(const Elements& earlier, const Elements& later) {
    return is_backward_ ? region_(later, earlier) : region_(earlier, later);
  }

  ScalarRegion region_;
  const TypeInfo& type_;
  bool is_wide_sum_;
  bool is_pairwise_;
  bool is_backward_;
  std::vector<Run> runs_;
  Complex sum_;
};

}  // namespace

Literals reduce(const Node& node, Operands operands, const CustomCalls& custom_calls) {
  const Operands inputs = operands.first(node.shapes.size());
  const Elements initial = load_all(operands.last(node.shapes.size()), 0);
  const Shape& shape = inputs.front().shape();
  const Dims kept_axes = other_axes(shape.rank(), node.attributes.list(Attr::Dimensions));
  const Dims reduced_axes = other_axes(shape.rank(), kept_axes);
  const Dims reduced_dims = pick(shape.dims(), reduced_axes);
  const Dims strides = row_major_strides(shape.dims());
  const Placement kept{pick(strides, kept_axes)};
  Placement reduced{pick(strides, reduced_axes)};

  Accumulator accumulator(*node.regions[0], custom_calls, product(reduced_dims));
  Literals results = zeroed_results(node);
  for_each_index(node.shape().dims(), [&](const Dims& result_index, int64_t result_position) {
    reduced.offset = kept.position(result_index);
    accumulator.start(initial);
    for_each_index(reduced_dims, [&](const Dims& index, int64_t) {
      accumulator.add(load_all(inputs, reduced.position(index)));
    });
    store_all(results, result_position, accumulator.value());
  });
  return results;
}

Literals reduce_window(const Node& node, Operands operands, const CustomCalls& custom_calls) {
  const Operands inputs = operands.first(node.shapes.size());
  const Elements initial = load_all(operands.last(node.shapes.size()), 0);
  Accumulator accumulator(*node.regions[0], custom_calls,
                          product(node.attributes.list(Attr::WindowSize)));
  Literals results = zeroed_results(node);
  for_each_index(node.shape().dims(), [&](const Dims& index, int64_t result_position) {
    accumulator.start(initial);
    for (int64_t position : window_positions(node.attributes, inputs[0].shape().dims(), index)) {
      accumulator.add(position == kPadding ? initial : load_all(inputs, position));
    }
    store_all(results, result_position, accumulator.value());
  });
  return results;
}

Literals scan(const Node& node, Operands operands, const CustomCalls& custom_calls) {
  const int64_t axis = node.attributes.integer(Attr::Axis);
  const int64_t length = node.shape().dim(axis);
  const bool backward = node.attributes.flag(Attr::Backward);
  Accumulator accumulator(*node.regions[0], custom_calls, length, backward);
  Literals results = zeroed_results(node);
  for_each_line(node.shape().dims(), axis, [&](const Placement& line) {
    for (int64_t step = 0; step < length; ++step) {
      const int64_t position = along(line, backward ? length - 1 - step : step);
      const Elements elements = load_all(operands, position);
      if (step == 0) {
        accumulator.start(elements);
      } else {
        accumulator.add(elements);
      }
      store_all(results, position, accumulator.value());
    }
  });
  return results;
}

Literal select_and_scatter(const Node& node, Operands operands, const CustomCalls& custom_calls) {
  const Literal& operand = operands[0];
  const Literal& source = operands[1];
  const Dims& dims = node.shape().dims();
  ScalarRegion select(*node.regions[0], custom_calls);
  ScalarRegion combine(*node.regions[1], custom_calls);
  const auto keeps = [&](int64_t selected, int64_t candidate) {
    return select(std::array{load(operand, selected), load(operand, candidate)})[0].bits != 0;
  };

  Literal result = filled(dims, operands[2]);
  for_each_index(source.shape().dims(), [&](const Dims& index, int64_t source_position) {
    int64_t selected = kPadding;
    for (int64_t candidate : window_positions(node.attributes, dims, index)) {
      if (candidate == kPadding) continue;
      if (selected == kPadding || !keeps(selected, candidate)) selected = candidate;
    }
    if (selected == kPadding) return;
    const std::array arguments{load(result, selected), load(source, source_position)};
    store(result, selected, combine(arguments)[0]);
  });
  return result;
}

}  // namespace tenfold::interpreter
