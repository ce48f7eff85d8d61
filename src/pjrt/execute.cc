// Runs an executable: its first device on the calling thread, and each other on one of its own.

#include <algorithm>
#include <cstring>
#include <deque>
#include <memory_resource>

#include "devices/team.h"
#include "pjrt/buffers.h"
#include "pjrt/compiled.h"
#include "pjrt/entry.h"
#include "pjrt/events.h"
#include "pjrt/ffi/api.h"
#include "runtime/interrupts.h"
#include "support/fail.h"

namespace tenfold::pjrt {
namespace {

struct ExecuteOptions {
  Header header;
  const void* send_and_receive_callbacks[4];
  int launch_id;
  List<int64_t> kept_arguments;
};

/// The lists have an entry for each device.
struct ExecuteArguments {
  Header header;
  const Loaded* loaded;
  const ExecuteOptions* options;
  Buffer* const* const* argument_lists;
  size_t device_count;
  size_t argument_count;
  Buffer** const* result_lists;
  Event** done;
  Device* device;
};

/// One device's hold on its arguments and results.
class Call {
 public:
  Call(const Compiled& compiled, std::span<Buffer* const> arguments, const Device& device)
      : compiled_(compiled),
        signature_(compiled.signature),
        arguments_(arguments),
        device_(device) {
    if (arguments.size() != signature_.parameters.size()) {
      fail(Code::InvalidArgument, {}, "{} was given {} arguments, but takes {}", name(),
           arguments.size(), signature_.parameters.size());
    }
    inputs_.reserve(arguments.size());
    for (size_t i = 0; i < arguments.size(); ++i) inputs_.push_back(hold_argument(i));
    outputs_.resize(signature_.results.size());
  }

  /// Gives every result its storage. The donated arguments are deleted, but for those in `kept`.
  void place_results(List<int64_t> kept) {
    for (const Alias& alias : signature_.aliases) {
      if (std::find(kept.begin(), kept.end(), alias.parameter) == kept.end()) {
        arguments_[alias.parameter]->remove_storage();
      }
      outputs_[alias.result] = make_writable(alias);
    }
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (!outputs_[i]) outputs_[i] = allocate_result(i);
    }
  }

  /// As the device of that `number` in the grid.
  void run(DeviceGrid grid, int number, const std::atomic<bool>* cancel) {
    const ffi::RunningOn device(
        device_.local_id.value_or(0),
        {number / grid.partitions, number % grid.partitions, grid.replicas, grid.partitions});
    compiled_.executable.run(addresses(inputs_), addresses(outputs_), cancel);
  }

  /// The results will be deleted buffers.
  void drop_results() { std::fill(outputs_.begin(), outputs_.end(), nullptr); }

  void hand_over(Buffer** results) {
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const Port& port = signature_.results[i];
      results[i] = new Buffer(port.type, device_.memory(port.memory), std::move(outputs_[i]));
    }
  }

 private:
  using Holds = std::pmr::vector<StoragePtr>;

  const std::string& name() const { return compiled_.executable.program().name; }

  StoragePtr hold_argument(size_t position) const {
    const Buffer& buffer = *arguments_[position];
    const ArrayType& given = buffer.type();
    const ArrayType& needed = *signature_.parameters[position].type;
    StoragePtr storage = buffer.storage();
    // JAX passes an empty array for a token.
    if (needed.shape.is_token()) return storage;
    if (given.shape != needed.shape) {
      fail(Code::InvalidArgument, {}, "argument {} of {} is {}, but must be {}", position, name(),
           given.shape.to_string(), needed.shape.to_string());
    }
    if (given.layout == needed.layout) return storage;
    return copy_of(storage->data(), given.strides(), needed, buffer.memory());
  }

  StoragePtr allocate_result(size_t position) const {
    const Port& port = signature_.results[position];
    return allocate(*port.type, device_.memory(port.memory));
  }

  /// The argument's storage, after swapping in a copy if anything else could see it change: its
  /// buffer, a NumPy array, another argument or another thread's run.
  const StoragePtr& make_writable(const Alias& alias) {
    StoragePtr& input = inputs_[alias.parameter];
    if (input.use_count() > 1 || input->is_borrowed()) {
      StoragePtr copy = allocate_result(alias.result);
      std::memcpy(copy->data(), input->data(), signature_.results[alias.result].type->bytes);
      input = std::move(copy);
    }
    // Orders the writes to come after the reads of the threads that have let go.
    std::atomic_thread_fence(std::memory_order_acquire);
    return input;
  }

  std::pmr::vector<void*> addresses(const Holds& holds) {
    std::pmr::vector<void*> result(holds.size(), &arena_);
    for (size_t i = 0; i < holds.size(); ++i) result[i] = holds[i]->data();
    return result;
  }

  const Compiled& compiled_;
  const Signature& signature_;
  std::span<Buffer* const> arguments_;
  const Device& device_;
  /// The lists of a call with up to some dozens of arrays stay off the heap.
  std::byte room_[2048];
  std::pmr::monotonic_buffer_resource arena_{room_, sizeof(room_)};
  Holds inputs_{&arena_};
  Holds outputs_{&arena_};
};

/// Calls `run` with the flag that Ctrl-C sets. Returns false if that ended it.
template <typename Run>
bool finishes(const Compiled& compiled, const Run& run) {
  const runtime::InterruptWatch watch(compiled.interruptible);
  try {
    run(watch.flag());
    return true;
  } catch (const std::exception&) {
    // An error would reach Python ahead of KeyboardInterrupt. So the call succeeds, with deleted
    // results that the exception then discards.
    if (watch.hand_over_interrupt()) return false;
    throw;
  }
}

void execute_alone(const Loaded& loaded, const ExecuteArguments& arguments) {
  Call call(*loaded.compiled, {arguments.argument_lists[0], arguments.argument_count},
            arguments.device != nullptr ? *arguments.device : *loaded.local.devices[0]);
  call.place_results(arguments.options->kept_arguments);
  const auto run = [&](const std::atomic<bool>* cancel) { call.run({}, 0, cancel); };
  if (!finishes(*loaded.compiled, run)) call.drop_results();
  call.hand_over(arguments.result_lists[0]);
}

std::unique_ptr<devices::Transport> transport_for(const Loaded& loaded) {
  if (loaded.job == nullptr) return nullptr;
  const std::string& name = loaded.compiled->executable.program().name;
  return loaded.job->transport({name, loaded.program_key, loaded.placement.device_ids});
}

void run_as_team(const Loaded& loaded, std::deque<Call>& calls, const std::atomic<bool>* cancel) {
  const Dims& numbers = loaded.local.numbers;
  const std::unique_ptr<devices::Transport> transport = transport_for(loaded);
  devices::Team team(loaded.placement.grid, numbers, transport.get());
  team.run([&](int number) {
    calls[std::ranges::lower_bound(numbers, number) - numbers.begin()].run(loaded.placement.grid,
                                                                           number, cancel);
  });
}

void execute_together(const Loaded& loaded, const ExecuteArguments& arguments) {
  // All arguments are checked before any is donated.
  std::deque<Call> calls;
  for (size_t i = 0; i < arguments.device_count; ++i) {
    calls.emplace_back(*loaded.compiled,
                       std::span(arguments.argument_lists[i], arguments.argument_count),
                       *loaded.local.devices[i]);
  }
  for (Call& call : calls) call.place_results(arguments.options->kept_arguments);
  const auto run = [&](const std::atomic<bool>* cancel) { run_as_team(loaded, calls, cancel); };
  if (!finishes(*loaded.compiled, run)) {
    for (Call& call : calls) call.drop_results();
  }
  for (size_t i = 0; i < calls.size(); ++i) calls[i].hand_over(arguments.result_lists[i]);
}

void execute(ExecuteArguments& arguments) {
  const Loaded& loaded = *arguments.loaded;
  if (loaded.deleted) fail(Code::InvalidArgument, {}, "the executable has been deleted");
  if (arguments.device_count != loaded.local.devices.size()) {
    fail(Code::InvalidArgument, {},
         "arguments were given for {} devices, but the program runs on {} in this process",
         arguments.device_count, loaded.local.devices.size());
  }
  if (arguments.device_count == 0) return;
  if (loaded.placement.grid.count() == 1) {
    execute_alone(loaded, arguments);
  } else {
    execute_together(loaded, arguments);
  }
  if (arguments.done != nullptr) std::fill_n(arguments.done, arguments.device_count, ready_event());
}

}  // namespace

void add_execute_function(Api& api) {
  api[Slot::LoadedExecute] = entry<execute>;
}

}  // namespace tenfold::pjrt
