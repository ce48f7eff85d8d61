// Prints a program as HLO text. Graphs hold no tuples, so the ones that HLO needs are made up here.

#include <algorithm>
#include <cctype>
#include <map>
#include <unordered_map>

#include "formats/hlo/attributes.h"
#include "formats/hlo/shardings.h"
#include "ir/element_type.h"
#include "ir/graph_builder.h"
#include "support/join.h"
#include "tenfold/text.h"

namespace tenfold::hlo {
namespace {

using Names = std::vector<std::string>;

constexpr std::string_view kKeywords[] = {
    "ENTRY", "HloModule", "ROOT",       "false", "inf",  "manual", "maximal",
    "nan",   "opaque",    "replicated", "token", "true", "tuple",  "unknown",
};

/// The nearest thing to `name` that XLA reads as a name.
std::string identifier(std::string name) {
  for (char& c : name) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '.' && c != '-') c = '_';
  }
  if (name.empty()) return "unnamed";
  if (std::isalpha(name.front()) == 0 && name.front() != '_') return "_" + name;
  const bool reserved = std::count(std::begin(kKeywords), std::end(kKeywords), name) > 0;
  return reserved || element_type_named(name) ? "%" + name : name;
}

/// HLO has exactly one value where a graph has a list: the only element, or else a tuple.
Shape packed(std::vector<Shape> shapes) {
  return shapes.size() == 1 ? shapes.front() : Shape::tuple(std::move(shapes));
}

/// A transfer's arrays are one value.
std::vector<Shape> data_and_token(std::vector<Shape> shapes) {
  shapes.pop_back();
  return {packed(std::move(shapes)), Shape::token()};
}

class ModulePrinter {
 public:
  std::string print(const Program& program);

  /// Prints the region unless that is done, and returns its name.
  const std::string& region_name(const Function& region, bool takes_one_value);

 private:
  std::string unique_name(const std::string& wanted);

  std::string text_;
  std::map<std::pair<const Function*, bool>, std::string> regions_;
  /// For each name in use, the last suffix that was tried on it.
  std::unordered_map<std::string, int> suffixes_;
};

class BodyPrinter {
 public:
  BodyPrinter(ModulePrinter& module, const Function& function)
      : module_(module), function_(function), names_(function.nodes.size()) {}

  std::string print(std::span<const Shape> parameter_shapes, const Shape& result_shape,
                    Names parameter_shardings = {}, const Names& result_shardings = {}) {
    parameter_shardings.resize(function_.parameters.size());
    print_parameters(parameter_shapes, parameter_shardings);
    for (const auto& node : function_.nodes) {
      if (node->op != Op::Parameter) print_node(*node);
    }
    std::span<const Value> results = function_.results;
    const std::string root = sharded(pack(result_shape, results), result_shape, result_shardings);

    std::string body = "{\n";
    for (const Line& line : lines_) {
      body += text("  {}{} = {}\n", line.name == root ? "ROOT " : "", line.name, line.definition);
    }
    return body + "}\n";
  }

 private:
  struct Line {
    std::string name;
    std::string definition;
  };

  std::string add_line(const Shape& shape, Op op, const std::string& arguments,
                       const std::string& fields = {}, const char* suffix = "") {
    const std::string opcode = to_string(op) + suffix;
    lines_.push_back({text("{}.{}", opcode, lines_.size()),
                      text("{} {}({}){}", shape.to_string(), opcode, arguments, fields)});
    return lines_.back().name;
  }

  /// Appends the names of the leaves of the value `name`.
  void unpack(const std::string& name, const Shape& shape, Names& leaves) {
    if (!shape.is_tuple()) return leaves.push_back(name);
    int64_t index = 0;
    for (const Shape& element : shape.tuple_elements()) {
      const std::string field = write_attributes(Op::GetTupleElement, {{Attr::Index, index++}});
      unpack(add_line(element, Op::GetTupleElement, name, field), element, leaves);
    }
  }

  /// Names a value of `shape` whose leaves are taken from the front of `leaves`.
  std::string pack(const Shape& shape, std::span<const Value>& leaves) {
    if (!shape.is_tuple()) {
      const Value leaf = leaves.front();
      leaves = leaves.subspan(1);
      return names_[leaf.node->id][leaf.index];
    }
    Names elements;
    for (const Shape& element : shape.tuple_elements()) elements.push_back(pack(element, leaves));
    return add_line(shape, Op::Tuple, join_text(elements, ", "));
  }

  /// A value that is a parameter, or has a sharding of its own, is copied to take the result's.
  std::string sharded(const std::string& root, const Shape& shape, const Names& shardings) {
    const std::string field = sharding_field(shape, shardings);
    if (field.empty()) return root;
    Line& last = lines_.back();
    if (last.name != root || root.starts_with("parameter") || root.starts_with("custom-call") ||
        root.starts_with("sharding-constraint"))
      return add_line(shape, Op::Copy, root, field);
    last.definition += field;
    return root;
  }

  static std::string metadata(const Location& location) {
    if (!location.scope || location.scope->empty()) return {};
    return text(", metadata={{op_name={}}}", quote(*location.scope));
  }

  void print_parameters(std::span<const Shape> shapes, std::span<const std::string> shardings) {
    Names leaves;
    for (size_t number = 0; number < shapes.size(); ++number) {
      const Shape& shape = shapes[number];
      const std::string fields =
          sharding_field(shape, shardings.subspan(leaves.size(), shape.leaves().size())) +
          (shape.is_tuple() ? "" : metadata(function_.parameters[leaves.size()].node->location));
      unpack(add_line(shape, Op::Parameter, std::to_string(number), fields), shape, leaves);
    }
    for (size_t i = 0; i < leaves.size(); ++i)
      names_[function_.parameters[i].node->id] = {leaves[i]};
  }

  /// The node's operands as HLO groups them.
  static std::vector<Shape> operand_shapes(const Node& node) {
    std::vector<Shape> shapes = shapes_of(node.operands);
    if (node.op == Op::While || node.op == Op::OptimizationBarrier) return {packed(shapes)};
    if (node.op == Op::Outfeed || node.op == Op::Send) return data_and_token(shapes);
    if (node.op != Op::Conditional) return shapes;
    shapes.resize(1);
    for (const FunctionPtr& branch : node.regions) {
      shapes.push_back(packed(shapes_of(branch->parameters)));
    }
    return shapes;
  }

  std::string arguments(const Node& node) {
    if (node.op == Op::Constant) return node.attributes.literal(Attr::Value).to_string();
    std::span<const Value> leaves = node.operands;
    Names operands;
    for (const Shape& shape : operand_shapes(node)) operands.push_back(pack(shape, leaves));
    return join_text(operands, ", ");
  }

  std::string regions(const Node& node) {
    Names callees;
    for (const FunctionPtr& region : node.regions) {
      callees.push_back(
          module_.region_name(*region, node.op == Op::While || node.op == Op::Conditional));
    }
    if (node.op == Op::Conditional && node.operands.front().type() != ElementType::Pred) {
      return text(", {}={{{}}}", kBranchList, join_text(callees, ", "));
    }
    std::string result = node.op == Op::Fusion ? ", kind=kLoop" : "";
    const std::vector<std::string_view> fields = region_fields(node.op, false);
    for (size_t i = 0; i < fields.size(); ++i) result += text(", {}={}", fields[i], callees[i]);
    return result;
  }

  /// HLO has a send or a recv only as a start and a done.
  std::string add_start_and_done(const Node& node, const Shape& shape, const std::string& fields) {
    const Shape data = (node.op == Op::Send ? operand_shapes(node) : shape.tuple_elements())[0];
    const Shape in_flight = Shape::tuple({data, Shape::scalar(ElementType::U32), Shape::token()});
    return add_line(shape, node.op, add_line(in_flight, node.op, arguments(node), fields), fields,
                    "-done");
  }

  void print_node(const Node& node) {
    const bool receives = node.op == Op::Infeed || node.op == Op::Recv;
    const Shape shape = receives ? Shape::tuple(data_and_token(node.shapes)) : packed(node.shapes);
    const std::string fields =
        write_attributes(node.op, node.attributes) + regions(node) + metadata(node.location);
    const std::string name = node.op == Op::Send || node.op == Op::Recv
                                 ? add_start_and_done(node, shape, fields)
                                 : add_line(shape, node.op, arguments(node), fields);
    unpack(name, shape, names_[node.id]);
  }

  ModulePrinter& module_;
  const Function& function_;
  std::vector<Names> names_;  ///< By node, then by result.
  std::vector<Line> lines_;
};

std::string ModulePrinter::print(const Program& program) {
  const auto [replicas, partitions] = program.devices;
  text_ = text("HloModule {}{}{}\n", identifier(program.name),
               replicas == 1 ? "" : text(", replica_count={}", replicas),
               partitions == 1 ? "" : text(", num_partitions={}", partitions));
  const std::string name = unique_name(program.entry->name);
  const std::string body = BodyPrinter(*this, *program.entry)
                               .print(program.parameter_shapes, program.result_shape,
                                      program.parameter_shardings, program.result_shardings);
  return text("{}\nENTRY {} {}", text_, name, body);
}

const std::string& ModulePrinter::region_name(const Function& region, bool takes_one_value) {
  const bool packs = takes_one_value && region.parameters.size() != 1;
  std::string& name = regions_[{&region, packs}];
  if (!name.empty()) return name;

  name = unique_name(region.name);
  std::vector<Shape> parameters = shapes_of(region.parameters);
  if (packs) parameters = {packed(parameters)};
  const std::string body =
      BodyPrinter(*this, region).print(parameters, packed(shapes_of(region.results)));
  text_ += text("\n{} {}", name, body);
  return name;
}

std::string ModulePrinter::unique_name(const std::string& wanted) {
  std::string name = identifier(wanted);
  const std::string base = name.substr(name.starts_with('%') ? 1 : 0);
  while (!suffixes_.emplace(name, 0).second)
    name = text("{}.{}", base, ++suffixes_[identifier(base)]);
  return name;
}

}  // namespace
}  // namespace tenfold::hlo

namespace tenfold {

std::string to_hlo(const Program& program) {
  return hlo::ModulePrinter().print(program);
}

}  // namespace tenfold
