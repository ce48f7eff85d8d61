#include "programs/scope.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "passes/arrays.h"
#include "passes/uses.h"
#include "support/numbers.h"
#include "support/seeded.h"

namespace tenfold::fuzz {
namespace {

FunctionPtr without_unused_parameters(const Function& entry, std::vector<Literal>& arguments) {
  const ValueTable<int> uses = passes::count_uses(entry);
  GraphBuilder b(entry.name);
  Values given;
  std::vector<Literal> kept;
  for (const Value parameter : entry.parameters) {
    const Literal& argument = arguments[given.size()];
    given.push_back(uses[parameter] > 0 ? b.parameter(parameter.shape()) : b.constant(argument));
    if (uses[parameter] > 0) kept.push_back(argument);
  }
  arguments = std::move(kept);
  return b.finish(b.inline_call(entry, given));
}

}  // namespace

Values values_of(const Terms& terms) {
  Values values;
  for (const Term& term : terms) values.push_back(term.value);
  return values;
}

bool is_inexact(ElementType type) {
  return is_float(type) || is_complex(type);
}

Scope::Scope(Choices& choices, Sample& sample, DeviceGrid devices, int64_t most_elements)
    : choose(choices),
      b("main"),
      sample_(&sample),
      devices_(devices),
      is_in_lockstep_(devices.count() > 1),
      most_elements_(most_elements) {}

Scope::Scope(Scope& outer, const Terms& parameters, bool in_lockstep, int64_t trips)
    : choose(outer.choose),
      b("region"),
      devices_(outer.devices_),
      is_in_lockstep_(in_lockstep),
      most_elements_(std::max<int64_t>(outer.most_elements_ / std::max<int64_t>(trips / 2, 1), 1)),
      depth_(outer.depth_ + 1) {
  for (const Term& like : parameters)
    parameters_.push_back(keep(b.parameter(like.shape()), like.bound));
}

Term Scope::keep(Value value, double bound) {
  const bool is_bounded = is_inexact(value.type()) && bound <= exact_limit(value.type());
  pool_.push_back({{value, is_bounded ? bound : kWild}});
  return pool_.back().term;
}

void Scope::keep_all(const Values& values, double bound) {
  for (const Value value : values) keep(value, bound);
}

void Scope::keep_approximate(Value value, test::Tolerance tolerance) {
  approximate_.push_back({value, tolerance});
}

Term Scope::argument(const Contents& contents) {
  sample_->arguments.push_back(contents.literal);
  keep(b.parameter(contents.literal.shape()), contents.bound);
  return use(pool_.back());
}

Term Scope::use(Entry& entry) {
  entry.is_used = true;
  return entry.term;
}

Term Scope::fresh(const Shape& shape) {
  constexpr int64_t kMostConstantElements = 20'000;
  const int64_t kind = choose.below(8);
  if (kind < 5 && is_entry()) return argument(any_contents(choose, shape));
  if (kind == 5 && shape.rank() > 0 && shape.type() != ElementType::Pred) {
    const int64_t axis = choose.below(shape.rank());
    keep(b.iota(shape, axis), static_cast<double>(shape.dim(axis)));
  } else if (kind == 6 || shape.element_count() > kMostConstantElements) {
    const Contents scalar = special_scalar(choose, shape.type());
    keep(b.broadcast(b.constant(scalar.literal), shape.dims()), scalar.bound);
  } else {
    const Contents contents = any_contents(choose, shape);
    keep(b.constant(contents.literal), contents.bound);
  }
  return use(pool_.back());
}

Term Scope::any() {
  if (pool_.empty() || (is_entry() && choose.one_in(10))) {
    const ElementType type = any_type(choose);
    return fresh({type, any_dims(choose, most_elements_)});
  }
  const int64_t count = std::ssize(pool_);
  return use(pool_[count - 1 - (choose.one_in(2) ? choose.below(count) : 0)]);
}

Term Scope::any(int64_t least_rank) {
  const Term x = any();
  if (x.rank() >= least_rank) return x;
  return array({x.type(), any_dims(choose, most_elements_, least_rank + choose.below(2))});
}

Terms Scope::several(int64_t least, int64_t most) {
  Terms terms;
  for (int64_t left = choose.between(least, most); left > 0; --left) terms.push_back(any());
  return terms;
}

Term Scope::rearranged(Term x, const Dims& dims) {
  const int64_t count = product(dims);
  const int64_t given = x.shape().element_count();
  Dims axes;
  for (int64_t axis = 0; axis < std::ssize(dims) && std::ssize(axes) < x.rank(); ++axis) {
    if (dims[axis] == x.dims()[axes.size()]) axes.push_back(axis);
  }
  if (std::ssize(axes) == x.rank()) return {b.broadcast(x.value, dims, axes), x.bound};
  if (given == 0) return fresh({x.type(), dims});
  if (x.rank() == std::ssize(dims) && std::ranges::equal(dims, x.dims(), std::less_equal()))
    return {b.slice(x.value, Dims(dims.size(), 0), dims), x.bound};
  const int64_t copies = std::max<int64_t>(ceil_div(count, given), 1);
  const Value repeated = b.broadcast(x.value, joined({copies}, x.dims()), sequence(x.rank(), 1));
  return {b.reshape(b.slice(b.reshape(repeated, {copies * given}), {0}, {count}), dims), x.bound};
}

Term Scope::array(const Shape& shape) {
  std::vector<Entry*> alike;
  for (auto entry = pool_.rbegin(); entry != pool_.rend(); ++entry) {
    if (entry->term.dims() == shape.dims()) alike.push_back(&*entry);
  }
  const int64_t way = choose.below(6);
  if (way < 3 && !alike.empty())
    return convert(use(*(way == 0 ? alike[0] : choose.among(alike))), shape.type());
  if (pool_.empty() || way % 3 != 2) {
    if (is_entry() || pool_.empty() || way == 4) return fresh(shape);
  }
  return convert(rearranged(any(), shape.dims()), shape.type());
}

Value Scope::indices(const Shape& shape, int64_t most) {
  const Shape wide = shape.with_type(ElementType::S32);
  const int64_t way = choose.below(8);
  Value chosen;
  if (counter_ && way < 4) {
    const Value scaled =
        passes::with_integer(b, Op::Multiply, counter_, choose.among({1, 1, 2, -1}));
    chosen = b.broadcast(passes::with_integer(b, Op::Add, scaled, choose.among({0, 1, -1, 3})),
                         shape.dims());
    if (shape.rank() > 0)
      chosen = b.op(Op::Add, {chosen, b.iota(wide, choose.below(shape.rank()))});
  } else if (way == 7) {
    return array(shape).value;
  } else if (way == 6) {
    chosen = passes::with_integer(b, Op::Remainder, array(wide).value, most + 1);
  } else {
    const Literal drawn = test::SeededInputs(choose.below(1000))
                              .integers(wide, way == 5 ? -2 : 0, most + (way == 5 ? 2 : 0));
    chosen = is_entry() && way != 4 ? argument({drawn, kWild}).value : b.constant(drawn);
  }
  if (choose.one_in(4)) {  // As JAX lets a negative index count from the end.
    const Value is_negative = b.compare(Comparison::Lt, chosen, b.full_like(chosen, 0));
    chosen = b.select(is_negative, passes::with_integer(b, Op::Add, chosen, most + 1), chosen);
  }
  return b.convert(chosen, shape.type());
}

Term Scope::convert(Term x, ElementType type) {
  if (x.type() == type) return x;
  // A type without NaN may keep its sign.
  if (is_inexact(type) && exact_limit(type) == 0) x = without_nan(x);
  if (is_complex(x.type()) && !is_complex(type))
    x.value = b.op(choose.among({Op::Real, Op::Imag}), {x.value});
  if (!is_inexact(x.type())) x.bound = std::ldexp(1.0, info(x.type()).bits);
  return {b.convert(x.value, type),
          is_inexact(type) && x.bound <= exact_limit(type) ? x.bound : kWild};
}

Term Scope::tame(Term x, double bound) {
  if (!is_inexact(x.type()) || x.bound <= bound) return x;
  const double reach = std::clamp(std::floor(bound), 0.0, 3.0);
  const auto tamed = [&](Value part) {
    return b.op(Op::Clamp,
                {b.full_like(part, -reach), b.op(Op::Floor, {part}), b.full_like(part, reach)});
  };
  if (!is_complex(x.type())) return {tamed(x.value), reach};
  return {b.op(Op::Complex, {tamed(b.op(Op::Real, {x.value})), tamed(b.op(Op::Imag, {x.value}))}),
          reach};
}

Term Scope::without_nan(Term x) {
  if (!is_inexact(x.type())) return x;
  return {b.select(b.compare(Comparison::Eq, x.value, x.value), x.value, b.full_like(x.value, 1)),
          std::max(x.bound, 1.0)};
}

Term Scope::with_one_nan(Term x) {
  if (!is_float(x.type()) || is_narrow_float(x.type())) return without_nan(x);
  const Value nan = b.full_like(x.value, std::numeric_limits<double>::quiet_NaN());
  return {b.select(b.compare(Comparison::Eq, x.value, x.value), x.value, nan), x.bound};
}

Value Scope::fence(Value x) {
  return is_inexact(x.type()) ? b.op(Op::OptimizationBarrier, {x}) : x;
}

void Scope::finish_entry() {
  std::vector<Result> offered = approximate_;
  for (const Entry& entry : pool_) {
    if (!entry.is_used || choose.one_in(16)) offered.push_back({entry.term.value});
  }
  Values results;
  for (const auto& [value, tolerance] : offered) {
    if (choose.below(64) == 0) continue;  // Lets shrinking drop it.
    results.push_back(value);
    sample_->tolerances.push_back(tolerance);
  }
  if (results.empty()) results.push_back(any().value);
  sample_->tolerances.resize(results.size());
  FunctionPtr entry = b.finish(std::move(results));
  if (!choose.one_in(4)) entry = without_unused_parameters(*entry, sample_->arguments);
  sample_->program = {"sample", entry, shapes_of(entry->parameters),
                      Shape::tuple(shapes_of(entry->results))};
  sample_->program.devices = devices_;
}

}  // namespace tenfold::fuzz
