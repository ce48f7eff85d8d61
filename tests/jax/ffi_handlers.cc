// Handlers as a user writes them, which test_ffi.py builds with jaxlib's headers.

#include <cstdint>
#include <memory>
#include <string_view>
#include <thread>

#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;

namespace {

using Floats = ffi::Buffer<ffi::F32>;
using FloatsOut = ffi::ResultBuffer<ffi::F32>;

/// Writes the sizes that it sees, and then the elements in memory order.
ffi::Error describe(Floats x, FloatsOut out) {
  float* next = out->typed_data();
  for (int64_t size : x.dimensions()) *next++ = static_cast<float>(size);
  std::copy_n(x.typed_data(), x.element_count(), next);
  return ffi::Error::Success();
}

ffi::Error count(FloatsOut out) {
  for (size_t i = 0; i < out->element_count(); ++i) out->typed_data()[i] = static_cast<float>(i);
  return ffi::Error::Success();
}

ffi::Error ordinal(int32_t number, Floats, FloatsOut out) {
  out->typed_data()[0] = static_cast<float>(number);
  return ffi::Error::Success();
}

ffi::Error refuse(FloatsOut) {
  return {ffi::ErrorCode::kOutOfRange, "too far"};
}

#if XLA_FFI_API_MINOR >= 6
ffi::Error place(ffi::LogicalDeviceInfo info, Floats, FloatsOut out) {
  out->typed_data()[0] = static_cast<float>(10 * info.partition_count + info.partition_id);
  return ffi::Error::Success();
}
#endif

ffi::Error list_attributes(bool flag, int8_t small, uint64_t large, float single, double wide,
                           std::string_view text, ffi::Span<const int32_t> list,
                           ffi::Dictionary nested, FloatsOut out) {
  float* next = out->typed_data();
  *next++ = flag ? 1 : 0;
  *next++ = small;
  *next++ = static_cast<float>(INT64_MAX - large);
  *next++ = single;
  *next++ = static_cast<float>((wide - 1) * 0x1p52);
  *next++ = static_cast<float>(*nested.get<int64_t>("inner"));
  for (int32_t item : list) *next++ = static_cast<float>(item);
  for (char c : text) *next++ = static_cast<unsigned char>(c);
  return ffi::Error::Success();
}

ffi::Error double_in_place(Floats x, FloatsOut out) {
  if (x.typed_data() != out->typed_data()) return ffi::Error::InvalidArgument("not in place");
  for (size_t i = 0; i < x.element_count(); ++i) out->typed_data()[i] *= 2;
  return ffi::Error::Success();
}

ffi::Error pass_token(ffi::Token, ffi::Result<ffi::Token>, FloatsOut out) {
  return count(out);
}

/// Answers from another thread, and refuses a negative number.
ffi::Future negate_later(Floats x, FloatsOut out) {
  ffi::Promise promise;
  ffi::Future future(promise);
  std::thread([promise = std::move(promise), x, out]() mutable {
    if (*x.typed_data() < 0) return promise.SetError(ffi::Error::InvalidArgument("negative"));
    *out->typed_data() = -*x.typed_data();
    promise.SetAvailable();
  }).detach();
  return future;
}

int live_counters = 0;

struct Counter {
  static inline ffi::TypeId id;

  explicit Counter(float start) : value(start) { ++live_counters; }
  ~Counter() { --live_counters; }

  float value;
};

ffi::ErrorOr<std::unique_ptr<Counter>> start_counter(float start) {
  if (start < 0) return ffi::Unexpected(ffi::Error::InvalidArgument("a negative start"));
  return std::make_unique<Counter>(start);
}

ffi::Error advance_counter(Counter* counter, float, FloatsOut out) {
  *out->typed_data() = counter->value++;
  return ffi::Error::Success();
}

}  // namespace

XLA_FFI_DEFINE_HANDLER_SYMBOL(Describe, describe, ffi::Ffi::Bind().Arg<Floats>().Ret<Floats>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(Count, count, ffi::Ffi::Bind().Ret<Floats>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(ListAttributes, list_attributes,
                              ffi::Ffi::Bind()
                                  .Attr<bool>("flag")
                                  .Attr<int8_t>("small")
                                  .Attr<uint64_t>("large")
                                  .Attr<float>("single")
                                  .Attr<double>("wide")
                                  .Attr<std::string_view>("text")
                                  .Attr<ffi::Span<const int32_t>>("items")
                                  .Attr<ffi::Dictionary>("nested")
                                  .Ret<Floats>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(DoubleInPlace, double_in_place,
                              ffi::Ffi::Bind().Arg<Floats>().Ret<Floats>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(PassToken, pass_token,
                              ffi::Ffi::Bind().Arg<ffi::Token>().Ret<ffi::Token>().Ret<Floats>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(NegateLater, negate_later,
                              ffi::Ffi::Bind().Arg<Floats>().Ret<Floats>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(
    Ordinal, ordinal, ffi::Ffi::Bind().Ctx<ffi::DeviceOrdinal>().Arg<Floats>().Ret<Floats>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(Refuse, refuse, ffi::Ffi::Bind().Ret<Floats>());
#if XLA_FFI_API_MINOR >= 6
XLA_FFI_DEFINE_HANDLER_SYMBOL(
    Place, place, ffi::Ffi::Bind().Ctx<ffi::LogicalDeviceInfo>().Arg<Floats>().Ret<Floats>());
#endif
XLA_FFI_DEFINE_HANDLER_SYMBOL(StartCounter, start_counter,
                              ffi::Ffi::BindInstantiate().Attr<float>("start"));
XLA_FFI_DEFINE_HANDLER_SYMBOL(
    AdvanceCounter, advance_counter,
    ffi::Ffi::Bind().Ctx<ffi::State<Counter>>().Attr<float>("start").Ret<Floats>());

extern "C" {

void* counter_type_id() {
  return &Counter::id;
}

const void* counter_type_info() {
  static constexpr auto kInfo = ffi::MakeTypeInfo<Counter>();
  return &kInfo;
}

int counters_alive() {
  return live_counters;
}

void untyped_sum(void* out, const void** in) {
  *static_cast<float*>(out) = *static_cast<const float*>(in[0]) + *static_cast<const float*>(in[1]);
}
}
