// The only file that includes CLI11, which is slow to compile.

#include "command_line.h"

#include <CLI/CLI.hpp>
#include <sstream>

#include "console.h"
#include "ir/limits.h"
#include "runtime/thread_pool.h"

namespace tenfold::cli {
namespace {

constexpr double kMaxSeconds = 86400;

/// Adds a command with the options that all have.
CLI::App& add_command(CLI::App& app, Request& request, void (*command)(const Request&),
                      const std::string& name, const std::string& description) {
  CLI::App& parser = *app.add_subcommand(name, description);
  parser.callback([&request, command] { request.command = command; });
  parser.add_flag_callback(
      "--no-optimize", [&request] { request.options.optimize = false; },
      "Run only the passes that code generation needs");
  parser.add_flag("--flush-subnormals", request.options.flush_subnormals,
                  "Let compiled code take subnormal numbers as zeros");
  parser.add_option("--cpu", request.options.cpu, "The CPU to compile for, by LLVM's name")
      ->option_text("CPU");
  parser.add_option("--threads", request.options.threads, "The most threads that a run may use")
      ->check(CLI::Range(1, runtime::kMaxThreads))
      ->option_text("N");
  return parser;
}

void add_file(CLI::App& parser, const std::string& name, std::optional<std::string>& path,
              const std::string& description) {
  parser.add_option(name, path, description)->option_text("FILE");
}

/// From "NAME=2,3", or "NAME=" for a scalar.
std::pair<std::string, Dims> parse_named_shape(const std::string& argument) {
  const size_t equals = argument.rfind('=');
  const std::string sizes = argument.substr(equals + 1);
  const auto is_size = [](const std::string& size) {
    constexpr size_t kMaxDigits = 18;
    return !size.empty() && size.size() <= kMaxDigits &&
           size.find_first_not_of("0123456789") == size.npos;
  };
  Dims dims;
  bool is_valid = equals != argument.npos;
  std::istringstream list(sizes);
  for (std::string size; is_valid && std::getline(list, size, ',');) {
    is_valid = is_size(size);
    if (is_valid) dims.push_back(std::stoll(size));
  }
  if (!is_valid) throw UsageError{"--shape takes a name and sizes, such as image=1,224,224,3"};
  return {argument.substr(0, equals), dims};
}

void add_tensorflow_options(CLI::App& parser, TensorFlowOptions& options) {
  parser
      .add_option("--signature", options.signature,
                  "A SavedModel's signature (default: serving_default)")
      ->option_text("KEY");
  parser.add_option("--tags", options.tags, "The tags of a SavedModel's graph (default: serve)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->option_text("A,B");
  parser
      .add_option("--batch-size", options.batch_size,
                  "The first size of inputs that leave it unknown")
      ->check(CLI::Range(int64_t{0}, std::numeric_limits<int64_t>::max()))
      ->option_text("N");
  const auto add_shapes = [&options](const std::vector<std::string>& arguments) {
    for (const std::string& argument : arguments) {
      auto [name, dims] = parse_named_shape(argument);
      options.shapes[name] = std::move(dims);
    }
  };
  parser
      .add_option_function<std::vector<std::string>>(
          "--shape", add_shapes, "The sizes of an input that leaves some unknown")
      ->allow_extra_args(false)
      ->option_text("NAME=A,B");
  parser.add_flag_callback(
      "--no-tf32", [&options] { options.allow_tf32 = false; },
      "Give a TensorFlow graph's f32 products the highest precision");
}

void add_program(CLI::App& parser, Request& request) {
  parser
      .add_option("PROGRAM", request.program, "HLO, StableHLO, a GraphDef or a SavedModel's folder")
      ->required();
  add_file(parser, "--config", request.config, "A GraphDef's feeds, fetches and variables");
  add_tensorflow_options(parser, request.tensorflow);
  const auto add_count = [&](const std::string& what, std::optional<int>& count) {
    parser.add_option("--" + what, count, "The number of " + what + " (default: the program's)")
        ->check(CLI::Range(1, kMaxDevices))
        ->option_text("N");
  };
  add_count("replicas", request.replicas);
  add_count("partitions", request.partitions);
}

void add_run(CLI::App& app, Request& request) {
  CLI::App& run = add_command(app, request, run_command, "run", "Compile a program and run it");
  add_program(run, request);
  add_file(run, "--inputs", request.inputs, "The arguments, as .npz or .npy");
  add_file(run, "--outputs", request.outputs, "Save the results as .npz or .npy, not print them");
  add_file(run, "--infeed", request.infeed, "The arrays that infeed reads, in order");
  run.add_flag("--interpret", request.interpret, "Use the reference interpreter");
}

void add_bench(CLI::App& app, Request& request) {
  CLI::App& bench = add_command(app, request, bench_command, "bench",
                                "Measure a program's compile time, run time and memory");
  add_program(bench, request);
  add_file(bench, "--inputs", request.inputs, "The arguments, as .npz or .npy (default: seeded)");
  bench.add_flag("--json", request.json, "Print the measurements as JSON");
  bench.add_flag("--profile", request.profile, "Also show the time and source of each kernel");
  bench.add_option("--seconds", request.seconds, "How long to repeat the run (default: 0.5)")
      ->check(CLI::Range(0.0, kMaxSeconds))
      ->option_text("S");
}

void add_show(CLI::App& app, Request& request) {
  CLI::App& show =
      add_command(app, request, show_command, "show", "Print a program at a stage of the compiler");
  add_program(show, request);
  add_file(show, "--inputs", request.inputs, "Arguments that give a TensorFlow graph its sizes");
  show.add_option("--stage", request.stage, "The stage")
      ->check(CLI::IsMember(stage_names()))
      ->capture_default_str();
}

void add_tfcompile_options(CLI::App& parser, Request& request) {
  CompileRequest& compile = request.compile;
  const auto add = [&](const std::string& name, auto& value, const std::string& description) {
    return parser.add_option(name, value, description)
        ->group("As for tfcompile")
        ->option_text("TEXT");
  };
  add("--graph", compile.graph, "PROGRAM, compiled by default for any x86-64")->excludes("PROGRAM");
  add("--out_header", compile.header, "The header's path");
  add("--out_function_object", compile.object, "The object's path");
  add("--out_metadata_object", compile.metadata_object, "Where to write an empty object");
  parser.add_flag("--dump_fetch_nodes", compile.dump_fetch_nodes, "Only print the fetched nodes")
      ->group("As for tfcompile")
      ->needs("--config");

  // Names and shapes are always there, and the others steer parts that Tenfold does not have.
  parser.add_flag("--gen_name_to_index,--gen_program_shape")->group("");
  for (const char* name : {"--debug_info", "--debug_info_path_begin_marker", "--mlir_components"})
    parser.add_option(name)->expected(0, 1)->group("");
}

void add_compile(CLI::App& app, Request& request) {
  CLI::App& parser = add_command(app, request, compile_command, "compile",
                                 "Write a program as an object file and a C header");
  CompileRequest& compile = request.compile;
  add_program(parser, request);
  parser.get_option("PROGRAM")->required(false);
  parser.get_option("--threads")->description("Add an entry point that uses up to N threads");
  add_file(parser, "--inputs", request.inputs, "Arguments that give a TensorFlow graph its sizes");
  const auto add = [&](const std::string& name, auto& value, const std::string& kind,
                       const std::string& description) {
    parser.add_option(name, value, description)->option_text(kind);
  };
  add("--name,--entry_point", compile.name, "NAME", "The function's name (default: the file's)");
  add("--out", compile.folder, "DIR", "The folder for NAME.h and NAME.o (default: this one)");
  add("--target,--target_triple", compile.triple, "TRIPLE", "x86_64, aarch64, wasm32 or a triple");
  add("--target_cpu", request.options.cpu, "CPU", "The same as --cpu");
  add("--features,--target_features", compile.features, "+A,-B", "Changes to the CPU's features");
  add("--cpp-class,--cpp_class", compile.cpp_class, "NS::NAME", "Add a C++ class to the header");
  parser.add_flag("--shared", compile.shared, "Also write libNAME.so");
  parser.add_flag("--weights-as-arguments", compile.weights_as_arguments,
                  "Leave the weights out of the object, and write them to NAME.weights");
  add_tfcompile_options(parser, request);
  parser.parse_complete_callback([&request] {
    request.program = request.compile.graph.value_or(request.program);
    if (request.program.empty() && !request.compile.dump_fetch_nodes)
      throw UsageError{"PROGRAM or --graph is required"};
  });
}

void add_test(CLI::App& app, Request& request) {
  CLI::App& test = add_command(app, request, test_command, "test",
                               "Run self-checking StableHLO files, interpreted and compiled");
  test.add_option("FILE_OR_FOLDER", request.tests, "Files, and folders of .mlir files")->required();
  add_file(test, "--skip", request.skip, "A manifest of the cases not to run, with reasons");
}

void add_accuracy_inputs(CLI::App& parser, AccuracyRequest& request) {
  const auto add_count = [&](const std::string& name, auto& value, const std::string& description) {
    parser.add_option(name, value, description)
        ->check(CLI::Range(int64_t{0}, std::numeric_limits<int64_t>::max()))
        ->option_text("N");
  };
  parser.add_option("--type", request.type, "The operands' type (default: f32)")
      ->option_text("TYPE");
  add_count("--samples", request.samples, "Try the chosen values and N seeded ones, not all");
  add_count("--seed", request.seed, "The seed of those (default: 0)");
  add_count("--begin", request.begin, "The index of the first input to try");
  add_count("--end", request.end, "The index after the last");
}

void add_accuracy_bounds(CLI::App& parser, AccuracyRequest& request) {
  const auto add_bound = [&](const std::string& name, std::optional<double>& value,
                             const std::string& description) {
    parser.add_option(name, value, description)->option_text("E");
  };
  add_bound("--ulps", request.ulps, "Accept this error in ULP, not the function's own bound");
  add_bound("--absolute", request.absolute, "Likewise an absolute error");
  add_bound("--relative", request.relative, "Likewise a relative error");
  parser.add_flag("--ignore-zero-signs", request.ignore_zero_signs, "Take -0 and 0 as equal");
  parser.add_option("--accept-flushes", request.accept_flushes, "Accept flushed subnormal numbers")
      ->check(CLI::IsMember({"same-sign", "either-sign"}));
}

void add_accuracy(CLI::App& app, Request& request) {
  CLI::App& parser = add_command(app, request, accuracy_command, "accuracy",
                                 "Measure the error of a compiled math function");
  AccuracyRequest& accuracy = request.accuracy;
  parser.add_option("FUNCTION", accuracy.function, "The function, such as exp or pow");
  parser.add_flag("--list", accuracy.list, "List the functions, their types and their bounds")
      ->excludes("FUNCTION");
  add_accuracy_inputs(parser, accuracy);
  add_accuracy_bounds(parser, accuracy);
  parser.add_flag("--json", request.json, "Print the report or the list as JSON");
  parser.add_flag("--all-mismatches", accuracy.all_mismatches, "Print all, not the first ten")
      ->excludes("--json");
  parser.add_flag("--progress", accuracy.progress, "Show progress even if not on a terminal");
  add_file(parser, "--plot", accuracy.plot, "Plot error against input as SVG");
  add_file(parser, "--results", accuracy.results, "Judge these results, not compiled code");
  add_file(parser, "--save-inputs", accuracy.save_inputs, "Only save the inputs, as .npz");
  parser.get_option("--save-inputs")->excludes("--results", "--plot");
}

}  // namespace

Request parse_command_line(int argc, const char* const* argv) {
  Request request;
  CLI::App app("Tenfold compiles tensor programs to native code.", "tenfold");
  app.set_version_flag("--version", "tenfold " TENFOLD_VERSION);
  app.require_subcommand(0, 1);
  add_run(app, request);
  add_bench(app, request);
  add_show(app, request);
  add_compile(app, request);
  add_test(app, request);
  add_accuracy(app, request);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& answer) {
    std::ostringstream text;
    app.exit(answer, text);
    print(text.str());
    return {};
  } catch (const CLI::ParseError& error) {
    throw UsageError{error.what()};
  }
  if (!request.command) throw UsageError{"a command is required"};
  return request;
}

}  // namespace tenfold::cli
