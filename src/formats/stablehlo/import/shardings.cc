// Shardy's ops.

#include "formats/stablehlo/import/handlers.h"

namespace tenfold::mlir {
namespace {

Bundles import_manual_computation(const Site& site) {
  if (site.scope().module().devices().partitions > 1)
    site.unsupported("the program is for several partitions, but Tenfold runs it on one");
  return import_inline(site);
}

constexpr Handler kHandlers[] = {
    {"sdy.all_gather", import_identity},
    {"sdy.all_reduce", import_identity},
    {"sdy.all_slice", import_identity},
    {"sdy.all_to_all", import_identity},
    {"sdy.collective_permute", import_identity},
    {"sdy.constant", import_constant},
    {"sdy.data_flow_edge", import_identity},
    {"sdy.manual_computation", import_manual_computation},
    {"sdy.named_computation", import_inline},
    {"sdy.propagation_barrier", import_identity},
    {"sdy.reduce_scatter", import_identity},
    {"sdy.replicated_to_unreduced", import_identity},
    {"sdy.reshard", import_identity},
    {"sdy.sharded_to_unreduced", import_identity},
    {"sdy.sharding_constraint", import_identity},
    {"sdy.sharding_group", import_nothing},
};

}  // namespace

std::span<const Handler> sharding_handlers() {
  return kHandlers;
}

}  // namespace tenfold::mlir
