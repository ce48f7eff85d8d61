// Ops that ask for a shape, or compute with shapes and axes.

#include <cmath>
#include <set>

#include "algorithms/arrays.h"
#include "formats/tensorflow/ops/indexing.h"
#include "ir/element_type.h"
#include "ir/elements.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

using enum ElementType;

/// Lists, optionals and the handles of variables are scalars.
Dims dims_of_input(const Operation& op, int64_t index) {
  using enum AbstractValue::Kind;
  const AbstractValue& abstract = op.tensor(index).abstract;
  const bool is_handle = abstract.kind == Variable && !abstract.is_reference;
  if (is_handle || abstract.kind == List || abstract.kind == Group) return {};
  return op.input(index).dims();
}

Results lower_shape(const Operation& op) {
  Exprs shapes;
  for (int64_t i = 0; i < op.input_count(); ++i)
    shapes.push_back(integer_array(op, op.attr.type("out_type", S32), dims_of_input(op, i)));
  return shapes;
}

Results lower_size(const Operation& op) {
  return integer_array(op, op.attr.type("out_type", S32), {product(dims_of_input(op, 0))}, Dims{});
}

Results lower_rank(const Operation& op) {
  return integer_array(op, S32, {std::ssize(dims_of_input(op, 0))}, Dims{});
}

Results lower_broadcast_args(const Operation& op) {
  const Dims dims = broadcast_dims(integer_vector(op, 0), integer_vector(op, 1));
  return integer_array(op, op.input(0).type(), dims);
}

/// For each of two shapes, the axes that the gradient of a broadcasting op is summed over.
Results lower_broadcast_gradient_args(const Operation& op) {
  const Dims shapes[] = {integer_vector(op, 0), integer_vector(op, 1)};
  const int64_t rank = std::ssize(broadcast_dims(shapes[0], shapes[1]));
  Exprs results;
  for (const Dims& own : shapes) {
    const Dims aligned = joined(Dims(rank - own.size(), 1), own);
    Dims axes;
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (aligned[axis] == 1 && shapes[0] != shapes[1]) axes.push_back(axis);
    }
    results.push_back(integer_array(op, op.input(0).type(), axes));
  }
  return results;
}

Results lower_concat_offset(const Operation& op) {
  const Dims first = integer_vector(op, 1);
  const int64_t axis = normal_axis(op.integer(0), std::ssize(first));
  Dims offset(first.size(), 0);
  Exprs offsets;
  for (int64_t i = 1; i < op.input_count(); ++i) {
    const Dims dims = integer_vector(op, i);
    require(dims.size() == first.size() && with_size(dims, axis, first[axis]) == first,
            "the shapes {} and {} may differ only along axis {}", shown_dims(first),
            shown_dims(dims), axis);
    offsets.push_back(integer_array(op, op.input(i).type(), offset));
    require(!__builtin_add_overflow(offset[axis], dims[axis], &offset[axis]),
            "axis {} is too long to count", axis);
  }
  return offsets;
}

Results lower_invert_permutation(const Operation& op) {
  const Expr permutation = op.input_of_rank(0, 1);
  const Expr inverse = scatter_rows(full_like(permutation, -1), permutation,
                                    op.builder().iota(permutation.shape()), Combine::Replace);
  // An entry that is repeated or out of range leaves some place unwritten.
  op.check(inverse >= 0, text("the input is not a permutation of [0, {})", permutation.dims()[0]));
  return inverse;
}

/// Equal numbers get equal keys. NaN, which equals nothing, gets none.
std::optional<int64_t> key_of(const Literal& array, int64_t position) {
  if (!is_float(array.shape().type())) return static_cast<int64_t>(element_bits(array, position));
  const double value = element_as_double(array, position);
  if (std::isnan(value)) return std::nullopt;
  return value == 0 ? 0 : static_cast<int64_t>(element_bits(array, position));
}

Results lower_list_diff(const Operation& op) {
  const Expr x = op.input_of_rank(0, 1);
  const int64_t excluded_count = op.input_of_rank(1, 1).dims()[0];
  const Literal values = op.constant(0);
  const Literal excluded = op.constant(1);
  std::set<int64_t> keys;
  for (int64_t i = 0; i < excluded_count; ++i) {
    if (const std::optional<int64_t> key = key_of(excluded, i)) keys.insert(*key);
  }
  Dims kept;
  for (int64_t i = 0; i < x.dims()[0]; ++i) {
    const std::optional<int64_t> key = key_of(values, i);
    if (!key || !keys.contains(*key)) kept.push_back(i);
  }
  const Expr positions = integer_array(op, op.attr.type("out_idx", S32), kept);
  return Exprs{algorithms::take(x, positions, 0), positions};
}

/// An input whose elements decide the size of a result. Programs are not specialised on such data.
Literal fixed_input(const Operation& op, int64_t index) {
  const std::optional<Literal> value = op.known(op.input(index));
  if (!value) refuse("the size of its result depends on data");
  return *value;
}

Results lower_where(const Operation& op) {
  const Literal mask = fixed_input(op, 0);
  const Dims dims = mask.shape().dims();
  require(!dims.empty(), "the input is a scalar, but must have at least one axis");
  if (is_complex(mask.shape().type())) refuse("works on complex numbers");
  Dims coordinates;
  int64_t count = 0;
  for (int64_t i = 0; i < mask.shape().element_count(); ++i) {
    if (key_of(mask, i) == 0) continue;
    ++count;
    for (int64_t axis = 0; axis < std::ssize(dims); ++axis)
      coordinates.push_back(i / product(dims_from(dims, axis + 1)) % dims[axis]);
  }
  return integer_array(op, S64, coordinates, Dims{count, std::ssize(dims)});
}

Results lower_dynamic_partition(const Operation& op) {
  constexpr int64_t kMostParts = 65'536;
  const Literal parts = fixed_input(op, 1);
  const Expr x = input_of_least_rank(op, 0, parts.shape().rank());
  require(parts.shape() == Shape(S32, dims_before(x.dims(), parts.shape().rank())),
          "the partitions are {}, but must be of s32, with the first sizes of {}",
          parts.shape().to_string(), x.shape().to_string());
  const int64_t count = op.attr.integer("num_partitions");
  require(count > 0 && count <= kMostParts, "num_partitions is {}, but must be from 1 to {}", count,
          kMostParts);
  const int64_t row_count = parts.shape().element_count();
  std::vector<Dims> members(count);
  for (int64_t row = 0; row < row_count; ++row) {
    const int64_t part = element_as_integer(parts, row);
    require(part >= 0 && part < count, "the partition {} is not in [0, {})", part, count);
    members[part].push_back(row);
  }
  const Expr rows = reshape(x, joined({row_count}, dims_from(x.dims(), parts.shape().rank())));
  Exprs results;
  for (const Dims& own : members)
    results.push_back(algorithms::take(rows, integer_array(op, S32, own), 0));
  return results;
}

struct Formats {
  explicit Formats(const Operation& op)
      : source(op.attr.text("src_format", "NHWC")), target(op.attr.text("dst_format", "NCHW")) {
    const bool has_rank = source.size() == 4 || source.size() == 5;
    require(has_rank && std::set(source.begin(), source.end()).size() == source.size() &&
                std::ranges::is_permutation(source, target),
            "the formats are '{}' and '{}', but must order the same four or five letters", source,
            target);
  }

  std::string source;
  std::string target;
};

Expr positions_of_letters(const Operation& op, ElementType type, const std::string& letters,
                          const std::string& format) {
  Dims positions;
  for (char letter : letters) positions.push_back(static_cast<int64_t>(format.find(letter)));
  return integer_array(op, type, positions);
}

Results lower_data_format_dim_map(const Operation& op) {
  const Formats formats(op);
  const Expr axes = op.input(0);
  const Expr table = positions_of_letters(op, axes.type(), formats.source, formats.target);
  return algorithms::take(table, wrapped_index(axes, std::ssize(formats.source)), 0);
}

Results lower_data_format_vec_permute(const Operation& op) {
  Formats formats(op);
  const Expr x = input_of_least_rank(op, 0, 1);
  if (x.dims()[0] == std::ssize(formats.source) - 2) {
    const auto is_not_spatial = [](char axis) { return axis != 'D' && axis != 'H' && axis != 'W'; };
    std::erase_if(formats.source, is_not_spatial);
    std::erase_if(formats.target, is_not_spatial);
  }
  const int64_t count = std::ssize(formats.source);
  require(x.dims() == Dims{count} || x.dims() == Dims{count, 2},
          "the input is {}, but must have one or two numbers for each axis of '{}'",
          x.shape().to_string(), formats.source);
  return algorithms::take(x, positions_of_letters(op, S32, formats.target, formats.source), 0);
}

constexpr OpRow kShapeOps[] = {
    {"Shape ShapeN", lower_shape},
    {"Size", lower_size},
    {"Rank", lower_rank},
    {"BroadcastArgs", lower_broadcast_args},
    {"BroadcastGradientArgs", lower_broadcast_gradient_args, "r0 r1"},
    {"ConcatOffset", lower_concat_offset},
    {"InvertPermutation", lower_invert_permutation},
    {"ListDiff", lower_list_diff, "out idx"},
    {.names = "Where", .lower = lower_where, .is_sized_by_data = true},
    {.names = "DynamicPartition", .lower = lower_dynamic_partition, .is_sized_by_data = true},
    {"DataFormatDimMap", lower_data_format_dim_map},
    {"DataFormatVecPermute", lower_data_format_vec_permute},
};

}  // namespace

OpRows shape_ops() {
  return kShapeOps;
}

}  // namespace tenfold::tensorflow
