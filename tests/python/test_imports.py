"""The modules of tenfold.array and tenfold.dispatch import one another in one direction."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

SOURCES = Path(__file__).resolve().parents[2] / "python"
MODULES = {
    ".".join(path.relative_to(SOURCES).with_suffix("").parts).removesuffix(".__init__"): path
    for package in ("array", "dispatch")
    for path in (SOURCES / "tenfold" / package).rglob("*.py")
}


def imported_by(source: str) -> set[str]:
    """Also within functions and under TYPE_CHECKING."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            members = (f"{node.module}.{alias.name}" for alias in node.names)
            names |= {member if member in MODULES else node.module for member in members}
    return names & MODULES.keys()


def test_every_form_of_import_is_seen() -> None:
    source = """
import numpy, tenfold.array.fft
from tenfold.array import _views
if TYPE_CHECKING:
    from tenfold.array._ops import op
def late():
    from tenfold.array import asarray
"""
    expected = {"tenfold.array" + suffix for suffix in ("", ".fft", "._views", "._ops")}
    assert imported_by(source) == expected


def test_there_is_no_cycle() -> None:
    graph = {name: imported_by(path.read_text()) for name, path in MODULES.items()}
    graphlib.TopologicalSorter(graph).prepare()  # Its CycleError lists the modules.


@pytest.mark.parametrize("first", ["tenfold.array", "tenfold.array.linalg", "tenfold.dispatch"])
def test_any_package_may_be_imported_first(first: str) -> None:
    """Importing a module also runs its package's __init__, which the graph does not show."""
    check = "assert tenfold.array.add in tenfold.dispatch.binary_elementwise_apis()"
    subprocess.run([sys.executable, "-c", f"import {first}; {check}"], check=True)
