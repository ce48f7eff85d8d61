"""The workloads of models.py on ONNX Runtime.

MiniLM is its published ONNX file. The other two are built here from the workload's weights, GPT-2
with the fused operators that ONNX Runtime's own transformer optimiser would put in.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from measuring import cores
from pretrained import Weights, model_file

Call = Callable[[], Any]
FUSED = "com.microsoft"


class Graph:
    """An ONNX graph under construction. Values are names, and arrays become constants."""

    def __init__(self) -> None:
        self.inputs: list[Any] = []
        self.constants: list[Any] = []
        self.nodes: list[Any] = []

    def input(self, name: str, shape: list[int | str], element: int = TensorProto.FLOAT) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def value(self, operand: str | np.ndarray) -> str:
        if isinstance(operand, str):
            return operand
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(operand, name))
        return name

    def op(self, kind: str, *operands: Any, also: tuple[str, ...] = (), **attributes: Any) -> str:
        """Gives the operator's first result. `also` names its others."""
        name = f"value{len(self.nodes)}"
        inputs = [self.value(operand) for operand in operands]
        self.nodes.append(helper.make_node(kind, inputs, [name, *also], **attributes))
        return name

    def session(self, outputs: list[str]) -> Any:
        results = [helper.make_tensor_value_info(n, TensorProto.FLOAT, None) for n in outputs]
        graph = helper.make_graph(self.nodes, "model", self.inputs, results, self.constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        model = helper.make_model(graph, opset_imports=operators, ir_version=8)
        return open_session(model.SerializeToString())


def open_session(model: str | bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores()
    # Threads that spin on after a run would slow whatever is timed next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def gpt2_reader(weights: Weights, heads: int) -> Callable[[np.ndarray, list[np.ndarray]], Any]:
    """Makes a function from tokens and each block's past to the next logits and the new pasts.

    A past is [key or value, 1, head, position, feature].
    """
    g = Graph()

    def norm(layer: Weights, x: str) -> str:
        return g.op("LayerNormalization", x, layer["weight"], layer["bias"], epsilon=1e-5)

    def dense(layer: Weights, x: str) -> str:
        return g.op("Add", g.op("MatMul", x, layer["weight"]), layer["bias"])

    table, features = g.value(weights["wte"]["weight"]), weights["wte"]["weight"].shape[1] // heads
    words = g.op("Gather", table, g.input("tokens", [1, "new"], TensorProto.INT32))
    positions = g.input("positions", [1, "new"], TensorProto.INT32)
    x = g.op("Add", words, g.op("Gather", weights["wpe"]["weight"], positions))
    for i, block in enumerate(weights["h"]):
        past = g.input(f"past{i}", [2, 1, heads, "old", features])
        projection = block["attn"]["c_attn"]
        operands = norm(block["ln_1"], x), projection["weight"], projection["bias"], "", past
        settings = {"domain": FUSED, "num_heads": heads, "unidirectional": 1}
        mixed = g.op("Attention", *operands, also=(f"present{i}",), **settings)
        x = g.op("Add", x, dense(block["attn"]["c_proj"], mixed))
        hidden = dense(block["mlp"]["c_fc"], norm(block["ln_2"], x))
        x = g.op("Add", x, dense(block["mlp"]["c_proj"], g.op("FastGelu", hidden, domain=FUSED)))
    last = norm(weights["ln_f"], g.op("Gather", x, np.array(-1), axis=1))
    presents = [f"present{i}" for i in range(len(weights["h"]))]
    session = g.session([g.op("Gemm", last, table, transB=1), *presents])

    def read(tokens: np.ndarray, pasts: list[np.ndarray]) -> Any:
        positions = pasts[0].shape[3] + np.arange(len(tokens), dtype=np.int32)
        inputs = {f"past{i}": past for i, past in enumerate(pasts)}
        inputs |= {"tokens": tokens[None], "positions": positions[None]}
        logits, *pasts = session.run(None, inputs)
        return logits[0], pasts

    return read


def gpt2_prompt(arguments: Any, expected: Any) -> Call:
    weights, tokens = arguments
    _, heads, features = expected[1][0][0].shape
    read = gpt2_reader(weights, heads)
    empty = [np.zeros((2, 1, heads, 0, features), np.float32)] * len(weights["h"])

    def call() -> Any:
        logits, pasts = read(tokens, empty)
        return logits, [tuple(past[:, 0].swapaxes(1, 2)) for past in pasts]

    return call


def gpt2_decode(arguments: Any, expected: Any) -> Call:
    weights, first_logits, cache, start = arguments
    read = gpt2_reader(weights, heads=cache[0][0].shape[1])
    first_pasts = [np.stack(memory)[:, None, :start].swapaxes(2, 3).copy() for memory in cache]

    def call() -> Any:
        logits, pasts = first_logits, first_pasts
        tokens = np.zeros(len(expected[0]), np.int32)
        for step in range(len(tokens)):
            tokens[step] = logits.argmax()
            logits, pasts = read(tokens[step : step + 1], pasts)
        return tokens, logits

    return call


def resnet50(arguments: Any, expected: Any) -> Call:
    weights, images = arguments
    g = Graph()

    def conv_norm(layer: Weights, x: str, stride: int = 1) -> str:
        kernel = layer["convolution"]["weight"].transpose(3, 2, 0, 1)
        x = g.op("Conv", x, kernel, strides=[stride] * 2, pads=[kernel.shape[-1] // 2] * 4)
        names = "weight", "bias", "running_mean", "running_var"
        return g.op("BatchNormalization", x, *(layer["normalization"][name] for name in names))

    planes = images.transpose(0, 3, 1, 2).copy()
    x = g.input("images", list(planes.shape))
    x = g.op("Relu", conv_norm(weights["resnet"]["embedder"]["embedder"], x, stride=2))
    x = g.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for depth, stage in enumerate(weights["resnet"]["encoder"]["stages"]):
        for index, block in enumerate(stage["layers"]):
            stride = 2 if depth > 0 and index == 0 else 1
            narrow, spatial, widen = block["layer"]
            y = g.op("Relu", conv_norm(spatial, g.op("Relu", conv_norm(narrow, x)), stride))
            shortcut = conv_norm(block["shortcut"], x, stride) if "shortcut" in block else x
            x = g.op("Relu", g.op("Add", conv_norm(widen, y), shortcut))
    pooled, head = g.op("Flatten", g.op("GlobalAveragePool", x)), weights["classifier"]["1"]
    session = g.session([g.op("Gemm", pooled, head["weight"], head["bias"], transB=1)])
    return lambda: session.run(None, {"images": planes})


def minilm(arguments: Any, expected: Any) -> Call:
    _, tokens, mask = arguments
    session = open_session(model_file("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    inputs = {"input_ids": tokens, "attention_mask": mask, "token_type_ids": 0 * tokens}
    inputs = {name: array.astype(np.int64) for name, array in inputs.items()}
    shares = mask[:, None].astype(np.float32)

    def call() -> Any:
        pooled = (shares @ session.run(None, inputs)[0])[:, 0]
        return pooled / np.linalg.norm(pooled, axis=-1, keepdims=True)

    return call


def prepare(name: str, arguments: Any, expected: Any) -> Call:
    """A call of the named workload. Of XLA's results, `expected`, only the shapes are used."""
    makers = {make.__name__: make for make in (gpt2_prompt, gpt2_decode, resnet50, minilm)}
    return makers[name](arguments, expected)
