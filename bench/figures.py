"""The results of a benchmark as Markdown tables and as an SVG chart."""

import math
import re
from dataclasses import dataclass
from html import escape
from statistics import geometric_mean


@dataclass(frozen=True)
class Result:
    name: str
    group: str
    peer_run_s: float
    run_s: float
    peer_compile_s: float
    compile_s: float
    agrees: bool
    rival_run_s: float | None = None

    @property
    def run_speed_up(self) -> float:
        return self.peer_run_s / self.run_s

    @property
    def compile_speed_up(self) -> float:
        return self.peer_compile_s / self.compile_s


def by_group(results: list[Result]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.group, []).append(result)
    return groups


def means(results: list[Result]) -> list[tuple[str, float, float, float]]:
    """For each group and for all: the mean and the worst speed-up of runs, the mean of compiles."""
    groups = by_group(results)
    if len(groups) > 1:
        groups["all"] = results
    return [
        (
            name,
            geometric_mean(r.run_speed_up for r in rows),
            min(r.run_speed_up for r in rows),
            geometric_mean(r.compile_speed_up for r in rows),
        )
        for name, rows in groups.items()
    ]


def markdown_table(titles: list[str], rows: list[list[str]]) -> str:
    """The first column holds names, and the others numbers."""
    heading, *body = (f"| {' | '.join(row)} |" for row in [titles, *rows])
    return "\n".join([heading, "|---|" + "--:|" * (len(titles) - 1), *body])


def table_row(r: Result, with_rival: bool) -> list[str]:
    row = [f"`{r.name}`", f"{r.peer_run_s * 1e3:.3f}", f"{r.run_s * 1e3:.3f}"]
    row.append(f"{r.run_speed_up:.2f}x")
    if r.rival_run_s:
        row += [f"{r.rival_run_s * 1e3:.3f}", f"{r.rival_run_s / r.run_s:.2f}x"]
    elif with_rival:
        row += ["", ""]
    row += [f"{r.peer_compile_s * 1e3:.1f}", f"{r.compile_s * 1e3:.1f}"]
    return [*row, f"{r.compile_speed_up:.1f}x"]


def tables(results: list[Result], peer: str = "XLA", rival: str = "") -> str:
    with_rival = any(r.rival_run_s for r in results)
    titles = ["Program", f"{peer}, ms", "Tenfold, ms", "Speed-up"]
    if with_rival:
        titles += [f"{rival}, ms", f"Speed-up over {rival}"]
    titles += [f"{peer} compile, ms", "Tenfold compile, ms", "Speed-up"]
    programs = markdown_table(titles, [table_row(r, with_rival) for r in results])
    groups = markdown_table(
        ["Speed-up by group", "Run, geometric mean", "Run, worst", "Compile, geometric mean"],
        [[name, *(f"{x:.2f}x" for x in ratios)] for name, *ratios in means(results)],
    )
    return f"{programs}\n\n{groups}"


def results_in(table: str) -> list[Result]:
    """Reads back what `tables` wrote, but for the groups and the rival."""
    results = []
    for name, cells in re.findall(r"^\| `(\w+)` \|(.*)\|$", table, re.M):
        peer_run, run, *_, peer_compile, compiling, _ = cells.split("|")
        a, b, c, d = (float(ms) / 1e3 for ms in (peer_run, run, peer_compile, compiling))
        results.append(Result(name, "", a, b, c, d, agrees=True))
    return results


def summary(suites: dict[str, list[Result]]) -> str:
    """A row for each suite that has results and one for all of them, with the worst cases."""

    def mean_and_worst(ratios: list[tuple[float, str]]) -> list[str]:
        worst, name = min(ratios)
        return [f"{geometric_mean(ratio for ratio, _ in ratios):.1f}x", f"{worst:.2f}x, `{name}`"]

    rows = [
        [
            name,
            str(len(results)),
            str(sum(r.run_speed_up < 1 for r in results)),
            *mean_and_worst([(r.run_speed_up, r.name) for r in results]),
            *mean_and_worst([(r.compile_speed_up, r.name) for r in results]),
        ]
        for name, results in {**suites, "all": sum(suites.values(), [])}.items()
        if results
    ]
    titles = ["Suite", "Programs", "Slower than XLA", "Run, geometric mean", "Run, worst"]
    return markdown_table([*titles, "Compile, geometric mean", "Compile, worst"], rows)


WIDTH = 920
MARGIN = 16
NAMES_WIDTH = 180
PANEL_WIDTH = 340
PANEL_GAP = 28
TOP = 96
ROW_HEIGHT = 19
BAR_HEIGHT = 13
LABEL_WIDTH = 42  # the room for a number at either end of a panel
WIN_COLOUR = "#2563a8"
LOSS_COLOUR = "#d9581e"


def label(x: float, y: float, text: str, anchor: str = "start", style: str = "plain") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text {place} class="{style}">{escape(text)}</text>'


def ratio_text(ratio: float) -> str:
    decimals = 0 if ratio >= 10 else 1 if ratio >= 1.1 else 2
    return f"{ratio:.{decimals}f}x"


class Panel:
    """Bars that start at 1 on a logarithmic axis, so that losses point left."""

    def __init__(self, left: float, ratios: list[float]) -> None:
        self.left = left
        self.low, self.high = min(0.9, *ratios), max(2, *ratios)

    def x(self, ratio: float) -> float:
        fraction = math.log(ratio / self.low) / math.log(self.high / self.low)
        return self.left + LABEL_WIDTH + fraction * (PANEL_WIDTH - 2 * LABEL_WIDTH)

    def axis(self, title: str, bottom: float) -> list[str]:
        parts = [label(self.x(1), TOP - 28, title, style="heading")]
        powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
        for tick in (step * 10.0**power for power in powers for step in (1, 3)):
            if self.low <= tick <= self.high:
                x, colour = self.x(tick), "#57606a" if tick == 1 else "#e1e4e8"
                parts.append(f'<path d="M{x:.1f} {TOP}V{bottom}" stroke="{colour}"/>')
                parts.append(label(x, TOP - 6, f"{tick:g}x", "middle", "faint"))
        return parts

    def bar(self, ratio: float, baseline: float) -> list[str]:
        left, right = sorted((self.x(1), self.x(ratio)))
        box = f'x="{left:.1f}" y="{baseline - BAR_HEIGHT + 2}" width="{right - left:.1f}"'
        if ratio >= 1:
            colour, number = WIN_COLOUR, label(right + 4, baseline, ratio_text(ratio))
        else:
            colour, number = (
                LOSS_COLOUR,
                label(left - 4, baseline, ratio_text(ratio), "end", "loss"),
            )
        return [f'<rect {box} height="{BAR_HEIGHT}" fill="{colour}"/>', number]


def chart(results: list[Result]) -> str:
    left = MARGIN + NAMES_WIDTH
    runs = Panel(left, [r.run_speed_up for r in results])
    compiles = Panel(left + PANEL_WIDTH + PANEL_GAP, [r.compile_speed_up for r in results])

    rows, y = [], TOP
    for group, members in by_group(results).items():
        y += ROW_HEIGHT
        rows.append(label(MARGIN, y, group, style="heading"))
        for r in sorted(members, key=lambda r: -r.run_speed_up):
            y += ROW_HEIGHT
            rows.append(label(MARGIN + 12, y, r.name))
            rows += runs.bar(r.run_speed_up, y) + compiles.bar(r.compile_speed_up, y)
        y += ROW_HEIGHT // 2

    title = "Tenfold's speed-up over XLA's CPU backend"
    size = f'width="{WIDTH}" height="{y + MARGIN}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {WIDTH} {y + MARGIN}">',
        f"<title>{title}</title>",
        "<style>text { font-family: sans-serif; font-size: 12px; fill: #1f2328 }",
        ".title { font-size: 16px; font-weight: bold } .heading { font-weight: bold }",
        f".faint {{ fill: #57606a }} .loss {{ fill: {LOSS_COLOUR} }}</style>",
        f'<rect {size} fill="#fff"/>',
        label(MARGIN, 26, title, style="title"),
        label(MARGIN, 44, "Logarithmic axes. Left of 1x, Tenfold is slower.", style="faint"),
        *runs.axis("Run", y),
        *compiles.axis("Compile", y),
        *rows,
        "</svg>",
    ]
    return "\n".join(lines) + "\n"
