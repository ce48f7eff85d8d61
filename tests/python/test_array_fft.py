"""tenfold.array.fft against NumPy."""

import numpy as np
import pytest

import tenfold
import tenfold.array as xp

ALONG_ONE = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
ALONG_MANY = ["fftn", "ifftn", "rfftn", "irfftn"]


def signal(name, shape, dtype="float64"):
    real, imag = np.random.default_rng(0).uniform(-1, 1, (2, *shape)).astype(dtype)
    return real if name in ("rfft", "rfftn", "ihfft") else real + 1j * imag


def assert_close(given, expected):
    tolerance = 16 * np.finfo(expected.dtype).eps * np.max(abs(expected), initial=0)
    np.testing.assert_allclose(np.asarray(given), expected, rtol=0, atol=tolerance, strict=True)


def check(name, x, **options):
    assert_close(getattr(xp.fft, name)(x, **options), getattr(np.fft, name)(x, **options))


@pytest.mark.parametrize("name", ALONG_ONE)
def test_along_one_axis(name):
    check(name, signal(name, (2, 8), "float32"))
    check(name, signal(name, (6, 2)), n=3, axis=0, norm="ortho")
    check(name, signal(name, (5,)), n=37, norm="forward")
    check(name, signal(name, (3,)), n=1)
    check(name, signal(name, (0, 4)))
    check(name, np.arange(4))


@pytest.mark.parametrize("name", ALONG_MANY)
def test_along_many_axes(name):
    check(name, signal(name, (2, 3, 2, 2, 3), "float32"), norm="forward")
    check(name, signal(name, (6, 2, 3)), s=[4, 3], axes=[-1, 0], norm="ortho")
    check(name, signal(name, (3, 4)), s=[-1, 5], axes=[0, 1])


def test_a_convolution_under_jit():
    @tenfold.jit
    def convolve(a, b):
        n = a.size + b.size - 1
        return xp.fft.irfft(xp.fft.rfft(a, n=n) * xp.fft.rfft(b, n=n), n=n)

    a, b = signal("rfft", (20,)), signal("rfft", (6,))
    assert_close(convolve(a, b), np.convolve(a, b))


def test_nan_reaches_every_frequency():
    assert np.isnan(np.asarray(xp.fft.fft(np.array([1, np.nan, 2, 3])))).all()


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies(name):
    for n in (1, 6, 7):
        check(name, n, d=0.3)
    single = tenfold.jit(lambda: getattr(xp.fft, name)(5, dtype=xp.float32))()
    assert_close(single, getattr(np.fft, name)(5).astype("float32"))


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
@pytest.mark.parametrize("axes", [None, -1, [0, 1]])
def test_shifts(name, axes):
    check(name, np.arange(60.0).reshape(3, 4, 5), axes=axes)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: xp.fft.fft(np.ones(0)), ValueError, "length is 0"),
        (lambda: xp.fft.fft(np.ones(3), n=-1), ValueError, "length is -1"),
        (lambda: xp.fft.irfft(np.ones(1)), ValueError, "length is 0"),
        (lambda: xp.fft.fft(np.ones(3), norm="both"), ValueError, "'ortho'"),
        (lambda: xp.fft.rfft(np.ones(3, complex)), TypeError, "real numbers"),
        (lambda: xp.fft.fftn(np.ones(())), ValueError, "no axis"),
        (lambda: xp.fft.fftn(np.ones((2, 2)), s=[2], axes=[0, 1]), ValueError, "for each"),
        (lambda: xp.fft.fftfreq(4, dtype=xp.int32), TypeError, "floating-point"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
