import numpy as np
import pytest
import tensorflow as tf

import tenfold.tensorflow
from harness import FLOATS, assert_close, assert_rejected, compare, note_ops, random

ops = tf.raw_ops
SEED = tf.constant([7, -3])
WORDS = [tf.int32, tf.int64, tf.uint32, tf.uint64]
# Its low half wraps within the first few blocks.
COUNTER = tf.constant([2**64 - 2, 5], tf.uint64)
KEY = tf.constant([2**63 + 11], tf.uint64)


def compiled(function):
    note_ops(tf.function(function).get_concrete_function().graph.as_graph_def())
    return tenfold.tensorflow.function(function, soft_placement=False)


def compare_both_versions(name, options, ulps=0):
    def function(seed, key, counter):
        first, second = getattr(ops, name), getattr(ops, name + "V2")
        return [
            (first(seed=seed, **option), second(key=key, counter=counter, alg=3, **option))
            for option in options
        ]

    compare(function, SEED, KEY, COUNTER, ulps=ulps)


def float_options():
    odd_shapes = [tf.zeros([0], tf.int32), [0, 2]]
    return [{"shape": [7, 13], "dtype": t} for t in FLOATS] + [{"shape": s} for s in odd_shapes]


def test_keys_and_counters():
    def function(*seeds):
        return [
            [tuple(ops.StatelessRandomGetKeyCounter(seed=seed)) for seed in seeds],
            tuple(ops.StatelessRandomGetKeyCounterAlg(seed=seeds[0])),
            ops.StatelessRandomGetAlg(),
        ]

    compare(function, SEED, tf.constant([2**40, -(2**50)], tf.int64))


def test_uniform():
    compare_both_versions("StatelessRandomUniform", float_options())


@pytest.mark.parametrize("name", ["StatelessRandomNormal", "StatelessTruncatedNormal"])
def test_normal(name):
    compare_both_versions(name, float_options(), ulps=2)


def test_integers():
    compare_both_versions(
        "StatelessRandomUniformFullInt", [{"shape": [3, 5], "dtype": t} for t in WORDS]
    )
    ranges = [
        {"shape": [11], "minval": tf.constant(low, t), "maxval": tf.constant(high, t)}
        for t in WORDS[:2]
        for low, high in [(-3, 10), (t.min, t.max)]
    ]
    compare_both_versions("StatelessRandomUniformInt", ranges)
    assert_rejected(
        lambda high: tf.random.stateless_uniform([2], SEED, 4, high, tf.int32),
        tf.constant(4),
        match="minval < maxval",
    )


def test_dropout_and_derived_seeds():
    def function(x, seed):
        seed = tf.random.fold_in(tf.random.split(seed)[1], 3)
        return tf.nn.experimental.stateless_dropout(x, 0.5, seed)

    compare(function, random([9, 31]), SEED)


def test_multinomial():
    def function(logits, seed):
        return [
            tf.random.stateless_categorical(tf.cast(logits, t), 7, seed, result)
            for t, result in zip(FLOATS, WORDS[:2] * 2)
        ]

    compare(function, tf.constant([[0, 1, -np.inf, 2, 0.5], [900, 901, 0, np.nan, 900]]), SEED)


def test_shuffle():
    def function(arrays, key, counter):
        return [ops.StatelessShuffle(value=x, key=key, counter=counter, alg=1) for x in arrays]

    arrays = [tf.range(50), random([6, 2, 3]), random([1, 4]), random([0]), tf.constant(True)]
    compare(function, arrays, KEY, COUNTER)


def test_generator():
    def draw(generator):
        ops.RngSkip(resource=generator.state.handle, algorithm=1, delta=3)
        return generator.uniform([5]), generator.normal([3]), generator.make_seeds(2)

    ours, theirs = (tf.random.Generator.from_state([-900, 1, 2], "philox") for _ in range(2))
    step = compiled(lambda: draw(ours))
    for _ in range(2):
        assert_close(step(), draw(theirs), ulps=2)
    assert_close(ours.state, theirs.state)


def test_unseeded_ops_follow_their_distributions():
    count = 20_000

    def function():
        return [
            tf.random.uniform([count]),
            tf.random.uniform([count]),
            tf.random.normal([count]),
            tf.random.truncated_normal([count]),
            tf.random.uniform([count], 2, 6, tf.int32),
            tf.random.categorical(tf.math.log([[0.25, 0.75]]), count),
            tf.random.shuffle(tf.range(count)),
        ]

    tf.random.set_seed(None)
    step = compiled(function)
    first, second = ([x.numpy() for x in step()] for _ in range(2))
    moments = [(0.5, 12**-0.5)] * 2 + [(0, 1), (0, 0.8796), (3.5, 1.25**0.5), (0.75, 3**0.5 / 4)]
    for x, (mean, deviation) in zip(first, moments):
        six_errors = 6 * deviation / count**0.5
        assert (x.mean(), x.std()) == pytest.approx((mean, deviation), abs=six_errors)
    assert np.abs(first[3]).max() < 2
    np.testing.assert_array_equal(np.sort(first[-1]), np.arange(count))
    assert not np.array_equal(first[0], first[1])
    assert not any(np.array_equal(a, b) for a, b in zip(first, second))


def test_seeded_ops_are_refused():
    with pytest.raises(tf.errors.InvalidArgumentError, match="unsupported operations"):
        compiled(lambda: tf.random.uniform([3], seed=1))()
