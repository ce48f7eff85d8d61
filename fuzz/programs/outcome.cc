#include "programs/outcome.h"

#include "devices/team.h"
#include "support/custom_calls.h"
#include "support/fail.h"

namespace tenfold::fuzz {
namespace {

thread_local Outcome* current_outcome = nullptr;

void record_and_reverse(const Node& node, std::span<const void* const> operands,
                        std::span<void* const> results) {
  for (size_t i = 0; i < operands.size() && node.attributes.flag(Attr::SideEffect); ++i)
    current_outcome->effects.push_back(copy_of(node.operands[i].shape(), operands[i]));
  test::reverse_operands(node, operands, results);
}

void require_equal(const std::vector<Literal>& got, const std::vector<Literal>& wanted,
                   std::vector<test::Tolerance> tolerances, std::string_view what,
                   const std::string& where) {
  if (got.size() != wanted.size()) {
    fail(Code::Internal, {}, "there are {} {}s{}, not {}", got.size(), what, where, wanted.size());
  }
  tolerances.resize(wanted.size());
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (got[i] == wanted[i]) continue;
    const testing::AssertionResult match = test::matches(got[i], wanted[i], tolerances[i]);
    if (!match) fail(Code::Internal, {}, "{} {}{} is wrong{}", what, i, where, match.message());
  }
}

}  // namespace

CustomCalls recording_calls() {
  return {{test::kReverseOperands, record_and_reverse}};
}

Outcomes observe(const Sample& sample, FunctionRef<Literal()> run) {
  Outcomes outcomes(sample.program.devices.count());
  devices::Team(sample.program.devices).run([&](int device) {
    Outcome& outcome = outcomes[device];
    current_outcome = &outcome;
    try {
      outcome.results = run().leaves();
    } catch (const Error& error) {
      if (!error.message().starts_with(kCheckMessage)) throw;
      outcome.failed_check = error.message();
    }
  });
  return outcomes;
}

void require_match(const Outcomes& got, const Outcomes& wanted,
                   const std::vector<test::Tolerance>& tolerances) {
  for (size_t device = 0; device < wanted.size(); ++device) {
    const std::string where = wanted.size() > 1 ? text(" of device {}", device) : "";
    if (got[device].failed_check != wanted[device].failed_check) {
      fail(Code::Internal, {}, "the run{} fails with '{}', not '{}'", where,
           got[device].failed_check, wanted[device].failed_check);
    }
    require_equal(got[device].results, wanted[device].results, tolerances, "result", where);
    require_equal(got[device].effects, wanted[device].effects, {}, "recorded operand", where);
  }
}

}  // namespace tenfold::fuzz
