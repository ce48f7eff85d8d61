// Dots and convolutions.

#include <algorithm>
#include <cmath>

#include "programs/steps.h"
#include "support/numbers.h"

namespace tenfold::fuzz {
namespace {

/// How many multiplications the interpreter may have to do for each element of the budget.
constexpr int64_t kWorkPerElement = 24;

Term any_factor(Scope& s, int64_t least_rank) {
  const Term x = s.any(least_rank);
  return exact_limit(x.type()) > 0 ? x : s.convert(x, ElementType::F32);
}

ElementType result_type(Choices& choose, ElementType type) {
  if (!choose.one_in(2)) return type;
  if (is_narrow_float(type)) return ElementType::F32;
  return is_integer(type) && byte_width(type) < 4 ? ElementType::S32 : type;
}

/// Each of the smallest floats has these values, whatever else it lacks.
Term as_ones_and_twos(Scope& s, Term x, ElementType type) {
  const Value is_positive = s.b.compare(Comparison::Gt, x.value, s.b.full_like(x.value, 0));
  const Shape shape = x.shape().with_type(type);
  return {s.b.select(is_positive, s.b.full(shape, 2), s.b.full(shape, 1)), 2};
}

/// Narrow floats are summed in f32.
void keep_product(Scope& s, Op op, Term x, Term y, const Attributes& attributes, int64_t terms) {
  using enum ElementType;
  const double count = 2 * static_cast<double>(std::max<int64_t>(terms, 1));
  const double most = std::sqrt(exact_limit(ElementType::F32) / count);
  x = s.tame(x, most);
  y = s.tame(y, most);
  Shape declared = Shape::scalar(result_type(s.choose, x.type()));
  if (is_integer(x.type()) && s.choose.one_in(4)) {
    y = s.convert(y, s.choose.among({S8, U8, S16, S32}));
    declared = Shape::scalar(s.choose.among({S32, S64}));
  } else if (is_float(x.type()) && s.choose.one_in(8)) {
    y = s.convert(y, s.choose.among({F32, F64}));
    declared = Shape::scalar(s.choose.among({F32, F64}));
  } else if (is_float(x.type()) && s.choose.one_in(8)) {
    const ElementType type = s.choose.among({F8E8M0FNU, F8E4M3FN, F8E5M2, F4E2M1FN});
    x = as_ones_and_twos(s, x, type);
    y = as_ones_and_twos(s, y, type);
    declared = Shape::scalar(s.choose.among({F32, type}));
  }
  s.keep_all(s.b.add(op, {x.value, y.value}, attributes, {}, {declared}),
             x.bound * y.bound * count);
}

void dot(Scope& s) {
  Choices& choose = s.choose;
  const Term x = any_factor(s, choose.among({1, 2, 2}));
  Dims axes = any_permutation(choose, x.rank());
  const int64_t contracted = std::min<int64_t>(choose.among({1, 1, 1, 1, 2, 0}), x.rank());
  const int64_t batched = choose.one_in(3) ? choose.between(0, x.rank() - contracted) : 0;
  const Dims contracting(axes.begin(), axes.begin() + contracted);
  const Dims batch(axes.begin() + contracted, axes.begin() + contracted + batched);

  const int64_t terms = product(pick(x.dims(), contracting));
  const Dims shared = pick(x.dims(), joined(contracting, batch));
  const int64_t rows = extent_of(pick(x.dims(), other_axes(x.rank(), contracting)));
  const int64_t work = std::max<int64_t>(x.shape().element_count() / kWorkPerElement, 1);
  const int64_t room =
      std::max<int64_t>(s.most_elements() / std::max({rows, extent_of(shared), work}), 1);
  if (rows > 3 * s.most_elements()) return;
  const Dims dims =
      joined(shared, any_dims(choose, room, x.rank() > 5 ? 0 : choose.among({1, 1, 1, 0, 2})));
  const Dims order = any_permutation(choose, std::ssize(dims));
  const Term y = s.array({x.type(), pick(dims, order)});
  const Dims places = inverse_permutation(order);
  const Dims y_contracting = pick(places, sequence(contracted));
  const Dims y_batch = pick(places, sequence(batched, contracted));

  const bool swaps = choose.one_in(2);
  const Attributes attributes = {
      {swaps ? Attr::RhsContracting : Attr::LhsContracting, contracting},
      {swaps ? Attr::LhsContracting : Attr::RhsContracting, y_contracting},
      {swaps ? Attr::RhsBatch : Attr::LhsBatch, batch},
      {swaps ? Attr::LhsBatch : Attr::RhsBatch, y_batch}};
  keep_product(s, Op::Dot, swaps ? y : x, swaps ? x : y, attributes, terms);
}

/// Its right operand is fetched ahead, if it is large enough.
void matrix_product(Scope& s) {
  if (s.most_elements() < 5000) return;
  const ElementType type = s.choose.among({ElementType::F32, ElementType::F64, ElementType::S8});
  const int64_t area = std::min<int64_t>(2 * s.most_elements(), 140'000);
  const int64_t terms = s.choose.between(20, 450);
  Dims rows = {s.choose.between(1, 14)};
  Dims columns = {area / terms};
  if (s.choose.one_in(2)) rows = {s.choose.between(2, 4), s.choose.between(2, 5)};
  if (s.choose.one_in(2)) columns = {3, ceil_div(columns[0], 3)};
  const bool is_transposed = s.choose.one_in(3);
  const Term x = s.array({type, joined(rows, {terms})});
  const Term y =
      s.array({type, is_transposed ? joined(columns, {terms}) : joined({terms}, columns)});
  keep_product(s, Op::Dot, x, y,
               {{Attr::LhsContracting, Dims{x.rank() - 1}},
                {Attr::RhsContracting, Dims{is_transposed ? y.rank() - 1 : 0}}},
               terms);
}

int64_t any_divisor(Choices& choose, int64_t number) {
  Dims divisors = {1};
  for (const int64_t divisor : {int64_t{2}, int64_t{3}, int64_t{4}, number}) {
    if (number > 0 && number % divisor == 0) divisors.push_back(divisor);
  }
  return choose.among(divisors);
}

void convolution(Scope& s) {
  Choices& choose = s.choose;
  const Term x = any_factor(s, 3);
  if (x.rank() > 5) return;
  const Dims input_axes = any_permutation(choose, x.rank());
  const Dims input = pick(x.dims(), input_axes);
  const int64_t room = std::max<int64_t>(kWorkPerElement * s.most_elements() / extent_of(input), 2);
  Attributes attributes =
      any_window(choose, {input.begin() + 2, input.end()}, std::min<int64_t>(room, 64), true);
  const Dims window = attributes.list(Attr::WindowSize);

  const int64_t feature_groups = choose.one_in(3) ? any_divisor(choose, input[1]) : 1;
  const int64_t batch_groups =
      feature_groups == 1 && choose.one_in(5) ? any_divisor(choose, input[0]) : 1;
  const int64_t features = input[1] / feature_groups;
  const int64_t most_outputs =
      std::min(room / product(window), std::max<int64_t>(features, 1) * room / kWorkPerElement);
  const int64_t outputs =
      feature_groups * batch_groups * any_size(choose, std::clamp<int64_t>(most_outputs, 1, 70));
  const Dims kernel_axes = any_permutation(choose, x.rank());
  const Dims kernel_dims =
      pick(joined({outputs, features}, window), inverse_permutation(kernel_axes));
  // Padding and holes may be skipped, which an infinite weight would reveal.
  const Term kernel = s.finite(s.array({x.type(), kernel_dims}));

  Dims reversal(window.size(), 0);
  if (choose.one_in(5)) reversal[choose.below(std::ssize(window))] = 1;
  for (const Attribute& attribute :
       std::initializer_list<Attribute>{{Attr::WindowReversal, reversal},
                                        {Attr::InputAxes, input_axes},
                                        {Attr::KernelAxes, kernel_axes},
                                        {Attr::OutputAxes, any_permutation(choose, x.rank())},
                                        {Attr::FeatureGroups, feature_groups},
                                        {Attr::BatchGroups, batch_groups}}) {
    attributes.set(attribute);
  }
  keep_product(s, Op::Convolution, x, kernel, attributes, features * product(window));
}

constexpr Step kSteps[] = {{dot, 10}, {matrix_product, 2}, {convolution, 4}};

}  // namespace

std::span<const Step> product_steps() {
  return kSteps;
}

}  // namespace tenfold::fuzz
