#pragma once

#include <set>

#include "formats/tensorflow/import.h"
#include "tenfold/tensorflow.h"

// Joins what a file declares about a program's inputs with what the options say.
namespace tenfold::tensorflow {

struct DeclaredInput {
  std::string name;
  /// Invalid if only an example can tell.
  DataType type = DataType::Invalid;
  PartialDims dims;
  Location location;
};

struct Argument {
  Shape shape;
  /// The example, if it is small enough to specialise on.
  std::optional<Literal> value;
};

/// Throws unless the example has the type and the sizes that are known.
Argument from_example(const std::string& name, ElementType type, const PartialDims& dims,
                      const Literal& given);

/// Finds its example by its name, or else by its position among the parameters.
Argument settle_argument(const DeclaredInput& input, size_t position,
                         const TensorFlowOptions& options);

/// An input that is no array has no shape, and import_graph refuses the ops that use it.
Feed settle_feed(Endpoint endpoint, const DeclaredInput& input, size_t position,
                 const TensorFlowOptions& options);

/// Imports the graph, once sure that the options suit the request.
Imported import_with_options(GraphDef graph, ImportRequest request,
                             const TensorFlowOptions& options);

class UniqueNames {
 public:
  /// `name`, with a number after it if it has been taken.
  std::string take(const std::string& name);

 private:
  std::set<std::string> taken_;
};

/// Such as "'a', 'b'", or "none".
std::string quoted_list(const std::vector<std::string>& names);

}  // namespace tenfold::tensorflow
