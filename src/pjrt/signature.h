#pragma once

#include <vector>

#include "formats/stablehlo/importer.h"
#include "pjrt/array_type.h"
#include "pjrt/client.h"
#include "tenfold/executable.h"

namespace tenfold::pjrt {

/// A parameter or a result.
struct Port {
  ArrayTypePtr type;
  MemoryKind memory = MemoryKind::Device;
};

/// What a module's attributes say of the buffers that its entry takes and gives on a device.
struct Signature {
  std::vector<Port> parameters;
  std::vector<Port> results;
  /// The donated parameters, each with the result that takes its storage.
  std::vector<Alias> aliases;
};

Signature read_signature(const Program& program, const SignatureAttributes& attributes);

/// The program on the arrays that lie row-major where the signature's lie in their layouts.
Program with_layouts(const Program& program, const Signature& signature);

}  // namespace tenfold::pjrt
