"""Under a cap on memory, what does not fit is an error, and the process goes on working."""

import pytest

PRELUDE = r"""
import contextlib, re, resource
import numpy as np, pytest

@contextlib.contextmanager
def room_for(megabytes):
    with open("/proc/self/status") as status:
        in_use = int(re.search(r"VmSize:\s*(\d+)", status.read())[1]) << 10
    usual = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (in_use + (megabytes << 20), usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, usual)
"""

RUNS = """
def huge_result(x):
    return xp.arange(1 << 28, dtype=xp.float32) + x

def huge_temporary(x):
    return xp.sort(xp.sin(huge_result(x)))[7]

x = np.float32(2)
assert float(jit(lambda x: x + 1)(x)) == 3
with room_for(600):
    for function in (huge_result, huge_temporary):
        with pytest.raises(Exception, match="out of memory|no memory"):
            jit(function)(x)
        assert float(jit(lambda x: x * 5)(x)) == 10
"""


@pytest.mark.parametrize(
    "imports",
    [
        "from jax import jit; import jax.numpy as xp",
        "from tenfold import jit; import tenfold.array as xp",
    ],
    ids=["jax", "tenfold"],
)
def test_a_run_that_does_not_fit(run_python, imports):
    run_python(PRELUDE + imports + RUNS, TENFOLD_THREADS=1)
