#include "formats/tensorflow/import/importer.h"

#include <utility>

#include "formats/scanner.h"
#include "formats/tensorflow/import/function_run.h"
#include "formats/tensorflow/ops/arrays.h"
#include "ir/builder/trace.h"
#include "ir/element_type.h"
#include "ir/elements.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

using Kind = AbstractValue::Kind;

constexpr int kMaxCallDepth = 100;
/// Inlining can multiply a small file's nodes without bound.
constexpr int64_t kMaxVisitedNodes = 4'000'000;

}  // namespace

std::string printable(std::string_view name) {
  const std::string quoted = quote(name);
  return quoted.substr(1, quoted.size() - 2);
}

std::string label(const NodeDef& node) {
  return text("node '{}' ({})", printable(node.name), printable(node.op));
}

Liveness both(const Liveness& a, const Liveness& b) {
  if (a.is_dead || b.is_dead) return {.is_dead = true};
  if (!b.condition || a.condition == b.condition) return a;
  if (!a.condition) return b;
  return {.condition = std::make_shared<const Expr>(*a.condition & *b.condition)};
}

Importer::Importer(const GraphDef& graph, const ImportRequest& request, int64_t partitions)
    : graph_(graph),
      request_(request),
      builder_(request.name),
      known_values_(builder_),
      host_(*this),
      devices_(partitions) {
  move_to({});
}

const FunctionDef& Importer::function(std::string_view name) const {
  const auto found = graph_.functions.find(name);
  if (found == graph_.functions.end()) reject("the graph has no function {}", excerpt(name));
  return found->second;
}

Tensors Importer::call(const FunctionDef& function, const Tensors& arguments) {
  require(arguments.size() == function.parameters.size(),
          "passes {} arguments, but the function {} takes {}", arguments.size(),
          excerpt(function.name), function.parameters.size());
  visited_nodes_ += std::ssize(function.nodes) + 1;
  if (depth_ == kMaxCallDepth || visited_nodes_ > kMaxVisitedNodes) {
    fail(Code::ResourceExhausted, {},
         "functions may nest {} deep and hold {} nodes once inlined, so none may call itself",
         kMaxCallDepth, kMaxVisitedNodes);
  }
  struct Return {
    Importer& importer;
    Position caller;
    ~Return() {
      --importer.depth_;
      importer.move_to(std::move(caller));
    }
  };
  ++depth_;
  const Return at_end{*this, position_};
  return run_function(*this, function, arguments);
}

void Importer::move_to(Position position) {
  position_ = std::move(position);
  Site::trace_of(builder_)->location = position_.node ? position_.node->location : graph_.location;
}

Tensor Importer::snapshot(const Tensor& tensor) {
  return tensor.abstract.is_reference ? variables_.read(tensor) : tensor;
}

Tensors Importer::snapshots(Tensors tensors) {
  for (Tensor& tensor : tensors) tensor = snapshot(tensor);
  return tensors;
}

Tensor Importer::pinned(const Tensor& tensor) {
  const Shape& shape = tensor.abstract.shape;
  if (tensor.kind() != Kind::Array || !is_integer(shape.type()) ||
      shape.element_count() > kMostSpecializedElements) {
    return tensor;
  }
  const std::optional<Literal> known = known_values_.glance(tensor.leaves[0]);
  return known ? Tensor::constant(*known) : tensor;
}

Expr Importer::array(const Tensor& tensor, const Shape& expected) {
  const bool is_fetched = tensor.kind() == Kind::Host && request_.has_host;
  return is_fetched ? host_.array(tensor, expected) : array(tensor);
}

Expr Importer::array(const Tensor& tensor) {
  if (tensor.kind() == Kind::Array) return tensor.leaves[0];
  if (tensor.kind() == Kind::Constant) return builder_.constant(tensor.abstract.constant);
  if (tensor.abstract.is_reference) return array(snapshot(tensor));
  refuse("works on {}", tensor.abstract.to_string());
}

void Importer::check(const Expr& condition, const std::string& message) {
  const std::optional<Literal> known = known_values_.glance(condition);
  if (condition.shape().element_count() == 0) return;
  if (known && is_splat(*known) && element_as_integer(*known, 0) == 1) return;
  Expr holds = condition;
  if (condition.shape().rank() > 0) {
    holds = reduce(condition, true, sequence(condition.shape().rank()),
                   [](const Expr& a, const Expr& b) { return a & b; });
  }
  if (const auto& is_live = position_.liveness.condition) holds = holds | ~*is_live;
  tenfold::check(holds, message);
}

void Importer::assign(const Tensor& handle, const Tensor& value) {
  Tensor next = snapshot(value);
  if (next.kind() == Kind::Host) next = array(next, variables_.read(handle).abstract.shape);
  if (const auto& is_live = position_.liveness.condition)
    next = choose(*is_live, next, variables_.read(handle));
  variables_.write(handle, std::move(next));
  variables_.mark_assigned(handle);
}

bool Importer::speculate() {
  if (!request_.may_speculate || !host_.calls().empty()) return false;
  const bool in_region = Site::trace_of(builder_)->open_scopes.size() > 1;
  speculation_ =
      std::max(speculation_, in_region ? Speculation::InRegion : Speculation::AtTopLevel);
  return true;
}

Tensor Importer::choose(const Expr& condition, const Tensor& if_true, const Tensor& if_false) {
  const AbstractValue abstract = join(*this, if_true.abstract, if_false.abstract);
  Tensor chosen = conform(*this, if_true, abstract);
  const Tensor other = conform(*this, if_false, abstract);
  for (size_t i = 0; i < chosen.leaves.size(); ++i)
    chosen.leaves[i] = select(condition, chosen.leaves[i], other.leaves[i]);
  return chosen;
}

void Importer::add_refusal(const NodeDef& node, const std::string& reason) {
  if (refused_.insert(&node).second) refusals_.emplace_back(&node, reason);
}

void Importer::add_refusals_within(const NodeDef& node) {
  std::vector<const NodeDef*> pending = {&node};
  while (!pending.empty()) {
    const NodeDef& next = *pending.back();
    pending.pop_back();
    if (!is_usually_compiled(next.op) && !graph_.functions.contains(next.op) && !request_.has_host)
      add_refusal(next, kUnknownOp);
    for (const std::string& name : functions_named_by(next)) {
      const auto found = graph_.functions.find(name);
      if (found == graph_.functions.end() || !searched_functions_.insert(name).second) continue;
      for (const NodeDef& inner : found->second.nodes) pending.push_back(&inner);
    }
  }
}

std::vector<std::string> Importer::functions_named_by(const NodeDef& node) const {
  std::vector<std::string> names;
  if (graph_.functions.contains(node.op)) names.push_back(node.op);
  for (const auto& [key, value] : node.attr.values) {
    if (value.names_functions && !key.starts_with('_'))
      names = joined(std::move(names), value.strings);
  }
  return names;
}

Importer::Refusals Importer::exchange_refusals(Refusals refusals) {
  refused_.clear();
  searched_functions_.clear();
  for (const auto& [node, reason] : refusals) refused_.insert(node);
  return std::exchange(refusals_, std::move(refusals));
}

void Importer::report_refusals() const {
  if (refusals_.empty()) return;
  std::string list;
  for (const auto& [node, reason] : refusals_) {
    const std::string place = node->location.line > 0 ? node->location.to_string() + ": " : "";
    list += text("\n  {}{}: {}", place, label(*node), reason);
  }
  fail(Code::Unimplemented, refusals_[0].first->location, "the graph has unsupported operations:{}",
       list);
}

}  // namespace tenfold::tensorflow
