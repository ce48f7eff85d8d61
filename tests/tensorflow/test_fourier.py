"""Fourier transforms, and the signal functions that are made of them."""

import numpy as np
import pytest
import tensorflow as tf

import tenfold.tensorflow
from harness import COMPLEX, assert_close, assert_rejected, compare, note_ops, random

signal = tf.signal


@pytest.mark.parametrize("dtype", COMPLEX)
def test_complex_transforms(dtype):
    def transforms(x):
        forward = [signal.fft, signal.fft2d, signal.fft3d]
        return [f(x) for f in [*forward, signal.ifft, signal.ifft2d, signal.ifft3d]]

    compare(transforms, random([2, 3, 7, 8], dtype), ulps=4)
    compare(transforms, random([2, 0, 3], dtype))


@pytest.mark.parametrize("dtype", COMPLEX)
def test_real_transforms_crop_and_pad(dtype):
    def transforms(x, spectrum):
        return [
            [signal.rfft(x, [length]) for length in [1, 5, 12]],
            [signal.irfft(spectrum, [length]) for length in [1, 5, 12]],
            signal.rfft2d(x),
            signal.rfft3d(x, [2, 6, 7]),
            signal.irfft2d(spectrum),
            signal.irfft3d(spectrum, [4, 3, 9]),
        ]

    compare(transforms, random([2, 3, 4, 8], dtype.real_dtype), random([2, 3, 4, 5], dtype), ulps=4)


@pytest.mark.parametrize("lengths", [[5], [2, 3, 2, 5]])
def test_any_number_of_axes(lengths):
    """TensorFlow has no kernels for these on the CPU, so NumPy is the reference."""
    axes = list(range(-len(lengths), 0))
    given = {"fft_length": lengths, "axes": axes}
    types = {"Tcomplex": tf.complex128}

    def transforms(z, x):
        return [
            tf.raw_ops.FFTND(input=z, **given),
            tf.raw_ops.IFFTND(input=z, **given),
            tf.raw_ops.RFFTND(input=x, **given, **types),
            tf.raw_ops.IRFFTND(input=z, **given, Treal=tf.float64),
        ]

    z, x = random([2, 3, 3, 2, 4], tf.complex128), random([2, 3, 3, 2, 6], tf.float64)
    cases = [(np.fft.fftn, z), (np.fft.ifftn, z), (np.fft.rfftn, x), (np.fft.irfftn, z)]
    expected = [f(array.numpy(), lengths, axes) for f, array in cases]
    assert_close(tenfold.tensorflow.function(transforms)(z, x), expected, ulps=4)
    note_ops(tf.function(transforms).get_concrete_function(z, x).graph.as_graph_def())


def test_bad_lengths():
    x = random([2, 4])
    assert_rejected(lambda x: tf.raw_ops.RFFT(input=x, fft_length=[6]), x, match="at least 6")


def test_short_time_transform_and_gradient():
    def spectra(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            spectrum = signal.stft(x, frame_length=24, frame_step=8, fft_length=32)
            loss = tf.reduce_sum(tf.abs(spectrum) ** 2)
        return spectrum, signal.inverse_stft(spectrum, 24, 8, 32), tape.gradient(loss, x)

    compare(spectra, random([2, 100]), ulps=16)


def test_cosine_transforms():
    def transforms(x):
        return [signal.dct(x, kind) for kind in [1, 2, 3, 4]], signal.idct(x, norm="ortho")

    compare(transforms, random([3, 10]), ulps=8)
