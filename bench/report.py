"""The measurements, and the Markdown that the docs hold."""

import statistics
from dataclasses import dataclass, field

from cases import TAPETUM, TITLES


@dataclass
class Timing:
    samples_ms: list[float] = field(default_factory=list)
    peak_mib: float = 0

    @property
    def median_ms(self) -> float:
        return statistics.median(self.samples_ms)

    @property
    def best_ms(self) -> float:
        return min(self.samples_ms)


@dataclass
class Row:
    case: str
    precision: str
    timings: dict[str, Timing]


@dataclass
class Report:
    processor: str
    isa: str
    threads: int
    rounds: int
    versions: dict[str, str]
    rows: list[Row]


def format_ms(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def format_timing(timing: Timing | None) -> str:
    if timing is None:
        return ""
    return f"{format_ms(timing.median_ms)} / {format_ms(timing.best_ms)} ({timing.peak_mib:,.0f})"


def format_lead(row: Row) -> str:
    ours = row.timings[TAPETUM]
    peers = [timing for name, timing in row.timings.items() if name != TAPETUM]
    by_median = min(peer.median_ms for peer in peers) / ours.median_ms
    by_best = min(peer.best_ms for peer in peers) / ours.best_ms
    return f"{by_median:.2f} / {by_best:.2f}"


def markdown(report: Report) -> str:
    versions = ", ".join(f"{TITLES[name]} {version}" for name, version in report.versions.items())
    table = [
        ["Case", "Precision", *TITLES.values(), "Faster peer / Tapetum"],
        ["---", "---", *["--:"] * (len(TITLES) + 1)],
    ]
    for row in report.rows:
        cells = [format_timing(row.timings.get(name)) for name in TITLES]
        table.append([row.case, row.precision, *cells, format_lead(row)])
    return "\n".join(
        [
            f"{report.processor} ({report.isa}), {report.threads} threads. {versions}.",
            f"Median / best milliseconds (peak MiB); interleaved rounds: {report.rounds}.",
            "",
            *(f"| {' | '.join(cells)} |" for cells in table),
        ]
    )
