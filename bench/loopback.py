"""Runs a job of several processes on this machine alone."""

import os
import socket
import subprocess
import sys

MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1,monitoring",
    "OMPI_MCA_btl": "self,vader",  # shared memory
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",  # Containers forbid the others.
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}


def job_environment() -> dict[str, str]:
    """Puts JAX's coordinator on a free port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    coordinator = {"JAX_COORDINATOR_ADDRESS": address, "JAX_COORDINATOR_BIND_ADDRESS": address}
    inherited = {name: value for name, value in os.environ.items() if "_proxy" not in name.lower()}
    return {**inherited, **MPI_SETTINGS, **coordinator, "JAX_PLATFORMS": "tenfold"}


def run_ranks(
    count: int, *arguments: str, timeout_s: float, **variables: str
) -> subprocess.CompletedProcess[str]:
    """Runs Python with the arguments under mpirun."""
    launcher = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", str(count)]
    with subprocess.Popen(
        [*launcher, sys.executable, *arguments],
        env={**job_environment(), **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as job:
        try:
            output, errors = job.communicate(timeout=timeout_s)
        finally:
            job.terminate()  # Killing mpirun would leave the ranks behind.
    return subprocess.CompletedProcess(job.args, job.returncode, output, errors)
