"""Trains a small network to tell shapes apart, for classifier_main.cc.

python classifier.py build
tenfold compile build/model --batch-size 1 --name classify --cpp-class Classifier --out build
c++ classifier_main.cc -Ibuild build/classify.o -o classify && ./classify build/ring.pgm
"""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

SHAPES = ("disc", "ring", "cross")
SIDE = 24


def draw(shape: str, rng: np.random.Generator) -> NDArray[np.uint8]:
    y, x = np.indices((SIDE, SIDE)) - rng.uniform(9, 15, (2, 1, 1))
    radius = rng.uniform(5, 8)
    distance = np.hypot(x, y)
    ink = distance < radius
    if shape == "ring":
        ink &= distance > radius - 2
    if shape == "cross":
        ink &= np.minimum(abs(x), abs(y)) < 1
    return (200 * ink + rng.integers(0, 50, ink.shape)).astype(np.uint8)


def train(rng: np.random.Generator) -> keras.Model:
    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input((SIDE, SIDE, 1)),
            layers.Rescaling(1 / 255),
            layers.Conv2D(8, 5, strides=2, activation="relu"),
            layers.Conv2D(16, 5, activation="relu"),
            layers.GlobalMaxPooling2D(),
            layers.Dense(len(SHAPES), activation="softmax"),
        ]
    )
    labels = rng.integers(0, len(SHAPES), 1024)
    images = np.stack([draw(SHAPES[label], rng) for label in labels])[..., None]
    model.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy")
    model.fit(images, labels, epochs=6, verbose=0)
    return model


def main(folder: Path) -> None:
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    model = train(rng)

    archive = keras.export.ExportArchive()
    archive.track(model)
    image = tf.TensorSpec((None, SIDE, SIDE, 1), name="image")
    archive.add_endpoint("serve", lambda image: {"odds": model(image)}, [image])
    archive.write_out(str(folder / "model"), verbose=False)
    for shape in SHAPES:
        header = f"P5 {SIDE} {SIDE} 255\n".encode()
        (folder / f"{shape}.pgm").write_bytes(header + draw(shape, rng).tobytes())


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
