#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "accuracy/results.h"
#include "command_line.h"
#include "console.h"
#include "formats/numpy/files.h"
#include "formats/numpy/npy.h"
#include "formats/scanner.h"
#include "ir/elements.h"
#include "references/catalog.h"
#include "support/fail.h"

namespace tenfold::cli {
namespace {

using accuracy::Report;
using references::Promise;

void append(std::string& list, std::string_view separator, std::string_view item) {
  if (!list.empty()) list += separator;
  list += item;
}

std::string json_number(double number) {
  return std::isfinite(number) ? text("{}", number) : "null";
}

void list_promises(bool as_json) {
  std::string lines;
  for (const Promise& promise : references::all_promises()) {
    const std::string type = to_string(promise.type);
    const std::string& exception = promise.exception.description;
    if (as_json) {
      append(
          lines, ",\n ",
          text(R"({{"function": "{}", "type": "{}", "operands": {}, "bound": {}, )"
               R"("exception": "{}"}})",
               promise.name, type, accuracy::arity(promise.computation), promise.ulps, exception));
    } else {
      lines += text("{:10} {:5} {} ULP{}{}\n", promise.name, type, promise.ulps,
                    exception.empty() ? "" : "; ", exception);
    }
  }
  print(as_json ? "[" + lines + "]\n" : lines);
}

Promise find_promise(const AccuracyRequest& request) {
  if (request.function.empty()) throw UsageError{"FUNCTION or --list is required"};
  std::string types;
  for (const Promise& promise : references::all_promises()) {
    if (promise.name != request.function) continue;
    if (to_string(promise.type) == request.type) return promise;
    append(types, ", ", to_string(promise.type));
  }
  if (types.empty()) {
    throw UsageError{text("there is no function {}; --list names all", excerpt(request.function))};
  }
  throw UsageError{
      text("--type is {}, but {} takes {}", excerpt(request.type), request.function, types)};
}

void save_inputs(const std::string& path, const accuracy::Inputs& inputs) {
  std::vector<Literal> operands = inputs.allocate(inputs.count());
  inputs.fill(inputs.begin(), inputs.count(), operands);
  std::vector<numpy::NamedArray> arrays;
  for (const Literal& operand : operands) {
    arrays.push_back({numpy::positional_name(arrays.size()), operand});
  }
  numpy::write_npz(path, arrays);
}

accuracy::Results read_results(const std::string& path, const Promise& promise,
                               const accuracy::Inputs& inputs) {
  const Shape needed =
      accuracy::program_of(promise.computation, promise.type, inputs.count()).result_shape;
  const std::vector<numpy::NamedArray> arrays = numpy::read_arrays(path);
  if (arrays.size() != 1) {
    fail(Code::InvalidArgument, Location::in_file(path),
         "the file has {} arrays, but the results must be one {}", arrays.size(),
         needed.to_string());
  }
  const Literal array = numpy::with_type_restored(arrays[0].array, needed.type());
  if (array.shape() != needed) {
    fail(Code::InvalidArgument, Location::in_file(path), "the results are {}, but must be {}",
         array.shape().to_string(), needed.to_string());
  }
  return accuracy::stored_results(array, inputs);
}

/// A percentage on standard error, which is gone once it reaches 100.
class ProgressLine {
 public:
  void operator()(int64_t done, int64_t total) {
    const int percent =
        static_cast<int>(100.0 * static_cast<double>(done) / static_cast<double>(total));
    if (percent != shown_) std::fprintf(stderr, "%3d%%\r", shown_ = percent);
    if (done == total) std::fputs("    \r", stderr);
  }

 private:
  int shown_ = -1;
};

accuracy::Options options_of(const Request& request, const Promise& promise) {
  const AccuracyRequest& asked = request.accuracy;
  accuracy::Options options = {.compile = request.options,
                               .samples = asked.samples,
                               .seed = asked.seed,
                               .begin = asked.begin,
                               .end = asked.end,
                               .strict_signed_zeros = !asked.ignore_zero_signs};
  if (asked.ulps || asked.absolute || asked.relative) {
    options.tolerance = {asked.ulps.value_or(0), asked.absolute.value_or(0),
                         asked.relative.value_or(0)};
  }
  if (asked.accept_flushes) {
    options.flushes = asked.accept_flushes == "same-sign" ? accuracy::Flushes::SameSign
                                                          : accuracy::Flushes::EitherSign;
  }
  if (asked.all_mismatches) {
    options.mismatches_kept = 0;
    options.on_mismatch = [](const accuracy::Sample& sample) { print(sample.to_string()); };
  }
  if (asked.progress || isatty(STDERR_FILENO) != 0) options.on_progress = ProgressLine();
  return promise.applied_to(options);
}

std::string operands_text(const accuracy::Sample& sample) {
  std::string list;
  for (const Literal& operand : sample.operands) append(list, ", ", element_to_string(operand, 0));
  return list;
}

std::string bound_text(const accuracy::Options& options, const Promise& promise) {
  const accuracy::Tolerance& tolerance = *options.tolerance;
  std::string bound = text("{} ULP", tolerance.ulps);
  if (tolerance.absolute > 0) bound += text(", or {} absolute", tolerance.absolute);
  if (tolerance.relative > 0) bound += text(", or {} relative", tolerance.relative);
  if (options.wider_tolerance) bound += "; " + promise.exception.description;
  return bound;
}

std::string as_table(const Report& report, const std::string& title, const std::string& bound) {
  std::string lines;
  for (const accuracy::Sample& sample : report.first_mismatches) lines += sample.to_string();
  lines += text("function    {}\nbound       {}\ninputs      {}\n", title, bound, report.inputs);
  if (report.worst) {
    lines +=
        text("worst       {:.6g} ULP at {}\n", report.worst->ulps, operands_text(*report.worst));
  }
  if (report.excused > 0) lines += text("excused     {}\n", report.excused);
  lines += text("mismatches  {}", report.mismatches);
  if (report.wrong_special_values > 0) {
    lines += text(" (wrong special values: {})", report.wrong_special_values);
  }
  return lines + "\n";
}

std::string as_json(const Report& report, const Promise& promise) {
  return text(R"({{"function": "{}", "type": "{}", "bound": {}, "inputs": {}, "mismatches": {}, )"
              R"("wrong_special_values": {}, "excused": {}, "worst_error": {}, "worst_input": {}}})"
              "\n",
              promise.name, to_string(promise.type), json_number(report.tolerance.ulps),
              report.inputs, report.mismatches, report.wrong_special_values, report.excused,
              report.worst ? json_number(report.worst->ulps) : "null",
              report.worst ? '"' + operands_text(*report.worst) + '"' : "null");
}

}  // namespace

void accuracy_command(const Request& request) {
  const AccuracyRequest& asked = request.accuracy;
  if (asked.list) return list_promises(request.json);

  const Promise promise = find_promise(asked);
  const accuracy::Options options = options_of(request, promise);
  const accuracy::Inputs inputs(promise.type, accuracy::arity(promise.computation), options);
  if (asked.save_inputs) return save_inputs(*asked.save_inputs, inputs);

  const accuracy::Results results =
      asked.results
          ? read_results(*asked.results, promise, inputs)
          : accuracy::compiled_results(promise.computation, promise.type, options.compile);
  const Report report = accuracy::measure(inputs, results, promise.reference, options);
  const std::string title = text("{} on {}", promise.name, to_string(promise.type));
  print(request.json ? as_json(report, promise)
                     : as_table(report, title, bound_text(options, promise)));
  if (asked.plot) accuracy::write_plot(*asked.plot, report, title);
  if (report.mismatches > 0) {
    fail(Code::InvalidArgument, {}, "{}: {} of {} results are outside the bound", title,
         report.mismatches, report.inputs);
  }
}

}  // namespace tenfold::cli
