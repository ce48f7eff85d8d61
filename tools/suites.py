"""Runs the Python suites side by side, in the environments at both ends of the supported versions.

The build must be named by PYTHONPATH and TENFOLD_CLI, as the Makefile does.
"""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NO_SUCH_PYTHON = 3  # the status of tools/setup


@dataclass(frozen=True)
class Suite:
    environment: str
    folders: str
    quick: str = ""
    """An expression for pytest's -k. It keeps the tests that depend most on the versions."""

    def __str__(self) -> str:
        return f"{self.folders} in {self.environment}"


# The longest come first. tests/jax has a process of its own, since the other tests take JAX on XLA
# as their reference.
SUITES = [
    Suite("tensorflow-newest", "tests/tensorflow"),
    Suite("newest", "tests/jax"),
    Suite("newest", "tests/cli tests/project tests/python"),
    Suite(
        "oldest",
        "tests/jax",
        quick="not (wheel or test_examples.py or test_models.py or test_processes.py"
        " or test_parallel_training.py or test_standalone.py)",
    ),
    Suite(
        "oldest",
        "tests/cli tests/python",
        quick="not (test_accuracy.py or test_compile.py or test_limits.py or test_profile.py)",
    ),
    Suite(
        "tensorflow-oldest",
        "tests/tensorflow",
        quick="test_collectives.py or test_elementwise.py or test_files.py or test_function.py"
        " or test_keras.py or test_soft_placement.py or test_state.py or test_version_1.py",
    ),
]


def set_up(environment: str) -> bool:
    status = subprocess.call([ROOT / "tools/setup", environment])
    if status not in (0, NO_SUCH_PYTHON):
        sys.exit(status)
    return status == 0


def passes(suite: Suite, full: bool) -> bool:
    python = ROOT / ".venvs" / suite.environment / "bin/python"
    done = subprocess.run(
        [python, "-m", "pytest", *suite.folders.split(), "-k", "" if full else suite.quick],
        cwd=ROOT,
        env={**os.environ, "TENFOLD_STRICT": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    print(f"== {suite}\n{done.stdout}", flush=True)
    return done.returncode == 0


def suites_in(environment: str) -> list[Suite]:
    if environment.startswith("jax-"):
        return [Suite(environment, "tests/jax")]
    suites = [suite for suite in SUITES if suite.environment == environment]
    if not suites:
        raise ValueError(environment)
    return suites


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environments", nargs="*", type=suites_in, help="(default: both ends)")
    parser.add_argument("--full", action="store_true", help="leave nothing out of the oldest end")
    options = parser.parse_args()

    wanted = [suite for suites in options.environments for suite in suites] or SUITES
    missing = [name for name in sorted({s.environment for s in wanted}) if not set_up(name)]
    suites = [suite for suite in wanted if suite.environment not in missing]
    full = options.full or bool(missing)  # One end then stands for both.
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = dict(zip(suites, pool.map(lambda suite: passes(suite, full), suites)))

    for suite in wanted:
        outcomes = {True: "passed", False: "FAILED", None: "SKIPPED, for lack of its Python"}
        print(f"{suite}: {outcomes[passed.get(suite)]}")
    may_skip = suites and not os.environ.get("CI")
    return 0 if all(passed.values()) and (may_skip or not missing) else 1


if __name__ == "__main__":
    raise SystemExit(main())
