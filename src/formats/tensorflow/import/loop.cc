#include "formats/tensorflow/import/loop.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "formats/tensorflow/errors.h"
#include "formats/tensorflow/import/branches.h"
#include "formats/tensorflow/import/importer.h"
#include "ir/builder/trace.h"
#include "ir/elements.h"

// What a loop carries is only known once its body has been seen: the variables that it writes, the
// shapes of its lists' items and their number. So the loop is built on a guess, which is widened by
// what the body returns, until that changes nothing. A loop that cannot be built so is unrolled.
namespace tenfold::tensorflow {
namespace {

using Kind = AbstractValue::Kind;

constexpr int kMaxGuesses = 16;
constexpr int kMostUnrolledTrips = 256;
/// How deeply nested loops are searched for a value that they all hand on.
constexpr int kMaxInvariantDepth = 8;
// The room of a list that grows for a number of trips that depends on data.
constexpr int64_t kDefaultListBytes = 64 << 20;
constexpr int64_t kFewestDefaultItems = 16;
constexpr int64_t kMostDefaultItems = 4096;

/// For each value, whether the body returns it as it came. Those stay constants if they are.
std::vector<bool> find_invariants(const Importer& importer, const FunctionDef& body,
                                  int depth = 0) {
  std::unordered_map<std::string_view, const NodeDef*> nodes;
  for (const NodeDef& node : body.nodes) nodes.emplace(node.name, &node);
  std::unordered_map<const NodeDef*, std::vector<bool>> inner_loops;
  const auto hands_on = [&](const NodeDef& node, int64_t index) -> bool {
    if (index >= std::ssize(node.inputs)) return false;
    if (node.op == "Identity" || node.op == "IdentityN" || node.op == "RefIdentity") return true;
    if ((node.op != "While" && node.op != "StatelessWhile") || depth == kMaxInvariantDepth)
      return false;
    const auto [inner, is_new] = inner_loops.try_emplace(&node);
    if (is_new)
      inner->second =
          find_invariants(importer, importer.function(node.attr.text("body")), depth + 1);
    return index < std::ssize(inner->second) && inner->second[index];
  };
  std::vector<bool> is_invariant;
  for (size_t i = 0; i < std::min(body.results.size(), body.parameters.size()); ++i) {
    const Endpoint* source = &body.results[i];
    for (size_t steps = 0; steps < nodes.size(); ++steps) {
      const auto node = nodes.find(source->node);
      if (node == nodes.end() || !hands_on(*node->second, source->index)) break;
      source = &node->second->inputs[source->index];
    }
    is_invariant.push_back(source->node == body.parameters[i].node &&
                           source->index == body.parameters[i].index);
  }
  return is_invariant;
}

int64_t default_capacity(const AbstractValue& list) {
  int64_t bytes = 1;
  for (const Shape& leaf : list.parts[0].leaf_shapes()) bytes += leaf.byte_size();
  return list.max_length.value_or(
      std::clamp(kDefaultListBytes / bytes, kFewestDefaultItems, kMostDefaultItems));
}

/// A pred[] for whether the loop makes another trip.
Expr goes_on(Importer& importer, const FunctionDef& condition, const Tensors& values) {
  const Variables::State at_start = importer.variables().state();
  const bool outer_setting = importer.host().set_in_condition(true);
  const Tensors results = importer.call(condition, values);
  importer.host().set_in_condition(outer_setting);
  if (importer.has_refusals()) return importer.builder().constant(false);
  if (!importer.variables().written_since(at_start).empty())
    refuse("the loop's condition changes a variable");
  require(results.size() == 1, "the condition has {} results, but must have one", results.size());
  const Expr holds = truth_of(importer, results[0]);
  const auto& is_live = importer.position().liveness.condition;
  return is_live ? holds & *is_live : holds;
}

class LoopBuilder {
 public:
  LoopBuilder(Importer& importer, const FunctionDef& condition, const FunctionDef& body,
              const Tensors& inputs)
      : importer_(importer),
        variables_(importer.variables()),
        condition_(condition),
        body_(body),
        inputs_(inputs),
        before_(variables_.state()) {
    require(body.parameters.size() == inputs.size() && body.results.size() == inputs.size(),
            "has {} inputs, but its body takes {} and returns {}", inputs.size(),
            body.parameters.size(), body.results.size());
    const std::vector<bool> is_invariant = find_invariants(importer, body);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!is_invariant[i]) changing_.push_back(i);
    }
    abstract_ = gather(inputs).abstract;
  }

  Tensors build() {
    for (int guess = 0; guess < kMaxGuesses; ++guess) {
      const AbstractValue guessed = abstract_;
      const Expr initial =
          tuple_of(importer_.builder(), conform(importer_, gather(inputs_), guessed).leaves);
      const Site site(Op::While, {initial});
      const TracedLoop loop = trace_loop(
          site, initial,
          [&](const Expr& state) { return test(Tensor(guessed, elements_of(state))); },
          [&](const Expr& state) { return step(guessed, state); });
      if (importer_.has_refusals()) return {Tensor({Kind::Refused})};
      if (abstract_ == guessed) make_room(loop);
      if (abstract_ != guessed) continue;
      for (AbstractValue& part : abstract_.parts)
        part.has_grown = part.has_grown && is_room_unsure_;
      return scatter(Tensor(abstract_, elements_of(add_while(site, loop))));
    }
    refuse("what the loop carries grows with every trip");
  }

 private:
  /// The state: the values that change, then the variables that do.
  Tensor gather(const Tensors& values) {
    Tensors parts;
    for (size_t i : changing_) parts.push_back(values[i]);
    for (int number : written_) parts.push_back(variables_.read(Variables::handle(number)));
    return Tensor::group(parts);
  }

  /// The inverse, which writes the variables and returns the values.
  Tensors scatter(const Tensor& state) {
    const Tensors parts = state.parts();
    auto next = parts.begin();
    Tensors values = inputs_;
    for (size_t i : changing_) values[i] = *next++;
    for (int number : written_) variables_.write(Variables::handle(number), *next++);
    return values;
  }

  Expr test(const Tensor& state) {
    Expr holds = goes_on(importer_, condition_, scatter(state));
    variables_.restore(before_);
    return holds;
  }

  /// If the guess was wrong, this widens it and returns `state`, for a loop that is thrown away.
  Expr step(const AbstractValue& guessed, const Expr& state) {
    const Tensors results = importer_.call(body_, scatter(Tensor(guessed, elements_of(state))));
    const size_t known_before = written_.size();
    for (int number : variables_.written_since(before_)) {
      if (std::ranges::count(written_, number) == 0) written_.push_back(number);
    }
    const Tensor next = gather(results);
    variables_.restore(before_);
    if (importer_.has_refusals()) return state;
    for (size_t i = known_before; i < written_.size(); ++i)
      abstract_.parts.push_back(variables_.read(Variables::handle(written_[i])).abstract);
    abstract_ = join(importer_, abstract_, next.abstract);
    if (abstract_ != guessed) return state;
    return tuple_of(importer_.builder(), conform(importer_, next, abstract_).leaves);
  }

  /// Lets each list that grows hold all that the loop is going to give it.
  void make_room(const TracedLoop& loop) {
    size_t slot = 0;
    for (AbstractValue& part : abstract_.parts) {
      if (part.has_grown && !part.length) {
        const std::optional<int64_t> longest = room_needed(loop, slot);
        is_room_unsure_ = is_room_unsure_ || !longest;
        part.capacity = std::max(part.capacity, longest ? *longest : default_capacity(part));
      }
      slot += part.leaf_shapes().size();
    }
  }

  /// A length that follows from fed values is rounded up, so that the program serves others too.
  std::optional<int64_t> room_needed(const TracedLoop& loop, size_t slot) {
    KnownValues& known = importer_.known_values();
    const std::set<int> before = known.specialized();
    const std::optional<int64_t> longest =
        known.greatest_in_loop(loop.operands, *loop.condition, *loop.body, slot);
    if (!longest || known.specialized() == before || !importer_.speculate()) return longest;
    known.restore_specialized(before);
    return static_cast<int64_t>(
        std::bit_ceil<uint64_t>(std::max(*longest + 1, kFewestDefaultItems)));
  }

  Importer& importer_;
  Variables& variables_;
  const FunctionDef& condition_;
  const FunctionDef& body_;
  const Tensors& inputs_;
  Variables::State before_;
  std::vector<size_t> changing_;
  std::vector<int> written_;
  AbstractValue abstract_;
  /// Whether a loop around this one may know better how long the lists get.
  bool is_room_unsure_ = false;
};

/// Adds each trip on its own, which lets shapes differ between them. Gives nothing unless the trips
/// can be counted.
std::optional<Tensors> unroll(Importer& importer, const FunctionDef& condition,
                              const FunctionDef& body, Tensors values) {
  for (int trip = 0; trip <= kMostUnrolledTrips; ++trip) {
    const std::optional<Literal> known =
        importer.known_values().insist(goes_on(importer, condition, values));
    if (!known || importer.has_refusals()) break;
    if (element_as_integer(*known, 0) == 0) return values;
    values = importer.call(body, values);
    if (importer.has_refusals()) break;
  }
  return std::nullopt;
}

/// Gives nothing if the present node or one within it is refused, and notes why.
std::optional<Tensors> attempt(Importer& importer, FunctionRef<std::optional<Tensors>()> way) {
  const NodeDef& node = *importer.position().node;
  try {
    std::optional<Tensors> results = way();
    if (!importer.has_refusals()) return results;
  } catch (const Error& error) {
    if (error.code() != Code::Unimplemented) throw;
    importer.add_refusal(node, error.message());
  }
  return std::nullopt;
}

}  // namespace

Tensors add_loop(Importer& importer, const FunctionDef& condition, const FunctionDef& body,
                 const Tensors& inputs) {
  const auto as_loop = [&] { return LoopBuilder(importer, condition, body, inputs).build(); };
  if (importer.has_refusals()) return as_loop();
  const Variables::State before = importer.variables().state();
  if (std::optional<Tensors> results = attempt(importer, as_loop)) return *results;

  Importer::Refusals refusals = importer.exchange_refusals({});
  importer.variables().restore(before);
  const auto unrolled = [&] { return unroll(importer, condition, body, inputs); };
  if (std::optional<Tensors> results = attempt(importer, unrolled)) return *results;
  importer.exchange_refusals(std::move(refusals));
  return {Tensor({Kind::Refused})};
}

}  // namespace tenfold::tensorflow
