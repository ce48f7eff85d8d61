#include "formats/stablehlo/import/scope.h"

#include <unordered_set>
#include <utility>

#include "formats/scanner.h"
#include "formats/stablehlo/import/handlers.h"
#include "formats/stablehlo/import/shardings.h"
#include "ir/collectives.h"
#include "support/numbers.h"

namespace tenfold::mlir {
namespace {

bool is_terminator(const Operation& op) {
  return op.name.ends_with(".return");
}

/// Appends the values that the regions use and that are not yet `seen`, in order.
void find_outer_values(std::span<const Region> regions, std::unordered_set<ValueId>& seen,
                       std::vector<ValueId>& outer) {
  for (const Region& region : regions) {
    for (const Definition& argument : region.arguments) seen.insert(argument.id);
    for (const Operation& op : region.operations) {
      for (const ValueId operand : op.operands) {
        if (seen.insert(operand).second) outer.push_back(operand);
      }
      find_outer_values(op.regions, seen, outer);
      for (const Definition& result : op.results) seen.insert(result.id);
    }
  }
}

/// A dynamic type takes the shape that it is given.
void check_declared(const Definition& definition, const Bundle& given, const Operation& op,
                    std::string_view role) {
  const Type& type = definition.type;
  if (type.kind == Type::Kind::Tensor && type.element == given.shape.type() &&
      type.dims == given.shape.dims()) {
    return;
  }
  const std::optional<Shape> declared = static_shape(type);
  if (!declared || *declared == given.shape) return;
  fail(Code::InvalidArgument, op.location, "{}: {} is declared as {}, but is {}", op.name, role,
       declared->to_string(), given.shape.to_string());
}

}  // namespace

Bundles bundles_of(const Values& values) {
  Bundles bundles;
  bundles.reserve(values.size());
  for (const Value value : values) bundles.push_back(Bundle::of(value));
  return bundles;
}

Values leaves_of(std::span<const Bundle> bundles) {
  Values leaves;
  for (const Bundle& bundle : bundles) leaves = joined(std::move(leaves), bundle.leaves);
  return leaves;
}

Bundles grouped(std::span<const Shape> shapes, const Values& leaves) {
  Bundles bundles;
  auto next = leaves.begin();
  for (const Shape& shape : shapes) {
    const auto count = shape.is_tuple() ? std::ssize(shape.leaves()) : 1;
    bundles.push_back({shape, Values(next, next + count)});
    next += count;
  }
  return bundles;
}

ModuleImport::ModuleImport(const Module& module, const ImportOptions& options)
    : module_(module), options_(options) {
  for (const Operation& op : module.operations) {
    const Attribute* name = op.find("sym_name");
    if (op.name == "sdy.mesh" && name) meshes_.emplace(name->text, op.find("mesh"));
    if (op.name != "func.func" || !name) continue;
    if (definitions_.emplace(name->text, &op).second) continue;
    fail(Code::InvalidArgument, op.location, "the function {} is defined twice",
         excerpt(name->text));
  }
}

DeviceGrid ModuleImport::devices() const {
  if (options_.devices) return *options_.devices;
  const auto count = [&](std::string_view name) {
    const Attribute* value = find(module_.attributes, name);
    return value ? value->integer : 1;
  };
  return checked_grid(count("mhlo.num_replicas"), count("mhlo.num_partitions"), module_.location);
}

const Attribute* ModuleImport::mesh(std::string_view name) const {
  const auto found = meshes_.find(name);
  return found == meshes_.end() ? nullptr : found->second;
}

const Operation& ModuleImport::definition(const std::string& name, const Location& user) const {
  const auto found = definitions_.find(name);
  if (found == definitions_.end()) {
    fail(Code::InvalidArgument, user, "the module has no function {}", excerpt(name));
  }
  const Operation& function = *found->second;
  if (function.regions.size() != 1 || function.regions[0].operations.empty()) {
    fail(Code::InvalidArgument, user, "the function {} has no body", excerpt(name));
  }
  return function;
}

FunctionPtr ModuleImport::function(const std::string& name, const Location& user) {
  const auto known = functions_.find(name);
  if (known != functions_.end()) return known->second;
  const Operation& op = definition(name, user);
  const Location outer_caller = std::exchange(caller_, place_of(user));
  Scope scope(*this, name);
  const Bundles results = scope.run(op, op.regions[0], scope.parameters(op, op.regions[0]));
  caller_ = outer_caller;
  return functions_[name] = scope.builder().finish(leaves_of(results));
}

Location ModuleImport::place_of(const Location& location) const {
  if (location.line > 0 || caller_.line == 0) return location;
  return {caller_.file, caller_.line, caller_.column, location.scope};
}

ModuleImport::Nesting::Nesting(ModuleImport& module, const Operation& owner)
    : depth_(module.depth_) {
  if (depth_ >= kMaxNesting) {
    fail(Code::InvalidArgument, owner.location,
         "{}: regions and calls nest more than {} deep, or a function calls itself", owner.name,
         kMaxNesting);
  }
  ++depth_;
}

Bundles Scope::parameters(const Operation& owner, const Region& region) {
  builder_.set_location(owner.location);
  Bundles bundles;
  for (const Definition& argument : region.arguments) {
    const Shape shape = required_shape(argument.type, owner, "an argument");
    bundles.push_back({shape, builder_.parameters(shape.leaves())});
  }
  return bundles;
}

Bundles Scope::run(const Operation& owner, const Region& region, const Bundles& arguments) {
  const ModuleImport::Nesting nesting(module_, owner);
  if (arguments.size() != region.arguments.size()) {
    fail(Code::InvalidArgument, owner.location, "{}: takes {} arguments, but is given {}",
         owner.name, region.arguments.size(), arguments.size());
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    check_declared(region.arguments[i], arguments[i], owner, "an argument");
    values_[region.arguments[i].id] = arguments[i];
  }
  for (const Operation& op : region.operations) {
    if (is_terminator(op)) return operands_of(op);
    try {
      import(op);
    } catch (const Error& error) {
      // Shapes and literals know nothing of the op that asks for them.
      const Location place = module_.place_of(op.location);
      if (error.location().line > 0 || !place.file) throw;
      if (error.location().file) throw Error(error.code(), place, error.message());
      fail(error.code(), place, "{}: {}", op.name, error.message());
    }
  }
  fail(Code::InvalidArgument, owner.location, "{}: a region does not end in a return", owner.name);
}

const Bundle& Scope::lookup(ValueId id, const Operation& user) const {
  const auto found = values_.find(id);
  if (found != values_.end()) return found->second;
  fail(Code::InvalidArgument, user.location, "{}: uses a value that is not defined here",
       user.name);
}

Bundles Scope::operands_of(const Operation& op) const {
  Bundles operands;
  operands.reserve(op.operands.size());
  for (const ValueId id : op.operands) operands.push_back(lookup(id, op));
  return operands;
}

void Scope::import(const Operation& op) {
  builder_.set_location(module_.place_of(op.location));
  const Site site(*this, op, operands_of(op));
  const auto& intercept = module_.options().intercept;
  std::optional<Bundles> intercepted;
  if (intercept) intercepted = intercept(op, site.operands(), builder_);
  Bundles results =
      intercepted ? *std::move(intercepted) : with_stated_shardings(site, import_op(site));
  if (results.size() != op.results.size()) {
    site.reject("{} results are declared, but it has {}", op.results.size(), results.size());
  }
  for (size_t i = 0; i < results.size(); ++i) {
    check_declared(op.results[i], results[i], op, "a result");
    values_[op.results[i].id] = std::move(results[i]);
  }
}

const Literal* Scope::small_constant(const Bundle& bundle) const {
  constexpr int64_t kMaxCopiedElements = 64;
  if (!bundle.shape.is_array()) return nullptr;
  Value value = bundle.leaves.front();
  if (value.op() == Op::Broadcast && value.node->operands[0].rank() == 0) {
    value = value.node->operands[0];
  }
  return value.shape().element_count() <= kMaxCopiedElements ? literal_of(value) : nullptr;
}

Captures Scope::captures(const Operation& owner, std::span<const Region> regions) const {
  std::unordered_set<ValueId> seen;
  std::vector<ValueId> outer;
  find_outer_values(regions, seen, outer);
  Captures captures;
  for (const ValueId id : outer) {
    const Bundle& bundle = lookup(id, owner);
    if (small_constant(bundle)) {
      captures.copied.push_back(id);
    } else {
      captures.passed.push_back(id);
      captures.leaves = joined(std::move(captures.leaves), bundle.leaves);
    }
  }
  return captures;
}

FunctionPtr Scope::import_region(const Operation& owner, const Region& region,
                                 const Captures& captures, Passed passed) {
  Scope inner(module_, "region");
  const Bundles arguments = inner.parameters(owner, region);
  Values passed_leaves;
  for (const ValueId id : captures.passed) {
    const Shape& shape = values_.at(id).shape;
    const Values leaves = inner.builder_.parameters(shape.leaves());
    inner.values_[id] = {shape, leaves};
    passed_leaves = joined(std::move(passed_leaves), leaves);
  }
  for (const ValueId id : captures.copied) {
    const Bundle& outer = values_.at(id);
    Value copy = inner.constant(*small_constant(outer));
    if (copy.rank() == 0) copy = inner.builder_.broadcast(copy, outer.shape.dims());
    inner.values_[id] = Bundle::of(copy);
  }
  Values results = leaves_of(inner.run(owner, region, arguments));
  if (passed == Passed::AlsoReturned) results = joined(std::move(results), passed_leaves);
  return inner.builder_.finish(std::move(results));
}

Value Scope::constant(const Literal& array) {
  if (!hidden_) return builder_.constant(array);
  const Value parameter = builder_.parameter(array.shape());
  hidden_->push_back(array);
  hidden_values_[parameter.node] = array;
  return parameter;
}

const Literal* Scope::literal_of(Value value) const {
  if (value.op() == Op::Constant) return &value.node->attributes.literal(Attr::Value);
  const auto found = hidden_values_.find(value.node);
  return found == hidden_values_.end() ? nullptr : &found->second;
}

}  // namespace tenfold::mlir
