"""Names what a photograph shows with ResNet-50. Needs Pillow to read the file."""

import argparse
from pathlib import Path

import jax
import numpy as np
from jax import Array, lax

from pretrained import Weights, load_config, load_weights

MODEL = "microsoft/resnet-50"
SIZE = 224


def load(model: str = MODEL) -> Weights:
    """The weights, with each kernel turned from PyTorch's OIHW to HWIO."""
    return jax.tree.map(
        lambda array: array.transpose(2, 3, 1, 0).copy() if array.ndim == 4 else array,
        load_weights(model),
    )


def conv_norm(layer: Weights, x: Array, stride: int = 1) -> Array:
    kernel, norm = layer["convolution"]["weight"], layer["normalization"]
    padding = [(size // 2, size // 2) for size in kernel.shape[:2]]
    x = lax.conv_general_dilated(
        x, kernel, (stride, stride), padding, dimension_numbers=("NHWC", "HWIO", "NHWC")
    )
    scale = norm["weight"] * lax.rsqrt(norm["running_var"] + 1e-5)
    return (x - norm["running_mean"]) * scale + norm["bias"]


def bottleneck(block: Weights, x: Array, stride: int) -> Array:
    narrow, spatial, widen = block["layer"]
    y = jax.nn.relu(conv_norm(narrow, x))
    y = jax.nn.relu(conv_norm(spatial, y, stride))
    shortcut = conv_norm(block["shortcut"], x, stride) if "shortcut" in block else x
    return jax.nn.relu(conv_norm(widen, y) + shortcut)


def classify(weights: Weights, images: Array) -> Array:
    """The logits of each of a batch of images, [batch, row, column, colour]."""
    x = jax.nn.relu(conv_norm(weights["resnet"]["embedder"]["embedder"], images, stride=2))
    padding = ((0, 0), (1, 1), (1, 1), (0, 0))
    x = lax.reduce_window(x, -np.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), padding)
    for depth, stage in enumerate(weights["resnet"]["encoder"]["stages"]):
        for index, block in enumerate(stage["layers"]):
            x = bottleneck(block, x, stride=2 if depth > 0 and index == 0 else 1)
    head = weights["classifier"]["1"]
    return x.mean((1, 2)) @ head["weight"].T + head["bias"]


def read_image(path: Path) -> np.ndarray:
    """The middle of the picture, scaled and normalised as in the model's training."""
    from PIL import Image, ImageOps

    border = 16
    square = ImageOps.fit(Image.open(path).convert("RGB"), (SIZE + 2 * border,) * 2)
    pixels = np.asarray(ImageOps.crop(square, border)) / 255
    return ((pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).astype(np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path)
    parser.add_argument("--model", default=MODEL, help="a name on the hub, or a folder")
    options = parser.parse_args()
    try:
        image = read_image(options.image)
    except OSError as error:
        parser.error(str(error))

    logits = jax.jit(classify)(load(options.model), image[None])[0]
    chances, classes = lax.top_k(jax.nn.softmax(logits), 5)
    labels = load_config(options.model)["id2label"]
    for chance, index in zip(chances.tolist(), classes.tolist()):
        print(f"{chance:6.1%}  {labels[str(index)]}")


if __name__ == "__main__":
    main()
