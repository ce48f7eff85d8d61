#include "formats/hlo/communication.h"

#include <array>

#include "formats/hlo/attributes.h"
#include "ir/op_info.h"
#include "support/numbers.h"

namespace tenfold::hlo {
namespace {

std::optional<Op> communication_named(std::string_view opcode, std::string_view suffix) {
  if (!opcode.ends_with(suffix)) return std::nullopt;
  const std::optional<Op> op = op_named(opcode.substr(0, opcode.size() - suffix.size()));
  if (!op || !has_trait(*op, kDevice) || info(*op).arity == 0) return std::nullopt;
  return op;
}

class CommunicationBuilder {
 public:
  CommunicationBuilder(GraphBuilder& builder, const Instruction& instruction,
                       std::span<const Operand> operands, std::span<const Program* const> callees)
      : builder_(builder),
        instruction_(instruction),
        shape_(declared_shape(instruction)),
        operands_(operands) {
    for (const Program* callee : callees) regions_.push_back(callee->entry);
    for (const Operand& operand : operands)
      leaves_ = joined(std::move(leaves_), operand.bundle->leaves);
  }

  Bundle build() {
    if (leaves_.empty()) reject("needs an operand");
    const std::optional<Op> finished = communication_named(instruction_.opcode, "-done");
    const Values leaves = finished ? finish(*finished) : start(op_started_by(instruction_).value());
    if (shapes_of(leaves) != shape_.leaves()) {
      const Shape made = leaves.size() == 1 ? leaves[0].shape() : Shape::tuple(shapes_of(leaves));
      reject(text("the result is declared as {}, but is {}", shape_.to_string(), made.to_string()));
    }
    return {shape_, leaves};
  }

 private:
  [[noreturn]] void reject(const std::string& message) const {
    fail(Code::InvalidArgument, instruction_.location, "{}: {}", instruction_.opcode, message);
  }

  const Shape& declared_element(size_t index) const {
    if (index < shape_.tuple_elements().size()) return shape_.tuple_elements()[index];
    reject(text("the result is declared as {}, but must be a tuple of {} or more",
                shape_.to_string(), index + 1));
  }

  /// A start also gives back its operands, and some context. Only its done reads them.
  Values stand_ins(const Shape& shape) {
    Values values;
    for (const Shape& leaf : shape.leaves()) {
      if (!leaf.is_array()) reject(text("{} must hold only arrays", shape.to_string()));
      const Value zero = builder_.constant(Literal(Shape::scalar(leaf.type())));
      values.push_back(builder_.broadcast(zero, leaf.dims()));
    }
    return values;
  }

  Values start(Op op) {
    if (op == Op::AllToAll && !instruction_.field("dimensions")) return exchange_operands();
    const Attributes attributes = read_attributes(op, instruction_);
    switch (op) {
      case Op::Infeed: return builder_.add(op, leaves_, attributes, {}, shape_.leaves());
      case Op::Outfeed: return builder_.add(op, leaves_, attributes);
      case Op::Send:
        return joined(
            joined(Values(leaves_.begin(), leaves_.end() - 1), stand_ins(declared_element(1))),
            builder_.add(op, leaves_, attributes));
      // It waits only in its done, so that a send can come between the two.
      case Op::Recv:
        return joined(joined(stand_ins(declared_element(0)), stand_ins(declared_element(1))),
                      leaves_);
      default: break;
    }
    if (!instruction_.opcode.ends_with("-start") || op == Op::AllReduce)
      return on_each_array(op, attributes, shape_);
    Values values = joined(leaves_, on_each_array(op, attributes, declared_element(1)));
    for (size_t i = 2; i < shape_.tuple_elements().size(); ++i)
      values = joined(std::move(values), stand_ins(declared_element(i)));
    return values;
  }

  Values finish(Op op) {
    if (op == Op::AllReduce) return leaves_;
    if (op == Op::Send) return {leaves_.back()};
    if (op != Op::Recv) return operands_[0].bundle->element(1, instruction_.location).leaves;
    const Instruction& source = *operands_[0].source;
    const Attributes attributes =
        read_attributes(op, source.opcode == "recv" ? source : instruction_);
    return builder_.add(op, {leaves_.back()}, attributes, {}, shape_.leaves());
  }

  Values on_each_array(Op op, const Attributes& attributes, const Shape& result) {
    const std::vector<Shape> shapes = result.leaves();
    if (shapes.size() != leaves_.size()) {
      reject(text("has {} operands, but the result is declared as {}", leaves_.size(),
                  result.to_string()));
    }
    Values values;
    for (size_t i = 0; i < shapes.size(); ++i)
      values.push_back(builder_.add(op, {leaves_[i]}, attributes, regions_, {shapes[i]})[0]);
    return values;
  }

  /// The all-to-all whose pieces are its operands.
  Values exchange_operands() {
    const Source first_axis("{0}", "");
    Instruction along_axis = instruction_;
    along_axis.fields.push_back({"dimensions", Scanner(first_axis), Scanner(first_axis), 3});
    Values rows;
    for (const Value piece : leaves_)
      rows.push_back(builder_.reshape(piece, joined({1}, piece.dims())));
    const Value arrived = builder_.op(Op::AllToAll, {builder_.concatenate(rows, 0)},
                                      read_attributes(Op::AllToAll, along_axis));
    Values pieces;
    for (int64_t i = 0; i < std::ssize(rows); ++i)
      pieces.push_back(
          builder_.reshape(builder_.slice_axis(arrived, 0, i, i + 1), leaves_[i].dims()));
    return pieces;
  }

  GraphBuilder& builder_;
  const Instruction& instruction_;
  const Shape& shape_;
  std::span<const Operand> operands_;
  std::vector<FunctionPtr> regions_;
  Values leaves_;
};

}  // namespace

std::optional<Op> op_started_by(const Instruction& instruction) {
  const std::optional<Op> started = communication_named(instruction.opcode, "-start");
  return started ? started : op_named(instruction.opcode);
}

bool is_communication(const Instruction& instruction) {
  return std::ranges::any_of(std::array{"", "-start", "-done"}, [&](const char* suffix) {
    return communication_named(instruction.opcode, suffix).has_value();
  });
}

Bundle build_communication(GraphBuilder& builder, const Instruction& instruction,
                           std::span<const Operand> operands,
                           std::span<const Program* const> callees) {
  return CommunicationBuilder(builder, instruction, operands, callees).build();
}

}  // namespace tenfold::hlo
