// The steps of a block: copies, control flow and calls of the host.

#include "cpu/emit/flat_array.h"
#include "cpu/emit/lines.h"
#include "cpu/frame.h"
#include "cpu/lower.h"
#include "cpu/probes.h"
#include "ir/element_type.h"
#include "ir/patterns.h"

namespace tenfold::cpu {
namespace {

/// A value that crosses from one block of code to another: in a buffer that all sides agree on, or
/// without one in variables.
class Carrier {
 public:
  Carrier(const Frame& frame, plan::BufferId buffer, Shape shape)
      : builder_(frame.emission.builder), shape_(std::move(shape)) {
    if (buffer != plan::kNoBuffer) {
      pointer_ = frame.address(buffer);
      return;
    }
    chunks_ = chunks_of(builder_.target(), shape_.type(), shape_.dims());
    for (const Chunk& chunk : chunks_) {
      const Element zero = constant_element(builder_, Literal(Shape::scalar(shape_.type())));
      variables_.emplace_back(splat(zero, chunk.lanes));
    }
  }

  Storage get() const {
    if (pointer_.is_set()) return Storage::at(pointer_, shape_).sealed();
    Storage storage = Storage::in_registers(shape_);
    for (size_t i = 0; i < chunks_.size(); ++i)
      storage.write(builder_, chunks_[i].point, variables_[i].get());
    return storage;
  }

  /// For variables only: the plan fills a buffer.
  void set(const Storage& storage) const {
    for (size_t i = 0; i < chunks_.size(); ++i)
      variables_[i].set(storage.read(builder_, chunks_[i].point));
  }

 private:
  kernel::Builder& builder_;
  Shape shape_;
  kernel::Value pointer_;
  std::vector<Chunk> chunks_;
  std::vector<ElementVariable> variables_;
};

class BlockEmitter {
 public:
  BlockEmitter(const Frame& frame, const plan::Block& block)
      : frame_(frame),
        builder_(frame.emission.builder),
        block_(block),
        bindings_(*block.function),
        prober_(builder_, frame.probes) {}

  std::vector<Storage> emit(std::span<const Storage> arguments) {
    const Function& function = *block_.function;
    for (size_t i = 0; i < arguments.size(); ++i)
      bindings_.bind(function.parameters[i], arguments[i].sealed());
    for (const auto& node : function.nodes) {
      if (node->op != Op::Constant) continue;
      bindings_.bind(node->result(),
                     Storage::of_constant(builder_, node->attributes.literal(Attr::Value)));
    }
    for (const plan::Step& step : block_.steps) {
      time_ = step.time;
      std::visit([&](const auto& action) { emit(action); }, step.action);
    }
    for (Value result : function.results) {
      if (is_tiny(result)) bindings_.bind(result, bindings_.at(result).loaded(builder_));
    }
    for (const plan::Copy& copy : block_.deliveries) emit(copy);
    return storages_of(function.results);
  }

 private:
  bool is_tiny(Value value) const { return frame_.procedure.target.is_tiny(value.shape()); }

  std::vector<Storage> storages_of(std::span<const Value> values) const {
    std::vector<Storage> storages;
    for (Value value : values) storages.push_back(bindings_.at(value));
    return storages;
  }

  kernel::Value scalar(Value value) const { return bindings_.at(value).read(builder_, {}).re; }

  /// A task cannot end the run. It leaves its loops, and the entry sees the flag after it.
  void leave_if_cancelled() {
    if (!frame_.runtime.is_set()) return;
    const kernel::Value is_cancelled = builder_.is_cancelled(frame_.runtime);
    if (!frame_.is_entry()) return builder_.break_if(is_cancelled);
    builder_.return_if(is_cancelled, builder_.constant(kernel::Scalar::S32, 1));
  }

  void emit(const plan::Tiles& tiles) {
    prober_.before(*tiles.stage);
    emit_tiles(frame_, bindings_, tiles, time_);
    if (frame_.is_entry()) leave_if_cancelled();
  }

  void emit(const plan::Kernel& kernel) {
    prober_.before(kernel.group.main_stage());
    emit_kernel(frame_, bindings_, kernel, time_);
  }

  void emit(const plan::Copy& copy) {
    if (!is_tiny(copy.value)) prober_.before_copy(copy.value);
    const Storage source = copy.from == plan::kNoBuffer
                               ? bindings_.at(copy.value)
                               : Storage::at(frame_.address(copy.from), copy.value.shape());
    copy_array(builder_, source, frame_.address(copy.to));
  }

  void emit(const plan::View& view) {
    for (Value output : view.stage->outputs) {
      Storage storage = output.type() == ElementType::Token
                            ? Storage::in_registers(output.shape())
                            : bindings_.at(output.node->operands[output.index]);
      storage.dims = output.dims();
      storage.strides = row_major_strides(storage.dims);
      bindings_.bind(output, std::move(storage));
    }
  }

  void emit(const plan::Loop& loop) {
    prober_.before(*loop.stage);
    const Node& node = loop.stage->node();
    std::vector<Storage> state = storages_of(node.operands);
    std::vector<std::pair<size_t, Carrier>> carried;
    for (size_t i = 0; i < state.size(); ++i) {
      if (is_invariant(node, i)) continue;
      carried.emplace_back(i, Carrier(frame_, loop.body.destinations[i], node.shapes[i]))
          .second.set(state[i]);
    }
    const auto read_state = [&] {
      for (const auto& [i, carrier] : carried) state[i] = carrier.get();
    };
    builder_.loop([&] {
      leave_if_cancelled();
      read_state();
      builder_.break_if(~emit_block(frame_, loop.condition, state)[0].registers[0].re);
      const std::vector<Storage> next = emit_block(frame_, loop.body, state);
      for (const auto& [i, carrier] : carried) carrier.set(next[i]);
    });
    read_state();
    for (Value result : loop.stage->outputs) bindings_.bind(result, std::move(state[result.index]));
  }

  void emit(const plan::Branch& branch) {
    prober_.before(*branch.stage);
    const Node& node = branch.stage->node();
    kernel::Value selector = scalar(node.operands[0]);
    if (node.operands[0].type() == ElementType::Pred) selector = ~selector;
    // Read as unsigned, every selector that is out of range picks the last case.
    selector = convert(selector, kernel::Scalar::U32);

    std::vector<Carrier> carriers;
    for (Value result : branch.stage->outputs)
      carriers.emplace_back(frame_, branch.cases[0].destinations[result.index], result.shape());
    const std::vector<std::vector<Value>> arguments = branch_arguments(node);
    const auto emit_cases = [&](const auto& self, size_t first, size_t count) -> void {
      if (count > 1) {
        const size_t half = count / 2;
        return builder_.if_else(
            selector < first + half, [&] { self(self, first, half); },
            [&] { self(self, first + half, count - half); });
      }
      const std::vector<Storage> results =
          emit_block(frame_, branch.cases[first], storages_of(arguments[first]));
      for (size_t i = 0; i < carriers.size(); ++i) carriers[i].set(results[i]);
    };
    emit_cases(emit_cases, 0, branch.cases.size());
    for (Value result : branch.stage->outputs) bindings_.bind(result, carriers[result.index].get());
  }

  void emit(const plan::HostCall& call) {
    prober_.before(*call.stage);
    kernel::Values pointers;
    for (Value operand : call.stage->node().operands)
      pointers.push_back(bindings_.at(operand).spilled(builder_).pointer);
    for (plan::BufferId result : call.results) pointers.push_back(frame_.address(result));
    const kernel::Value status =
        builder_.host_call(frame_.runtime, call.number, builder_.table(pointers));
    builder_.return_if(not_equal(status, 0), status);
    for (Value result : call.stage->outputs)
      bindings_.bind(
          result, Storage::at(frame_.address(call.results[result.index]), result.shape()).sealed());
  }

  void emit(const plan::Check& check) {
    const Node& node = check.stage->node();
    builder_.return_if(~scalar(node.operands[0]),
                       builder_.constant(kernel::Scalar::S32, kFirstCheckStatus + check.number));
    bindings_.bind(node.result(), Storage::in_registers(Shape::token()));
  }

  const Frame& frame_;
  kernel::Builder& builder_;
  const plan::Block& block_;
  Bindings bindings_;
  Prober prober_;
  int64_t time_ = 0;
};

}  // namespace

void copy_array(kernel::Builder& builder, const Storage& from, kernel::Value pointer) {
  const Shape shape(from.type, from.dims);
  if (shape.element_count() == 0) return;
  if (from.registers.empty()) {
    if (!is_sub_byte(from.type))
      return builder.copy_bytes(pointer, from.pointer, shape.byte_size());
    // Reading and writing the elements clears their unused bits.
    const FlatArray source(from.type, shape.element_count(), from.pointer, {});
    const FlatArray target(from.type, shape.element_count(), pointer, {});
    return for_each_vector(builder, shape.element_count(), builder.target().vector_bytes,
                           [&](const Index& i) { target.write(i, source.read(i)); });
  }
  Storage to = Storage::at(pointer, shape);
  for (const Chunk& chunk : chunks_of(builder.target(), from.type, from.dims)) {
    to.write(builder, chunk.point, from.read(builder, chunk.point));
  }
}

kernel::Value Frame::address(plan::BufferId buffer) const {
  const plan::Buffer& found = procedure.memory.buffers[buffer];
  return found.space == plan::Space::Result ? results[found.result] : workspace.at(found.offset);
}

std::vector<Storage> emit_block(const Frame& frame, const plan::Block& block,
                                std::span<const Storage> arguments) {
  return BlockEmitter(frame, block).emit(arguments);
}

}  // namespace tenfold::cpu
