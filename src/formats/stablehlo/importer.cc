#include "formats/stablehlo/importer.h"

#include "formats/stablehlo/import/shardings.h"
#include "support/fail.h"

namespace tenfold {
namespace {

/// The dictionaries in `list`, or empty ones if it is absent.
std::vector<mlir::NamedAttributes> dictionaries(const mlir::Attribute* list, size_t count) {
  std::vector<mlir::NamedAttributes> result(count);
  for (size_t i = 0; list && i < count && i < list->elements.size(); ++i) {
    result[i] = list->elements[i].fields;
  }
  return result;
}

std::string default_entry(const mlir::Module& module) {
  std::vector<std::string> public_names;
  for (const mlir::Operation& op : module.operations) {
    const mlir::Attribute* name = op.find("sym_name");
    if (op.name != "func.func" || !name) continue;
    if (name->text == "main") return name->text;
    const mlir::Attribute* visibility = op.find("sym_visibility");
    if (!visibility || visibility->text != "private") public_names.push_back(name->text);
  }
  if (public_names.size() == 1) return public_names.front();
  fail(Code::InvalidArgument, module.location,
       "the module needs a function 'main' or one public function, but has {} public functions",
       public_names.size());
}

}  // namespace

Program import_module(const mlir::Module& module, const ImportOptions& options) {
  mlir::ModuleImport import(module, options);
  const std::string name = options.entry.empty() ? default_entry(module) : options.entry;
  const mlir::Operation& entry = import.definition(name, module.location);
  mlir::Scope scope(import, name);
  scope.hide_constants(options.hidden_constants);
  const mlir::Bundles arguments = scope.parameters(entry, entry.regions[0]);
  const mlir::Bundles results = scope.run(entry, entry.regions[0], arguments);
  const Bundle result = results.size() == 1 ? results[0] : Bundle::tuple(results);

  Program program{module.name.empty() ? name : module.name,
                  scope.builder().finish(result.leaves),
                  {},
                  result.shape};
  program.devices = import.devices();
  program.parameter_shardings = mlir::signature_shardings(import, entry, "arg_attrs", arguments);
  program.result_shardings = mlir::signature_shardings(import, entry, "res_attrs", results);
  for (const Bundle& argument : arguments) program.parameter_shapes.push_back(argument.shape);
  const Values& parameters = program.entry->parameters;
  for (size_t hidden = mlir::leaves_of(arguments).size(); hidden < parameters.size(); ++hidden) {
    program.parameter_shapes.push_back(parameters[hidden].shape());
    if (!program.parameter_shardings.empty()) program.parameter_shardings.emplace_back();
  }
  return program;
}

SignatureAttributes signature_attributes(const mlir::Module& module) {
  const ImportOptions options;
  const mlir::ModuleImport import(module, options);
  const mlir::Operation& op = import.definition(default_entry(module), module.location);
  const mlir::Region& body = op.regions[0];
  return {dictionaries(op.find("arg_attrs"), body.arguments.size()),
          dictionaries(op.find("res_attrs"), body.operations.back().operands.size())};
}

}  // namespace tenfold
