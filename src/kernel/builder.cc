#include "kernel/builder.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <new>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "kernel/analysis.h"
#include "kernel/constants.h"
#include "kernel/fold.h"
#include "kernel/function_builder.h"
#include "support/fail.h"

namespace tenfold::kernel {
namespace {

std::vector<Instruction*> instructions_of(std::span<const Value> values) {
  std::vector<Instruction*> instructions;
  instructions.reserve(values.size());
  for (Value value : values) instructions.push_back(value.instruction());
  return instructions;
}

Values results_of(Value call) {
  Values results;
  for (const Instruction* result : call.instruction()->callee->results) {
    const int64_t position = std::ssize(results);
    results.push_back(
        call.builder().add({Opcode::Result, result->type, {call.instruction()}, position}));
  }
  return results;
}

/// Whether its code is hardly longer than a call of it.
bool is_trivial(const Function& function) {
  constexpr int64_t kMostInstructions = 10;
  const auto is_straight = [](const Instruction* step) { return step->blocks.empty(); };
  return std::ranges::all_of(function.body, is_straight) &&
         std::ranges::count_if(function.body, std::not_fn(is_constant)) <= kMostInstructions;
}

/// Adds the body of a trivial function in the place of a call.
void add_inline(Builder& builder, const Instruction& call) {
  std::vector<Instruction*> copies(call.callee->instructions.size());
  for (const Instruction* parameter : call.callee->parameters)
    copies[parameter->id] = call.operands[parameter->immediate];
  for (const Instruction* original : call.callee->body) {
    Instruction copy = *original;
    for (Instruction*& operand : copy.operands) operand = copies[operand->id];
    const Value added = is_constant(original) ? builder.constant_bits(copy.type, copy.immediate)
                                              : builder.add(std::move(copy));
    copies[original->id] = added.instruction();
  }
}

void clear_unused_data(Module& module) {
  std::vector<Data> used(module.data.size());
  for (const auto& function : module.functions) {
    for_each_instruction(function->body, [&](const Instruction& instruction) {
      if (instruction.opcode != Opcode::Data) return;
      used[instruction.immediate] = module.data[instruction.immediate];
    });
  }
  module.data = std::move(used);
}

void remove_uncalled_functions(Module& module) {
  std::unordered_set<const Function*> called = {module.functions.back().get()};
  for (const auto& function : std::views::reverse(module.functions)) {
    if (!called.contains(function.get())) continue;
    for_each_instruction(function->body, [&](const Instruction& instruction) {
      if (instruction.callee != nullptr) called.insert(instruction.callee);
    });
  }
  std::erase_if(module.functions, [&](const auto& entry) { return !called.contains(entry.get()); });
}

}  // namespace

struct Builder::State {
  Target target;
  Module module;
  std::vector<std::unique_ptr<FunctionBuilder>> open_functions;
  std::unordered_map<std::string, const Function*> by_fingerprint;
  std::unordered_map<std::string, const Function*> by_signature;
  std::unordered_map<std::string_view, int64_t> small_data;
  std::unordered_map<const void*, int64_t> large_data;
  int open_loops = 0;

  FunctionBuilder& current() { return *open_functions.back(); }

  FunctionBuilder& open_function(std::string_view name) {
    FunctionBuilder* outer = open_functions.empty() ? nullptr : &current();
    return *open_functions.emplace_back(
        std::make_unique<FunctionBuilder>(std::string(name), outer));
  }

  /// Ends the current function. Returns a call of it, or of its equal, on what it captured.
  Instruction close_function(Opcode opcode, std::span<const Value> results = {}) {
    auto [function, captures] = current().finish(instructions_of(results));
    open_functions.pop_back();
    const auto [entry, is_new] = by_fingerprint.emplace(fingerprint(*function), function.get());
    if (is_new) {
      function->name += text(".{}", module.functions.size());
      module.functions.push_back(std::move(function));
    }
    return {.opcode = opcode, .operands = std::move(captures), .callee = entry->second};
  }

  const Function* pure_function(Builder& builder, std::string_view name, const Values& arguments,
                                bool is_cold, PureBody body) {
    is_cold = is_cold || current().function().is_cold;
    std::string signature = text("{} {}", name, is_cold);
    for (Value argument : arguments) signature += " " + to_string(argument.type());
    if (const auto found = by_signature.find(signature); found != by_signature.end()) {
      return found->second;
    }
    FunctionBuilder& callee = open_function(name);
    callee.function().is_cold = is_cold;
    Values parameters;
    for (Value argument : arguments) {
      parameters.emplace_back(&builder, callee.add_parameter(argument.type()));
    }
    const Instruction call = close_function(Opcode::Call, body(parameters));
    TENFOLD_ASSERT(call.operands.empty());
    return by_signature[signature] = call.callee;
  }

  Block build_block(bool fence, Body body) {
    current().open_block(fence);
    body();
    return current().close_block();
  }

  Block build_loop_body(Body body) {
    ++open_loops;
    Block block = build_block(false, body);
    --open_loops;
    return block;
  }
};

Builder::Builder(Target target, std::string entry_name, std::span<const Type> parameter_types)
    : state_(std::make_unique<State>()) {
  state_->target = target;
  FunctionBuilder& entry = state_->open_function("");
  entry.function().name = std::move(entry_name);
  for (Type type : parameter_types) entry.add_parameter(type);
}

Builder::~Builder() = default;

const Target& Builder::target() const {
  return state_->target;
}

Value Builder::parameter(int position) {
  return {this, state_->open_functions.front()->function().parameters.at(position)};
}

Module Builder::finish() {
  TENFOLD_ASSERT(state_->open_functions.size() == 1);
  const Value success = constant(Scalar::S32, 0);
  state_->module.functions.push_back(state_->current().finish({success.instruction()}).function);
  remove_uncalled_functions(state_->module);
  clear_unused_data(state_->module);
  return std::move(state_->module);
}

Value Builder::add(Instruction instruction) {
  FunctionBuilder& function = state_->current();
  for (Instruction*& operand : instruction.operands) operand = function.import(operand);
  if (!is_pure(instruction)) return {this, function.add_ordered(std::move(instruction))};
  if (const Value simpler = fold(*this, instruction); simpler.is_set()) return simpler;
  return {this, function.add_pure(std::move(instruction))};
}

Value Builder::constant(Type type, Operand number) {
  if (number.value.is_set()) {
    TENFOLD_ASSERT(number.value.type().scalar == type.scalar);
    return splat(number.value, type.lanes);
  }
  if (type.is_float()) {
    const double real = number.integer ? static_cast<double>(*number.integer) : number.real;
    return constant_bits(type, float_immediate(type, real));
  }
  return constant_bits(type, number.integer.value_or(static_cast<int64_t>(number.real)));
}

Value Builder::constant_bits(Type type, uint64_t bits) {
  return {this, state_->current().add_pure({Opcode::Constant, type, {}, wrap_to(type, bits)})};
}

Value Builder::data(Data data) {
  constexpr int64_t kSmallBytes = 1 << 16;
  const int64_t next = std::ssize(state_->module.data);
  int64_t position = 0;
  if (data.size <= kSmallBytes) {
    data = data.in_memory();
    const std::string_view contents(reinterpret_cast<const char*>(data.bytes.get()), data.size);
    position = state_->small_data.emplace(contents, next).first->second;
  } else {
    const void* identity = data.bytes.get();
    if (data.generator) identity = data.generator.get();
    position = state_->large_data.emplace(identity, next).first->second;
  }
  if (position == next) state_->module.data.push_back(std::move(data));
  return add({Opcode::Data, Scalar::ConstPointer, {}, position});
}

Value Builder::copy_of_data(std::span<const std::byte> bytes) {
  static constexpr std::align_val_t kAlignment{64};
  const std::shared_ptr<std::byte> copy(
      static_cast<std::byte*>(::operator new(bytes.size(), kAlignment)),
      [](std::byte* memory) { ::operator delete(memory, kAlignment); });
  std::ranges::copy(bytes, copy.get());
  return data({copy, std::ssize(bytes)});
}

Value Builder::table(std::span<const Value> values) {
  return add({Opcode::Table, Scalar::ConstPointer, instructions_of(values)});
}

Value Builder::local(int64_t bytes) {
  return add({Opcode::Local, Scalar::Pointer, {}, bytes});
}

Value Builder::seal(Value pointer) {
  if (pointer.type().scalar == Scalar::ConstPointer) return pointer;
  return add({Opcode::Seal, Scalar::ConstPointer, {pointer.instruction()}});
}

void Builder::copy_bytes(Value to, Value from, int64_t count) {
  add({Opcode::CopyBytes, Scalar::Void, instructions_of(Values{to, from, index(count)})});
}

void Builder::for_range(Operand begin, Operand end, int64_t step, FunctionRef<void(Value)> body) {
  const Value first = constant(Scalar::S64, begin);
  const Value limit = constant(Scalar::S64, end);
  FunctionBuilder& function = state_->current();
  Instruction* loop =
      function.create({Opcode::For,
                       Scalar::S64,
                       {function.import(first.instruction()), function.import(limit.instruction())},
                       step});
  ++loop->depth;  // As a value it is the counter, which lives in the block.
  loop->blocks.push_back(state_->build_loop_body([&] { body({this, loop}); }));
  function.append(loop);
}

void Builder::loop(Body body) {
  add({.opcode = Opcode::Loop, .blocks = {state_->build_loop_body(body)}});
}

void Builder::break_if(Value condition) {
  TENFOLD_ASSERT(condition.type() == Type(Scalar::Bool));
  add({Opcode::BreakIf, Scalar::Void, {condition.instruction()}});
}

void Builder::if_then(Value condition, Body then_body) {
  if_else(condition, then_body, [] {});
}

void Builder::if_else(Value condition, Body then_body, Body else_body) {
  TENFOLD_ASSERT(condition.type() == Type(Scalar::Bool));
  if (const std::optional<int64_t> known = condition.integer_constant()) {
    return *known != 0 ? then_body() : else_body();
  }
  add({.opcode = Opcode::If,
       .operands = {condition.instruction()},
       .blocks = {state_->build_block(true, then_body), state_->build_block(true, else_body)}});
}

void Builder::return_if(Value condition, Value status) {
  TENFOLD_ASSERT(state_->open_functions.size() == 1);
  add({Opcode::ReturnIf, Scalar::Void, {condition.instruction(), status.instruction()}});
}

Values Builder::call(std::string_view name, const Values& arguments, PureBody body) {
  const Function* callee = state_->pure_function(*this, name, arguments, false, body);
  return results_of(
      add({.opcode = Opcode::Call, .operands = instructions_of(arguments), .callee = callee}));
}

Values Builder::call_if(Value condition, const Values& otherwise, std::string_view name,
                        const Values& arguments, PureBody body) {
  TENFOLD_ASSERT(condition.type() == Type(Scalar::Bool));
  if (condition.integer_constant() == 0) return otherwise;
  const Function* callee = state_->pure_function(*this, name, arguments, true, body);
  TENFOLD_ASSERT(callee->results.size() == otherwise.size());
  Values operands = {condition};
  for (size_t i = 0; i < otherwise.size(); ++i) {
    operands.push_back(constant(callee->results[i]->type, otherwise[i]));
  }
  operands.insert(operands.end(), arguments.begin(), arguments.end());
  return results_of(
      add({.opcode = Opcode::CallIf, .operands = instructions_of(operands), .callee = callee}));
}

void Builder::outline(std::string_view name, Body body) {
  state_->open_function(name);
  body();
  Instruction call = state_->close_function(Opcode::Run);
  if (state_->open_loops > 0 && is_trivial(*call.callee)) return add_inline(*this, call);
  add(std::move(call));
}

void Builder::parallel_for(std::string_view name, Value runtime, int64_t count,
                           FunctionRef<void(Value index, Value worker)> body) {
  FunctionBuilder& task = state_->open_function(name);
  task.function().is_task = true;
  const Value task_index(this, task.add_parameter(Scalar::S64));
  const Value worker(this, task.add_parameter(Scalar::S64));
  body(task_index, worker);
  Instruction run = state_->close_function(Opcode::Parallel);
  run.operands.insert(run.operands.begin(), {runtime.instruction(), index(count).instruction()});
  add(std::move(run));
}

Value Builder::is_cancelled(Value runtime) {
  return add({Opcode::IsCancelled, Scalar::Bool, {runtime.instruction()}});
}

Value Builder::host_call(Value runtime, int64_t number, Value buffers) {
  return add(
      {Opcode::HostCall, Scalar::S32, {runtime.instruction(), buffers.instruction()}, number});
}

double Builder::cost_of(Body body) {
  Block trial = state_->build_block(true, body);
  remove_dead_code(state_->current().function(), trial);
  return estimate_cost(trial, state_->target);
}

}  // namespace tenfold::kernel
