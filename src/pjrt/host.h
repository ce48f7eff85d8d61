#pragma once

#include <cstdint>

#include "pjrt/ffi/abi.h"

// What the plugin asks of the Python package. python/tenfold/_jax/host.py mirrors these types.
namespace tenfold::pjrt {

/// A handler for each stage, or one untyped function. All are null if the name is unknown.
struct HostTarget {
  ffi::Handler* stages[ffi::kStageCount];
  void (*untyped)();
};

/// Each function sets `*failure` to null if it succeeds, or else to a message that lasts until the
/// thread next calls one.
struct Host {
  void (*find_target)(const char** failure, const char* name, HostTarget* target);
  void (*find_deleter)(const char** failure, const ffi::TypeId* type, ffi::Deleter** deleter);
  void (*call)(const char** failure, uint64_t id, const void* const* operands,
               void* const* results);
  /// Tells of parts of the host that do not work. A compile shows that the user would care.
  void (*report_failures)(const char** failure);
  const bool* has_failed;
};

// These throw the host's failures, without a location.

/// Without a host, no name is known.
HostTarget find_target(const char* name);
ffi::Deleter* find_deleter(const ffi::TypeId* type);
void call_python(uint64_t id, const void* const* operands, void* const* results);
void report_host_failures();

}  // namespace tenfold::pjrt

/// `host` must last as long as the process.
extern "C" void tenfold_set_host(const tenfold::pjrt::Host* host);

/// The cut-over to LAPACK, for an op by its name in HLO and the sizes of its first operand.
extern "C" bool tenfold_lapack_is_faster(const char* op, const int64_t* dims, size_t rank);
