import json
import os
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest


def report(tenfold, arguments, status=0):
    return json.loads(tenfold(f"accuracy {arguments} --json", status=status).stdout)


def test_tries_every_f16(tenfold):
    found = report(tenfold, "exp --type f16")
    assert (found["inputs"], found["mismatches"], found["bound"]) == (65536, 0, 0.501)
    x = np.float16(found["worst_input"])
    exact = np.exp(np.float64(x))
    spacing = float(np.spacing(np.float16(exact)))
    error = abs(float(np.float16(exact)) - exact) / spacing
    assert found["worst_error"] == pytest.approx(error, abs=1e-3)


def test_lists_the_bounds(tenfold):
    rows = {(row["function"], row["type"]): row for row in report(tenfold, "--list")}
    assert rows["erf_inv", "f32"]["bound"] == 2
    assert rows["pow", "c128"]["operands"] == 2
    assert "absolute" in rows["lgamma", "f64"]["exception"]
    assert len(tenfold("accuracy --list").stdout.splitlines()) == len(rows)


def test_a_split_run_finds_the_same(tenfold):
    run = "atan2 --samples 20000 --seed 3 --ulps 0.4"
    whole = report(tenfold, run, status=1)
    parts = [report(tenfold, f"{run} {part}", status=1) for part in ("--end 9000", "--begin 9000")]
    for key in ("inputs", "mismatches"):
        assert sum(part[key] for part in parts) == whole[key]
    assert max(part["worst_error"] for part in parts) == whole["worst_error"]


def test_prints_ten_mismatches_or_all(tenfold):
    run = "accuracy sqrt --type bf16 --ulps 0.49"
    count = report(tenfold, "sqrt --type bf16 --ulps 0.49", status=1)["mismatches"]
    failed = tenfold(run, status=1)
    assert failed.stdout.count("expected") == 10
    assert f"sqrt on bf16: {count} of 65536 results are outside the bound" in failed.stderr
    assert tenfold(f"{run} --all-mismatches", status=1).stdout.count("expected") == count


def test_judges_results_from_elsewhere(tenfold):
    run = "divide --type f64 --samples 1000"
    tenfold(f"accuracy {run} --save-inputs in.npz")
    x, y = np.load("in.npz").values()
    with np.errstate(all="ignore"):
        results = x / y
    np.save("out.npy", results)
    found = report(tenfold, f"{run} --results out.npy")
    assert (found["inputs"], found["worst_error"]) == (len(x), 0.5)

    results[(x == 3) & (y == 2)] += 3 * 2.0**-52
    results[(x == 2) & (y == 2)] = np.nan
    np.savez("out.npz", results)
    found = report(tenfold, f"{run} --results out.npz", status=1)
    assert (found["mismatches"], found["wrong_special_values"]) == (2, 1)
    assert (found["worst_error"], found["worst_input"]) == (3, "3, 2")


def test_accepts_flushes_on_request(tenfold):
    x = np.arange(65536, dtype=np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        np.save("out.npy", np.where(abs(x) < 2.0**-14, 0, abs(x)))
    run = "abs --type f16 --results out.npy"
    assert report(tenfold, run, status=1)["mismatches"] == 2046
    assert report(tenfold, f"{run} --accept-flushes same-sign")["excused"] == 2046
    assert report(tenfold, "log --samples 5000 --flush-subnormals")["mismatches"] == 0


def test_plots_error_against_input(tenfold):
    tenfold("accuracy tanh --samples 5000 --plot out.svg")
    svg = ElementTree.parse("out.svg").getroot()
    assert svg.findtext("{*}title") == "tanh on f32"
    assert {"-1", "0", "1", "ULP"} <= {label.text for label in svg.findall("{*}text")}
    assert max(path.get("d").count("V") for path in svg.findall("{*}path")) > 300


def test_shows_progress_on_request():
    options = ["--end", "1000000", "--threads", "1", "--progress"]
    command = [os.environ["TENFOLD_CLI"], "accuracy", "abs", *options]
    assert b"100%" in subprocess.run(command, capture_output=True, check=True).stderr


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("", 2, "FUNCTION or --list is required"),
        ("nothing", 2, "there is no function"),
        ("erf --type c64", 2, "erf takes f16, bf16, f32, f64"),
        ("exp --samples -1", 2, "--samples"),
        ("exp --type f16 --ulps -1", 1, "must be 0 or more"),
        ("exp --type f16 --begin 70000", 1, "some of the inputs 0 to 65535"),
        ("exp --type f16 --results out.npy", 1, "are f32[3], but must be f16[65536]"),
        ("exp --type f16 --plot absent/out.svg", 1, "absent/out.svg"),
        ("exp --samples 1000000000000000 --save-inputs in.npz", 1, "memory"),
    ],
)
def test_refuses_bad_requests(tenfold, arguments, status, words):
    np.save("out.npy", np.zeros(3, np.float32))
    assert words in tenfold(f"accuracy {arguments}", status=status).stderr
