"""Runs a function on Tenfold and in plain TensorFlow, which is the reference."""

import numpy as np
import pytest
import tensorflow as tf

import tenfold.tensorflow

FLOATS = [tf.float16, tf.bfloat16, tf.float32, tf.float64]
COMPLEX = [tf.complex64, tf.complex128]
SIGNED = [tf.int8, tf.int16, tf.int32, tf.int64]
UNSIGNED = [tf.uint8, tf.uint16, tf.uint32, tf.uint64]
INTEGERS = SIGNED + UNSIGNED
NUMBERS = FLOATS + COMPLEX + INTEGERS
ALL_TYPES = [*NUMBERS, tf.bool]

EPSILON = {tf.float16: 2**-10, tf.bfloat16: 2**-7, tf.float32: 2**-23, tf.float64: 2**-52}

# The ops in every graph that has been compared, for the test that none goes untested.
COMPARED_OPS = set()


def random(shape, dtype=tf.float32, low=-4, high=4, seed=0):
    """Seeded numbers from `low` up to `high`. Unsigned ones start at 0 or above."""
    rng = np.random.default_rng([seed, *shape])
    if dtype.is_bool:
        return tf.constant(rng.random(shape) < 0.5)
    if dtype.is_integer:
        values = rng.integers(max(low, dtype.min), high, shape)
    else:
        values = rng.uniform(low, high, shape)
    if dtype.is_complex:
        values = values + 1j * rng.uniform(low, high, shape)
    return tf.constant(np.asarray(values).astype(dtype.as_numpy_dtype))


def whole(shape, dtype=tf.float32, seed=0):
    """Small whole numbers, whose sums of products are exact in any order."""
    values = tf.cast(random(shape, tf.int32, -2, 3, seed), dtype)
    if dtype.is_complex:
        values += 1j * tf.cast(random(shape, tf.int32, -2, 3, seed + 100), dtype)
    return values


def assert_close(actual, expected, ulps=0):
    """Floats may be off by `ulps` units of the last place of their array's largest element."""
    tf.nest.assert_same_structure(actual, expected, check_types=False)
    for ours, theirs in zip(tf.nest.flatten(actual), tf.nest.flatten(expected)):
        ours, theirs = tf.convert_to_tensor(ours), tf.convert_to_tensor(theirs)
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        epsilon = EPSILON.get(theirs.dtype.real_dtype)
        if epsilon is None:
            np.testing.assert_array_equal(ours.numpy(), theirs.numpy())
            continue
        wide = np.complex128 if theirs.dtype.is_complex else np.float64
        a, b = (np.asarray(x.numpy()).astype(wide) for x in (ours, theirs))
        largest = np.abs(b[np.isfinite(b)]).max(initial=0)
        message = f"for {theirs.dtype.name}"
        np.testing.assert_allclose(a, b, rtol=0, atol=ulps * epsilon * largest, err_msg=message)


def note_ops(graph_def):
    bodies = [graph_def.node, *(function.node_def for function in graph_def.library.function)]
    COMPARED_OPS.update(node.op for body in bodies for node in body)


def compare(function, *arguments, ulps=0):
    """The arguments are fed, so the compiler cannot fold them. Returns Tenfold's results."""
    reference = tf.function(function, autograph=True).get_concrete_function(*arguments)
    expected = reference(*arguments)
    actual = tenfold.tensorflow.function(function, soft_placement=False)(*arguments)
    assert_close(actual, expected, ulps)
    note_ops(reference.graph.as_graph_def())
    return actual


def has_kernel(function, arguments):
    try:
        function(*arguments)
    except (tf.errors.NotFoundError, tf.errors.UnimplementedError, TypeError):
        return False
    except tf.errors.InvalidArgumentError as error:
        if "not in the list of allowed values" not in error.message:
            raise
        return False
    return True


def compare_types(function, make_arguments, types=ALL_TYPES, ulps=0):
    """Compares, in one program, on each of the types for which TensorFlow runs the function."""
    cases = [list(make_arguments(dtype)) for dtype in types]
    cases = [arguments for arguments in cases if has_kernel(function, arguments)]
    assert cases, "TensorFlow runs the function on none of the types"
    compare(lambda cases: [function(*arguments) for arguments in cases], cases, ulps=ulps)


def assert_rejected(function, *arguments, match):
    """TensorFlow raises an error, and so does Tenfold, with `match` in its message."""
    with pytest.raises((tf.errors.OpError, ValueError, IndexError)):
        function(*arguments)
    with pytest.raises(tf.errors.InvalidArgumentError, match=match):
        tenfold.tensorflow.function(function, soft_placement=False)(*arguments)
