#pragma once

#include <atomic>

namespace tenfold::runtime {

/// Lets Ctrl-C stop a run. It acts only where SIGINT is sure to raise KeyboardInterrupt as soon as
/// the run returns: on the main thread of a Python whose handler is the default one. Any other
/// handler keeps its meaning, and is called after the run.
class InterruptWatch {
 public:
  /// `interruptible` is false for a run that Ctrl-C could not end anyway.
  explicit InterruptWatch(bool interruptible);
  InterruptWatch(const InterruptWatch&) = delete;
  InterruptWatch& operator=(const InterruptWatch&) = delete;
  ~InterruptWatch();

  /// Set by Ctrl-C. Null if this watch does not act.
  const std::atomic<bool>* flag() const { return flag_; }

  /// Whether Ctrl-C came. If so, Python will raise KeyboardInterrupt when it regains control, even
  /// if a callback has met that exception first.
  bool hand_over_interrupt() const;

 private:
  const std::atomic<bool>* flag_ = nullptr;
};

}  // namespace tenfold::runtime
