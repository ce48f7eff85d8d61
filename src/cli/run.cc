#include "array_text.h"
#include "commands.h"
#include "console.h"
#include "devices/team.h"
#include "formats/numpy/files.h"
#include "host_queues.h"
#include "inputs.h"
#include "load_program.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::cli {
namespace {

using Results = std::vector<numpy::NamedArray>;

/// With several devices, a row for each.
Literal stacked(const std::vector<std::vector<Literal>>& by_device, size_t leaf) {
  const Literal& first = by_device[0][leaf];
  if (by_device.size() == 1) return first;
  const int64_t bytes = first.shape().byte_size();
  Literal rows(first.shape().with_dims(joined({std::ssize(by_device)}, first.shape().dims())));
  for (int64_t device = 0; device < std::ssize(by_device); ++device)
    std::copy_n(by_device[device][leaf].bytes(), bytes, rows.mutable_bytes() + device * bytes);
  return rows;
}

Results name_arrays(const Program& program, const std::vector<std::vector<Literal>>& by_device) {
  Results arrays;
  const std::vector<std::string>& names = program.result_names;
  for (size_t i = 0; i < by_device[0].size(); ++i) {
    if (!by_device[0][i].shape().is_array()) continue;
    arrays.push_back(
        {names.empty() ? numpy::positional_name(arrays.size()) : names[i], stacked(by_device, i)});
  }
  return arrays;
}

void add_outfeeds(Results& results, const HostQueues& host, int devices) {
  for (int device = 0; device < devices; ++device) {
    const std::string prefix = devices == 1 ? "" : text("device_{}_", device);
    for (size_t i = 0; i < host.outfeed(device).size(); ++i)
      results.push_back({text("{}outfeed_{}", prefix, i), host.outfeed(device)[i]});
  }
}

/// Returns each device's result.
std::vector<Literal> run_program(const Request& request, const Program& program,
                                 const std::vector<std::vector<Literal>>& inputs,
                                 HostQueues& host) {
  CompileOptions options = request.options;
  options.custom_calls = host.custom_calls();
  std::optional<Executable> executable;
  if (!request.interpret) executable = compile(program, options);
  std::vector<Literal> results(inputs.size());
  devices::Team(program.devices).run([&](int device) {
    const HostQueues::Presence presence(host);
    const Literal arguments =
        Literal::from_leaves(Shape::tuple(program.parameter_shapes), inputs[device]);
    const std::vector<Literal>& own = arguments.tuple_elements();
    results[device] =
        executable ? executable->run(own) : interpret(program, own, options.custom_calls);
  });
  return results;
}

/// The leaves of each device's result, or if the program is sharded, of each replica's whole one.
std::vector<std::vector<Literal>> as_rows(const Program& program, const Partitioned& partitioned,
                                          std::span<const Literal> results) {
  const size_t parts = devices_per_row(program);
  std::vector<std::vector<Literal>> rows;
  for (size_t first = 0; first < results.size(); first += parts)
    rows.push_back(
        (parts == 1 ? results[first] : partitioned.join(results.subspan(first, parts))).leaves());
  return rows;
}

void print_results(const Results& results) {
  for (const auto& [name, array] : results) {
    print(text("{}: {} ={}{}\n", name, array.shape().to_string(),
               array.shape().rank() == 0 ? ' ' : '\n', array_text(array)));
  }
}

void save_results(const std::string& path, const Results& results) {
  if (!path.ends_with(".npy")) return numpy::write_npz(path, results);
  if (results.size() != 1) {
    fail(Code::InvalidArgument, Location::in_file(path),
         "the program returns {} arrays, but an .npy file holds one; use .npz", results.size());
  }
  numpy::write_npy(path, results.front().array);
}

}  // namespace

void run_command(const Request& request) {
  const InputFile file = read_input_file(request.inputs);
  const Program program = load_program(request, file);
  HostQueues host(program.devices.count());
  if (request.infeed) {
    for (numpy::NamedArray& item : numpy::read_arrays(*request.infeed))
      host.feed(std::move(item.array));
  }
  const Partitioned partitioned = partition(program);
  const std::vector<Literal> by_device =
      run_program(request, partitioned.program, inputs_by_device(program, partitioned, file), host);
  Results results = name_arrays(program, as_rows(program, partitioned, by_device));
  add_outfeeds(results, host, program.devices.count());
  if (request.outputs) {
    save_results(*request.outputs, results);
  } else {
    print_results(results);
  }
}

}  // namespace tenfold::cli
