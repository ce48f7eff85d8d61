#pragma once

#include "formats/protobuf/text.h"
#include "formats/protobuf/wire.h"
#include "tenfold/error.h"

// TensorFlow's messages: the numbers of the fields that are read, and the schemas of the text form.
namespace tenfold::tensorflow {

using protobuf::kKey;
using protobuf::kValue;
using protobuf::Message;
using protobuf::WireType;

extern const protobuf::Schema kGraphDefSchema;
extern const protobuf::Schema kConfigSchema;
extern const protobuf::Schema kSavedModelSchema;

/// Calls `decode`, and puts `location` on any error that has none.
template <typename Decode>
auto located(const Location& location, const Decode& decode) {
  try {
    return decode();
  } catch (const Error& error) {
    if (error.location().file) throw;
    throw Error(error.code(), location, error.message());
  }
}

// clang-format off
struct ShapeField { enum : uint8_t { kDim = 2, kUnknownRank }; };
struct DimField { enum : uint8_t { kSize = 1, kName }; };
struct TensorField {
  enum : uint8_t {
    kType = 1, kShape, kContent = 4, kFloat, kDouble, kInt, kString, kComplex64, kInt64, kBool,
    kComplex128, kHalf, kUint32 = 16, kUint64, kFloat8,
  };
};
/// A list has the same numbers, but for its functions.
struct AttrField {
  enum : uint8_t {
    kList = 1, kString, kInteger, kReal, kFlag, kType, kShape, kTensor, kListedFunction, kFunction,
  };
};
/// Any message of which only the name is read.
struct NamedField { enum : uint8_t { kName = 1 }; };
struct NodeField { enum : uint8_t { kName = 1, kOp, kInput, kAttr = 5 }; };
struct OpField { enum : uint8_t { kName = 1, kInput, kOutput }; };
struct FunctionField { enum : uint8_t { kSignature = 1, kNode = 3, kRet, kControlRet = 6 }; };
struct LibraryField { enum : uint8_t { kFunction = 1 }; };
struct GraphField { enum : uint8_t { kNode = 1, kLibrary, kDebugInfo = 5 }; };

struct DebugInfoField {
  enum : uint8_t { kFile = 1, kTraces, kFramesById = 4, kNameToTraceId, kTracesById };
};
struct TraceField { enum : uint8_t { kFrame = 1, kFrameId }; };
struct FrameField { enum : uint8_t { kFileIndex = 1, kLine }; };

struct ConfigField { enum : uint8_t { kFeed = 1, kFetch, kVariable, kConversionOptions }; };
struct IdField { enum : uint8_t { kNode = 1, kOutputIndex }; };
struct FeedField { enum : uint8_t { kId = 1, kShape, kName, kType }; };
struct FetchField { enum : uint8_t { kId = 1, kName, kShape, kType }; };
struct VariableField { enum : uint8_t { kNode = 1, kName, kShape, kType, kReadOnly }; };

struct SavedModelField { enum : uint8_t { kMetaGraph = 2 }; };
struct MetaGraphField { enum : uint8_t { kInfo = 1, kGraph, kSaver, kCollection, kSignature }; };
struct CollectionField { enum : uint8_t { kNodes = 1 }; };
struct NodeListField { enum : uint8_t { kName = 1 }; };
struct MetaInfoField { enum : uint8_t { kTag = 4 }; };
struct SaverField { enum : uint8_t { kRestoreOp = 3 }; };
struct SignatureField { enum : uint8_t { kInput = 1, kOutput }; };
struct TensorInfoField { enum : uint8_t { kName = 1, kType, kShape }; };

struct ShardingField {
  enum : uint8_t { kType = 1, kTiles = 3, kDevices, kLastTileReplicates = 6, kSubgroups = 8 };
};

struct BundleHeaderField { enum : uint8_t { kShards = 1, kBigEndian }; };
struct BundleEntryField { enum : uint8_t { kType = 1, kShape, kShard, kOffset, kSize, kCrc, kSlice }; };
struct SliceField { enum : uint8_t { kExtent = 1 }; };
struct ExtentField { enum : uint8_t { kStart = 1, kLength }; };
// clang-format on

}  // namespace tenfold::tensorflow
