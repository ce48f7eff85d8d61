import os
import shlex
import subprocess

import pytest


@pytest.fixture
def tenfold(tmp_path, monkeypatch):
    """Runs the command that TENFOLD_CLI names, in a fresh folder, and checks its exit status."""
    binary = os.path.abspath(os.environ["TENFOLD_CLI"])
    monkeypatch.setenv("TENFOLD_CLI", binary)
    monkeypatch.chdir(tmp_path)

    def run(command_line, program=None, status=0, **options):
        if program is not None:
            (tmp_path / "p.hlo").write_text(program)
        options = {"stdout": subprocess.PIPE, "text": True, "timeout": 120, **options}
        done = subprocess.run(
            [binary, *shlex.split(command_line)], stderr=subprocess.PIPE, check=False, **options
        )
        assert done.returncode == status, done.stderr
        assert len(done.stderr.splitlines()) == (0 if status == 0 else 1), done.stderr
        return done

    return run
