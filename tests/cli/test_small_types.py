"""Every value of the types that ml_dtypes adds to NumPy, against ml_dtypes."""

import ml_dtypes
import numpy as np
import pytest

INTEGERS = {
    f"{letter}{bits}": getattr(ml_dtypes, f"{prefix}{bits}")
    for letter, prefix in [("s", "int"), ("u", "uint")]
    for bits in [1, 2, 4]
}
FLOATS = {
    name.replace("_", ""): getattr(ml_dtypes, f"float{name[1:]}")
    for name in [
        "f4_e2m1fn", "f6_e2m3fn", "f6_e3m2fn", "f8_e3m4", "f8_e4m3", "f8_e4m3fn", "f8_e4m3fnuz",
        "f8_e4m3b11fnuz", "f8_e5m2", "f8_e5m2fnuz", "f8_e5m3fnu", "f8_e8m0fnu",
    ]
}  # fmt: skip
TYPES = {**INTEGERS, **FLOATS, "pred": np.bool_, "s32": np.int32, "f32": np.float32}
NAMES = {np.dtype(dtype): name for name, dtype in TYPES.items()}
ARITHMETIC = {"add": np.add, "subtract": np.subtract, "multiply": np.multiply}

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def bit_count(name):
    return (ml_dtypes.iinfo if name in INTEGERS else ml_dtypes.finfo)(TYPES[name]).bits


def all_values(name):
    return np.arange(2 ** bit_count(name), dtype=np.uint8).view(TYPES[name])


def all_pairs(name):
    return [grid.ravel() for grid in np.meshgrid(all_values(name), all_values(name))]


def shape_of(array):
    return f"{NAMES[array.dtype]}[{array.size}]"


def assert_same(got, expected, what):
    """The bits must be equal, but for those of a NaN."""
    is_nan = np.isnan(expected.astype(np.float32))
    np.testing.assert_array_equal(np.isnan(got.astype(np.float32)), is_nan, err_msg=what)
    word = f"u{expected.itemsize}"
    np.testing.assert_array_equal(got.view(word)[~is_nan], expected.view(word)[~is_nan], what)


@pytest.fixture(params=["", "--interpret"], ids=["compiled", "interpreted"])
def check(request, tenfold):
    """Takes the inputs by name, and the expected array of each instruction."""

    def run(inputs, outputs):
        np.savez("in.npz", *inputs.values())
        lines = [f"{x} = {shape_of(inputs[x])} parameter({i})" for i, x in enumerate(inputs)]
        lines += [f"r{i} = {shape_of(outputs[op])} {op}" for i, op in enumerate(outputs)]
        shapes = ", ".join(map(shape_of, outputs.values()))
        lines.append(f"all = ({shapes}) tuple({', '.join(f'r{i}' for i in range(len(outputs)))})")
        tenfold(f"run p.hlo {request.param} --inputs in.npz --outputs out.npz", "\n".join(lines))
        with np.load("out.npz") as results:
            for i, (op, expected) in enumerate(outputs.items()):
                assert_same(results[f"arr_{i}"].view(expected.dtype), expected, op)

    return run


@pytest.mark.parametrize("name", FLOATS)
def test_floats_convert_both_ways(check, name):
    x = all_values(name)
    numbers = np.unique(x.astype(np.float64)[np.isfinite(x)])
    numbers = np.append(numbers, 2 * numbers[-1] - numbers[-2])
    ties = np.float32((numbers[1:] + numbers[:-1]) / 2)
    near = [np.nextafter(ties, np.float32(end)) for end in [-np.inf, np.inf]]
    special = np.float32([0, -0.0, 1e-45, -1e-45, 3e38, -3e38, np.inf, -np.inf, np.nan])
    wide = np.concatenate([np.float32(numbers), ties, *near, special])
    whole = np.arange(-600, 600, dtype=np.int32)
    check(
        {"x": x, "wide": wide, "whole": whole},
        {
            "convert(x)": x.astype(np.float32),
            "convert(wide)": wide.astype(x.dtype),
            "convert(whole)": whole.astype(np.float32).astype(x.dtype),
        },
    )


@pytest.mark.parametrize("name", FLOATS)
def test_float_arithmetic(check, name):
    x, y = all_pairs(name)
    a, b = x.astype(np.float32), y.astype(np.float32)
    results = {f"{op}(x, y)": f(a, b) for op, f in {**ARITHMETIC, "divide": np.divide}.items()}
    results |= {"negate(x)": -a, "abs(x)": abs(a), "sqrt(x)": np.sqrt(a), "floor(x)": np.floor(a)}
    # The sign of a new NaN differs among processors, and would show in a type that has no NaN.
    outputs = {op: np.where(np.isnan(r), np.nan, r).astype(x.dtype) for op, r in results.items()}
    outputs |= {"compare(x, y), direction=LT": a < b, "is-finite(x)": np.isfinite(a)}
    check({"x": x, "y": y}, outputs)


@pytest.mark.parametrize("name", INTEGERS)
def test_integers(check, name):
    x, y = all_pairs(name)
    a, b = x.astype(np.int32), y.astype(np.int32)
    whole = np.arange(-40, 40, dtype=np.int32)
    ops = {**ARITHMETIC, "maximum": np.maximum, "xor": np.bitwise_xor}
    results = {f"{op}(x, y)": f(a, b) for op, f in ops.items()}
    results |= {"negate(x)": -a, "not(x)": ~a, "abs(x)": abs(a), "convert(whole)": whole}
    outputs = {op: result.astype(x.dtype) for op, result in results.items()}
    outputs |= {"convert(x)": a, "convert(y)": np.float32(b), "compare(x, y), direction=LT": a < b}
    check({"x": x, "y": y, "whole": whole}, outputs)


@pytest.mark.parametrize("name", ["s4", "u2", "f4e2m1fn", "f6e3m2fn"])
def test_unused_bits_are_ignored_and_cleared(check, name):
    noisy = np.arange(256, dtype=np.uint8)
    clean = (noisy % 2 ** bit_count(name)).view(TYPES[name])
    check(
        {"x": noisy.view(TYPES[name])},
        {
            "copy(x)": clean,
            "reverse(x), dimensions={0}": clean[::-1],
            "convert(x)": clean.astype(np.float32),
        },
    )


@pytest.mark.parametrize(
    ("name", "number"),
    [
        ("s4", "8"),
        ("u2", "-1"),
        ("f4e2m1fn", "7"),
        ("f4e2m1fn", "nan"),
        ("f8e4m3fn", "inf"),
        ("f8e4m3fnuz", "256"),
        ("f8e8m0fnu", "-1"),
    ],
)
def test_a_constant_must_fit(tenfold, name, number):
    done = tenfold("run p.hlo", f"x = {name}[] constant({number})", status=1)
    assert name in done.stderr
    assert number in done.stderr
