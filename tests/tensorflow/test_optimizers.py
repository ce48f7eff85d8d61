"""The fused updates of optimisers, on resource variables and on those of version 1."""

import inspect
import os
import subprocess

import numpy as np
import pytest
import tensorflow as tf

import tenfold.tensorflow
from harness import assert_close, assert_rejected, note_ops, random

SHAPE = [3, 7]
SCALARS = {
    "alpha": 0.25,
    "lr": 0.25,
    "momentum": 0.75,
    "rho": 0.875,
    "beta1": 0.875,
    "beta2": 0.9375,
    "beta1_power": 0.75,
    "beta2_power": 0.8125,
    "epsilon": 0.125,
    "l1": 1.5,
    "l2": 0.5,
    "l2_shrinkage": 0.125,
    "lr_power": -0.5,
}
# The range of each variable's first value. Sums of squares are positive.
SLOTS = {"var": (-2, 2), "m": (-1, 1), "mg": (-1, 1), "mom": (-1, 1), "linear": (-3, 3)}
SLOTS |= dict.fromkeys(["accum", "accum_update", "v", "vhat", "ms"], (1.5, 3))

UPDATES = [
    ("GradientDescent", {}),
    ("ProximalGradientDescent", {}),
    ("ProximalGradientDescent", {"l1": -1}),
    ("Momentum", {}),
    ("Momentum", {"use_nesterov": True}),
    ("KerasMomentum", {}),
    ("KerasMomentum", {"use_nesterov": True}),
    ("Adam", {}),
    ("Adam", {"use_nesterov": True}),
    ("AdamWithAmsgrad", {}),
    ("AdaMax", {}),
    ("Adagrad", {}),
    ("Adagrad", {"update_slots": False}),
    ("AdagradV2", {}),
    ("Adadelta", {}),
    ("RMSProp", {}),
    ("CenteredRMSProp", {}),
    ("Ftrl", {}),
    ("Ftrl", {"lr_power": -0.75, "multiply_linear_by_lr": True}),
    ("FtrlV2", {"lr_power": -0.25}),
    ("FtrlV2", {"multiply_linear_by_lr": True}),
]
REAL_ONLY = {"AdamWithAmsgrad", "AdaMax", "Ftrl", "FtrlV2", "ProximalGradientDescent"}
LACKING = {
    tf.float16: {"ProximalGradientDescent"},
    tf.bfloat16: {"ProximalGradientDescent", "AdaMax"},
    tf.float32: set(),
    tf.float64: set(),
    tf.complex64: REAL_ONLY,
}


def first_values(op, dtype):
    names = [name for name in inspect.signature(op).parameters if name in SLOTS]
    return {name: random(SHAPE, dtype, *SLOTS[name], seed) for seed, name in enumerate(names)}


def update(op, options, variables, gradient):
    arguments = {**SCALARS, "grad": gradient, "delta": gradient, **variables, **options}
    for name in SCALARS:
        arguments[name] = tf.constant(arguments[name], gradient.dtype)
    wanted = inspect.signature(op).parameters
    return op(**{name: value for name, value in arguments.items() if name in wanted})


@pytest.mark.parametrize("dtype", LACKING, ids=lambda dtype: dtype.name)
def test_resource_variables(dtype):
    updates = [
        (getattr(tf.raw_ops, f"ResourceApply{name}"), options)
        for name, options in UPDATES
        if name not in LACKING[dtype]
    ]
    gradient = random(SHAPE, dtype, -2, 2, seed=9)

    def train(compile_step):
        state = [tf.nest.map_structure(tf.Variable, first_values(op, dtype)) for op, _ in updates]

        def step(gradient):
            for (op, options), variables in zip(updates, state):
                handles = {name: variable.handle for name, variable in variables.items()}
                update(op, options, handles, gradient)

        compiled = compile_step(step)
        compiled(gradient)
        compiled(gradient * gradient)
        note_ops(tf.function(step).get_concrete_function(gradient).graph.as_graph_def())
        return state

    assert_close(train(tenfold.tensorflow.function), train(tf.function), ulps=6)


def test_version_1_variables(tmp_path):
    gradient = random(SHAPE, seed=9)
    graph = tf.Graph()
    initial, results = {}, []
    for name, options in UPDATES:
        op = getattr(tf.raw_ops, f"Apply{name}", None)
        if op is None:
            continue
        values = first_values(op, tf.float32)
        with graph.as_default():
            slots = {key: tf.raw_ops.VariableV2(shape=SHAPE, dtype=tf.float32) for key in values}
            results.append(tf.identity(update(op, options, slots, tf.constant(gradient.numpy()))))
        initial |= {slots[key]: value.numpy() for key, value in values.items()}

    sizes = " ".join(f"dim {{ size: {size} }}" for size in SHAPE)
    config = [f'fetch {{ id {{ node_name: "{result.op.name}" }} }}' for result in results]
    config += [
        f'variable {{ node_name: "{slot.op.name}" shape {{ {sizes} }} type: DT_FLOAT }}'
        for slot in initial
    ]
    (tmp_path / "config.pbtxt").write_text("\n".join(config))
    (tmp_path / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    np.savez(tmp_path / "in.npz", *initial.values())
    flags = ["--config", "config.pbtxt", "--inputs", "in.npz", "--outputs", "out.npz"]
    subprocess.run([os.environ["TENFOLD_CLI"], "run", "graph.pb", *flags], cwd=tmp_path, check=True)
    note_ops(graph.as_graph_def())

    with tf.compat.v1.Session(graph=graph) as session:
        session.run([tf.raw_ops.Assign(ref=slot, value=value) for slot, value in initial.items()])
        expected = session.run(results) + session.run(list(initial))
    assert_close(list(np.load(tmp_path / "out.npz").values()), expected, ulps=4)


def test_a_gradient_of_another_shape_is_rejected():
    weights = tf.Variable(random(SHAPE))

    def step(gradient, shape):
        gradient = tf.reshape(gradient, shape)
        tf.raw_ops.ResourceApplyGradientDescent(var=weights.handle, alpha=0.5, delta=gradient)

    assert_rejected(step, random(SHAPE), tf.constant([7, 3]), match=r"must be f32\[3,7\]")
