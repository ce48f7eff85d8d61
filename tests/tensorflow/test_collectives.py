"""Collective ops and shardings in graphs. NumPy is the reference."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.compiler.xla.experimental import xla_sharding
from test_files import error_of, in_fresh_folder, run, save, tenfold  # noqa: F401

from harness import note_ops, whole
from tenfold.tensorflow import function

ops = tf.raw_ops


def among(size, key=1):
    return {"group_size": size, "group_key": key, "instance_key": 1, "ordering_token": []}


def assigned(groups, device=0):
    return among(
        *ops.CollectiveAssignGroupV2(group_assignment=groups, device_index=device, base_key=10)
    )


def reduce(x, group, merge="Add", final="Id"):
    return ops.CollectiveReduceV2(input=x, merge_op=merge, final_op=final, **group)


def hlo(fn, *arguments):
    return function(fn).experimental_get_compiler_ir(*arguments)()


def run_saved(fn, options, **arrays):
    """Each array has a row for each device."""
    specs = [tf.TensorSpec(x.shape[1:], x.dtype, name) for name, x in arrays.items()]
    note_ops(save(fn, *specs).graph.as_graph_def())
    np.savez("in.npz", **arrays)
    tenfold(f"run model {options} --inputs in.npz --outputs out.npz")
    return dict(np.load("out.npz"))


def test_each_collective_has_its_groups_and_its_own_channel():
    @tf.function
    def pairs(x):
        return reduce(x, assigned([[0, 2], [3, 1]]))

    def fn(x):
        return pairs(x) + pairs(x) + reduce(x, among(4))

    lines = [line for line in hlo(fn, whole([3])).splitlines() if " all-reduce(" in line]
    groups = sorted(re.search(r"replica_groups=(\S+}})", line)[1] for line in lines)
    assert groups == ["{{0,1,2,3}}", "{{0,2},{3,1}}", "{{0,2},{3,1}}"]
    assert len({re.search(r"channel_id=(\d+)", line)[1] for line in lines}) == 3


def test_a_group_of_one_runs_alone():
    def fn(x):
        return reduce(x, assigned([[0]]))

    x = whole([3])
    assert "replica_groups={{0}}" in hlo(fn, x)
    np.testing.assert_array_equal(function(fn)(x), x)


def test_the_command_runs_the_replicas():
    def fn(x, device):
        pairs, everyone = assigned([[0, 2], [3, 1]], device), among(4)
        return {
            "key": pairs["group_key"],
            "sum": reduce(x, pairs),
            "mean": reduce(x, everyone, final="Div"),
            "product": reduce(x, everyone, "Mul"),
            "range": reduce(x, everyone, "Max") - reduce(x, everyone, "Min"),
            "gathered": ops.CollectiveGatherV2(input=x, **pairs),
            "scattered": ops.CollectiveReduceScatterV2(
                input=x, merge_op="Add", final_op="Id", **everyone
            ),
            "exchanged": ops.CollectiveAllToAllV2(input=x, **everyone),
            "looped": tf.while_loop(
                lambda i, _: i < 3, lambda i, y: (i + 1, reduce(y, pairs)), (0, x)
            )[1],
        }

    x = whole([4, 4, 2]).numpy()
    results = run_saved(fn, "--replicas 4", x=x, device=np.arange(4, dtype=np.int32))
    sums = x + x[[2, 3, 0, 1]]
    expected = {
        "key": [10, 11, 10, 11],
        "sum": sums,
        "mean": [x.mean(0)] * 4,
        "product": [x.prod(0)] * 4,
        "range": [np.ptp(x, 0)] * 4,
        "gathered": [np.concatenate(x[device % 2 :: 2]) for device in range(4)],
        "scattered": x.sum(0)[:, None],
        "exchanged": x.swapaxes(0, 1),
        "looped": 4 * sums,
    }
    assert results.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_array_equal(results[name], value, err_msg=name)
    assert "replica 3, but the program runs on 3" in error_of(
        "show model --replicas 3 --stage optimized"
    )


def test_a_sharding_splits_a_product():
    def fn(x, w):
        return xla_sharding.split(x, 1, 2, use_sharding_op=True) @ w

    x, w = whole([3, 8]), whole([8, 5])
    note_ops(tf.function(fn).get_concrete_function(x, w).graph.as_graph_def())
    np.testing.assert_array_equal(function(fn)(x, w), x.numpy() @ w.numpy())
    assert "num_partitions=2" in hlo(fn, x, w)
    save(fn, tf.TensorSpec.from_tensor(x), tf.TensorSpec.from_tensor(w))
    np.testing.assert_array_equal(run("model", x=x, w=w)["output_0"], x.numpy() @ w.numpy())


@pytest.mark.parametrize(
    ("fn", "message"),
    [
        (lambda x: reduce(x, among(2)), "among 2 replicas, but runs on 1"),
        (lambda x: reduce(x, among(0)), "must have from 1"),
        (lambda x: reduce(reduce(x, among(2)), among(3)), "an earlier collective is among 2"),
        (lambda x: reduce(x, assigned([[0, 2]])), "must list each device once"),
        (lambda x: reduce(x, assigned([[0]], 1)), "not found in the group assignment"),
        (lambda x: reduce(x, assigned([[0], [1]]) | {"group_size": 2}), "is for groups of 1"),
        (lambda x: ops.CollectiveAllToAllV2(input=x, **among(2)), "multiple of the group size"),
        (lambda x: reduce(tf.unique(x).y, among(2)), "unsupported operations"),
    ],
)
def test_errors(fn, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        function(fn)(whole([3]))


def test_strategies():
    """Logical devices must be chosen before TensorFlow starts, so these get their own process."""
    command = [sys.executable, "-m", "pytest", Path(__file__).with_name("strategies.py")]
    paths = os.pathsep.join(map(os.path.abspath, sys.path))
    done = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
