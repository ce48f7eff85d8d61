#include <CLI/CLI.hpp>
#include <filesystem>
#include <iostream>

#include "programs/campaign.h"
#include "support/fail.h"
#include "support/file.h"

namespace tenfold::fuzz {
namespace {

struct Request {
  uint64_t first = 0;
  uint64_t count = 1000;
  int tries = 300;
  std::string out = "findings";
};

void save(const Finding& finding, const Request& request) {
  std::filesystem::create_directories(request.out);
  const std::string path = text("{}/seed_{}.hlo", request.out, finding.seed);
  write_file(path, to_test_file(finding));
  std::cout << path << ": " << finding.problem.substr(0, finding.problem.find('\n')) << '\n';
}

int run(const Request& request) {
  constexpr uint64_t kBetweenReports = 1000;
  const uint64_t end = request.first + request.count;
  int64_t failures = 0;
  for (uint64_t next = request.first; next < end;) {
    const uint64_t last = std::min(end, (next / kBetweenReports + 1) * kBetweenReports);
    const std::optional<Finding> finding = first_failure(next, last);
    next = finding ? finding->seed + 1 : last;
    if (finding) {
      ++failures;
      save(shrink(*finding, request.tries), request);
    }
    if (next == last) std::cout << next - request.first << " programs, " << failures << " failed\n";
    std::cout.flush();
  }
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace tenfold::fuzz

int main(int argc, char** argv) try {
  tenfold::fuzz::Request request;
  CLI::App app("Compares compiled code with the interpreter on random programs");
  app.add_option("--first", request.first, "The first seed");
  app.add_option("--count", request.count, "How many programs");
  app.add_option("--tries", request.tries, "How many simpler programs to try for each failure");
  app.add_option("--out", request.out, "The folder for the failures");
  CLI11_PARSE(app, argc, argv);
  return tenfold::fuzz::run(request);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
