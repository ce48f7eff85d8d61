"""Timing calls and recording figures, whatever the framework."""

import math
import os
import platform
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

DOCUMENT = Path(__file__).resolve().parent.parent / "docs" / "performance.md"


def fastest(call: Callable[[], Any], budget_s: float) -> float:
    time.sleep(0.02)  # lets the other backend's threads stop spinning
    best, deadline = math.inf, time.perf_counter() + budget_s
    while True:
        start = time.perf_counter()
        call()
        end = time.perf_counter()
        best = min(best, end - start)
        if end > deadline:
            return best


def best_in_turn(calls: list[Callable[[], Any]], rounds: int, round_s: float) -> list[float]:
    """Each call's best time. Taking turns exposes all of them to the same disturbances."""
    times = [[fastest(call, round_s) for call in calls] for _ in range(rounds)]
    return [min(column) for column in zip(*times)]


def cores() -> int:
    return len(os.sched_getaffinity(0))


def place_of(text: str, name: str) -> slice:
    """What stands between `<!-- NAME -->` and the next `<!-- end -->` of a Markdown text."""
    opening = f"<!-- {name} -->\n"
    start = text.index(opening) + len(opening)
    return slice(start, text.index("<!-- end -->", start))


def replace_tables(document: Path, tables: dict[str, str]) -> None:
    text = document.read_text()
    for name, table in tables.items():
        place = place_of(text, name)
        text = f"{text[: place.start]}{table}\n{text[place.stop :]}"
    write_whole(document, text)


def write_whole(path: Path, text: str) -> None:
    unfinished = path.with_suffix(".part")
    unfinished.write_text(text)
    unfinished.replace(path)


def cpu_text() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    return f"{model[1] if model else platform.machine()}, {cores()} cores"


def megabytes_of(field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) / 1024
