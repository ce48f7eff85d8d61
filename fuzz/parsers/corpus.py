"""What the scripts that make seeds and run the fuzzers agree on."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TESTS = ROOT / "tests"
LONGEST_INPUT = 8192
# Stands between the files of one input.
SEPARATOR = b"\n-----\n"


def write_seeds(folder: Path, seeds: Iterable[bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        if len(seed) <= LONGEST_INPUT:
            (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
