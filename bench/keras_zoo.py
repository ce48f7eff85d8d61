"""Keras models with seeded weights, as functions that TensorFlow can trace and save."""

import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

IMAGE = (1, 224, 224, 3)
TOLERANCE = 1e-4  # of the largest difference, relative to the largest value


@dataclass(frozen=True)
class Case:
    function: Callable[..., Any]
    inputs: dict[str, Any]
    variables: list[Any]

    def traced(self, jit_compile: bool = False) -> Any:
        specs = [tf.TensorSpec(x.shape, x.dtype, name) for name, x in self.inputs.items()]
        return tf.function(self.function, input_signature=specs, jit_compile=jit_compile)

    def save(self, folder: Path) -> list[str]:
        """Writes a SavedModel and its inputs, and returns them as the command's arguments."""
        module = tf.Module()
        module.state = self.variables
        module.serve = self.traced()
        tf.saved_model.save(module, folder / "model", {"serving_default": module.serve})
        np.savez(folder / "inputs.npz", **self.inputs)
        return [str(folder / "model"), "--inputs", str(folder / "inputs.npz")]


def check(case: Case, arguments: list[str], folder: Path) -> None:
    """Raises unless `tenfold run` gives TensorFlow's outputs and leaves the same variables."""
    output = folder / "results.npz"
    subprocess.run([os.environ["TENFOLD_CLI"], "run", *arguments, "--outputs", output], check=True)
    variables = {variable.name.removesuffix(":0"): variable for variable in case.variables}
    with np.load(output) as results:
        actual = {name: variable.numpy() for name, variable in variables.items()} | dict(results)
    expected = case.traced()(*case.inputs.values()) | variables
    assert actual.keys() == expected.keys()
    for name, tensor in expected.items():
        wanted = tensor.numpy()
        allowed = TOLERANCE * np.abs(wanted).max() if tensor.dtype.is_floating else 0
        np.testing.assert_allclose(actual[name], wanted, rtol=0, atol=allowed, err_msg=name)


def inference(model: Any, x: np.ndarray) -> Case:
    variables = [variable.value for variable in model.variables]
    return Case(lambda x: {"y": model(x, training=False)}, {"x": x}, variables)


def image_model(make: Callable[..., Any]) -> Case:
    """Fresh weights let the signal die out, so that any two results would agree. These do not."""
    model = make(weights=None, input_shape=IMAGE[1:], classifier_activation=None)
    images = np.random.default_rng(0).uniform(0, 255, (2, *IMAGE[1:])).astype(np.float32)
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0  # One pass then sets its statistics.
        elif type(layer).__name__ == "LayerScale":
            layer.gamma.assign(tf.fill(layer.gamma.shape, 0.5))
    model(images, training=True)
    return inference(model, images[:1])


def lstm() -> Case:
    """Tags 16 sequences of 100 tokens."""
    tokens = np.random.default_rng(0).integers(0, 5000, (16, 100), np.int32)
    stack = [layers.Embedding(5000, 64), layers.LSTM(128, return_sequences=True), layers.Dense(10)]
    return inference(keras.Sequential([keras.Input([100], dtype="int32"), *stack]), tokens)


def transformer() -> Case:
    """Four encoder blocks, 256 wide, on 4 sequences of 128 tokens."""
    tokens = keras.Input([128], dtype="int32")
    x = layers.Embedding(5000, 256)(tokens)
    for _ in range(4):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 64)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(256)(layers.Dense(1024, "gelu")(x)))
    model = keras.Model(tokens, layers.Dense(10)(x))
    return inference(model, np.random.default_rng(0).integers(0, 5000, (4, 128), np.int32))


def adam_step() -> Case:
    """A small convolutional network with dropout learns from 64 images of 28 by 28."""
    model = keras.Sequential(
        [
            keras.Input([28, 28, 1]),
            layers.Conv2D(32, 3, activation="relu"),
            layers.MaxPooling2D(),
            layers.Conv2D(64, 3, activation="relu"),
            layers.AveragePooling2D(2),
            layers.Flatten(),
            layers.Dense(128, "relu"),
            layers.Dropout(0.25),
            layers.Dense(10),
        ]
    )
    optimizer = keras.optimizers.Adam()
    loss_of = keras.losses.SparseCategoricalCrossentropy(from_logits=True)

    def step(images: Any, labels: Any) -> dict[str, Any]:
        with tf.GradientTape() as tape:
            loss = loss_of(labels, model(images, training=True))
        optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
        return {"loss": loss}

    rng = np.random.default_rng(0)
    images, labels = rng.random((64, 28, 28, 1), np.float32), rng.integers(0, 10, 64, np.int32)
    for _ in range(3):  # The first steps follow only the gradient's sign, which rounding can flip.
        step(images, labels)
    variables = [variable.value for variable in model.variables + optimizer.variables]
    return Case(step, {"images": images, "labels": labels}, variables)


MAKERS: dict[str, Callable[[], Case]] = {
    "ResNet50": partial(image_model, keras.applications.ResNet50),
    "MobileNetV3Large": partial(image_model, keras.applications.MobileNetV3Large),
    "EfficientNetB0": partial(image_model, keras.applications.EfficientNetB0),
    "ConvNeXtTiny": partial(image_model, keras.applications.ConvNeXtTiny),
    "lstm": lstm,
    "transformer": transformer,
    "adam_step": adam_step,
}


def make(name: str) -> Case:
    keras.utils.set_random_seed(0)
    return MAKERS[name]()
