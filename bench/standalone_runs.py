"""Links the object `model` to a plain driver and runs it: here, under QEMU or under Node."""

import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

HERE = Path(__file__).resolve().parent
QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]


@dataclass(frozen=True)
class Driver:
    command: list[str]
    # Only their shapes and types matter.
    outputs: Sequence[Any]

    def run(self, inputs: Sequence[Any], seconds: float = 0) -> tuple[list[NDArray[Any]], float]:
        """The results, and the shortest time of a call."""
        arrays = [np.asarray(array) for array in inputs]
        sizes = [array.nbytes for array in (*arrays, *self.outputs)]
        done = subprocess.run(
            [*self.command, *map(str, (seconds, len(arrays), *sizes))],
            input=b"".join(array.tobytes() for array in arrays),
            capture_output=True,
            check=False,
        )
        if done.returncode != 0:
            raise RuntimeError(f"status {done.returncode}: {done.stderr.decode()}")
        results, offset = [], 0
        for like in self.outputs:
            values = np.frombuffer(done.stdout, like.dtype, like.size, offset)
            results.append(values.reshape(like.shape))
            offset += like.nbytes
        return results, float(done.stderr)


def workspace_bytes(folder: Path) -> int:
    return int(re.findall(r"WORKSPACE_BYTES (\d+)", (folder / "model.h").read_text())[0])


def link(
    folder: Path, input_count: int, outputs: Sequence[Any], target: str = "", file: str = "model.o"
) -> Driver:
    program = str(folder / "driver")
    if target == "wasm32":
        options = ["--no-entry", "--stack-first", "--export=model", "--export=__heap_base"]
        subprocess.run(["wasm-ld-19", *options, folder / file, "-o", program], check=True)
        script = str(HERE / "standalone_driver.mjs")
        return Driver(["node", script, program, str(workspace_bytes(folder))], outputs)

    compiler, runner = ("aarch64-linux-gnu-gcc", QEMU) if target == "aarch64" else ("cc", [])
    call = ",".join(f"a[{i}]" for i in range(input_count + len(outputs)))
    flags = [
        "-std=c11",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-pedantic",
        f"-DCALL={call}",
        f"-I{folder}",
    ]
    sources = [HERE / "standalone_driver.c", folder / file]
    subprocess.run([compiler, *flags, *sources, "-o", program], check=True)
    return Driver([*runner, program], outputs)
