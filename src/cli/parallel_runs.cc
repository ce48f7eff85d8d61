#include "parallel_runs.h"

#include <cstring>

#include "devices/team.h"
#include "host_queues.h"
#include "ir/collectives.h"
#include "ir/elements.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::cli {
namespace {

constexpr const char* kOp = "interpreter.run_parallel";

std::vector<Shape> all_leaves(const ParallelRuns::Run& run, bool of_results) {
  std::vector<Shape> shapes;
  for (const Program& program : run.programs) {
    const Function& entry = *program.entry;
    shapes = joined(std::move(shapes), shapes_of(of_results ? entry.results : entry.parameters));
  }
  return shapes;
}

/// `operands` and `results` hold those of each device in turn.
void execute(const ParallelRuns::Run& run, std::optional<CompileOptions> options,
             std::span<const void* const> operands, std::span<void* const> results) {
  std::vector<Literal> arguments;
  for (const Program& program : run.programs) {
    std::vector<Literal> leaves;
    for (const Shape& shape : shapes_of(program.entry->parameters)) {
      leaves.push_back(copy_of(shape, operands.front()));
      operands = operands.subspan(1);
    }
    arguments.push_back(Literal::from_leaves(Shape::tuple(program.parameter_shapes), leaves));
  }

  const DeviceGrid grid = run.programs[0].devices;
  HostQueues host(grid.count());
  for (const Literal& array : run.infeed) host.feed(array);
  if (options) options->custom_calls = host.custom_calls();
  std::vector<Literal> made(grid.count());
  devices::Team(grid).run([&](int device) {
    const HostQueues::Presence presence(host);
    const Program& program = run.programs[device];
    const std::vector<Literal>& own = arguments[device].tuple_elements();
    made[device] = options ? compile(program, *options).run(own)
                           : interpret(program, own, host.custom_calls());
  });

  for (const Literal& leaf : Literal::tuple(made).leaves()) {
    if (leaf.shape().byte_size() > 0)
      std::memcpy(results[0], leaf.bytes(), leaf.shape().byte_size());
    results = results.subspan(1);
  }
}

}  // namespace

ParallelRuns::Run ParallelRuns::read(const mlir::Operation& op) const {
  const mlir::Attribute* table = op.find("programs");
  if (!table || table->elements.empty())
    fail(Code::InvalidArgument, op.location, "{} needs a table of programs", kOp);
  const DeviceGrid grid = checked_grid(std::ssize(table->elements),
                                       std::ssize(table->elements[0].elements), op.location);
  Run run;
  for (const mlir::Attribute& replica : table->elements) {
    if (std::ssize(replica.elements) != grid.partitions)
      fail(Code::InvalidArgument, op.location, "{}: the rows of programs differ in length", kOp);
    for (const mlir::Attribute& symbol : replica.elements)
      run.programs.push_back(import_module(module_, {.entry = symbol.text, .devices = grid}));
  }
  if (const mlir::Attribute* infeed = op.find("infeed")) {
    for (const mlir::Attribute& symbol : infeed->elements) {
      const Program source = import_module(module_, {.entry = symbol.text});
      run.infeed = joined(std::move(run.infeed), interpret(source, {}).leaves());
    }
  }
  return run;
}

std::optional<std::vector<Bundle>> ParallelRuns::import(const mlir::Operation& op,
                                                        std::span<const Bundle> operands,
                                                        GraphBuilder& builder) {
  if (op.name != kOp) return std::nullopt;
  Run run = read(op);
  const Values leaves = Bundle::tuple(operands).leaves;
  if (shapes_of(leaves) != all_leaves(run, false)) {
    fail(Code::InvalidArgument, op.location, "{} is given {}, but its programs take {}", kOp,
         Shape::tuple(shapes_of(leaves)).to_string(),
         Shape::tuple(all_leaves(run, false)).to_string());
  }
  const Attributes call = {{Attr::Target, std::string(kOp)},
                           {Attr::Config, std::to_string(runs_.size())},
                           {Attr::SideEffect, true}};
  std::vector<Bundle> results;
  for (const Value value : builder.add(Op::CustomCall, leaves, call, {}, all_leaves(run, true)))
    results.push_back(Bundle::of(value));
  runs_.push_back(std::move(run));
  return results;
}

CustomCalls ParallelRuns::custom_calls(int64_t& count,
                                       const std::optional<CompileOptions>& options) const {
  const auto call = [this, &count, options](const Node& node, std::span<const void* const> operands,
                                            std::span<void* const> results) {
    ++count;
    execute(runs_.at(std::stoul(node.attributes.text(Attr::Config))), options, operands, results);
  };
  return {{kOp, call}};
}

}  // namespace tenfold::cli
