#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "tenfold/executable.h"
#include "tenfold/tensorflow.h"

namespace tenfold::cli {

/// The options of `tenfold accuracy`.
struct AccuracyRequest {
  std::string function;
  std::string type = "f32";
  bool list = false;
  std::optional<int64_t> samples;
  uint64_t seed = 0;
  int64_t begin = 0;
  int64_t end = std::numeric_limits<int64_t>::max();
  std::optional<double> ulps;
  std::optional<double> absolute;
  std::optional<double> relative;
  bool ignore_zero_signs = false;
  std::optional<std::string> accept_flushes;
  bool all_mismatches = false;
  bool progress = false;
  std::optional<std::string> plot;
  std::optional<std::string> save_inputs;
  std::optional<std::string> results;
};

/// The options of `tenfold compile`.
struct CompileRequest {
  std::optional<std::string> name;
  std::optional<std::string> folder;
  std::string triple;
  std::string features;
  std::string cpp_class;
  bool shared = false;
  bool weights_as_arguments = false;

  // tfcompile's.
  std::optional<std::string> graph;
  std::optional<std::string> header;
  std::optional<std::string> object;
  std::optional<std::string> metadata_object;
  bool dump_fetch_nodes = false;
};

/// What the command line asks for.
struct Request {
  void (*command)(const Request&) = nullptr;
  std::string program;
  std::optional<std::string> config;
  TensorFlowOptions tensorflow;
  std::optional<std::string> inputs;
  std::optional<std::string> outputs;
  std::optional<std::string> infeed;
  std::optional<int> replicas;
  std::optional<int> partitions;
  std::vector<std::string> tests;
  std::optional<std::string> skip;
  CompileOptions options;
  bool interpret = false;
  bool json = false;
  bool profile = false;
  double seconds = 0.5;
  std::string stage = "hlo";
  AccuracyRequest accuracy;
  CompileRequest compile;
};

void run_command(const Request& request);
void bench_command(const Request& request);
void show_command(const Request& request);
void compile_command(const Request& request);
void test_command(const Request& request);
void accuracy_command(const Request& request);

/// Thrown by test_command, which has already said what failed.
struct TestsFailed {};

/// What --stage accepts.
std::vector<std::string> stage_names();

}  // namespace tenfold::cli
