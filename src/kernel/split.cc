#include "kernel/split.h"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>

#include "kernel/analysis.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::kernel {
namespace {

/// A function with more calls is split too: register allocation is slowest across calls.
constexpr int64_t kManyCalls = 1'000;
constexpr int64_t kPieceInstructions = 500;
constexpr int64_t kLocalAlignment = 64;

/// An instruction's home is the piece that it moves to, counted from 1, or the trunk: what remains
/// of the original function.
constexpr int kTrunk = 0;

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

/// Whether it may leave a loop around it.
bool breaks_out(const Instruction& instruction) {
  if (instruction.opcode != Opcode::If) return instruction.opcode == Opcode::BreakIf;
  return std::ranges::any_of(instruction.blocks, [](const Block& block) {
    return std::ranges::any_of(block, [](const Instruction* inner) { return breaks_out(*inner); });
  });
}

/// Which piece each instruction goes to, and which values are used outside their own.
class Homes {
 public:
  explicit Homes(const Function& function)
      : homes_(function.instructions.size(), kTrunk), is_shared_(homes_.size()) {
    assign(function.body);
    for_each_instruction(function.body,
                         [&](const Instruction& user) { note_uses(user.operands, of(user)); });
    note_uses(function.results, kTrunk);
  }

  int of(const Instruction& instruction) const { return homes_[instruction.id]; }
  bool is_shared(const Instruction& value) const { return is_shared_[value.id]; }

 private:
  void assign(const Block& block) {
    int64_t room = 0;
    for (Instruction* instruction : block) {
      const Block alone = {instruction};
      const int64_t size = instruction_count(alone);
      if (size > kPieceInstructions || breaks_out(*instruction)) {
        for (const Block& nested : instruction->blocks) assign(nested);
        room = 0;
        continue;
      }
      // The results of a call follow it, and cannot be parted from it.
      if (size > room && instruction->opcode != Opcode::Result) {
        ++pieces_;
        room = kPieceInstructions;
      }
      room -= size;
      for_each_instruction(alone, [&](const Instruction& moved) { homes_[moved.id] = pieces_; });
    }
  }

  void note_uses(const std::vector<Instruction*>& values, int home) {
    for (const Instruction* value : values) {
      if (of(*value) != home) is_shared_[value->id] = true;
    }
  }

  std::vector<int> homes_;
  std::vector<bool> is_shared_;
  int pieces_ = 0;
};

/// Writes a function anew, as a trunk that calls pieces. All of them share one frame of memory.
class Splitter {
 public:
  Splitter(Function& function, Functions& pieces)
      : source_(std::exchange(function, {})),
        homes_(source_),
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
    if (!spare) trunk_.frame->immediate = frame_bytes_;
    return frame_bytes_;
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

  void reserve(const Instruction& owner, int64_t bytes, int64_t alignment) {
    slots_[owner.id] = round_up(frame_bytes_, alignment);
    frame_bytes_ = slots_[owner.id] + bytes;
  }

  Instruction* slot_of(Block& block, const Instruction& owner, int64_t distance = 0) {
    return offset(block, current().frame, slots_[owner.id] + distance);
  }

  void store(Block& block, Instruction* pointer, Instruction* value) {
    add(block, {Opcode::Store, Scalar::Void, {pointer, value}});
  }

  void share(Block& block, const Instruction& value) {
    if (!homes_.is_shared(value)) return;
    TENFOLD_ASSERT(value.type.scalar != Scalar::Void);
    reserve(value, bytes_of(value.type), value.type.bytes());
    store(block, slot_of(block, value), copies_[value.id]);
  }

  /// Whether it lives in the shared frame, because it may outlive the stack of its piece.
  bool is_frame_memory(const Instruction& value) const {
    return value.opcode == Opcode::Local || value.opcode == Opcode::Table ||
           (value.opcode == Opcode::Variable && homes_.is_shared(value));
  }

  static bool is_made_where_used(const Instruction& value) {
    return value.opcode == Opcode::Constant || value.opcode == Opcode::Data;
  }

  Instruction* fetch(Block& block, const Instruction& value) {
    if (is_made_where_used(value)) return add(block, value);
    Instruction* slot = slot_of(block, value);
    return is_frame_memory(value) ? slot : add(block, {Opcode::Load, value.type, {slot}});
  }

  Instruction* value_of(Block& block, const Instruction& value) {
    if (copies_[value.id] != nullptr && homes_.of(value) == current().home)
      return copies_[value.id];
    if (!piece_) return fetch(block, value);
    Instruction*& imported = piece_->imported[value.id];
    if (imported == nullptr) imported = fetch(piece_->function->body, value);
    return imported;
  }

  void copy_table(Block& block, const Instruction& table) {
    reserve(table, 0, kLocalAlignment);
    for (const Instruction* entry : table.operands) {
      Instruction* value = value_of(block, *entry);
      store(block, slot_of(block, table, frame_bytes_ - slots_[table.id]), value);
      frame_bytes_ += bytes_of(entry->type);
    }
  }

  void place_in_frame(Block& block, const Instruction& memory) {
    if (memory.opcode == Opcode::Table) return copy_table(block, memory);
    if (memory.opcode == Opcode::Local) return reserve(memory, memory.immediate, kLocalAlignment);
    reserve(memory, bytes_of(memory.type), memory.type.bytes());
  }

  Opcode opcode_of_copy(const Instruction& original) const {
    const bool is_access = original.opcode == Opcode::Get || original.opcode == Opcode::Set;
    if (!is_access || !is_frame_memory(*original.operands[0])) return original.opcode;
    return original.opcode == Opcode::Get ? Opcode::Load : Opcode::Store;
  }

  void copy(Block& block, const Instruction& original) {
    if (is_made_where_used(original)) return;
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
      const int home = homes_.of(**next);
      if (home == current().home) {
        copy(block, **next++);
        continue;
      }
      Block& piece = open_piece(home);
      while (next != original.end() && homes_.of(**next) == home) copy(piece, **next++);
      close_and_call_piece(block);
    }
  }

  Block& open_piece(int home) {
    Function& function = *pieces_.emplace_back(std::make_unique<Function>());
    function.name = text("{}.piece.{}", source_.name, home);
    function.is_cold = true;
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
    piece_.reset();

    Instruction* call =
        add(block, {.opcode = Opcode::Run, .operands = {trunk_.frame}, .callee = &callee});
    if (!may_fail) return;
    call->type = Scalar::S32;
    Instruction* failed = add(block, {Opcode::NotEqual, Scalar::Bool, {call, add(block, success)}});
    add(block, {Opcode::ReturnIf, Scalar::Void, {failed, call}});
  }

  const Function source_;
  const Homes homes_;
  /// By id: each value in its own home, and its place in the frame.
  std::vector<Instruction*> copies_;
  std::vector<int64_t> slots_;
  int64_t frame_bytes_ = 0;
  Functions& pieces_;
  Part trunk_;
  std::optional<Part> piece_;
};

}  // namespace

int64_t instruction_count(const Block& block) {
  int64_t count = 0;
  for_each_instruction(block, [&](const Instruction&) { ++count; });
  return count;
}

int64_t split_long_functions(Module& module, SpareMemory spare) {
  Functions functions;
  int64_t spare_bytes = 0;
  for (std::unique_ptr<Function>& function : module.functions) {
    if (is_long(*function)) {
      Splitter splitter(*function, functions);
      if (&function == &module.functions.back()) {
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
