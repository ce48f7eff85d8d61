// Resolves the names of a module, and builds its computations and instructions in an order that
// puts every definition before its uses.

#include <algorithm>
#include <unordered_map>

#include "formats/hlo/attributes.h"
#include "formats/hlo/instructions.h"
#include "formats/hlo/shardings.h"
#include "formats/hlo/syntax.h"
#include "ir/verifier.h"
#include "support/numbers.h"
#include "tenfold/text.h"

namespace tenfold::hlo {
namespace {

using Indices = std::vector<size_t>;

/// The instructions of a computation, or the computations of a module, and which needs which.
class Definitions {
 public:
  explicit Definitions(std::string_view kind) : kind_(kind) {}

  void define(std::string_view name, const Location& location) {
    const auto [found, is_new] = indices_.emplace(name, entries_.size());
    if (!is_new && !name.empty()) {
      fail(Code::InvalidArgument, location, "the {} {} is already defined on line {}", kind_,
           excerpt(name), entries_[found->second].location->line);
    }
    entries_.push_back({name, &location});
  }

  size_t find(const Reference& reference) const {
    if (reference.position) return *reference.position;
    const auto found = indices_.find(reference.name);
    if (found == indices_.end()) {
      reference.at.fail("there is no {} named {}", kind_, excerpt(reference.name));
    }
    return found->second;
  }

  void add_needs(size_t user, std::span<const Reference> references) {
    for (const Reference& reference : references) entries_[user].needs.push_back(find(reference));
  }

  const Indices& needs(size_t user) const { return entries_[user].needs; }

  /// Each after all that it needs, and otherwise in the order of the text.
  Indices ordered() const {
    enum class State : uint8_t { New, Open, Done };
    std::vector<State> states(entries_.size(), State::New);
    Indices needs_seen(entries_.size(), 0);
    Indices order;
    Indices path;
    const auto visit = [&](size_t index) {
      if (states[index] == State::Open) fail_cycle(entries_[index]);
      if (states[index] == State::Done) return;
      states[index] = State::Open;
      path.push_back(index);
    };
    for (size_t start = 0; start < entries_.size(); ++start) {
      visit(start);
      while (!path.empty()) {
        const size_t current = path.back();
        if (needs_seen[current] < needs(current).size()) {
          visit(needs(current)[needs_seen[current]++]);
          continue;
        }
        states[current] = State::Done;
        order.push_back(current);
        path.pop_back();
      }
    }
    return order;
  }

 private:
  struct Entry {
    std::string_view name;
    const Location* location;
    Indices needs;
  };

  [[noreturn]] void fail_cycle(const Entry& entry) const {
    fail(Code::InvalidArgument, *entry.location, "the {} {} depends on itself", kind_,
         excerpt(entry.name));
  }

  std::string_view kind_;
  std::vector<Entry> entries_;
  std::unordered_map<std::string_view, size_t> indices_;
};

class ComputationBuilder {
 public:
  ComputationBuilder(const Computation& computation, const Definitions& computations,
                     const std::vector<Program>& built)
      : computation_(computation),
        instructions_(computation.instructions),
        computations_(computations),
        built_(built),
        builder_(std::string(computation.name)),
        bundles_(instructions_.size()) {}

  /// The shardings of the entry's parameters and root are its signature's. All others are
  /// constraints.
  Program build(bool is_entry) {
    resolve_names();
    Program program{.name = std::string(computation_.name)};
    const size_t root = computation_.root.value_or(instructions_.size() - 1);
    for (const size_t index : parameters_in_order()) {
      program.parameter_shapes.push_back(build_parameter(index));
      program.parameter_shardings =
          joined(std::move(program.parameter_shardings), shardings_of(index));
    }
    for (const size_t index : names_.ordered()) {
      const Instruction& instruction = instructions_[index];
      const bool is_parameter = instruction.opcode == "parameter";
      if (!is_parameter) build_other(index);
      if (!is_entry || (!is_parameter && index != root))
        bundles_[index] = with_stated_shardings(builder_, instruction, std::move(bundles_[index]));
    }

    program.result_shardings = shardings_of(root);
    for (std::vector<std::string>* shardings :
         {&program.parameter_shardings, &program.result_shardings}) {
      if (std::ranges::all_of(*shardings, &std::string::empty)) shardings->clear();
    }
    program.result_shape = bundles_[root].shape;
    if (computation_.result_shape && *computation_.result_shape != program.result_shape) {
      fail(Code::InvalidArgument, instructions_[root].location,
           "the root is {}, but the signature of {} says {}", program.result_shape.to_string(),
           excerpt(computation_.name), computation_.result_shape->to_string());
    }
    program.entry = builder_.finish(bundles_[root].leaves);
    return program;
  }

 private:
  std::vector<std::string> shardings_of(size_t index) const {
    return stated_shardings(instructions_[index], bundles_[index].leaves.size());
  }

  void resolve_names() {
    for (const Instruction& instruction : instructions_) {
      names_.define(instruction.name, instruction.location);
    }
    for (size_t i = 0; i < instructions_.size(); ++i) {
      names_.add_needs(i, instructions_[i].operands);
      names_.add_needs(i, instructions_[i].control_predecessors);
    }
  }

  Indices parameters_in_order() const {
    Indices parameters;
    for (size_t i = 0; i < instructions_.size(); ++i) {
      if (instructions_[i].opcode == "parameter") parameters.push_back(i);
    }
    std::sort(parameters.begin(), parameters.end(), [&](size_t a, size_t b) {
      return std::pair(instructions_[a].parameter_number, a) <
             std::pair(instructions_[b].parameter_number, b);
    });
    for (int64_t number = 0; number < std::ssize(parameters); ++number) {
      const Instruction& parameter = instructions_[parameters[number]];
      if (parameter.parameter_number == number) continue;
      fail(Code::InvalidArgument, parameter.location,
           "parameter: has the number {}, but the next free one is {}", parameter.parameter_number,
           number);
    }
    return parameters;
  }

  const Shape& build_parameter(size_t index) {
    const Instruction& instruction = instructions_[index];
    read_attributes(Op::Parameter, instruction);
    const Shape& shape = declared_shape(instruction);
    builder_.set_location(instruction.location);
    bundles_[index] = {shape, builder_.parameters(shape.leaves())};
    return shape;
  }

  void build_other(size_t index) {
    const Instruction& instruction = instructions_[index];
    std::vector<Operand> operands;
    for (const Reference& reference : instruction.operands) {
      const size_t source = names_.needs(index)[operands.size()];
      const Bundle& bundle = bundles_[source];
      if (reference.shape && *reference.shape != bundle.shape) {
        reference.at.fail("{} is written as {}, but is {}", excerpt(reference.name),
                          reference.shape->to_string(), bundle.shape.to_string());
      }
      operands.push_back({&bundle, &instructions_[source]});
    }
    std::vector<const Program*> callees;
    for (const Reference& callee : callees_of(instruction)) {
      callees.push_back(&built_[computations_.find(callee)]);
    }
    bundles_[index] = build_instruction(builder_, instruction, operands, callees);
  }

  const Computation& computation_;
  const std::vector<Instruction>& instructions_;
  const Definitions& computations_;
  const std::vector<Program>& built_;
  Definitions names_{"instruction"};
  GraphBuilder builder_;
  std::vector<Bundle> bundles_;
};

Definitions resolve_calls(const Module& module) {
  Definitions names("computation");
  for (const Computation& computation : module.computations) {
    names.define(computation.name, computation.location);
  }
  for (size_t i = 0; i < module.computations.size(); ++i) {
    for (const Instruction& instruction : module.computations[i].instructions) {
      names.add_needs(i, callees_of(instruction));
    }
  }
  return names;
}

Program build_module(const Module& module) {
  const Definitions names = resolve_calls(module);
  std::vector<Program> built(module.computations.size());
  for (const size_t index : names.ordered()) {
    built[index] =
        ComputationBuilder(module.computations[index], names, built).build(index == module.entry);
  }
  Program program = std::move(built[module.entry]);
  if (!module.name.empty()) program.name = module.name;
  program.devices = module.devices;
  return program;
}

}  // namespace
}  // namespace tenfold::hlo

namespace tenfold {

Program parse_hlo(std::string_view text, std::string file_name) {
  const Source source(text, std::move(file_name));
  Program program = hlo::build_module(hlo::read_module(source));
  verify(program);
  return program;
}

}  // namespace tenfold
