#pragma once

#include <array>
#include <memory>

#include "pjrt/ffi/abi.h"

// The services that a handler may ask for while it runs.
namespace tenfold::pjrt::ffi {

struct DeviceIdentity {
  /// Among the devices of this process.
  int32_t ordinal = 0;
  GridPlace place;
};

struct Context {
  struct State {
    const TypeId* type = nullptr;
    std::shared_ptr<void> object;
  };

  /// What the handler of each stage left for the later ones.
  std::array<State, kStageCount> states;
  DeviceIdentity device;
};

/// Tells the handlers that this thread calls which device it acts as, while it lives.
class RunningOn {
 public:
  RunningOn(int32_t ordinal, GridPlace place);
  RunningOn(const RunningOn&) = delete;
  RunningOn& operator=(const RunningOn&) = delete;
  ~RunningOn();

 private:
  DeviceIdentity outer_;
};

/// Calls the handler for a stage, and waits until it has finished. Throws its failure, without a
/// location.
void invoke(Handler* handler, Stage stage, Context& context, CallFrame frame);

}  // namespace tenfold::pjrt::ffi
