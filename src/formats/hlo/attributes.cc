#include "formats/hlo/attributes.h"

#include <algorithm>
#include <array>
#include <deque>

#include "formats/hlo/notations.h"
#include "ir/dot_algorithm.h"
#include "ir/op_info.h"
#include "support/join.h"

namespace tenfold::hlo {
namespace {

constexpr std::string_view kComparisons[] = {"EQ", "NE", "LT", "LE", "GT", "GE"};
constexpr std::string_view kFftKinds[] = {"FFT", "IFFT", "RFFT", "IRFFT"};
constexpr std::string_view kTranspositions[] = {"NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"};
constexpr std::string_view kRngAlgorithms[] = {"rng_default", "rng_three_fry", "rng_philox"};
constexpr std::string_view kApiVersions[] = {
    "API_VERSION_UNSPECIFIED", "API_VERSION_ORIGINAL", "API_VERSION_STATUS_RETURNING",
    "API_VERSION_STATUS_RETURNING_UNIFIED", "API_VERSION_TYPED_FFI"};

constexpr auto kDotAlgorithmNames = [] {
  std::array<std::string_view, std::size(kDotAlgorithms)> names;
  std::ranges::transform(kDotAlgorithms, names.begin(), &DotAlgorithm::name);
  return names;
}();

constexpr const char* kRequired = nullptr;
constexpr Attr kSeveral{};

// clang-format off
constexpr Spelling kSpellings[] = {
  // op                    name                             notation      attribute               if absent
  {Op::AllGather,          "channel_id",                    &kInteger,    Attr::Channel,          "0"},
  {Op::AllGather,          "replica_groups",                &kGroups,     Attr::Groups,           "{}"},
  {Op::AllGather,          "use_global_device_ids",         &kFlag,       Attr::GlobalIds,        "false"},
  {Op::AllGather,          "dimensions",                    &kOneAxis,    Attr::Axis,             kRequired},
  {Op::AllReduce,          "channel_id",                    &kInteger,    Attr::Channel,          "0"},
  {Op::AllReduce,          "replica_groups",                &kGroups,     Attr::Groups,           "{}"},
  {Op::AllReduce,          "use_global_device_ids",         &kFlag,       Attr::GlobalIds,        "false"},
  {Op::AllToAll,           "channel_id",                    &kInteger,    Attr::Channel,          "0"},
  {Op::AllToAll,           "replica_groups",                &kGroups,     Attr::Groups,           "{}"},
  {Op::AllToAll,           "use_global_device_ids",         &kFlag,       Attr::GlobalIds,        "false"},
  {Op::AllToAll,           "dimensions",                    &kOneAxis,    Attr::Axis,             kRequired},
  {Op::BatchNormGrad,      "epsilon",                       &kReal,       Attr::Epsilon,          kRequired},
  {Op::BatchNormGrad,      "feature_index",                 &kInteger,    Attr::Axis,             kRequired},
  {Op::BatchNormInference, "epsilon",                       &kReal,       Attr::Epsilon,          kRequired},
  {Op::BatchNormInference, "feature_index",                 &kInteger,    Attr::Axis,             kRequired},
  {Op::BatchNormTraining,  "epsilon",                       &kReal,       Attr::Epsilon,          kRequired},
  {Op::BatchNormTraining,  "feature_index",                 &kInteger,    Attr::Axis,             kRequired},
  {Op::Broadcast,          "dimensions",                    &kList,       Attr::Dimensions,       "{}"},
  {Op::Check,              "message",                       &kText,       Attr::Message,          "\"\""},
  {Op::Cholesky,           "lower",                         &kFlag,       Attr::Lower,            "false"},
  {Op::CollectiveBroadcast,"channel_id",                    &kInteger,    Attr::Channel,          "0"},
  {Op::CollectiveBroadcast,"replica_groups",                &kGroups,     Attr::Groups,           "{}"},
  {Op::CollectiveBroadcast,"use_global_device_ids",         &kFlag,       Attr::GlobalIds,        "false"},
  {Op::CollectivePermute,  "channel_id",                    &kInteger,    Attr::Channel,          "0"},
  {Op::CollectivePermute,  "source_target_pairs",           &kGroups,     Attr::Groups,           "{}"},
  {Op::CollectivePermute,  "use_global_device_ids",         &kFlag,       Attr::GlobalIds,        "false"},
  {Op::Compare,            "direction",                     &kChoice,     Attr::Direction,        kRequired, kComparisons},
  {Op::Compare,            "type",                          &kOrdering,   Attr::TotalOrder,       "FLOAT"},
  {Op::Compare,            "order",                         &kOrder,      Attr::TotalOrder,       "PARTIAL"},
  {Op::Concatenate,        "dimensions",                    &kOneAxis,    Attr::Axis,             kRequired},
  {Op::Convolution,        "window",                        &kWindow,     kSeveral,               "{}"},
  {Op::Convolution,        "dim_labels",                    &kAxisLabels, kSeveral,               kRequired},
  {Op::Convolution,        "feature_group_count",           &kInteger,    Attr::FeatureGroups,    "1"},
  {Op::Convolution,        "batch_group_count",             &kInteger,    Attr::BatchGroups,      "1"},
  {Op::Convolution,        "operand_precision",             &kPrecisions, kSeveral,               "{default,default}"},
  {Op::CustomCall,         "custom_call_target",            &kText,       Attr::Target,           kRequired},
  {Op::CustomCall,         "custom_call_has_side_effect",   &kFlag,       Attr::SideEffect,       "false"},
  {Op::CustomCall,         "backend_config",                &kText,       Attr::Config,           "\"\""},
  {Op::CustomCall,         "api_version",                   &kChoice,     Attr::ApiVersion,       "API_VERSION_UNSPECIFIED", kApiVersions},
  {Op::CustomCall,         "operand_layouts",               &kList,       Attr::OperandLayouts,   "{}"},
  {Op::CustomCall,         "result_layouts",                &kList,       Attr::ResultLayouts,    "{}"},
  {Op::CustomCall,         "output_operand_aliases",        &kList,       Attr::OutputAliases,    "{}"},
  {Op::CustomCall,         "sharding",                      &kSharding,   Attr::Sharding,         "\"\""},
  {Op::Dot,                "lhs_batch_dims",                &kList,       Attr::LhsBatch,         "{}"},
  {Op::Dot,                "lhs_contracting_dims",          &kList,       Attr::LhsContracting,   "{}"},
  {Op::Dot,                "rhs_batch_dims",                &kList,       Attr::RhsBatch,         "{}"},
  {Op::Dot,                "rhs_contracting_dims",          &kList,       Attr::RhsContracting,   "{}"},
  {Op::Dot,                "operand_precision",             &kPrecisions, kSeveral,               "{default,default}"},
  {Op::Dot,                "algorithm",                     &kChoice,     Attr::DotAlgorithm,     "unset", kDotAlgorithmNames},
  {Op::DynamicSlice,       "dynamic_slice_sizes",           &kList,       Attr::SliceSizes,       kRequired},
  {Op::DynamicUpdateSlice, "strides",                       &kList,       Attr::Strides,          "{}"},
  {Op::Eigh,               "lower",                         &kFlag,       Attr::Lower,            "false"},
  {Op::Fft,                "fft_type",                      &kChoice,     Attr::FftKind,          kRequired, kFftKinds},
  {Op::Fft,                "fft_length",                    &kList,       Attr::FftLength,        kRequired},
  {Op::Gather,             "offset_dims",                   &kList,       Attr::WindowDims,       kRequired},
  {Op::Gather,             "collapsed_slice_dims",          &kList,       Attr::CollapsedDims,    kRequired},
  {Op::Gather,             "start_index_map",               &kList,       Attr::IndexMap,         kRequired},
  {Op::Gather,             "operand_batching_dims",         &kList,       Attr::OperandBatchDims, "{}"},
  {Op::Gather,             "start_indices_batching_dims",   &kList,       Attr::IndexBatchDims,   "{}"},
  {Op::Gather,             "index_vector_dim",              &kInteger,    Attr::IndexVectorDim,   kRequired},
  {Op::Gather,             "slice_sizes",                   &kList,       Attr::SliceSizes,       kRequired},
  {Op::Gather,             "indices_are_sorted",            &kFlag,       Attr::IndicesSorted,    "false"},
  {Op::GetTupleElement,    "index",                         &kInteger,    Attr::Index,            kRequired},
  {Op::Iota,               "iota_dimension",                &kInteger,    Attr::Axis,             kRequired},
  {Op::ManualComputation,  "operand_shardings",             &kSharding,   Attr::OperandShardings, "\"\""},
  {Op::ManualComputation,  "result_shardings",              &kSharding,   Attr::Sharding,         "\"\""},
  {Op::ManualComputation,  "manual_axes",                   &kList,       Attr::ManualAxes,       "{}"},
  {Op::Pad,                "padding",                       &kPadding,    kSeveral,               kRequired},
  {Op::Recv,               "channel_id",                    &kInteger,    Attr::Channel,          "0"},
  {Op::Recv,               "is_host_transfer",              &kFlag,       Attr::HostTransfer,     "false"},
  {Op::Recv,               "frontend_attributes",           &kSendPairs,  Attr::Groups,           "{}"},
  {Op::Recv,               "use_global_device_ids",         &kFlag,       Attr::GlobalIds,        "false"},
  {Op::Reduce,             "dimensions",                    &kList,       Attr::Dimensions,       kRequired},
  {Op::ReducePrecision,    "exponent_bits",                 &kInteger,    Attr::ExponentBits,     kRequired},
  {Op::ReducePrecision,    "mantissa_bits",                 &kInteger,    Attr::MantissaBits,     kRequired},
  {Op::ReduceScatter,      "channel_id",                    &kInteger,    Attr::Channel,          "0"},
  {Op::ReduceScatter,      "replica_groups",                &kGroups,     Attr::Groups,           "{}"},
  {Op::ReduceScatter,      "use_global_device_ids",         &kFlag,       Attr::GlobalIds,        "false"},
  {Op::ReduceScatter,      "dimensions",                    &kOneAxis,    Attr::Axis,             kRequired},
  {Op::ReduceWindow,       "window",                        &kWindow,     kSeveral,               "{}"},
  {Op::Reverse,            "dimensions",                    &kList,       Attr::Dimensions,       kRequired},
  {Op::RngBitGenerator,    "algorithm",                     &kChoice,     Attr::Algorithm,        kRequired, kRngAlgorithms},
  {Op::Scan,               "dimensions",                    &kOneAxis,    Attr::Axis,             kRequired},
  {Op::Scan,               "backward",                      &kFlag,       Attr::Backward,         "false"},
  {Op::Scatter,            "update_window_dims",            &kList,       Attr::WindowDims,       kRequired},
  {Op::Scatter,            "inserted_window_dims",          &kList,       Attr::CollapsedDims,    kRequired},
  {Op::Scatter,            "scatter_dims_to_operand_dims",  &kList,       Attr::IndexMap,         kRequired},
  {Op::Scatter,            "input_batching_dims",           &kList,       Attr::OperandBatchDims, "{}"},
  {Op::Scatter,            "scatter_indices_batching_dims", &kList,       Attr::IndexBatchDims,   "{}"},
  {Op::Scatter,            "index_vector_dim",              &kInteger,    Attr::IndexVectorDim,   kRequired},
  {Op::Scatter,            "indices_are_sorted",            &kFlag,       Attr::IndicesSorted,    "false"},
  {Op::Scatter,            "unique_indices",                &kFlag,       Attr::UniqueIndices,    "false"},
  {Op::SelectAndScatter,   "window",                        &kWindow,     kSeveral,               "{}"},
  {Op::Send,               "channel_id",                    &kInteger,    Attr::Channel,          "0"},
  {Op::Send,               "is_host_transfer",              &kFlag,       Attr::HostTransfer,     "false"},
  {Op::Send,               "frontend_attributes",           &kSendPairs,  Attr::Groups,           "{}"},
  {Op::Send,               "use_global_device_ids",         &kFlag,       Attr::GlobalIds,        "false"},
  {Op::ShardingConstraint, "sharding",                      &kSharding,   Attr::Sharding,         "\"\""},
  {Op::ShardingConstraint, "open_axes",                     &kList,       Attr::OpenAxes,         "{}"},
  {Op::Slice,              "slice",                         &kRanges,     kSeveral,               kRequired},
  {Op::Sort,               "dimensions",                    &kOneAxis,    Attr::Axis,             kRequired},
  {Op::Sort,               "is_stable",                     &kFlag,       Attr::Stable,           "false"},
  {Op::Svd,                "compute_uv",                    &kFlag,       Attr::WithVectors,      "false"},
  {Op::Svd,                "full_matrices",                 &kFlag,       Attr::FullMatrices,     "false"},
  {Op::Tiles,              "members",                       &kInteger,    Attr::Count,            kRequired},
  {Op::Tiles,              "size",                          &kInteger,    Attr::TileSize,         kRequired},
  {Op::Tiles,              "dimensions",                    &kList,       Attr::Dimensions,       kRequired},
  {Op::TopK,               "k",                             &kInteger,    Attr::Count,            kRequired},
  {Op::TopK,               "largest",                       &kFlag,       Attr::Largest,          "true"},
  {Op::Transpose,          "dimensions",                    &kList,       Attr::Dimensions,       kRequired},
  {Op::TriangularSolve,    "left_side",                     &kFlag,       Attr::LeftSide,         "false"},
  {Op::TriangularSolve,    "lower",                         &kFlag,       Attr::Lower,            "false"},
  {Op::TriangularSolve,    "unit_diagonal",                 &kFlag,       Attr::UnitDiagonal,     "false"},
  {Op::TriangularSolve,    "transpose_a",                   &kChoice,     Attr::Transposition,    "NO_TRANSPOSE", kTranspositions},
  {Op::Windows,            "window",                        &kWindow,     kSeveral,               "{}"},
};

/// Hints to XLA that do not change what is computed.
constexpr std::string_view kHints[] = {
  "algorithm", "backend_config", "constrain_layout", "control-predecessors", "frontend_attributes",
  "infeed_config", "inferred_dimension", "is_composite", "kind", "metadata", "origin",
  "outfeed_config", "outfeed_shape", "output_to_operand_aliasing", "parameter_replication",
  "result_accuracy", "sharding", "statistics",
};
// clang-format on

/// The rows of one op, which are adjacent.
std::span<const Spelling> spellings_of(Op op) {
  const auto is_for_op = [&](const Spelling& spelling) { return spelling.op == op; };
  const auto* first = std::find_if(std::begin(kSpellings), std::end(kSpellings), is_for_op);
  return {first, std::find_if_not(first, std::end(kSpellings), is_for_op)};
}

std::vector<std::string_view> field_names(Op op, const Instruction& instruction) {
  std::vector<std::string_view> names =
      region_fields(op, instruction.field(kBranchList) != nullptr);
  for (const Spelling& spelling : spellings_of(op)) names.push_back(spelling.name);
  if (op == Op::Map) names.emplace_back("dimensions");  // always all of them
  if (op == Op::TopK) names.emplace_back("is_stable");  // as ours always is
  return names;
}

bool is_among(std::span<const std::string_view> names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

void check_field_names(Op op, const Instruction& instruction) {
  const std::vector<std::string_view> names = field_names(op, instruction);
  for (const Field& field : instruction.fields) {
    if (is_among(names, field.name)) {
      if (instruction.field(field.name) == &field) continue;
      field.at.fail("{}: {} is given twice", instruction.opcode, field.name);
    }
    // A custom call may carry any other op's attributes, for its target to read.
    if (is_among(kHints, field.name) || op == Op::CustomCall) continue;
    const std::string known = join_text(names, ", ");
    field.at.fail("{}: unknown attribute {}; it takes {}", instruction.opcode, excerpt(field.name),
                  known.empty() ? "none" : known);
  }
}

void read_field(const Field& field, const Spelling& spelling, Attributes& attributes) {
  Scanner in = field.value;
  spelling.notation->read(in, spelling, attributes);
  if (in.rest().size() + field.length > field.value.rest().size()) {
    in.fail_expected(text("the end of {}", field.name));
  }
}

void read_default(const Spelling& spelling, Attributes& attributes) {
  const Source source(spelling.absent, "");
  Scanner in(source);
  spelling.notation->read(in, spelling, attributes);
}

}  // namespace

Attributes read_attributes(Op op, const Instruction& instruction) {
  check_field_names(op, instruction);
  Attributes attributes;
  for (const Spelling& spelling : spellings_of(op)) {
    if (const Field* field = instruction.field(spelling.name)) {
      read_field(*field, spelling, attributes);
    } else if (spelling.absent != kRequired) {
      read_default(spelling, attributes);
    } else {
      fail(Code::InvalidArgument, instruction.location, "{}: the attribute {} is missing",
           instruction.opcode, spelling.name);
    }
  }
  return attributes;
}

Attributes read_attributes(Op op, std::span<const std::pair<std::string, std::string>> fields) {
  Instruction instruction;
  instruction.opcode = info(op).name;
  std::deque<Source> sources;
  for (const auto& [name, value] : fields) {
    const Scanner in(sources.emplace_back(value, ""));
    instruction.fields.push_back({name, in, in, value.size()});
  }
  try {
    return read_attributes(op, instruction);
  } catch (const Error& error) {
    throw Error(error.code(), {}, error.message());
  }
}

std::string write_attributes(Op op, const Attributes& attributes) {
  std::string result;
  for (const Spelling& spelling : spellings_of(op)) {
    const std::string value = spelling.notation->write(attributes, spelling);
    // Older versions of XLA insist on the dimensions of a broadcast.
    const bool needed = spelling.absent == kRequired || op == Op::Broadcast;
    if (needed || value != spelling.absent) result += text(", {}={}", spelling.name, value);
  }
  return result;
}

std::vector<std::string_view> region_fields(Op op, bool has_branch_list) {
  if (op == Op::Conditional && has_branch_list) return {kBranchList};
  if (op == Op::Conditional) return {"true_computation", "false_computation"};
  if (op == Op::While) return {"condition", "body"};
  if (op == Op::SelectAndScatter) return {"select", "scatter"};
  if (op == Op::Fusion) return {"calls"};
  if (info(op).regions == 1) return {"to_apply"};
  return {};
}

}  // namespace tenfold::hlo
