"""Variables, as other threads, ops on the host and SavedModels see them."""

import random
import signal
import subprocess
import sys
import threading

import pytest
import tensorflow as tf

from harness import assert_close
from tenfold.tensorflow import function


@pytest.mark.parametrize("other", ["same", "second", "eager", "raw", "scatter", "plain", "node"])
def test_threads_lose_no_update(other):
    count = tf.Variable([0.0])
    x = tf.ones([100, 100])

    def add(x):
        count.assign_add([1 + 0 * tf.reduce_sum(x @ x)])

    step, second = function(add), function(add)
    beside = {
        "same": lambda x: step(x[1:, 1:]),
        "second": second,
        "eager": lambda _: count.assign_add([1.0]),
        "raw": lambda _: tf.raw_ops.AssignSubVariableOp(resource=count.handle, value=[-1.0]),
        "scatter": lambda _: count.scatter_nd_add([[0]], [1.0]),
        "plain": tf.function(add),
        "node": tf.function(lambda x: second(x), autograph=False),
    }[other]
    step(x)
    beside(x)
    threads = [
        threading.Thread(target=lambda f=f: [f(x) for _ in range(200)]) for f in (step, beside)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert count.numpy() == [402]


@pytest.mark.parametrize("is_compiled", [False, True])
def test_python_sees_and_changes_variables(is_compiled):
    v, only_read, seen = tf.Variable(1.0), tf.Variable(0.0), []
    add = function(v.assign_add, autograph=False) if is_compiled else v.assign_add

    def on_host():
        seen.append(float(v))
        add(tf.constant(10.0))
        only_read.assign_add(1.0)

    @function
    def f():
        for _ in tf.range(2):
            with tf.control_dependencies([v.assign_add(2.0)]):
                done = tf.py_function(on_host, [], [])
            with tf.control_dependencies([done]):
                v.assign_add(only_read)
        return v + 0

    assert (float(f()), seen, float(v), float(only_read)) == (28, [3, 16], 28, 2)


def test_an_input_pipeline_sees_variables():
    v = tf.Variable(0.0)
    dataset = tf.data.Dataset.range(2).map(lambda _: v + 0)
    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    items = iter(dataset.with_options(options))

    @function
    def f():
        with tf.control_dependencies([v.assign_add(1.0)]):
            return next(items)

    assert [float(f()), float(f())] == [1, 2]


def test_python_in_a_loops_condition():
    v = tf.Variable(0.0)

    def counting(test):
        def body():
            v.assign_add(1.0)
            return [tf.constant(0)]

        def goes_on(_):
            return tf.ensure_shape(tf.py_function(test, [], tf.bool), [])

        return function(lambda: tf.while_loop(goes_on, lambda _: body(), [0]))

    counting(lambda: v < 3)()
    assert float(v) == 3
    with pytest.raises(tf.errors.InvalidArgumentError, match="in the loop's body"):
        counting(lambda: v.assign_add(1.0) < 9)()


def test_one_variable_under_two_names_in_a_plain_function():
    v = tf.Variable(1.0)

    @function
    def bump(w):
        with tf.control_dependencies([w.assign_add(1.0)]):
            return v + 0

    assert float(tf.function(lambda: bump(v), autograph=False)()) == 2


def test_a_saved_model_keeps_methods_and_attributes(tmp_path):
    class Scale(tf.Module):
        def __init__(self):
            self.w = tf.Variable(2.0)
            self.shift = function(lambda x: x + self.w)

        @function
        def __call__(self, x):
            return self.w * x

        @function(input_signature=[tf.TensorSpec([])])
        def never_called(self, x):
            return x - self.w

    module, x = Scale(), tf.constant(3.0)
    module(x)
    module.shift(x)
    tf.saved_model.save(module, str(tmp_path), signatures=module.never_called)
    loaded = tf.saved_model.load(str(tmp_path))
    assert_close([loaded(x), loaded.shift(x), loaded.never_called(x)], [6.0, 5.0, 1.0])
    assert_close(loaded.signatures["serving_default"](x), {"output_0": 1.0})


def test_ctrl_c_stops_a_loop():
    code = """if True:
        import tensorflow as tf
        from tenfold.tensorflow import function
        v = tf.Variable(0.0)

        def spin(x):
            x = tf.py_function(lambda x: print("running", flush=True) or x, [x], x.dtype)
            x = tf.ensure_shape(x, [])
            return v.assign_add(tf.while_loop(lambda y: y < 2, lambda y: [tf.sin(y)], [x])[0])

        try:
            function(spin, autograph=False)(tf.constant(1.0))
        except KeyboardInterrupt:
            print("stopped at", float(v.assign_add(1.0)))
    """
    with subprocess.Popen(
        [sys.executable, "-c", code],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stdout.readline() == "running\n"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.3)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == "stopped at 1.0\n"
        finally:
            process.kill()


class RandomProgram:
    """Statements on three variables and a running value. Each waits for the one before."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.variables = [tf.Variable(tf.range(4.0, dtype=tf.float64) / k) for k in (3, -5, 7)]
        self.seen = []
        self.body = self.block(depth=0)

    def block(self, depth):
        statements = [self.statement(depth) for _ in range(self.rng.randint(2, 5 - depth))]

        def run(x, n):
            for statement in statements:
                x = statement(x, n)
            return x

        return run

    def statement(self, depth):
        v, w = self.rng.choices(self.variables, k=2)
        row = self.rng.randrange(4)

        def on_host(x):
            self.seen.append(v.numpy())
            w.assign_add(x / 4)
            return 0.0

        def effect(run):
            def statement(x, n):
                with tf.control_dependencies([x]):
                    done = run(tf.stop_gradient(x))
                with tf.control_dependencies([done]):
                    return tf.identity(x)

            return statement

        def read(x, n):
            with tf.control_dependencies([x]):
                # A product under the sine would make loops chaotic, and magnify rounding.
                return tf.sin(x + v) * tf.cos(w)

        choices = [
            read,
            read,
            lambda x, n: x + tf.reduce_sum(tf.sin(x[n : n + 2])),
            effect(lambda x: v.assign(tf.cos(x))),
            effect(lambda x: v.assign_sub(x / 8)),
            effect(lambda x: v.scatter_nd_add([[row]], x[:1] / 2)),
            effect(lambda x: tf.numpy_function(on_host, [x], tf.float64)),
        ]
        if depth > 0:
            del choices[2]
        if depth < 2 and self.rng.random() < 0.3:
            a, b = self.block(depth + 1), self.block(depth + 1)

            def loop(x, n):
                return tf.while_loop(lambda i, _: i < n, lambda i, y: (i + 1, a(y, n)), (0, x))[1]

            choices = [loop, lambda x, n: tf.cond(x[row] > 0, lambda: a(x, n), lambda: b(x, n))]
        return self.rng.choice(choices)

    def history(self, compiler):
        """The results of some calls, their gradients after a further change, and the state."""
        f = compiler(self.body, autograph=False)
        if self.rng.random() < 0.3:
            f = tf.function(lambda x, n, inner=f: inner(x, n), autograph=False)
        history = []
        for _ in range(3):
            x = tf.constant([self.rng.uniform(-1, 1) for _ in range(4)], tf.float64)
            n = tf.constant(self.rng.randrange(4))
            if self.rng.random() < 0.5:
                history.append(f(x, n))
                continue
            with tf.GradientTape(persistent=self.rng.random() < 0.3) as tape:
                tape.watch(x)
                y = f(x, n)
            self.rng.choice(self.variables).assign_add(x)
            history += [y, tape.gradient(y, [x, *self.variables], unconnected_gradients="zero")]
        return history, self.variables, self.seen


@pytest.mark.parametrize("seed", range(8))
def test_random_stateful_functions(seed):
    ours, theirs = (RandomProgram(seed).history(each) for each in (function, tf.function))
    assert_close(ours, theirs, ulps=2**16)
