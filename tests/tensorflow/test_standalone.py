"""`tenfold compile` in place of tfcompile and of saved_model_cli."""

import runpy
import subprocess
from pathlib import Path

import tensorflow as tf
from test_files import error_of, in_fresh_folder, tenfold  # noqa: F401

v1 = tf.compat.v1
EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "standalone"
CONFIG = """
feed { id { node_name: "x" } shape { dim { size: 2 } dim { size: 3 } } name: "image" }
feed { id { node_name: "odd/name" } }
fetch { id { node_name: "y" } name: "scaled" }
fetch { id { node_name: "counted" } }
variable { node_name: "scale" type: DT_FLOAT readonly: true }
variable { node_name: "sum" name: "total" type: DT_FLOAT shape { dim { size: 2 } dim { size: 3 } } }
"""


def run_cpp(header, body, objects):
    Path("main.cc").write_text(
        f'#include <fstream>\n#include <iostream>\n#include "{header}"\n'
        f"#define SAY(x) std::cout << (x) << ' '\nint main() {{\n{body}\n}}\n"
    )
    subprocess.run(["c++", "-Wall", "-Wextra", "-Werror", "main.cc", *objects.split()], check=True)
    return subprocess.check_output(["./a.out"], text=True).split()


def write_graph():
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, (2, 3), "x")
        shift = v1.placeholder(tf.float32, (), "odd/name")
        scale = tf.Variable(0.0, name="scale")
        total = tf.Variable(tf.zeros((2, 3)), name="sum")
        tf.add(x * scale, shift, "y")
        tf.reduce_sum(total.assign_add(x), name="counted")
    Path("g.pb").write_bytes(graph.as_graph_def().SerializeToString())
    Path("c.pbtxt").write_text(CONFIG)


def test_tfcompiles_flags_and_class():
    write_graph()
    tenfold(
        "compile --graph=g.pb --config=c.pbtxt --cpp_class=foo::bar::Step --entry_point=__step"
        " --target_triple=x86_64-pc-linux --target_features=+sse4.2 --out_header=step.h"
        " --out_function_object=f.o --out_metadata_object=m.o --gen_name_to_index=true"
        " --gen_program_shape --mlir_components=None"
    )
    body = """
        using foo::bar::Step;
        static_assert(Step::kNumArgs == 4 && Step::kNumResults == 2, "");
        static_assert(Step::kNumVariables == 2, "");
        Step step;
        const float scale = 3;
        step.set_var_scale_data(&scale);
        step.arg_image(1, 2) = 5;
        step.arg1() = 1;
        step.var_total(0, 0) = 100;
        SAY(step.Run() && step.Run());
        SAY(step.result_scaled(1, 2)); SAY(step.result0_data()[0]); SAY(step.result1());
        SAY(step.var_total(1, 2)); SAY(step.arg0_size()); SAY(step.result_scaled_count());
        SAY(step.LookupArgIndex("image")); SAY(step.LookupArgIndex("total"));
        SAY(step.LookupVariableIndex("total")); SAY(step.LookupResultIndex("scaled"));
        SAY(step.GetVariableName(0)); SAY(step.ProgramShape()->parameters(0).dimensions(1));

        Step bare(Step::AllocMode::RESULTS_PROFILES_AND_TEMPS_ONLY);
        SAY(bare.Run());
        for (int i = 0; i < bare.num_args(); ++i) bare.set_arg_data(i, step.arg_data(i));
        SAY(bare.Run()); SAY(*static_cast<float*>(bare.results()[1]));"""
    expected = "1 16 1 110 10 24 6 0 -1 3 0 scale 3 0 1 115"
    assert run_cpp("step.h", body, "f.o m.o") == expected.split()


def test_tfcompiles_defaults_and_list_of_fetches():
    write_graph()
    assert tenfold("compile --config=c.pbtxt --dump_fetch_nodes") == "counted,y"
    tenfold("compile --graph=g.pb --config=c.pbtxt --cpp_class=Step")
    assert '"x86_64-pc-linux, x86-64"' in Path("out.h").read_text()
    assert run_cpp("out.h", "SAY(Step().Run());", "out_model.o") == ["1"]


def save(function, *variables):
    module = tf.Module()
    module.held = variables
    signature = tf.function(function, input_signature=[tf.TensorSpec((None,), name="x")])
    tf.saved_model.save(module, "model", signature)


LOAD_WEIGHTS = """
    Model model;
    char weights[MODEL_WEIGHTS_BYTES];
    std::ifstream("model.weights").read(weights, sizeof weights);
    model.LoadWeights(weights);
    model.arg_feed_x(1) = 2;
    SAY(model.num_variables());
    SAY(model.Run() && model.Run());
    SAY(model.result_fetch_y(1));"""


def test_a_saved_models_variables_are_arguments_if_they_change_or_if_asked():
    scale, calls = tf.Variable(3.0, name="scale"), tf.Variable(10.0, name="calls")
    save(lambda x: {"y": x * scale + calls.assign_add(1)}, scale, calls, tf.Variable(0))
    tenfold("compile model/ --batch-size 2 --cpp-class Model")
    assert run_cpp("model.h", LOAD_WEIGHTS, "model.o") == ["1", "1", "18"]
    tenfold("compile model --batch-size 2 --cpp-class Model --weights-as-arguments")
    assert run_cpp("model.h", LOAD_WEIGHTS, "model.o") == ["2", "1", "18"]


def test_variables_may_swap_and_be_results():
    a, b = tf.Variable([1.0, 2, 3], name="a"), tf.Variable([10.0, 20, 30], name="b")

    def swap(x):
        old_a, old_b = a.read_value(), b.read_value()
        a.assign(old_b)
        b.assign(old_a[::-1])
        return {"y": old_a + x, "before": old_b, "after": b.read_value()}

    save(swap, a, b)
    tenfold("compile model --batch-size 3 --cpp-class Model")
    body = """
        for (size_t i = 0; i < 3; ++i) {
          SAY(model.var_a(i)); SAY(model.var_b(i));
          SAY(model.result_before(i)); SAY(model.result_after(i));
        }"""
    expected = "2 1 22  3 30 3 30  2 20 2 20  1 10 1 10"
    assert run_cpp("model.h", LOAD_WEIGHTS + body, "model.o") == expected.split()


def test_accessors_of_saved_model_cli_keep_their_meaning():
    specs = [tf.TensorSpec((), name=name) for name in ("feed_x", "x", "feed_x_data")]
    function = tf.function(lambda a, b, c: {"y": 100 * a + 10 * b + c}, input_signature=specs)
    tf.saved_model.save(tf.Module(), "model", function.get_concrete_function())
    tenfold("compile model --cpp-class Model")
    body = """
        Model model;
        model.arg_feed_feed_x() = 1;
        model.arg_feed_x() = 2;
        SAY(model.Run()); SAY(model.result_fetch_y());"""
    assert run_cpp("model.h", body, "model.o") == ["1", "120"]


def test_random_numbers_need_a_seed():
    save(lambda x: x + tf.random.normal((2,), name="noise"))
    message = error_of("compile model --batch-size 2")
    assert "noise" in message
    assert "stateless" in message


def test_the_classifier_example_tells_its_shapes_apart():
    example = runpy.run_path(str(EXAMPLES / "classifier.py"))
    try:
        example["main"](Path())
    finally:
        tf.random.set_seed(None)
    tenfold("compile model --batch-size 1 --name classify --cpp-class Classifier")
    subprocess.run(["c++", EXAMPLES / "classifier_main.cc", "-I.", "classify.o"], check=True)
    for shape in example["SHAPES"]:
        assert subprocess.check_output(["./a.out", f"{shape}.pgm"], text=True).split()[0] == shape
