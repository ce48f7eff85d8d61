// Composites and custom calls that stand for one of our ops.

#include "formats/hlo/attributes.h"
#include "formats/stablehlo/import/handlers.h"
#include "ir/op_info.h"
#include "support/join.h"

namespace tenfold::mlir {
namespace {

/// Names the op that combines scalars, as in `to_apply = "add"`.
constexpr std::string_view kCombiner = "to_apply";

std::string hlo_text(const Site& site, const NamedAttribute& field) {
  const Attribute& value = field.value;
  switch (value.kind) {
    case Attribute::Kind::String: return value.text;
    case Attribute::Kind::Float: return text("{}", value.real);
    case Attribute::Kind::Integer:
      return value.type.element == ElementType::Pred ? to_text(value) : text("{}", value.integer);
    default: return text("{{{}}}", join_text(site.integers_in(value, field.name), ","));
  }
}

/// Goes through the reader of HLO text, so that each attribute has one spelling.
Attributes read_as_hlo(const Site& site, Op op, const NamedAttributes& fields) {
  std::vector<std::pair<std::string, std::string>> texts;
  for (const NamedAttribute& field : fields) texts.emplace_back(field.name, hlo_text(site, field));
  try {
    return hlo::read_attributes(op, texts);
  } catch (const Error& error) {
    site.reject("{}", error.message());
  }
}

std::vector<FunctionPtr> regions_of(const Site& site, const NamedAttributes& fields) {
  std::vector<FunctionPtr> regions = called_computations(site);
  const Attribute* name = find(fields, kCombiner);
  if (!name) return regions;
  if (const std::optional<Op> combiner = computing_op_named(name->text)) {
    return {binary_region(*combiner, site.operand(0).type())};
  }
  return {site.scope().module().function(name->text, site.op().location)};
}

}  // namespace

std::vector<FunctionPtr> called_computations(const Site& site) {
  std::vector<FunctionPtr> functions;
  const Attribute* callees = site.find("called_computations");
  if (!callees) return functions;
  for (const Attribute& callee : callees->elements) {
    functions.push_back(site.scope().module().function(callee.text, site.op().location));
  }
  return functions;
}

std::optional<Bundles> import_own_op(const Site& site, std::string_view name,
                                     const Attribute* attributes) {
  const bool is_ours = name.starts_with("tenfold.");
  if (!is_ours && !name.starts_with("chlo.") && !name.starts_with("mhlo.")) return std::nullopt;
  const std::optional<Op> op =
      name == "chlo.top_k" ? Op::TopK : computing_op_named(name.substr(name.find('.') + 1));
  if (!op || (!site.operands().empty() && !accepts(*op, site.operand(0).type()))) {
    return std::nullopt;
  }
  NamedAttributes fields = attributes ? attributes->fields : NamedAttributes();
  if (!is_ours) {
    if (op != Op::TopK && !has_trait(*op, kElementwise)) return std::nullopt;
    // The others are hints, such as whether ties must keep their order, as ours always do.
    std::erase_if(fields, [](const NamedAttribute& field) {
      return field.name != "k" && field.name != "largest";
    });
  }
  std::vector<FunctionPtr> regions = regions_of(site, fields);
  std::erase_if(fields, [](const NamedAttribute& field) { return field.name == kCombiner; });
  const bool declares = has_trait(*op, kDeclaresShape) || has_trait(*op, kDeclaresType);
  return site.as_results(
      site.builder().add(*op, site.arrays(), read_as_hlo(site, *op, fields), std::move(regions),
                         declares ? site.result_leaves() : std::vector<Shape>()));
}

}  // namespace tenfold::mlir
