import json
import os
import re

import numpy as np
import pytest

SQUARE = "x = f32[3] parameter(0)\ny = f32[3] multiply(x, x)\n"


@pytest.mark.parametrize("flags", ["--interpret", "", "--no-optimize", "--threads 1"])
def test_run_prints_results(tenfold, flags):
    np.savez("in.npz", np.float32([1, -2.5, 4]))
    done = tenfold(f"run p.hlo --inputs in.npz {flags}", SQUARE)
    assert done.stdout == "arr_0: f32[3] =\n[   1, 6.25,   16]\n"


@pytest.mark.parametrize("dims", [(2, 2, 3), (1001,), (7, 2, 80)])
def test_results_are_laid_out_as_numpy_does(tenfold, dims):
    array = np.arange(np.prod(dims), dtype="i4").reshape(dims)
    np.savez("in.npz", array)
    done = tenfold("run p.hlo --interpret --inputs in.npz", f"x = s32{list(dims)} parameter(0)")
    assert done.stdout.split("\n", 1)[1] == np.array2string(array, separator=", ") + "\n"


def test_tokens_have_no_arrays(tenfold):
    np.savez("in.npz", np.int8(3))
    done = tenfold("run p.hlo --interpret --inputs in.npz", "x = (token[], s8[]) parameter(0)")
    assert done.stdout == "arr_0: s8[] = 3\n"


def test_bench_reports_its_measurements(tenfold):
    report = json.loads(tenfold("bench p.hlo --json --seconds 0 --threads 1", SQUARE).stdout)
    assert set(report) == {
        "compile_seconds",
        "run_seconds",
        "median_run_seconds",
        "workspace_bytes",
        "threads",
    }
    assert report["threads"] == 1
    assert report["run_seconds"] <= report["median_run_seconds"]
    assert tenfold("bench p.hlo --seconds 0").stdout.startswith("compile")


@pytest.mark.parametrize(
    ("stage", "pattern"),
    [
        ("hlo", r"ROOT multiply.1 = f32\[3\] multiply\(parameter.0, parameter.0\)"),
        ("optimized", r"(?s)^HloModule.*multiply"),
        ("plan", r"// p.hlo:\d+:\d+\n +multiply.1 = f32\[3\] in registers, because it is a result"),
        ("kernel", "(?i)mul"),
        ("llvm", "fmul"),
        ("asm", "mul"),
        ("dot", r"(?s)^digraph.*f0_0 -> f0_1"),
    ],
)
def test_show(tenfold, stage, pattern):
    assert re.search(pattern, tenfold(f"show p.hlo --stage {stage}", SQUARE).stdout)


def test_version_and_help(tenfold):
    assert re.fullmatch(r"tenfold \d+\.\d+\.\d+\n", tenfold("--version").stdout)
    assert "--outputs" in tenfold("run --help").stdout


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "fly",
        "run",
        "run p.hlo --fast",
        "run p.hlo --threads 0",
        "show p.hlo --stage ast",
        "bench p.hlo --seconds -1",
    ],
)
def test_wrong_usage(tenfold, arguments):
    assert tenfold(arguments, SQUARE, status=2).stderr.startswith("tenfold: error: ")


@pytest.mark.parametrize(
    ("arguments", "program", "message"),
    [
        ("show absent.hlo", "", "absent.hlo: error: cannot read the file"),
        ("show .", "", ".: error: cannot read the file"),
        ("show p.hlo", "x = f32[2 parameter(0)", "p.hlo:1:11: error: expected ',' or ']'"),
        ("show p.hlo", "\0\1", "p.hlo: error: expected a program in HLO or StableHLO"),
        ("run p.hlo", SQUARE, "p.hlo:1:1: error: no --inputs were given"),
        ("run p.hlo --interpret --outputs o.npy", "t = () tuple()", "o.npy: error: the program"),
        ("run p.hlo --interpret --outputs no/o.npz", "t = () tuple()", "no/o.npz: error: cannot"),
        ("run p.hlo --interpret", f"x = s8[{2**55}] iota(), iota_dimension=0", "p.hlo"),
    ],
)
def test_bad_input(tenfold, arguments, program, message):
    assert tenfold(arguments, program, status=1).stderr.startswith(message)


def test_a_closed_pipe_is_no_signal(tenfold):
    read_end, write_end = os.pipe()
    os.close(read_end)
    with open(write_end, "w") as pipe:
        assert "cannot write" in tenfold("show p.hlo", SQUARE, status=1, stdout=pipe).stderr
