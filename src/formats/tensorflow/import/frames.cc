#include "formats/tensorflow/import/frames.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "formats/scanner.h"
#include "formats/tensorflow/errors.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

constexpr int kMaxFrameDepth = 64;

using Positions = std::vector<size_t>;

bool is(const NodeDef& node, std::string_view op) {
  return node.op == op || (node.op.starts_with("Ref") && node.op.substr(3) == op);
}

const Endpoint& input(const NodeDef& node, size_t index) {
  require(index < node.inputs.size(), "the {} node {} has {} inputs, but needs {}", node.op,
          excerpt(node.name), node.inputs.size(), index + 1);
  return node.inputs[index];
}

/// Rebuilds the frames that hold no other.
class Round {
 public:
  Round(std::vector<NodeDef>& nodes, FunctionLibrary& library) : nodes_(nodes), library_(library) {
    for (size_t i = 0; i < nodes.size(); ++i) {
      for (const Endpoint& source : nodes[i].inputs) users_[source.node].push_back(i);
      for (const std::string& source : nodes[i].control_inputs) users_[source].push_back(i);
      if (is(nodes[i], "Enter")) enters_[nodes[i].attr.text("frame_name")].push_back(i);
    }
  }

  bool has_frames() const { return !enters_.empty(); }

  void run() {
    std::vector<NodeDef> rebuilt;
    std::set<size_t> replaced;
    for (const auto& [name, enters] : enters_) {
      const std::optional<std::set<size_t>> members = find_members(enters);
      if (!members) continue;
      rebuilt = joined(std::move(rebuilt), rebuild(name, enters, *members));
      replaced.insert(members->begin(), members->end());
    }
    for (size_t i = 0; i < nodes_.size(); ++i) {
      if (!replaced.contains(i)) rebuilt.push_back(std::move(nodes_[i]));
    }
    nodes_ = std::move(rebuilt);
  }

 private:
  /// Nothing if another frame begins inside this one.
  std::optional<std::set<size_t>> find_members(const Positions& enters) {
    std::set<size_t> members(enters.begin(), enters.end());
    for (Positions pending = enters; !pending.empty();) {
      const NodeDef& node = nodes_[pending.back()];
      pending.pop_back();
      if (is(node, "Exit")) continue;
      for (size_t user : users_[node.name]) {
        if (!members.insert(user).second) continue;
        if (is(nodes_[user], "Enter")) return std::nullopt;
        pending.push_back(user);
      }
    }
    return members;
  }

  /// The users of this op that take `node` as their input `index`.
  std::vector<const NodeDef*> users(const NodeDef& node, std::string_view op, size_t index = 0) {
    std::vector<const NodeDef*> found;
    for (size_t user : users_[node.name]) {
      const NodeDef& next = nodes_[user];
      if (is(next, op) && input(next, index).node == node.name) found.push_back(&next);
    }
    return found;
  }

  const NodeDef& find_condition(const std::string& name, const std::set<size_t>& members) const {
    const auto found =
        std::ranges::find_if(members, [&](size_t i) { return is(nodes_[i], "LoopCond"); });
    require(found != members.end(), "the loop {} has no LoopCond", excerpt(name));
    return nodes_[*found];
  }

  /// The frame's nodes as those of a function. Its Merges are cut off by the arguments.
  FunctionDef as_function(const std::set<size_t>& members, const NodeDef& condition) const {
    FunctionDef function;
    for (size_t i : members) {
      NodeDef& node = function.nodes.emplace_back(nodes_[i]);
      if (is(node, "NextIteration") || is(node, "LoopCond")) node.op = "Identity";
      if (is(node, "Switch") && input(node, 1).node == condition.name) {
        node.op = "IdentityN";
        node.inputs[1] = node.inputs[0];
      }
    }
    return function;
  }

  /// Returns the While, and an Identity under the name of each Exit.
  std::vector<NodeDef> rebuild(const std::string& name, const Positions& enters,
                               const std::set<size_t>& members) {
    const NodeDef& condition = find_condition(name, members);
    NodeDef loop{.name = name + " loop", .op = "While", .location = condition.location};
    FunctionDef body = as_function(members, condition);
    std::vector<NodeDef> outside;
    for (size_t position : enters) {
      const NodeDef& enter = nodes_[position];
      const Endpoint result{loop.name, std::ssize(loop.inputs)};
      loop.inputs.push_back(input(enter, 0));
      loop.control_inputs = joined(std::move(loop.control_inputs), enter.control_inputs);
      const std::vector<const NodeDef*> merges = users(enter, "Merge");
      const bool changes = !enter.attr.flag("is_constant") && !merges.empty();
      body.parameters.push_back({changes ? merges[0]->name : enter.name});
      body.results.push_back(changes ? input(*merges[0], 1) : Endpoint{enter.name});
      if (!changes) continue;
      for (const NodeDef* fork : users(*merges[0], "Switch")) {
        for (const NodeDef* exit : users(*fork, "Exit"))
          outside.push_back({exit->name, "Identity", {result}, {}, {}, exit->location});
      }
    }
    FunctionDef test = body;
    test.results = {{condition.name}};
    add_function(loop, "cond", std::move(test));
    add_function(loop, "body", std::move(body));
    outside.push_back(std::move(loop));
    return outside;
  }

  void add_function(NodeDef& loop, const std::string& role, FunctionDef function) {
    const std::string name = text("{} {} {}", loop.name, role, library_.size());
    loop.attr.values[role] = {.strings = {name}, .names_functions = true};
    function.name = name;
    library_[name] = std::move(function);
  }

  std::vector<NodeDef>& nodes_;
  FunctionLibrary& library_;
  std::unordered_map<std::string, Positions> users_;
  std::map<std::string, Positions> enters_;
};

}  // namespace

void rebuild_loops(std::vector<NodeDef>& nodes, FunctionLibrary& library) {
  if (std::ranges::none_of(nodes, [](const NodeDef& node) { return is(node, "Enter"); })) return;
  for (int depth = 0; depth <= kMaxFrameDepth; ++depth) {
    Round round(nodes, library);
    if (!round.has_frames()) return;
    round.run();
  }
  reject("the graph's loops must lie one inside another, at most {} deep", kMaxFrameDepth);
}

}  // namespace tenfold::tensorflow
