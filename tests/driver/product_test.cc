#include <gtest/gtest.h>

#include "ir/graph_builder.h"
#include "tenfold/executable.h"

namespace tenfold {
namespace {

/// Numbers whose sums round, so that a change in the order of the terms would show.
Literal fractions(const Dims& dims) {
  Literal array(Shape(ElementType::F32, dims));
  auto* numbers = reinterpret_cast<float*>(array.mutable_bytes());
  for (int64_t i = 0; i < array.shape().element_count(); ++i) {
    numbers[i] = static_cast<float>(i * 7919 % 1013) / 1013 - 0.5F;
  }
  return array;
}

enum class Weights : uint8_t { Argument, Constant };

Literal run_product(const Literal& x, const Literal& weights, int64_t summed_axis, Weights form,
                    int threads) {
  GraphBuilder b("product");
  const std::vector<Shape> shapes = {x.shape(), weights.shape()};
  const Values given = b.parameters(shapes);
  const Value y = b.dot(given[0], form == Weights::Constant ? b.constant(weights) : given[1], {1},
                        {summed_axis});
  return compile({"product", b.finish({y}), shapes, y.shape()}, {.threads = threads})
      .run({x, weights});
}

// tests/ops compares products of arguments with the interpreter.
TEST(Products, GiveTheSameBitsWithWeightsPackedAtCompileTime) {
  const Literal x = fractions({45, 397});
  const std::pair<Dims, int64_t> cases[] = {
      {{397, 611}, 0}, {{203, 397}, 1}, {{397, 21}, 0}, {{9, 397, 33}, 1}};
  for (const auto& [dims, summed_axis] : cases) {
    const Literal weights = fractions(dims);
    EXPECT_TRUE(run_product(x, weights, summed_axis, Weights::Constant, 2) ==
                run_product(x, weights, summed_axis, Weights::Argument, 2))
        << weights.shape().to_string();
  }
}

TEST(Products, GiveTheSameBitsHoweverTheThreadsCutThem) {
  const Literal x = fractions({331, 397});
  const Literal weights = fractions({397, 611});
  const Literal alone = run_product(x, weights, 0, Weights::Argument, 1);
  for (int threads : {3, 16}) {
    EXPECT_TRUE(run_product(x, weights, 0, Weights::Argument, threads) == alone) << threads;
    EXPECT_TRUE(run_product(x, weights, 0, Weights::Constant, threads) == alone) << threads;
  }
}

}  // namespace
}  // namespace tenfold
