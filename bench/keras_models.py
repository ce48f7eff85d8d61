"""Keras models as SavedModels on Tenfold, beside plain TensorFlow and jit_compile=True."""

import argparse
import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
os.environ["TF_FLAG_SAVED_MODEL_FINGERPRINTING"] = "false"  # Writing it crashes some builds.

import tensorflow as tf

import keras_zoo
import tenfold.tensorflow
from figures import markdown_table
from measuring import DOCUMENT, cpu_text, fastest, replace_tables

ROUNDS = 3
ROUND_S = 0.4
TITLES = [
    "Model",
    "TensorFlow, ms",
    "`jit_compile`, ms",
    "Tenfold, ms",
    "Speed-up",
    "Tenfold from Python, ms",
    "Tenfold compile, ms",
]


@dataclass(frozen=True)
class Times:
    plain: float
    xla: float
    from_python: float
    command: float
    compiling: float

    @property
    def speed_up(self) -> float:
        return min(self.plain, self.xla) / self.command


def time_command(arguments: list[str]) -> tuple[float, float]:
    command = [os.environ["TENFOLD_CLI"], "bench", *arguments, "--json", f"--seconds={ROUND_S}"]
    report = json.loads(subprocess.check_output(command))
    return report["run_seconds"], report["compile_seconds"]


def measure(name: str) -> Times:
    case = keras_zoo.make(name)
    inputs = [tf.constant(x) for x in case.inputs.values()]
    ours = tenfold.tensorflow.function(case.function, soft_placement=False)
    calls = [partial(f, *inputs) for f in (case.traced(), case.traced(jit_compile=True), ours)]
    with tempfile.TemporaryDirectory() as folder:
        arguments = case.save(Path(folder))
        keras_zoo.check(case, arguments, Path(folder))
        for call in calls:
            call()
        rounds = [
            [*(fastest(call, ROUND_S) for call in calls), *time_command(arguments)]
            for _ in range(ROUNDS)
        ]
    return Times(*(min(column) for column in zip(*rounds)))


def row(name: str, times: Times) -> list[str]:
    runs = [f"{seconds * 1e3:.2f}" for seconds in (times.plain, times.xla, times.command)]
    rest = [f"{times.from_python * 1e3:.2f}", f"{times.compiling * 1e3:.0f}"]
    return [f"`{name}`", *runs, f"{times.speed_up:.2f}x", *rest]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help=f"any of {', '.join(keras_zoo.MAKERS)}")
    parser.add_argument("--record", action="store_true", help=f"rewrite {DOCUMENT.name}'s table")
    options = parser.parse_args()
    if set(options.only) - set(keras_zoo.MAKERS) or (options.only and options.record):
        parser.error("name only models that --help lists, and none with --record")
    results = {name: measure(name) for name in options.only or keras_zoo.MAKERS}
    mean = geometric_mean(times.speed_up for times in results.values())
    table = markdown_table(TITLES, [row(name, times) for name, times in results.items()])
    text = f"Measured on {cpu_text()}, TensorFlow {tf.__version__}.\n\n{table}\n\n"
    text += f"The geometric mean of the speed-ups is {mean:.2f}x."
    print(text)
    if options.record:
        replace_tables(DOCUMENT, {"keras_models": text})


if __name__ == "__main__":
    main()
