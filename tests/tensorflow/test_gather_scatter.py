"""Gathers, scatters, segment reductions and sparse tensors."""

import numpy as np
import pytest
import tensorflow as tf

import tenfold.tensorflow
from harness import (
    FLOATS,
    assert_close,
    assert_rejected,
    compare,
    compare_types,
    note_ops,
    random,
)

raw = tf.raw_ops
SOME_TYPES = [tf.float32, tf.float16, tf.float64, tf.int32, tf.uint8, tf.complex64, tf.bool]
POSITIONS = tf.constant([[[2, 1], [0, 3]], [[2, 1], [1, 0]]])


def whole(shape, dtype=tf.float32, seed=0):
    """Small whole numbers, whose sums and products are exact in any order."""
    return tf.cast(random(shape, tf.int32, -2, 3, seed), dtype)


def test_gather():
    def gathered(x, i):
        return [
            raw.Gather(params=x, indices=i),
            tf.gather(x, i[0, 0], axis=-1),
            tf.gather(x, tf.cast(i, tf.int64), axis=1),
            tf.gather(x, tf.cast(i, tf.int16), axis=2, batch_dims=1),
            raw.GatherV2(params=x, indices=i, axis=1, batch_dims=-1),
            raw.GatherV2(params=x, indices=i, axis=2, batch_dims=2),
            tf.gather(x, i[:0]),
            tf.gather(x[..., :0], i + 9),
        ]

    compare(gathered, random([3, 4, 5]), random([3, 4], tf.int32, 0, 3))
    compare_types(
        lambda x, i: [tf.gather(x, i[0]), tf.gather_nd(x, i)],
        lambda t: [random([4, 4], t), POSITIONS],
    )


def test_gather_nd():
    def gathered(x, i):
        parts = [i, i[..., :1], i[..., :0], i[0, 0], i[:0], tf.cast(i, tf.int64)]
        skipping = raw.GatherNd(params=x, indices=i + 1, bad_indices_policy="IGNORE")
        return [tf.gather_nd(x, part) for part in parts] + [skipping]

    compare(gathered, random([3, 4, 2]), POSITIONS)


def test_gather_from_a_variable():
    table = tf.Variable(random([3, 4, 2]))
    compare(
        lambda i, j: [
            tf.gather(table, i),
            raw.ResourceGather(resource=table.handle, indices=i, dtype=tf.float32, batch_dims=1),
            table.gather_nd(j),
        ],
        random([3, 5], tf.int64, 0, 3),
        POSITIONS,
    )


def test_dynamic_stitch():
    compare(
        lambda x: [
            tf.dynamic_stitch([[[0, 4], [2, 1]], 3, [1]], [x, x[0, 1], -x[1, :1]]),
            raw.ParallelDynamicStitch(indices=[[3, 0], [1, 2]], data=[x[0], x[1]]),
            tf.reshape(x, tf.dynamic_stitch([[0, 1], [1]], [[4, 9], [3]])),
        ],
        random([2, 2, 3]),
    )


@pytest.mark.parametrize("name", ["update", "add", "sub", "min", "max"])
def test_tensor_scatter(name):
    scatter = getattr(tf, f"tensor_scatter_nd_{name}")
    compare_types(
        lambda x, i, u: [
            scatter(x, i, u),
            scatter(x, i[0, :, :1], x[1:]),
            scatter(x, i[:0], u[:0]),
        ],
        lambda t: [whole([3, 4, 2], t), POSITIONS, whole([2, 2, 2], t)],
        SOME_TYPES,
    )


def test_scatter_nd():
    compare_types(
        lambda i, u: [
            tf.scatter_nd(i, u, [3, 4, 2]),
            raw.ScatterNd(indices=i - 1, updates=u, shape=[3, 2, 2], bad_indices_policy="IGNORE"),
        ],
        lambda t: [POSITIONS, whole([2, 2, 2], t)],
        SOME_TYPES,
    )
    compare(
        lambda x, i, u: raw.ScatterNdNonAliasingAdd(input=-x, indices=i, updates=u),
        *(whole([3, 4]), POSITIONS, whole([2, 2])),
    )


def test_inplace_ops():
    ops = raw.InplaceUpdate, raw.InplaceAdd, raw.InplaceSub
    compare(
        lambda x, i, v: [op(x=raw.DeepCopy(x=x), i=i, v=v) for op in ops],
        *(whole([4, 2]), tf.constant([1, -1, 5]), whole([3, 2])),
    )


@pytest.mark.parametrize("dtype", [tf.float32, tf.int32])
def test_scatter_into_variables(dtype):
    rows = ["Update", "Add", "Sub", "Mul", "Div", "Min", "Max"]
    positions = ["NdUpdate", "NdAdd", "NdSub", "NdMin", "NdMax"]

    def update(variables, i, u):
        for name, variable in zip(rows + positions, variables):
            scatter = getattr(raw, f"ResourceScatter{name}")
            if name in rows:
                scatter(resource=variable.handle, indices=i[..., 0], updates=u)
                scatter(resource=variable.handle, indices=i[0, 0, 1:], updates=u[0, 0, 0])
            else:
                scatter(ref=variable.handle, indices=i, updates=u[..., 0])

    ours, theirs = ([tf.Variable(random([3, 4], dtype)) for _ in rows + positions] for _ in "ab")
    arguments = POSITIONS, tf.cast(2 ** random([2, 2, 4], tf.int32, 0, 3), dtype)
    tenfold.tensorflow.function(lambda *rest: update(ours, *rest))(*arguments)
    reference = tf.function(lambda *rest: update(theirs, *rest)).get_concrete_function(*arguments)
    reference(*arguments)
    assert_close(ours, theirs)
    note_ops(reference.graph.as_graph_def())


@pytest.mark.parametrize("name", ["Sum", "Prod", "Min", "Max"])
def test_unsorted_segments(name):
    reduce = getattr(raw, f"UnsortedSegment{name}")
    ids = tf.constant([[3, 0, -1], [0, 3, 1]])
    compare_types(
        lambda x, ids: [
            reduce(data=x, segment_ids=part, num_segments=5) for part in (ids, ids[:, 0], ids[0, 0])
        ],
        lambda t: [whole([2, 3, 2], t), ids],
        [tf.bfloat16, *SOME_TYPES],
    )

    # TensorFlow has no CPU kernel for the sorted form.
    def sorted_form(x, ids):
        return getattr(raw, f"Segment{name}V2")(data=x, segment_ids=ids, num_segments=4)

    x, ids = whole([3, 2]), tf.constant([0, 2, 2])
    expected = reduce(data=x, segment_ids=ids, num_segments=4)
    assert_close(tenfold.tensorflow.function(sorted_form)(x, ids), expected)
    note_ops(tf.function(sorted_form).get_concrete_function(x, ids).graph.as_graph_def())


@pytest.mark.parametrize("name", ["sum", "mean", "prod", "min", "max"])
def test_sorted_segments(name):
    reduce = getattr(tf.math, f"segment_{name}")
    compare_types(
        lambda x: [reduce(x, [1, 1, 3, 4, 4]), reduce(x[:0], np.zeros(0, np.int64))],
        lambda t: [whole([5, 3], t)],
        SOME_TYPES,
    )
    compare(lambda x: reduce(x, [0, 2]), tf.constant([-np.inf, np.inf]))


@pytest.mark.parametrize("name", ["Sum", "Mean", "SqrtN"])
def test_sparse_segments(name):
    constant_ids = [0, 0, 0, 2, 3, 3]

    def reduced(x, rows, ids):
        def call(suffix, **rest):
            return getattr(raw, f"SparseSegment{name}{suffix}")(indices=rows, **rest)

        return [
            call("", data=x, segment_ids=constant_ids),
            call("WithNumSegments", data=x, segment_ids=ids, num_segments=6),
            call("Grad", grad=x, segment_ids=ids, output_dim0=5),
        ]

    rows = tf.constant([3, 0, 3, 1, 2, 0])
    compare_types(
        reduced, lambda t: [whole([4, 3], t), rows, tf.constant(constant_ids)], FLOATS, ulps=2
    )


def test_sparse_to_dense():
    def dense(i, values):
        return [
            tf.compat.v1.sparse_to_dense(i, [3, 4], values, values[0]),
            tf.compat.v1.sparse_to_dense(i[::-1], [3, 4], values[1], values[0], False),
            tf.compat.v1.sparse_to_dense(i[1:, 0], [5], values[1:], values[0]),
            tf.compat.v1.sparse_to_dense(i[2, 0], [5], values[1], values[0]),
        ]

    positions = tf.constant([[0, 1], [0, 3], [2, 0]])
    compare_types(dense, lambda t: [positions, random([3], t)], SOME_TYPES)


def test_sparse_arithmetic():
    def combined(i, values, x):
        a = tf.SparseTensor(i, values, [3, 4])
        return [
            tf.sparse.add(a, x),
            tf.sparse.sparse_dense_matmul(a, tf.transpose(x)),
            tf.sparse.sparse_dense_matmul(a, x, adjoint_a=True),
            tf.sparse.sparse_dense_matmul(a, x, adjoint_b=True),
        ]

    positions = tf.constant([[0, 1], [2, 3], [0, 3], [0, 1]], tf.int64)
    types = [tf.float32, tf.float64, tf.complex64]
    compare_types(combined, lambda t: [positions, random([4], t), random([3, 4], t)], types, ulps=2)


@pytest.mark.parametrize(
    ("function", "match"),
    [
        (lambda x, n: tf.gather(x, [0, n]), r"not in \[0, 2\)"),
        (lambda x, n: tf.gather(x, n - 4, axis=1), r"not in \[0, 3\)"),
        (lambda x, n: tf.gather_nd(x, [[1, n]]), "does not index into"),
        (lambda x, n: tf.scatter_nd([[0], [-n]], x, [4, 3]), "does not index into"),
        (lambda x, n: tf.math.unsorted_segment_sum(x, [0, n], 3), "out of range"),
        (lambda x, n: tf.sparse.segment_sum(x, [0, 1], [n, 0], num_segments=4), "not increasing"),
        (lambda x, n: tf.sparse.segment_sum(x, [0, n], [0, 0]), r"not in \[0, 2\)"),
        (lambda x, n: tf.compat.v1.sparse_to_dense([n, n], [4], x[0, 0], 0.0), "repeated"),
        (lambda x, n: tf.compat.v1.sparse_to_dense([0, n], [3], x[0, 0], 0.0), "does not index"),
    ],
)
def test_rejections(function, match):
    assert_rejected(function, random([2, 3]), tf.constant(3), match=match)


def test_bad_updates_of_a_variable():
    variable = tf.Variable([1.0, 2.0])

    def divide(row, divisor):
        raw.ResourceScatterDiv(resource=variable.handle, indices=row, updates=divisor)

    assert_rejected(divide, tf.constant([2]), tf.constant([1.0]), match=r"not in \[0, 2\)")
    assert_rejected(divide, tf.constant([1]), tf.constant([0.0]), match="must not contain 0")


def test_segment_ids_that_decide_a_size_must_be_constants():
    with pytest.raises(tf.errors.InvalidArgumentError, match="unsupported operations"):
        tenfold.tensorflow.function(tf.math.segment_sum, soft_placement=False)(
            random([2]), tf.constant([0, 1])
        )


def test_gradients():
    def gradient(x, i):
        with tf.GradientTape() as tape:
            tape.watch(x)
            parts = [
                tf.gather(x, i),
                tf.gather(x, i, axis=1),
                tf.gather(x, i, axis=1, batch_dims=1),
                tf.gather_nd(x, i),
                tf.tensor_scatter_nd_update(x, [[1]], x[2:]),
                tf.math.unsorted_segment_max(x, i[:, 0], 4),
                tf.tile(tf.concat([x, x[:, 1:]], 1), [2, 3]),
                tf.pad(tf.slice(x, [1, 1], [2, -1]), [[1, 1], [2, 0]], "REFLECT"),
                tf.repeat(tf.roll(x, 1, 1), 2, axis=0),
                tf.linalg.set_diag(x, tf.linalg.diag_part(x, k=1)),
            ]
            loss = tf.add_n([tf.reduce_sum(part * part) for part in parts])
        return tf.convert_to_tensor(tape.gradient(loss, x))

    compare(gradient, tf.reshape(tf.range(12.0), [3, 4]), random([3, 2], tf.int32, 0, 3))
