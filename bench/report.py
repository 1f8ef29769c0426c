"""The measurements, in the form that --json saves."""

from statistics import median
from typing import TypedDict

from cases import TAPETUM


class Timing(TypedDict):
    samples_ms: list[float]
    peak_mib: float
    precision: str


class Race(TypedDict):
    case: str
    heat: str
    timings: dict[str, Timing]
    gflop: float
    """Tapetum's work in one call."""
    peak_gflops: float
    """The machine's peak in Tapetum's precision: the best seen between this race's rounds."""


class Accuracy(TypedDict):
    objects: int
    mask_iou: float
    """Against the same runtime's fp32 masks; OpenVINO's are held against ONNX Runtime's."""
    miou: float
    fp32_miou: float


class Start(TypedDict):
    setting: str
    cold_ms: list[float]
    warm_ms: list[float]


class Scaling(TypedDict):
    setting: str
    one_thread_ms: list[float]
    two_threads_ms: list[float]
    identical: bool


class Photo(TypedDict):
    setting: str
    timing_ms: dict[str, float]


class Export(TypedDict):
    model: str
    title: str
    samples_ms: dict[str, list[float]]
    """By role."""


class Report(TypedDict):
    processor: str
    isa: str
    threads: int
    rounds: int
    versions: dict[str, str]
    races: list[Race]
    accuracy: dict[str, dict[str, Accuracy]]
    """By heat, then by contestant."""
    starts: list[Start]
    scaling: list[Scaling]
    photos: list[Photo]
    exports: list[Export]
    """Each model's checkpoint, and then its exports."""
    kernels: str
    """The Markdown that tapetum_kernel_bench prints."""


def leads(race: Race) -> tuple[float, float]:
    """The fastest peer's time divided by Tapetum's: of their medians, and of their best."""
    samples = {name: timing["samples_ms"] for name, timing in race["timings"].items()}
    ours = samples.pop(TAPETUM)
    by_median = min(map(median, samples.values())) / median(ours)
    return by_median, min(map(min, samples.values())) / min(ours)


def format_ms(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def describe_machine(report: Report) -> str:
    return f"{report['processor']} ({report['isa']}), {report['threads']} threads"
