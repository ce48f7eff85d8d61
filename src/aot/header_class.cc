// The class that stands in for tfcompile's. Its base is in shipped/compiled_function.h.

#include <algorithm>
#include <ranges>

#include "aot/header.h"
#include "aot/names.h"
#include "support/fail.h"
#include "support/join.h"
#include "support/numbers.h"

namespace tenfold::aot {
namespace {

constexpr std::string_view kBaseClass =
#include "shipped/compiled_function.h.inc"
    ;

enum class Access : uint8_t { Argument, ReadOnlyVariable, Result };

/// An element's accessor takes `parameters`, and finds it at `position`.
struct Subscript {
  explicit Subscript(const Dims& dims) {
    const Dims strides = row_major_strides(dims);
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      parameters += text("{}size_t i{}", axis > 0 ? ", " : "", axis);
      position += text("{}i{}", axis > 0 ? " + " : "", axis);
      if (strides[axis] != 1) position += text(" * {}", strides[axis]);
    }
    if (dims.empty()) position = "0";
    if (dims == Dims{1}) parameters += " = 0";  // tfcompile takes this as a scalar
  }

  std::string parameters;
  std::string position;
};

std::string accessors(const std::string& name, const Array& array, size_t index, Access access) {
  const std::string type = c_type(array.shape.type());
  const std::string buffer =
      text("{}_data({})", access == Access::Result ? "result" : "arg", index);
  const Subscript subscript(array.shape.dims());
  std::string methods = "\n";
  if (access != Access::Result) {
    methods +=
        text("  void set_{}_data(const void* data) {{ set_arg_data({}, data); }}\n", name, index);
  }
  if (access != Access::ReadOnlyVariable) {
    methods += text(R"(  {0}* {1}_data() {{ return static_cast<{0}*>({2}); }}
  {0}& {1}({3}) {{ return {1}_data()[{4}]; }}
)",
                    type, name, buffer, subscript.parameters, subscript.position);
  }
  return methods + text(R"(  const {0}* {1}_data() const {{ return static_cast<const {0}*>({2}); }}
  const {0}& {1}({3}) const {{ return {1}_data()[{4}]; }}
  int64_t {1}_size() const {{ return {5}; }}
  int64_t {1}_count() const {{ return {6}; }}
)",
                        type, name, buffer, subscript.parameters, subscript.position,
                        array.shape.byte_size(), array.shape.element_count());
}

/// Leaves out those whose names are taken.
class Accessors {
 public:
  void add(const std::string& name, const Array& array, size_t index, Access access) {
    std::vector<std::string> names = {name};
    for (const char* ending : kAccessorEndings) names.push_back(name + ending);
    if (std::ranges::any_of(names, [&](const std::string& one) { return taken_.contains(one); }))
      return;
    taken_.insert(names.begin(), names.end());
    methods_ += accessors(name, array, index, access);
  }

  void add_named(const std::string& prefix, const Array& array, size_t index, Access access) {
    if (!array.suffix.empty()) add(prefix + array.suffix, array, index, access);
  }

  const std::string& methods() const { return methods_; }

 private:
  std::set<std::string> taken_;
  std::string methods_;
};

/// A class's name hides any member of that name, also an inherited one.
void check_hides_nothing(const std::string& name, const std::string& members) {
  for (const std::string& use : {" " + name + "(", " " + name + " = ", " " + name + " {\n"}) {
    if (members.find(use) == std::string::npos) continue;
    fail(Code::InvalidArgument, {}, "the class's name is '{}', but must differ from its members'",
         name);
  }
}

class ClassWriter {
 public:
  explicit ClassWriter(const Interface& interface)
      : interface_(interface), options_(interface.options) {
    for (const Array& input : interface.inputs) variable_count_ += input.variable ? 1 : 0;
    for (const Array& output : interface.outputs) {
      if (!output.variable) results_.push_back(output);
    }
  }

  std::string definition(const std::string& name) const {
    return text(R"(class {0} final : public ::tenfold::CompiledFunction {{
 public:
  static constexpr size_t kNumArgs = {1};
  static constexpr size_t kNumResults = {2};
  static constexpr size_t kNumVariables = {3};

  explicit {0}(AllocMode mode = AllocMode::ARGS_VARIABLES_RESULTS_PROFILES_AND_TEMPS)
      : ::tenfold::CompiledFunction(static_description(), mode) {{}}
{4}
 private:
{5}
{6}}};
)",
                name, interface_.inputs.size(), results_.size(), variable_count_, all_accessors(),
                call_method(), description_method());
  }

 private:
  std::string all_accessors() const {
    Accessors all;
    const std::vector<Array>& inputs = interface_.inputs;
    // These come first, so that "arg_feed_x" means "x" even beside an input named "feed_x".
    if (options_.has_signature_accessors) {
      for (size_t i = 0; i < inputs.size() - variable_count_; ++i)
        all.add_named("arg_feed_", inputs[i], i, Access::Argument);
      for (size_t i = 0; i < results_.size(); ++i)
        all.add_named("result_fetch_", results_[i], i, Access::Result);
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Array& input = inputs[i];
      if (!input.variable) all.add(text("arg{}", i), input, i, Access::Argument);
      all.add_named(input.variable ? "var_" : "arg_", input, i,
                    input.is_read_only ? Access::ReadOnlyVariable : Access::Argument);
    }
    for (size_t i = 0; i < results_.size(); ++i) {
      all.add(text("result{}", i), results_[i], i, Access::Result);
      all.add_named("result_", results_[i], i, Access::Result);
    }
    return all.methods();
  }

  std::string call_method() const {
    std::string arguments;
    const auto add = [&](const Array& array, std::string_view list, size_t index) {
      arguments +=
          text("\n        static_cast<{}*>(call.{}[{}]),", c_type(array.shape.type()), list, index);
    };
    size_t input = 0;
    for (const Array& array : interface_.inputs) add(array, "args", input++);
    size_t result = 0;
    for (const Array& array : interface_.outputs) {
      if (array.variable) {
        add(array, "args", *array.variable);
      } else {
        add(array, "results", result++);
      }
    }
    const bool is_parallel = options_.threads > 1;
    return text(R"(  static int call_function(const Call& call) {{
    return ::{}{}({}
        call.workspace{});
  }}
)",
                options_.name, is_parallel ? "_parallel" : "", arguments,
                is_parallel ? ", call.parallel_for, call.context" : "");
  }

  static std::string array_rows(const std::vector<Array>& arrays) {
    std::string rows;
    for (const Array& array : arrays) {
      const std::string dims = join_text(array.shape.dims(), ", ");
      rows += text("\n            {{{}, \"{}\", {{{}}}, {}, {}}},", c_string(array.name),
                   to_string(array.shape.type()), dims, array.shape.byte_size(),
                   array.initial ? array.weights_offset : -1);
    }
    return rows;
  }

  std::string description_method() const {
    return text(R"(  static const Description& static_description() {{
    static const Description description = {{
        {{{0}
        }},
        {{{1}
        }},
        kNumVariables, {2}_WORKSPACE_BYTES, ::{3}_supported() != 0, call_function, ::{3}_error}};
    return description;
  }}
)",
                array_rows(interface_.inputs), array_rows(results_), in_capitals(options_.name),
                options_.name);
  }

  const Interface& interface_;
  const Options& options_;
  /// Without the variables, which are updated in place.
  std::vector<Array> results_;
  size_t variable_count_ = 0;
};

}  // namespace

std::string class_text(const Interface& interface) {
  std::vector<std::string> scopes = split_scopes(interface.options.cpp_class);
  const std::string name = scopes.back();
  scopes.pop_back();
  const ClassWriter writer(interface);
  check_hides_nothing(name, std::string(kBaseClass) + writer.definition(""));
  std::string result = std::string(kBaseClass) + "\n";
  for (const std::string& scope : scopes) result += text("namespace {} {{\n", scope);
  result += "\n" + writer.definition(name) + "\n";
  for (const std::string& scope : std::views::reverse(scopes))
    result += text("}}  // namespace {}\n", scope);
  return result;
}

}  // namespace tenfold::aot
