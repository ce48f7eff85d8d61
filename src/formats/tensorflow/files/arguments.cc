#include "formats/tensorflow/files/arguments.h"

#include <algorithm>

#include "formats/numpy/files.h"
#include "formats/numpy/npy.h"
#include "formats/scanner.h"
#include "formats/tensorflow/errors.h"
#include "formats/tensorflow/files/messages.h"
#include "support/join.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

const Literal* find_example(const DeclaredInput& input, size_t position,
                            const TensorFlowOptions& options) {
  auto found = options.examples.find(input.name);
  if (found == options.examples.end()) {
    found = options.examples.find(numpy::positional_name(position));
  }
  return found != options.examples.end() && found->second.shape().is_array() ? &found->second
                                                                             : nullptr;
}

/// The declared sizes, with those that the options give in so many words.
PartialDims stated_dims(const DeclaredInput& input, const TensorFlowOptions& options) {
  PartialDims dims = input.dims;
  if (const auto given = options.shapes.find(input.name); given != options.shapes.end()) {
    require(is_compatible(dims, given->second), "the input {} is given the shape {}, but needs {}",
            excerpt(input.name), shown_partial(given->second), shown_partial(dims));
    dims = given->second;
  }
  if (options.batch_size && dims && !dims->empty() && dims->front() < 0) {
    dims->front() = *options.batch_size;
  }
  return dims;
}

Argument from_declaration(const DeclaredInput& input, const PartialDims& dims) {
  const std::optional<ElementType> type = element_type(input.type);
  if (!type) {
    reject("the graph does not tell the type of the input {}: give its 'type' in the Config",
           excerpt(input.name));
  }
  if (!dims || !is_complete(dims)) {
    reject(
        "the input {} has {}, but every size must be known: give a batch size, its shape or an "
        "example (--batch-size, --shape or --inputs)",
        excerpt(input.name), shown_partial(dims));
  }
  return {Shape(*type, *dims), std::nullopt};
}

bool has_rows(const Literal& example, const PartialDims& dims, int replicas) {
  return replicas > 1 && dims && example.shape().rank() == std::ssize(*dims) + 1;
}

bool is_array_type(DataType type) {
  return type == DataType::Invalid || element_type(type);
}

void check_shape_names(const ImportRequest& request, const TensorFlowOptions& options) {
  std::vector<std::string> names;
  names.reserve(request.feeds.size());
  for (const Feed& feed : request.feeds) names.push_back(feed.name);
  for (const VariableBinding& variable : request.variables) {
    if (!variable.load) names.push_back(variable.name);
  }
  for (const auto& [name, dims] : options.shapes) {
    if (std::ranges::find(names, name) != names.end()) continue;
    reject("a shape is given for {}, but the inputs are {}", excerpt(name), quoted_list(names));
  }
}

}  // namespace

Argument from_example(const std::string& name, ElementType type, const PartialDims& dims,
                      const Literal& given) {
  const Literal example = numpy::with_type_restored(given, type);
  const Shape& shape = example.shape();
  require(shape.type() == type && is_compatible(dims, shape.dims()),
          "the input {} is given as {}, but needs {}{}", excerpt(name), shape.to_string(),
          tenfold::to_string(type), dims ? shown_partial(dims) : "");
  const bool is_small = shape.element_count() <= kMostSpecializedElements;
  return {shape, is_small ? std::optional(example) : std::nullopt};
}

Argument settle_argument(const DeclaredInput& input, size_t position,
                         const TensorFlowOptions& options) {
  return located(input.location, [&] {
    if (!is_array_type(input.type)) {
      refuse("the input {} is of {}, but must hold numbers", excerpt(input.name),
             to_string(input.type));
    }
    const PartialDims dims = stated_dims(input, options);
    const Literal* example = find_example(input, position, options);
    if (example == nullptr) return from_declaration(input, dims);
    const ElementType type = element_type(input.type).value_or(example->shape().type());
    if (!has_rows(*example, dims, options.replicas))
      return from_example(input.name, type, dims, *example);
    const Dims all_rows = joined({options.replicas}, dims.value_or(Dims()));
    const Dims given = from_example(input.name, type, all_rows, *example).shape.dims();
    return Argument{Shape(type, Dims(given.begin() + 1, given.end())), std::nullopt};
  });
}

Feed settle_feed(Endpoint endpoint, const DeclaredInput& input, size_t position,
                 const TensorFlowOptions& options) {
  if (!is_array_type(input.type)) return {std::move(endpoint), input.name, std::nullopt};
  Argument argument = settle_argument(input, position, options);
  return {std::move(endpoint), input.name, std::move(argument.shape), std::move(argument.value)};
}

Imported import_with_options(GraphDef graph, ImportRequest request,
                             const TensorFlowOptions& options) {
  const Location file = graph.location;
  located(file, [&] { check_shape_names(request, options); });
  request.allow_tf32 = options.allow_tf32;
  return import_graph(std::move(graph), request);
}

std::string UniqueNames::take(const std::string& name) {
  std::string unique = name;
  for (int number = 1; !taken_.insert(unique).second; ++number)
    unique = text("{}_{}", name, number);
  return unique;
}

std::string quoted_list(const std::vector<std::string>& names) {
  if (names.empty()) return "none";
  return join_text(names, ", ", [](const std::string& name) { return excerpt(name); });
}

}  // namespace tenfold::tensorflow
