"""SciPy's array API functions, on tenfold.array and on NumPy."""

import os
import subprocess
import sys

# SciPy reads its switch when it is first imported, so this has a process of its own.
PROGRAM = """
import numpy as np
from scipy import cluster, fft, integrate, special, stats

import tenfold
import tenfold.array as xp

data = np.random.default_rng(0).normal(size=(4, 6))
functions = {
    "softmax": lambda x: special.softmax(x, axis=1),
    "log_softmax": special.log_softmax,
    "logsumexp": lambda x: special.logsumexp(x, axis=0),
    "rfft": fft.rfft,
    "trapezoid": integrate.trapezoid,
    "whiten": cluster.vq.whiten,
    "zscore": stats.zscore,
    "skew": stats.skew,
}
for name, function in functions.items():
    result = function(xp.asarray(data))
    assert type(result) is xp.Array, name
    np.testing.assert_allclose(result, function(data), rtol=1e-12, atol=1e-14, err_msg=name)

np.testing.assert_allclose(tenfold.jit(special.softmax)(data), special.softmax(data), rtol=1e-14)
"""


def test_scipy_accepts_our_arrays():
    environment = {**os.environ, "SCIPY_ARRAY_API": "1"}
    run = subprocess.run(
        [sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
