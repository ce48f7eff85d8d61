#include <new>
#include <string>

#include "pjrt/entry.h"
#include "pjrt/status_code.h"
#include "tenfold/error.h"

namespace tenfold::pjrt {
namespace {

void destroy(Status* status);
void get_message(const Status* status, const char** data, size_t* size);
StatusCode get_code(const Status* status);
void visit_payloads(const Status*, void*, void*) {}

struct StatusFunctions {
  size_t struct_size = sizeof(StatusFunctions);
  size_t instance_size = sizeof(void*);
  const void* extensions = nullptr;
  decltype(&destroy) destroy_status = destroy;
  decltype(&get_message) message = get_message;
  decltype(&get_code) code = get_code;
  decltype(&visit_payloads) payloads = visit_payloads;
};

constexpr StatusFunctions kStatusFunctions;

}  // namespace

struct Status {
  const StatusFunctions* functions;
  StatusCode code;
  std::string message;
};

namespace {

/// For when not even an error can be allocated.
Status out_of_memory = {&kStatusFunctions, StatusCode::ResourceExhausted, "out of memory"};

void destroy(Status* status) {
  if (status != &out_of_memory) delete status;
}

void get_message(const Status* status, const char** data, size_t* size) {
  *data = status->message.data();
  *size = status->message.size();
}

StatusCode get_code(const Status* status) {
  return status->code;
}

StatusCode status_code(Code code) {
  switch (code) {
    case Code::InvalidArgument: return StatusCode::InvalidArgument;
    case Code::NotFound: return StatusCode::NotFound;
    case Code::Unimplemented: return StatusCode::Unimplemented;
    case Code::ResourceExhausted: return StatusCode::ResourceExhausted;
    case Code::Cancelled: return StatusCode::Cancelled;
    case Code::Internal: break;
  }
  return StatusCode::Internal;
}

/// "model.py:7:11: message (in jit(f)/sin)", without the parts that are unknown.
std::string describe(const Error& error) {
  const Location& location = error.location();
  std::string message = location.to_string();
  if (!message.empty()) message += ": ";
  message += error.message();
  if (location.scope && !location.scope->empty()) message += " (in " + *location.scope + ")";
  return message;
}

Status* status_of_current_exception() {
  try {
    throw;
  } catch (const StatusError& error) {
    return new Status{&kStatusFunctions, error.status, describe(error)};
  } catch (const Error& error) {
    return new Status{&kStatusFunctions, status_code(error.code()), describe(error)};
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  } catch (const std::exception& error) {
    return new Status{&kStatusFunctions, StatusCode::Internal, error.what()};
  } catch (...) {
    return new Status{&kStatusFunctions, StatusCode::Internal, "an exception of unknown type"};
  }
}

void destroy_error(ActionArguments<Status>& arguments) {
  destroy(arguments.subject);
}

}  // namespace

Status* guarded(void (*body)(void*), void* arguments) {
  try {
    body(arguments);
    return nullptr;
  } catch (...) {
    // Python ends a daemon thread at exit by unwinding it, which is no C++ exception and must pass.
    if (!std::current_exception()) throw;
    try {
      return status_of_current_exception();
    } catch (const std::bad_alloc&) {
      return &out_of_memory;
    }
  }
}

void add_error_functions(Api& api) {
  api[Slot::ErrorDestroy] = entry<destroy_error>;
  api[Slot::ErrorMessage] = query([](const Status& status) { return list_of(status.message); });
  api[Slot::ErrorGetCode] = query([](const Status& status) { return status.code; });
  api[Slot::ErrorForEachPayload] = action([](const Status&) {});
}

}  // namespace tenfold::pjrt
