"""Writes the first inputs of the fuzzers of TensorFlow's files, into a folder for each."""

import importlib
import io
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest.mock import Mock

# Writing the fingerprint crashes some builds.
os.environ["TF_FLAG_SAVED_MODEL_FINGERPRINTING"] = "false"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.compiler.tf2xla import tf2xla_pb2
from tensorflow.core.protobuf import saved_model_pb2

from corpus import SEPARATOR, TESTS, write_seeds

# The tests whose subject is ops.
OP_TESTS = """control convolutions elementwise fourier gather_scatter images linear_algebra
    normalization optimizers pooling products quantization random rearrange reductions shapes
    slices version_1"""
CONFIG_FIELD = 15


def without_notes(graph: Any) -> Any:
    """Drops what the import does not read, since mutations there would be wasted."""
    graph.ClearField("versions")
    for function in graph.library.function:
        function.ClearField("attr")
        function.ClearField("arg_attr")
    for body in [graph.node, *(function.node_def for function in graph.library.function)]:
        for node in body:
            for name in [name for name in node.attr if name.startswith("_")]:
                del node.attr[name]
    return graph


def config_for(graph: Any, output: str) -> Any:
    config = tf2xla_pb2.Config()
    config.fetch.add().id.node_name = output
    for node in graph.node:
        if node.op == "Placeholder":
            config.feed.add(shape=node.attr["shape"].shape).id.node_name = node.name
    return config


def graphs_of_tests() -> list[tuple[Any, Any]]:
    """A graph and a config for each set of ops that a result in the tests depends on."""
    found: dict[frozenset[str], tuple[Any, Any]] = {}

    def record(function: Callable[..., Any], *arguments: Any, **_: Any) -> None:
        traced = tf.function(function).get_concrete_function(*arguments)
        whole = without_notes(traced.graph.as_graph_def())
        for output in traced.outputs:
            graph = tf.compat.v1.graph_util.extract_sub_graph(whole, [output.op.name])
            bodies = [graph.node, *(function.node_def for function in graph.library.function)]
            ops = frozenset(node.op for body in bodies for node in body)
            found.setdefault(ops, (graph, config_for(graph, output.op.name)))

    def record_one_type(function: Any, make_arguments: Any, types: Any = None, **_: Any) -> None:
        record(
            function, *make_arguments(tf.float32 if not types or tf.float32 in types else types[0])
        )

    sys.path.insert(0, str(TESTS / "tensorflow"))
    sys.modules["tenfold"] = sys.modules["tenfold.tensorflow"] = Mock()  # So no build is needed.
    vars(importlib.import_module("harness")).update(
        compare=record, compare_types=record_one_type, assert_rejected=lambda *_, **__: None
    )
    # With nothing compiled, many of the tests fail.
    paths = [str(TESTS / f"tensorflow/test_{name}.py") for name in OP_TESTS.split()]
    pytest.main(["-p", "no:terminal", "-p", "no:cacheprovider", "-o", "addopts=", *paths])
    return list(found.values())


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + varint(value // 128)


def field(number: int, content: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(content)) + content


def as_text(message: Any) -> bytes:
    return bytes(text_format.MessageToBytes(message, as_one_line=True)).replace(
        b"} node", b"}\nnode"
    )


def take_varint(stream: io.BytesIO) -> int:
    byte = stream.read(1)[0]
    return byte if byte < 128 else byte - 128 + 128 * take_varint(stream)


def entries_of(block: bytes) -> Iterator[bytes]:
    """Those of an uncompressed block of a checkpoint's index, each as a map's entry."""
    offset_count = int.from_bytes(block[-5:-1], "little")
    content = block[: -5 - 4 * offset_count]
    stream, key = io.BytesIO(content), b""
    while stream.tell() < len(content):
        shared_size, new_size, value_size = (take_varint(stream) for _ in range(3))
        key = key[:shared_size] + stream.read(new_size)
        yield field(1, key) + field(2, stream.read(value_size))


def checkpoint_inputs(folder: Path) -> Iterator[bytes]:
    """The parts that targets/checkpoint.cc describes."""
    index = (folder / "variables/variables.index").read_bytes()
    # The footer starts with the offset of the second block. The first one ends in a checksum.
    block = index[: take_varint(io.BytesIO(index[-48:])) - 4]
    data = field(3, (folder / "variables/variables.data-00000-of-00001").read_bytes())
    entries = b"".join(field(1, entry) for entry in entries_of(block))
    snappy = varint(len(block) - 1) + b"\xf4" + (len(block) - 2).to_bytes(2, "little") + block[:-1]
    yield entries + data
    yield field(2, block) + data
    yield field(2, snappy + b"\1") + data
    yield field(5, index)

    model = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    for meta_graph in model.meta_graphs:
        meta_graph.ClearField("object_graph_def")
        meta_graph.ClearField("collection_def")
        meta_graph.meta_info_def.ClearField("stripped_op_list")
        without_notes(meta_graph.graph_def)
    yield entries + data + field(4, model.SerializeToString())


def save_module(folder: str, dtype: Any) -> None:
    module = tf.Module()
    module.weights = tf.Variable(tf.ones([2, 3], dtype))
    signature = tf.function(lambda x: x + module.weights.assign_add(x), autograph=False)
    tf.saved_model.save(module, folder, signature.get_concrete_function(tf.ones([2, 3], dtype)))


def save_partitioned(folder: str, use_resource: bool) -> None:
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        halves = v1.fixed_size_partitioner(2)
        weights = v1.get_variable("w", [4, 3], partitioner=halves, use_resource=use_resource)
        x = v1.placeholder(tf.float32, [None, 4])
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, folder, {"x": x}, {"y": tf.matmul(x, weights)})


def checkpoints() -> Iterator[bytes]:
    cases = [(save_module, dtype) for dtype in [tf.float32, tf.int64, tf.complex64]]
    for save, choice in [*cases, (save_partitioned, True), (save_partitioned, False)]:
        with tempfile.TemporaryDirectory() as folder:
            save(folder, choice)
            yield from checkpoint_inputs(Path(folder))


def main() -> None:
    folder = Path(sys.argv[1])
    write_seeds(folder / "checkpoint", checkpoints())
    graphs = graphs_of_tests()
    write_seeds(
        folder / "graph_def",
        (g.SerializeToString() + field(CONFIG_FIELD, c.SerializeToString()) for g, c in graphs),
    )
    write_seeds(folder / "text_proto", (as_text(g) + SEPARATOR + as_text(c) for g, c in graphs))


if __name__ == "__main__":
    main()
