#include "accuracy/results.h"

#include <cstring>

#include "ir/element_type.h"
#include "support/fail.h"

namespace tenfold::accuracy {

Program program_of(const Computation& computation, ElementType type, int64_t length) {
  if (std::visit([](const auto& function) { return !function; }, computation)) {
    fail(Code::InvalidArgument, {}, "accuracy: the computation has no function");
  }
  const Shape shape(type, {length});
  Builder builder("accuracy");
  const Expr x = builder.parameter(shape);
  const Expr result = arity(computation) == 1
                          ? std::get<0>(computation)(x)
                          : std::get<1>(computation)(x, builder.parameter(shape));
  if (!result.shape().is_array() || result.dims() != shape.dims()) {
    fail(Code::InvalidArgument, {},
         "accuracy: the computation turns {} into {}, but must keep the dimensions",
         shape.to_string(), result.shape().to_string());
  }
  return builder.build(result);
}

Results compiled_results(const Computation& computation, ElementType type, CompileOptions options) {
  options.threads = 1;  // Each thread runs batches of its own.
  const Executable executable = compile(program_of(computation, type, kBatch), options);
  const auto run = [executable](int64_t, int64_t, std::span<const Literal> operands,
                                Literal& results) {
    const std::array<const void*, 2> arguments = {operands.front().bytes(),
                                                  operands.back().bytes()};
    void* const result = results.mutable_bytes();
    executable.run({arguments.data(), operands.size()}, {&result, 1});
  };
  return {executable.program().result_shape.type(), run};
}

Results stored_results(const Literal& array, const Inputs& inputs) {
  TENFOLD_ASSERT(array.shape().element_count() == inputs.count());
  const auto copy = [array, begin = inputs.begin()](int64_t first, int64_t count,
                                                    std::span<const Literal>, Literal& results) {
    const int64_t width = byte_width(array.shape().type());
    std::memcpy(results.mutable_bytes(), array.bytes() + (first - begin) * width, count * width);
  };
  return {array.shape().type(), copy};
}

}  // namespace tenfold::accuracy
