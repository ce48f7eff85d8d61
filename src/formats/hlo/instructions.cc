#include "formats/hlo/instructions.h"

#include <algorithm>

#include "formats/expansions.h"
#include "formats/hlo/attributes.h"
#include "formats/hlo/communication.h"
#include "formats/hlo/shard_maps.h"
#include "ir/dot_algorithm.h"
#include "ir/elements.h"
#include "ir/host_calls.h"
#include "ir/op_info.h"
#include "ir/sharding_ops.h"
#include "support/numbers.h"

namespace tenfold::hlo {
namespace {

class InstructionBuilder {
 public:
  InstructionBuilder(GraphBuilder& builder, const Instruction& instruction,
                     std::span<const Operand> operands, std::span<const Program* const> callees)
      : builder_(builder), instruction_(instruction), operands_(operands), callees_(callees) {}

  Bundle build() {
    Bundle result = build_unchecked();
    if (instruction_.shape && *instruction_.shape != result.shape) {
      reject(text("the result is declared as {}, but is {}", instruction_.shape->to_string(),
                  result.shape.to_string()));
    }
    return result;
  }

 private:
  [[noreturn]] void reject(const std::string& message, Code code = Code::InvalidArgument) const {
    fail(code, instruction_.location, "{}: {}", instruction_.opcode, message);
  }

  Bundle build_unchecked() {
    if (instruction_.opcode == "domain") return only_operand();
    if (instruction_.opcode == "get-dimension-size") return build_dimension_size();
    if (instruction_.opcode == "rng") return build_rng();
    if (is_communication(instruction_))
      return build_communication(builder_, instruction_, operands_, callees_);
    const std::optional<Op> op = op_named(instruction_.opcode);
    if (!op) {
      fail(Code::Unimplemented, instruction_.location, "unknown or unsupported op {}",
           excerpt(instruction_.opcode));
    }
    op_ = *op;
    attributes_ = read_attributes(op_, instruction_);
    switch (op_) {
      case Op::Constant: return build_constant();
      case Op::Tuple: return build_tuple();
      case Op::GetTupleElement:
        return only_operand().element(attributes_.integer(Attr::Index), instruction_.location);
      case Op::Copy:
      case Op::AddDependency: return build_leaf_by_leaf();
      case Op::OptimizationBarrier: return {only_operand().shape, add(leaves())};
      case Op::Call:
      case Op::Fusion: return build_call();
      case Op::ManualComputation: return {declared_shape(instruction_), add(leaves())};
      case Op::While: return build_while();
      case Op::Conditional: return build_conditional();
      case Op::CustomCall: return build_custom_call();
      case Op::Dot: return build_dot();
      case Op::Bitcast: return build_bitcast();
      case Op::Clamp:
      case Op::Select: return bundle_of(add(with_scalars_broadcast(arrays())));
      default: return bundle_of(add(arrays()));
    }
  }

  void expect_operands(size_t count) const {
    if (operands_.size() == count) return;
    reject(text("needs {} operand{}, but has {}", count, count == 1 ? "" : "s", operands_.size()));
  }

  const Bundle& only_operand() const {
    expect_operands(1);
    return *operands_.front().bundle;
  }

  Values leaves() const {
    Values values;
    for (const Operand& operand : operands_) {
      values.insert(values.end(), operand.bundle->leaves.begin(), operand.bundle->leaves.end());
    }
    return values;
  }

  /// The operands of an op that takes no tuples.
  Values arrays(size_t first = 0) const {
    for (size_t i = first; i < operands_.size(); ++i) {
      const Shape& shape = operands_[i].bundle->shape;
      if (shape.is_tuple()) {
        reject(text("operand {} is the tuple {}, but must be an array", i, shape.to_string()));
      }
    }
    return leaves();
  }

  Values add(Values operands) {
    std::vector<FunctionPtr> regions;
    regions.reserve(callees_.size());
    for (const Program* callee : callees_) regions.push_back(callee->entry);
    std::vector<Shape> declared;
    const bool is_inferred = op_ == Op::Convolution && !instruction_.shape;
    if (!is_inferred && (has_trait(op_, kDeclaresShape) || has_trait(op_, kDeclaresType))) {
      declared = declared_shape(instruction_).leaves();
    }
    return builder_.add(op_, std::move(operands), attributes_, std::move(regions),
                        std::move(declared));
  }

  static Bundle bundle_of(Values results) {
    if (results.size() == 1) return Bundle::of(results.front());
    return {Shape::tuple(shapes_of(results)), std::move(results)};
  }

  Bundle build_constant() {
    Bundle result{instruction_.constant.shape()};
    for (const Literal& leaf : instruction_.constant.leaves()) {
      const bool is_token = leaf.shape().is_token();
      result.leaves.push_back(is_token ? builder_.op(Op::AfterAll, {}) : builder_.constant(leaf));
    }
    return result;
  }

  Bundle build_tuple() const {
    declared_shape(instruction_);  // which bounds the size of the tuple by that of the text
    std::vector<Bundle> elements;
    elements.reserve(operands_.size());
    for (const Operand& operand : operands_) elements.push_back(*operand.bundle);
    return Bundle::tuple(elements);
  }

  /// The first operand may be a tuple, and each of its leaves gets the op.
  Bundle build_leaf_by_leaf() {
    expect_operands(info(op_).arity);
    Bundle result = *operands_.front().bundle;
    const Values all = arrays(1);
    const Values others(all.begin() + std::ssize(result.leaves), all.end());
    for (Value& leaf : result.leaves) leaf = add(joined({leaf}, others)).front();
    return result;
  }

  /// The builder sees only leaves, so the tuples around them are compared here.
  void check_arguments(const Program& callee, std::span<const Operand> arguments) const {
    std::vector<Shape> shapes;
    for (const Operand& argument : arguments) shapes.push_back(argument.bundle->shape);
    if (shapes == callee.parameter_shapes) return;
    reject(text("{} takes {}, but is given {}", excerpt(callee.name),
                Shape::tuple(callee.parameter_shapes).to_string(),
                Shape::tuple(shapes).to_string()));
  }

  void check_result(const Program& callee, const Shape& needed) const {
    if (callee.result_shape == needed) return;
    reject(text("{} returns {}, but must return {}", excerpt(callee.name),
                callee.result_shape.to_string(), needed.to_string()));
  }

  Bundle build_call() {
    check_arguments(*callees_.front(), operands_);
    return {callees_.front()->result_shape, add(leaves())};
  }

  Bundle build_while() {
    const Shape& state = only_operand().shape;
    for (const Program* callee : callees_) check_arguments(*callee, operands_);
    check_result(*callees_[0], Shape::scalar(ElementType::Pred));
    check_result(*callees_[1], state);
    return {state, add(leaves())};
  }

  Bundle build_conditional() {
    if (callees_.empty()) reject("has no branches, but needs at least one");
    expect_operands(1 + callees_.size());
    const Shape& selector = operands_.front().bundle->shape;
    if (selector.is_tuple()) {
      reject(text("the selector is {}, but must be pred[] or s32[]", selector.to_string()));
    }
    for (size_t i = 0; i < callees_.size(); ++i) {
      check_arguments(*callees_[i], operands_.subspan(1 + i, 1));
      check_result(*callees_[i], callees_.front()->result_shape);
    }
    return {callees_.front()->result_shape, add(leaves())};
  }

  Bundle build_dot() {
    expect_operands(2);
    const Values operands = arrays();
    const ElementType type = instruction_.shape.value_or(operands[0].shape()).type();
    return Bundle::of(add_dot(builder_, operands, attributes_, type));
  }

  Bundle build_rng() {
    expect_operands(2);
    const Field* field = instruction_.field("distribution");
    const std::string_view name = field ? Scanner(field->value).peek_word() : "";
    if (name != "rng_uniform" && name != "rng_normal")
      reject("distribution must be rng_uniform or rng_normal");
    const Values operands = arrays();
    return Bundle::of(add_rng(builder_,
                              name == "rng_normal" ? Distribution::Normal : Distribution::Uniform,
                              operands[0], operands[1], declared_shape(instruction_).dims()));
  }

  /// XLA spells some built-in things as custom calls.
  Bundle build_custom_call() {
    const std::string& target = attributes_.text(Attr::Target);
    const Shape& shape = declared_shape(instruction_);
    if (std::optional<Values> results =
            add_builtin_call(builder_, target, leaves(), shape.leaves())) {
      const bool is_as_declared = shapes_of(*results) == shape.leaves();
      return is_as_declared ? Bundle{shape, *results} : bundle_of(*results);
    }
    if (target == "SPMDFullToShardShape" || target == "SPMDShardToFullShape") {
      const std::string& sharding = attributes_.text(Attr::Sharding);
      if (sharding.empty()) return only_operand();
      expect_operands(1);
      const auto cross = target == "SPMDFullToShardShape" ? enter_manual : leave_manual;
      return Bundle::of(cross(builder_, arrays().front(), shape, sharding));
    }
    if (target == kEnterShardMap || target == kLeaveShardMap) return cross_shard_map(target, shape);
    if (target == "TopK" && shape.is_tuple() && !shape.tuple_elements().empty() &&
        shape.tuple_elements().front().rank() > 0) {
      const int64_t count = shape.tuple_elements().front().dims().back();
      return bundle_of(
          builder_.add(Op::TopK, arrays(), {{Attr::Count, count}, {Attr::Largest, true}}));
    }
    const Field* constraints = instruction_.field("operand_layout_constraints");
    return {shape, constraints ? add_call_with_layouts(constraints->value) : add(leaves())};
  }

  Bundle cross_shard_map(std::string_view target, const Shape& shape) {
    const std::vector<Shape> shapes = shape.leaves();
    const std::vector<std::string>& shardings = instruction_.manual_shardings;
    Values values = leaves();
    if (values.size() != shapes.size() || values.size() != shardings.size())
      reject(text("{} needs a result and a sharding for each operand", target));
    for (size_t i = 0; i < values.size(); ++i) {
      if (!shapes[i].is_array()) continue;
      values[i] = target == kLeaveShardMap
                      ? leave_manual(builder_, values[i], shapes[i], shardings[i])
                      : enter_manual(builder_, constrained(builder_, values[i], shardings[i]),
                                     shapes[i], "{manual}");
    }
    return {shape, values};
  }

  /// The target gets row-major buffers, so the axes go into memory order and come back from it.
  Values add_call_with_layouts(Scanner constraints) {
    std::vector<Dims> given;
    std::vector<Shape> listed;
    constraints.expect("{");
    constraints.list("}", [&] {
      const DeclaredShape operand = read_shape(constraints);
      given = joined(std::move(given), memory_orders(operand.shape, operand.layout));
      listed = joined(std::move(listed), operand.shape.leaves());
    });
    Values operands = leaves();
    if (listed != shapes_of(operands)) {
      reject(text("operand_layout_constraints lists {}, but the operands are {}",
                  Shape::tuple(listed).to_string(), Shape::tuple(shapes_of(operands)).to_string()));
    }
    for (size_t i = 0; i < operands.size(); ++i) {
      operands[i] = builder_.transpose(operands[i], given[i]);
    }

    const std::vector<Dims> made = memory_orders(declared_shape(instruction_), instruction_.layout);
    std::vector<Shape> shapes = declared_shape(instruction_).leaves();
    for (size_t i = 0; i < shapes.size(); ++i) {
      shapes[i] = shapes[i].with_dims(pick(shapes[i].dims(), made[i]));
    }
    attributes_.set({Attr::OperandLayouts, recorded_layouts(given)});
    attributes_.set({Attr::ResultLayouts, recorded_layouts(made)});
    Values results = builder_.add(Op::CustomCall, operands, attributes_, {}, shapes);
    for (size_t i = 0; i < results.size(); ++i) {
      results[i] = builder_.transpose(results[i], inverse_permutation(made[i]));
    }
    return results;
  }

  /// The axes of each leaf, from major to minor.
  std::vector<Dims> memory_orders(const Shape& shape, const Layout& layout) const {
    if (!shape.is_tuple()) return {major_to_minor(layout, shape.rank())};
    std::vector<Dims> orders;
    for (size_t i = 0; i < layout.elements.size(); ++i) {
      orders =
          joined(std::move(orders), memory_orders(shape.tuple_elements()[i], layout.elements[i]));
    }
    return orders;
  }

  Dims major_to_minor(const Layout& layout, int64_t rank) const {
    if (layout.tiled) reject("tiled layouts are not supported here", Code::Unimplemented);
    if (layout.minor_to_major.empty()) return sequence(rank);
    return {layout.minor_to_major.rbegin(), layout.minor_to_major.rend()};
  }

  /// XLA's bitcast keeps the bytes as its layouts arrange them, and ours keeps them row-major. So
  /// the axes go into memory order before it, and come back from it after.
  Bundle build_bitcast() {
    expect_operands(1);
    const Value operand = arrays().front();
    const Shape& shape = declared_shape(instruction_);
    if (!shape.is_array() || !operand.shape().is_array()) {
      reject(text("needs two arrays, but is from {} to {}", operand.shape().to_string(),
                  shape.to_string()));
    }
    const Dims from = major_to_minor(operands_.front().source->layout, operand.rank());
    const Dims to = major_to_minor(instruction_.layout, shape.rank());
    const Values stored = builder_.add(Op::Bitcast, {builder_.transpose(operand, from)}, {}, {},
                                       {shape.with_dims(pick(shape.dims(), to))});
    return Bundle::of(builder_.transpose(stored.front(), inverse_permutation(to)));
  }

  /// A clamp's bounds and a select's predicate may be scalars.
  Values with_scalars_broadcast(Values values) {
    expect_operands(3);
    const Dims dims = values[1].dims();
    for (const int64_t i : op_ == Op::Clamp ? Dims{0, 2} : Dims{0}) {
      if (values[i].rank() == 0) values[i] = builder_.broadcast(values[i], dims);
    }
    return values;
  }

  Bundle build_dimension_size() {
    const Shape& shape = only_operand().shape;
    const Field* field = instruction_.field("dimensions");
    const Dims axes = field ? Scanner(field->value).integers("{", "}") : Dims{};
    if (axes.size() != 1 || axes.front() < 0 || axes.front() >= shape.rank()) {
      reject(text("dimensions must list one axis of {}", shape.to_string()));
    }
    const Shape scalar = Shape::scalar(ElementType::S32);
    return Bundle::of(builder_.constant(full_integer(scalar, shape.dim(axes.front()))));
  }

  GraphBuilder& builder_;
  const Instruction& instruction_;
  std::span<const Operand> operands_;
  std::span<const Program* const> callees_;
  Op op_ = Op::Parameter;
  Attributes attributes_;
};

}  // namespace

std::vector<Reference> callees_of(const Instruction& instruction) {
  const std::optional<Op> op = op_started_by(instruction);
  if (!op) return {};
  std::vector<Reference> callees;
  for (const std::string_view name :
       region_fields(*op, instruction.field(kBranchList) != nullptr)) {
    const Field* field = instruction.field(name);
    if (!field) {
      fail(Code::InvalidArgument, instruction.location, "{}: the attribute {} is missing",
           instruction.opcode, name);
    }
    const std::vector<Reference> listed = read_references(field->value);
    if (name != kBranchList && listed.size() != 1) field->value.fail_expected("one computation");
    callees.insert(callees.end(), listed.begin(), listed.end());
  }
  return callees;
}

Bundle build_instruction(GraphBuilder& builder, const Instruction& instruction,
                         std::span<const Operand> operands,
                         std::span<const Program* const> callees) {
  builder.set_location(instruction.location);
  return InstructionBuilder(builder, instruction, operands, callees).build();
}

const Shape& declared_shape(const Instruction& instruction) {
  if (instruction.shape) return *instruction.shape;
  fail(Code::InvalidArgument, instruction.location, "{}: the shape must come before the op",
       instruction.opcode);
}

}  // namespace tenfold::hlo
