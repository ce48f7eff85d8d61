#include "tenfold/devices.h"

#include "devices/team.h"
#include "ir/collectives.h"
#include "support/fail.h"

namespace tenfold {
namespace {

std::vector<Literal> on_each_device(const Program& program,
                                    std::span<const std::vector<Literal>> arguments,
                                    FunctionRef<Literal(std::span<const Literal>)> run) {
  const DeviceGrid grid = checked_grid(program.devices.replicas, program.devices.partitions);
  if (std::ssize(arguments) != grid.count()) {
    fail(Code::InvalidArgument, {}, "{} runs on {} devices, but is given arguments for {}",
         program.name, grid.count(), arguments.size());
  }
  std::vector<Literal> results(arguments.size());
  devices::Team(grid).run([&](int device) { results[device] = run(arguments[device]); });
  return results;
}

}  // namespace

std::vector<Literal> run_on_devices(const Executable& executable,
                                    std::span<const std::vector<Literal>> arguments) {
  return on_each_device(executable.program(), arguments,
                        [&](std::span<const Literal> own) { return executable.run(own); });
}

std::vector<Literal> interpret_on_devices(const Program& program,
                                          std::span<const std::vector<Literal>> arguments,
                                          const CustomCalls& custom_calls) {
  return on_each_device(program, arguments, [&](std::span<const Literal> own) {
    return interpret(program, own, custom_calls);
  });
}

int this_device() {
  const Communicator* self = current_communicator();
  return self != nullptr ? self->device() : 0;
}

}  // namespace tenfold
