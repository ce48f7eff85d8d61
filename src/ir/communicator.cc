#include "ir/communicator.h"

#include <utility>

#include "support/fail.h"

namespace tenfold {
namespace {

thread_local Communicator* current = nullptr;

}  // namespace

Communicator* current_communicator() {
  return current;
}

Communicator& communicator_for(const Node& node) {
  if (current != nullptr) return *current;
  fail(Code::InvalidArgument, node.location,
       "{}: the program is for several devices, but is run on one: use run_on_devices",
       to_string(node.op));
}

DeviceScope::DeviceScope(Communicator* communicator)
    : outer_(std::exchange(current, communicator)) {}

DeviceScope::~DeviceScope() {
  current = outer_;
}

}  // namespace tenfold
