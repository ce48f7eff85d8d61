#include "programs/examine.h"

#include <algorithm>

#include "programs/outcome.h"
#include "support/fail.h"
#include "tenfold/text.h"

namespace tenfold::fuzz {
namespace {

using Side = GuardedBuffer::Side;

int64_t most_elements_in(const Function& function) {
  int64_t most = 0;
  for (const auto& node : function.nodes) {
    for (const Shape& shape : node->shapes) most = std::max(most, shape.element_count());
    for (const FunctionPtr& region : node->regions)
      most = std::max(most, most_elements_in(*region));
  }
  return most;
}

class Examiner {
 public:
  Examiner(const Sample& sample, const Examination& examination)
      : sample_(sample), examination_(examination) {}

  std::string problem() {
    try {
      examine();
      return "";
    } catch (const Error& error) {
      return text("{}: {}", stage_, error.message());
    }
  }

 private:
  void examine() {
    begin("interpreter");
    expected_ = observe(
        sample_, [&] { return interpret(sample_.program, sample_.arguments, recording_calls()); });
    check_text();
    const Outcomes plain = check({"compiled"});
    // No smaller program is shared out.
    constexpr int64_t kLeastSharedElements = 1000;
    if (most_elements_in(*sample_.program.entry) >= kLeastSharedElements)
      require_match(check({.name = "three threads", .threads = 3}), plain);

    const std::vector<Variant> others = {
        {.name = "without passes", .optimize = false},
        {.name = "16-byte vectors", .cpu = "x86-64-v2"},
        {.name = "64-byte vectors", .cpu = "x86-64-v4"},
        {.name = "donated, 32-byte vectors", .cpu = "x86-64-v3", .donates = true}};
    for (size_t i = 0; i < others.size(); ++i) {
      if (examination_.turn.value_or(i) % others.size() == i) check(others[i]);
    }
  }

  void begin(std::string stage) {
    stage_ = std::move(stage);
    examination_.announce(stage_);
  }

  void check_text() {
    begin("text");
    const std::string printed = to_hlo(sample_.program);
    if (to_hlo(parse_hlo(printed)) != printed)
      fail(Code::Internal, {}, "it prints differently once it is parsed");
  }

  Outcomes check(const Variant& variant) {
    begin(variant.name);
    const GuardedCode code(sample_, variant, examination_.fault);
    Outcomes outcomes = observe(sample_, [&] { return code.run(Side::End); });
    require_match(outcomes, expected_, sample_.tolerances);
    require_match(observe(sample_, [&] { return code.run(Side::Start); }), outcomes);
    return outcomes;
  }

  const Sample& sample_;
  const Examination& examination_;
  std::string stage_;
  Outcomes expected_;
};

}  // namespace

std::string examine(const Sample& sample, const Examination& examination) {
  return Examiner(sample, examination).problem();
}

}  // namespace tenfold::fuzz
