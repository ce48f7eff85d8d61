#include "driver/state.h"

#include <set>

#include "devices/calls.h"
#include "ir/collectives.h"
#include "ir/host_calls.h"
#include "runtime/thread_pool.h"
#include "support/fail.h"

namespace tenfold {
namespace {

int thread_count(const CompileOptions& options, DeviceGrid grid) {
  checked_grid(grid.replicas, grid.partitions);
  if (options.threads < 0 || options.threads > runtime::kMaxThreads) {
    fail(Code::InvalidArgument, {},
         "the thread count is {}, but must be from 1 to {}, or 0 for the default", options.threads,
         runtime::kMaxThreads);
  }
  if (options.threads > 0) return options.threads;
  return std::max(runtime::default_thread_count() / grid.count(), 1);
}

void check_aliases(const Function& entry, const std::vector<Alias>& aliases) {
  std::set<int> parameters;
  std::set<int> results;
  for (const auto [parameter, result] : aliases) {
    if (parameter < 0 || parameter >= std::ssize(entry.parameters) || result < 0 ||
        result >= std::ssize(entry.results)) {
      fail(Code::InvalidArgument, {},
           "an alias joins argument {} and result {}, but there are {} and {} of them", parameter,
           result, entry.parameters.size(), entry.results.size());
    }
    const Shape& from = entry.parameters[parameter].shape();
    const Shape& to = entry.results[result].shape();
    if (from.byte_size() != to.byte_size()) {
      fail(Code::InvalidArgument, {},
           "an alias joins {} and {}, but their byte sizes must be equal", from.to_string(),
           to.to_string());
    }
    if (!parameters.insert(parameter).second || !results.insert(result).second) {
      fail(Code::InvalidArgument, {},
           "argument {} or result {} is in two aliases, but may be in one", parameter, result);
    }
  }
}

}  // namespace

Executable::State::State(Program source, const CompileOptions& options)
    : program(std::move(source)),
      cpu(options.cpu),
      aliases(options.aliases),
      threads(thread_count(options, program.devices)),
      subnormals(options.flush_subnormals ? runtime::Subnormals::Flushed
                                          : runtime::Subnormals::Kept) {
  if (!program.entry) fail(Code::InvalidArgument, {}, "the program has no entry function");
  check_aliases(*program.entry, aliases);
}

void Executable::State::add_host_call(const Node& node, const CustomCalls& registered) {
  if (node.op == Op::Check) return host_calls.push_back({&node, nullptr});
  const bool is_for_host = node.op == Op::CustomCall || is_host_transfer(node);
  host_calls.push_back(
      {&node, is_for_host ? find_host_call(node, registered) : devices::call_for(node)});
  needs_devices = needs_devices || !is_for_host;
}

}  // namespace tenfold
