"""The benchmark's harness records what it measured, and only that."""

import importlib
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

BENCH = Path(__file__).resolve().parents[2] / "bench"
SVG = "{http://www.w3.org/2000/svg}"
DOCUMENT = "<!-- other -->\nkept\n<!-- end -->\n<!-- suite -->\nstale\n<!-- end -->\n"


@pytest.fixture
def harness(tmp_path, monkeypatch):
    """With two workloads whose measurements are given: a win and a loss."""
    monkeypatch.syspath_prepend(BENCH)
    module = importlib.import_module("harness")
    results = {
        "win": module.Result("win", "g", 0.008, 0.001, 0.3, 0.1, True, rival_run_s=0.002),
        "loss": module.Result("loss", "g", 0.001, 0.002, 0.3, 0.1, True),
    }
    workloads = [module.Workload(name, "g", None, False, 0) for name in results]
    monkeypatch.setattr(module, "WORKLOADS", workloads)
    monkeypatch.setattr(module, "measure", lambda item, *_: results[item.name])
    monkeypatch.setattr(module, "warm_up", lambda _: None)
    monkeypatch.setattr(module.jax.config, "update", lambda *_: None)
    monkeypatch.setattr(module, "DOCUMENT", tmp_path / "performance.md")
    monkeypatch.setattr(sys, "argv", ["bench/suite.py", "--record"])
    module.DOCUMENT.write_text(DOCUMENT)
    return module


def test_a_script_records_its_own_table(harness):
    assert harness.main() == 0
    text = harness.DOCUMENT.read_text()
    assert text.startswith("<!-- other -->\nkept\n") and "stale" not in text
    assert "| `win` | 8.000 | 1.000 | 8.00x | 2.000 | 2.00x | 300.0 | 100.0 | 3.0x |" in text
    assert "| `loss` | 1.000 | 2.000 | 0.50x |  |  | 300.0 | 100.0 | 3.0x |" in text
    assert "| g | 2.00x | 0.50x | 3.00x |" in text


def test_the_summary_joins_the_suites_recorded_so_far(harness, monkeypatch):
    places = ("summary", *harness.SUMMARIZED)
    harness.DOCUMENT.write_text("".join(f"<!-- {name} -->\n<!-- end -->\n" for name in places))
    monkeypatch.setattr(sys, "argv", ["bench/workloads.py", "--record"])
    assert harness.main() == 0
    fast = harness.Result("fast", "g", 0.016, 0.001, 0.012, 0.032, True)
    harness.record([fast], "serving", None)
    assert harness.DOCUMENT.read_text().splitlines()[3:7] == [
        "| workloads | 2 | 1 | 2.0x | 0.50x, `loss` | 3.0x | 3.00x, `loss` |",
        "| serving | 1 | 0 | 16.0x | 16.00x, `fast` | 0.4x | 0.38x, `fast` |",
        "| all | 3 | 1 | 4.0x | 0.50x, `loss` | 1.5x | 0.38x, `fast` |",
        "<!-- end -->",
    ]


def test_the_chart_is_logarithmic_and_losses_point_left(harness, tmp_path):
    harness.main(chart_name="chart.svg")
    _, win, _, loss, _ = ElementTree.parse(tmp_path / "chart.svg").iter(f"{SVG}rect")
    assert float(win.get("width")) == pytest.approx(3 * float(loss.get("width")), abs=0.2)
    loss_end = float(loss.get("x")) + float(loss.get("width"))
    assert loss_end == pytest.approx(float(win.get("x")), abs=0.2)


def test_wrong_results_are_not_recorded(harness, monkeypatch):
    wrong = harness.Result("win", "g", 1, 1, 1, 1, agrees=False)
    monkeypatch.setattr(harness, "measure", lambda *_: wrong)
    assert harness.main() == 1
    assert harness.DOCUMENT.read_text() == DOCUMENT


@pytest.mark.parametrize("arguments", [["suite.py", "win"], ["unknown.py"]])
def test_recording_needs_a_whole_run_and_a_place(harness, monkeypatch, arguments):
    monkeypatch.setattr(sys, "argv", [*arguments, "--record"])
    with pytest.raises(SystemExit, match="2"):
        harness.main()
