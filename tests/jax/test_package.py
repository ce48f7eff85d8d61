"""The package as users get it: how JAX finds it, and the wheel."""

import os
import re
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import jax
import pytest

import tenfold

ROOT = Path(__file__).resolve().parents[2]
SYSTEM_LIBRARIES = r"ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|tenfold)\.so.*"
RUN_JAX = "import jax; x = jax.numpy.arange(4) ** 2; print(x, x.device.platform)"


def test_importing_needs_no_jax(run_python):
    run_python("import sys, tenfold; assert not {'jax', 'numpy'} & sys.modules.keys()")


def test_the_default_backend_is_unchanged(run_python):
    done = run_python(f"{RUN_JAX}; print(jax.devices('tenfold')[0].platform)", JAX_PLATFORMS=None)
    assert done.stdout == "[0 1 4 9] cpu\ntenfold\n"
    assert "tenfold" not in done.stderr.lower()


def test_too_old_a_jax_is_refused_only_when_tenfold_is_asked_for(run_python):
    script = f"import jax; jax.__version_info__ = (0, 9, 0); {RUN_JAX}; jax.devices('tenfold')"
    done = run_python(script, status=1, JAX_PLATFORMS=None)
    assert done.stdout == "[0 1 4 9] cpu\n"
    assert "Tenfold needs JAX 0.10.2 or later" in done.stderr


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def settings_of_this_build():
    """Options under which the wheel's objects are those that ccache has from this build."""
    build = tenfold.plugin_path().resolve().parents[1]
    cache = dict(re.findall(r"^(\w+):\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.M))
    kind = cache["CMAKE_BUILD_TYPE"] or "Release"
    if "-fsanitize" in cache["CMAKE_CXX_FLAGS"]:
        pytest.skip("Python cannot load a sanitized library")
    names = ["CMAKE_CXX_COMPILER", "CMAKE_CXX_FLAGS", f"CMAKE_CXX_FLAGS_{kind.upper()}"]
    defines = [f"cmake.define.{name}={cache.get(name, '')}" for name in [*names, "TENFOLD_WERROR"]]
    settings = [f"build-dir={build}-wheel", f"cmake.build-type={kind}", *defines]
    return [f"--config-settings={setting}" for setting in settings]


def test_the_wheel_works_outside_the_checkout(tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    bin_ = tmp_path / "venv/bin"
    (site,) = tmp_path.glob("venv/lib/python*/site-packages")
    pip = [sys.executable, "-m", "pip"]
    offline = ["--no-index", "--no-deps"]
    run(
        *pip,
        "wheel",
        *offline,
        "--no-build-isolation",
        *settings_of_this_build(),
        ROOT,
        "-w",
        tmp_path,
    )
    (wheel,) = tmp_path.glob("tenfold-*-cp311-abi3-linux_*.whl")
    run(*pip, "--python", bin_ / "python", "install", *offline, wheel, env={})
    (site / "jax.pth").write_text(str(Path(jax.__file__).parents[1]))

    alone = {"cwd": tmp_path, "env": {"JAX_PLATFORMS": "tenfold"}}
    assert run(bin_ / "python", "-c", RUN_JAX, **alone) == "[0 1 4 9] tenfold\n"
    jitted = "import tenfold; print(float(tenfold.jit(tenfold.array.sqrt)(9.0)))"
    assert run(bin_ / "python", "-c", jitted, **alone) == "3.0\n"
    assert {"py.typed", "__init__.pyi", "_core.pyi"} <= set(os.listdir(site / "tenfold"))
    (tmp_path / "p.hlo").write_text(
        "HloModule p\nENTRY e {\n  ROOT x = s32[3] iota(), iota_dimension=0\n}\n"
    )
    assert re.search(r"0\D+1\D+2", run(bin_ / "tenfold", "run", "p.hlo", **alone))

    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert version == tenfold.__version__ == run(bin_ / "tenfold", "--version").split()[-1]

    assert (site / "tenfold/lib/libtenfold_mpi.so").exists()  # It alone needs another library.
    libraries = [f"lib/libtenfold{suffix}.so" for suffix in ("", "_pjrt", "_python")]
    for name in ["bin/tenfold", *libraries]:
        entries = run("readelf", "--dynamic", "--sections", site / "tenfold" / name)
        assert ".symtab" not in entries
        for library in re.findall(r"\(NEEDED\).*\[(.*)\]", entries):
            assert re.fullmatch(SYSTEM_LIBRARIES, library)
        for paths in re.findall(r"\(R\w*PATH\).*\[(.*)\]", entries):
            assert all(path.startswith("$ORIGIN") for path in paths.split(":"))
