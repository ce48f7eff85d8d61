#include "programs/campaign.h"

#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <sstream>

#include "programs/examine.h"
#include "support/fail.h"
#include "support/function_ref.h"

namespace tenfold::fuzz {
namespace {

/// What a child leaves for its parent, whether or not it lives.
struct Report {
  uint64_t seed;
  char words[1000];

  void say(std::string_view message) { words[message.copy(words, sizeof(words) - 1)] = '\0'; }
};

Report& shared_report() {
  static void* const memory =
      mmap(nullptr, sizeof(Report), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  return *static_cast<Report*>(memory);
}

/// In a child. Ends it unless all is well.
void examine_or_exit(Choices choices, uint64_t seed, const Fault& fault) {
  constexpr itimerval kMostCpuTime = {.it_value = {.tv_sec = 60}};
  setitimer(ITIMER_PROF, &kMostCpuTime, nullptr);
  Report& report = shared_report();
  report.seed = seed;
  report.say("generator");
  try {
    const std::string problem = examine(
        generate(choices), {seed, fault, [&](std::string_view stage) { report.say(stage); }});
    if (problem.empty()) return;
    report.say(problem);
  } catch (const std::exception& error) {
    report.say(text("{}: {}", report.words, error.what()));
  }
  _exit(1);
}

/// Empty if the child ends well.
std::string problem_in_child(FunctionRef<void()> work) {
  const Report& report = shared_report();
  const pid_t child = fork();
  if (child < 0) fail(Code::ResourceExhausted, {}, "cannot start a process");
  if (child == 0) {
    // AddressSanitizer's handler would turn a touched guard page into an exit without a cause.
    std::signal(SIGSEGV, SIG_DFL);
    work();
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (WIFEXITED(status)) return WEXITSTATUS(status) == 0 ? "" : report.words;
  return text("{}: {}", report.words,
              WTERMSIG(status) == SIGPROF ? "it takes too long" : strsignal(WTERMSIG(status)));
}

/// The choices that were really made, up to any fault of the generator's own.
Choices replayed(Choices choices) {
  try {
    generate(choices);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the child has reported it.
  }
  return choices;
}

class Shrinker {
 public:
  Shrinker(Finding finding, int tries, const Fault& fault)
      : best_(std::move(finding)), tries_(tries), fault_(fault) {}

  Finding finish() {
    for (Choices::Record before; tries_ > 0 && before != best_.record;) {
      before = best_.record;
      drop_steps();
      lower_choices();
    }
    return best_;
  }

 private:
  static std::string stage_of(const std::string& problem) {
    return problem.substr(0, problem.find(':'));
  }

  bool accept(Choices::Record record) {
    if (tries_ <= 0) return false;
    record = replayed(Choices(std::move(record))).record();
    if (std::pair(record.size(), record) >= std::pair(best_.record.size(), best_.record))
      return false;
    --tries_;
    std::string problem =
        problem_in_child([&] { examine_or_exit(Choices(record), best_.seed, fault_); });
    if (stage_of(problem) != stage_of(best_.problem)) return false;
    best_ = {best_.seed, std::move(problem), std::move(record)};
    return true;
  }

  /// Later steps first, since nothing depends on them.
  void drop_steps() {
    std::vector<Choices::Span> spans = replayed(Choices(best_.record)).spans();
    for (size_t i = spans.size(); i-- > 0;) {
      Choices::Record shorter = best_.record;
      shorter.erase(shorter.begin() + static_cast<int64_t>(spans[i].first),
                    shorter.begin() + static_cast<int64_t>(spans[i].second));
      if (!accept(std::move(shorter))) continue;
      spans = replayed(Choices(best_.record)).spans();
      i = std::min(i, spans.size());
    }
  }

  void lower_choices() {
    for (size_t i = best_.record.size(); i-- > 0;) {
      if (i >= best_.record.size() || best_.record[i] >= Choices::kFirstMark) continue;
      const auto lower_to = [&](uint32_t value) {
        Choices::Record lower = best_.record;
        lower[i] = value;
        return accept(std::move(lower));
      };
      if (lower_to(0)) continue;
      for (uint32_t half = best_.record[i] / 2; half > 0 && i < best_.record.size(); half /= 2) {
        if (!lower_to(half)) break;
      }
    }
  }

  Finding best_;
  int tries_;
  const Fault& fault_;
};

}  // namespace

std::optional<Finding> first_failure(uint64_t first, uint64_t last, const Fault& fault) {
  std::string problem = problem_in_child([&] {
    for (uint64_t seed = first; seed < last; ++seed) examine_or_exit(Choices(seed), seed, fault);
  });
  if (problem.empty()) return std::nullopt;
  const uint64_t seed = shared_report().seed;
  return Finding{seed, std::move(problem), replayed(Choices(seed)).record()};
}

Finding shrink(Finding finding, int tries, const Fault& fault) {
  return Shrinker(std::move(finding), tries, fault).finish();
}

std::string to_test_file(const Finding& finding) {
  std::string file;
  std::istringstream lines(finding.problem);
  for (std::string line; std::getline(lines, line);) file += text("// {}\n", line);
  if (finding.problem.starts_with("generator")) return file;
  Choices choices(finding.record);
  return file + to_test_case(generate(choices), text("seed_{}", finding.seed));
}

}  // namespace tenfold::fuzz
