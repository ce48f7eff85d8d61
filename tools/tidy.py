"""Runs clang-tidy on every file of a build, skipping those that have passed as they are now.

Nearly all of clang-tidy's time goes on the standard headers, so files are checked in batches, as
one translation unit each.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CLANG_TIDY = "clang-tidy-19"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tenfold" / "tidy"
BATCH_SIZE = 24


@dataclass(frozen=True)
class Source:
    path: Path
    folder: Path
    command: list[str]

    @property
    def flags(self) -> list[str]:
        return self.command[1 : self.command.index("-o")]


def sources_of(build: Path) -> list[Source]:
    """Our own files, each with the command of the batch that the build compiles it in."""
    sources = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        paths = own_includes(file) if file.is_relative_to(build / "batches") else [file]
        folder, command = Path(entry["directory"]), shlex.split(entry["command"])
        sources += [Source(path, folder, command) for path in paths]
    return [source for source in sources if not source.path.is_relative_to(build)]


@cache
def own_includes(path: Path) -> list[Path]:
    names = re.findall(r'^#include "(.*)"', path.read_text(), re.M)
    folders = [path.parent, ROOT / "src", ROOT / "include", ROOT / "tests", ROOT / "fuzz/parsers"]
    return [folder / name for name in names for folder in folders if (folder / name).is_file()]


def fingerprint(source: Source, settings: bytes) -> str:
    """Covers the flags and all of our text that the file includes, wherever the checkout is."""
    files = [source.path]
    for file in files:
        files.extend(header for header in own_includes(file) if header not in files)
    content = [settings, "\0".join(source.flags).encode(), *(file.read_bytes() for file in files)]
    return hashlib.sha256(b"\0".join(content).replace(bytes(ROOT), b"")).hexdigest()


def private_names(source: Source) -> set[str]:
    """What the file declares in unnamed namespaces, which would clash with another file's."""
    blocks = re.findall(
        r"^namespace \{$(.*?)^\}  // namespace$", source.path.read_text(), re.M | re.S
    )
    declaration = (
        r"^(?:(?:class|struct|enum class) (\w+)|(?!TEST)\w[^(=\n]*?\b(\w+)(?:\(|\[| =|\{))"
    )
    return {a or b for block in blocks for a, b in re.findall(declaration, block, re.M)}


def in_batches(sources: list[Source]) -> list[list[Source]]:
    batches: list[tuple[list[Source], set[str]]] = []
    for source in sources:
        names = private_names(source)
        for members, taken in batches:
            if members[0].flags == source.flags and len(members) < BATCH_SIZE and not names & taken:
                members.append(source)
                taken |= names
                break
        else:
            batches.append(([source], names))
    return [members for members, _ in batches]


def passing(batch: list[Source]) -> list[Source]:
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as unit:
        unit.writelines(f'#include "{source.path}"  // NOLINT\n' for source in batch)
        unit.flush()
        config = f"--config-file={ROOT / '.clang-tidy'}"
        # Warnings are the compiler's job.
        command = [CLANG_TIDY, "--quiet", config, unit.name, "--", *batch[0].flags, "-w"]
        result = subprocess.run(
            command, cwd=batch[0].folder, capture_output=True, text=True, check=False
        )
    if result.returncode == 0:
        return batch
    if "clang-diagnostic-error" in result.stdout and len(batch) > 1:  # their names clash after all
        half = len(batch) // 2
        return passing(batch[:half]) + passing(batch[half:])
    print(result.stdout or result.stderr, flush=True)
    return []


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a configured build folder")
    parser.add_argument("only", type=Path, nargs="*", help="files or folders (default: all)")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()

    build = options.build.resolve()
    wanted = [path.resolve() for path in options.only] or [ROOT]
    sources = [s for s in sources_of(build) if any(map(s.path.is_relative_to, wanted))]
    if not sources:
        parser.error(f"{build} compiles no file in {', '.join(map(str, wanted))}")
    # The version text goes on to name the host's CPU.
    version = subprocess.check_output([CLANG_TIDY, "--version"]).splitlines()[0]
    settings = version + (ROOT / ".clang-tidy").read_bytes()
    CACHE.mkdir(parents=True, exist_ok=True)
    stamps = {source.path: CACHE / fingerprint(source, settings) for source in sources}
    unchecked = [source for source in sources if not stamps[source.path].exists()]
    with ThreadPoolExecutor(options.jobs) as pool:
        for batch in pool.map(passing, in_batches(unchecked)):
            for source in batch:
                stamps[source.path].touch()
    passed = sum(stamps[source.path].exists() for source in sources)
    print(f"clang-tidy: {passed} of {len(sources)} files pass")
    return 0 if passed == len(sources) else 1


if __name__ == "__main__":
    raise SystemExit(main())
