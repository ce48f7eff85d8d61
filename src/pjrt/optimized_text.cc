// The PJRT C API shows a program only through XLA's IR, which lacks some of our ops. So the Python
// package asks for the optimised program here.

#include "driver/stages.h"
#include "pjrt/compiled.h"
#include "pjrt/host_calls.h"
#include "tenfold/text.h"

/// Passes `receive` the HLO text of the executable with that fingerprint. Returns false if there is
/// no such executable, or no memory for the text.
extern "C" bool tenfold_optimized_text(const char* fingerprint,
                                       void (*receive)(const char* text, size_t size)) {
  using namespace tenfold;
  try {
    const auto compiled = pjrt::find_compiled(fingerprint);
    if (!compiled) return false;
    const Program& program = compiled->executable.program();
    CompileOptions options;
    options.custom_calls = pjrt::host_calls_for(program);  // So that LAPACK's calls stay.
    std::string text = to_hlo(optimized(program, options));
    for (const Gathering& gathering : compiled->split.gatherings) {
      text += "// " + gathering.location.to_string() + ": " + gathering.description + "\n";
    }
    receive(text.data(), text.size());
    return true;
  } catch (const std::exception&) {
    return false;
  }
}
