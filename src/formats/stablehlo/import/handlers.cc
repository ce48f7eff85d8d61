#include "formats/stablehlo/import/handlers.h"

#include <algorithm>
#include <unordered_map>

#include "formats/scanner.h"
#include "ir/op_info.h"

namespace tenfold::mlir {
namespace {

const Handler* handler_for(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const Handler*> handlers;
    for (const auto family : {array_handlers(), chlo_handlers(), control_handlers(),
                              device_handlers(), product_handlers(), sharding_handlers()}) {
      for (const Handler& handler : family) handlers.emplace(handler.name, &handler);
    }
    return handlers;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

}  // namespace

std::optional<Op> computing_op_named(std::string_view name) {
  std::string hyphenated(name);
  std::replace(hyphenated.begin(), hyphenated.end(), '_', '-');
  const std::optional<Op> op = op_named(hyphenated);
  if (!op || op == Op::Parameter || op == Op::Constant || op == Op::CustomCall ||
      has_trait(*op, kDevice)) {
    return std::nullopt;
  }
  return op;
}

Bundles import_op(const Site& site) {
  const std::string_view name = site.op().name;
  if (const Handler* handler = handler_for(name)) return handler->import(site);
  if (name.starts_with("stablehlo.") || name.starts_with("chlo.")) {
    const std::optional<Op> op = computing_op_named(name.substr(name.find('.') + 1));
    if (op && has_trait(*op, kElementwise)) return add_op(site, *op, site.arrays());
  }
  fail(Code::Unimplemented, site.op().location, "unknown or unsupported op {}", excerpt(name));
}

Bundles add_op(const Site& site, Op op, Values operands, Attributes attributes) {
  std::vector<Shape> declared;
  if (has_trait(op, kDeclaresShape)) declared = site.result_leaves();
  if (has_trait(op, kDeclaresType)) declared = {Shape::scalar(site.result_type())};
  return bundles_of(site.builder().add(op, std::move(operands), std::move(attributes),
                                       site.scalar_regions(), std::move(declared)));
}

Bundles import_nothing(const Site& /*site*/) {
  return {};
}

Bundles import_identity(const Site& site) {
  return site.operands();
}

Bundles import_inline(const Site& site) {
  site.expect_regions(1);
  return site.scope().run(site.op(), site.op().regions[0], site.operands());
}

}  // namespace tenfold::mlir
