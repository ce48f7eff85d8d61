#include "array_text.h"
#include "commands.h"
#include "console.h"
#include "formats/numpy/files.h"
#include "inputs.h"
#include "load_program.h"
#include "support/fail.h"

namespace tenfold::cli {
namespace {

using Results = std::vector<numpy::NamedArray>;

Results name_arrays(const Program& program, const Literal& result) {
  Results arrays;
  const std::vector<Literal> leaves = result.leaves();
  const std::vector<std::string>& names = program.result_names;
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (!leaves[i].shape().is_array()) continue;
    arrays.push_back({names.empty() ? numpy::positional_name(arrays.size()) : names[i], leaves[i]});
  }
  return arrays;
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
  const Literal packed =
      Literal::from_leaves(Shape::tuple(program.parameter_shapes), match_inputs(program, file));
  const std::vector<Literal>& arguments = packed.tuple_elements();
  const Results results =
      name_arrays(program, request.interpret ? interpret(program, arguments)
                                             : compile(program, request.options).run(arguments));
  if (request.outputs) {
    save_results(*request.outputs, results);
  } else {
    print_results(results);
  }
}

}  // namespace tenfold::cli
