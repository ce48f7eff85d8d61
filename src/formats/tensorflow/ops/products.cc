// Matrix products and Einsum, which are all one contraction of arrays with labelled axes.

#include <algorithm>
#include <map>

#include "formats/tensorflow/ops/arrays.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

// A letter is its own label. The axes that broadcast are labelled ..., -2, -1, so that their last
// ones line up.
struct Term {
  Expr array;
  Dims labels;

  bool has(int64_t label) const { return contains(labels, label); }

  Dims axes_of(const Dims& wanted) const {
    Dims axes;
    for (int64_t label : wanted) axes.push_back(position_of(labels, label));
    return axes;
  }

  Expr arranged(const Dims& order) const { return transpose(array, axes_of(order)); }
};

using Sizes = std::map<int64_t, int64_t>;

Dims broadcast_labels(int64_t count) {
  return sequence(count, -count);
}

Sizes label_sizes(const std::vector<Term>& terms) {
  Sizes sizes;
  for (const Term& term : terms) {
    for (size_t axis = 0; axis < term.labels.size(); ++axis) {
      const int64_t label = term.labels[axis];
      const int64_t size = term.array.dims()[axis];
      int64_t& known = sizes.try_emplace(label, size).first->second;
      if (label < 0 && known == 1) known = size;
      require(size == known || (label < 0 && size == 1),
              "Incompatible shapes: axis {} of {} has size {}, but must match one of size {}", axis,
              term.array.shape().to_string(), size, known);
    }
  }
  return sizes;
}

// An axis that would be broadcast is left to the other operand. So a matrix that a whole batch
// shares makes one plain product.
Term without_broadcast_axes(const Term& term, const Sizes& sizes) {
  Dims kept;
  for (int64_t axis = 0; axis < std::ssize(term.labels); ++axis) {
    if (term.array.dims()[axis] == sizes.at(term.labels[axis])) kept.push_back(axis);
  }
  return {reshape(term.array, pick(term.array.dims(), kept)), pick(term.labels, kept)};
}

// The diagonal of two axes, as the last axis: every (n + 1)th element of their square.
Term diagonal(const Term& term, int64_t first, int64_t second) {
  const Dims others = other_axes(std::ssize(term.labels), Dims{first, second});
  const int64_t n = term.array.dims()[first];
  const Dims dims = joined(pick(term.array.dims(), others), {n * n});
  const Expr squares = reshape(transpose(term.array, joined(others, {first, second})), dims);
  return {slice(squares, Dims(dims.size(), 0), dims, joined(Dims(others.size(), 1), {n + 1})),
          pick(term.labels, joined(others, {first}))};
}

Term without_repeats(Term term) {
  for (int64_t axis = 0; axis < std::ssize(term.labels); ++axis) {
    const int64_t first = position_of(term.labels, term.labels[axis]);
    if (first == axis) continue;
    term = diagonal(term, first, axis);
    axis = 0;
  }
  return term;
}

Term sum_unneeded(const Operation& op, const Term& term, const Dims& needed) {
  Dims summed;
  for (int64_t axis = 0; axis < std::ssize(term.labels); ++axis) {
    if (!contains(needed, term.labels[axis])) summed.push_back(axis);
  }
  if (summed.empty()) return term;
  return {sum(op, term.array, summed),
          pick(term.labels, other_axes(std::ssize(term.labels), summed))};
}

Term multiply(const Operation& op, const Term& a, const Term& b, const Dims& output) {
  require(a.array.type() == b.array.type(), "the inputs are {} and {}, but must have one type",
          a.array.shape().to_string(), b.array.shape().to_string());
  Dims batch;
  Dims summed;
  for (int64_t label : a.labels) {
    if (b.has(label)) (contains(output, label) ? batch : summed).push_back(label);
  }
  Dims labels = batch;
  for (int64_t label : joined(a.labels, b.labels)) {
    if (a.has(label) != b.has(label)) labels.push_back(label);
  }
  const Precision precision = op.precision(a.array.type());
  const DotOptions options = {.lhs_contracting = a.axes_of(summed),
                              .rhs_contracting = b.axes_of(summed),
                              .lhs_batch = a.axes_of(batch),
                              .rhs_batch = b.axes_of(batch),
                              .lhs_precision = precision,
                              .rhs_precision = precision};
  return {dot_general(a.array, b.array, options), labels};
}

// A label that the output repeats makes a diagonal, with zeros off it.
Expr as_output(const Operation& op, const Term& term, const Dims& output) {
  Dims dims;
  Dims first_axes;
  for (int64_t axis = 0; axis < std::ssize(output); ++axis) {
    require(term.has(output[axis]), "axis {} of the output has a label that no input has", axis);
    dims.push_back(term.array.dims()[position_of(term.labels, output[axis])]);
    if (position_of(output, output[axis]) == axis) first_axes.push_back(axis);
  }
  Expr result = term.arranged(pick(output, first_axes));
  if (first_axes.size() == output.size()) return result;

  result = broadcast(result, dims, first_axes);
  const auto position = [&](int64_t axis) {
    return op.builder().iota({ElementType::S32, dims}, axis);
  };
  for (int64_t axis : other_axes(std::ssize(output), first_axes))
    result = select(position(axis) == position(position_of(output, output[axis])), result, 0);
  return result;
}

// Of one or two terms.
Expr contract(const Operation& op, std::vector<Term> terms, const Dims& output) {
  const Sizes sizes = label_sizes(terms);
  for (Term& term : terms) term = without_repeats(without_broadcast_axes(term, sizes));
  if (terms.size() == 1) return as_output(op, sum_unneeded(op, terms[0], output), output);
  const Term a = sum_unneeded(op, terms[0], joined(output, terms[1].labels));
  const Term b = sum_unneeded(op, terms[1], joined(output, terms[0].labels));
  return as_output(op, multiply(op, a, b, output), output);
}

Term matrices(const Expr& x, char rows, char columns, bool is_transposed) {
  const int64_t rank = x.shape().rank();
  require(rank >= 2, "an input is {}, but must have at least rank 2", x.shape().to_string());
  if (is_transposed) std::swap(rows, columns);
  return {x, joined(broadcast_labels(rank - 2), {rows, columns})};
}

Expr matrix_product(const Operation& op, const Expr& a, bool transpose_a, const Expr& b,
                    bool transpose_b) {
  const Term left = matrices(a, 'i', 'k', transpose_a);
  const Term right = matrices(b, 'k', 'j', transpose_b);
  const int64_t batch_rank = std::max(a.shape().rank(), b.shape().rank()) - 2;
  return contract(op, {left, right}, joined(broadcast_labels(batch_rank), {'i', 'j'}));
}

Results mat_mul(const Operation& op) {
  return matrix_product(op, op.input_of_rank(0, 2), op.attr.flag("transpose_a"),
                        op.input_of_rank(1, 2), op.attr.flag("transpose_b"));
}

Results batch_mat_mul(const Operation& op) {
  const auto operand = [&](int64_t index, bool is_adjoint) {
    const Expr x = op.input(index);
    return convert(is_adjoint ? conjugate(x) : x, op.attr.type("Tout", x.type()));
  };
  const bool adjoint_a = op.attr.flag("adj_x");
  const bool adjoint_b = op.attr.flag("adj_y");
  return matrix_product(op, operand(0, adjoint_a), adjoint_a, operand(1, adjoint_b), adjoint_b);
}

// The first version does not broadcast.
Results equal_batch_mat_mul(const Operation& op) {
  const Dims a = op.input(0).dims();
  const Dims b = op.input(1).dims();
  require(a.size() == b.size() && a.size() >= 2 && std::equal(a.begin(), a.end() - 2, b.begin()),
          "the shapes are {} and {}, but must be equal batches of matrices", shown_dims(a),
          shown_dims(b));
  return batch_mat_mul(op);
}

constexpr std::string_view kEllipsis = "...";

Dims parse_labels(std::string_view subscripts, int64_t broadcast_rank) {
  const size_t ellipsis = subscripts.find(kEllipsis);
  Dims labels;
  for (size_t i = 0; i < subscripts.size(); ++i) {
    if (i == ellipsis) {
      labels = joined(labels, broadcast_labels(broadcast_rank));
      i += kEllipsis.size() - 1;
    } else {
      require(subscripts[i] != '.', "the subscripts '{}' have a stray period", subscripts);
      labels.push_back(static_cast<unsigned char>(subscripts[i]));
    }
  }
  return labels;
}

int64_t broadcast_rank_of(const Dims& labels) {
  return std::ranges::count_if(labels, [](int64_t label) { return label < 0; });
}

Term parse_term(std::string_view subscripts, const Expr& x) {
  const int64_t unnamed = x.shape().rank() - std::ssize(parse_labels(subscripts, 0));
  Dims labels = parse_labels(subscripts, std::max<int64_t>(unnamed, 0));
  require(std::ssize(labels) == x.shape().rank(), "the subscripts '{}' do not fit the rank of {}",
          subscripts, x.shape().to_string());
  return {x, std::move(labels)};
}

Results einsum(const Operation& op) {
  const std::string equation = op.attr.text("equation");
  const size_t arrow = equation.find("->");
  require(arrow != std::string::npos, "the equation '{}' has no '->'", equation);
  const std::string_view inputs = std::string_view(equation).substr(0, arrow);
  const int64_t count = std::ranges::count(inputs, ',') + 1;
  require(count <= 2 && count == op.input_count(),
          "the equation '{}' has {} inputs and the op {}, but both must have 1 or 2", equation,
          count, op.input_count());

  const size_t comma = inputs.find(',');
  std::vector<Term> terms = {parse_term(inputs.substr(0, comma), op.input(0))};
  if (count == 2) terms.push_back(parse_term(inputs.substr(comma + 1), op.input(1)));
  const int64_t broadcast_rank =
      std::max(broadcast_rank_of(terms.front().labels), broadcast_rank_of(terms.back().labels));
  const Dims output = parse_labels(equation.substr(arrow + 2), broadcast_rank);
  require(broadcast_rank_of(output) == broadcast_rank,
          "the inputs of '{}' have {} axes to broadcast, but its output has no ellipsis", equation,
          broadcast_rank);
  return contract(op, std::move(terms), output);
}

constexpr OpRow kProductOps[] = {
    {"MatMul", mat_mul},
    {"BatchMatMul", equal_batch_mat_mul},
    {"BatchMatMulV2 BatchMatMulV3", batch_mat_mul},
    {"Einsum", einsum},
};

}  // namespace

OpRows product_ops() {
  return kProductOps;
}

}  // namespace tenfold::tensorflow
