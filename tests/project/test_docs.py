"""The manual's links lead somewhere, and its Python and MLIR snippets run."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TENFOLD = os.environ.get("TENFOLD_CLI", ROOT / "build/release/bin/tenfold")
TENSORFLOW_PYTHON = ROOT / ".venvs/tensorflow-newest/bin/python"
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def snippets(page, language):
    return [code for named, code in FENCED.findall(page.read_text()) if named == language]


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def scripts(page):
    """A snippet that starts with an import is a new script. Any other continues the last."""
    found = []
    for code in snippets(page, "python"):
        if code.startswith("import "):
            found.append("")
        found[-1] += code
    return [pytest.param(script, id=f"{page.name}-{i}") for i, script in enumerate(found)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    outside_code = re.sub(r"`[^`]*`", "", prose(page))
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", outside_code):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    linked = {ROOT / path for path in re.findall(r"\]\((docs/[^)#]*)", prose(PAGES[0]))}
    linked.add(ROOT / "docs/tensorflow-ops.md")  # an appendix to tensorflow.md
    assert set(PAGES[1:]) <= linked


@pytest.mark.parametrize("script", [script for page in PAGES for script in scripts(page)])
def test_python_snippets_print_what_they_say(script, tmp_path):
    python = TENSORFLOW_PYTHON if "import tensorflow" in script else sys.executable
    (tmp_path / "snippet.py").write_text(script)
    output = subprocess.check_output([python, "snippet.py"], cwd=tmp_path, text=True, timeout=300)
    for line in re.findall(r"# prints (.*)", script):
        assert line in output.splitlines()


def test_mlir_snippets_pass_their_checks(tmp_path):
    modules = [code for page in PAGES for code in snippets(page, "mlir")]
    (tmp_path / "snippets.mlir").write_text("// -----\n".join(modules))
    output = subprocess.check_output([TENFOLD, "test", tmp_path], text=True, timeout=300)
    assert output.endswith(f"{len(modules)} passed, 0 failed, 0 skipped\n")
