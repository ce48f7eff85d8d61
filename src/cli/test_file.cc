#include "test_file.h"

#include <algorithm>
#include <set>

#include "checks.h"
#include "formats/stablehlo/importer.h"
#include "formats/stablehlo/text.h"
#include "parallel_runs.h"
#include "support/fail.h"
#include "support/file.h"
#include "support/function_ref.h"

namespace tenfold::cli {
namespace {

constexpr const char* kNoCheck = "it holds no check";

/// A text is cut into parts at the lines that are `// -----`.
struct Part {
  std::string_view text;
  size_t lines_before = 0;
};

struct TestText {
  std::vector<Part> parts;
  bool is_disabled = false;
};

TestText split(std::string_view content) {
  TestText result;
  size_t start = 0;
  size_t lines_before = 0;
  for (size_t offset = 0, number = 0; offset < content.size(); ++number) {
    const size_t end = std::min(content.find('\n', offset), content.size());
    std::string_view line = content.substr(offset, end - offset);
    line.remove_prefix(std::min(line.find_first_not_of(" \t\xEF\xBB\xBF"), line.size()));
    if (line.starts_with("// RUN-DISABLED")) result.is_disabled = true;
    if (line.substr(0, line.find_last_not_of(" \t\r") + 1) == "// -----") {
      result.parts.push_back({content.substr(start, offset - start), lines_before});
      start = offset;
      lines_before = number;
    }
    offset = end + 1;
  }
  result.parts.push_back({content.substr(start), lines_before});
  return result;
}

void walk(const mlir::Operation& op, FunctionRef<void(const mlir::Operation&)> visit) {
  visit(op);
  for (const mlir::Region& region : op.regions) {
    for (const mlir::Operation& inner : region.operations) walk(inner, visit);
  }
}

void collect_symbols(const mlir::Attribute& attribute, std::set<std::string>& symbols) {
  if (attribute.kind == mlir::Attribute::Kind::Symbol) symbols.insert(attribute.text);
  for (const mlir::Attribute& element : attribute.elements) collect_symbols(element, symbols);
}

std::string text_of(const mlir::Operation& op, std::string_view name) {
  const mlir::Attribute* attribute = op.find(name);
  return attribute ? attribute->text : "";
}

/// The public functions that nothing refers to.
std::vector<const mlir::Operation*> test_functions(const mlir::Module& module) {
  std::set<std::string> used;
  for (const mlir::Operation& function : module.operations) {
    walk(function, [&](const mlir::Operation& op) {
      for (const auto& attribute : op.attributes) collect_symbols(attribute.value, used);
    });
  }
  std::vector<const mlir::Operation*> functions;
  for (const mlir::Operation& op : module.operations) {
    if (op.name != "func.func" || text_of(op, "sym_visibility") == "private") continue;
    if (!used.contains(text_of(op, "sym_name"))) functions.push_back(&op);
  }
  return functions;
}

std::set<ElementType> types_in(const mlir::Operation& function) {
  std::set<ElementType> types;
  walk(function, [&](const mlir::Operation& op) {
    for (const mlir::Definition& result : op.results) types.insert(result.type.element);
  });
  return types;
}

/// `context` says which case went wrong, and in which step.
Outcome failure(const Location& place, const std::string& context, const std::exception& error) {
  const auto* ours = dynamic_cast<const Error*>(&error);
  const Location& location = ours && ours->location().file ? ours->location() : place;
  // Debug locations name the program's source, not the test.
  const bool is_elsewhere = *location.file != *place.file;
  return {Outcome::Kind::Failed,
          text("{}: error: {}{}{}", (is_elsewhere ? place : location).to_string(), context,
               ours ? ours->message() : error.what(),
               is_elsewhere ? text(" (at {})", location.to_string()) : "")};
}

/// Keeps `step` up to date, for the message if it throws.
Outcome run_case(const mlir::Module& module, const std::string& function, CompileOptions options,
                 std::string_view& step) {
  Checks checks;
  ParallelRuns runs(module);
  std::vector<Literal> constants;
  ImportOptions import{.entry = function, .hidden_constants = &constants};
  import.intercept = [&](const mlir::Operation& op, std::span<const Bundle> operands,
                         GraphBuilder& builder) {
    auto results = checks.import(op, operands, builder);
    return results ? results : runs.import(op, operands, builder);
  };
  const Program program = import_module(module, import);
  if (checks.empty() && runs.empty()) return {Outcome::Kind::Skipped, kNoCheck};
  if (program.parameter_shapes.size() != constants.size()) {
    fail(Code::InvalidArgument, {}, "the function takes arguments, but a test case gets none");
  }

  const auto host_calls = [&](int64_t& count, const std::optional<CompileOptions>& compiling) {
    CustomCalls calls = checks.custom_calls(count);
    calls.merge(runs.custom_calls(count, compiling));
    return calls;
  };

  step = ", interpreted";
  int64_t interpreted = 0;
  interpret(program, constants, host_calls(interpreted, std::nullopt));
  if (interpreted == 0) fail(Code::InvalidArgument, {}, "the run reached none of its checks");

  step = ", compiled";
  int64_t compiled = 0;
  options.custom_calls = host_calls(compiled, options);
  compile(program, options).run(constants);
  if (compiled != interpreted) {
    fail(Code::Internal, {}, "{} checks ran, but {} did in the interpreter", compiled, interpreted);
  }
  return {};
}

class FileRunner {
 public:
  FileRunner(const std::string& path, const SkipManifest& manifest, const CompileOptions& options)
      : path_(path), manifest_(manifest), options_(options) {}

  std::vector<Outcome> run() && {
    guarded([&] {
      const std::string content = read_file(path_);
      const TestText text = split(content);
      if (text.is_disabled) return skip("the file is marked RUN-DISABLED");
      for (const Part& part : text.parts) guarded([&] { run_part(part); });
    });
    if (outcomes_.empty()) skip(kNoCheck);
    return std::move(outcomes_);
  }

 private:
  void run_part(const Part& part) {
    const std::string text = std::string(part.lines_before, '\n').append(part.text);
    const mlir::Module module = mlir::parse_text(text, path_);
    const std::vector<const mlir::Operation*> functions = test_functions(module);
    if (functions.empty() && !module.operations.empty()) skip("it holds no test function");
    for (const mlir::Operation* function : functions) run_function(module, *function);
  }

  void run_function(const mlir::Module& module, const mlir::Operation& function) {
    const std::string symbol = text_of(function, "sym_name");
    const std::string& name = symbol == "main" && !module.name.empty() ? module.name : symbol;
    if (auto reason = manifest_.reason(path_, name, types_in(function))) return skip(*reason);
    std::string_view step;
    try {
      outcomes_.push_back(run_case(module, symbol, options_, step));
    } catch (const std::exception& error) {
      const bool is_here = function.location.file && *function.location.file == path_;
      outcomes_.push_back(failure(is_here ? function.location : Location::in_file(path_),
                                  text("{}{}: ", name, step), error));
    }
  }

  /// What cannot be read counts as one case without a name.
  void guarded(FunctionRef<void()> action) {
    try {
      action();
    } catch (const std::exception& error) {
      if (auto reason = manifest_.reason(path_, "", {})) return skip(*reason);
      outcomes_.push_back(failure(Location::in_file(path_), "", error));
    }
  }

  void skip(std::string reason) {
    outcomes_.push_back({Outcome::Kind::Skipped, std::move(reason)});
  }

  const std::string& path_;
  const SkipManifest& manifest_;
  const CompileOptions& options_;
  std::vector<Outcome> outcomes_;
};

}  // namespace

std::vector<Outcome> run_test_file(const std::string& path, const SkipManifest& manifest,
                                   const CompileOptions& options) {
  return FileRunner(path, manifest, options).run();
}

}  // namespace tenfold::cli
