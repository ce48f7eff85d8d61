#include "ir/limits.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "ir/axes.h"
#include "ir/graph_builder.h"
#include "support/fail.h"
#include "tenfold/executable.h"
#include "tenfold/text.h"

namespace tenfold {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Limits, TheBuilderRefusesTooManyAxes) {
  EXPECT_EQ(Shape(ElementType::F32, Dims(kMaxRank, 1)).rank(), 64);
  EXPECT_THAT([] { Shape(ElementType::F32, Dims(kMaxRank + 1, 1)); },
              ThrowsMessage<Error>(HasSubstr("at most 64 axes")));
}

TEST(Limits, TheBuilderRefusesTuplesThatNestTooDeeply) {
  Shape shape = Shape::scalar(ElementType::F32);
  for (int depth = 0; depth < 512; ++depth) shape = Shape::tuple({shape});
  EXPECT_THAT([&] { Shape::tuple({shape}); }, ThrowsMessage<Error>(HasSubstr("at most 512 deep")));
}

TEST(Limits, TheBuilderRefusesTooManyOps) {
  GraphBuilder builder("long");
  const Value x = builder.parameter(Shape::scalar(ElementType::F32));
  for (int64_t count = 1; count < kMaxOps; ++count) builder.op(Op::Negate, {x});
  EXPECT_THAT([&] { builder.op(Op::Negate, {x}); },
              ThrowsMessage<Error>(HasSubstr("at most 2000000 operations")));
}

TEST(Limits, ADotMayHaveMoreTermsThanAnIntegerCounts) {
  // It has 2^78, which would wrap to none.
  const Program program = parse_hlo(R"(x = f32[67108864,67108864] parameter(0)
    ROOT y = f32[67108864,67108864] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0})");
  EXPECT_TRUE(reuses_operand(*program.entry->results[0].node, 0));
}

/// Caps the address space while it lives.
class MemoryCap {
 public:
  explicit MemoryCap(int64_t spare_bytes) {
    malloc_trim(0);
    int64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    getrlimit(RLIMIT_AS, &usual_);
    const rlimit lower = {static_cast<rlim_t>(pages * getpagesize() + spare_bytes),
                          usual_.rlim_max};
    setrlimit(RLIMIT_AS, &lower);
  }
  MemoryCap(const MemoryCap&) = delete;
  MemoryCap& operator=(const MemoryCap&) = delete;
  ~MemoryCap() { setrlimit(RLIMIT_AS, &usual_); }

 private:
  rlimit usual_{};
};

/// Combines its argument with each number below `count`.
std::string long_xor(int count) {
  std::string program = "x0 = s32[] parameter(0)\n";
  for (int i = 0; i < count; ++i)
    program += text("c{0} = s32[] constant({0})\nx{1} = s32[] xor(x{0}, c{0})\n", i, i + 1);
  return program;
}

bool compiles_within(const std::string& program, int64_t spare_bytes) {
  try {
    const MemoryCap cap(spare_bytes);
    compile(parse_hlo(program), {.optimize = false, .threads = 1});
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  } catch (const Error& error) {
    if (error.code() != Code::ResourceExhausted) throw;
    return false;
  }
}

/// Gives more and more room, so that memory runs out in one stage after another.
bool recovers_from_every_shortage() {
  constexpr int kCount = 2'001;
  const std::string program = long_xor(kCount);
  compile(parse_hlo(long_xor(1)));
  int failures = 0;
  while (!compiles_within(program, int64_t{failures} << 18)) ++failures;
  const Literal result = compile(parse_hlo(program)).run({Literal::of<int32_t>(0)});
  // Each four numbers in a row cancel, which leaves the last.
  return failures > 1 && result == Literal::of<int32_t>(kCount - 1);
}

TEST(Limits, RunningOutOfMemoryLeavesTheProcessUsable) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the sanitizer's allocator ignores the cap";
#endif
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // a new process, with no freed memory at hand
  EXPECT_EXIT(_exit(recovers_from_every_shortage() ? 0 : 1), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace tenfold
