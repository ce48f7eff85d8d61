#include "runtime/interrupts.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <ctime>
#include <optional>

namespace tenfold::runtime {
namespace {

/// Some of Python's stable ABI, looked up in the process, which need not be a Python.
class Python {
 public:
  bool has_default_handler() const {
    if (is_initialized_ == nullptr || is_initialized_() == 0) return false;
    const int state = take_lock_();
    void* module = loaded_module_("_signal");
    void* current = module ? call_method_(module, "getsignal", "i", SIGINT) : nullptr;
    void* standard = current ? get_attribute_(module, "default_int_handler") : nullptr;
    if (standard == nullptr) clear_error_();
    const bool is_default = standard != nullptr && current == standard;
    release_(standard);
    release_(current);
    release_lock_(state);
    return is_default;
  }

  void interrupt() const { set_interrupt_(); }

 private:
  /// Becomes a pointer to the function of that name.
  struct Symbol {
    const char* name;

    template <typename Function>
    operator Function*() const {
      return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
    }
  };

  int (*is_initialized_)() = Symbol{"Py_IsInitialized"};
  int (*take_lock_)() = Symbol{"PyGILState_Ensure"};
  void (*release_lock_)(int) = Symbol{"PyGILState_Release"};
  void* (*loaded_module_)(const char*) = Symbol{"PyImport_AddModule"};
  void* (*call_method_)(void*, const char*, const char*, ...) = Symbol{"PyObject_CallMethod"};
  void* (*get_attribute_)(void*, const char*) = Symbol{"PyObject_GetAttrString"};
  void (*release_)(void*) = Symbol{"Py_DecRef"};
  void (*clear_error_)() = Symbol{"PyErr_Clear"};
  void (*set_interrupt_)() = Symbol{"PyErr_SetInterrupt"};
};

const Python& python() {
  static const Python functions;
  return functions;
}

using Handler = void (*)(int);

std::atomic<bool> interrupted = false;
std::atomic<Handler> python_handler = nullptr;
/// A callback may start a run within a run.
thread_local int active_watches = 0;
thread_local std::optional<bool> is_main_thread;

[[maybe_unused]] const int watches_forks =
    pthread_atfork(nullptr, nullptr, [] { is_main_thread.reset(); });

bool on_main_thread() {
  if (!is_main_thread) is_main_thread = gettid() == getpid();
  return *is_main_thread;
}

void on_interrupt(int signal) {
  // Python goes first, so that its exception is due by the time that the run stops.
  python_handler.load()(signal);
  interrupted = true;
}

/// Puts our handler in front of Python's. Every call of signal.signal removes it again.
void install_handler() {
  struct sigaction action = {};
  if (sigaction(SIGINT, nullptr, &action) != 0 || (action.sa_flags & SA_SIGINFO) != 0) return;
  const Handler current = action.sa_handler;
  if (current == on_interrupt || current == SIG_IGN || current == SIG_DFL) return;
  // A handler that came later may call ours, and so must not be called by it.
  if (python_handler != nullptr && python_handler != current) return;
  if (!python().has_default_handler()) return;
  python_handler = current;
  action.sa_handler = on_interrupt;
  sigaction(SIGINT, &action, nullptr);
}

/// Whether the coarse clock has moved since the last call. It moves every few milliseconds, and is
/// read without a system call.
bool clock_has_ticked() {
  static timespec last = {};
  timespec now = {};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  const bool ticked = now.tv_sec != last.tv_sec || now.tv_nsec != last.tv_nsec;
  last = now;
  return ticked;
}

}  // namespace

InterruptWatch::InterruptWatch(bool interruptible) {
  if (!interruptible || !on_main_thread()) return;
  if (active_watches++ == 0) interrupted = false;
  if (clock_has_ticked()) install_handler();
  flag_ = &interrupted;
}

InterruptWatch::~InterruptWatch() {
  if (flag_ != nullptr) --active_watches;
}

bool InterruptWatch::hand_over_interrupt() const {
  if (flag_ == nullptr || !*flag_) return false;
  python().interrupt();
  return true;
}

}  // namespace tenfold::runtime
