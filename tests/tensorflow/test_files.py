"""Files that TensorFlow writes, read by the command that TENFOLD_CLI names."""

import inspect
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.compiler.tf2xla import tf2xla_pb2
from tensorflow.core.protobuf import saved_model_pb2

from harness import ALL_TYPES, assert_close, random

v1 = tf.compat.v1
CLI = os.path.abspath(os.environ.get("TENFOLD_CLI", "build/release/bin/tenfold"))


@pytest.fixture(autouse=True)
def in_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tenfold(command_line, statuses=(0,)):
    done = subprocess.run(
        [CLI, *shlex.split(command_line)], capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode in statuses, done.stderr
    return done.stdout + done.stderr


def error_of(command_line):
    return tenfold(command_line, statuses=[1])


def run(program, *positional, **named):
    np.savez("in.npz", *positional, **named)
    tenfold(f"run {program} --inputs in.npz --outputs out.npz")
    return dict(np.load("out.npz"))


def save(function, *specs, variables=(), **options):
    module = tf.Module()
    module.kept = list(variables)
    signature = tf.function(function, autograph=False).get_concrete_function(*specs)
    tf.saved_model.save(module, "model", signature, tf.saved_model.SaveOptions(**options))
    return signature


def save_affine(**options):
    weights, bias = tf.Variable(random([3, 40])), tf.Variable(random([40]))
    spec = tf.TensorSpec([None, 3])
    return save(lambda x: {"y": x @ weights + bias}, spec, variables=[weights, bias], **options)


def rewrite_as_text():
    binary = Path("model/saved_model.pb")
    message = saved_model_pb2.SavedModel.FromString(binary.read_bytes())
    Path("model/saved_model.pbtxt").write_text(text_format.MessageToString(message))
    binary.unlink()


@pytest.mark.parametrize("encode", [lambda m: m.SerializeToString(), text_format.MessageToBytes])
def test_graph_def_with_config(encode):
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [2, 3], name="x")
        scale = v1.get_variable("scale", [3], use_resource=True)
        with tf.control_dependencies([scale.assign_add([1.0, 2.0, 3.0])]):
            tf.multiply(x, scale, name="y")
    config = text_format.Parse(
        """feed { id { node_name: "x" } shape { dim { size: 2 } dim { size: 3 } } }
           fetch { id { node_name: "y" } }
           variable { node_name: "scale" shape { dim { size: 3 } } type: DT_FLOAT }""",
        tf2xla_pb2.Config(),
    )
    Path("graph").write_bytes(encode(graph.as_graph_def(add_shapes=True)))
    Path("config").write_bytes(encode(config))
    x, scale = random([2, 3]).numpy(), np.float32([1, 0, -1])
    expected = {"arr_0": x * 2, "arr_1": np.float32([2, 2, 2])}
    assert_close(run("graph --config config", x, scale), expected)
    assert_close(run("graph --config config", x=x, scale=scale), expected)
    assert "needs a Config" in error_of("show graph")
    assert "only a SavedModel" in error_of("show graph --config config --signature s")


def test_keras_export():
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.Input([5], name="features"),
            keras.layers.Dense(8, activation="relu"),
            keras.layers.BatchNormalization(),
            keras.layers.Dense(3, activation="softmax"),
        ]
    )
    model.export("model", verbose=False)
    x = random([4, 5])
    assert_close(run("model", features=x), {"output_0": model(x)}, ulps=8)
    assert_close(run("model --signature serve", x), {"output_0": model(x)}, ulps=8)


def test_sizes_and_flags():
    save_affine()
    assert "f32[7,40]" in tenfold("show --batch-size 7 model")
    assert "f32[6,40]" in tenfold("show --shape x=6,3 model/")
    np.savez("in.npz", x=np.zeros([5, 3], "f4"))
    assert "f32[5,40]" in tenfold("show model --inputs in.npz")
    assert "run_seconds" in tenfold("bench model --batch-size 2 --seconds 0 --json")
    assert "highest" not in tenfold("show model --batch-size 2")
    assert "{highest,highest}" in tenfold("show model --batch-size 2 --no-tf32")

    assert "'x' has [?,3]" in error_of("show model")
    assert "it has 'serving_default'" in error_of("show model --signature other")
    assert "it has 'serve'" in error_of("show model --tags gpu,serve")
    assert "give its folder" in error_of("show model/saved_model.pb")
    assert "--config is for a GraphDef" in error_of("show model --config in.npz")
    assert "--shape takes" in tenfold("show model --shape x=1,a", statuses=[2])
    np.savez("in.npz", x=np.zeros([5, 3]))
    assert "given as f64[5,3], but needs f32[?,3]" in error_of("run model --inputs in.npz")
    np.savez("in.npz", x=np.zeros([5, 3], "f4"), z=0)
    assert "no use for 'z'" in error_of("run model --inputs in.npz")


def test_a_fed_value_decides_a_shape():
    specs = tf.TensorSpec([None]), tf.TensorSpec([2], tf.int32)
    save(lambda x, shape: {"y": tf.reshape(x, shape)}, *specs)
    x = random([6])
    for shape in np.int32([[2, 3], [-1, 1]]):
        assert_close(run("model", x=x, shape=shape), {"y": tf.reshape(x, shape)})


def test_a_training_step_can_be_iterated():
    weight = tf.Variable([1.0, 2.0], name="weight")
    rate = tf.Variable(0.25, name="rate")

    def step(target):
        error = weight - target
        weight.assign_sub(rate * error)
        return {"error": error}

    save(step, tf.TensorSpec([2]), variables=[weight, rate])
    target, results = np.float32([5, -2]), {}
    for _ in range(3):
        results = run("model", target=target, **results)
        assert_close(results, {**step(target), "weight": weight.numpy()})
    assert_close(run("model", target=target, rate=np.float32(1))["weight"], target)


def test_variables_of_every_type():
    types = [dtype for dtype in ALL_TYPES if dtype != tf.bfloat16]
    variables = {dtype.name: tf.Variable(random([3], dtype)) for dtype in types}
    variables["empty"] = tf.Variable(tf.zeros([0, 2]))
    unread = tf.Variable("text")
    save(
        lambda: tf.nest.map_structure(tf.identity, variables),
        variables=[*variables.values(), unread],
    )
    assert_close(run("model"), {name: value.numpy() for name, value in variables.items()})


def test_shards_that_split_a_variable():
    policy = tf.train.experimental.MaxShardSizePolicy(max_shard_size=200)
    affine = save_affine(experimental_sharding_callback=policy)
    assert len(list(Path("model/variables").glob("*.data-*"))) > 2
    x = random([2, 3])
    assert_close(run("model", x=x), affine(x), ulps=4)


@pytest.mark.parametrize(("use_resource", "as_text"), [(False, False), (True, True)])
def test_version_1_with_partitioned_variables(use_resource, as_text):
    with tf.Graph().as_default(), v1.Session() as session:
        v1.set_random_seed(0)
        x = v1.placeholder(tf.float32, [None, 200])
        rows, columns = (
            v1.get_variable(
                f"part{axis}",
                shape,
                partitioner=v1.fixed_size_partitioner(3, axis),
                use_resource=use_resource,
            )
            for axis, shape in enumerate([[200, 2], [2, 9000]])
        )
        y = x @ tf.convert_to_tensor(rows) @ tf.convert_to_tensor(columns)
        y += v1.get_variable("bias", [9000], use_resource=use_resource)
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder("model")
        for_signature = v1.saved_model.predict_signature_def
        builder.add_meta_graph_and_variables(
            session, ["serve"], {"predict": for_signature({"x": x}, {"y": y})}
        )
        builder.add_meta_graph(["serve", "gpu"], {"echo": for_signature({"x": x}, {"same": x})})
        builder.save()
        value = np.eye(200, dtype="f4")[::33]
        expected = session.run(y, {x: value})
    if as_text:
        rewrite_as_text()
    assert_close(run("model", x=value), {"y": expected}, ulps=4)
    assert_close(run("model --tags gpu,serve", x=value), {"same": value})


def save_with_init_op(build, key=None, use_resource=True):
    """`build` gives a factor of y and the init op, from a variable that is saved as [2, 3]."""
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [2])
        saved = v1.Variable([2.0, 3.0], name="saved", use_resource=use_resource)

        def local(name, value):
            collections = [v1.GraphKeys.LOCAL_VARIABLES]
            return v1.Variable(value, name=name, collections=collections, use_resource=use_resource)

        factor, init_op = build(saved, local)
        signature = v1.saved_model.predict_signature_def({"x": x}, {"y": x * factor})
        session.run(saved.initializer)
        if key:
            v1.add_to_collection(key, init_op)
        builder = v1.saved_model.Builder("model")
        builder.add_meta_graph_and_variables(
            session, ["serve"], {"serving_default": signature}, main_op=None if key else init_op
        )
        builder.save()


def assert_runs_as_loaded(factor):
    x = np.float32([1, -1])
    loaded = tf.saved_model.load("model").signatures["serving_default"]
    assert run("model", x=x)["y"].tolist() == loaded(x=x)["y"].numpy().tolist() == list(x * factor)


@pytest.mark.parametrize("key", [None, "saved_model_main_op", "legacy_init_op"])
@pytest.mark.parametrize("use_resource", [False, True])
def test_the_init_op_runs_after_the_checkpoint_is_restored(key, use_resource):
    save_with_init_op(lambda v, _: (v, tf.group(v.assign_add([10.0, 20.0]))), key, use_resource)
    assert_runs_as_loaded([12, 23])
    rewrite_as_text()
    assert run("model", x=np.ones(2, "f"))["y"].tolist() == [12, 23]
    assert run("model", x=np.ones(2, "f"), saved=np.float32([5, 6]))["y"].tolist() == [5, 6]


def test_the_init_op_sets_local_variables_from_one_another():
    def build(saved, local):
        first = local("first", tf.square(saved.read_value()))
        with tf.control_dependencies([first.initializer]):
            second = local("second", first.read_value() + 1)
        return first * second, v1.local_variables_initializer()

    save_with_init_op(build)
    assert_runs_as_loaded([20, 90])


def test_the_init_op_may_assign_in_a_branch():
    def build(saved, _):
        chosen = tf.cond(saved[0] > 1, lambda: saved.assign([7.0, 8.0]), lambda: tf.zeros(2))
        return saved, tf.group(chosen)

    save_with_init_op(build)
    assert_runs_as_loaded([7, 8])


def test_the_init_op_is_not_repeated_by_a_compiled_step():
    def build(saved, _):
        return saved.assign_add([1.0, 1.0]), tf.group(saved.assign([10.0, 20.0]))

    save_with_init_op(build)
    tenfold("compile model")
    assert np.fromfile("model.weights", "f4", 2).tolist() == [10, 20]
    assert run("model", x=np.ones(2, "f"))["saved"].tolist() == [11, 21]


@pytest.mark.parametrize("use_resource", [False, True])
def test_the_init_op_may_fill_tables_that_the_signature_does_not_use(use_resource):
    def build(saved, local):
        pairs = tf.lookup.KeyValueTensorInitializer(["a", "b"], saved.read_value())
        tf.lookup.StaticHashTable(pairs, 0.0)
        local("label", "text")
        scale = local("scale", 4.0)
        return saved * scale, tf.group(v1.tables_initializer(), v1.local_variables_initializer())

    save_with_init_op(build, use_resource=use_resource)
    assert_runs_as_loaded([8, 12])


@pytest.mark.parametrize("is_needed", [False, True])
def test_an_init_op_that_cannot_run_is_refused_where_it_matters(is_needed):
    def build(saved, local):
        parsed = local("parsed", tf.strings.to_number(["4", "5"]))
        return parsed if is_needed else saved, parsed.initializer

    save_with_init_op(build)
    if is_needed:
        message = error_of("show model")
        assert "init op 'parsed/Assign'" in message and "StringToNumber" in message
    else:
        assert_runs_as_loaded([2, 3])


def test_unsupported_ops_have_their_python_line():
    line = inspect.currentframe().f_lineno + 3

    def function(x):
        return {"y": tf.strings.length(tf.as_string(x))}

    save(function, tf.TensorSpec([2]), save_debug_info=True)
    message = error_of("show model")
    assert "unsupported operations" in message
    assert f"test_files.py:{line}" in message


def test_string_inputs_are_unsupported():
    save(lambda x: {"y": tf.strings.length(x)}, tf.TensorSpec([None], tf.string))
    assert "unsupported operations" in error_of("show model")


def test_saved_model_as_text():
    affine = save_affine()
    rewrite_as_text()
    x = random([2, 3])
    assert_close(run("model", x=x), affine(x), ulps=4)


def test_damaged_files():
    save_affine()
    show = "show model --batch-size 1"
    data, index = (next(Path("model/variables").glob(f"*.{end}")) for end in ["data-*", "index"])
    for path in [data, index]:
        whole = path.read_bytes()
        path.write_bytes(whole[:20] + bytes([whole[20] ^ 1]) + whole[21:])
        assert "wrong checksum" in error_of(show)
        path.write_bytes(whole[:100])
        assert "cut short" in error_of(show)
        path.write_bytes(whole)

    rng = np.random.default_rng(0)
    for path in [index, Path("model/saved_model.pb")]:
        whole = path.read_bytes()
        for position in rng.integers(len(whole), size=60):
            path.write_bytes(whole[:position] + rng.bytes(1) + whole[position + 1 :])
            assert "internal" not in tenfold(show, statuses=[0, 1])
        path.write_bytes(whole)

    shutil.rmtree("model/variables")
    assert "variables.index: error: cannot read" in error_of(show)


def test_saved_model_text_from_windows_in_a_folder_with_accents():
    affine = save_affine()
    rewrite_as_text()
    text = Path("model/saved_model.pbtxt")
    text.write_bytes(text.read_text().rstrip().replace("\n", "\r\n").encode("utf-8-sig"))
    os.rename("model", "mon modèle")
    x = random([2, 3])
    assert_close(run("'mon modèle'", x=x), affine(x), ulps=4)


def test_file_names_in_a_saved_model_are_never_opened():
    affine = save_affine()
    os.mkfifo("outside")  # Opening it would wait for ever.
    path = Path("model/saved_model.pb")
    message = saved_model_pb2.SavedModel.FromString(path.read_bytes())
    (meta_graph,) = message.meta_graphs
    meta_graph.asset_file_def.add(filename="../../outside")
    for node in meta_graph.graph_def.node:
        if node.name == "saver_filename":
            node.op = "Const"
            node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto("outside"))
    path.write_bytes(message.SerializeToString())
    x = random([2, 3])
    assert_close(run("model", x=x), affine(x), ulps=4)
