// Random ops. They differ in where their stream comes from, and in what they draw from it.

#include <limits>

#include "algorithms/sorted_search.h"
#include "formats/tensorflow/ops/random_stream.h"
#include "formats/tensorflow/ops/reductions.h"
#include "ir/element_type.h"
#include "ir/host_calls.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

using enum ElementType;

// TensorFlow's numbers for the algorithms.
constexpr int32_t kPhilox = 1;
constexpr int32_t kAutomatic = 3;

void require_philox(int64_t algorithm) {
  require(algorithm == kPhilox || algorithm == kAutomatic, "Unsupported algorithm id: {}",
          algorithm);
}

Expr word_at(const Expr& vector, int64_t index) {
  return convert(reshape(slice(vector, {index}, {index + 1}), {}), U64);
}

Expr vector_of(const Expr& first, const Expr& second) {
  return concatenate({reshape(first, {1}), reshape(second, {1})}, 0);
}

/// Scrambles a pair of integers, so that similar seeds give unrelated streams.
RandomStream stream_of_seed(const Operation& op, const Expr& seed) {
  constexpr uint64_t kScramblingKey = 0x02461E293EC8F720;
  require(seed.dims() == Dims{2}, "seed must have shape [2], not {}", shown_dims(seed.dims()));
  const Expr mixed = random_bits(
      {op.builder().constant(kScramblingKey), word_at(seed, 0), word_at(seed, 1)}, U64, 2);
  return {word_at(mixed, 0), op.builder().constant<uint64_t>(0), word_at(mixed, 1)};
}

/// Its value is the number of inputs that describe the stream.
enum class Source : uint8_t { Fresh = 0, Seed = 1, KeyAndCounter = 3 };

RandomStream open_stream(const Operation& op, Source source, int64_t first_input) {
  if (source == Source::Seed) return stream_of_seed(op, op.input(first_input));
  if (source == Source::KeyAndCounter) {
    const Expr key = op.input_of_rank(first_input, 1);
    const Expr counter = op.input_of_rank(first_input + 1, 1);
    require_philox(op.integer(first_input + 2));
    require(key.dims()[0] == 1 && counter.dims()[0] >= 2,
            "the key and the counter have {} and {} elements, but must have 1 and at least 2",
            key.dims()[0], counter.dims()[0]);
    return {word_at(key, 0), word_at(counter, 0), word_at(counter, 1)};
  }
  if (op.attr.integer("seed", 0) != 0 || op.attr.integer("seed2", 0) != 0) {
    refuse(
        "a seeded op keeps its state inside TensorFlow; use tf.random.Generator or a stateless op");
  }
  return stream_of_seed(op, op.builder().custom_call(std::string(kFreshSeedTarget), {}, {U64, {2}},
                                                     {.has_side_effect = true}));
}

Shape result_shape(const Operation& op, ElementType type) {
  op.input_of_rank(0, 1);
  return {type, op.integers(0)};
}

Shape float_shape(const Operation& op) {
  const ElementType type = op.attr.type("dtype", F32);
  require(is_float(type) && bit_width(type) >= 16, "dtype is {}, but must be a float",
          tenfold::to_string(type));
  return result_shape(op, type);
}

Shape integer_shape(const Operation& op, ElementType type) {
  require(is_integer(type) && bit_width(type) >= 32,
          "the type is {}, but must be an integer of 32 or 64 bits", tenfold::to_string(type));
  return result_shape(op, type);
}

template <Source From>
Results uniform(const Operation& op) {
  const Shape shape = float_shape(op);
  const RandomStream stream = open_stream(op, From, 1);
  return reshape(random_uniform(stream, shape.type(), shape.element_count()), shape.dims());
}

template <Source From, auto Draw>
Results normal(const Operation& op) {
  const Shape shape = float_shape(op);
  const RandomStream stream = open_stream(op, From, 1);
  return reshape(Draw(op, stream, shape.type(), shape.element_count()), shape.dims());
}

template <Source From>
Results any_integers(const Operation& op) {
  const Shape shape = integer_shape(op, op.attr.type("dtype", U64));
  const RandomStream stream = open_stream(op, From, 1);
  return reshape(random_bits(stream, shape.type(), shape.element_count()), shape.dims());
}

template <Source From>
Results bounded_integers(const Operation& op) {
  const Expr low = op.input_of_rank(static_cast<int>(From) + 1, 0);
  const Expr high = op.input_of_rank(static_cast<int>(From) + 2, 0);
  const Shape shape = integer_shape(op, low.type());
  const RandomStream stream = open_stream(op, From, 1);
  if (shape.element_count() > 0) op.check(low < high, "Need minval < maxval");
  const ElementType word = unsigned_type(byte_width(low.type()));
  const Expr steps = random_bits(stream, word, shape.element_count()) % convert(high - low, word);
  return reshape(low + convert(steps, low.type()), shape.dims());
}

/// Inverts each row's distribution function. Classes whose logit is not finite are never drawn.
template <Source From>
Results multinomial(const Operation& op) {
  const Expr logits = convert(op.input_of_rank(0, 2), F64);
  const int64_t rows = logits.dims()[0];
  const int64_t classes = logits.dims()[1];
  require(classes > 0, "num_classes should be positive, but is 0");
  const Shape shape(op.attr.type("output_dtype", S64), {rows, op.integer(1)});
  const RandomStream stream = open_stream(op, From, 2);

  const Expr counts = is_finite(logits);
  const Expr finite = select(counts, logits, std::numeric_limits<double>::lowest());
  const Expr peak = broadcast(reduce_with(op, Op::Maximum, finite, {1}), logits.dims(), {0});
  const Expr masses = prefix_scan(select(counts, exp(logits - peak), 0), 1, std::plus{});
  const Expr totals = broadcast(slice(masses, {0, classes - 1}, masses.dims()), shape.dims());
  const Expr shares = reshape(random_uniform(stream, F64, shape.element_count()), shape.dims());
  const Expr drawn = algorithms::search_sorted(masses, shares * totals, algorithms::Side::Right);
  return convert(drawn, shape.type());
}

/// The shuffle of Fisher and Yates, in which step i swaps position i with one at or after it.
Expr random_permutation(const Operation& op, const RandomStream& stream, int64_t size) {
  const Expr steps = op.builder().iota({U32, {size - 1}});
  const Expr partners = convert(steps + random_bits(stream, U32, size - 1) % (size - steps), S32);
  const auto swap = [&](const Expr& state) {
    const Expr i = state[0];
    const Expr j = reshape(dynamic_slice(partners, {i}, {1}), {});
    const Expr at_i = dynamic_slice(state[1], {i}, {1});
    const Expr at_j = dynamic_slice(state[1], {j}, {1});
    return tuple(
        {i + 1, dynamic_update_slice(dynamic_update_slice(state[1], at_j, {i}), at_i, {j})});
  };
  const auto has_steps = [&](const Expr& state) { return state[0] < size - 1; };
  return while_loop(tuple({0, op.builder().iota({S32, {size}})}), has_steps, swap)[1];
}

template <Source From>
Results shuffle(const Operation& op) {
  const Expr x = op.input(0);
  const RandomStream stream = open_stream(op, From, 1);
  if (x.shape().element_count() <= 1 || x.dims()[0] == 1) return x;
  Dims row = x.dims();
  row[0] = 1;
  const IndexAxes axes = {.window = sequence(x.shape().rank() - 1, 1),
                          .collapsed = {0},
                          .index_map = {0},
                          .index_vector = 1};
  return gather(x, random_permutation(op, stream, x.dims()[0]), axes, row);
}

Results algorithm(const Operation& op) {
  return op.builder().constant(kPhilox);
}

Results key_and_counter(const Operation& op) {
  const RandomStream stream = stream_of_seed(op, op.input(0));
  return Exprs{reshape(stream.key, {1}), vector_of(stream.counter_low, stream.counter_high)};
}

Results key_counter_and_algorithm(const Operation& op) {
  return joined(key_and_counter(op).tensors, algorithm(op).tensors);
}

/// A generator's variable starts with its counter and its key. Gives them as they were.
Results read_and_skip(const Operation& op) {
  constexpr int kBlocksPerNumber = 256;
  const Expr state = op.read_variable(0);
  require_philox(op.integer(1));
  require(state.type() == S64 && state.shape().rank() == 1 && state.dims()[0] >= 3,
          "the state is {}, but must be a vector of at least 3 s64", state.shape().to_string());
  const RandomStream stream = {word_at(state, 2), word_at(state, 0), word_at(state, 1)};
  const RandomStream later =
      stream.skipped(convert(op.input_of_rank(2, 0), U64) * kBlocksPerNumber);
  const Expr counter = convert(vector_of(later.counter_low, later.counter_high), S64);
  op.write_variable(0, concatenate({counter, slice(state, {2}, state.dims())}, 0));
  return slice(state, {0}, {3});
}

Results skip(const Operation& op) {
  read_and_skip(op);
  return {};
}

constexpr OpRow kRandomOps[] = {
    {"Multinomial", multinomial<Source::Fresh>},
    {"RandomShuffle", shuffle<Source::Fresh>},
    {"RandomStandardNormal", normal<Source::Fresh, random_normal>},
    {"RandomUniform", uniform<Source::Fresh>},
    {"RandomUniformInt", bounded_integers<Source::Fresh>},
    {"RngReadAndSkip", read_and_skip},
    {"RngSkip", skip},
    {"StatelessMultinomial", multinomial<Source::Seed>},
    {"StatelessRandomGetAlg", algorithm},
    {"StatelessRandomGetKeyCounter", key_and_counter, "key counter"},
    {"StatelessRandomGetKeyCounterAlg", key_counter_and_algorithm, "key counter alg"},
    {"StatelessRandomNormal", normal<Source::Seed, random_normal>},
    {"StatelessRandomNormalV2", normal<Source::KeyAndCounter, random_normal>},
    {"StatelessRandomUniform", uniform<Source::Seed>},
    {"StatelessRandomUniformFullInt", any_integers<Source::Seed>},
    {"StatelessRandomUniformFullIntV2", any_integers<Source::KeyAndCounter>},
    {"StatelessRandomUniformInt", bounded_integers<Source::Seed>},
    {"StatelessRandomUniformIntV2", bounded_integers<Source::KeyAndCounter>},
    {"StatelessRandomUniformV2", uniform<Source::KeyAndCounter>},
    {"StatelessShuffle", shuffle<Source::KeyAndCounter>},
    {"StatelessTruncatedNormal", normal<Source::Seed, random_truncated_normal>},
    {"StatelessTruncatedNormalV2", normal<Source::KeyAndCounter, random_truncated_normal>},
    {"TruncatedNormal", normal<Source::Fresh, random_truncated_normal>},
};

}  // namespace

OpRows random_ops() {
  return kRandomOps;
}

}  // namespace tenfold::tensorflow
