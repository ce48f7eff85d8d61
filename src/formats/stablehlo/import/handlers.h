#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "formats/stablehlo/import/site.h"

// How each op becomes nodes. An elementwise op that is named as ours is needs no handler.
namespace tenfold::mlir {

struct Handler {
  std::string_view name;
  /// Returns a bundle for each of the op's results.
  Bundles (*import)(const Site& site);
};

std::span<const Handler> array_handlers();
std::span<const Handler> chlo_handlers();
std::span<const Handler> control_handlers();
std::span<const Handler> device_handlers();
std::span<const Handler> product_handlers();
std::span<const Handler> sharding_handlers();

Bundles import_op(const Site& site);

Bundles import_custom_call(const Site& site);
Bundles import_nothing(const Site& site);
Bundles import_identity(const Site& site);
/// Adds the op's one region here, on its operands.
Bundles import_inline(const Site& site);
Bundles import_constant(const Site& site);

inline Bundles one(Value value) {
  return {Bundle::of(value)};
}

/// Adds `op` with the site's regions, and with its result types if the op declares them.
Bundles add_op(const Site& site, Op op, Values operands, Attributes attributes = {});

Attributes compare_attributes(const Site& site);

/// The strides and padding of a window over `rank` axes. `padding` has a pair for each, or none.
Attributes window_attributes(const Site& site, int64_t rank, const Dims& padding);

/// Our op that computes a function of its operands and has this name, with '_' read as '-'.
std::optional<Op> computing_op_named(std::string_view name);

/// The functions that a custom call names.
std::vector<FunctionPtr> called_computations(const Site& site);

/// For a composite or custom call that names one of our ops, such as "chlo.erf" or "tenfold.lu":
/// that op, with `attributes` named as in HLO text. Nothing if there is no such op.
std::optional<Bundles> import_own_op(const Site& site, std::string_view name,
                                     const Attribute* attributes);

}  // namespace tenfold::mlir
