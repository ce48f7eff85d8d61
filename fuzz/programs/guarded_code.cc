#include "programs/guarded_code.h"

#include <deque>
#include <exception>

#include "cpu/lower.h"
#include "driver/stages.h"
#include "ir/host_calls.h"
#include "programs/outcome.h"
#include "runtime/thread_pool.h"
#include "support/fail.h"
#include "support/numbers.h"
#include "support/targets.h"

namespace tenfold::fuzz {
namespace {

struct Runtime : runtime::Interface {
  explicit Runtime(const Executable::State& executable)
      : Interface{share_work, call_host, &never}, state(executable) {}

  static void share_work(const Interface* self, runtime::Task task, const void* captures,
                         int64_t count) {
    runtime::parallel_for(static_cast<const Runtime*>(self)->state.threads, task, captures, count);
  }

  static int32_t call_host(const Interface* self, int64_t number, void* const* buffers) {
    const Runtime& runtime = *static_cast<const Runtime*>(self);
    const auto& [node, function] = runtime.state.host_calls[number];
    const size_t operands = node->operands.size();
    try {
      function(*node, {buffers, operands}, {buffers + operands, node->shapes.size()});
      return 0;
    } catch (const Error&) {
      runtime.failure = std::current_exception();
      return 1;
    }
  }

  static inline const std::atomic<bool> never = false;
  const Executable::State& state;
  mutable std::exception_ptr failure;
};

std::vector<Alias> all_donations(const Function& entry) {
  std::vector<Alias> aliases;
  Dims taken;
  for (int result = 0; result < std::ssize(entry.results); ++result) {
    for (const int64_t parameter : other_axes(std::ssize(entry.parameters), taken)) {
      if (entry.parameters[parameter].shape().byte_size() !=
          entry.results[result].shape().byte_size())
        continue;
      aliases.push_back({static_cast<int>(parameter), result});
      taken.push_back(parameter);
      break;
    }
  }
  return aliases;
}

backend::Machine machine_for(const std::string& cpu) {
  if (cpu.empty()) return backend::find_machine();
  const backend::Machine wanted = backend::find_machine(cpu, "x86_64-linux-gnu");
  return wanted.runs_here ? wanted : backend::find_machine();
}

}  // namespace

GuardedCode::GuardedCode(const Sample& sample, const Variant& variant, const Fault& fault)
    : sample_(sample), state_(sample.program, {.threads = variant.threads}) {
  const backend::Machine machine = machine_for(variant.cpu);
  entry_ = run_passes(sample.program,
                      {.optimize = variant.optimize, .custom_calls = recording_calls()}, machine);
  if (fault) entry_ = fault(entry_);
  if (variant.donates) state_.aliases = all_donations(*entry_);
  const kernel::Target target =
      variant.cpu.empty() ? machine.target : test::with_vectors_of(variant.cpu, machine);
  const cpu::Lowered lowered = cpu::lower(*entry_, target, state_.threads, state_.aliases);
  for (const Node* node : lowered.host_calls) state_.add_host_call(*node, recording_calls());
  state_.workspace_bytes = lowered.workspace_bytes;
  state_.code =
      std::make_unique<backend::LoadedCode>(backend::compile_objects(lowered.module, machine));
}

Literal GuardedCode::run(GuardedBuffer::Side tight) const {
  constexpr int64_t kWorkspaceAlignment = 64;
  std::deque<GuardedBuffer> buffers;
  std::vector<void*> results;
  for (const Value result : entry_->results)
    results.push_back(buffers.emplace_back(result.shape().byte_size(), tight).data());
  std::vector<const void*> arguments;
  for (const Literal& argument : sample_.arguments) {
    const auto alias = std::ranges::find(state_.aliases, std::ssize(arguments), &Alias::parameter);
    const int64_t bytes = argument.shape().byte_size();
    const GuardedBuffer& buffer =
        alias != state_.aliases.end() ? buffers[alias->result] : buffers.emplace_back(bytes, tight);
    std::copy_n(argument.bytes(), bytes, buffer.data());
    if (alias == state_.aliases.end()) buffer.make_read_only();
    arguments.push_back(buffer.data());
  }
  const GuardedBuffer& workspace =
      buffers.emplace_back(round_up(state_.workspace_bytes, kWorkspaceAlignment), tight);

  const Runtime runtime(state_);
  const int32_t status = state_.code->entry<runtime::Entry>()(arguments.data(), results.data(),
                                                              workspace.data(), &runtime);
  if (!std::ranges::all_of(buffers, &GuardedBuffer::is_margin_intact))
    fail(Code::Internal, {}, "the run wrote next to a buffer");
  if (runtime.failure) std::rethrow_exception(runtime.failure);
  if (status >= cpu::kFirstCheckStatus)
    fail_check(*state_.host_calls.at(status - cpu::kFirstCheckStatus).node);
  if (status != 0) fail(Code::Internal, {}, "the run ended with status {}", status);

  std::vector<Literal> leaves;
  for (size_t i = 0; i < results.size(); ++i)
    leaves.push_back(copy_of(entry_->results[i].shape(), results[i]));
  return Literal::tuple(std::move(leaves));
}

}  // namespace tenfold::fuzz
