"""Calls, branches, loops, lists and variables."""

import inspect

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework.function import Defun

import tenfold.tensorflow
from harness import assert_close, assert_rejected, compare, compare_types, note_ops, random

raw = tf.raw_ops


def compiled(function):
    return tenfold.tensorflow.function(function, soft_placement=False)


def with_gradient(function):
    def both(x, *rest):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x, *rest)
            loss = tf.reduce_sum(y * y)
        return y, tf.convert_to_tensor(tape.gradient(loss, x))

    return both


def test_ops_that_pass_tensors_on():
    def passed_on(x):
        return [
            *tf.identity_n([x, x[0]]),
            tf.stop_gradient(x),
            raw.PreventGradient(input=x),
            raw.Snapshot(input=x),
            raw.GuaranteeConst(input=x),
            raw.DebugGradientIdentity(input=x),
            raw.PlaceholderWithDefault(input=x, shape=None),
            tf.ensure_shape(x, [None, 3]),
        ]

    compare_types(passed_on, lambda dtype: [random([2, 3], dtype)])
    compare(lambda x: raw.DeepCopy(x=x), random([2]))


def test_constants_of_every_type():
    def constants(x):
        return tf.constant(np.ones([3, 50]), x.dtype), tf.constant(random([2, 2], x.dtype).numpy())

    def eager_constants(x):
        with tf.init_scope():
            values = [value.numpy() for value in constants(x)]
        return [tf.constant(value) for value in values]

    compare_types(eager_constants, lambda dtype: [random([], dtype)])


def test_shapes_are_followed_through_calls_and_loops():
    @tf.function
    def as_rows(x, sizes):
        return tf.reshape(x, tf.stack([sizes[1], -1]))

    def run(x):
        sizes = tf.shape(x) * tf.constant(1)
        total = tf.zeros([3, 2])
        for _ in tf.range(3):
            total += tf.ensure_shape(as_rows(x, sizes), [3, 2])
        return total

    compare(run, random([2, 3]))


def test_outputs_of_a_function_that_is_an_op():
    @Defun(tf.float32)
    def both(x):
        return x + 1, x * 3

    @Defun(tf.float32)
    def difference(x):
        first, second = both(x)
        return second - first

    compare(lambda x: difference(x), tf.constant([2.0, -5.0]))


def test_calls_that_change_a_variable_keep_their_order():
    total = tf.Variable(0)

    @tf.function
    def append(digit):
        return total.assign(total * 10 + digit)

    def run(digit):
        total.assign(1)
        append(digit)
        return append(digit + 1)

    assert compare(run, tf.constant(4)) == 145


def test_ctc_loss_and_its_gradient():
    def loss(logits, labels):
        return tf.nn.ctc_loss(labels, logits, [2, 1], [4, 3], False, blank_index=0)

    compare(with_gradient(loss), random([2, 4, 3]), tf.constant([[1, 2], [2, 0]]), ulps=64)


@pytest.mark.parametrize("index", [-1, 0, 1, 2, 7])
def test_branches(index):
    def run(x, index):
        chosen = tf.switch_case(index, [lambda: x + 1, lambda: x * 2, lambda: -x])
        return tf.cond(index > 0, lambda: (chosen, index), lambda: (x, index * 2))

    compare(run, random([5]), tf.constant(index))


@pytest.mark.parametrize("flag", [False, True])
def test_gradient_of_nested_branches(flag):
    def run(x, flag):
        def inner():
            return tf.cond(x[0] > 0, lambda: tf.sin(x) * x, lambda: tf.exp(x) * tf.reduce_sum(x))

        return tf.cond(flag, inner, lambda: tf.tanh(x) * x)

    compare(with_gradient(run), random([5]), tf.constant(flag), ulps=8)


@pytest.mark.parametrize("flag", [False, True])
def test_gradient_of_unlike_loops_in_branches(flag):
    def run(x, flag):
        def squashed(y):
            return tf.while_loop(
                lambda y: True, lambda y: [tf.tanh(y) * y], [y], maximum_iterations=3
            )

        return tf.cond(flag, lambda: squashed(x)[0], lambda: x * squashed(x[0])[0])

    compare(with_gradient(run), random([5]), tf.constant(flag), ulps=16)


def test_loop_whose_trips_depend_on_data():
    def collatz(n):
        steps = 0
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps += 1
        return steps

    assert compare(collatz, tf.constant(27)) == 111


def nested_loops(x):
    for i in tf.range(3):
        for _ in tf.range(i + 1):
            x = tf.tanh(x) * 1.5
    return x


def branch_in_loop(x):
    for i in tf.range(5):
        x = tf.sin(x) * x if i % 2 == 0 else tf.cos(x)
    return x


def until_small(x):
    while tf.reduce_sum(x * x) > 0.01:
        x = tf.sin(x) * 0.5
    return x


def scanned(x):
    return tf.scan(lambda total, row: tf.tanh(total + row), x)


def mapped(x):
    return tf.map_fn(lambda row: tf.foldr(lambda a, b: a * b + 1, row), x)


def grown(x):
    rows = tf.TensorArray(x.dtype, size=2, dynamic_size=True)
    for i in tf.range(4):
        rows = rows.write(i, x[i] * x[0])
    return rows.stack()


@pytest.mark.parametrize(
    "loop", [nested_loops, branch_in_loop, until_small, scanned, mapped, grown]
)
def test_loop_and_its_gradient(loop):
    compare(with_gradient(tf.autograph.to_graph(loop)), random([4, 3], tf.float64, -1, 1), ulps=64)


def test_list_grows_with_a_fed_count():
    def squares(count):
        values = tf.TensorArray(tf.int32, size=0, dynamic_size=True)
        for i in tf.range(count):
            values = values.write(values.size(), i * i)
        return values.stack()

    function = compiled(squares)
    for count in (3, 6, 3):
        assert function(tf.constant(count)).numpy().tolist() == [i * i for i in range(count)]


def test_whole_lists():
    def run(x, order):
        array = tf.TensorArray(x.dtype, size=4).unstack(x)
        sparse = tf.TensorArray(x.dtype, size=6, element_shape=[2]).scatter(order, x)
        halves = tf.TensorArray(x.dtype, size=2).split(x, [2, 2])
        parts = [array.gather(order), array.concat(), sparse.stack(), halves.read(1)]
        return tf.concat([tf.reshape(part, [-1]) for part in parts], 0)

    arguments = random([4, 2], tf.float64), tf.constant([3, 0, 2, 1])
    compare(with_gradient(run), *arguments, ulps=4)


def test_raw_lists():
    def run(x):
        kind = {"element_dtype": x.dtype}
        items = raw.TensorListScatter(tensor=x, indices=[2, 0], element_shape=[3])
        more = raw.TensorListScatterV2(tensor=x, indices=[1, 3], element_shape=-1, num_elements=5)
        items = raw.TensorListPushBack(input_handle=items, tensor=x[0])
        rest, last = raw.TensorListPopBack(input_handle=more, element_shape=[3], **kind)
        longer = raw.TensorListResize(input_handle=items, size=6)
        return (
            last,
            raw.TensorListLength(input_handle=rest),
            raw.TensorListElementShape(input_handle=items, shape_type=tf.int64),
            raw.TensorListStack(input_handle=longer, element_shape=[3], **kind),
            raw.TensorListConcat(input_handle=rest, element_shape=[3], **kind),
        )

    types = [tf.float16, tf.float32, tf.int32, tf.complex64, tf.bool]
    compare_types(run, lambda dtype: [random([2, 3], dtype)], types)


def test_optionals():
    def run(x, flag):
        maybe = tf.cond(flag, lambda: raw.OptionalFromValue(components=[x]), raw.OptionalNone)
        return raw.OptionalHasValue(optional=maybe)

    for flag in (False, True):
        compare(run, random([2]), tf.constant(flag))


def test_branch_with_a_result_that_is_never_read():
    def run(x, flag):
        return tf.cond(flag, lambda: x * 2, lambda: raw.FakeParam(dtype=x.dtype, shape=x.shape))

    compare(run, random([2]), tf.constant(True))


def test_variables_in_loops_and_branches():
    def make():
        count, total, unused = tf.Variable(0), tf.Variable([1.0, 2.0]), tf.Variable(5.0)

        def run(x):
            before = total.read_value()
            for i in tf.range(4):
                count.assign_add(i)
                if count > 2:
                    total.assign_sub(x * unused)
                else:
                    total.assign(total * x)
            count.assign_add(tf.switch_case(count % 2, [lambda: count + 0, lambda: count * 3]))
            known = raw.VarIsInitializedOp(resource=total.handle)
            raw.DisableCopyOnRead(resource=unused.handle)
            return before, total + 0, count + 0, known, raw.VariableShape(input=total.handle)

        return run

    ours, theirs, x = compiled(make()), tf.function(make()), tf.constant([0.5, -3.0])
    for _ in range(2):
        assert_close(ours(x), theirs(x))
    note_ops(theirs.get_concrete_function(x).graph.as_graph_def())


def test_assertion():
    def run(x):
        tf.debugging.assert_positive(x, message="needs positive numbers")
        return x * 2

    compare(run, tf.constant([1.0, 2.0]))
    assert_rejected(run, tf.constant([1.0, -2.0]), match="needs positive numbers")


@pytest.mark.parametrize("index", [-1, 2])
def test_list_index_out_of_range(index):
    def read(x, index):
        return tf.TensorArray(x.dtype, size=2).unstack(x).read(index)

    def write(x, index):
        return tf.TensorArray(x.dtype, size=2).write(index, x).read(0)

    for function in (read, write):
        assert_rejected(
            tf.function(function), random([2]), tf.constant(index), match="out of range"
        )


def test_list_that_outgrows_its_room():
    def run(x):
        seen = tf.TensorArray(x.dtype, size=0, dynamic_size=True)
        while x[0] > 0:
            seen = seen.write(seen.size(), x)
            x -= 1
        return seen.read(seen.size() - 1)

    compare(run, tf.fill([100], 20.0))
    with pytest.raises(tf.errors.InvalidArgumentError, match="outgrows its room"):
        compiled(run)(tf.fill([100], 5000.0))


def test_list_that_was_never_written():
    line = inspect.currentframe().f_lineno + 4

    def run():
        array = tf.TensorArray(tf.float32, size=0, dynamic_size=True)
        return array.concat()

    with pytest.raises(tf.errors.InvalidArgumentError, match=rf"(?s)py:{line}\b.*not initialized"):
        compiled(run)()


def test_every_unsupported_op_is_listed():
    @tf.function
    def inner(x):
        return tf.strings.length(tf.strings.as_string(x))

    def run(x):
        distinct = tf.unique(x).y
        chosen = tf.cond(tf.size(distinct) > 1, lambda: inner(x), lambda: x)
        return chosen, tf.where(x > 0), tf.dynamic_partition(distinct, distinct, 3)

    with pytest.raises(tf.errors.InvalidArgumentError, match="unsupported operations") as caught:
        compiled(run)(tf.constant([1, 2, 2]))
    lines = caught.value.message.splitlines()
    for op in ("Unique", "AsString", "StringLength", "Where", "DynamicPartition"):
        assert any(f"({op})" in line and "test_control.py:" in line for line in lines)


def doubled_while(goes_on, x):
    return tf.while_loop(goes_on, lambda x: [tf.concat([x, -x], 0)], [x], [tf.TensorShape([None])])


def test_counted_loop_whose_shapes_change():
    def prefix_sums(x):
        sums = tf.TensorArray(x.dtype, size=4)
        for i in tf.range(4):
            for j in tf.range(2):
                x += tf.reduce_max(x[: i + j + 1])
            sums = sums.write(i, tf.reduce_sum(x[i:]))
        return sums.stack()

    compare(prefix_sums, random([6], tf.int32))
    for size in (2, 9):
        compare(lambda x: doubled_while(lambda x: tf.size(x) < 9, x), random([size]))


def test_unrolled_loop_follows_its_count_and_updates_variables_once():
    total = tf.Variable(0)

    @compiled
    def run(x, count):
        for i in tf.range(count):
            total.assign_add(1)
            total.assign_add(tf.reduce_sum(x[:i]))

    x, expected = tf.range(100), 0
    for count in (5, 0, 3, 5):
        run(x, tf.constant(count))
        expected += sum(1 + sum(range(i)) for i in range(count))
        assert total.numpy() == expected


def test_shape_that_changes_in_an_uncounted_loop_is_unsupported():
    def run(x):
        return doubled_while(lambda x: tf.reduce_sum(x * x) < 9000, x)

    with pytest.raises(tf.errors.InvalidArgumentError, match="(?s)unsupported operations.*shape"):
        compiled(run)(random([100]))


def test_loop_that_is_too_long_to_unroll():
    def run(x):
        for i in tf.range(257):
            x += tf.reduce_sum(x[:i])
        return x

    with pytest.raises(tf.errors.InvalidArgumentError, match="(?s)unsupported operations.*slice"):
        compiled(run)(random([300]))
