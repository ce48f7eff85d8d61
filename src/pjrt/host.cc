#include "pjrt/host.h"

#include <atomic>

#include "algorithms/lapack/cut_over.h"
#include "ir/op_info.h"
#include "support/fail.h"

namespace tenfold::pjrt {
namespace {

std::atomic<const Host*> the_host = nullptr;

template <typename Function, typename... Args>
void ask(Function Host::* function, Args... args) {
  const Host* host = the_host;
  if (host == nullptr) fail(Code::NotFound, {}, "the Python package tenfold is not loaded");
  // A signal can raise an exception in Python before the function has begun.
  const char* failure = "interrupted";
  (host->*function)(&failure, args...);
  if (failure != nullptr) fail(Code::InvalidArgument, {}, "{}", failure);
}

}  // namespace

HostTarget find_target(const char* name) {
  HostTarget target = {};
  if (the_host != nullptr) ask(&Host::find_target, name, &target);
  return target;
}

ffi::Deleter* find_deleter(const ffi::TypeId* type) {
  ffi::Deleter* deleter = nullptr;
  ask(&Host::find_deleter, type, &deleter);
  return deleter;
}

void call_python(uint64_t id, const void* const* operands, void* const* results) {
  ask(&Host::call, id, operands, results);
}

void report_host_failures() {
  const Host* host = the_host;
  if (host != nullptr && *host->has_failed) ask(&Host::report_failures);
}

}  // namespace tenfold::pjrt

void tenfold_set_host(const tenfold::pjrt::Host* host) {
  tenfold::pjrt::the_host = host;
}

bool tenfold_lapack_is_faster(const char* op, const int64_t* dims, size_t rank) {
  const std::optional<tenfold::Op> known = tenfold::op_named(op);
  return known && tenfold::lapack::is_faster(*known, {dims, dims + rank});
}
