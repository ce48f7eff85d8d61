"""Jobs of two processes under mpirun, on this machine."""

import re
import runpy
import shutil
import textwrap
from pathlib import Path
from types import SimpleNamespace

import jax
import numpy as np
import pytest

import tenfold

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "examples/jax/parallel_transformer.py"
model = SimpleNamespace(**runpy.run_path(str(EXAMPLE)))
loopback = SimpleNamespace(**runpy.run_path(str(ROOT / "bench/loopback.py")))
TIMEOUT_S = 200  # below the 300 after which JAX's own barrier would end a job
ENVELOPE_BYTES = 256

PRELUDE = """
import os, signal, sys, time
import jax, numpy as np
from jax import lax

jax.distributed.initialize()
rank = jax.process_index()
mesh = jax.sharding.Mesh(jax.devices(), "i")

def on_all(function, size=4):
    mapped = jax.shard_map(function, mesh=mesh, in_specs=jax.P(), out_specs=jax.P("i"),
                           check_vma=False)
    return jax.jit(mapped)(np.ones(size, np.float32))

def total(x):
    return lax.psum(x, "i")
"""


def run_job(*arguments, **variables):
    return loopback.run_ranks(2, *map(str, arguments), timeout_s=TIMEOUT_S, **variables)


def bytes_sent(profile):
    """By Open MPI's own count, without the envelope that goes with each message."""
    size, messages = re.search(r"^E\t0\t1\t(\d+) bytes\t(\d+)", profile.read_text(), re.M).groups()
    collectives = (int(messages) - 1) // 2  # The last envelope is for leaving.
    return int(size) - ENVELOPE_BYTES * (collectives + 1)


def bytes_reduced(mode, s):
    """The formulas of docs/devices.md."""
    if mode == "tensor":
        return 4 * 4 * s.layers * s.batch * s.length * s.width
    weights = (2 * s.vocabulary + s.length + s.layers * (4 * s.width + 2 * s.hidden)) * s.width
    return 4 * (weights + 1)  # with the loss


@pytest.mark.parametrize("mode", ["data", "tensor"])
def test_training_gives_the_losses_of_one_device_with_the_stated_traffic(mode, tmp_path):
    sizes, steps = model.Sizes(layers=1), 3
    counting = {
        "OMPI_MCA_pml_monitoring_enable": "2",
        "OMPI_MCA_pml_monitoring_enable_output": "3",
        "OMPI_MCA_pml_monitoring_filename": str(tmp_path / "sent"),
    }
    done = run_job(EXAMPLE, mode, f"--layers={sizes.layers}", f"--steps={steps}", **counting)
    assert done.returncode == 0, done.stderr
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", done.stdout)]
    expected = model.train(sizes, model.make_mesh("one", jax.devices()), steps)
    np.testing.assert_allclose(losses, list(expected), rtol=1e-5)
    assert bytes_sent(tmp_path / "sent.0.prof") == steps * bytes_reduced(mode, sizes)


def test_collectives_and_global_arrays_over_tcp():
    script = Path(__file__).with_name("on_two_ranks.py")
    done = run_job(script, TENFOLD_DEVICES="2", OMPI_MCA_btl="self,tcp")
    assert done.returncode == 0, done.stderr
    checks = re.findall(r"^def (check_\w+)", script.read_text(), re.M)
    assert sorted(re.findall(r"check_\w+", done.stdout)) == sorted(checks * 2)


ENDINGS = {
    "killed": (
        "os.kill(os.getpid(), signal.SIGKILL) if rank == 1 else on_all(total)",
        r"rank 1 .*signal 9",
    ),
    "early exit": (
        "sys.exit() if rank == 1 else on_all(total)",
        r"device 1 (of process 1 )?is leaving the job",
    ),
    "exception": (
        "1 / 0 if rank == 1 else time.sleep(1000)",
        r"(?s)ZeroDivisionError.*process 1: error: an uncaught exception ends the job",
    ),
    "failed run": (
        "on_all(lambda x: total(jax.pure_callback(lambda y: [y][rank], jax.typeof(x), x)))",
        r"(?s)Tenfold, process 1: .*IndexError",
    ),
    "other size": (
        "on_all(total, size=4 + rank)",
        r"different programs: device . is in jit_total's .* of f32\[[45]\] at .*, but device",
    ),
    "other reduction": (
        "on_all(lambda x: [lax.psum, lax.pmax][rank](x, 'i'))",
        r"run different programs",
    ),
    "other op": (
        """
        to = lambda pair: lambda x: lax.ppermute(x, "i", [pair])
        on_all(lambda x: lax.cond(lax.axis_index("i") == 0, to((1, 0)), to((0, 1)), x))
        """,
        r"do not agree: device . is in .* collective-permute .*, but device . of process . is in",
    ),
    "no answer": (
        "time.sleep(1000) if rank == 1 else on_all(total)",
        r"device 0 is in jit_total's .*has waited 0.5 s for device 1 of process 1",
    ),
}


@pytest.mark.parametrize("name", ENDINGS)
def test_a_fault_ends_the_job_with_a_message(name):
    script, message = ENDINGS[name]
    patience = "0.5" if name == "no answer" else ""
    done = run_job("-c", PRELUDE + textwrap.dedent(script), TENFOLD_WAIT_SECONDS=patience)
    assert done.returncode != 0
    assert re.search(message, done.stderr + done.stdout), done.stderr


def test_a_job_that_does_not_name_tenfold_does_not_load_mpi():
    script = (
        "assert 'libmpi' not in open('/proc/self/maps').read(); print(mesh.devices[0].platform)"
    )
    settings = "import jax; jax.config.update('jax_cpu_collectives_implementation', None)"
    done = run_job("-c", settings + PRELUDE + script, JAX_PLATFORMS="")
    assert re.findall("cpu", done.stdout) == ["cpu", "cpu"], done.stderr


def test_one_process_does_not_load_mpi(run_python):
    script = """
        import jax
        print(jax.pmap(lambda x: jax.lax.psum(x, "i"), "i")(jax.numpy.arange(2) + 1))
        libraries = open("/proc/self/maps").read()
        assert "libtenfold_pjrt" in libraries
        assert "libtenfold_mpi" not in libraries and "libmpi" not in libraries
    """
    assert run_python(script, TENFOLD_DEVICES=2).stdout == "[3 3]\n"


CREATE_CLIENT = """
    from jaxlib import xla_client
    xla_client.load_pjrt_plugin_dynamically("tenfold", {plugin!r})
    xla_client.initialize_pjrt_plugin("tenfold")
    xla_client.make_c_api_client("tenfold", dict(node_id=0, num_nodes=2))
"""


def test_a_job_needs_mpirun(run_python):
    done = run_python(CREATE_CLIENT.format(plugin=str(tenfold.plugin_path())), status=1)
    assert "the job has 2 processes, so it must be started by Open MPI" in done.stderr


def test_a_job_needs_the_module(run_python, tmp_path):
    plugin = shutil.copy(tenfold.plugin_path(), tmp_path)
    (tmp_path / "libtenfold.so").symlink_to(tenfold.plugin_path().with_name("libtenfold.so"))
    done = run_python(CREATE_CLIENT.format(plugin=plugin), status=1, OMPI_COMM_WORLD_SIZE=2)
    assert "Tenfold was built without MPI" in done.stderr
