#include "interpreter/interpreter.h"

#include <algorithm>
#include <utility>

#include "interpreter/array_ops.h"
#include "interpreter/indexing.h"
#include "ir/collectives.h"
#include "ir/communicator.h"
#include "ir/elements.h"
#include "ir/host_calls.h"
#include "ir/op_info.h"
#include "ir/patterns.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::interpreter {
namespace {

/// The values of one call of a function. Each is handed over at its last use, which frees it or
/// lets its user write to it without a copy.
class Frame {
 public:
  explicit Frame(const Function& function) {
    for (const auto& node : function.nodes) {
      first_slot_.push_back(slots_.size());
      slots_.resize(slots_.size() + node->shapes.size());
      for (Value operand : node->operands) ++slot(operand).uses_left;
    }
    for (Value result : function.results) ++slot(result).uses_left;
  }

  void define(Value value, Literal literal) {
    if (slot(value).uses_left > 0) slot(value).literal = std::move(literal);
  }

  Literals use(const std::vector<Value>& values) {
    Literals literals;
    literals.reserve(values.size());
    for (Value value : values) {
      Slot& source = slot(value);
      literals.push_back(--source.uses_left == 0 ? std::move(source.literal) : source.literal);
    }
    return literals;
  }

 private:
  struct Slot {
    Literal literal;
    int64_t uses_left = 0;
  };

  Slot& slot(Value value) { return slots_[first_slot_[value.node->id] + value.index]; }

  std::vector<Slot> slots_;
  std::vector<size_t> first_slot_;  ///< By node.
};

Literals run_node(const Node& node, Literals operands, const CustomCalls& custom_calls);

Literals run_function(const Function& function, Literals arguments,
                      const CustomCalls& custom_calls) {
  TENFOLD_ASSERT(arguments.size() == function.parameters.size());
  Frame frame(function);
  for (size_t i = 0; i < arguments.size(); ++i) {
    frame.define(function.parameters[i], std::move(arguments[i]));
  }
  for (const auto& node : function.nodes) {
    if (node->op == Op::Parameter) continue;
    Literals results = run_node(*node, frame.use(node->operands), custom_calls);
    for (int i = 0; i < std::ssize(results); ++i) {
      frame.define(node->result(i), std::move(results[i]));
    }
  }
  return frame.use(function.results);
}

Literals run_while(const Node& node, Literals state, const CustomCalls& custom_calls) {
  while (element_bits(run_function(*node.regions[0], state, custom_calls)[0], 0) != 0) {
    state = run_function(*node.regions[1], std::move(state), custom_calls);
  }
  return state;
}

/// An index that is out of range picks the last branch.
int64_t chosen_branch(const Literal& selector, int64_t branch_count) {
  const int64_t value = element_as_integer(selector, 0);
  if (selector.shape().type() == ElementType::Pred) return value != 0 ? 0 : 1;
  return value >= 0 && value < branch_count ? value : branch_count - 1;
}

Literals run_conditional(const Node& node, Operands operands, const CustomCalls& custom_calls) {
  const int64_t chosen = chosen_branch(operands[0], std::ssize(node.regions));
  size_t first = 1;
  for (int64_t i = 0; i < chosen; ++i) first += node.regions[i]->parameters.size();
  const Function& branch = *node.regions[chosen];
  return evaluate(branch, operands.subspan(first, branch.parameters.size()), custom_calls);
}

Literals run_tiles(const Node& node, const Literals& operands, const CustomCalls& custom_calls) {
  const Function& region = *node.regions[0];
  const int64_t members = node.attributes.integer(Attr::Count);
  const int64_t tile = node.attributes.integer(Attr::TileSize);
  Literals results = zeroed_results(node);
  for (int64_t first = 0; first < members; first += tile) {
    const int64_t start = std::min(first, members - tile);
    const Literal number =
        Literal::full(Shape::scalar(ElementType::S64), static_cast<double>(start));
    const Literals parts = run_function(region, joined({number}, operands), custom_calls);
    for (size_t i = 0; i < parts.size(); ++i) {
      const int64_t axis = node.attributes.list(Attr::Dimensions)[i];
      if (axis < 0) {
        if (first == 0) results[i] = parts[i];
        continue;
      }
      Dims block = parts[i].shape().dims();
      Placement from = Placement::in(block);
      from.offset = first - start;
      block.back() -= from.offset;
      Placement to = Placement::in(node.shapes[i].dims());
      to.offset = first * to.strides[axis];
      std::rotate(to.strides.begin() + axis, to.strides.begin() + axis + 1, to.strides.end());
      copy_block(block, parts[i], from, results[i], to);
    }
  }
  return results;
}

Literals run_custom_call(const Node& node, Operands operands, const CustomCalls& custom_calls) {
  if (is_annotation(node)) return {operands.begin(), operands.end()};
  const CustomCall function = find_host_call(node, custom_calls);
  Literals results = zeroed_results(node);
  std::vector<const void*> inputs;
  std::vector<void*> outputs;
  for (const Literal& operand : operands) inputs.push_back(operand.bytes());
  for (Literal& result : results) outputs.push_back(result.mutable_bytes());
  function(node, inputs, outputs);
  return results;
}

Literals run_transfer(const Node& node, Operands operands, const CustomCalls& custom_calls) {
  if (is_host_transfer(node)) return run_custom_call(node, operands, custom_calls);
  return node.op == Op::Send ? send_to_device(node, operands) : receive_from_device(node);
}

/// The other axes of an empty result may be far too long to walk.
bool gives_nothing(const Node& node) {
  const auto is_empty = [](const Shape& shape) {
    return shape.is_array() && shape.element_count() == 0;
  };
  return std::ranges::all_of(node.shapes, is_empty) && !has_effects(node);
}

Literals run_node(const Node& node, Literals operands, const CustomCalls& custom_calls) {
  if (gives_nothing(node)) return Literals(node.shapes.begin(), node.shapes.end());
  const Operands in = operands;
  switch (node.op) {
      // clang-format off
    case Op::Abs: case Op::Acos: case Op::Acosh: case Op::Add: case Op::And: case Op::Asin:
    case Op::Asinh: case Op::Atan: case Op::Atan2: case Op::Atanh: case Op::BesselI1e:
    case Op::Cbrt: case Op::Ceil: case Op::Clamp: case Op::Compare: case Op::Complex:
    case Op::Convert: case Op::Cos: case Op::Cosh: case Op::CountLeadingZeros: case Op::Digamma:
    case Op::Divide: case Op::Erf: case Op::ErfInv: case Op::Erfc: case Op::Exp: case Op::Exp2:
    case Op::Expm1: case Op::Floor: case Op::Imag: case Op::IsFinite: case Op::Lgamma:
    case Op::Log: case Op::Log1p: case Op::Log2: case Op::Logistic: case Op::Maximum:
    case Op::Minimum: case Op::Multiply: case Op::MultiplyAdd: case Op::MultiplyHigh: case Op::Negate:
    case Op::NextAfter: case Op::Not: case Op::Or: case Op::Polygamma: case Op::PopulationCount:
    case Op::Power: case Op::Real: case Op::ReducePrecision: case Op::Remainder:
    case Op::RoundNearestAfz: case Op::RoundNearestEven: case Op::Rsqrt: case Op::Select:
    case Op::ShiftLeft: case Op::ShiftRightArithmetic: case Op::ShiftRightLogical: case Op::Sign:
    case Op::Sin: case Op::Sinh: case Op::Sqrt: case Op::Subtract: case Op::Tan: case Op::Tanh:
    case Op::Xor: case Op::Zeta:
      return {elementwise(node, in)};
      // clang-format on

    case Op::Constant: return {node.attributes.literal(Attr::Value)};
    case Op::Iota: return {iota(node)};

    case Op::BitcastConvert: return {bitcast_convert(node, in[0])};
    case Op::Bitcast:
    case Op::Reshape: return {in[0].reinterpreted(node.shape())};
    case Op::Broadcast: return {broadcast(node, in[0])};
    case Op::Concatenate: return {concatenate(node, in)};
    case Op::DynamicSlice: return {dynamic_slice(node, in[0], in.subspan(1))};
    case Op::DynamicUpdateSlice:
      return {dynamic_update_slice(node, std::move(operands[0]), in[1], in.subspan(2))};
    case Op::Gather: return {gather(node, in[0], in[1])};
    case Op::Pad: return {pad(node, in[0], in[1])};
    case Op::Reverse: return {reversed(in[0], node.attributes.list(Attr::Dimensions))};
    case Op::Scatter: return scatter(node, in, custom_calls);
    case Op::Slice: return {slice(node, in[0])};
    case Op::Transpose: return {transposed(in[0], node.attributes.list(Attr::Dimensions))};
    case Op::Windows: return {windows(node, in[0])};

    case Op::Map: return map(node, in, custom_calls);
    case Op::Reduce: return reduce(node, in, custom_calls);
    case Op::ReduceWindow: return reduce_window(node, in, custom_calls);
    case Op::Scan: return scan(node, in, custom_calls);
    case Op::SelectAndScatter: return {select_and_scatter(node, in, custom_calls)};
    case Op::Sort: return sort(node, in, custom_calls);
    case Op::TopK: return top_k(node, in[0]);

    case Op::BatchNormGrad: return batch_norm_grad(node, in);
    case Op::BatchNormInference: return {batch_norm_inference(node, in)};
    case Op::BatchNormTraining: return batch_norm_training(node, in);
    case Op::Cholesky: return {cholesky(node, in[0])};
    case Op::Convolution: return {convolution(node, in[0], in[1])};
    case Op::Dot: return {dot(node, in[0], in[1])};
    case Op::Fft: return {fft(node, in[0])};
    case Op::RngBitGenerator: return rng_bit_generator(node, in[0]);
    case Op::TriangularSolve: return {triangular_solve(node, in[0], in[1])};

    case Op::Eigh: return eigh(node, in[0]);
    case Op::HouseholderProduct: return {householder_product(node, in[0], in[1])};
    case Op::Lu: return lu(node, in[0]);
    case Op::Qr: return qr(node, in[0]);
    case Op::Svd: return svd(node, in[0]);

    case Op::AddDependency: return {in[0]};
    case Op::AfterAll: return zeroed_results(node);
    case Op::Check:
      if (!in[0].values<bool>()[0]) fail_check(node);
      return zeroed_results(node);
    case Op::Call:
    case Op::Fusion: return run_function(*node.regions[0], std::move(operands), custom_calls);
    case Op::Tiles: return run_tiles(node, operands, custom_calls);
    case Op::Conditional: return run_conditional(node, in, custom_calls);
    case Op::Copy:
    case Op::OptimizationBarrier: return operands;
    case Op::CustomCall: return run_custom_call(node, in, custom_calls);
    case Op::While: return run_while(node, std::move(operands), custom_calls);

    case Op::AllGather:
    case Op::AllReduce:
    case Op::AllToAll:
    case Op::CollectiveBroadcast:
    case Op::CollectivePermute:
    case Op::ReduceScatter: return {collective(node, in[0], custom_calls)};
    case Op::PartitionId:
    case Op::ReplicaId: return {device_id(node)};
    case Op::Infeed:
    case Op::Outfeed:
    case Op::Recv:
    case Op::Send: return run_transfer(node, in, custom_calls);
    case Op::ShardingConstraint: return operands;
    case Op::ManualComputation:
      require_unsplit(node, communicator_for(node).grid());
      return run_function(*node.regions[0], std::move(operands), custom_calls);

    // A parameter gets its value from the caller, and no graph holds a tuple.
    case Op::GetTupleElement:
    case Op::Parameter:
    case Op::Tuple: break;
  }
  TENFOLD_UNREACHABLE();
}

}  // namespace

Literals evaluate(const Function& function, Operands arguments, const CustomCalls& custom_calls) {
  return run_function(function, {arguments.begin(), arguments.end()}, custom_calls);
}

Literals evaluate(const Node& node, Operands operands, const CustomCalls& custom_calls) {
  return run_node(node, {operands.begin(), operands.end()}, custom_calls);
}

}  // namespace tenfold::interpreter
