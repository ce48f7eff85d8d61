import numpy as np
import pytest
import tensorflow as tf
from packaging.version import Version

import tenfold.tensorflow
from harness import (
    ALL_TYPES,
    COMPLEX,
    FLOATS,
    INTEGERS,
    assert_rejected,
    compare,
    compare_types,
    has_kernel,
    random,
)

ops = tf.raw_ops
NAN, INF = np.nan, np.inf
EDGES = [NAN, INF, -INF, 0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 1.5, 2.5, -2.5, 6.0]


def by_position(name):
    """The raw op, taking its inputs in order."""
    op = getattr(ops, name)
    return lambda *inputs: op(**dict(zip(op.__wrapped__.__code__.co_varnames, inputs)))


def compare_ops(names, make_arguments, types=ALL_TYPES, ulps=0):
    """One program, with each op on each of the types that TensorFlow has a kernel for."""
    inputs = [list(make_arguments(dtype)) for dtype in types]
    cases = []
    for op in map(by_position, names.split()):
        found = [(op, i) for i, arguments in enumerate(inputs) if has_kernel(op, arguments)]
        assert found
        cases += found
    compare(lambda inputs: [op(*inputs[i]) for op, i in cases], inputs, ulps=ulps)


def one(low=-4, high=4):
    return lambda dtype: [random([2, 16], dtype, low, high)]


def two(dtype):
    return random([3, 1], dtype, -9, 9), random([32], dtype, -9, 9)


def nonzero(x):
    return tf.constant(np.where(x.numpy() == 0, 3, x.numpy()), x.dtype)


def edge_pairs(dtype):
    return tf.constant(EDGES, dtype)[:, None], tf.constant(EDGES, dtype)


def test_exact_unary_ops():
    compare_ops(
        "Abs Neg Ceil Floor Rint Conj IsNan IsInf IsFinite Invert PopulationCount Relu Relu6",
        one(-9, 9),
    )
    # TensorFlow's kernel turns integers into zeros, and tf.round never calls it on them.
    compare_ops("Round", one(), FLOATS)
    compare_ops("LogicalNot", one(), [tf.bool])
    compare_ops("Sign Square", one(), FLOATS + INTEGERS)
    compare(
        lambda z: [(tf.math.real(x), tf.math.imag(x)) for x in z], [random([5], t) for t in COMPLEX]
    )


@pytest.mark.parametrize(
    ("names", "low", "high"),
    [
        ("Exp Expm1 Sin Cos Sinh Cosh Tanh Atan Asinh Sigmoid Reciprocal Inv Sign Square", -1, 1),
        ("Asin Acos Atanh Tan Log1p", -0.9, 0.9),
        ("Log Sqrt Rsqrt Acosh", 1, 30),
        ("Elu Selu Softplus Softsign LeakyRelu", -20, 3),
    ],
)
def test_rounded_unary_ops(names, low, high):
    compare_ops(names, one(low, high), FLOATS + COMPLEX, ulps=4)


def test_unary_ops_at_the_edges():
    compare_ops(
        "Abs Sign Ceil Floor Round IsNan IsInf IsFinite Relu Relu6 LeakyRelu Elu Selu Softplus "
        "Softsign Sigmoid Tanh Exp Expm1 Log Log1p Sqrt Rsqrt Reciprocal Asin Acos Atanh Acosh",
        lambda dtype: [tf.constant(EDGES, dtype)],
        [tf.float32],
        ulps=4,
    )


def test_complex_parts():
    compare_types(
        lambda z: [tf.abs(z), tf.math.angle(z), tf.complex(tf.math.imag(z), tf.math.real(z)[0])],
        one(),
        COMPLEX,
        ulps=2,
    )


def test_exact_binary_ops():
    compare_ops(
        "Add AddV2 Sub Maximum Minimum Equal NotEqual Less LessEqual Greater GreaterEqual "
        "NextAfter BitwiseAnd BitwiseOr BitwiseXor",
        two,
    )
    compare_ops("LogicalAnd LogicalOr", two, [tf.bool])
    compare_ops("Mul SquaredDifference", two, INTEGERS)


def test_division():
    def arguments(dtype):
        x, y = two(dtype)
        return x, nonzero(y)

    names = "Div RealDiv FloorDiv FloorMod TruncateDiv TruncateMod Mod"
    compare_ops(names, arguments, FLOATS + INTEGERS)
    lowest = tf.constant([tf.int32.min, -7, 7]), tf.constant([[-1], [2], [-2]])
    compare_ops("Div FloorDiv FloorMod Mod", lambda _: lowest, [tf.int32])


def test_rounded_binary_ops():
    def arguments(dtype):
        return random([3, 1], dtype, 0.5, 3), random([32], dtype, 0.5, 2)

    names = "Mul RealDiv DivNoNan MulNoNan Xdivy Xlogy Xlog1py SquaredDifference Pow Atan2"
    compare_ops(names, arguments, FLOATS + COMPLEX, ulps=4)


def test_binary_ops_at_the_edges():
    compare_ops(
        "Maximum Minimum Equal NotEqual Less GreaterEqual FloorDiv FloorMod TruncateDiv Mod "
        "DivNoNan MulNoNan Xdivy Xlogy Xlog1py Pow Atan2",
        edge_pairs,
        [tf.float32],
        ulps=2,
    )


def test_integer_powers_and_shifts():
    compare_ops("Pow", lambda t: [random([7, 1], t), tf.constant([0, 1, 5, 70], t)], INTEGERS)
    compare_ops(
        "LeftShift RightShift",
        lambda t: [random([4, 1], t, -99, 99), random([30], t, -9, 70)],
        INTEGERS,
    )


def test_integer_errors():
    for name in ["Div", "FloorDiv", "FloorMod", "Mod", "TruncateDiv"]:
        assert_rejected(by_position(name), tf.constant(7), tf.constant([1, 0]), match="by zero")
    assert_rejected(tf.pow, tf.constant(2), tf.constant([1, -1]), match="negative integer powers")
    compare(lambda x, y: x // y, tf.zeros([0], tf.int32), tf.constant(0))


def test_gradient_ops():
    names = (
        "TanhGrad SigmoidGrad SqrtGrad RsqrtGrad ReciprocalGrad InvGrad ReluGrad Relu6Grad "
        "LeakyReluGrad EluGrad SeluGrad SoftplusGrad SoftsignGrad"
    )
    compare_ops(
        names,
        lambda t: [random([19], t, -7, 7), random([19], t, -7, 7, seed=1)],
        FLOATS + COMPLEX,
        ulps=4,
    )
    edges = [tf.broadcast_to(x, [len(EDGES)] * 2) for x in edge_pairs(tf.float32)]
    compare_ops(names.replace("SeluGrad", ""), lambda _: edges, [tf.float32], ulps=4)
    outputs = tf.where(tf.math.is_nan(edges[1]), 0.0, edges[1])  # The next test has NaN.
    compare_ops("SeluGrad", lambda _: [edges[0], outputs], [tf.float32], ulps=4)


def test_special_values_are_those_of_the_newest_tensorflow():
    """TensorFlow 2.19 has a number where these have NaN, and the other way round."""

    def function(x):
        return [
            ops.SeluGrad(gradients=x, outputs=x * NAN),
            tf.math.digamma(x[:2]),
            tf.math.betainc(0.0, 2.0, x),
            tf.math.betainc(2.0, 0.0, x),
            tf.math.betainc(0.0, 0.0, x),
        ]

    x = tf.constant([0.0, -0.0, 0.5, 1, 2])
    expected = [[NAN] * 5, [-INF] * 2, [1, 1, 1, 1, NAN], [0, 0, 0, 0, NAN], [NAN] * 5]
    compiled = tenfold.tensorflow.function(function, soft_placement=False)
    for ours, values in zip(compiled(x), expected, strict=True):
        np.testing.assert_array_equal(ours, values)
    if Version(tf.__version__) >= Version("2.22"):
        compare(function, x)


def test_leaky_relu_slopes():
    compare(lambda x: [tf.nn.leaky_relu(x, alpha) for alpha in (0, -1, 0.01, 3)], random([9]))


def test_sums_of_many():
    def function(*terms):
        return tf.add_n(terms), ops.AddN(inputs=terms[:1])

    compare_types(function, lambda t: [random([2, 3], t, seed=i) for i in range(4)], ulps=2)
    compare(
        lambda x, y: ops.AccumulateNV2(inputs=[x, y], shape=[4]), random([4]), random([4], seed=1)
    )


def test_cross():
    compare_ops("Cross", lambda t: [random([2, 4, 3], t), random([2, 4, 3], t, seed=1)], ulps=2)


def test_comparison_attributes():
    def function(x, y):
        return [
            ops.Equal(x=x, y=y[:2], incompatible_shape_error=False),
            ops.NotEqual(x=x, y=y[:2], incompatible_shape_error=False),
            ops.Equal(x=x, y=y[:1], incompatible_shape_error=False),
            ops.ApproximateEqual(x=x, y=y),
            ops.ApproximateEqual(x=x, y=y, tolerance=0.5),
        ]

    compare(function, tf.constant([1, 2, 3, 4, NAN]), tf.constant([1.000001, 2.5, 3.25, 5, NAN]))


def test_select():
    def function(x, y, mask):
        conditions = [mask, mask[:, 0], mask[0, 0]]
        chosen = [ops.Select(condition=c, x=x, y=y) for c in conditions]
        return [*chosen, tf.where(mask[0], x[:, :1], y[0, 0])]

    compare_types(
        function, lambda t: [random([3, 3], t), random([3, 3], t, seed=1), random([3, 3], tf.bool)]
    )


def test_clip():
    def function(x, low, high):
        return [by_position("ClipByValue")(x, a, b) for a in (low, low[0]) for b in (high, high[0])]

    compare_types(function, lambda t: [random([9], t, seed=i) for i in range(3)], FLOATS + INTEGERS)


@pytest.mark.parametrize("name", ["CheckNumerics", "CheckNumericsV2"])
def test_check_numerics(name):
    def function(x):
        return getattr(ops, name)(tensor=x, message="loss {}")

    compare_types(function, one(), FLOATS)
    assert_rejected(function, tf.constant([1, NAN]), match="loss {} : Tensor had NaN")
    assert_rejected(function, tf.constant([1, -INF]), match="Tensor had -?Inf")


def test_cast_between_all_types():
    def function(arrays):
        return [ops.Cast(x=x, DstT=dtype) for x in arrays for dtype in ALL_TYPES]

    compare(function, [random([6], dtype, 0, 100) for dtype in ALL_TYPES])


def test_cast_at_the_edges():
    def function(x, small, whole, z):
        return [
            [tf.cast(x, dtype) for dtype in (tf.int32, tf.int64, tf.bool, tf.float16, tf.bfloat16)],
            [tf.cast(small, dtype) for dtype in (tf.int8, tf.uint32, tf.uint64)],
            [tf.cast(whole, dtype) for dtype in ALL_TYPES],
            ops.Cast(x=z, DstT=tf.bool),
        ]

    compare(
        function,
        tf.constant([*EDGES, 3e9, -3e9, 1e20]),
        tf.constant([-1.5, -0.5, -100.9, 99.9]),
        tf.constant([-1, 300, -70000, 2**40 + 1], tf.int64),
        tf.constant([1j, 2, 0]),
    )


def test_truncating_cast():
    def function(x):
        return [ops.Cast(x=x, DstT=dtype, Truncate=True) for dtype in FLOATS]

    compare_types(function, one(), [tf.float32, tf.float64])


def test_bitcast():
    def function(x):
        narrower = [
            tf.bitcast(x, t) for t in (tf.uint8, tf.int16, tf.int32) if t.size <= x.dtype.size
        ]
        return narrower, [tf.bitcast(part, x.dtype) for part in narrower]

    compare_types(function, one(), FLOATS + COMPLEX + INTEGERS)
    compare(
        lambda z: [tf.bitcast(z, t) for t in (tf.int64, tf.float32, tf.complex128)],
        random([3, 2], tf.complex64),
    )


def test_error_and_bessel_functions():
    compare_ops("Erf Erfc BesselI0e BesselI1e BesselI0 BesselI1", one(), FLOATS, ulps=8)
    compare_ops("BesselI0e BesselI1e", one(15, 40), FLOATS, ulps=8)
    compare_ops("Erfinv Ndtri", one(0.001, 0.9), FLOATS, ulps=8)
    tails = [0, 1e-30, 1e-10, 1e-3, 0.0199, 0.0201, 0.5, 0.999, 1]
    compare_ops("Ndtri", lambda t: [tf.constant(tails, t)], FLOATS, ulps=4)


def test_gamma_functions():
    compare_ops("Lgamma Digamma", one(0.1, 20), FLOATS, ulps=4)
    compare_ops("Lgamma", lambda t: [tf.constant([0, -1, -0.5, NAN], t)], FLOATS, ulps=64)
    compare_ops("Digamma", lambda t: [tf.constant([-1, -0.5, NAN], t)], FLOATS, ulps=64)
    orders = [[2.0], [3.0], [5.0]]
    compare_ops(
        "Polygamma Zeta", lambda t: [tf.constant(orders, t), random([7], t, 1, 4)], FLOATS, ulps=16
    )


# TensorFlow's prefactor is the exponential of a difference of terms of up to 100, so its own error
# is of that many units.
def test_incomplete_gamma_and_beta():
    def shapes(dtype, seed):
        return tf.exp(random([60], dtype, -3, 3, seed))

    wide = [tf.float32, tf.float64]
    compare_ops("Igamma Igammac", lambda t: [shapes(t, 0), shapes(t, 1)], wide, ulps=100)
    compare_ops(
        "Betainc", lambda t: [shapes(t, 0), shapes(t, 1), random([60], t, 0, 1)], wide, ulps=100
    )
    a, x = tf.constant([[0.0], [-1], [2], [NAN]]), tf.constant([0, -1, 1, 2, NAN])
    compare_ops("Igamma Igammac", lambda _: [a, tf.concat([x, [INF]], 0)], [tf.float32], ulps=4)
    compare(lambda a, x: tf.math.betainc(a, 2.0, x), tf.tile(a[1:], [1, 5]), tf.tile([x], [3, 1]))


def test_incomplete_gamma_and_beta_of_tiny_parameters():
    """To first order Q(a, x) is a E1(x), and I(a, 1, x) is x ** a. The tables are mpmath's."""

    def compute(function, a, x):
        arguments = [tf.constant(values, tf.float64) for values in (a, x)]
        return tenfold.tensorflow.function(function, soft_placement=False)(*arguments)

    x = [0.01, 0.5, 0.99, 1.0, 3.0]
    e1 = [
        4.037929576538114,
        0.5597735947761608,
        0.22309982579017723,
        0.21938393439552029,
        0.013048381094197037,
    ]
    a = np.array([[1e-300], [1e-20], [3e-16]])
    np.testing.assert_allclose(compute(tf.math.igammac, a, x), a * e1, rtol=1e-14)
    a = np.array([[1e-300], [1e-20], [1e-13], [1e-10]])
    np.testing.assert_allclose(compute(tf.math.igamma, a, x), 1 - a * e1, rtol=1e-15)
    np.testing.assert_allclose(
        compute(lambda a, x: tf.math.betainc(a, 1 + 0 * a, x), a + [0] * 3, [x[:3]] * 4),
        np.power(x[:3], a),
        rtol=1e-15,
    )
    a, x = [1e-13, 1e-10, 1e-6, 1e-3, 0.1, 0.49, 0.49], [0.5, 1e-9, 0.9, 1.0, 1.09, 1.48, 0.0]
    upper = [
        5.5977359477619016e-14,
        2.014605015283396e-09,
        2.601841851662104e-07,
        0.0002196083575855564,
        0.020924850221770153,
        0.0830085601679341,
        1.0,
    ]
    np.testing.assert_allclose(compute(tf.math.igammac, a, x), upper, rtol=1e-14)


def test_broadcasting():
    compare(
        lambda x, y: [x - y, y - x, x[:0] - y, x[0, 0, 0] - y], random([3, 1, 5]), random([2, 5])
    )
    assert_rejected(
        lambda x, n: x + tf.ones([n]), tf.zeros([2]), tf.constant(3), match="Incompatible shapes"
    )
