#include "pjrt/ffi/api.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <string>
#include <utility>

#include "pjrt/host.h"
#include "support/fail.h"

namespace tenfold::pjrt::ffi {

struct Failure {
  StatusCode status;
  std::string message;
};

struct Future {
  std::mutex mutex;
  std::condition_variable changed;
  bool done = false;
  Failure* failure = nullptr;
};

namespace {

Failure* create_failure(CreateFailureArgs* args) {
  return new Failure{args->status, args->message};
}

void describe_failure(FailureArgs* args) {
  args->message = args->failure->message.c_str();
  if (args->header.size > offsetof(FailureArgs, status)) args->status = args->failure->status;
}

void destroy_failure(FailureArgs* args) {
  delete args->failure;
}

Failure* not_offered(const char* service) {
  return new Failure{StatusCode::Unimplemented, text("Tenfold offers handlers no {}", service)};
}

Failure* check_state_args(const StateArgs& args) {
  if (args.header.size >= sizeof(StateArgs) && args.stage < kExecute) return nullptr;
  return not_offered("state with these headers; build the handler with those of this jaxlib");
}

/// XLA numbers the types that are registered for the CPU, from 1. Handlers assert that theirs has
/// a number.
void number_if_unknown(TypeId& type) {
  static std::atomic<int64_t> next = int64_t{1} << 32;
  int64_t unknown = 0;
  std::atomic_ref(type.value).compare_exchange_strong(unknown, next++);
}

Failure* set_state(StateArgs* args) {
  if (Failure* failure = check_state_args(*args)) return failure;
  try {
    const auto destroy = [deleter = find_deleter(args->type)](void* state) {
      if (deleter != nullptr) deleter(state);
    };
    number_if_unknown(*args->type);
    args->context->states[args->stage] = {args->type, {args->state, destroy}};
    return nullptr;
  } catch (const Error& error) {
    return new Failure{StatusCode::NotFound, error.message()};
  }
}

Failure* get_state(StateArgs* args) {
  if (Failure* failure = check_state_args(*args)) return failure;
  const Context::State& state = args->context->states[args->stage];
  if (state.type == nullptr || state.type->value != args->type->value) {
    return new Failure{StatusCode::NotFound, "no earlier stage left a state of this type"};
  }
  args->state = state.object.get();
  return nullptr;
}

Failure* allocate(AllocateArgs* args) {
  const size_t alignment = std::max(args->alignment, alignof(std::max_align_t));
  if (posix_memalign(&args->data, alignment, args->size) == 0) return nullptr;
  return new Failure{StatusCode::ResourceExhausted,
                     text("cannot allocate {} bytes aligned to {}", args->size, alignment)};
}

Failure* deallocate(FreeArgs* args) {
  std::free(args->data);
  return nullptr;
}

/// A handler's pool is its own thread.
Failure* schedule(ScheduleArgs* args) {
  args->task(args->data);
  return nullptr;
}

Failure* thread_count(ThreadCountArgs* args) {
  *args->count = 1;
  return nullptr;
}

Failure* create_future(FutureArgs* args) {
  args->future = new Future;
  return nullptr;
}

Failure* finish(Future& future, Failure* failure) {
  // Notifies under the lock, since the waiter deletes the future.
  const std::lock_guard lock(future.mutex);
  future.done = true;
  future.failure = failure;
  future.changed.notify_one();
  return nullptr;
}

Failure* await(std::unique_ptr<Future> future) {
  std::unique_lock lock(future->mutex);
  future->changed.wait(lock, [&] { return future->done; });
  return future->failure;
}

Failure* get_device_ordinal(DeviceOrdinalArgs* args) {
  args->ordinal = args->context->device.ordinal;
  return nullptr;
}

Failure* get_grid_place(GridPlaceArgs* args) {
  args->place = args->context->device.place;
  return nullptr;
}

Failure* get_options(OptionsArgs* args) {
  static constexpr Dictionary kNone = {.count = 0};
  args->options = &kNone;
  return nullptr;
}

constexpr Api kApi = {
    .create_failure = create_failure,
    .describe_failure = describe_failure,
    .destroy_failure = destroy_failure,
    .register_handler = [](void*) { return not_offered("registration but through jax.ffi"); },
    .get_stream = [](void*) { return not_offered("stream"); },
    .register_type = [](void*) { return not_offered("registration but through jax.ffi"); },
    .get_user_data = [](void*) { return not_offered("user data"); },
    .set_state = set_state,
    .get_state = get_state,
    .allocate = allocate,
    .free = deallocate,
    .schedule = schedule,
    .thread_count = thread_count,
    .create_future = create_future,
    .fulfil_future = [](FutureArgs* args) { return finish(*args->future, nullptr); },
    .fail_future = [](FutureArgs* args) { return finish(*args->future, args->failure); },
    .get_run_id = [](void*) { return not_offered("run id"); },
    .get_device_ordinal = get_device_ordinal,
    .find_extension = [](void*) { return not_offered("extensions"); },
    .get_options = get_options,
    .get_grid_place = get_grid_place,
};

thread_local DeviceIdentity this_device;

}  // namespace

RunningOn::RunningOn(int32_t ordinal, GridPlace place)
    : outer_(std::exchange(this_device, {ordinal, place})) {}

RunningOn::~RunningOn() {
  this_device = outer_;
}

void invoke(Handler* handler, Stage stage, Context& context, CallFrame frame) {
  context.device = this_device;
  frame.api = &kApi;
  frame.context = &context;
  frame.stage = stage;
  std::unique_ptr<Failure> failure(handler(&frame));
  if (!failure && frame.future != nullptr) {
    failure.reset(await(std::unique_ptr<Future>(frame.future)));
  }
  if (failure) throw StatusError(failure->status, {}, failure->message);
}

}  // namespace tenfold::pjrt::ffi
