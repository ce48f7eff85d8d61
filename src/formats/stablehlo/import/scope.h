#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "formats/stablehlo/importer.h"

namespace tenfold::mlir {

using Bundles = std::vector<Bundle>;

Bundles bundles_of(const Values& values);
Values leaves_of(std::span<const Bundle> bundles);
/// A bundle for each shape, from the first of `leaves`, of which there must be enough.
Bundles grouped(std::span<const Shape> shapes, const Values& leaves);

/// What the import of all functions of a module shares.
class ModuleImport {
 public:
  ModuleImport(const Module& module, const ImportOptions& options);

  const ImportOptions& options() const { return options_; }
  DeviceGrid devices() const;
  /// The attribute of the sdy.mesh of that name, or null.
  const Attribute* mesh(std::string_view name) const;

  /// The func.func of that name, which has a body. Errors are located at `user`.
  const Operation& definition(const std::string& name, const Location& user) const;
  /// Imports it when first asked.
  FunctionPtr function(const std::string& name, const Location& user);
  /// JAX gives the ops of its own jitted functions no line. They get that of the first call.
  Location place_of(const Location& location) const;

  /// Counts a region or call while it is imported, which also catches a recursive function.
  class Nesting {
   public:
    Nesting(ModuleImport& module, const Operation& owner);
    ~Nesting() { --depth_; }

   private:
    int& depth_;
  };

 private:
  const Module& module_;
  const ImportOptions& options_;
  std::unordered_map<std::string_view, const Operation*> definitions_;
  std::unordered_map<std::string_view, const Attribute*> meshes_;
  std::unordered_map<std::string, FunctionPtr> functions_;
  int depth_ = 0;
  Location caller_;
};

/// The outer values that an op's regions use. A region of ours captures nothing.
struct Captures {
  /// Small constants, which each region gets a copy of.
  std::vector<ValueId> copied;
  /// The rest, whose `leaves` become further operands and parameters.
  std::vector<ValueId> passed;
  Values leaves;
};

/// One of our functions while it is built, with the bundle for each MLIR value in it.
class Scope {
 public:
  Scope(ModuleImport& module, std::string name) : module_(module), builder_(std::move(name)) {}

  ModuleImport& module() const { return module_; }
  GraphBuilder& builder() { return builder_; }

  /// Adds a parameter for each leaf of the region's arguments.
  Bundles parameters(const Operation& owner, const Region& region);
  /// Adds the region's ops here, and gives what it returns.
  Bundles run(const Operation& owner, const Region& region, const Bundles& arguments);

  Captures captures(const Operation& owner, std::span<const Region> regions) const;
  Captures captures(const Operation& owner) const { return captures(owner, owner.regions); }
  enum class Passed : uint8_t { Consumed, AlsoReturned };
  /// A function of the region's arguments and then the captured leaves.
  FunctionPtr import_region(const Operation& owner, const Region& region, const Captures& captures,
                            Passed passed = Passed::Consumed);

  /// From here on `constant` makes parameters, and appends their values.
  void hide_constants(std::vector<Literal>* values) { hidden_ = values; }
  bool hides_constants() const { return hidden_ != nullptr; }
  Value constant(const Literal& array);

  /// The elements of a short integer array that follows from constants in a few simple steps.
  std::optional<Dims> known_integers(Value value) const;
  /// The value of a constant, hidden or not, or else null.
  const Literal* literal_of(Value value) const;

 private:
  const Bundle& lookup(ValueId id, const Operation& user) const;
  Bundles operands_of(const Operation& op) const;
  void import(const Operation& op);
  /// The literal that the bundle holds, or repeats if it is a scalar, if it is worth copying.
  const Literal* small_constant(const Bundle& bundle) const;

  ModuleImport& module_;
  GraphBuilder builder_;
  std::unordered_map<ValueId, Bundle> values_;
  std::vector<Literal>* hidden_ = nullptr;
  std::unordered_map<const Node*, Literal> hidden_values_;
};

}  // namespace tenfold::mlir
