"""What the package says that it runs on is what is tested."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).resolve().parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize(
    ("extra", "environment"), [("jax", "oldest"), ("tensorflow", "tensorflow-oldest")]
)
def test_each_range_starts_at_the_oldest_version_tested(extra, environment):
    listed = (ROOT / f"tools/requirements/{environment}.txt").read_text()
    pins = dict(re.findall(r"^(\w+)(?:-cpu)?==(.*)", listed, re.MULTILINE))
    for line in PROJECT["dependencies"] + PROJECT["optional-dependencies"][extra]:
        requirement = Requirement(line)
        (limit,) = requirement.specifier
        assert (limit.operator, Version(limit.version)) == (">=", Version(pins[requirement.name]))


def test_a_free_threaded_python_is_told_why_not():
    script = "import sys; sys.abiflags = 't'; import tenfold; tenfold.jit"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert re.match("ImportError: .* free-threaded", done.stderr.splitlines()[-1])
