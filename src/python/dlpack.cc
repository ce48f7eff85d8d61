#include "python/dlpack.h"

#include <algorithm>
#include <span>

#include "support/fail.h"
#include "support/memory.h"

namespace tenfold::python {
namespace {

/// Whoever takes the array over renames its capsule.
constexpr const char* kCapsuleName = "dltensor";
constexpr int32_t kCpu = 1;

enum class Kind : uint8_t { Int = 0, UInt = 1, Float = 2, BFloat = 4, Complex = 5, Bool = 6 };

struct DlpackType {
  Kind kind;
  uint8_t bits;
  uint16_t lanes = 1;

  bool operator==(const DlpackType& other) const = default;
};

/// DLManagedTensor.
struct ManagedTensor {
  void* data;
  int32_t device_type;
  int32_t device_id;
  int32_t rank;
  DlpackType type;
  const int64_t* dims;
  const int64_t* strides;
  uint64_t byte_offset;
  void* owner;
  void (*destroy)(ManagedTensor* self);
};

struct TypePair {
  ElementType ours;
  DlpackType theirs;
};

using enum ElementType;
constexpr TypePair kTypes[] = {
    {F32, {Kind::Float, 32}},   {F64, {Kind::Float, 64}},   {F16, {Kind::Float, 16}},
    {BF16, {Kind::BFloat, 16}}, {C64, {Kind::Complex, 64}}, {C128, {Kind::Complex, 128}},
    {S8, {Kind::Int, 8}},       {S16, {Kind::Int, 16}},     {S32, {Kind::Int, 32}},
    {S64, {Kind::Int, 64}},     {U8, {Kind::UInt, 8}},      {U16, {Kind::UInt, 16}},
    {U32, {Kind::UInt, 32}},    {U64, {Kind::UInt, 64}},    {Pred, {Kind::Bool, 8}},
};

struct OwnedArray {
  ManagedTensor tensor;
  Dims dims;
  std::shared_ptr<std::byte> memory;
};

bool is_row_major(const ManagedTensor& tensor) {
  if (tensor.strides == nullptr) return true;
  int64_t stride = 1;
  bool matches = true;
  for (int axis = tensor.rank - 1; axis >= 0; --axis) {
    matches &= tensor.dims[axis] == 1 || tensor.strides[axis] == stride;
    stride *= tensor.dims[axis];
  }
  return matches || stride == 0;
}

void destroy_unless_taken(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kCapsuleName) == 0) return;
  auto* tensor = static_cast<ManagedTensor*>(PyCapsule_GetPointer(capsule, kCapsuleName));
  tensor->destroy(tensor);
}

}  // namespace

ArrayView view_array(const Object& capsule) {
  const auto* tensor =
      static_cast<const ManagedTensor*>(PyCapsule_GetPointer(capsule.get(), kCapsuleName));
  if (tensor == nullptr) throw Raised();
  if (tensor->device_type != kCpu || !is_row_major(*tensor)) {
    fail(Code::InvalidArgument, {}, "an array must be row-major and in the CPU's memory");
  }
  const TypePair* pair = std::ranges::find(kTypes, tensor->type, &TypePair::theirs);
  if (pair == std::end(kTypes)) {
    fail(Code::Unimplemented, {}, "DLPack's type {} of {} bits is not supported",
         static_cast<int>(tensor->type.kind), tensor->type.bits);
  }
  return {pair->ours, tensor->dims, tensor->rank,
          static_cast<std::byte*>(tensor->data) + tensor->byte_offset};
}

void* elements_of(const Object& capsule, const Shape& shape) {
  const ArrayView array = view_array(capsule);
  if (array.type != shape.type() ||
      !std::ranges::equal(std::span(array.dims, array.rank), shape.dims())) {
    fail(Code::InvalidArgument, {}, "an array is {}, but the program needs {}",
         array.shape().to_string(), shape.to_string());
  }
  return array.data;
}

Object new_array(const Shape& shape) {
  const TypePair* pair = std::ranges::find(kTypes, shape.type(), &TypePair::ours);
  if (pair == std::end(kTypes)) {
    fail(Code::Unimplemented, {}, "{} cannot be handed to Python", shape.to_string());
  }
  auto array = std::make_unique<OwnedArray>();
  array->dims = shape.dims();
  array->memory = try_allocate(shape.byte_size(), Contents::Anything);
  if (!array->memory) fail(Code::ResourceExhausted, {}, "no memory for {}", shape.to_string());
  array->tensor = {
      .data = array->memory.get(),
      .device_type = kCpu,
      .device_id = 0,
      .rank = static_cast<int32_t>(shape.rank()),
      .type = pair->theirs,
      .dims = array->dims.data(),
      .strides = nullptr,
      .byte_offset = 0,
      .owner = array.get(),
      .destroy = [](ManagedTensor* self) { delete static_cast<OwnedArray*>(self->owner); },
  };
  Object capsule(PyCapsule_New(&array->tensor, kCapsuleName, destroy_unless_taken));
  [[maybe_unused]] const OwnedArray* given_away = array.release();
  return capsule;
}

}  // namespace tenfold::python
