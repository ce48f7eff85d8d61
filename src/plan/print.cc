// A plan as text. Values are named after their op and their node's position in its function.

#include <algorithm>

#include "ir/patterns.h"
#include "plan/plan.h"
#include "support/fail.h"
#include "support/join.h"
#include "support/numbers.h"

namespace tenfold::plan {
namespace {

std::string name_of(Value value) {
  const std::string name = text("{}.{}", to_string(value.op()), value.node->id);
  return value.node->shapes.size() > 1 ? text("{}#{}", name, value.index) : name;
}

std::string names_of(std::span<const Value> values) {
  return join_text(values, ", ", name_of);
}

std::string list_of(const Dims& dims) {
  return "[" + join_text(dims, ",") + "]";
}

std::string place_of(BufferId buffer) {
  return buffer == kNoBuffer ? "registers" : text("b{}", buffer);
}

/// The file's name comes from the user, and must not end the comment.
std::string source_of(const Node& node) {
  std::string source = node.location.to_string();
  std::ranges::replace_if(source, [](unsigned char c) { return c < ' '; }, ' ');
  return source.empty() ? "" : "  // " + source;
}

/// Such as "gemm(parameter.0, parameter.1) fusing transpose, 2 add".
std::string summary_of(const Stage& stage) {
  std::vector<Value> inputs;
  for (const Access& access : stage.accesses) {
    if (std::ranges::count(inputs, access.source) == 0) inputs.push_back(access.source);
  }
  std::string summary = text("{}({})", to_string(stage.algorithm), names_of(inputs));
  if (stage.summation == Summation::Blocked) summary += " in blocks";
  if (stage.summation == Summation::Pairwise) summary += " pairwise";

  std::map<std::string, int> fused;
  for (const Node* node : stage.fused_nodes()) {
    if (std::ranges::count(stage.outputs, node, &Value::node) == 0) ++fused[to_string(node->op)];
  }
  const auto counted = [](const std::pair<const std::string, int>& op) {
    return op.second == 1 ? op.first : text("{} {}", op.second, op.first);
  };
  return fused.empty() ? summary : summary + " fusing " + join_text(fused, ", ", counted);
}

class Printer {
 public:
  std::string print(const Plan& plan) {
    line(text("// threads: {}, vector bytes: {}", plan.entry.target.threads,
              plan.entry.target.vector_bytes));
    for (const Procedure& region : plan.scalar_regions) print("scalar region", region);
    print("entry", plan.entry);
    return std::move(out_);
  }

 private:
  void line(const std::string& content) { out_ += std::string(indent_, ' ') + content + "\n"; }

  template <typename Body>
  void nest(const std::string& heading, const std::string& comment, const Body& body) {
    line(heading + " {" + comment);
    indent_ += 2;
    body();
    indent_ -= 2;
    line("}");
  }

  void print(std::string_view kind, const Procedure& procedure) {
    print(kind, procedure.body);
    const std::vector<Buffer>& buffers = procedure.memory.buffers;
    if (buffers.empty()) return;
    nest("buffers", "", [&] {
      for (size_t id = 0; id < buffers.size(); ++id) print(id, buffers[id], procedure);
    });
    line(text("workspace: {} bytes, besides scratch", procedure.memory.workspace_bytes));
  }

  void print(size_t id, const Buffer& buffer, const Procedure& procedure) {
    std::string where =
        buffer.space == Space::Result
            ? text("result {}", buffer.result)
            : text("{} + {}", buffer.space == Space::Worker ? "worker" : "workspace",
                   buffer.offset);
    if (const auto donor = std::ranges::find(procedure.donations, id);
        donor != procedure.donations.end())
      where += text(" and argument {}", donor - procedure.donations.begin());
    line(text("b{}: {} bytes at {}, steps {} to {}", id, buffer.bytes, where, buffer.first,
              buffer.last));
  }

  void print(std::string_view kind, const Block& block) {
    nest(text("{}({})", kind, names_of(block.function->parameters)), "", [&] {
      for (const Step& step : block.steps) {
        std::visit([&](const auto& action) { print(block, step.time, action); }, step.action);
      }
      for (const Copy& copy : block.deliveries) print(block, block.end_time, copy);
      line(text("{}: return {}", block.end_time, names_of(block.function->results)));
    });
  }

  void define(Value value, const std::string& rest) {
    line(text("  {} = {}{}", name_of(value), value.shape().to_string(), rest));
  }

  void print_members(const Block& block, int64_t time, const Kernel& kernel) {
    for (size_t i = 0; i < kernel.outputs.size(); ++i) {
      const Stage& stage = *kernel.group.members[i].stage;
      line(text("{}: {}{}", time + i, summary_of(stage), source_of(stage.node())));
      for (size_t j = 0; j < stage.outputs.size(); ++j) {
        const auto& [buffer, is_tile, layout] = kernel.outputs[i][j];
        const Value output = stage.outputs[j];
        define(output, text("{} in {}{}, because {}",
                            layout.order.empty() ? "" : " ordered " + list_of(layout.order),
                            place_of(buffer), is_tile ? " tile by tile" : "",
                            to_string(block.reasons[output.node->id])));
      }
    }
  }

  void print(const Block& block, int64_t time, const Kernel& kernel) {
    const Group& group = kernel.group;
    if (kernel.launch == Launch::Inline) return print_members(block, time, kernel);
    const std::string heading =
        group.tile_count() == 1
            ? "function"
            : text("{} {} tiles of {} in {}",
                   kernel.launch == Launch::Parallel ? "parallel for" : "for", group.tile_count(),
                   list_of(group.tile), list_of(group.extents));
    nest(heading, "", [&] { print_members(block, time, kernel); });
  }

  void print(const Block& /*block*/, int64_t time, const Copy& copy) {
    line(text("{}: copy {}{} to {}", time, name_of(copy.value),
              copy.from == kNoBuffer ? "" : " from " + place_of(copy.from), place_of(copy.to)));
  }

  static std::string call_of(int64_t time, std::string_view what, const Node& node) {
    return text("{}: {}({})", time, what, names_of(node.operands));
  }

  void print(const Block& /*block*/, int64_t time, const View& view) {
    const Node& node = view.stage->node();
    line(call_of(time, "view", node) + source_of(node));
    for (Value output : view.stage->outputs) define(output, "");
  }

  void print(const Block& /*block*/, int64_t time, const Loop& loop) {
    const Node& node = loop.stage->node();
    nest(call_of(time, "loop", node), source_of(node), [&] {
      print("while", loop.condition);
      print("do", loop.body);
    });
    for (Value result : loop.stage->outputs) {
      if (!is_invariant(node, result.index))
        define(result, " in " + place_of(loop.body.destinations[result.index]));
    }
  }

  void print(const Block& /*block*/, int64_t time, const Branch& branch) {
    const Node& node = branch.stage->node();
    nest(call_of(time, "branch", node), source_of(node), [&] {
      for (const Block& one : branch.cases) print("case", one);
    });
    for (Value result : branch.stage->outputs)
      define(result, " in " + place_of(branch.cases[0].destinations[result.index]));
  }

  void print(const Block& /*block*/, int64_t time, const Tiles& tiles) {
    const Node& node = tiles.stage->node();
    const std::string heading =
        text("{}for tiles of {} in {} members", tiles.launch == Launch::Parallel ? "parallel " : "",
             node.attributes.integer(Attr::TileSize), node.attributes.integer(Attr::Count));
    nest(call_of(time, heading, node), source_of(node), [&] { print("tile", *tiles.tile); });
    for (Value result : tiles.stage->outputs)
      define(result, " in " + place_of(tiles.results[result.index]));
  }

  void print(const Block& /*block*/, int64_t time, const HostCall& call) {
    const Node& node = call.stage->node();
    line(call_of(time, "host-call", node) + source_of(node));
    for (Value result : call.stage->outputs)
      define(result, " in " + place_of(call.results[result.index]));
  }

  void print(const Block& /*block*/, int64_t time, const Check& check) {
    line(call_of(time, "check", check.stage->node()) + source_of(check.stage->node()));
  }

  std::string out_;
  size_t indent_ = 0;
};

}  // namespace

std::string to_string(const Plan& plan) {
  return Printer().print(plan);
}

}  // namespace tenfold::plan
