// Products, convolutions, transforms and triangular systems.

#include <algorithm>

#include "formats/scanner.h"
#include "formats/stablehlo/import/handlers.h"
#include "ir/dot_algorithm.h"
#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold::mlir {
namespace {

void set_precisions(const Site& site, Attributes& attributes) {
  const Attribute* config = site.find("precision_config");
  if (!config || config->elements.empty()) return;
  const auto precision = [&](const Attribute& value) {
    return site.choice(value, {"DEFAULT", "HIGH", "HIGHEST"});
  };
  attributes.set({Attr::LhsPrecision, precision(config->elements.front())});
  attributes.set({Attr::RhsPrecision, precision(config->elements.back())});
}

/// StableHLO describes an algorithm by its parts, and HLO by a name that is made of them.
int64_t dot_algorithm(const Site& site) {
  if (!site.find("accumulation_type")) return 0;
  const auto type_name = [&](std::string_view field) {
    const std::string name = to_text(site.attribute(field).type);
    return name.starts_with("f8") ? "any_f8" : name;
  };
  std::string name = text("dot_{}_{}_{}", type_name("lhs_precision_type"),
                          type_name("rhs_precision_type"), type_name("accumulation_type"));
  if (const int64_t passes = site.integer("num_primitive_operations"); passes != 1)
    name += text("_x{}", passes);
  if (site.integer("allow_imprecise_accumulation") != 0) name += "_fast_accum";
  const auto* found = std::ranges::find(kDotAlgorithms, name, &DotAlgorithm::name);
  if (found == std::end(kDotAlgorithms)) site.unsupported("unknown algorithm {}", excerpt(name));
  return found - std::begin(kDotAlgorithms);
}

/// Only StableHLO says which 8-bit type an algorithm rounds to.
Value rounded_to_f8(const Site& site, Value x, std::string_view field) {
  const Attribute* type = site.find(field);
  const bool is_f8 = type && to_text(type->type).starts_with("f8") && is_float(x.type());
  return is_f8 ? site.builder().convert(x, type->type.element) : x;
}

Bundles add_dot(const Site& site, Attributes attributes) {
  for (const char* extension : {"block_scaling_config", "sparsity_config"}) {
    if (site.find(extension)) site.unsupported("{} is not supported", extension);
  }
  site.expect_operands(2);
  set_precisions(site, attributes);
  attributes.set({Attr::DotAlgorithm, dot_algorithm(site)});
  const Values operands = {rounded_to_f8(site, site.operand(0), "lhs_precision_type"),
                           rounded_to_f8(site, site.operand(1), "rhs_precision_type")};
  return one(tenfold::add_dot(site.builder(), operands, std::move(attributes), site.result_type()));
}

Bundles import_dot_general(const Site& site) {
  return add_dot(site, {{Attr::LhsBatch, site.integers("lhs_batching_dimensions")},
                        {Attr::RhsBatch, site.integers("rhs_batching_dimensions")},
                        {Attr::LhsContracting, site.integers("lhs_contracting_dimensions")},
                        {Attr::RhsContracting, site.integers("rhs_contracting_dimensions")}});
}

Bundles import_dot(const Site& site) {
  return add_dot(site, {{Attr::LhsContracting, Dims{site.operand(0).rank() - 1}},
                        {Attr::RhsContracting, Dims{0}}});
}

/// The axes of an einsum's operand or result, as the letters that name them.
Dims letters(std::string_view term) {
  return {term.begin(), term.end()};
}

Dims axes_named(const Dims& names, const Dims& term) {
  Dims axes;
  for (const int64_t name : names) axes.push_back(position_of(term, name));
  return axes;
}

Bundles import_einsum(const Site& site) {
  const std::string_view config = site.string("einsum_config");
  const size_t comma = config.find(',');
  const size_t arrow = config.find("->");
  if (arrow == config.npos || comma > arrow) {
    site.reject("einsum_config is {}, but must be like 'ab,bc->ac'", excerpt(config));
  }
  const Dims lhs = letters(config.substr(0, comma));
  const Dims rhs = letters(config.substr(comma + 1, arrow - comma - 1));
  const Dims result = letters(config.substr(arrow + 2));
  Dims batch;
  Dims summed;
  Dims kept;
  for (const int64_t name : lhs) {
    (!contains(rhs, name) ? kept : contains(result, name) ? batch : summed).push_back(name);
  }
  std::copy_if(rhs.begin(), rhs.end(), std::back_inserter(kept),
               [&](int64_t name) { return !contains(lhs, name); });
  const Dims produced = joined(batch, kept);
  if (!std::is_permutation(produced.begin(), produced.end(), result.begin(), result.end())) {
    site.unsupported("einsum_config is {}, but must describe one dot_general", excerpt(config));
  }
  const Bundles product = add_dot(site, {{Attr::LhsBatch, axes_named(batch, lhs)},
                                         {Attr::RhsBatch, axes_named(batch, rhs)},
                                         {Attr::LhsContracting, axes_named(summed, lhs)},
                                         {Attr::RhsContracting, axes_named(summed, rhs)}});
  return one(site.builder().transpose(product[0].leaves[0], axes_named(result, produced)));
}

Bundles add_convolution(const Site& site, const Dims& padding) {
  const Value kernel = site.operand(1);
  const auto axes = [&](std::string_view first, std::string_view second, std::string_view rest) {
    return joined({site.integer(first, 0), site.integer(second, 0)}, site.integers(rest));
  };
  Dims window;
  for (const int64_t axis : site.integers("kernel_spatial_dimensions")) {
    if (axis < 0 || axis >= kernel.rank()) {
      site.reject("the kernel {} has no spatial axis {}", kernel.shape().to_string(), axis);
    }
    window.push_back(kernel.dims()[axis]);
  }
  const int64_t rank = std::ssize(window);
  Attributes attributes = window_attributes(site, rank, padding);
  set_precisions(site, attributes);
  attributes.set({Attr::WindowSize, window});
  attributes.set({Attr::BaseDilation, site.integers("lhs_dilation", rank, 1)});
  attributes.set({Attr::WindowDilation, site.integers("rhs_dilation", rank, 1)});
  attributes.set({Attr::WindowReversal, site.integers("window_reversal", rank, 0)});
  attributes.set({Attr::FeatureGroups, site.integer("feature_group_count")});
  attributes.set({Attr::BatchGroups, site.integer("batch_group_count")});
  attributes.set({Attr::InputAxes, axes("input_batch_dimension", "input_feature_dimension",
                                        "input_spatial_dimensions")});
  attributes.set(
      {Attr::KernelAxes, axes("kernel_output_feature_dimension", "kernel_input_feature_dimension",
                              "kernel_spatial_dimensions")});
  attributes.set({Attr::OutputAxes, axes("output_batch_dimension", "output_feature_dimension",
                                         "output_spatial_dimensions")});
  return add_op(site, Op::Convolution, {site.operand(0), kernel}, std::move(attributes));
}

Bundles import_convolution(const Site& site) {
  return add_convolution(site, site.integers("padding"));
}

Bundles import_dynamic_convolution(const Site& site) {
  return add_convolution(site, site.known_operand(2));
}

Bundles import_fft(const Site& site) {
  const int64_t kind = site.choice(site.attribute("fft_type"), {"FFT", "IFFT", "RFFT", "IRFFT"});
  return add_op(site, Op::Fft, site.arrays(),
                {{Attr::FftKind, kind}, {Attr::FftLength, site.integers("fft_length")}});
}

Bundles import_cholesky(const Site& site) {
  return add_op(site, Op::Cholesky, site.arrays(), {{Attr::Lower, site.integer("lower", 0)}});
}

Bundles import_triangular_solve(const Site& site) {
  const int64_t transposition =
      site.choice(site.attribute("transpose_a"), {"NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"});
  return add_op(site, Op::TriangularSolve, site.arrays(),
                {{Attr::LeftSide, site.integer("left_side")},
                 {Attr::Lower, site.integer("lower")},
                 {Attr::UnitDiagonal, site.integer("unit_diagonal")},
                 {Attr::Transposition, transposition}});
}

constexpr Handler kProductHandlers[] = {
    {"stablehlo.cholesky", import_cholesky},
    {"stablehlo.convolution", import_convolution},
    {"stablehlo.dot", import_dot},
    {"stablehlo.dot_general", import_dot_general},
    {"stablehlo.dynamic_conv", import_dynamic_convolution},
    {"stablehlo.einsum", import_einsum},
    {"stablehlo.fft", import_fft},
    {"stablehlo.triangular_solve", import_triangular_solve},
};

}  // namespace

std::span<const Handler> product_handlers() {
  return kProductHandlers;
}

}  // namespace tenfold::mlir
