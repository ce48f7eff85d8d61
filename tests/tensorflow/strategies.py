"""Strategies over four logical CPUs. test_collectives.py runs this file in a new process."""

import os
from unittest import mock

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers
from summaries import recorded_steps, write_summaries

from harness import assert_close, random, whole
from tenfold import _native
from tenfold.tensorflow import Strategy, accelerate, function

os.environ["TENFOLD_DEVICES"] = "4"
PAIRS = Strategy(logical_devices_per_replica=2)
MIRRORED = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])

replica = tf.distribute.get_replica_context
Aggregation = tf.VariableAggregation
ON_READ = tf.VariableSynchronization.ON_READ


# Each of these ways makes a function that runs a step on all replicas.
def plainly(run, step):
    return tf.function(lambda *x: run(step, x))


def compiled_step(run, step):
    compiled = function(step)
    return lambda *x: run(compiled, x)


def in_a_graph(run, step):
    return plainly(run, function(step))


def compiled_run(run, step):
    return function(compiled_step(run, step))


@pytest.fixture(params=[compiled_step, in_a_graph, compiled_run])
def way(request):
    return request.param


def spread(strategy, rows):
    return strategy.experimental_distribute_values_from_function(
        lambda context: tf.identity(rows[context.replica_id_in_sync_group])
    )


def local(values):
    return [tf.convert_to_tensor(x) for x in MIRRORED.experimental_local_results(values)]


def cpu_of(x):
    return tf.DeviceSpec.from_string(x.device).device_index


def test_each_replica_has_its_own_variables(way):
    def outcome(way):
        with MIRRORED.scope():
            scale = tf.Variable(2.0)
            total = tf.Variable(0.0, synchronization=ON_READ, aggregation=Aggregation.SUM)

        def step(x):
            total.assign_add(tf.reduce_sum(x))
            return scale * x + tf.cast(replica().replica_id_in_sync_group, tf.float32)

        run = way(MIRRORED.run, step)
        results = [run(spread(MIRRORED, whole([2, 3], seed=seed))) for seed in range(2)]
        reduced = MIRRORED.reduce("MEAN", results[1], axis=0)
        return local(results[0]), reduced, local(total), total.read_value()

    assert_close(outcome(way), outcome(plainly))


def test_replicas_communicate(way):
    def outcome(way):
        with MIRRORED.scope():
            kinds = [Aggregation.SUM, Aggregation.MEAN, Aggregation.ONLY_FIRST_REPLICA]
            variables = [tf.Variable(1.0, aggregation=kind) for kind in kinds]

        def merged(strategy, x):
            return strategy.reduce("SUM", x, axis=0) + variables[0]

        def step(x):
            for variable in variables:
                variable.assign_add(x[0])
            with tf.GradientTape() as tape:
                tape.watch(x)
                loss = replica().all_reduce("SUM", x * x) * x
            return (
                tape.gradient(loss, x),
                replica().all_reduce("MEAN", {"x": x, "n": tf.size(x, tf.int64)}),
                replica().all_gather(x[None], axis=1),
                replica().merge_call(merged, (x,)),
            )

        results = way(MIRRORED.run, step)(spread(MIRRORED, [[1.0, 2.0], [5.0, -3.0]]))
        read = tf.function(lambda: [local(variable) for variable in variables])
        return MIRRORED.experimental_local_results(results), read()

    assert_close(outcome(way), outcome(plainly))


def test_replicas_scatter_into_a_variable(way):
    def outcome(way):
        with MIRRORED.scope():
            kinds = [Aggregation.SUM, Aggregation.MEAN, Aggregation.ONLY_FIRST_REPLICA]
            tables = [tf.Variable(whole([4, 2]), aggregation=kind) for kind in kinds]

        def step(rows):
            for table in tables:
                with tf.GradientTape() as tape:
                    loss = tf.gather(table, rows) ** 2
                table.scatter_sub(tape.gradient(loss, table))
            tables[2].scatter_update(tf.IndexedSlices(tf.ones([2, 2]), 3 - rows))

        way(MIRRORED.run, step)(spread(MIRRORED, [[0, 1], [1, 3]]))
        return tf.function(lambda: [local(table) for table in tables])()

    assert_close(outcome(way), outcome(plainly))


def test_an_all_reduce_is_a_collective_also_in_a_loop():
    strategy = tf.distribute.MirroredStrategy([f"CPU:{i}" for i in range(4)])

    @function
    def step(x):
        for _ in tf.range(3):
            x = replica().all_reduce("SUM", x)
        return x

    rows = whole([4, 3], tf.complex64)
    for result in strategy.run(step, (spread(strategy, rows),)).values:
        assert_close(result, 16 * tf.reduce_sum(rows, 0))
    texts = strategy.run(lambda: step.experimental_get_compiler_ir(rows[0])())
    assert "replica_groups={{0,1,2,3}}" in texts.values[0]


def test_groups_of_replicas():
    strategy = tf.distribute.MirroredStrategy([f"CPU:{i}" for i in range(4)])

    @function
    def step(x):
        size, key = tf.raw_ops.CollectiveAssignGroupV2(
            group_assignment=[[0, 3], [1, 2]],
            device_index=replica().replica_id_in_sync_group,
            base_key=1,
        )
        group = {"group_size": size, "group_key": key, "instance_key": 1, "ordering_token": []}
        return tf.raw_ops.CollectiveReduceV2(input=x, merge_op="Add", final_op="Id", **group)

    results = strategy.run(step, (spread(strategy, [1, 20, 300, 4000]),))
    assert_close(results.values, (4001, 320, 320, 4001))


def test_equal_replicas_are_compiled_once(monkeypatch):
    compiled = mock.Mock(wraps=_native.compile_program)
    monkeypatch.setattr(_native, "compile_program", compiled)
    with MIRRORED.scope():
        w = tf.Variable(2.0)
    step = function(lambda x: replica().all_reduce("SUM", w * x))
    assert_close(local(MIRRORED.run(step, (spread(MIRRORED, [1.0, 2.0]),))), [6.0, 6.0])
    assert compiled.call_count == 1


def test_a_later_read_sees_the_step():
    with MIRRORED.scope():
        total = tf.Variable(0.0, aggregation=Aggregation.SUM)
    step = function(lambda x: total.assign_add(x))

    @tf.function
    def twice():
        for _ in tf.range(2):
            MIRRORED.run(step, (tf.constant(1.0),))
        return local(total)

    assert_close(twice(), [4.0, 4.0])


def test_a_tape_around_the_call():
    with MIRRORED.scope():
        w = tf.Variable(3.0)

    def gradient(call, x):
        with tf.GradientTape() as tape:
            y = call(x)
        return tape.gradient(y, w)

    def body(x):
        return replica().all_reduce("SUM", w * x) * w

    x = spread(MIRRORED, [1.0, 4.0])
    compiled = function(body)
    actual = MIRRORED.run(lambda x: gradient(compiled, x), (x,))
    assert_close(local(actual), local(MIRRORED.run(lambda x: gradient(body, x), (x,))))


def small_model():
    keras.utils.set_random_seed(0)
    first = [keras.Input([3], dtype="int32"), layers.Embedding(8, 4), layers.Flatten()]
    return keras.Sequential([*first, layers.BatchNormalization(), layers.Dense(2)])


def test_optimiser_steps_on_uneven_batches(way):
    x, y = random((7, 3), tf.int32, 0, 8), random((7, 2))

    def train(way):
        with MIRRORED.scope():
            model, optimizer = small_model(), keras.optimizers.SGD(momentum=0.9)

        def step(x, y):
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(tf.square(model(x, training=True) - y)) / 7
            optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
            return loss

        run = way(MIRRORED.run, step)
        batch = [spread(MIRRORED, [rows[:4], rows[4:]]) for rows in (x, y)]
        losses = [MIRRORED.reduce("SUM", run(*batch), axis=None) for _ in range(3)]
        return losses, [local(v.value) for v in [*model.weights, optimizer.iterations]]

    assert_close(train(way), train(plainly), ulps=64)


def test_variables_made_by_the_first_call_start_equal(way):
    layer = layers.Dense(3)
    results = way(MIRRORED.run, lambda x: layer(x))(tf.eye(2))
    assert_close(local(results), [layer.kernel.value.values[0]] * 2)
    assert np.all(layer.kernel.numpy() != 0)


def test_variables_as_arguments():
    with MIRRORED.scope():
        variables = [tf.Variable(1.0), tf.Variable(2.0)]
    double = function(lambda variable: 2 * variable)
    results = [local(MIRRORED.run(double, (variable,))) for variable in variables]
    assert_close(results, [[2.0, 2.0], [4.0, 4.0]])


def test_keras_fits():
    x, y = random((12, 3), tf.int32, 0, 8), random((12, 2))

    def train(strategy, prepare):
        with strategy.scope():
            model = prepare(small_model())
            model.compile(keras.optimizers.SGD(momentum=0.9), "mse")
        history = model.fit(x, y, batch_size=4, shuffle=False, verbose=0).history
        return history, model.predict(x, verbose=0), model.get_weights()

    expected = train(MIRRORED, lambda model: model)
    assert_close(train(MIRRORED, accelerate), expected, ulps=64)
    assert_close(train(PAIRS, lambda model: model), expected, ulps=64)


@pytest.mark.parametrize("strategy", [MIRRORED, PAIRS], ids=["mirrored", "split"])
def test_summaries_are_written_once(way, strategy, tmp_path):
    def step(x, number):
        if strategy is PAIRS:
            x = strategy.experimental_split_to_logical_devices(x, [2])
        write_summaries(replica().all_reduce("SUM", x), number)

    run = way(strategy.run, step)
    writer = tf.summary.create_file_writer(str(tmp_path))
    with writer.as_default():
        for number in range(3):
            run(spread(strategy, random((2, 4))), tf.constant(number, tf.int64))
    writer.flush()
    assert recorded_steps(tmp_path) == [[0, 1, 2]] * 3


def test_preprocessing_layers(way):
    with MIRRORED.scope():
        lookup = layers.StringLookup(vocabulary=["a", "b", "c"])
        text = layers.TextVectorization(vocabulary=["a", "b", "c"], output_sequence_length=3)
        embedding = layers.Embedding(8, 2)
        embedding.build()

    def step(words):
        ids = tf.concat([lookup(words), text(words), layers.Hashing(8)(words)], 1)
        counts = layers.CategoryEncoding(8, "count")(ids)
        return replica().all_reduce("SUM", counts), embedding(ids)

    words = spread(MIRRORED, [[["a"], ["B c!"]], [["zebra"], ["c"]]])
    results = [w(MIRRORED.run, step)(words) for w in (way, plainly)]
    assert_close(*map(MIRRORED.experimental_local_results, results))


def test_a_failure_on_one_replica_changes_no_variable():
    with MIRRORED.scope():
        total = tf.Variable(0.0, aggregation=Aggregation.SUM)
    step = function(lambda text: total.assign_add(tf.strings.to_number(tf.as_string(1) + text)))
    checked = function(lambda i: total.assign_add(tf.gather([1.0, 2.0], i)))
    parsed = function(lambda i: step(tf.gather(["0", "x"], i)))
    with pytest.raises(tf.errors.InvalidArgumentError, match="GatherV2"):
        MIRRORED.run(checked, (spread(MIRRORED, [0, 2]),))
    with pytest.raises(tf.errors.InvalidArgumentError, match="could not correctly convert"):
        MIRRORED.run(parsed, (spread(MIRRORED, [0, 1]),))
    assert_close(local(total), [0.0, 0.0])


def test_replicas_that_disagree():
    step = function(lambda x: replica().all_reduce("SUM", x))
    with pytest.raises(tf.errors.InvalidArgumentError, match="do not agree"):
        MIRRORED.run(step, (spread(MIRRORED, [[1.0], [1.0, 2.0]]),))


def test_a_variable_from_outside_the_scope():
    count = tf.Variable(0.0)
    MIRRORED.run(function(lambda: count.assign_add(1.0)))
    assert count.numpy() == 2
    with pytest.raises(tf.errors.InvalidArgumentError, match="a variable that another uses"):
        MIRRORED.run(function(lambda: count.assign_add(replica().all_reduce("SUM", count))))


class Stages(tf.Module):
    def __init__(self, strategy, first, second):
        self.traced_on = []
        with strategy.scope():
            self.first = tf.Variable(first)
            with strategy.extended.experimental_logical_device(1):
                self.second = tf.Variable(second)

    def __call__(self, x):
        with replica().experimental_logical_device(0):
            y = x @ self.first
        with replica().experimental_logical_device(1):
            z = y @ self.second
        self.traced_on.append((cpu_of(y), cpu_of(z)))
        return z


def test_logical_devices_place_variables_and_ops(way):
    x, first, second = whole([2, 3, 4]), whole([4, 6]), whole([6, 2])
    model = Stages(PAIRS, first, second)
    assert PAIRS.num_replicas_in_sync == 2
    assert [cpu_of(v) for v in model.first.values + model.second.values] == [0, 2, 1, 3]
    results = way(PAIRS.run, model)(spread(PAIRS, x))
    assert sorted(set(model.traced_on)) == [(0, 1), (2, 3)]
    if way is not in_a_graph:  # TensorFlow returns its own results on the first device.
        assert [cpu_of(z) for z in results.values] == [1, 3]
    assert_close(tf.stack(results.values), x @ first @ second)


@pytest.mark.parametrize("wrap", [tf.function, lambda fn: fn], ids=["traced", "eager"])
def test_a_tensor_is_assigned_to_a_device(wrap):
    step = wrap(lambda x: PAIRS.experimental_assign_to_logical_device(x + 1, 1))
    results = PAIRS.run(step, (spread(PAIRS, [1, 2]),)).values
    assert [(cpu_of(x), x.numpy()) for x in results] == [(1, 2), (3, 3)]


def split_step(strategy, model, rate=0.125):
    def step(x):
        with tf.GradientTape() as tape:
            first = strategy.experimental_split_to_logical_devices(model.first, [1, 2])
            second = strategy.experimental_split_to_logical_devices(model.second, [2, 1])
            y = strategy.experimental_replicate_to_logical_devices(tf.nn.relu(x @ first) @ second)
            loss = tf.reduce_sum(y * y)
        variables = [model.first, model.second]
        gradients = replica().all_reduce("SUM", tape.gradient(loss, variables))
        for variable, gradient in zip(variables, gradients):
            variable.assign_sub(rate * gradient)
        return loss

    return step


def test_split_training_gives_the_results_of_one_device(way):
    x, first, second = whole([2, 3, 4]), whole([4, 6]), whole([6, 2])
    with tf.GradientTape() as tape:
        tape.watch([first, second])
        loss = tf.reduce_sum(tf.square(tf.nn.relu(x @ first) @ second))
    gradients = tape.gradient(loss, [first, second])

    model = Stages(PAIRS, first, second)
    losses = way(PAIRS.run, split_step(PAIRS, model))(spread(PAIRS, x))
    assert_close(PAIRS.reduce("SUM", losses, axis=None), loss)
    assert_close(local(model.first), [first - 0.125 * gradients[0]] * 2)
    assert_close(local(model.second), [second - 0.125 * gradients[1]] * 2)


def test_a_replicas_devices_draw_the_same_numbers():
    @function
    def step():
        noise = PAIRS.experimental_replicate_to_logical_devices(tf.random.uniform([8]))
        return noise, 2 * PAIRS.experimental_split_to_logical_devices(noise, [2])

    noise, doubled = PAIRS.run(step)
    assert_close(doubled.values, tuple(2 * x for x in noise.values))
    assert not np.array_equal(*noise.values)


def test_each_device_multiplies_its_part():
    @function
    def product(x, w):
        return PAIRS.experimental_split_to_logical_devices(x, [2, 1]) @ w

    ir = product.experimental_get_compiler_ir(whole([64, 48]), whole([48, 40]))
    products = [line for line in ir("optimized_hlo").splitlines() if " dot(" in line]
    assert products and all("f32[32,40]" in line for line in products)


def test_checkpoints_hold_whole_variables(tmp_path):
    x, first, second = whole([2, 3, 4]), whole([4, 6]), whole([6, 2])
    model = Stages(PAIRS, first, second)
    step = tf.function(split_step(PAIRS, model))
    PAIRS.run(step, (spread(PAIRS, x),))
    saved = [model.first.numpy(), model.second.numpy()]
    path = tf.train.Checkpoint(model=model).save(tmp_path / "checkpoint")
    next_losses = PAIRS.run(step, (spread(PAIRS, x),))

    tf.train.Checkpoint(model=model).restore(path).assert_consumed()
    assert_close([local(model.first), local(model.second)], [[value] * 2 for value in saved])
    assert_close(PAIRS.run(step, (spread(PAIRS, x),)).values, next_losses.values)

    plain = tf.train.Checkpoint(first=tf.Variable(0 * first), second=tf.Variable(0 * second))
    wider = Stages(Strategy(logical_devices_per_replica=4), 0 * first, 0 * second)
    for other in (plain, wider):
        tf.train.Checkpoint(model=other).restore(path).assert_existing_objects_matched()
        assert_close([other.first, other.second], saved)
    assert cpu_of(wider.second) == 1 and not np.array_equal(saved[0], first)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Strategy(logical_devices_per_replica=3), "there are 4 devices"),
        (lambda: Strategy(logical_devices_per_replica=0), "at least 1"),
        (lambda: Strategy(["CPU:0", "CPU:9"]), "different ones among"),
        (lambda: PAIRS.experimental_assign_to_logical_device(1.0, 2), "not in range"),
        (lambda: PAIRS.experimental_split_to_logical_devices([1, 2], [1, 2]), "each axis"),
        (lambda: PAIRS.experimental_split_to_logical_devices([1, 2], [1]), "its product"),
        (lambda: PAIRS.experimental_split_to_logical_devices([1, 2, 3], [2]), "divisible"),
    ],
)
def test_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()
