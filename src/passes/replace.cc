#include "passes/replace.h"

#include <unordered_map>

#include "passes/rewriter.h"

namespace tenfold::passes {
namespace {

class Replacer {
 public:
  Replacer(FunctionRef<bool(const Node&)> is_chosen, Replace replace)
      : is_chosen_(is_chosen), replace_(replace) {}

  FunctionPtr rewrite(const FunctionPtr& function) {
    if (const auto done = rewritten_.find(function); done != rewritten_.end()) return done->second;
    FunctionPtr result = changes(*function) ? rebuild(*function) : function;
    rewritten_.emplace(function, result);
    return result;
  }

 private:
  bool changes(const Function& function) {
    for (const auto& node : function.nodes) {
      if (is_chosen_(*node)) return true;
      for (const FunctionPtr& region : node->regions) {
        if (rewrite(region) != region) return true;
      }
    }
    return false;
  }

  Values add(GraphBuilder& b, const Node& original, const Values& operands) {
    Node node = original;
    for (FunctionPtr& region : node.regions) region = rewrite(region);
    b.set_location(node.location);
    return is_chosen_(original) ? replace_(b, node, operands) : b.copy(node, operands);
  }

  FunctionPtr rebuild(const Function& function) {
    GraphBuilder b(function.name);
    ValueMap map = copy_parameters(b, function);
    for (const auto& node : function.nodes) {
      if (node->op == Op::Parameter) continue;
      bind_results(map, *node, add(b, *node, look_up(map, node->operands)));
    }
    return b.finish(look_up(map, function.results));
  }

  FunctionRef<bool(const Node&)> is_chosen_;
  Replace replace_;
  std::unordered_map<FunctionPtr, FunctionPtr> rewritten_;
};

}  // namespace

FunctionPtr replace_nodes(const FunctionPtr& function, FunctionRef<bool(const Node&)> is_chosen,
                          Replace replace) {
  return Replacer(is_chosen, replace).rewrite(function);
}

}  // namespace tenfold::passes
