// Runs every case in this folder's .hlo files, interpreted and compiled in several ways. A test is
// named MODE.FILE/CASE, so --gtest_filter='Compiled.dot/*' runs one file in one mode.
//
// A case is a list of HLO instructions, with inputs and outputs marked:
//
//   case integer_division
//   for T: s8 s32
//   x = $T[3] input({7, -7, 7})
//   y = $T[3] input({2, 2, 0})
//   quotient = $T[3] divide(x, y) => {3, -3, -1}
//
// An input becomes a parameter, so the compiler cannot fold it. It is one of
//   input(VALUES)          as in a constant
//   uniform(LOW, HIGH)     seeded, spread evenly
//   integers(LOW, HIGH)    seeded whole numbers of any type, both ends included
//   bits()                 seeded bit patterns, NaN and subnormal numbers among them
//   dominant_diagonal()    seeded matrices that are well conditioned and positive definite
//
// An output, which may be a tuple, ends in one of
//   => VALUES              from a source other than Tenfold
//   => interpreted         whatever the interpreter gives
//
// These lines may follow the case's name:
//   for T: f32 f64         repeats the case with $T replaced; several such lines multiply
//   for T N: f32 7 | s8 9  the same, with variables that change together
//   ulps 2                 the tolerance for floats; with none, even the signs of zeros count
//   ulps 8 of largest      the same, in units of each array's largest element
//   error TEXT             the program must fail with TEXT in the message
//
// A computation runs from a line that ends in "{" to a line that is "}". Those outside any case,
// as in regions.hlo, serve every case that names them. Any other indented line continues the line
// before it, and a line that starts with "//" is a comment.

#include <gtest/gtest.h>

#include <cstdlib>
#include <memory>
#include <optional>
#include <utility>

#include "ir/op_info.h"
#include "ops/case_file.h"
#include "ops/other_machines.h"
#include "support/custom_calls.h"
#include "support/shardings.h"
#include "tenfold/executable.h"
#include "tenfold/text.h"

namespace tenfold::test {
namespace {

/// A case, parsed. All modes share one, so that the interpreter runs once.
class Subject {
 public:
  explicit Subject(const Case& source)
      : source_(source), program_(parse_hlo(source.hlo, source.name)) {
    SeededInputs seeded;
    for (size_t i = 0; i < source.inputs.size(); ++i) {
      arguments_.push_back(make_input(source.inputs[i], program_.parameter_shapes[i], seeded));
    }
  }

  const Program& program() const { return program_; }
  const std::vector<Literal>& arguments() const { return arguments_; }

  Literal interpret(const Program& program) const {
    return tenfold::interpret(program, arguments_, custom_calls());
  }

  const Literal& interpreted() {
    if (!interpreted_) interpreted_ = interpret(program_);
    return *interpreted_;
  }

  Literal compile_and_run(CompileOptions options) const {
    options.custom_calls = custom_calls();
    return compile(program_, options).run(arguments_);
  }

  void check(const Literal& results) {
    for (size_t i = 0; i < source_.outputs.size(); ++i) {
      const Output& output = source_.outputs[i];
      const Literal want =
          output.literal ? parse_literal(*output.literal) : interpreted().tuple_elements()[i];
      EXPECT_TRUE(matches(results.tuple_elements()[i], want, source_.tolerance))
          << source_.file << ":" << output.line << ": " << output.name;
    }
  }

 private:
  const Case& source_;
  Program program_;
  std::vector<Literal> arguments_;
  std::optional<Literal> interpreted_;
};

struct Mode {
  const char* name;
  void (*test)(const Case&, Subject&);
  bool (*takes)(const Case&) = [](const Case&) { return true; };
};

void test_interpreted(const Case&, Subject& subject) {
  subject.check(subject.interpreted());
  const std::string printed = to_hlo(subject.program());
  const Program reparsed = parse_hlo(printed);
  EXPECT_EQ(to_hlo(reparsed), printed);
  EXPECT_TRUE(matches(subject.interpret(reparsed), subject.interpreted())) << printed;
}

void test_compiled(const Case& source, Subject& subject) {
  const Literal results = subject.compile_and_run({.threads = 1});
  subject.check(results);
  if (!source.is_seeded()) return;
  EXPECT_TRUE(subject.compile_and_run({.threads = 3}) == results) << "3 threads differ from 1";
}

void test_unoptimized(const Case&, Subject& subject) {
  subject.check(subject.compile_and_run({.optimize = false}));
}

void test_partitioned(const Case& source, Subject& subject) {
  constexpr int64_t kMostInterpretedElements = 20'000;
  int64_t elements = 0;
  for (const auto& node : subject.program().entry->nodes) elements += node->shape().element_count();
  SplitMix64 random(source.line);
  for (int trial = 0; trial < (elements < kMostInterpretedElements ? 4 : 1); ++trial) {
    const Program sharded = randomly_sharded(subject.program(), random);
    SCOPED_TRACE(tuple_sharding(joined(sharded.parameter_shardings, sharded.result_shardings)));
    const Partitioned partitioned = partition(sharded);
    if (elements < kMostInterpretedElements) {
      subject.check(interpret_whole(partitioned, subject.arguments(), custom_calls()));
      continue;
    }
    const Executable executable = compile(partitioned.program, {.custom_calls = custom_calls()});
    subject.check(
        partitioned.join(run_on_devices(executable, partitioned.split(subject.arguments()))));
  }
}

bool suits_partitioning(const Case& source) {
  return source.error.empty() && !source.name.starts_with("devices/");
}

#ifdef __x86_64__
void test_sse(const Case&, Subject& subject) {
  subject.check(subject.compile_and_run({.cpu = "x86-64-v2"}));
}

void test_avx2(const Case&, Subject& subject) {
  subject.check(subject.compile_and_run({.cpu = "x86-64-v3"}));
}
#endif

void test_aarch64(const Case&, Subject& subject) {
  subject.check(run_on_aarch64(subject.program(), subject.arguments()));
}

void test_avx512(const Case&, Subject& subject) {
  subject.check(run_on_avx512(subject.program(), subject.arguments()));
}

void test_wide_vectors(const Case&, Subject& subject) {
  subject.check(run_with_wide_vectors(subject.program(), subject.arguments()));
}

/// The cases of targets.hlo, or with TENFOLD_ALL_TARGET_CASES set, all that need no host function.
bool suits_other_machines(const Case& source) {
  if (std::getenv("TENFOLD_ALL_TARGET_CASES") == nullptr)
    return source.name.starts_with("targets/");
  return source.error.empty() && source.hlo.find("custom-call(") == std::string::npos;
}

std::vector<Mode> modes() {
  std::vector<Mode> all{{"Interpreted", test_interpreted},
                        {"Compiled", test_compiled},
                        {"Unoptimized", test_unoptimized},
                        {"Partitioned", test_partitioned, suits_partitioning},
                        {"Aarch64", test_aarch64, suits_other_machines},
                        {"Avx512", test_avx512, suits_other_machines},
                        {"WideVectors", test_wide_vectors, suits_other_machines}};
#ifdef __x86_64__
  // Each vector width below the host's own.
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx")) all.push_back({"Sse", test_sse});
  if (__builtin_cpu_supports("avx512f")) all.push_back({"Avx2", test_avx2});
#endif
  return all;
}

struct SharedCase {
  Case source;
  std::unique_ptr<Subject> subject;
};

class OpTest : public testing::Test {
 public:
  OpTest(Mode mode, std::shared_ptr<SharedCase> shared) : mode_(mode), shared_(std::move(shared)) {}

  void TestBody() override {
    const Case& source = shared_->source;
    try {
      if (!shared_->subject) shared_->subject = std::make_unique<Subject>(source);
      mode_.test(source, *shared_->subject);
      EXPECT_EQ(source.error, "") << "the program did not fail";
    } catch (const Error& error) {
      ASSERT_NE(source.error, "") << error.what() << "\n" << source.hlo;
      EXPECT_PRED_FORMAT2(testing::IsSubstring, source.error, error.message());
    }
  }

 private:
  Mode mode_;
  std::shared_ptr<SharedCase> shared_;
};

const std::vector<Case>& all_cases() {
  static const std::vector<Case> cases = read_cases(TENFOLD_TESTS_DIR "/ops");
  return cases;
}

bool register_cases() {
  for (const Case& source : all_cases()) {
    const auto shared = std::make_shared<SharedCase>(SharedCase{source, nullptr});
    for (const Mode& mode : modes()) {
      if (!mode.takes(source)) continue;
      testing::RegisterTest(mode.name, source.name.c_str(), nullptr, nullptr, source.file.c_str(),
                            source.line, [=]() -> OpTest* { return new OpTest(mode, shared); });
    }
  }
  return true;
}

[[maybe_unused]] const bool kRegistered = register_cases();

TEST(Coverage, EveryOpHasACaseWithListedValues) {
  std::string listed;
  for (const Case& source : all_cases()) {
    if (!source.is_seeded()) listed += source.hlo;
  }
  for (const OpInfo& op : all_ops()) {
    EXPECT_NE(listed.find(" " + std::string(op.name) + "("), std::string::npos) << op.name;
  }
}

}  // namespace
}  // namespace tenfold::test
