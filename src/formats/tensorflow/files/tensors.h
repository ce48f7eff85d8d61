#pragma once

#include "formats/protobuf/wire.h"
#include "formats/tensorflow/graph.h"

// Types, shapes and tensors as TensorFlow's files hold them.
namespace tenfold::tensorflow {

DataType decode_type(int64_t number);
PartialDims decode_shape(const protobuf::Message& shape);
/// Throws unless every size is known.
Dims decode_dims(const protobuf::Message& shape);
TensorProto decode_tensor(const protobuf::Message& tensor);

/// Makes raw bytes a valid literal: a pred is 0 or 1, and a small integer has no high bits.
void clear_unused_bits(Literal& array);

}  // namespace tenfold::tensorflow
