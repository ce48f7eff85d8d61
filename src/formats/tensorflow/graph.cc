#include "formats/tensorflow/graph.h"

#include <algorithm>
#include <charconv>

#include "formats/scanner.h"
#include "formats/tensorflow/errors.h"

namespace tenfold::tensorflow {
namespace {

struct TypeRow {
  std::string_view name;
  std::optional<ElementType> type;
};

using enum ElementType;

// By number.
constexpr TypeRow kTypes[] = {
    {"DT_INVALID", {}},
    {"DT_FLOAT", F32},
    {"DT_DOUBLE", F64},
    {"DT_INT32", S32},
    {"DT_UINT8", U8},
    {"DT_INT16", S16},
    {"DT_INT8", S8},
    {"DT_STRING", {}},
    {"DT_COMPLEX64", C64},
    {"DT_INT64", S64},
    {"DT_BOOL", Pred},
    {"DT_QINT8", {}},
    {"DT_QUINT8", {}},
    {"DT_QINT32", {}},
    {"DT_BFLOAT16", BF16},
    {"DT_QINT16", {}},
    {"DT_QUINT16", {}},
    {"DT_UINT16", U16},
    {"DT_COMPLEX128", C128},
    {"DT_HALF", F16},
    {"DT_RESOURCE", {}},
    {"DT_VARIANT", {}},
    {"DT_UINT32", U32},
    {"DT_UINT64", U64},
    {"DT_FLOAT8_E5M2", F8E5M2},
    {"DT_FLOAT8_E4M3FN", F8E4M3FN},
    {"DT_FLOAT8_E4M3FNUZ", F8E4M3FNUZ},
    {"DT_FLOAT8_E4M3B11FNUZ", F8E4M3B11FNUZ},
    {"DT_FLOAT8_E5M2FNUZ", F8E5M2FNUZ},
    {"DT_INT4", S4},
    {"DT_UINT4", U4},
};

const TypeRow* row_of(DataType type) {
  const auto number = static_cast<size_t>(type);
  return number < std::size(kTypes) ? &kTypes[number] : nullptr;
}

template <typename T>
T single(const std::vector<T>& values, std::string_view name, std::string_view kind,
         std::optional<T> absent) {
  if (values.size() == 1) return values[0];
  if (values.empty() && absent) return *absent;
  reject("the attribute '{}' must be {}, but is missing or something else", name, kind);
}

}  // namespace

std::optional<ElementType> element_type(DataType type) {
  const TypeRow* row = row_of(type);
  return row != nullptr ? row->type : std::nullopt;
}

std::string to_string(DataType type) {
  const TypeRow* row = row_of(type);
  return row != nullptr ? std::string(row->name) : text("type {}", static_cast<int>(type));
}

std::optional<DataType> data_type_named(std::string_view name) {
  const auto* row = std::ranges::find(kTypes, name, &TypeRow::name);
  if (row == std::end(kTypes)) return std::nullopt;
  return static_cast<DataType>(row - kTypes);
}

bool is_complete(const PartialDims& dims) {
  return dims && std::ranges::all_of(*dims, [](int64_t size) { return size >= 0; });
}

bool is_compatible(const PartialDims& partial, const Dims& dims) {
  const auto agrees = [](int64_t given, int64_t size) { return given < 0 || given == size; };
  return !partial || std::ranges::equal(*partial, dims, agrees);
}

std::string shown_partial(const PartialDims& dims) {
  if (!dims) return "an unknown shape";
  std::string sizes;
  for (int64_t size : *dims) {
    if (!sizes.empty()) sizes += ',';
    sizes += size < 0 ? "?" : std::to_string(size);
  }
  return text("[{}]", sizes);
}

const AttrValue& AttrMap::operator[](std::string_view name) const {
  static const AttrValue nothing;
  const auto found = values.find(name);
  return found != values.end() ? found->second : nothing;
}

bool AttrMap::flag(std::string_view name, bool absent) const {
  return single<int64_t>((*this)[name].integers, name, "a flag", absent) != 0;
}

int64_t AttrMap::integer(std::string_view name, std::optional<int64_t> absent) const {
  return single((*this)[name].integers, name, "an integer", absent);
}

double AttrMap::real(std::string_view name, std::optional<double> absent) const {
  return single((*this)[name].reals, name, "a number", absent);
}

std::string AttrMap::text(std::string_view name, std::optional<std::string_view> absent) const {
  return single((*this)[name].strings, name, "a string", std::optional<std::string>(absent));
}

Dims AttrMap::integers(std::string_view name, std::optional<Dims> absent) const {
  const Dims& list = (*this)[name].integers;
  if (list.empty() && absent) return *absent;
  require(has(name), "the attribute '{}' must be a list of integers, but is missing", name);
  return list;
}

DataType AttrMap::data_type(std::string_view name) const {
  return single((*this)[name].types, name, "a type", {});
}

ElementType AttrMap::type(std::string_view name, std::optional<ElementType> absent) const {
  if (!has(name) && absent) return *absent;
  const std::optional<ElementType> type = element_type(data_type(name));
  if (!type) refuse("works on {}", to_string(data_type(name)));
  return *type;
}

PartialDims AttrMap::shape(std::string_view name) const {
  const std::vector<PartialDims>& shapes = (*this)[name].shapes;
  return shapes.empty() ? std::nullopt : shapes[0];
}

Endpoint Endpoint::parse(std::string_view text) {
  const size_t first = text.find(':');
  if (first == text.npos) return {std::string(text)};
  const size_t last = text.rfind(':');
  const std::string_view digits = text.substr(last + 1);
  Endpoint endpoint{std::string(text.substr(0, first))};
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), endpoint.index);
  require(error == std::errc() && stop == digits.end() && endpoint.index >= 0,
          "the tensor name {} must end in the number of an output", excerpt(text));
  if (last > first) endpoint.output = text.substr(first + 1, last - first - 1);
  return endpoint;
}

std::string Endpoint::to_string() const {
  return output.empty() ? text("{}:{}", node, index) : text("{}:{}:{}", node, output, index);
}

}  // namespace tenfold::tensorflow
