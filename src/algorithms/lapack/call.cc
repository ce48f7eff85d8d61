#include "algorithms/lapack/call.h"

#include <algorithm>

#include "ir/builder/trace.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::lapack {
namespace {

bool is_matrix(const Shape& shape, const Dims& batch) {
  return shape.rank() == std::ssize(batch) + 2;
}

// Handlers read matrices column by column, whatever layout the call states.
void check_layouts(std::string_view what, const std::vector<Shape>& shapes, const Dims& batch,
                   const Dims& given) {
  Dims row_major;
  Dims needed;
  for (const Shape& shape : shapes) {
    Dims layout = sequence(shape.rank());
    std::ranges::reverse(layout);
    row_major = joined(std::move(row_major), layout);
    if (is_matrix(shape, batch)) std::swap(layout[0], layout[1]);
    needed = joined(std::move(needed), layout);
  }
  if ((given.empty() ? row_major : given) == needed) return;
  fail(Code::InvalidArgument, {},
       "the layouts of the {} must be column-major for matrices, and otherwise row-major", what);
}

// Between a shape in memory and the one that the program's text shows.
Shape with_matrix_transposed(const Shape& shape, const Dims& batch) {
  if (!is_matrix(shape, batch)) return shape;
  Dims dims = shape.dims();
  std::swap(dims.end()[-2], dims.back());
  return shape.with_dims(dims);
}

void require_arrays(const std::vector<Shape>& shapes) {
  if (std::ranges::all_of(shapes, &Shape::is_array)) return;
  fail(Code::InvalidArgument, {}, "takes and gives only arrays, but has a token");
}

}  // namespace

Call::Call(const Node& node, ElementType type, Config config)
    : node_(node), type_(type), config_(std::move(config)), builder_("lapack") {
  Site::trace_of(builder_)->location = node.location;
  const std::vector<Shape> shapes = shapes_of(node.operands);
  require_arrays(joined(shapes, node.shapes));
  for (const Shape& shape : shapes) {
    operands_.push_back(builder_.parameter(shape));
    if (shape.rank() - 2 > std::ssize(batch_)) {
      batch_ = pick(shape.dims(), sequence(shape.rank() - 2));
    }
  }
  check_layouts("operands", shapes, batch_, node.attributes.list(Attr::OperandLayouts));
}

void Call::expect_operands(size_t count) const {
  if (operands_.size() == count) return;
  fail(Code::InvalidArgument, {}, "has {} operands, but needs {}", operands_.size(), count);
}

Expr Call::operand(size_t index, ElementType type, size_t own_rank) const {
  const Expr& x = operands_.at(index);
  const Dims& dims = x.dims();
  if (x.type() != type || dims.size() != batch_.size() + own_rank ||
      !std::equal(batch_.begin(), batch_.end(), dims.begin())) {
    fail(Code::InvalidArgument, {}, "operand {} is {}, but must hold a {} for each index of {}",
         index, with_matrix_transposed(x.shape(), batch_).to_string(),
         own_rank == 2 ? "matrix" : "vector", Shape(type, batch_).to_string());
  }
  return reshape(x, joined({product(batch_)}, Dims(dims.begin() + std::ssize(batch_), dims.end())));
}

Expr Call::matrix(size_t index) const {
  return transpose(operand(index, type_, 2), {0, 2, 1});
}

Expr Call::vector(size_t index, ElementType type) const {
  return operand(index, type, 1);
}

Expr Call::scalar(size_t index) const {
  const Expr& x = operands_.at(index);
  if (x.shape() == Shape::scalar(type_)) return x;
  fail(Code::InvalidArgument, {}, "operand {} is {}, but must be {}", index, x.shape().to_string(),
       Shape::scalar(type_).to_string());
}

int64_t Call::integer(std::string_view name) const {
  if (const auto field = config_.find(name); field != config_.end()) return field->second;
  fail(Code::InvalidArgument, {}, "backend_config needs the integer attribute '{}'", name);
}

char Call::letter(std::string_view name, std::string_view allowed) const {
  const int64_t code = integer(name);
  for (const char choice : allowed) {
    if (code == int64_t{static_cast<unsigned char>(choice)}) return choice;
  }
  fail(Code::InvalidArgument, {}, "'{}' is {}, but must be the code of one of the letters {}", name,
       code, allowed);
}

bool Call::flag(std::string_view name) const {
  return integer(name) != 0;
}

Expr Call::unwritten_matrix(size_t index) {
  if (index >= node_.shapes.size() || !is_matrix(node_.shapes[index], batch_)) {
    fail(Code::InvalidArgument, {}, "needs matrices as result {}", index);
  }
  const Dims& dims = node_.shapes[index].dims();
  return builder_.full(Shape(type_, {product(batch_), dims.back(), dims.end()[-2]}), 0);
}

FunctionPtr Call::finish(const Exprs& results) {
  if (results.size() != node_.shapes.size()) {
    fail(Code::InvalidArgument, {}, "declares {} results, but gives {}", node_.shapes.size(),
         results.size());
  }
  check_layouts("results", node_.shapes, batch_, node_.attributes.list(Attr::ResultLayouts));
  std::vector<Input> stored;
  for (size_t i = 0; i < results.size(); ++i) {
    const Expr flat = results[i].dims().size() == 3 ? transpose(results[i], {0, 2, 1}) : results[i];
    const Expr x = reshape(flat, joined(batch_, Dims(flat.dims().begin() + 1, flat.dims().end())));
    if (x.shape() != node_.shapes[i]) {
      fail(Code::InvalidArgument, {}, "result {} is declared as {}, but is {}", i,
           with_matrix_transposed(node_.shapes[i], batch_).to_string(),
           with_matrix_transposed(x.shape(), batch_).to_string());
    }
    stored.emplace_back(x);
  }
  return builder_.build(tuple(stored)).entry;
}

}  // namespace tenfold::lapack
