#include <map>
#include <unordered_set>

#include "lower/frame.h"
#include "lower/function.h"
#include "lower/lower.h"
#include "support/fail.h"

namespace tenfold::lower {
namespace {

using kernel::Builder;

/// A value that crosses from one block of code to another: in variables if it is tiny, and else
/// in a buffer that all sides agree on.
class Carrier {
 public:
  Carrier(BufferPtr buffer, Shape shape) : shape_(std::move(shape)), buffer_(std::move(buffer)) {}

  Carrier(Builder& builder, Shape shape)
      : shape_(std::move(shape)),
        chunks_(chunks_of(builder.target(), shape_.type(), shape_.dims())) {
    for (const Chunk& chunk : chunks_) {
      const Element zero = constant_element(builder, Literal(Shape::scalar(shape_.type())));
      variables_.emplace_back(splat(zero, chunk.lanes));
    }
  }

  const BufferPtr& buffer() const { return buffer_; }

  Storage get(Builder& builder) const {
    if (buffer_) return Storage::in(buffer_, shape_).sealed();
    Storage storage = Storage::in_registers(shape_);
    for (size_t i = 0; i < chunks_.size(); ++i)
      storage.write(builder, chunks_[i].point, variables_[i].get());
    return storage;
  }

  /// For variables only: a buffer is filled by making it a destination.
  void set(Builder& builder, const Storage& storage) const {
    for (size_t i = 0; i < chunks_.size(); ++i)
      variables_[i].set(storage.read(builder, chunks_[i].point));
  }

 private:
  Shape shape_;
  BufferPtr buffer_;
  std::vector<Chunk> chunks_;
  std::vector<ElementVariable> variables_;
};

/// Keeps buffers from being overwritten while it lives.
class Reservation {
 public:
  explicit Reservation(const std::vector<Storage>& storages) {
    for (const Storage& storage : storages) {
      if (storage.buffer) ++buffers_.emplace_back(storage.buffer)->occupants;
    }
  }
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() {
    for (const BufferPtr& buffer : buffers_) --buffer->occupants;
  }

 private:
  std::vector<BufferPtr> buffers_;
};

std::vector<Storage> operand_storages(Frame& frame, const Node& node) {
  std::vector<Storage> storages;
  for (Value operand : node.operands) storages.push_back(frame.bindings().at(operand));
  return storages;
}

void emit_while(Frame& frame, const Stage& stage) {
  const Context& context = frame.context();
  Builder& builder = context.builder;
  const Node& loop = stage.node();
  const Function& body = *loop.regions[1];
  std::vector<Storage> state = operand_storages(frame, loop);

  std::vector<std::pair<int, Carrier>> carried;
  std::vector<BufferPtr> destinations(state.size());
  std::vector<Storage> invariants;
  for (int i = 0; i < std::ssize(state); ++i) {
    if (body.results[i] != body.parameters[i] && !is_tiny(builder.target(), loop.shapes[i]))
      destinations[i] = frame.take_over(loop.operands[i], loop.result(i), stage);
  }
  for (int i = 0; i < std::ssize(state); ++i) {
    if (body.results[i] == body.parameters[i]) {
      invariants.push_back(state[i]);
    } else if (is_tiny(builder.target(), loop.shapes[i])) {
      carried.emplace_back(i, Carrier(builder, loop.shapes[i])).second.set(builder, state[i]);
    } else {
      carried.emplace_back(i, Carrier(destinations[i], loop.shapes[i]));
    }
  }
  const Reservation unchanged(invariants);
  IdleMemory idle = frame.idle_memory(destinations);
  frame.release_inputs();

  const auto read_state = [&] {
    for (const auto& [i, carrier] : carried) state[i] = carrier.get(builder);
  };
  builder.loop([&] {
    if (context.host != nullptr) {
      builder.return_if(builder.is_cancelled(context.host->runtime),
                        builder.constant(kernel::Scalar::S32, 1));
    }
    read_state();
    {
      const Reservation still_needed(state);
      builder.break_if(~lower_function(context, *loop.regions[0], state)[0].registers[0].re);
    }
    const std::vector<Storage> next = lower_function(context, body, state, destinations, &idle);
    for (const auto& [i, carrier] : carried) carrier.set(builder, next[i]);
  });
  read_state();
  for (int i = 0; i < std::ssize(state); ++i)
    frame.bindings().bind(loop.result(i), std::move(state[i]));
}

/// By size, the buffers of the operands that die here. A result that takes the place of one can be
/// updated there by the branches.
std::multimap<int64_t, BufferPtr> dying_buffers(Frame& frame, const Node& node) {
  std::multimap<int64_t, BufferPtr> buffers;
  std::unordered_set<const Buffer*> seen;
  for (Value operand : node.operands) {
    const BufferPtr& buffer = frame.bindings().at(operand).buffer;
    if (buffer && buffer->occupants == 1 && !frame.outlives_group(operand) &&
        seen.insert(buffer.get()).second) {
      buffers.emplace(operand.shape().byte_size(), buffer);
    }
  }
  return buffers;
}

void emit_conditional(Frame& frame, const Stage& stage) {
  const Context& context = frame.context();
  Builder& builder = context.builder;
  const Node& node = stage.node();
  const std::vector<Storage> operands = operand_storages(frame, node);
  kernel::Value selector = operands[0].read(builder, {}).re;
  if (node.operands[0].type() == ElementType::Pred) selector = ~selector;
  // Read as unsigned, every selector that is out of range picks the last branch.
  selector = convert(selector, kernel::Scalar::U32);

  std::multimap<int64_t, BufferPtr> dying = dying_buffers(frame, node);
  std::vector<Carrier> carriers;
  std::vector<BufferPtr> destinations;
  for (Value result : stage.outputs) {
    if (is_tiny(builder.target(), result.shape())) {
      carriers.emplace_back(builder, result.shape());
    } else if (auto spare = dying.extract(result.shape().byte_size())) {
      carriers.emplace_back(std::move(spare.mapped()), result.shape());
    } else {
      carriers.emplace_back(frame.allocate(result), result.shape());
    }
    destinations.push_back(carriers.back().buffer());
  }
  IdleMemory idle = frame.idle_memory(destinations);
  frame.release_inputs();

  std::vector<std::vector<Storage>> arguments;
  auto next_operand = operands.begin() + 1;
  for (const FunctionPtr& branch : node.regions) {
    arguments.emplace_back(next_operand, next_operand + std::ssize(branch->parameters));
    next_operand += std::ssize(branch->parameters);
  }
  const auto emit_branches = [&](const auto& self, size_t first, size_t count) -> void {
    if (count > 1) {
      const size_t half = count / 2;
      return builder.if_else(
          selector < first + half, [&] { self(self, first, half); },
          [&] { self(self, first + half, count - half); });
    }
    const std::vector<Storage> results =
        lower_function(context, *node.regions[first], arguments[first], destinations, &idle);
    for (size_t i = 0; i < carriers.size(); ++i) carriers[i].set(builder, results[i]);
  };
  emit_branches(emit_branches, 0, node.regions.size());
  for (size_t i = 0; i < carriers.size(); ++i)
    frame.bindings().bind(stage.outputs[i], carriers[i].get(builder));
}

Context::Host* host_for(const Frame& frame, const Node& node) {
  if (frame.context().host == nullptr) {
    fail(Code::Unimplemented, node.location,
         "a {} is inside the scalar region of another op, but must be outside one",
         to_string(node.op));
  }
  return frame.context().host;
}

void emit_check(Frame& frame, const Stage& stage) {
  Builder& builder = frame.context().builder;
  const Node& node = stage.node();
  std::vector<const Node*>& calls = host_for(frame, node)->calls;
  builder.return_if(~frame.bindings().at(node.operands[0]).read(builder, {}).re,
                    builder.constant(kernel::Scalar::S32, kFirstCheckStatus + std::ssize(calls)));
  calls.push_back(&node);
  frame.bindings().bind(node.result(), Storage::in_registers(Shape::token()));
}

void emit_host_call(Frame& frame, const Stage& stage) {
  Builder& builder = frame.context().builder;
  const Node& node = stage.node();
  Context::Host* host = host_for(frame, node);
  kernel::Values pointers;
  for (const Storage& operand : operand_storages(frame, node))
    pointers.push_back(operand.spilled(builder).pointer);
  std::vector<Storage> results;
  for (Value result : stage.outputs) {
    pointers.push_back(
        results.emplace_back(Storage::in(frame.allocate(result), result.shape())).pointer);
  }
  const kernel::Value status =
      builder.host_call(host->runtime, std::ssize(host->calls), builder.table(pointers));
  host->calls.push_back(&node);
  builder.return_if(not_equal(status, 0), status);
  for (size_t i = 0; i < results.size(); ++i)
    frame.bindings().bind(stage.outputs[i], results[i].sealed());
}

}  // namespace

void emit_control(Frame& frame, const Stage& stage) {
  switch (stage.node().op) {
    case Op::While: return emit_while(frame, stage);
    case Op::Conditional: return emit_conditional(frame, stage);
    case Op::Check: return emit_check(frame, stage);
    case Op::AfterAll:
      return frame.bindings().bind(stage.outputs[0], Storage::in_registers(Shape::token()));
    default: return emit_host_call(frame, stage);
  }
}

}  // namespace tenfold::lower
