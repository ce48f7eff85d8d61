"""Runs JAX on the package in the build tree, which must be on PYTHONPATH."""

import os
import subprocess
import sys
import textwrap

import pytest

os.environ["JAX_PLATFORMS"] = "tenfold"
os.environ["TENFOLD_DEVICES"] = "4"


@pytest.fixture(autouse=True, scope="session")
def runs_on_tenfold():
    import jax

    assert jax.default_backend() == "tenfold"
    del os.environ["TENFOLD_DEVICES"]  # Processes that tests start get the default.


@pytest.fixture
def run_python(tmp_path):
    """Runs a script in a new process and folder, with changes to the environment (None unsets)."""

    def run(script, status=0, **changes):
        paths = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        changes = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, paths)), **changes}
        environment = {k: str(v) for k, v in {**os.environ, **changes}.items() if v is not None}
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(script)],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == status, done.stderr
        return done

    return run
