#include "cpu/emit/sort/operand_line.h"

#include <algorithm>

#include "cpu/emit/lines.h"

namespace tenfold::cpu {
namespace {

bool needs_copy(const Job& job, Value operand, int64_t axis) {
  const bool is_used = std::ranges::any_of(job.stage.outputs, [&](Value output) {
    return output.index < std::ssize(job.node().operands) &&
           job.node().operands[output.index] == operand;
  });
  if (!is_used) return false;
  const Storage* storage = job.bindings.find(operand);
  return storage != nullptr ? storage->strides[axis] != 1 : operand.op() != Op::Iota;
}

}  // namespace

OperandLine::OperandLine(const Job& job, Point start, int64_t axis)
    : job_(job), start_(std::move(start)), axis_(axis) {
  for (Value operand : job.node().operands) {
    std::optional<FlatArray>& copy = copies_.emplace_back();
    if (needs_copy(job, operand, axis)) copy.emplace(job, operand.type(), operand.dims()[axis]);
  }
}

Elements OperandLine::read_first(const Index& position) const {
  Elements elements = evaluate_all(job_, job_.node().operands, moved_to(start_, axis_, position));
  for (size_t i = 0; i < copies_.size(); ++i) {
    if (const std::optional<FlatArray>& copy = copies_[i]) copy->write(position, elements[i]);
  }
  return elements;
}

Elements OperandLine::read_again(const Index& position) const {
  Evaluator evaluate = job_.evaluator();
  Elements elements;
  for (size_t i = 0; i < copies_.size(); ++i) {
    const std::optional<FlatArray>& copy = copies_[i];
    elements.push_back(copy ? copy->read(position)
                            : evaluate(job_.node().operands[i], moved_to(start_, axis_, position)));
  }
  return elements;
}

}  // namespace tenfold::cpu
