// The ops that make, rearrange and reduce arrays. A dynamic form shares the code of its static one.

#include <algorithm>

#include "formats/expansions.h"
#include "formats/stablehlo/import/handlers.h"
#include "ir/element_type.h"
#include "ir/elements.h"
#include "support/numbers.h"

namespace tenfold::mlir {
namespace {

template <Op Which>
Bundles plain(const Site& site) {
  return add_op(site, Which, site.arrays());
}

/// An i1 is one bit to StableHLO, but a pred is a byte to bitcast-convert.
Bundles import_bitcast_convert(const Site& site) {
  site.expect_operands(1);
  GraphBuilder& builder = site.builder();
  const auto as_bit = [](ElementType type) {
    return type == ElementType::Pred ? ElementType::U1 : type;
  };
  const Value x = site.operand(0);
  const Value bits = builder.convert(x, as_bit(x.type()));
  const ElementType type = site.result_type();
  return one(builder.convert(builder.bitcast_convert(bits, as_bit(type)), type));
}

Bundles import_iota(const Site& site) {
  return add_op(site, Op::Iota, site.arrays(), {{Attr::Axis, site.integer("iota_dimension")}});
}

Bundles import_dynamic_iota(const Site& site) {
  const Shape shape(site.result_type(), site.known_operand(0));
  return one(site.builder().iota(shape, site.integer("iota_dimension")));
}

Bundles import_dimension_size(const Site& site) {
  const Shape& shape = site.operand(0).shape();
  const int64_t axis = site.integer("dimension");
  if (axis < 0 || axis >= shape.rank()) {
    site.reject("dimension is {}, but must be an axis of {}", axis, shape.to_string());
  }
  const Shape scalar = Shape::scalar(ElementType::S32);
  return one(site.builder().constant(full_integer(scalar, shape.dim(axis))));
}

/// A clamp's bounds and a select's predicate may be scalars.
template <Op Which>
Bundles with_scalars_broadcast(const Site& site) {
  site.expect_operands(3);
  Values operands = site.arrays();
  for (const int64_t i : Which == Op::Clamp ? Dims{0, 2} : Dims{0}) {
    if (operands[i].rank() > 0) continue;
    operands[i] = site.builder().broadcast(operands[i], operands[1].dims());
  }
  return add_op(site, Which, std::move(operands));
}

Bundles import_compare(const Site& site) {
  return add_op(site, Op::Compare, site.arrays(), compare_attributes(site));
}

Bundles import_reduce_precision(const Site& site) {
  return add_op(site, Op::ReducePrecision, site.arrays(),
                {{Attr::ExponentBits, site.integer("exponent_bits")},
                 {Attr::MantissaBits, site.integer("mantissa_bits")}});
}

Bundles import_broadcast(const Site& site) {
  const Value x = site.operand(0);
  const Dims sizes = site.integers("broadcast_sizes");
  const Dims axes = sequence(x.rank(), std::ssize(sizes));
  return one(site.builder().broadcast(x, joined(sizes, x.dims()), axes));
}

Bundles broadcast_to(const Site& site, const Dims& dims) {
  return one(
      site.builder().broadcast(site.operand(0), dims, site.integers("broadcast_dimensions")));
}

Bundles import_broadcast_in_dim(const Site& site) {
  return broadcast_to(site, site.result_shape().dims());
}

Bundles import_dynamic_broadcast(const Site& site) {
  return broadcast_to(site, site.known_operand(1));
}

Bundles import_reshape(const Site& site) {
  return one(site.builder().reshape(site.operand(0), site.result_shape().dims()));
}

Bundles import_dynamic_reshape(const Site& site) {
  return one(site.builder().reshape(site.operand(0), site.known_operand(1)));
}

Bundles import_transpose(const Site& site) {
  return one(site.builder().transpose(site.operand(0), site.integers("permutation")));
}

template <Op Which>
Bundles along_dimensions(const Site& site) {
  return add_op(site, Which, site.arrays(), {{Attr::Dimensions, site.integers("dimensions")}});
}

Bundles import_concatenate(const Site& site) {
  return add_op(site, Op::Concatenate, site.arrays(), {{Attr::Axis, site.integer("dimension")}});
}

Bundles import_slice(const Site& site) {
  return one(site.builder().slice(site.operand(0), site.integers("start_indices"),
                                  site.integers("limit_indices"), site.integers("strides")));
}

Bundles import_dynamic_slice(const Site& site) {
  return add_op(site, Op::DynamicSlice, site.arrays(),
                {{Attr::SliceSizes, site.integers("slice_sizes")}});
}

/// With unit strides, the starts may be unknown: the result's type gives the sizes.
Bundles import_real_dynamic_slice(const Site& site) {
  GraphBuilder& builder = site.builder();
  const Value x = site.operand(0);
  const Value starts = site.operand(1);
  const Dims strides = site.known_operand(3);
  if (strides != Dims(x.rank(), 1) || starts.dims() != Dims{x.rank()} ||
      (site.scope().known_integers(starts) && site.scope().known_integers(site.operand(2)))) {
    return one(builder.slice(x, site.known_operand(1), site.known_operand(2), strides));
  }
  Values offsets;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    offsets.push_back(builder.reshape(builder.slice_axis(starts, 0, axis, axis + 1), {}));
  }
  return one(builder.dynamic_slice(x, offsets, site.result_shape().dims()));
}

Bundles import_pad(const Site& site) {
  return one(site.builder().pad(site.operand(0), site.operand(1), site.integers("edge_padding_low"),
                                site.integers("edge_padding_high"),
                                site.integers("interior_padding")));
}

Bundles import_dynamic_pad(const Site& site) {
  return one(site.builder().pad(site.operand(0), site.operand(1), site.known_operand(2),
                                site.known_operand(3), site.known_operand(4)));
}

Bundles gather_slices(const Site& site, Dims slice_sizes) {
  return add_op(site, Op::Gather, {site.operand(0), site.operand(1)},
                {{Attr::WindowDims, site.integers("offset_dims")},
                 {Attr::CollapsedDims, site.integers("collapsed_slice_dims")},
                 {Attr::IndexMap, site.integers("start_index_map")},
                 {Attr::OperandBatchDims, site.integers("operand_batching_dims")},
                 {Attr::IndexBatchDims, site.integers("start_indices_batching_dims")},
                 {Attr::IndexVectorDim, site.integer("index_vector_dim", 0)},
                 {Attr::IndicesSorted, site.integer("indices_are_sorted", 0)},
                 {Attr::SliceSizes, std::move(slice_sizes)}});
}

Bundles import_gather(const Site& site) {
  return gather_slices(site, site.integers("slice_sizes"));
}

Bundles import_dynamic_gather(const Site& site) {
  return gather_slices(site, site.known_operand(2));
}

/// The indices' own axes take the place of the operand's axis `dim`.
Bundles import_index_select(const Site& site) {
  const Value x = site.operand(0);
  const Value indices = site.operand(1);
  const auto from_end = [](int64_t axis, int64_t rank) { return axis < 0 ? axis + rank : axis; };
  const int64_t axis = from_end(site.integer("dim"), x.rank());
  const int64_t batch = from_end(site.integer("batch_dims"), indices.rank());
  if (batch < 0 || batch > axis || batch > indices.rank() || axis >= x.rank()) {
    site.reject("dim is {} and batch_dims {}, but they must fit {} and {}", axis, batch,
                x.shape().to_string(), indices.shape().to_string());
  }
  Dims sizes = x.dims();
  for (const int64_t i : joined(sequence(batch), {axis})) sizes[i] = std::min<int64_t>(sizes[i], 1);
  const Dims after = sequence(x.rank() - axis - 1, axis + indices.rank() - batch);
  return add_op(site, Op::Gather, {x, indices},
                {{Attr::WindowDims, joined(sequence(axis - batch, batch), after)},
                 {Attr::CollapsedDims, Dims{axis}},
                 {Attr::IndexMap, Dims{axis}},
                 {Attr::OperandBatchDims, sequence(batch)},
                 {Attr::IndexBatchDims, sequence(batch)},
                 {Attr::IndexVectorDim, indices.rank()},
                 {Attr::SliceSizes, sizes}});
}

Bundles import_scatter(const Site& site) {
  return add_op(site, Op::Scatter, site.arrays(),
                {{Attr::WindowDims, site.integers("update_window_dims")},
                 {Attr::CollapsedDims, site.integers("inserted_window_dims")},
                 {Attr::IndexMap, site.integers("scatter_dims_to_operand_dims")},
                 {Attr::OperandBatchDims, site.integers("input_batching_dims")},
                 {Attr::IndexBatchDims, site.integers("scatter_indices_batching_dims")},
                 {Attr::IndexVectorDim, site.integer("index_vector_dim", 0)},
                 {Attr::IndicesSorted, site.integer("indices_are_sorted", 0)},
                 {Attr::UniqueIndices, site.integer("unique_indices", 0)}});
}

template <Op Which>
Bundles over_windows(const Site& site) {
  const int64_t rank = site.operand(0).rank();
  Attributes attributes = window_attributes(site, rank, site.integers("padding"));
  attributes.set({Attr::WindowSize, site.integers("window_dimensions", rank, 1)});
  attributes.set({Attr::BaseDilation, site.integers("base_dilations", rank, 1)});
  attributes.set({Attr::WindowDilation, site.integers("window_dilations", rank, 1)});
  return add_op(site, Which, site.arrays(), std::move(attributes));
}

Bundles import_sort(const Site& site) {
  int64_t axis = site.integer("dimension", -1);
  if (axis < 0) axis += site.operand(0).rank();
  return add_op(site, Op::Sort, site.arrays(),
                {{Attr::Axis, axis}, {Attr::Stable, site.integer("is_stable", 0)}});
}

/// A computed value that the region uses from outside is a scalar, and is mapped over as well.
Bundles import_map(const Site& site) {
  site.expect_regions(1);
  const Captures captures = site.scope().captures(site.op());
  const Dims dims = site.operand(0).dims();
  Values operands = site.arrays();
  for (const Value leaf : captures.leaves) {
    if (leaf.rank() > 0) site.unsupported("the region uses an array from outside it");
    operands.push_back(site.builder().broadcast(leaf, dims));
  }
  const FunctionPtr region = site.scope().import_region(site.op(), site.op().regions[0], captures);
  return bundles_of(site.builder().add(Op::Map, std::move(operands), {}, {region}));
}

template <Op Which>
Bundles batch_norm(const Site& site) {
  return add_op(
      site, Which, site.arrays(),
      {{Attr::Epsilon, site.real("epsilon")}, {Attr::Axis, site.integer("feature_index")}});
}

Bundles import_rng_bit_generator(const Site& site) {
  const int64_t algorithm =
      site.choice(site.attribute("rng_algorithm"), {"DEFAULT", "THREE_FRY", "PHILOX"});
  return add_op(site, Op::RngBitGenerator, site.arrays(), {{Attr::Algorithm, algorithm}});
}

Bundles import_rng(const Site& site) {
  const auto distribution = static_cast<Distribution>(
      site.choice(site.attribute("rng_distribution"), {"UNIFORM", "NORMAL"}));
  return one(add_rng(site.builder(), distribution, site.operand(0), site.operand(1),
                     site.known_operand(2)));
}

constexpr Handler kArrayHandlers[] = {
    {"arith.constant", import_constant},
    {"stablehlo.batch_norm_grad", batch_norm<Op::BatchNormGrad>},
    {"stablehlo.batch_norm_inference", batch_norm<Op::BatchNormInference>},
    {"stablehlo.batch_norm_training", batch_norm<Op::BatchNormTraining>},
    {"stablehlo.bitcast_convert", import_bitcast_convert},
    {"stablehlo.broadcast", import_broadcast},
    {"stablehlo.broadcast_in_dim", import_broadcast_in_dim},
    {"stablehlo.clamp", with_scalars_broadcast<Op::Clamp>},
    {"stablehlo.compare", import_compare},
    {"stablehlo.concatenate", import_concatenate},
    {"stablehlo.constant", import_constant},
    {"stablehlo.dynamic_broadcast_in_dim", import_dynamic_broadcast},
    {"stablehlo.dynamic_gather", import_dynamic_gather},
    {"stablehlo.dynamic_iota", import_dynamic_iota},
    {"stablehlo.dynamic_pad", import_dynamic_pad},
    {"stablehlo.dynamic_reshape", import_dynamic_reshape},
    {"stablehlo.dynamic_slice", import_dynamic_slice},
    {"stablehlo.dynamic_update_slice", plain<Op::DynamicUpdateSlice>},
    {"stablehlo.gather", import_gather},
    {"stablehlo.get_dimension_size", import_dimension_size},
    {"stablehlo.iota", import_iota},
    {"stablehlo.map", import_map},
    {"stablehlo.pad", import_pad},
    {"stablehlo.real_dynamic_slice", import_real_dynamic_slice},
    {"stablehlo.reduce", along_dimensions<Op::Reduce>},
    {"stablehlo.reduce_precision", import_reduce_precision},
    {"stablehlo.reduce_window", over_windows<Op::ReduceWindow>},
    {"stablehlo.reshape", import_reshape},
    {"stablehlo.reverse", along_dimensions<Op::Reverse>},
    {"stablehlo.rng", import_rng},
    {"stablehlo.rng_bit_generator", import_rng_bit_generator},
    {"stablehlo.scatter", import_scatter},
    {"stablehlo.select", with_scalars_broadcast<Op::Select>},
    {"stablehlo.select_and_scatter", over_windows<Op::SelectAndScatter>},
    {"stablehlo.slice", import_slice},
    {"stablehlo.sort", import_sort},
    {"stablehlo.torch_index_select", import_index_select},
    {"stablehlo.transpose", import_transpose},
};

}  // namespace

std::span<const Handler> array_handlers() {
  return kArrayHandlers;
}

Bundles import_constant(const Site& site) {
  const Shape shape = site.result_shape();
  const Attribute& value = site.attribute("value");
  if (value.kind != Attribute::Kind::Dense) site.unsupported("the value must be a dense array");
  const Value constant = site.scope().constant(value.literal);
  return one(constant.rank() == 0 ? site.builder().broadcast(constant, shape.dims()) : constant);
}

Attributes compare_attributes(const Site& site) {
  const Attribute* type = site.find("compare_type");
  const bool is_total = type && type->text == "TOTALORDER" && is_float(site.operand(0).type());
  const int64_t direction =
      site.choice(site.attribute("comparison_direction"), {"EQ", "NE", "LT", "LE", "GT", "GE"});
  return {{Attr::Direction, direction}, {Attr::TotalOrder, is_total}};
}

Attributes window_attributes(const Site& site, int64_t rank, const Dims& padding) {
  if (!padding.empty() && std::ssize(padding) != 2 * rank) {
    site.reject("padding has {} numbers, but {} axes need {}", padding.size(), rank, 2 * rank);
  }
  Dims low(rank);
  Dims high(rank);
  for (size_t axis = 0; axis < padding.size() / 2; ++axis) {
    low[axis] = padding[2 * axis];
    high[axis] = padding[2 * axis + 1];
  }
  return {{Attr::Strides, site.integers("window_strides", rank, 1)},
          {Attr::PadLow, low},
          {Attr::PadHigh, high}};
}

}  // namespace tenfold::mlir
