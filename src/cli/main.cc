#include <csignal>
#include <cstdio>
#include <new>

#include "command_line.h"
#include "output_paths.h"

namespace {

constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;

}  // namespace

int main(int argc, char** argv) {
  using namespace tenfold;

  // A closed pipe or a limit on file size then fails the write instead of ending the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  std::string place = "tenfold";  // for errors that know none
  try {
    const cli::Request request = cli::parse_command_line(argc, argv);
    if (!request.program.empty()) place = request.program;
    cli::check_output_paths(request);
    if (request.command) request.command(request);
    return 0;
  } catch (const cli::UsageError& error) {
    std::fprintf(stderr, "tenfold: error: %s (see tenfold --help)\n", error.message.c_str());
    return kWrongUsage;
  } catch (const cli::TestsFailed&) {
    return kFailure;
  } catch (const Error& error) {
    if (!error.location().file) std::fprintf(stderr, "%s: ", place.c_str());
    std::fprintf(stderr, "%s\n", error.what());
  } catch (const std::bad_alloc&) {
    std::fprintf(stderr, "%s: error: out of memory\n", place.c_str());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: error: internal error: %s\n", place.c_str(), error.what());
  }
  return kFailure;
}
