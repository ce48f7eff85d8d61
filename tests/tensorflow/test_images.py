"""Resizes, crops, projective transforms and colour."""

import numpy as np
import pytest
import tensorflow as tf

from harness import FLOATS, assert_rejected, compare, compare_types, random

ops = tf.raw_ops
MODES = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
# From 7 by 10. At 49 and 41, f32 rounding decides which pixel is nearest.
SIZES = [(3, 4), (14, 30), (49, 41), (1, 1), (7, 10), (5, 23)]
KERNELS = [
    "lanczos1",
    "lanczos3",
    "lanczos5",
    "gaussian",
    "box",
    "triangle",
    "keyscubic",
    "mitchellcubic",
]


def with_gradient(function, *arguments):
    """The result, and the gradients of a weighted sum of it."""
    with tf.GradientTape() as tape:
        tape.watch(arguments)
        result = function(*arguments)
    return result, tape.gradient(result, arguments, random(result.shape, result.dtype, 0, 1))


def test_nearest_is_exact():
    def resize(x):
        return [
            ops.ResizeNearestNeighbor(images=x, size=size, **mode)
            for mode in MODES
            for size in SIZES
        ]

    compare(resize, random([2, 7, 10, 3]))


@pytest.mark.parametrize("name", ["ResizeNearestNeighbor", "ResizeBilinear", "ResizeBicubic"])
def test_resize_and_gradient(name):
    def resize(x):
        return [
            with_gradient(lambda x, s=size, m=mode: getattr(ops, name)(images=x, size=s, **m), x)
            for mode in MODES
            for size in SIZES[:4]
        ]

    # TensorFlow adds up to 400 terms of a gradient one by one.
    compare(resize, random([2, 7, 10, 3]), ulps=8)


def test_area():
    def resize(x):
        sizes = [(3, 4), (14, 30), (1, 1), (7, 17)]
        return [ops.ResizeArea(images=x, size=s, **mode) for mode in MODES[:2] for s in sizes]

    compare(resize, random([2, 7, 20, 3], low=0), ulps=4)


def test_resize_types_and_thin_images():
    def resize(x):
        names = ["ResizeNearestNeighbor", "ResizeBilinear", "ResizeBicubic", "ResizeArea"]
        return [getattr(ops, name)(images=x, size=[3, 4], align_corners=True) for name in names]

    types = [tf.uint8, tf.int16, tf.int64, *FLOATS]
    compare_types(resize, lambda t: [random([1, 1, 5, 2], t, 0, 100)], types, ulps=2)
    compare(resize, tf.zeros([0, 2, 2, 1]))


def test_gradient_types():
    def nearest(g):
        return ops.ResizeNearestNeighborGrad(grads=g, size=[2, 9])

    def bilinear(x):
        return ops.ResizeBilinearGrad(grads=random([1, 5, 3, 2]), original_image=x)

    types = [tf.uint8, tf.int32, *FLOATS]
    compare_types(nearest, lambda t: [tf.cast(random([1, 4, 6, 2], tf.uint8), t)], types)
    compare_types(bilinear, lambda t: [random([1, 3, 4, 2], t)], FLOATS[:3], ulps=2)


def test_bilinear_keeps_flat_areas_exact():
    compare(lambda x: tf.image.resize(x, [13, 17]), tf.fill([1, 5, 7, 3], np.uint8(255)))


def test_an_infinite_pixel_stays_local():
    x = random([1, 9, 9, 1]).numpy()
    x[0, 0, 0] = np.inf
    compare(lambda x: tf.image.resize(x, [4, 7], "area"), tf.constant(x), ulps=4)


@pytest.mark.parametrize("antialias", [False, True])
def test_scale_and_translate(antialias):
    def resize(x, kernel):
        return ops.ScaleAndTranslate(
            images=x,
            size=[6, 15],
            scale=[0.3, 1.7],
            translation=[-0.4, 2.5],
            kernel_type=kernel,
            antialias=antialias,
        )

    def every_kernel(x):
        return [with_gradient(lambda x, k=kernel: resize(x, k), x) for kernel in KERNELS]

    # TensorFlow evaluates the cubics in f32, where their terms cancel.
    compare(every_kernel, random([1, 19, 8, 2]), ulps=16)


def test_every_method_of_resize():
    def resize(x):
        methods = [
            "bilinear",
            "lanczos3",
            "bicubic",
            "gaussian",
            "nearest",
            "area",
            "mitchellcubic",
        ]
        return [tf.image.resize(x, [5, 11], method, antialias=True) for method in methods]

    compare(resize, random([12, 7, 3], tf.uint8, 0, 256), ulps=16)


def test_bad_resizes():
    x = random([1, 4, 4, 1])
    both = {"align_corners": True, "half_pixel_centers": True}
    assert_rejected(lambda x: ops.ResizeBilinear(images=x, size=[2, 2], **both), x, match="align")
    assert_rejected(lambda x: ops.ResizeArea(images=x, size=[0, 2]), x, match="positive")
    assert_rejected(lambda x: ops.ResizeArea(images=x, size=[2, 2]), x[:, :0], match="positive")

    def scale(x, by, kernel):
        return ops.ScaleAndTranslate(
            images=x, size=[2, 2], scale=[by, 1.0], translation=[0.0, 0.0], kernel_type=kernel
        )

    assert_rejected(lambda x: scale(x, 0.0, "box"), x, match="greater than zero")
    assert_rejected(lambda x: scale(x, 1.0, "sinc"), x, match="kernel type")


BOXES = tf.constant(
    [[0, 0, 1, 1], [0.1, 0.2, 0.7, 0.9], [0.9, 0.8, 0.2, 0.1], [-0.3, 0.4, 0.6, 1.4]], tf.float32
)
OWNERS = tf.constant([1, 0, 1, 0])


@pytest.mark.parametrize("method", ["bilinear", "nearest"])
def test_crop_and_resize(method):
    def crop(x, boxes, owners, size=(5, 8)):
        return tf.image.crop_and_resize(x, boxes, owners, size, method, extrapolation_value=-7)

    def crops(x, boxes, owners):
        return [
            with_gradient(lambda x, boxes, size=size: crop(x, boxes, owners, size), x, boxes)
            for size in [(5, 8), (1, 3), (4, 1)]
        ]

    x = random([2, 7, 10, 3])
    compare(crops, x, BOXES, OWNERS, ulps=16)
    compare(crop, x, BOXES[:0], OWNERS[:0])
    types = [tf.uint8, tf.int32, tf.float16, tf.float64]
    compare_types(crop, lambda t: [random([2, 7, 10, 1], t), BOXES, OWNERS], types, ulps=2)
    assert_rejected(crop, x, BOXES, OWNERS + 1, match="outside")
    assert_rejected(crop, x, BOXES / 0, OWNERS, match="not finite")


TRANSFORMS = tf.constant(
    [
        [0.8, -0.6, 2.5, 0.6, 0.8, -3.0, 0, 0],
        [3.1, 0.2, -17.0, -0.4, 4.5, -20.5, 0.01, 0.02],
        [1, 0, 0.5, 0, 1, -1.5, -0.25, 0],  # Column 4 is at infinity.
    ]
)


def transform(x, transforms, interpolation, mode):
    return ops.ImageProjectiveTransformV3(
        images=x,
        transforms=transforms,
        output_shape=[11, 13],
        fill_value=9.5,
        interpolation=interpolation,
        fill_mode=mode,
    )


@pytest.mark.parametrize("interpolation", ["NEAREST", "BILINEAR"])
def test_projective_transform(interpolation):
    def every_mode(x, transforms):
        modes = ["CONSTANT", "NEAREST", "REFLECT", "WRAP"]
        return [transform(x, transforms, interpolation, mode) for mode in modes]

    def without_fill_value(x):
        return ops.ImageProjectiveTransformV2(
            images=x, transforms=TRANSFORMS[:1], output_shape=[4, 5], interpolation=interpolation
        )

    compare(every_mode, random([3, 6, 7, 2]), TRANSFORMS)
    compare(every_mode, random([3, 1, 2, 1], tf.uint8, 0, 256), TRANSFORMS)
    types = [tf.uint8, tf.int32, tf.int64, *FLOATS]
    compare_types(without_fill_value, lambda t: [random([2, 6, 7, 3], t, 0, 256)], types)


def test_bad_projective_transforms():
    x = random([2, 4, 4, 1])
    assert_rejected(lambda x: transform(x, TRANSFORMS, "NEAREST", "WRAP"), x, match="transforms")


def colors(dtype=tf.float32):
    """Seeded ones, then greys, ties and values out of range."""
    odd = [[0, 0, 0], [1, 1, 1], [1, 0, 0], [1, 1, 0], [0, 1, 1], [1, 0, 1], [-1, 0.5, 2]]
    odd += [[-1, -2, -3]]
    pixels = tf.concat([random([40, 3], dtype, 0, 1), tf.cast(odd, dtype)], 0)
    return tf.reshape(pixels, [2, 4, 6, 3])


def test_color_spaces():
    compare_types(lambda x: ops.RGBToHSV(images=x), lambda t: [colors(t)], FLOATS, ulps=1)
    compare_types(lambda x: ops.HSVToRGB(images=x), lambda t: [colors(t)], FLOATS, ulps=2)
    compare(tf.image.rgb_to_hsv, tf.constant([0.25, 0.5, 1.0]), ulps=1)


def test_adjustments():
    def adjust(x, amounts):
        return [
            [
                ops.AdjustHue(images=x, delta=amount),
                ops.AdjustSaturation(images=x, scale=amount),
                ops.AdjustContrastv2(images=x, contrast_factor=amount),
            ]
            for amount in amounts
        ]

    # A hue is rounded as a number up to 12.
    compare(adjust, colors(), [tf.constant(amount) for amount in [0.0, 0.3, -0.8, 1.6]], ulps=8)
    compare(lambda x: tf.image.adjust_contrast(x, 2.0), random([5, 4, 2]), ulps=2)
    assert_rejected(lambda x: ops.AdjustHue(images=x, delta=0.1), random([2, 2, 4]), match="3 chan")


def test_a_chain_of_image_functions():
    def edges(x):
        x = tf.image.convert_image_dtype(x, tf.float32)
        x = tf.image.resize_with_pad(tf.image.rot90(x), 12, 12)
        x = tf.image.per_image_standardization(tf.image.flip_left_right(x))
        return tf.image.sobel_edges(tf.image.rgb_to_grayscale(x))

    compare(edges, random([2, 9, 14, 3], tf.uint8, 0, 256), ulps=8)
