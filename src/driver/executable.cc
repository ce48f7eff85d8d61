#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <exception>
#include <memory_resource>

#include "cpu/lower.h"
#include "devices/team.h"
#include "driver/arguments.h"
#include "driver/state.h"
#include "driver/workspace.h"
#include "ir/host_calls.h"
#include "runtime/float_mode.h"
#include "runtime/thread_pool.h"
#include "support/fail.h"

namespace tenfold {
namespace {

/// The pool's threads serve every executable, so they keep subnormals between tasks.
struct FlushingTask {
  runtime::Task task;
  const void* captures;

  static void run(const void* self, int64_t index, int64_t worker) {
    const runtime::FloatMode float_mode(runtime::Subnormals::Flushed);
    const FlushingTask& wrapped = *static_cast<const FlushingTask*>(self);
    wrapped.task(wrapped.captures, index, worker);
  }
};

/// The runtime as one run's code sees it.
struct Run : runtime::Interface {
  Run(const Executable::State& executable, const std::atomic<bool>& flag)
      : Interface{share_work, call_host, &flag}, state(executable) {}

  static void share_work(const Interface* self, runtime::Task task, const void* captures,
                         int64_t count) {
    const Executable::State& state = static_cast<const Run*>(self)->state;
    if (state.subnormals == runtime::Subnormals::Kept) {
      return runtime::parallel_for(state.threads, task, captures, count);
    }
    const FlushingTask flushing = {task, captures};
    runtime::parallel_for(state.threads, FlushingTask::run, &flushing, count);
  }

  static int32_t call_host(const Interface* self, int64_t number, void* const* buffers) {
    const Run& run = *static_cast<const Run*>(self);
    const auto& [node, function] = run.state.host_calls[number];
    const size_t operands = node->operands.size();
    const runtime::FloatMode float_mode;
    try {
      function(*node, {buffers, operands}, {buffers + operands, node->shapes.size()});
      return 0;
    } catch (...) {
      run.failure = std::current_exception();
      // No exception means that the thread is being ended, as Python ends daemon threads at exit.
      // That unwinding cannot cross generated code, so the thread waits for the process to end.
      while (!run.failure) pause();
      return 1;
    }
  }

  const Executable::State& state;
  /// An exception cannot pass through generated code, so it waits here.
  mutable std::exception_ptr failure;
};

template <typename Pointer>
void check_buffers(std::span<Pointer const> buffers, const std::vector<Value>& values,
                   const char* what) {
  if (buffers.size() != values.size()) {
    fail(Code::InvalidArgument, {}, "the program has {} {}s, but {} buffers were given for them",
         values.size(), what, buffers.size());
  }
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (buffers[i] == nullptr && values[i].shape().element_count() > 0) {
      fail(Code::InvalidArgument, {}, "the buffer for {} {} is null, but must hold {}", what, i,
           values[i].shape().to_string());
    }
  }
}

Literal allocate_result(const Program& program) {
  try {
    return Literal(program.result_shape);
  } catch (const Error& error) {
    const auto bytes = [](Value result) { return result.shape().byte_size(); };
    const Value largest = std::ranges::max(program.entry->results, {}, bytes);
    throw Error(error.code(), largest.node->location, error.message());
  }
}

void append_addresses(const Literal& literal, std::pmr::vector<void*>& addresses) {
  if (!literal.shape().is_tuple()) addresses.push_back(const_cast<std::byte*>(literal.bytes()));
  for (const Literal& element : literal.tuple_elements()) append_addresses(element, addresses);
}

}  // namespace

const Program& Executable::program() const {
  return state_->program;
}

int64_t Executable::workspace_bytes() const {
  return state_->workspace_bytes;
}

int Executable::threads() const {
  return state_->threads;
}

void Executable::run(std::span<const void* const> arguments, std::span<void* const> results,
                     const std::atomic<bool>* cancel) const {
  static constinit std::atomic<bool> never = false;
  check_buffers(arguments, program().entry->parameters, "argument");
  check_buffers(results, program().entry->results, "result");
  for (const Alias& alias : state_->aliases) {
    if (arguments[alias.parameter] == results[alias.result]) continue;
    fail(Code::InvalidArgument, {},
         "argument {} and result {} are aliases, but their buffers differ", alias.parameter,
         alias.result);
  }
  const Workspace workspace(state_->workspace_bytes, program().devices.count(),
                            state_->largest_user);
  const runtime::FloatMode float_mode(state_->subnormals);
  const Run run(*state_, cancel != nullptr ? *cancel : never);
  int32_t status = 0;
  const auto call = [&] {
    status = state_->code->entry<runtime::Entry>()(arguments.data(), results.data(),
                                                   workspace.memory(), &run);
  };
  if (state_->needs_devices) {
    devices::as_device_of(program().devices, call);
  } else {
    call();
  }
  if (status == 0) return;
  if (run.failure) std::rethrow_exception(run.failure);
  if (status < cpu::kFirstCheckStatus) fail(Code::Cancelled, {}, "the run was cancelled");
  fail_check(*state_->host_calls[status - cpu::kFirstCheckStatus].node);
}

Literal Executable::run(std::span<const Literal> arguments) const {
  check_arguments(program(), arguments);
  const Function& entry = *program().entry;
  // The lists of a call with up to some dozens of arrays stay off the heap.
  std::byte room[512];
  std::pmr::monotonic_buffer_resource arena(room, sizeof(room));
  std::pmr::vector<void*> addresses(&arena);
  addresses.reserve(entry.parameters.size() + entry.results.size());
  for (const Literal& argument : arguments) append_addresses(argument, addresses);
  Literal result = allocate_result(program());
  append_addresses(result, addresses);

  const std::span<void*> inputs = std::span(addresses).first(entry.parameters.size());
  const std::span<void*> outputs = std::span(addresses).last(entry.results.size());
  for (const Alias& alias : state_->aliases) {
    std::memcpy(outputs[alias.result], inputs[alias.parameter],
                entry.results[alias.result].shape().byte_size());
    inputs[alias.parameter] = outputs[alias.result];
  }
  run(inputs, outputs);
  return result;
}

}  // namespace tenfold
