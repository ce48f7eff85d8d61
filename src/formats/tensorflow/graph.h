#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tenfold/error.h"
#include "tenfold/literal.h"

// A TensorFlow graph as its file has it, whether that is binary or text.
namespace tenfold::tensorflow {

/// By TensorFlow's numbers, of which any may occur. A reference type is read as its base type.
enum class DataType : uint8_t { Invalid = 0, String = 7, Resource = 20, Variant = 21 };

/// Nothing for strings, handles and quantised numbers.
std::optional<ElementType> element_type(DataType type);
/// Such as "DT_FLOAT".
std::string to_string(DataType type);
std::optional<DataType> data_type_named(std::string_view name);

/// Nothing if even the rank is unknown, and -1 for each unknown size.
using PartialDims = std::optional<Dims>;

bool is_complete(const PartialDims& dims);
bool is_compatible(const PartialDims& partial, const Dims& dims);
/// Such as "[?,3]".
std::string shown_partial(const PartialDims& dims);

struct TensorProto {
  DataType type = DataType::Invalid;
  Dims dims;
  /// Set if the type has an ElementType. It may hold only the first elements; the last repeats.
  std::optional<Literal> array;
  std::vector<std::string> strings;
};

/// One list is filled. A single value is a list of one.
struct AttrValue {
  std::vector<std::string> strings;  ///< Also the names of functions.
  Dims integers;                     ///< Also flags.
  std::vector<double> reals;
  std::vector<DataType> types;
  std::vector<PartialDims> shapes;
  std::vector<TensorProto> tensors;
  bool names_functions = false;
};

/// Files leave out attributes that have their default, so each reader passes that in. Without one,
/// an absent attribute is an error.
struct AttrMap {
  std::map<std::string, AttrValue, std::less<>> values;

  bool has(std::string_view name) const { return values.contains(name); }
  /// Empty if it is absent.
  const AttrValue& operator[](std::string_view name) const;

  bool flag(std::string_view name, bool absent = false) const;
  int64_t integer(std::string_view name, std::optional<int64_t> absent = {}) const;
  double real(std::string_view name, std::optional<double> absent = {}) const;
  std::string text(std::string_view name, std::optional<std::string_view> absent = {}) const;
  /// An empty list counts as absent.
  Dims integers(std::string_view name, std::optional<Dims> absent = {}) const;
  DataType data_type(std::string_view name) const;
  /// Refuses the op if the type has no ElementType.
  ElementType type(std::string_view name, std::optional<ElementType> absent = {}) const;
  /// Of unknown rank if it is absent.
  PartialDims shape(std::string_view name) const;
};

/// An output of a node, or an argument of a function.
struct Endpoint {
  std::string node;
  int64_t index = 0;
  /// Within a function: the op's name for the output, or list of outputs, that `index` is in.
  std::string output = {};

  /// From "node", "node:1" or "node:output:1".
  static Endpoint parse(std::string_view text);
  std::string to_string() const;
};

struct NodeDef {
  std::string name;
  std::string op;
  std::vector<Endpoint> inputs;
  /// The nodes that must run first.
  std::vector<std::string> control_inputs;
  AttrMap attr;
  /// The line of Python that made the node, if the graph has it. Else the graph's file.
  Location location;
};

struct FunctionDef {
  std::string name;
  /// In any order.
  std::vector<NodeDef> nodes;
  /// An argument cuts off any node that has the same endpoint.
  std::vector<Endpoint> parameters;
  std::vector<Endpoint> results;
  /// The nodes that run even if no result needs them.
  std::vector<std::string> targets;
};

using FunctionLibrary = std::map<std::string, FunctionDef, std::less<>>;

struct GraphDef {
  std::vector<NodeDef> nodes;
  FunctionLibrary functions;
  /// The file.
  Location location;
};

}  // namespace tenfold::tensorflow
