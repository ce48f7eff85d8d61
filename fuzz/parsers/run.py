"""Runs one fuzzer of the parsers, or each in turn, and fails if any finds something."""

import argparse
import subprocess
from pathlib import Path

from corpus import LONGEST_INPUT

FUZZERS = sorted(path.stem for path in (Path(__file__).parent / "targets").glob("*.cc"))
LIMITS = [f"-max_len={LONGEST_INPUT}", "-timeout=10", "-malloc_limit_mb=2048", "-rss_limit_mb=4096"]


def is_clean(build: Path, name: str, seconds: int) -> bool:
    corpus, findings = build / "corpus" / name, build / "findings"
    for folder in [corpus, findings]:
        folder.mkdir(parents=True, exist_ok=True)
    options = [f"-max_total_time={seconds}", f"-artifact_prefix={findings}/{name}-", *LIMITS]
    options.append("-mutate_depth=2")  # After more changes at once, hardly any program is valid.
    command = [build / "bin" / f"fuzz_{name}", corpus, build / "seeds" / name]
    log = build / f"{name}.log"
    print(f"Fuzzing {name} for {seconds} seconds; the log is {log}", flush=True)
    with log.open("w") as output:
        done = subprocess.run([*command, *options], stderr=output, check=False)
    last_lines = log.read_text(errors="replace").splitlines()[-1 if done.returncode == 0 else -60 :]
    print(*last_lines, sep="\n")
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build of the fuzz preset, with its seeds")
    parser.add_argument("fuzzer", nargs="?", choices=FUZZERS)
    parser.add_argument("--seconds", type=int, default=600, help="for each fuzzer")
    options = parser.parse_args()

    names = [options.fuzzer] if options.fuzzer else FUZZERS
    failed = [name for name in names if not is_clean(options.build, name, options.seconds)]
    print(f"Findings in: {', '.join(failed)}" if failed else "No findings")
    return 1 if failed else 0


if __name__ == "__main__":
    raise SystemExit(main())
