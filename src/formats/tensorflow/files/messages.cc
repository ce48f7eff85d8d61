#include "formats/tensorflow/files/messages.h"

#include "formats/tensorflow/graph.h"

namespace tenfold::tensorflow {
namespace {

using protobuf::FieldRow;
using protobuf::Schema;
using enum protobuf::FieldKind;

std::optional<int64_t> type_number(std::string_view name) {
  constexpr std::string_view kReference = "_REF";
  if (name.ends_with(kReference)) name.remove_suffix(kReference.size());
  const std::optional<DataType> type = data_type_named(name);
  return type ? std::optional(static_cast<int64_t>(*type)) : std::nullopt;
}

constexpr FieldRow type_field(std::string_view name, uint64_t number) {
  return {name, number, Enum, nullptr, type_number};
}

template <const auto& fields>
constexpr Schema kSome{fields};
template <const auto& fields>
constexpr Schema kAll{.fields = fields, .is_complete = true};

/// The entries of a map whose values are messages.
template <protobuf::FieldKind key, const auto& fields>
constexpr FieldRow kEntry[] = {{"key", kKey, key}, {"value", kValue, Nested, &kSome<fields>}};
template <protobuf::FieldKind key, const auto& fields>
constexpr Schema kMap{std::span(kEntry<key, fields>, 2)};

constexpr FieldRow kNamed[] = {{"name", NamedField::kName, Bytes}};

constexpr FieldRow kDim[] = {{"size", DimField::kSize, Integer}, {"name", DimField::kName, Bytes}};
constexpr FieldRow kShape[] = {
    {"dim", ShapeField::kDim, Nested, &kAll<kDim>},
    {"unknown_rank", ShapeField::kUnknownRank, Flag},
};
constexpr FieldRow kTensor[] = {
    type_field("dtype", TensorField::kType),
    {"tensor_shape", TensorField::kShape, Nested, &kAll<kShape>},
    {"tensor_content", TensorField::kContent, Bytes},
    {"float_val", TensorField::kFloat, Float},
    {"double_val", TensorField::kDouble, Double},
    {"int_val", TensorField::kInt, Integer},
    {"string_val", TensorField::kString, Bytes},
    {"scomplex_val", TensorField::kComplex64, Float},
    {"int64_val", TensorField::kInt64, Integer},
    {"bool_val", TensorField::kBool, Flag},
    {"dcomplex_val", TensorField::kComplex128, Double},
    {"half_val", TensorField::kHalf, Integer},
    {"uint32_val", TensorField::kUint32, Integer},
    {"uint64_val", TensorField::kUint64, Integer},
    {"float8_val", TensorField::kFloat8, Bytes},
    {"version_number", 3, Integer},
    {"resource_handle_val", 14, Nested, &kSome<kNamed>},
    {"variant_val", 15, Nested, &kSome<kNamed>},
};

constexpr FieldRow kAttrList[] = {
    {"s", AttrField::kString, Bytes},
    {"i", AttrField::kInteger, Integer},
    {"f", AttrField::kReal, Float},
    {"b", AttrField::kFlag, Flag},
    type_field("type", AttrField::kType),
    {"shape", AttrField::kShape, Nested, &kAll<kShape>},
    {"tensor", AttrField::kTensor, Nested, &kAll<kTensor>},
    {"func", AttrField::kListedFunction, Nested, &kSome<kNamed>},
};
constexpr FieldRow kAttr[] = {
    kAttrList[0],
    kAttrList[1],
    kAttrList[2],
    kAttrList[3],
    kAttrList[4],
    kAttrList[5],
    kAttrList[6],
    {"func", AttrField::kFunction, Nested, &kSome<kNamed>},
    {"list", AttrField::kList, Nested, &kAll<kAttrList>},
};
constexpr FieldRow kNode[] = {
    {"name", NodeField::kName, Bytes},
    {"op", NodeField::kOp, Bytes},
    {"input", NodeField::kInput, Bytes},
    {"attr", NodeField::kAttr, Nested, &kMap<Bytes, kAttr>},
};
constexpr Schema kNodeSchema{.fields = kNode, .keeps_location = true};

constexpr FieldRow kOp[] = {
    {"name", OpField::kName, Bytes},
    {"input_arg", OpField::kInput, Nested, &kSome<kNamed>},
    {"output_arg", OpField::kOutput, Nested, &kSome<kNamed>},
};
constexpr FieldRow kStringEntry[] = {{"key", kKey, Bytes}, {"value", kValue, Bytes}};
constexpr FieldRow kFunction[] = {
    {"signature", FunctionField::kSignature, Nested, &kSome<kOp>},
    {"node_def", FunctionField::kNode, Nested, &kNodeSchema},
    {"ret", FunctionField::kRet, Nested, &kSome<kStringEntry>},
    {"control_ret", FunctionField::kControlRet, Nested, &kSome<kStringEntry>},
};
constexpr FieldRow kLibrary[] = {{"function", LibraryField::kFunction, Nested, &kSome<kFunction>}};

constexpr FieldRow kFrame[] = {
    {"file_index", FrameField::kFileIndex, Integer},
    {"line", FrameField::kLine, Integer},
};
constexpr FieldRow kTrace[] = {
    {"file_line_cols", TraceField::kFrame, Nested, &kSome<kFrame>},
    {"frame_id", TraceField::kFrameId, Fixed64},
};
constexpr FieldRow kIdEntry[] = {{"key", kKey, Bytes}, {"value", kValue, Fixed64}};
constexpr FieldRow kDebugInfo[] = {
    {"files", DebugInfoField::kFile, Bytes},
    {"traces", DebugInfoField::kTraces, Nested, &kMap<Bytes, kTrace>},
    {"frames_by_id", DebugInfoField::kFramesById, Nested, &kMap<Fixed64, kFrame>},
    {"name_to_trace_id", DebugInfoField::kNameToTraceId, Nested, &kSome<kIdEntry>},
    {"traces_by_id", DebugInfoField::kTracesById, Nested, &kMap<Fixed64, kTrace>},
};

constexpr FieldRow kGraph[] = {
    {"node", GraphField::kNode, Nested, &kNodeSchema},
    {"library", GraphField::kLibrary, Nested, &kSome<kLibrary>},
    {"debug_info", GraphField::kDebugInfo, Nested, &kSome<kDebugInfo>},
};

// People write a Config by hand, so a misspelt field must not go unnoticed.
template <const auto& fields>
constexpr Schema kConfigItem{.fields = fields, .is_complete = true, .keeps_location = true};

constexpr FieldRow kId[] = {
    {"node_name", IdField::kNode, Bytes},
    {"output_index", IdField::kOutputIndex, Integer},
};
constexpr FieldRow kFeed[] = {
    {"id", FeedField::kId, Nested, &kAll<kId>},
    {"shape", FeedField::kShape, Nested, &kAll<kShape>},
    {"name", FeedField::kName, Bytes},
    type_field("type", FeedField::kType),
};
constexpr FieldRow kFetch[] = {
    {"id", FetchField::kId, Nested, &kAll<kId>},
    {"name", FetchField::kName, Bytes},
    {"shape", FetchField::kShape, Nested, &kAll<kShape>},
    type_field("type", FetchField::kType),
};
constexpr FieldRow kVariable[] = {
    {"node_name", VariableField::kNode, Bytes},
    {"name", VariableField::kName, Bytes},
    {"shape", VariableField::kShape, Nested, &kAll<kShape>},
    type_field("type", VariableField::kType),
    {"readonly", VariableField::kReadOnly, Flag},
};
constexpr FieldRow kConfig[] = {
    {"feed", ConfigField::kFeed, Nested, &kConfigItem<kFeed>},
    {"fetch", ConfigField::kFetch, Nested, &kConfigItem<kFetch>},
    {"variable", ConfigField::kVariable, Nested, &kConfigItem<kVariable>},
    {"conversion_options", ConfigField::kConversionOptions, Nested, &kSome<kNamed>},
};

constexpr FieldRow kTensorInfo[] = {
    {"name", TensorInfoField::kName, Bytes},
    type_field("dtype", TensorInfoField::kType),
    {"tensor_shape", TensorInfoField::kShape, Nested, &kAll<kShape>},
};
constexpr FieldRow kSignature[] = {
    {"inputs", SignatureField::kInput, Nested, &kMap<Bytes, kTensorInfo>},
    {"outputs", SignatureField::kOutput, Nested, &kMap<Bytes, kTensorInfo>},
};
constexpr FieldRow kMetaInfo[] = {{"tags", MetaInfoField::kTag, Bytes}};
constexpr FieldRow kSaver[] = {{"restore_op_name", SaverField::kRestoreOp, Bytes}};
constexpr FieldRow kNodeList[] = {{"value", NodeListField::kName, Bytes}};
constexpr FieldRow kCollection[] = {
    {"node_list", CollectionField::kNodes, Nested, &kSome<kNodeList>},
};
constexpr FieldRow kMetaGraph[] = {
    {"meta_info_def", MetaGraphField::kInfo, Nested, &kSome<kMetaInfo>},
    {"graph_def", MetaGraphField::kGraph, Nested, &kSome<kGraph>},
    {"saver_def", MetaGraphField::kSaver, Nested, &kSome<kSaver>},
    {"collection_def", MetaGraphField::kCollection, Nested, &kMap<Bytes, kCollection>},
    {"signature_def", MetaGraphField::kSignature, Nested, &kMap<Bytes, kSignature>},
};
constexpr FieldRow kSavedModel[] = {
    {"meta_graphs", SavedModelField::kMetaGraph, Nested, &kSome<kMetaGraph>},
};

}  // namespace

constexpr Schema kGraphDefSchema = kSome<kGraph>;
constexpr Schema kConfigSchema = kAll<kConfig>;
constexpr Schema kSavedModelSchema = kSome<kSavedModel>;

}  // namespace tenfold::tensorflow
