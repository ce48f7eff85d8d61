#include "programs/guarded_code.h"

#include <deque>

#include "driver/stages.h"
#include "lower/lower.h"
#include "runtime/thread_pool.h"
#include "support/custom_calls.h"
#include "support/fail.h"
#include "support/numbers.h"
#include "support/targets.h"

namespace tenfold::fuzz {
namespace {

struct Runtime : runtime::Interface {
  Runtime(int count, const std::vector<const Node*>& calls)
      : Interface{share_work, call_host, &never}, threads(count), host_calls(calls) {}

  static void share_work(const Interface* self, runtime::Task task, const void* captures,
                         int64_t count) {
    runtime::parallel_for(static_cast<const Runtime*>(self)->threads, task, captures, count);
  }

  static int32_t call_host(const Interface* self, int64_t number, void* const* buffers) {
    const Node& node = *static_cast<const Runtime*>(self)->host_calls[number];
    test::reverse_operands(node, {buffers, node.operands.size()},
                           {buffers + node.operands.size(), node.shapes.size()});
    return 0;
  }

  static inline const std::atomic<bool> never = false;
  int threads;
  const std::vector<const Node*>& host_calls;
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
    : sample_(sample), threads_(variant.threads) {
  const backend::Machine machine = machine_for(variant.cpu);
  entry_ =
      run_passes(sample.program,
                 {.optimize = variant.optimize, .custom_calls = test::custom_calls()}, machine);
  if (fault) entry_ = fault(entry_);
  if (variant.donates) aliases_ = all_donations(*entry_);
  const kernel::Target target =
      variant.cpu.empty() ? machine.target : test::with_vectors_of(variant.cpu, machine);
  const lower::Lowered lowered = lower::lower(*entry_, target, threads_, aliases_);
  host_calls_ = lowered.host_calls;
  workspace_bytes_ = lowered.workspace_bytes;
  code_ = std::make_unique<backend::LoadedCode>(backend::compile_objects(lowered.module, machine));
}

Literal GuardedCode::run(GuardedBuffer::Side tight) const {
  constexpr int64_t kWorkspaceAlignment = 64;
  std::deque<GuardedBuffer> buffers;
  std::vector<void*> results;
  for (const Value result : entry_->results)
    results.push_back(buffers.emplace_back(result.shape().byte_size(), tight).data());
  std::vector<const void*> arguments;
  for (const Literal& argument : sample_.arguments) {
    const auto alias = std::ranges::find(aliases_, std::ssize(arguments), &Alias::parameter);
    const int64_t bytes = argument.shape().byte_size();
    const GuardedBuffer& buffer =
        alias != aliases_.end() ? buffers[alias->result] : buffers.emplace_back(bytes, tight);
    std::copy_n(argument.bytes(), bytes, buffer.data());
    if (alias == aliases_.end()) buffer.make_read_only();
    arguments.push_back(buffer.data());
  }
  const GuardedBuffer& workspace =
      buffers.emplace_back(round_up(workspace_bytes_, kWorkspaceAlignment), tight);

  const Runtime runtime(threads_, host_calls_);
  const int32_t status =
      code_->entry<runtime::Entry>()(arguments.data(), results.data(), workspace.data(), &runtime);
  if (status != 0) fail(Code::Internal, {}, "the run ended with status {}", status);
  if (!std::ranges::all_of(buffers, &GuardedBuffer::is_margin_intact))
    fail(Code::Internal, {}, "the run wrote next to a buffer");

  std::vector<Literal> leaves;
  for (size_t i = 0; i < results.size(); ++i)
    leaves.push_back(copy_of(entry_->results[i].shape(), results[i]));
  return Literal::tuple(std::move(leaves));
}

}  // namespace tenfold::fuzz
