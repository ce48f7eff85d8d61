#include "cpu/emit/pairwise.h"

#include <bit>

#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold::cpu {

PairwiseTotals::PairwiseTotals(const Job& job, const Box& box, int64_t blocks, Combine combine)
    : builder_(job.builder()),
      combine_(std::move(combine)),
      most_runs_(std::bit_width(static_cast<uint64_t>(blocks))) {
  const Box all = {joined({Index(0)}, box.start), joined({most_runs_}, box.dims)};
  for (Stack* stack : {&runs_, &prefixes_}) {
    for (const Shape& shape : job.node().shapes) {
      const int64_t bytes = product(all.dims) * byte_width(shape.type());
      stack->push_back(Storage::of_box(job.scratch(bytes), shape.type(), all));
    }
  }
}

Elements PairwiseTotals::add(const Index& number, const Point& point, const Elements& total) {
  const bool is_first = number == 0;
  const kernel::Value held = population_count(number.emit(builder_));
  const kernel::Value top = population_count((number + 1).emit(builder_)) - 1;
  std::vector<ElementVariable> variables;
  for (const Element& element : total) variables.emplace_back(splat(element, lanes_of(point)));
  const auto current = [&] {
    Elements elements;
    for (const ElementVariable& variable : variables) elements.push_back(variable.get());
    return elements;
  };
  const auto take_in = [&](const Stack& stack, kernel::Value run) {
    const Elements both = combine_(read(stack, run, point), current());
    for (size_t i = 0; i < both.size(); ++i) variables[i].set(both[i]);
  };

  if (!is_first) {
    builder_.for_range(held - top,
                       [&](kernel::Value merged) { take_in(runs_, held - 1 - merged); });
  }
  write(runs_, top, point, current());
  if (!is_first) {
    builder_.if_then(top > 0, [&] { take_in(prefixes_, top - 1); });
  }
  write(prefixes_, top, point, current());
  return current();
}

Elements PairwiseTotals::read(const Stack& stack, kernel::Value run, const Point& point) const {
  const Point place = joined({Index::of(run, 0, most_runs_ - 1)}, point);
  Elements elements;
  for (const Storage& array : stack) elements.push_back(array.read(builder_, place));
  return elements;
}

void PairwiseTotals::write(Stack& stack, kernel::Value run, const Point& point,
                           const Elements& elements) const {
  const Point place = joined({Index::of(run, 0, most_runs_ - 1)}, point);
  for (size_t i = 0; i < stack.size(); ++i) stack[i].write(builder_, place, elements[i]);
}

}  // namespace tenfold::cpu
