#include <algorithm>

#include "commands.h"
#include "console.h"
#include "driver/stages.h"
#include "formats/graphviz.h"
#include "load_program.h"
#include "support/fail.h"
#include "tenfold/partition.h"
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
  /// How its language starts a comment.
  std::string_view comment;
  bool is_of_one_device = true;
};

constexpr View kViews[] = {
    {"hlo", render_hlo, "//", false},
    {"partitioned", render_hlo, "//"},
    {"optimized", render_optimized, "//"},
    {"plan", render_code<Stage::Plan>, "//"},
    {"kernel", render_code<Stage::Kernel>, "//"},
    {"llvm", render_code<Stage::Llvm>, ";"},
    {"asm", render_code<Stage::Assembly>, "#"},
    {"dot", render_dot, "//", false},
};

std::string gathering_notes(const Partitioned& partitioned, std::string_view comment) {
  std::string notes;
  for (const auto& [location, description] : partitioned.gatherings) {
    std::string note = text("{} {}: {}", comment, location.to_string(), description);
    std::ranges::replace_if(note, [](unsigned char c) { return c < ' '; }, ' ');
    notes += note + "\n";
  }
  return notes;
}

}  // namespace

std::vector<std::string> stage_names() {
  std::vector<std::string> names;
  for (const View& view : kViews) names.emplace_back(view.stage);
  return names;
}

void show_command(const Request& request) {
  const Program program = load_program(request, read_input_file(request.inputs));
  const Partitioned partitioned = partition(program);
  for (const View& view : kViews) {
    if (view.stage != request.stage) continue;
    print(gathering_notes(partitioned, view.comment) +
          view.render(view.is_of_one_device ? partitioned.program : program, request.options));
  }
}

}  // namespace tenfold::cli
