// What a call and a compile cost through the C++ API, for overheads.py.

#include <tenfold/tenfold.h>

#include <array>
#include <cstdint>

using namespace tenfold;

namespace {

Executable compile_tiny(float factor) {
  Builder builder("tiny");
  const Expr x = builder.parameter({ElementType::F32, {4}});
  return compile(builder.build(x * factor + 1));
}

const Executable& doubling() {
  static const Executable executable = compile_tiny(2);
  return executable;
}

}  // namespace

// Each returns the last element of its last result, which is `4 * factor + 1`.
#pragma GCC visibility push(default)
extern "C" {

float call_on_buffers(int64_t count) {
  const Executable& executable = doubling();
  const std::array<float, 4> x = {1, 2, 3, 4};
  std::array<float, 4> y = {};
  const std::array<const void*, 1> arguments = {x.data()};
  const std::array<void*, 1> results = {y.data()};
  for (int64_t i = 0; i < count; ++i) executable.run(arguments, results);
  return y[3];
}

float call_on_literals(int64_t count) {
  const Executable& executable = doubling();
  const std::array<Literal, 1> arguments = {Literal::of<float>({1, 2, 3, 4})};
  Literal y;
  for (int64_t i = 0; i < count; ++i) y = executable.run(arguments);
  return y.values<float>()[3];
}

float compile_call_and_drop(int64_t factor) {
  const Executable executable = compile_tiny(static_cast<float>(factor));
  const Literal y = executable.run({Literal::of<float>({1, 2, 3, 4})});
  return y.values<float>()[3];
}
}
#pragma GCC visibility pop
