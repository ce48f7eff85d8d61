#include "kernel/split.h"

#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>

#include "kernel/analysis.h"
#include "kernel/pieces.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::kernel {
namespace {

/// A function with more calls is split too: register allocation is slowest across calls.
constexpr int64_t kManyCalls = 1'000;
constexpr int64_t kLocalAlignment = 64;

using Functions = std::vector<std::unique_ptr<Function>>;

int64_t bytes_of(Type type) {
  return int64_t{type.bytes()} * type.lanes;
}

bool is_long(const Function& function) {
  int64_t calls = 0;
  for_each_instruction(function.body, [&](const Instruction& instruction) {
    if (instruction.opcode == Opcode::Run || instruction.opcode == Opcode::Parallel) ++calls;
  });
  return calls > kManyCalls || instruction_count(function.body) > kLongFunction;
}

/// Memory for the values that cross cuts. The slot of a dead one is used again, which keeps the
/// frame in the cache and a task's stack small.
class FrameLayout {
 public:
  int64_t bytes() const { return bytes_; }

  int64_t reserve(int64_t bytes, int64_t alignment) {
    const int64_t slot = round_up(bytes_, alignment);
    bytes_ = slot + bytes;
    return slot;
  }

  /// The calls come in the order of `first`.
  int64_t lend(Type type, int64_t first, int64_t last) {
    const auto bytes = static_cast<int64_t>(std::bit_ceil<uint64_t>(bytes_of(type)));
    std::multimap<int64_t, int64_t>& slots = slots_by_last_use_[bytes];
    const bool has_free_slot = !slots.empty() && slots.begin()->first < first;
    const int64_t slot = has_free_slot ? slots.extract(slots.begin()).mapped()
                                       : reserve(bytes, std::min(bytes, kLocalAlignment));
    slots.emplace(last, slot);
    return slot;
  }

 private:
  int64_t bytes_ = 0;
  /// For each size.
  std::map<int64_t, std::multimap<int64_t, int64_t>> slots_by_last_use_;
};

/// Writes a function anew, as a trunk that calls pieces. All of them share one frame of memory.
class Splitter {
 public:
  Splitter(Function& function, bool repeats, Functions& pieces)
      : source_(std::exchange(function, {})),
        cuts_(source_, repeats),
        copies_(source_.instructions.size()),
        slots_(source_.instructions.size()),
        pieces_(pieces),
        trunk_{&function} {
    function.name = source_.name;
    function.is_task = source_.is_task;
    function.is_cold = true;
  }

  /// Returns the size of the frame, which is on the stack unless there is `spare` memory.
  int64_t run(std::optional<SpareMemory> spare) {
    Function& function = *trunk_.function;
    Block& body = function.body;
    for (const Instruction* parameter : source_.parameters)
      function.parameters.push_back(copies_[parameter->id] = create(*parameter));
    trunk_.frame = spare ? offset(body, function.parameters[spare->parameter], spare->offset)
                         : add(body, {Opcode::Local, Scalar::Pointer});
    for (const Instruction* parameter : source_.parameters) share(body, *parameter);
    copy_block(body, source_.body);
    for (const Instruction* result : source_.results)
      function.results.push_back(value_of(body, *result));
    if (!spare) trunk_.frame->immediate = layout_.bytes();
    return layout_.bytes();
  }

 private:
  struct Part {
    Function* function = nullptr;
    int home = kTrunk;
    Instruction* frame = nullptr;
    std::unordered_map<int, Instruction*> imported;
    bool may_fail = false;
  };

  Part& current() { return piece_ ? *piece_ : trunk_; }

  Instruction* create(Instruction instruction) {
    std::deque<Instruction>& all = current().function->instructions;
    instruction.id = static_cast<int>(all.size());
    return &all.emplace_back(std::move(instruction));
  }

  Instruction* add(Block& block, Instruction instruction) {
    return block.emplace_back(create(std::move(instruction)));
  }

  Instruction* offset(Block& block, Instruction* pointer, int64_t bytes) {
    Instruction* distance = add(block, {Opcode::Constant, Scalar::S64, {}, bytes});
    return add(block, {Opcode::Offset, Scalar::Pointer, {pointer, distance}});
  }

  void lend_slot(const Instruction& owner) {
    slots_[owner.id] = layout_.lend(owner.type, cuts_.position(owner), cuts_.last_use(owner));
  }

  Instruction* slot_of(Block& block, const Instruction& owner) {
    return offset(block, current().frame, slots_[owner.id]);
  }

  void store(Block& block, Instruction* pointer, Instruction* value) {
    add(block, {Opcode::Store, Scalar::Void, {pointer, value}});
  }

  void share(Block& block, const Instruction& value) {
    if (!cuts_.is_shared(value)) return;
    TENFOLD_ASSERT(value.type.scalar != Scalar::Void);
    lend_slot(value);
    store(block, slot_of(block, value), copies_[value.id]);
  }

  /// Whether it lives in the shared frame, because it may outlive the stack of its piece.
  bool is_frame_memory(const Instruction& value) const {
    return value.opcode == Opcode::Local || value.opcode == Opcode::Table ||
           (value.opcode == Opcode::Variable && cuts_.is_shared(value));
  }

  Instruction* fetch(Block& block, const Instruction& value) {
    if (is_rematerialized(value)) {
      Instruction again = value;
      for (Instruction*& operand : again.operands) operand = value_of(block, *operand);
      return add(block, std::move(again));
    }
    Instruction* slot = slot_of(block, value);
    return is_frame_memory(value) ? slot : add(block, {Opcode::Load, value.type, {slot}});
  }

  Instruction* value_of(Block& block, const Instruction& value) {
    if (copies_[value.id] != nullptr && cuts_.home_of(value) == current().home)
      return copies_[value.id];
    if (!piece_) return fetch(block, value);
    Instruction*& imported = piece_->imported[value.id];
    if (imported == nullptr) imported = fetch(piece_->function->body, value);
    return imported;
  }

  void place_in_frame(Block& block, const Instruction& memory) {
    if (memory.opcode == Opcode::Variable) return lend_slot(memory);
    slots_[memory.id] = layout_.reserve(memory.immediate, kLocalAlignment);
    for (const Instruction* entry : memory.operands) {  // of a table
      Instruction* value = value_of(block, *entry);
      store(block, offset(block, current().frame, layout_.reserve(bytes_of(entry->type), 1)),
            value);
    }
  }

  Opcode opcode_of_copy(const Instruction& original) const {
    const bool is_access = original.opcode == Opcode::Get || original.opcode == Opcode::Set;
    if (!is_access || !is_frame_memory(*original.operands[0])) return original.opcode;
    return original.opcode == Opcode::Get ? Opcode::Load : Opcode::Store;
  }

  void copy(Block& block, const Instruction& original) {
    if (original.operands.empty() && is_rematerialized(original)) return;
    if (is_frame_memory(original)) return place_in_frame(block, original);
    Instruction* copied = copies_[original.id] = create({.opcode = opcode_of_copy(original),
                                                         .type = original.type,
                                                         .immediate = original.immediate,
                                                         .mask = original.mask,
                                                         .callee = original.callee});
    for (const Instruction* operand : original.operands)
      copied->operands.push_back(value_of(block, *operand));
    for (const Block& nested : original.blocks) {
      Block& inner = copied->blocks.emplace_back();
      share(inner, original);  // A loop's value is its counter.
      copy_block(inner, nested);
    }
    block.push_back(copied);
    if (original.blocks.empty()) share(block, original);
    if (original.opcode == Opcode::ReturnIf) current().may_fail = true;
  }

  void copy_block(Block& block, const Block& original) {
    for (auto next = original.begin(); next != original.end();) {
      const int home = cuts_.home_of(**next);
      if (home == current().home) {
        copy(block, **next++);
        continue;
      }
      Block& piece = open_piece(home);
      while (next != original.end() && cuts_.home_of(**next) == home) copy(piece, **next++);
      close_and_call_piece(block);
    }
  }

  Block& open_piece(int home) {
    Function& function = *pieces_.emplace_back(std::make_unique<Function>());
    function.name = text("{}.piece.{}", source_.name, home);
    function.is_cold = !cuts_.is_hot(home);
    piece_ = Part{&function, home};
    piece_->frame = create({Opcode::Parameter, Scalar::Pointer});
    function.parameters = {piece_->frame};
    return function.body;
  }

  void close_and_call_piece(Block& block) {
    Function& callee = *current().function;
    const bool may_fail = current().may_fail;
    const Instruction success{Opcode::Constant, Scalar::S32};
    if (may_fail) callee.results = {add(callee.body, success)};
    remove_dead_code(callee, callee.body, callee.results);
    piece_.reset();

    Instruction* call =
        add(block, {.opcode = Opcode::Run, .operands = {trunk_.frame}, .callee = &callee});
    if (!may_fail) return;
    call->type = Scalar::S32;
    Instruction* failed = add(block, {Opcode::NotEqual, Scalar::Bool, {call, add(block, success)}});
    add(block, {Opcode::ReturnIf, Scalar::Void, {failed, call}});
  }

  const Function source_;
  const Pieces cuts_;
  /// By id: each value in its own home, and its place in the frame.
  std::vector<Instruction*> copies_;
  std::vector<int64_t> slots_;
  FrameLayout layout_;
  Functions& pieces_;
  Part trunk_;
  std::optional<Part> piece_;
};

}  // namespace

int64_t split_long_functions(Module& module, SpareMemory spare) {
  Functions functions;
  int64_t spare_bytes = 0;
  for (std::unique_ptr<Function>& function : module.functions) {
    if (is_long(*function)) {
      const bool is_entry = &function == &module.functions.back();
      Splitter splitter(*function, /*repeats=*/!is_entry, functions);
      if (is_entry) {
        spare_bytes = round_up(splitter.run(spare), kLocalAlignment);
      } else {
        splitter.run(std::nullopt);
      }
    }
    functions.push_back(std::move(function));
  }
  module.functions = std::move(functions);
  return spare_bytes;
}

}  // namespace tenfold::kernel
