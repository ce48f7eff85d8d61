#include "commands.h"
#include "console.h"
#include "driver/stages.h"
#include "formats/graphviz.h"
#include "load_program.h"
#include "tenfold/text.h"

namespace tenfold::cli {
namespace {

std::string render_hlo(const Program& program, const CompileOptions& /*options*/) {
  return to_hlo(program);
}

std::string render_optimized(const Program& program, const CompileOptions& options) {
  return to_hlo(optimized(program, options));
}

template <Stage stage>
std::string render_code(const Program& program, const CompileOptions& options) {
  return show(program, stage, options);
}

std::string render_dot(const Program& program, const CompileOptions& /*options*/) {
  return to_dot(program);
}

struct View {
  std::string_view stage;
  std::string (*render)(const Program&, const CompileOptions&);
};

constexpr View kViews[] = {
    {"hlo", render_hlo},
    {"optimized", render_optimized},
    {"kernel", render_code<Stage::Kernel>},
    {"llvm", render_code<Stage::Llvm>},
    {"asm", render_code<Stage::Assembly>},
    {"dot", render_dot},
};

}  // namespace

std::vector<std::string> stage_names() {
  std::vector<std::string> names;
  for (const View& view : kViews) names.emplace_back(view.stage);
  return names;
}

void show_command(const Request& request) {
  const Program program = load_program(request, read_input_file(request.inputs));
  for (const View& view : kViews) {
    if (view.stage == request.stage) print(view.render(program, request.options));
  }
}

}  // namespace tenfold::cli
