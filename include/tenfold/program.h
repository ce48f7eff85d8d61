#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "tenfold/error.h"
#include "tenfold/literal.h"
#include "tenfold/shape.h"

// The graph IR. A program never changes once built, so it can be walked from any thread.
namespace tenfold {

enum class Op : uint8_t {
#define TENFOLD_OP(name, ...) name,
#include "tenfold/ops.def"
#undef TENFOLD_OP
};

/// The name in HLO text, such as "dynamic-slice".
std::string to_string(Op op);

enum class Attr : uint8_t {
#define TENFOLD_ATTRIBUTE(name, kind) name,
#include "tenfold/attributes.def"
#undef TENFOLD_ATTRIBUTE
};

enum class Comparison : uint8_t { Eq, Ne, Lt, Le, Gt, Ge };
enum class Precision : uint8_t { Default, High, Highest };
enum class FftKind : uint8_t { Forward, Inverse, Real, InverseReal };
enum class Transposition : uint8_t { None, Transpose, Adjoint };
enum class RngAlgorithm : uint8_t { Default, ThreeFry, Philox };

struct Attribute {
  Attr key;
  std::variant<int64_t, double, Dims, std::string, Literal> value;

  /// Integers, flags and enums.
  template <typename T>
    requires(std::is_integral_v<T> || std::is_enum_v<T>)
  Attribute(Attr name, T integer) : key(name), value(static_cast<int64_t>(integer)) {}
  Attribute(Attr name, double real) : key(name), value(real) {}
  Attribute(Attr name, Dims list) : key(name), value(std::move(list)) {}
  Attribute(Attr name, std::string text) : key(name), value(std::move(text)) {}
  Attribute(Attr name, Literal literal) : key(name), value(std::move(literal)) {}

  bool operator==(const Attribute& other) const;
};

/// A node's attributes. An absent one reads as zero or empty, and such values are not stored.
class Attributes {
 public:
  Attributes() = default;
  Attributes(std::initializer_list<Attribute> attributes);

  void set(Attribute attribute);

  int64_t integer(Attr key) const;
  bool flag(Attr key) const { return integer(key) != 0; }
  template <typename Enum>
  Enum choice(Attr key) const {
    return static_cast<Enum>(integer(key));
  }
  double real(Attr key) const;
  const Dims& list(Attr key) const;
  const std::string& text(Attr key) const;
  const Literal& literal(Attr key) const;

  /// In the order of their keys.
  const std::vector<Attribute>& all() const { return sorted_; }

  bool operator==(const Attributes& other) const;

 private:
  std::vector<Attribute> sorted_;
};

struct Node;
struct Function;
using FunctionPtr = std::shared_ptr<const Function>;

/// One result of a node: an array or a token.
struct Value {
  const Node* node = nullptr;
  int index = 0;

  const Shape& shape() const;
  ElementType type() const { return shape().type(); }
  const Dims& dims() const { return shape().dims(); }
  int64_t rank() const { return shape().rank(); }
  Op op() const;

  explicit operator bool() const { return node != nullptr; }
  bool operator==(const Value& other) const = default;
};

struct Node {
  Op op = Op::Parameter;
  std::vector<Value> operands;
  Attributes attributes;
  /// Regions capture nothing: all that they read comes through their parameters.
  std::vector<FunctionPtr> regions;
  /// One for each result.
  std::vector<Shape> shapes;
  Location location;
  /// The position in its function's `nodes`.
  int id = 0;

  const Shape& shape() const { return shapes.front(); }
  Value result(int index = 0) const { return {this, index}; }
};

struct Function {
  std::string name;
  /// Operands come before their users, and effects happen in this order.
  std::vector<std::unique_ptr<const Node>> nodes;
  std::vector<Value> parameters;
  std::vector<Value> results;
  /// Whether any node, also within regions, does more than compute its results.
  bool has_effects = false;
  /// How deeply regions nest in this function: 0 if it has none.
  int region_depth = 0;
};

/// The devices that run a program. Device number `replica * partitions + partition` has those ids.
struct DeviceGrid {
  int replicas = 1;
  int partitions = 1;

  int count() const { return replicas * partitions; }
  bool operator==(const DeviceGrid& other) const = default;
};

/// A function with the signature that callers see. The entry's parameters and results are the
/// leaves of the signature's shapes, in order.
struct Program {
  std::string name;
  FunctionPtr entry;
  std::vector<Shape> parameter_shapes;
  Shape result_shape;
  /// One for each leaf, or none if the program's source does not name them.
  std::vector<std::string> parameter_names = {};
  std::vector<std::string> result_names = {};
  DeviceGrid devices = {};
  /// How each leaf is split over the partitions, in HLO's notation; "" leaves it to the
  /// partitioner. A program that has any is written on whole arrays, not on one device's parts.
  std::vector<std::string> parameter_shardings = {};
  std::vector<std::string> result_shardings = {};
};

inline const Shape& Value::shape() const {
  return node->shapes[index];
}

inline Op Value::op() const {
  return node->op;
}

}  // namespace tenfold
