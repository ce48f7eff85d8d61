#pragma once

#include "tenfold/custom_call.h"

namespace tenfold::devices {

/// What compiled code calls for an op with the trait kDevice, in the core form, unless that is a
/// transfer with the host.
CustomCall call_for(const Node& node);

}  // namespace tenfold::devices
