"""Graphs of TensorFlow 1, through the command: Switch and Merge, frames, reference variables."""

import os
import subprocess

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.ops import control_flow_util

from harness import assert_close, note_ops, random

v1 = tf.compat.v1
raw = tf.raw_ops


@pytest.fixture(autouse=True)
def graph(monkeypatch):
    monkeypatch.setattr(control_flow_util, "ENABLE_CONTROL_FLOW_V2", False)
    with tf.Graph().as_default() as graph:
        yield graph


def shape_text(shape):
    return "shape {" + "".join(f" dim {{ size: {size} }}" for size in shape) + " }"


def config_text(feeds, fetches, variables):
    def endpoint(x):
        return f'id {{ node_name: "{x.op.name}" output_index: {x.value_index} }}'

    lines = [f"feed {{ {endpoint(x)} {shape_text(np.shape(feeds[x]))} }}" for x in feeds]
    lines += [f"fetch {{ {endpoint(x)} }}" for x in fetches]
    for v in variables:
        kind = f"type: {v.dtype.base_dtype.as_datatype_enum}"
        lines.append(f'variable {{ node_name: "{v.op.name}" {shape_text(v.shape)} {kind} }}')
    return "\n".join(lines)


@pytest.fixture
def check(graph, tmp_path):
    """Compares the fetches, and then the variables, all of which must change."""

    def compare(feeds, fetches, variables=(), ulps=0):
        with v1.Session() as session:
            session.run(v1.variables_initializer(variables))
            arguments = [*feeds.values(), *session.run(list(variables))]
            expected = [*session.run(fetches, feeds), *session.run(list(variables))]
        (tmp_path / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
        (tmp_path / "config.pbtxt").write_text(config_text(feeds, fetches, variables))
        np.savez(tmp_path / "in.npz", *arguments)
        files = ["graph.pb", "--config", "config.pbtxt", "--inputs", "in.npz", "--outputs", "o.npz"]
        subprocess.run([os.environ["TENFOLD_CLI"], "run", *files], cwd=tmp_path, check=True)
        with np.load(tmp_path / "o.npz") as results, tf.init_scope(), eager():
            assert_close([results[name] for name in results.files], expected, ulps)
        note_ops(graph.as_graph_def())

    return compare


def eager():
    return tf.__internal__.eager_context.eager_mode()


def fed(*values):
    feeds = {v1.placeholder(value.dtype, value.shape): value for value in map(np.asarray, values)}
    return feeds, *feeds


def numbers(*shape):
    with eager():
        return random(shape, tf.float64, -1, 1).numpy()


@pytest.mark.parametrize("outer", [False, True])
@pytest.mark.parametrize("inner", [False, True])
def test_nested_conditionals(check, outer, inner):
    feeds, x, p, q = fed(numbers(3), outer, inner)
    y = v1.cond(p, lambda: v1.cond(q, lambda: x * x, lambda: -x), lambda: tf.ones(3, x.dtype))
    chosen = raw.Merge(inputs=raw.Switch(data=x, pred=q))
    check(feeds, [y, *tf.gradients(y, x), *chosen], ulps=2)


def test_branch_that_a_frozen_graph_never_takes(check):
    feeds, x = fed(numbers(3))
    is_training = v1.placeholder_with_default(False, [])
    check(feeds, [v1.cond(is_training, lambda: tf.unique(x).y, lambda: x * 2)])


@pytest.mark.parametrize("index", [1, 9])
def test_checks_count_only_in_the_branch_that_is_taken(check, index):
    feeds, x, i = fed(numbers(3), np.int32(index))
    check(feeds, [v1.cond(i < 3, lambda: tf.gather(x, i), lambda: x[0])])


def test_nested_loops_with_a_conditional(check):
    feeds, x, count = fed(numbers(3), np.int32(4))

    def inner(j, y):
        return j + 1, v1.cond(j % 2 > 0, lambda: y * x, lambda: y + 1)

    def outer(i, y):
        return i + 1, v1.while_loop(lambda j, _: j <= i, inner, [0, y])[1]

    check(feeds, v1.while_loop(lambda i, _: i < count, outer, [0, x]), ulps=4)


@pytest.mark.parametrize("wanted", [False, True])
def test_endless_loop_in_a_branch_that_is_not_taken(check, wanted):
    feeds, step, p = fed(np.int32(wanted), wanted)
    counted = v1.cond(
        p, lambda: v1.while_loop(lambda i: i < 5, lambda i: i + step, [0]), lambda: -1
    )
    check(feeds, [counted])


def test_recurrence_and_its_gradient(check):
    feeds, xs, w = fed(numbers(5, 2, 3), numbers(3, 3))
    states = tf.scan(lambda h, x: tf.tanh(h @ w + x), xs, tf.zeros([2, 3], xs.dtype))
    check(feeds, [states, *tf.gradients(tf.reduce_sum(states * states), [xs, w])], ulps=64)


def test_tensor_arrays(check):
    feeds, x = fed(numbers(4, 2))
    halves = tf.TensorArray(x.dtype, size=2, clear_after_read=False).split(x, [2, 2])
    grown = tf.TensorArray(x.dtype, size=1, dynamic_size=True, element_shape=[2])
    _, grown = v1.while_loop(lambda i, _: i < 3, lambda i, a: (i + 1, a.write(i, x[i])), [0, grown])
    y = halves.concat() * tf.tile(halves.read(1), [2, 1])
    size = grown.size()
    rows = grown.stack()
    stack = raw.StackV2(max_size=2, elem_type=x.dtype)
    with tf.control_dependencies([rows, size, stack]):
        closed = [grown.close(), raw.StackCloseV2(handle=stack)]
    with tf.control_dependencies(closed):
        rows = tf.identity(rows)
    check(feeds, [y, *tf.gradients(y, x), rows, size], ulps=4)


@pytest.mark.parametrize("use_resource", [False, True])
@pytest.mark.parametrize("wanted", [False, True])
def test_variables(check, use_resource, wanted):
    feeds, x, p = fed(numbers(3), wanted)
    v = v1.Variable(numbers(3), use_resource=use_resource)
    count = v1.Variable(0, use_resource=use_resource)
    with tf.control_dependencies([v1.assign_sub(v, x * 2), v1.assign(count, 10)]):
        y = v1.cond(p, lambda: tf.identity(v1.assign_add(v, x)), lambda: x)

    def step(i):
        with tf.control_dependencies([v1.assign_add(count, i)]):
            return i + 1

    with tf.control_dependencies([y]):
        trips = v1.while_loop(lambda i: i < 4, step, [tf.constant(0)])
    check(feeds, [y, trips, v1.is_variable_initialized(v)], [v, count], ulps=1)


def test_references(check):
    feeds, p = fed(True)
    v = v1.Variable([1.0, 2.0], use_resource=False)
    _, live = raw.RefSwitch(data=raw.RefIdentity(input=v), pred=p)
    check(feeds, [tf.identity(v1.assign_add(live, [3.0, 4.0]))], [v])


def test_merged_references(check):
    feeds, p = fed(False)
    v = v1.Variable([1.0, 2.0], use_resource=False)
    merged = raw.RefMerge(inputs=raw.RefSwitch(data=v, pred=p))
    with tf.control_dependencies([before := merged.output * 2]):
        after = tf.identity(v1.assign_add(v, before))
    check(feeds, [before, merged.value_index, after], [v])


def test_oldest_kind_of_variable(check):
    feeds, x = fed(numbers(3))
    v = raw.Variable(shape=[3], dtype=x.dtype)
    v.initializer = raw.Assign(ref=v, value=numbers(3) + 1).op
    check(feeds, [tf.identity(raw.AssignAdd(ref=v, value=x))], [v])


def test_control_trigger_runs_after_a_dead_node(check):
    feeds, x, p = fed(numbers(3), True)
    with tf.control_dependencies([tf.identity(raw.Switch(data=x, pred=p).output_false)]):
        trigger = raw.ControlTrigger()
    with tf.control_dependencies([trigger]):
        y = x * 2
    check(feeds, [y])


def test_indexed_updates_of_reference_variables(check):
    feeds, rows, updates = fed([2, 0, 2], numbers(3, 2))
    names = ["Update", "Add", "Sub", "Mul", "Div", "Min", "Max"]
    names += ["NdUpdate", "NdAdd", "NdSub", "NdMin", "NdMax"]
    variables = [v1.Variable(numbers(4, 2), use_resource=False) for _ in range(len(names) + 1)]
    results = [variables[-1][:0:-1].assign(updates)]
    for name, variable in zip(names, variables):
        indices = rows[:, None] if name.startswith("Nd") else rows
        scatter = getattr(raw, f"Scatter{name}")
        results.append(scatter(ref=variable, indices=indices, updates=updates))
    check(feeds, results, variables)
