#pragma once

#include <cstddef>
#include <cstdint>

#include "pjrt/status_code.h"

// The binary interface of XLA's foreign functions, versions 0.3 to 0.6, as the caller of a handler
// sees it.
namespace tenfold::pjrt::ffi {

/// How most structures begin.
struct Header {
  size_t size;
  void* extensions = nullptr;
};

// The caller defines these three.
struct Failure;
struct Future;
struct Context;

/// xla::PrimitiveType.
using DataType = int32_t;

enum Stage : int32_t { kInstantiate, kPrepare, kInitialize, kExecute };  // NOLINT(*-enum-size)
inline constexpr int kStageCount = 4;

using Kind = int32_t;
inline constexpr Kind kBufferKind = 1;
inline constexpr Kind kArrayKind = 1;
inline constexpr Kind kDictionaryKind = 2;
inline constexpr Kind kScalarKind = 3;
inline constexpr Kind kStringKind = 4;

struct Buffer {
  Header header = {sizeof(Buffer)};
  DataType type;
  const void* data;
  int64_t rank;
  const int64_t* dims;
};

struct Buffers {
  Header header = {sizeof(Buffers)};
  int64_t count;
  const Kind* kinds;
  const Buffer* const* buffers;
};

struct String {
  const char* data;
  size_t size;
};

struct Scalar {
  DataType type;
  const void* value;
};

struct Array {
  DataType type;
  size_t size;
  const void* data;
};

/// Sorted by name.
struct Dictionary {
  Header header = {sizeof(Dictionary)};
  int64_t count;
  const Kind* kinds;
  const String* const* names;
  const void* const* values;
};

struct Api;

struct CallFrame {
  /// Handlers of version 0.3 insist on a size that leaves out the future.
  Header header = {sizeof(CallFrame) - sizeof(void*)};
  const Api* api;
  Context* context;
  Stage stage;
  Buffers operands;
  Buffers results;
  Dictionary attributes;
  /// Set by a handler that finishes later.
  Future* future = nullptr;
};

using Handler = Failure*(CallFrame* frame);
using Deleter = void(void* state);

struct TypeId {
  int64_t value;
};

// The arguments of the functions that a handler may call.

struct CreateFailureArgs {
  Header header;
  const char* message;
  StatusCode status;
};

struct FailureArgs {
  Header header;
  Failure* failure;
  const char* message;  // Only to describe it.
  StatusCode status;    // Likewise, and only from version 0.4 on.
};

struct StateArgs {
  Header header;
  Context* context;
  Stage stage;
  TypeId* type;
  void* state;
};

struct AllocateArgs {
  Header header;
  Context* context;
  size_t size;
  size_t alignment;
  void* data;
};

struct FreeArgs {
  Header header;
  Context* context;
  size_t size;
  void* data;
};

struct ScheduleArgs {
  Header header;
  Context* context;
  void (*task)(void* data);
  void* data;
};

struct ThreadCountArgs {
  Header header;
  Context* context;
  int64_t* count;
};

struct FutureArgs {
  Header header;
  Future* future;
  Failure* failure;  // Only to fail it.
};

struct DeviceOrdinalArgs {
  Header header;
  Context* context;
  int32_t ordinal;
};

struct OptionsArgs {
  Header header;
  Context* context;
  const Dictionary* options;
};

struct GridPlace {
  int32_t replica = 0;
  int32_t partition = 0;
  int32_t replicas = 1;
  int32_t partitions = 1;
};

struct GridPlaceArgs {
  Header header;
  Context* context;
  GridPlace place;
};

struct Version {
  Header header = {sizeof(Version)};
  int32_t major_number = 0;
  int32_t minor_number = 3;
};

struct Api {
  Header header = {sizeof(Api)};
  Version version;
  const void* internal = nullptr;
  Failure* (*create_failure)(CreateFailureArgs*);
  void (*describe_failure)(FailureArgs*);
  void (*destroy_failure)(FailureArgs*);
  Failure* (*register_handler)(void*);
  Failure* (*get_stream)(void*);
  Failure* (*register_type)(void*);
  Failure* (*get_user_data)(void*);
  Failure* (*set_state)(StateArgs*);
  Failure* (*get_state)(StateArgs*);
  Failure* (*allocate)(AllocateArgs*);
  Failure* (*free)(FreeArgs*);
  Failure* (*schedule)(ScheduleArgs*);
  Failure* (*thread_count)(ThreadCountArgs*);
  Failure* (*create_future)(FutureArgs*);
  Failure* (*fulfil_future)(FutureArgs*);
  Failure* (*fail_future)(FutureArgs*);
  Failure* (*get_run_id)(void*);
  Failure* (*get_device_ordinal)(DeviceOrdinalArgs*);
  // From versions 0.5 and 0.6, whose handlers call them without looking at the table's size.
  Failure* (*find_extension)(void*);
  Failure* (*get_options)(OptionsArgs*);
  Failure* (*get_grid_place)(GridPlaceArgs*);
};

}  // namespace tenfold::pjrt::ffi
