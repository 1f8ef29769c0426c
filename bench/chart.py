"""Draws the races as bars in SVG. The background is clear, and the inks suit light and dark."""

from collections.abc import Iterator
from html import escape
from statistics import median

from cases import DEFAULTS, INT8, TAPETUM, TITLES
from report import Race, Report, describe_machine, format_ms, leads

INK, OURS, THEIRS = "#737d89", "#12917f", "#929ba6"
MARGIN, TOP = 12, 44
PANEL_WIDTH, PANEL_HEIGHT, GAP = 400, 112, 36
NAME_WIDTH, LONGEST_BAR, BAR_HEIGHT, LINE = 102, 220, 15, 22


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def medians(race: Race) -> dict[str, float]:
    return {name: median(timing["samples_ms"]) for name, timing in race["timings"].items()}


def panel(race: Race, longest_ms: float) -> Iterator[str]:
    bold, accent = 'font-weight="600"', f'font-weight="600" fill="{OURS}"'
    is_default = race["heat"] == DEFAULTS.name
    yield text(0, 14, f"{race['case']}, {race['heat']}", bold)
    yield text(PANEL_WIDTH, 14, f"{leads(race)[0]:.2f}\u00d7", f'{accent} text-anchor="end"')
    yield f'<path d="M0 21.5H{PANEL_WIDTH}" stroke="{THEIRS}" stroke-opacity="0.4"/>'
    for line, (name, ms) in enumerate(medians(race).items()):
        top, length = 30 + line * LINE, LONGEST_BAR * ms / longest_ms
        style, fill = (accent, OURS) if name == TAPETUM else ("", THEIRS)
        label = format_ms(ms) + (f" ({race['timings'][name]['precision']})" if is_default else "")
        yield text(0, top + 12, TITLES[name], style)
        box = f'x="{NAME_WIDTH}" y="{top}" width="{length:.1f}" height="{BAR_HEIGHT}"'
        yield f'<rect {box} rx="2" fill="{fill}"/>'
        yield text(NAME_WIDTH + length + 6, top + 12, label, style)


def rows_of(races: list[Race]) -> list[list[Race]]:
    """The default settings and int8 first, then each case's precisions side by side."""
    rows: dict[str, list[Race]] = {"": []}
    for race in races:
        key = "" if race["heat"] in (DEFAULTS.name, INT8.name) else race["case"]
        rows.setdefault(key, []).append(race)
    return [row for row in rows.values() if row]


def svg(report: Report) -> str:
    rows = rows_of(report["races"])
    width, height = 2 * (MARGIN + PANEL_WIDTH) + GAP, TOP + len(rows) * PANEL_HEIGHT + LINE
    title = f"Median milliseconds; shorter is better. {describe_machine(report)}."
    legend = "Each row has its own scale. The ratio is the faster peer's time divided by Tapetum's."
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" fill="{INK}" font-size="13" '
        'font-family="Helvetica, Arial, sans-serif">',
        f"<title>{escape(title)}</title>",
        text(MARGIN, 22, title, 'font-size="15"'),
    ]
    for down, row in enumerate(rows):
        longest_ms = max(ms for race in row for ms in medians(race).values())
        for across, race in enumerate(row):
            x, y = MARGIN + across * (PANEL_WIDTH + GAP), TOP + down * PANEL_HEIGHT
            parts += [f'<g transform="translate({x} {y})">', *panel(race, longest_ms), "</g>"]
    return "\n".join([*parts, text(MARGIN, height - MARGIN, legend), "</svg>\n"])
