"""A change in JAX's private parts costs one speed-up or one feature, never the backend."""

import os
import re
import textwrap
from pathlib import Path

import pytest

from tenfold._jax import private

START = """
import warnings, jax, jax.numpy as jnp, numpy as np
from renamed import hide

warnings.simplefilter("always")

def check():
    x = np.float32([1, 3])
    f = lambda x: jax.lax.cond(x[0] > 0, jax.lax.lgamma, jnp.sin, jnp.linalg.solve(jnp.eye(2), x))
    y = jax.jit(f)(x)
    np.testing.assert_allclose(y, [0, np.log(2)], atol=1e-5)
    return y.device.platform
"""


@pytest.fixture
def run(run_python):
    def run(script, **options):
        path = os.pathsep.join([os.environ["PYTHONPATH"], str(Path(__file__).parent)])
        options = {"PYTHONPATH": path, "TENFOLD_STRICT": None, **options}
        return run_python(START + textwrap.dedent(script), **options)

    return run


def test_private_names_are_in_one_file():
    for path in Path(private.__file__).parent.glob("*.py"):
        assert path.name == "private.py" or not re.search(r"jax\._src|jaxlib\.", path.read_text())


def test_a_jitted_function_runs_without_each_private_name(run):
    names = [name.paths for name in vars(private).values() if isinstance(name, private.Name)]
    # JAX has started no thread yet, so a fork is safe, and spares the import.
    done = run(f"""
        import os, traceback
        warnings.simplefilter("ignore")
        for paths in {names}:
            if os.fork() == 0:
                try:
                    for path in paths:
                        hide(path)
                    y = jax.jit(lambda x: jax.lax.lgamma(x) + x)(np.float32(2))
                    print(paths[0], y.device.platform, round(float(y), 4), flush=True)
                except Exception:
                    traceback.print_exc()
                os._exit(0)
            os.wait()
    """)
    assert len(names) > 40
    assert done.stdout.splitlines() == [f"{paths[0]} tenfold 2.0" for paths in names], done.stderr


LOSE_DONATION = "hide('jax._src.interpreters.mlir:_platforms_with_donation')"
# JAX has changed what it hands to a rule, which shows only when that is called.
CHANGE_CONTEXT = """
from renamed import rename_fields
rename_fields(jax.interpreters.mlir.LoweringRuleContext)
"""


@pytest.mark.parametrize(
    ("change", "part"), [(LOSE_DONATION, "donation"), (CHANGE_CONTEXT, "its own special functions")]
)
def test_a_broken_speed_up_warns_once_or_fails_if_strict(run, change, part):
    script = f"{change}\nprint(check(), check(), round(float(jax.lax.erfc(0.0)), 4))"
    done = run(script)
    assert done.stdout == "tenfold tenfold 1.0\n"
    assert done.stderr.count(f"RuntimeWarning: Tenfold's support for {part} does not") == 1
    assert f"support for {part} does not work" in run(script, status=1, TENFOLD_STRICT=1).stderr


@pytest.mark.parametrize("change", ["hide('jax._src.core:physical_aval')", CHANGE_CONTEXT])
def test_a_broken_feature_fails_alone(run, change):
    call = "jax.jit(lambda x: jax.pure_callback(np.sin, x, x))(np.float32(1))"
    done = run(f"{change}\ntry: {call}\nexcept Exception as error: print(error)\nprint(check())")
    assert "Tenfold's support for Python callbacks does not work with JAX" in done.stdout
    assert done.stdout.endswith("tenfold\n")


def test_other_backends_meet_no_failure_of_ours(run):
    script = f"""{LOSE_DONATION}\n{CHANGE_CONTEXT}
print(check(), jax.jit(lambda x: jax.pure_callback(np.negative, x, x))(np.float32(1)))
print(np.from_dlpack(jnp.ones(1)), "HloModule" in jax.jit(jnp.sin).lower(1.0).compile().as_text())
"""
    done = run(script, JAX_PLATFORMS=None, TENFOLD_STRICT=1)
    assert done.stdout == "cpu -1.0\n[1.] True\n"
    assert "tenfold" not in done.stderr.lower()


def test_no_jax_is_too_new(run):
    assert run("jax.__version_info__ = (7, 0, 0); print(check())").stdout == "tenfold\n"


def test_a_bad_argument_is_not_taken_for_a_change_in_jax(run):
    call = "jnp.asarray(np.ones(4, 'f'), copy=False, device=0)"
    script = f"try: {call}\nexcept ValueError: print('refused', check())"
    assert run(script, TENFOLD_STRICT=1).stdout == "refused tenfold\n"
