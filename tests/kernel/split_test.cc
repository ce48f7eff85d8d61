#include "kernel/split.h"

#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <vector>

#include "kernel/analysis.h"
#include "kernel/builder.h"
#include "llvm/backend.h"

namespace tenfold::kernel {
namespace {

constexpr int kSteps = 7'000;

/// The same arithmetic for the kernel and for the host.
template <typename Number>
Number stirred(Number x) {
  for (int step = 0; step < kSteps; ++step) x = x * 33 + step;
  return x;
}

class SplitTest : public testing::Test {
 protected:
  /// Gives the status.
  int32_t run() {
    Module module = b.finish();
    constexpr int64_t kTaken = 64;
    const int64_t bytes = split_long_functions(module, {.parameter = 1, .offset = kTaken});
    for (const auto& function : module.functions)
      EXPECT_LT(instruction_count(function->body), 2'000) << function->name;
    for (const auto& function : module.functions) hot_functions += function->is_cold ? 0 : 1;
    alignas(64) std::array<char, 4096> spare{};
    EXPECT_LE(kTaken + bytes, std::ssize(spare));
    const backend::LoadedCode code(module, machine);
    const int32_t status = code.entry<int32_t (*)(void*, void*)>()(cells.data(), spare.data());
    for (int64_t i = 0; i < std::ssize(spare); ++i)
      EXPECT_TRUE(spare[i] == 0 || (i >= kTaken && i < kTaken + bytes)) << i;
    return status;
  }

  Value cell(int64_t number) { return offset(b.parameter(0), 4 * number); }

  backend::Machine machine = backend::find_machine();
  Builder b{machine.target, "entry", std::array<Type, 2>{Scalar::Pointer, Scalar::Pointer}};
  std::array<uint32_t, 4> cells = {5, 0, 0, 0};
  int hot_functions = 0;
};

TEST_F(SplitTest, KeepsValuesTablesAndLocalsAcrossPieces) {
  const Value x = load(Scalar::U32, cell(0));
  const Value is_five = equal(x, 5);
  const Value table = offset(b.table(Values{x + 1, x + 2}), 4);
  const Value local = b.local(4);
  store(local, x + 3);
  const Value y = stirred(x);
  store(cell(1), select(is_five, y, x));
  store(cell(2), load(Scalar::U32, offset(table, convert(y & 0, Scalar::S64))));
  store(cell(3), load(Scalar::U32, local));
  EXPECT_EQ(run(), 0);
  EXPECT_EQ(cells, (std::array<uint32_t, 4>{5, stirred(5U), 7, 8}));
  EXPECT_EQ(hot_functions, 0);
}

TEST_F(SplitTest, CutsTheBodyOfALoopThatBreaks) {
  const Variable x(load(Scalar::U32, cell(0)));
  b.for_range(10, [&](Value i) {
    x.set(stirred(x.get()) + convert(i, Scalar::U32));
    b.if_then(i > 0, [&] { b.break_if(equal(i, 2)); });
  });
  store(cell(1), x.get());
  EXPECT_EQ(run(), 0);
  EXPECT_EQ(cells[1], stirred(stirred(stirred(5U)) + 1) + 2);
}

TEST_F(SplitTest, GivesGoodCodeToAShortLoopOfUnknownLength) {
  const Variable x(stirred(load(Scalar::U32, cell(0))));
  b.for_range(convert(load(Scalar::U32, cell(0)), Scalar::S64), [&](Value) { x.set(x.get() * 3); });
  store(cell(1), x.get());
  EXPECT_EQ(run(), 0);
  EXPECT_EQ(cells[1], stirred(5U) * 243);
  EXPECT_EQ(hot_functions, 1);
}

// With a slot for each vector that crosses a cut, the frame would outgrow the spare memory.
TEST_F(SplitTest, ReusesSlotsButKeepsThoseThatALoopReadsAgain) {
  const auto mixed = [](auto x, auto early) {
    std::array<decltype(x), 8> state;
    state.fill(x + early);
    for (int step = 0; step < kSteps; ++step)
      state[step % 8] = state[step % 8] * 33 + state[(step + 7) % 8];
    return state[(kSteps - 1) % 8];
  };
  const Value early = splat(load(Scalar::U32, cell(0)), 16);
  const Variable x(early);
  b.for_range(3, [&](Value) { x.set(mixed(x.get(), early)); });
  store(cell(1), extract(x.get(), 15));
  EXPECT_EQ(run(), 0);
  EXPECT_EQ(cells[1], mixed(mixed(mixed(5U, 5U), 5U), 5U));
  EXPECT_GT(hot_functions, 20);
}

// The addresses are hoisted out of the loop, and the outlined bodies stay inline.
TEST_F(SplitTest, PassesNoFixedAddressesThroughTheFrame) {
  std::vector<uint32_t> array(kSteps, 1);
  const void* address = array.data();
  std::memcpy(cells.data(), static_cast<const void*>(&address), sizeof address);
  const Value start = load(Scalar::Pointer, cell(0));
  b.for_range(2, [&](Value) {
    for (int i = 0; i < kSteps; ++i) {
      const Value place = offset(start, 4 * i);
      b.outline("add", [&] { store(place, load(Scalar::U32, place) + i); });
    }
  });
  EXPECT_EQ(run(), 0);
  for (int i = 0; i < kSteps; ++i) ASSERT_EQ(array[i], 1 + 2 * i);
}

TEST_F(SplitTest, PassesAStatusOutOfAPiece) {
  const Value y = stirred(load(Scalar::U32, cell(0)));
  store(cell(1), y);
  b.return_if(equal(y, int64_t{stirred(5U)}), b.constant(Scalar::S32, 9));
  store(cell(2), stirred(y));
  EXPECT_EQ(run(), 9);
  EXPECT_EQ(cells, (std::array<uint32_t, 4>{5, stirred(5U), 0, 0}));
}

TEST_F(SplitTest, CutsACalleeAndKeepsCallsWithTheirResults) {
  Values pair = b.call("long", {load(Scalar::U32, cell(0))},
                       [](const Values& x) { return Values{stirred(x[0]), x[0] + 1}; });
  constexpr int kSwaps = 4'101;
  for (int i = 0; i < kSwaps; ++i)
    pair = b.call("swap", pair, [](const Values& x) { return Values{x[1], x[0]}; });
  store(cell(1), pair[0]);
  store(cell(2), pair[1]);
  EXPECT_EQ(run(), 0);
  EXPECT_EQ(cells, (std::array<uint32_t, 4>{5, 6, stirred(5U), 0}));
}

}  // namespace
}  // namespace tenfold::kernel
