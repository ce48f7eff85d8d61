"""Matrix products and Einsum, and the precision that products and convolutions carry."""

import itertools
import re

import pytest
import tensorflow as tf

import tenfold.tensorflow
from harness import COMPLEX, FLOATS, assert_rejected, compare, random, whole

raw = tf.raw_ops
PRODUCT_TYPES = [*FLOATS, *COMPLEX, tf.int32, tf.int64]


def hlo_text(function, *arguments):
    return tenfold.tensorflow.function(function).experimental_get_compiler_ir(*arguments)()


def test_every_type():
    def products(a, b):
        return [
            raw.MatMul(a=a[0], b=b[0], transpose_b=True),
            raw.BatchMatMul(x=a, y=b, adj_y=True),
            raw.BatchMatMulV2(x=a, y=b[:1], adj_y=True),
            raw.Einsum(inputs=[a, b], equation="bik,bjk->ij"),
        ]

    cases = [(whole([2, 3, 5], dtype), whole([2, 4, 5], dtype)) for dtype in PRODUCT_TYPES]
    compare(lambda cases: [products(*case) for case in cases], cases)


def test_transposing_does_not_conjugate_but_the_adjoint_does():
    def products(a, b):
        return [
            (
                raw.MatMul(a=a, b=b, transpose_a=left, transpose_b=right),
                raw.BatchMatMulV2(x=a, y=b, adj_x=left, adj_y=right),
            )
            for left, right in itertools.product([False, True], repeat=2)
        ]

    compare(products, whole([3, 3], tf.complex64), whole([3, 3], tf.complex64, seed=1))


def test_batches_broadcast_and_axes_may_be_empty():
    shapes = [
        ([2, 3, 4, 5], [5, 6]),
        ([4, 5], [2, 3, 5, 6]),
        ([2, 1, 4, 5], [3, 5, 6]),
        ([1, 1, 1, 1], [1, 1, 1]),
        ([0, 4, 5], [1, 5, 6]),
        ([2, 4, 0], [2, 0, 6]),
        ([2, 0, 5], [5, 6]),
    ]
    cases = [(whole(a), whole(b)) for a, b in shapes]
    compare(lambda cases: [raw.BatchMatMulV2(x=a, y=b) for a, b in cases], cases)


def test_mixed_types_multiply_in_the_type_of_the_result():
    cases = [
        (random([2, 3, 40], tf.int8, -128, 128), random([40, 4], tf.uint8, 0, 256)),
        (random([2, 3, 40], tf.int8, -128, 128), random([40, 4], tf.int8, -128, 128)),
    ]
    compare(lambda cases: [raw.BatchMatMulV3(x=a, y=b, Tout=tf.int32) for a, b in cases], cases)
    narrow = whole([3, 5], tf.bfloat16), whole([5, 2], tf.int8)
    compare(lambda a, b: raw.BatchMatMulV3(x=a, y=b, Tout=tf.bfloat16), *narrow)


def test_a_long_product_of_fractions():
    compare(lambda a, b: a @ b, random([2, 33, 200]), random([200, 47]), ulps=8)


def test_a_shared_matrix_makes_one_plain_product():
    text = hlo_text(lambda a, b: raw.BatchMatMulV2(x=a, y=b), whole([7, 3, 5]), whole([1, 5, 4]))
    assert text.count(" dot(") == 1
    assert "batch_dims" not in text
    assert "broadcast" not in text


EQUATIONS = {
    "ij,jk->ik": ([3, 4], [4, 5]),
    "abcd,aecd->aceb": ([2, 3, 4, 5], [2, 6, 4, 5]),
    "i,j->ji": ([3], [4]),
    "i,i->": ([5], [5]),
    "ij,ij->ij": ([2, 3], [2, 3]),
    ",ij->j": ([], [2, 3]),
    "ijx,jky->ki": ([2, 3, 4], [3, 5, 2]),
    "iij,jkk->ik": ([3, 3, 4], [4, 2, 2]),
    "...ij,...jk->...ik": ([2, 1, 3, 4], [5, 4, 2]),
    "i...j,j...->...i": ([3, 2, 1, 4], [4, 5]),
    "...a,ab->b...": ([2, 3, 4], [4, 5]),
    "...,...->...": ([2, 1], [0]),
    "ab,bc->ca": ([2, 0], [0, 3]),
    "ij,j->iji": ([2, 3], [3]),
    "ijk->kij": ([2, 3, 4],),
    "ii->": ([4, 4],),
    "jj->j": ([0, 0],),
    "iii->i": ([3, 3, 3],),
    "ijij->ji": ([2, 3, 2, 3],),
    "a...a->...": ([3, 2, 4, 3],),
    "ab->...aab": ([2, 3],),
    "Aa->A": ([2, 3],),
    "->": ([],),
}


def test_einsum_equations():
    def evaluate(cases):
        return [raw.Einsum(inputs=arrays, equation=text) for text, arrays in zip(EQUATIONS, cases)]

    cases = [[whole(s, seed=i) for i, s in enumerate(shapes)] for shapes in EQUATIONS.values()]
    compare(evaluate, cases)


def test_shapes_that_do_not_fit_are_rejected():
    def product(op):
        return lambda a, b, shape: op(x=tf.reshape(a, shape), y=b)

    # A fed shape hides the fault from tracing.
    a, b = whole([12]), whole([2, 4, 5])
    assert_rejected(product(raw.BatchMatMul), a, b, tf.constant([1, 3, 4]), match="equal batches")
    assert_rejected(product(raw.BatchMatMulV2), a, b, tf.constant([3, 1, 4]), match="Incompatible")
    assert_rejected(product(raw.BatchMatMulV2), a, b, tf.constant([2, 6, 1]), match="Incompatible")


@pytest.fixture(params=[True, False], ids=["tf32", "exact"])
def allows_tf32(request):
    before = tf.config.experimental.tensor_float_32_execution_enabled()
    tf.config.experimental.enable_tensor_float_32_execution(request.param)
    yield request.param
    tf.config.experimental.enable_tensor_float_32_execution(before)


@pytest.mark.parametrize("dtype", [tf.float32, tf.bfloat16], ids=["f32", "bf16"])
def test_precision_follows_the_tf32_setting(allows_tf32, dtype):
    def products(x):
        window = {"strides": [1, 1, 1, 1], "padding": "SAME"}
        return [
            tf.matmul(x[0, 0], x[0, 1]),
            tf.matmul(x, x),
            tf.einsum("abcd,abce->de", x, x),
            raw.Conv2D(input=x, filter=x, **window),
            raw.DepthwiseConv2dNative(input=x, filter=x, **window),
            raw.Conv2DBackpropInput(input_sizes=x.shape, filter=x, out_backprop=x, **window),
            raw.Conv2DBackpropFilter(input=x, filter_sizes=x.shape, out_backprop=x, **window),
        ]

    text = hlo_text(products, whole([3, 3, 3, 3], dtype))
    lines = [line for line in text.splitlines() if re.search(r" (dot|convolution)\(", line)]
    assert len(lines) == 7
    is_exact = dtype == tf.float32 and not allows_tf32
    for line in lines:
        stated = re.search(r"operand_precision=\{(.*?)\}", line)
        precision = stated[1] if stated else "default,default"
        assert precision == ("highest,highest" if is_exact else "default,default")
