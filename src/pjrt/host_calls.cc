#include "pjrt/host_calls.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <unordered_set>

#include "formats/stablehlo/text.h"
#include "pjrt/ffi/call.h"
#include "pjrt/host.h"
#include "support/fail.h"
#include "support/function_ref.h"

namespace tenfold::pjrt {
namespace {

constexpr std::string_view kPythonCallback = "tenfold.python_callback";

// The values of Attr::ApiVersion after the first, whose functions take only buffers.
constexpr int64_t kWithStatus = 2;
constexpr int64_t kWithConfigAndStatus = 3;
constexpr int64_t kTyped = 4;

using Operands = std::span<const void* const>;
using Results = std::span<void* const>;
using Binding = std::function<void(Operands, Results)>;

mlir::NamedAttributes typed_attributes(const Node& node) {
  const std::string& config = node.attributes.text(Attr::Config);
  if (config.empty()) return {};
  return mlir::parse_attribute(config, "backend_config").fields;
}

Binding bind_python_callback(const Node& node) {
  const mlir::NamedAttributes attributes = typed_attributes(node);
  const mlir::Attribute* id = mlir::find(attributes, "id");
  if (id == nullptr) fail(Code::InvalidArgument, {}, "the attribute 'id' is missing");
  return [id = id->integer](Operands operands, Results results) {
    call_python(id, operands.data(), results.data());
  };
}

Binding bind_handlers(const Node& node, const HostTarget& target) {
  const auto call = std::make_shared<const ffi::Call>(node, typed_attributes(node), target);
  return [call](Operands operands, Results results) { call->run(operands, results); };
}

Binding bind_untyped(const Node& node, void (*function)()) {
  const int64_t version = node.attributes.integer(Attr::ApiVersion);
  return [function, version, config = node.attributes.text(Attr::Config)](Operands operands,
                                                                          Results results) {
    using Status = std::optional<std::string>;  // XlaCustomCallStatus
    using Plain = void(const void*, const void* const*);
    using WithStatus = void(const void*, const void* const*, Status*);
    using WithConfig = void(const void*, const void* const*, const char*, size_t, Status*);
    const void* out = results.size() == 1 ? results[0] : static_cast<const void*>(results.data());
    const void* const* in = operands.data();
    Status failure;
    if (version == kWithConfigAndStatus) {
      reinterpret_cast<WithConfig*>(function)(out, in, config.data(), config.size(), &failure);
    } else if (version == kWithStatus) {
      reinterpret_cast<WithStatus*>(function)(out, in, &failure);
    } else {
      reinterpret_cast<Plain*>(function)(out, in);
    }
    if (failure) fail(Code::InvalidArgument, {}, "{}", *failure);
  };
}

/// Empty if the target is unknown.
Binding bind(const Node& node) {
  const std::string& name = node.attributes.text(Attr::Target);
  if (name == kPythonCallback) return bind_python_callback(node);
  const HostTarget target = find_target(name.c_str());
  const bool typed = target.stages[ffi::kExecute] != nullptr;
  if (!typed && target.untyped == nullptr) return {};
  const int64_t version = node.attributes.integer(Attr::ApiVersion);
  if (typed != (version == kTyped)) {
    fail(Code::InvalidArgument, {}, "the call has API version {}, but the target is {}", version,
         typed ? "typed, which needs 4" : "untyped, which needs 1, 2 or 3");
  }
  return typed ? bind_handlers(node, target) : bind_untyped(node, target.untyped);
}

void with_errors_located(const Node& node, FunctionRef<void()> action) {
  const auto message = [&](const Error& error) {
    return text("custom-call '{}': {}", node.attributes.text(Attr::Target), error.message());
  };
  try {
    action();
  } catch (const StatusError& error) {
    throw StatusError(error.status, node.location, message(error));
  } catch (const Error& error) {
    throw Error(error.code(), node.location, message(error));
  }
}

/// A target that works in place finds the operand in its result's buffer.
void run_with_aliases(const Node& node, const Binding& binding, Operands operands,
                      Results results) {
  const Dims& aliases = node.attributes.list(Attr::OutputAliases);
  if (aliases.empty()) return binding(operands, results);
  std::vector<const void*> moved(operands.begin(), operands.end());
  for (size_t i = 0; i < aliases.size(); i += 2) {
    void* result = results[aliases[i]];
    const void*& operand = moved[aliases[i + 1]];
    const int64_t bytes = node.shapes[aliases[i]].byte_size();
    if (operand != result && bytes > 0) std::memcpy(result, operand, bytes);
    operand = result;
  }
  binding(moved, results);
}

/// The calls of one target. Passes rebuild nodes, so a call is known by its attributes and shapes.
class Sites {
 public:
  bool empty() const { return by_config_.empty(); }

  void add(const Node& node) {
    if (find(node) != nullptr) return;
    Binding binding = bind(node);
    if (!binding) return;
    by_config_.emplace(
        node.attributes.text(Attr::Config),
        Site{node.attributes, ffi::operand_shapes(node), node.shapes, std::move(binding)});
  }

  void operator()(const Node& node, Operands operands, Results results) const {
    const Binding* binding = find(node);
    TENFOLD_ASSERT(binding != nullptr);
    with_errors_located(node, [&] { run_with_aliases(node, *binding, operands, results); });
  }

 private:
  struct Site {
    Attributes attributes;
    std::vector<Shape> operands;
    std::vector<Shape> results;
    Binding binding;
  };

  const Binding* find(const Node& node) const {
    const auto [first, last] = by_config_.equal_range(node.attributes.text(Attr::Config));
    for (auto entry = first; entry != last; ++entry) {
      const Site& site = entry->second;
      if (site.results == node.shapes && site.attributes == node.attributes &&
          std::ranges::equal(site.operands, node.operands, {}, {}, &Value::shape)) {
        return &site.binding;
      }
    }
    return nullptr;
  }

  std::multimap<std::string, Site> by_config_;
};

std::vector<const Node*> custom_calls_in(const Function& entry) {
  std::vector<const Node*> calls;
  std::vector<const Function*> pending = {&entry};
  std::unordered_set<const Function*> seen;
  while (!pending.empty()) {
    const Function& function = *pending.back();
    pending.pop_back();
    for (const auto& node : function.nodes) {
      if (node->op == Op::CustomCall) calls.push_back(node.get());
      for (const FunctionPtr& region : node->regions) {
        if (seen.insert(region.get()).second) pending.push_back(region.get());
      }
    }
  }
  return calls;
}

}  // namespace

CustomCalls host_calls_for(const Program& program) {
  std::map<std::string, Sites> by_target;
  for (const Node* node : custom_calls_in(*program.entry)) {
    with_errors_located(*node, [&] { by_target[node->attributes.text(Attr::Target)].add(*node); });
  }
  CustomCalls calls;
  for (auto& [target, sites] : by_target) {
    if (sites.empty()) continue;
    // The driver copies the function for each call, so the copies share the sites.
    calls[target] = [shared = std::make_shared<const Sites>(std::move(sites))](
                        const Node& node, Operands operands, Results results) {
      (*shared)(node, operands, results);
    };
  }
  return calls;
}

}  // namespace tenfold::pjrt
